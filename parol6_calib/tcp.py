"""The tool's tip from touches of one point: R_i tip + p_i = pivot, in the least-squares sense."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from parol6_calib.pose_table import Robot
from parol6_calib.readings import robot_readings
from parol6_calib.spread import MIN_SWING, missing_rotation, weakest_without_one
from parol6_core.errors import Refusal
from parol6_core.poses import Array, skew, transform
from parol6_core.results import HandEyeResult, HeldOut, TcpResult, Tip

NOISE_FLOOR_M = 0.0002
TOLERANCE_M = 0.001
USUAL_OFFSET_RAD = np.radians(0.5)
_OUTLIER_SIGMAS = 4.5
_MEDIAN_MISS = 1.538  # The median length of a vector of three standard normals.
_MAX_NOISE_M = 0.005


@dataclass(frozen=True, eq=False)
class TcpCalibration:
    result: TcpResult
    misses: Array
    """(N, 3): where each touch puts the tip, less the pivot."""
    inliers: Array
    notes: list[str]


def design_matrix(rotations: Array, known_point: bool = False) -> Array:
    """(N, 3, 6) for the tip and the pivot; (N, 3, 3) for the tip alone."""
    if known_point:
        return rotations
    return np.concatenate([rotations, -np.broadcast_to(np.eye(3), rotations.shape)], axis=-1)


def determinacy(
    rotations: Array, noise: float, known_point: bool = False
) -> tuple[int, float, Array]:
    """The stacked equations' rank and condition, and the tip's σ; infinite below full rank."""
    H = np.concatenate(design_matrix(rotations, known_point))
    singular = np.linalg.svd(H, compute_uv=False)
    rank = int((singular > 1e-6 * singular[0]).sum())
    if rank < H.shape[1]:
        return rank, np.inf, np.full(3, np.inf)
    return rank, singular[0] / singular[-1], noise * np.sqrt(np.diag(np.linalg.inv(H.T @ H))[:3])


def _consensus(flanges: Array, point: Array | None) -> Array:
    """Each touch's miss under the fit, to a few touches or to all, with the least median miss."""
    H = design_matrix(flanges[:, :3, :3], point is not None)
    b = (0 if point is None else point) - flanges[:, :3, 3]
    count = len(H)
    subsets = np.random.default_rng(0).random((200, count)).argsort(axis=1).argsort(axis=1) < 4
    weights = np.vstack([np.ones(count), subsets][: 2 if count >= 7 else 1])
    normal = np.tensordot(weights, H.swapaxes(1, 2) @ H, 1)
    fits = np.linalg.pinv(normal) @ (weights @ np.einsum("nij,ni->nj", H, b))[..., None]
    misses = np.linalg.norm(np.einsum("nij,sj->sni", H, fits[..., 0]) - b, axis=-1)
    # The four that were fitted miss by nothing, so the rank must reach beyond them.
    return misses[np.sort(misses, axis=1)[:, min((count + 4) // 2, count - 1)].argmin()]


def _require_plain_reading(robot: Robot, point: Array | None) -> None:
    readings = dict(robot_readings(robot))
    scores = {name: np.median(_consensus(flanges, point)) for name, flanges in readings.items()}
    best = min(scores, key=scores.__getitem__)
    if scores[""] > 0.002 and scores[best] < scores[""] / 5:
        raise Refusal(
            f"The touches miss one point by {1000 * scores['']:.0f} mm, but fit if {best}."
        )


def calibrate_tcp(
    robot: Robot,
    calibration: HandEyeResult | None = None,
    point: ArrayLike | None = None,
    tolerance: float = TOLERANCE_M,
    noise_floor: float = NOISE_FLOOR_M,
    long_tool: bool = False,
) -> TcpCalibration:
    """The tip's position in tool0. `point` is the touched point in the base, if it is known."""
    known = None if point is None else np.asarray(point, float)
    if known is not None and not (known.shape == (3,) and np.isfinite(known).all()):
        raise Refusal("The known point needs three numbers: x, y and z in the base.")
    if not len(robot.flanges):
        raise Refusal("There are no touches. Add four or more, from different sides.")
    offsets, doubt, notes = _joint_zeros(robot, calibration)
    # Identical rows are copies, and would claim a precision that one touch does not have.
    copies = robot.repeats(distance=1e-9, angle=1e-9)
    distinct = np.array([row not in copies for row in range(len(robot.flanges))])
    notes += [f"Copies of earlier rows were left out: {sorted(copies)}."] if copies else []
    flanges = robot.corrected(offsets)[0]
    _require_determined(flanges[distinct], known, noise_floor, tolerance)
    _require_plain_reading(robot[distinct], known)

    rough = _consensus(flanges[distinct], known)
    inliers = distinct.copy()
    if len(rough) >= 7:
        inliers[distinct] = rough < _OUTLIER_SIGMAS * max(
            float(np.median(rough)) * 1.3 / _MEDIAN_MISS, noise_floor
        )
    if np.isinf(determinacy(flanges[inliers, :3, :3], noise_floor, known is not None)[1]):
        inliers = distinct  # Touches that leave a direction free cannot outvote one that fixes it.
    for _ in range(10):
        _require_determined(flanges[inliers], known, noise_floor, tolerance)
        fit = _fit(robot, offsets, doubt, known, inliers, noise_floor)
        again = distinct & (fit.surprise < _OUTLIER_SIGMAS if len(rough) >= 6 else True)
        if (again == inliers).all():
            break
        inliers = again

    rank, condition, _ = determinacy(flanges[inliers, :3, :3], fit.noise, known is not None)
    if fit.noise > _MAX_NOISE_M or inliers.sum() <= distinct.sum() / 2:
        raise Refusal(
            f"The touches do not meet in one point: they scatter by {1000 * fit.noise:.1f} mm. "
            "Check that the point and the tool stayed fixed, and touch again."
        )
    if fit.offset_chance < 1e-5:
        raise Refusal(
            "The touches fit only with joint zeros that are far off. Run parol6 calibrate "
            "hand-eye, and give its result with --calibration."
        )
    # Inverted poses fit just as well, with the tip and the pivot exchanged. Only their sizes tell.
    tool, reach = np.linalg.norm(fit.tip), np.linalg.norm(fit.pivot)
    if robot.q is None and known is None and tool > max(reach, 0.15) and not long_tool:
        raise Refusal(
            f"The tool would be {1000 * tool:.0f} mm long, and the touched point "
            f"{1000 * reach:.0f} "
            "mm from the base. The poses seem to be inverted: give the flange in the base, "
            "or --long-tool if they are right."
        )
    if fit.sigma.max() > tolerance:
        fix = missing_rotation(flanges[inliers, :3, :3]) if known is None else "Add more touches."
        if np.any(doubt == USUAL_OFFSET_RAD):
            fix += " Unknown joint zeros are part of it: give a hand-eye result with --calibration."
        raise Refusal(
            f"{_uncertain(fit.sigma, tolerance)}, with touches that scatter by "
            f"{1000 * fit.noise:.2f} mm. {fix}"
        )
    held_out = (
        float(np.sqrt(np.mean(fit.held_out**2))) * 1000
        if inliers.sum() > (3 if known is None else 1)
        else None
    )
    unchecked = _unchecked(flanges[:, :3, :3], inliers, known is not None)
    notes += ["The point is taken as exact."] * (known is not None) + [unchecked] * bool(unchecked)
    result = TcpResult(
        tcp=Tip(xyz=fit.tip.round(9).tolist(), sigma_m=fit.sigma.round(9).tolist()),
        pivot=fit.pivot.round(9).tolist(),
        rank=rank,
        condition=round(condition, 6),
        joint_offsets_rad=None if robot.q is None else offsets.tolist(),
        held_out=HeldOut(rms_mm=held_out and round(held_out, 4)),
        outliers=np.flatnonzero(distinct & ~inliers).tolist(),
        verdict="unchecked"
        if unchecked
        else "rough"
        if (held_out or 0) > 2000 * tolerance
        else "good",
    )
    return TcpCalibration(result, fit.misses, inliers, notes)


def _unchecked(rotations: Array, inliers: Array, known_point: bool) -> str:
    """What no other touch could have contradicted, if anything."""
    used = rotations[inliers]
    if len(used) < 4:
        return "There are too few touches to check one against the others."
    alone, swing = weakest_without_one(used)
    if swing >= MIN_SWING:
        return ""
    if known_point:
        return "These orientations are too alike to show an error in the point."
    return f"One direction rests on row {np.flatnonzero(inliers)[alone]} alone. Add more like it."


def _joint_zeros(robot: Robot, calibration: HandEyeResult | None) -> tuple[Array, Array, list[str]]:
    """The offsets to apply, the doubt that remains in each, and what to tell the user."""
    if robot.q is None:
        if calibration is not None:
            raise Refusal(
                "Joint offsets need joint angles. Give j1..j6, or leave out --calibration."
            )
        return (
            np.zeros(6),
            np.zeros(6),
            ["The flange poses are taken as exact. For a PAROL6, give j1..j6."],
        )
    if calibration is None or not (
        any(calibration.joint_offsets_rad) or calibration.joint_offsets_sigma_rad
    ):
        note = "The joint zeros are not calibrated, so σ allows for 0.5° in each."
        return np.zeros(6), np.full(6, USUAL_OFFSET_RAD), [note]
    doubt = np.array(calibration.joint_offsets_sigma_rad or np.zeros(6))
    return (
        np.array(calibration.joint_offsets_rad),
        doubt,
        ["The calibration's joint offsets were applied."],
    )


def _uncertain(sigma: Array, tolerance: float) -> str:
    listed = ", ".join(f"{1000 * value:.3g}" for value in sigma)
    return f"The tip's σ is ({listed}) mm, over the tolerance of {1000 * tolerance:g} mm"


def _require_determined(
    flanges: Array, known: Array | None, noise: float, tolerance: float
) -> None:
    rank, condition, sigma = determinacy(flanges[:, :3, :3], noise, known is not None)
    fix = missing_rotation(flanges[:, :3, :3]) if known is None else "Add more touches."
    if np.isinf(condition):
        raise Refusal(f"The tip is undetermined: the rank is {rank} of 6. {fix}")
    if sigma.max() > tolerance:
        raise Refusal(
            f"{_uncertain(sigma, tolerance)} (rank {rank}, condition {condition:.0f}). {fix}"
        )


@dataclass(frozen=True, eq=False)
class _Fit:
    tip: Array
    pivot: Array
    sigma: Array
    noise: float
    misses: Array
    held_out: Array
    """Each inlier's miss, had it been left out."""
    surprise: Array
    """Each touch's miss under the fit to the others, in standard deviations."""
    offset_chance: float


def _fit(
    robot: Robot, offsets: Array, doubt: Array, known: Array | None, inliers: Array, floor: float
) -> _Fit:
    """The doubt in the joint zeros enters as six more unknowns, in units of that doubt."""
    size = 6 if known is None else 3
    x, noise = np.zeros(size + 6), floor
    for _ in range(8):
        tip, pivot = x[:3], x[3:6] if known is None else known
        flanges, jacobians = robot.corrected(offsets + doubt * x[size:])
        rotations = flanges[:, :3, :3]
        per_joint = jacobians[:, :3] - skew(rotations @ tip) @ jacobians[:, 3:]
        H = np.concatenate(
            [design_matrix(rotations, known is not None), per_joint * doubt], axis=-1
        )
        misses, stacked = transform(flanges, tip) - pivot, np.concatenate(H[inliers])
        prior = np.diag([0.0] * size + [noise**2] * 6)
        covariance = np.linalg.inv(stacked.T @ stacked + prior)
        step = -covariance @ (stacked.T @ misses[inliers].ravel() + prior @ x)
        x, misses = x + step, misses + H @ step
        leverage = H @ covariance @ H.swapaxes(1, 2)
        freedom = len(stacked) - np.trace(leverage[inliers].sum(axis=0))
        noise = max(floor, float(np.sqrt((misses[inliers] ** 2).sum() / max(freedom, 1.0))))
    spread = np.eye(3) * (1 + 1e-9) + np.where(inliers, -1, 1)[:, None, None] * leverage
    whitened = np.linalg.solve(spread, misses[..., None])[..., 0]
    squares = (misses * whitened).sum(axis=1)
    # An inlier is judged against the noise of the others, or a bad one would hide in its own.
    others = ((misses[inliers] ** 2).sum() - inliers * squares) / np.maximum(
        freedom - 3 * inliers, 1.0
    )
    return _Fit(
        x[:3],
        x[3:6] if known is None else known,
        noise * np.sqrt(np.diag(covariance)[:3]),
        noise,
        misses,
        np.linalg.norm(whitened[inliers], axis=1),
        np.sqrt(squares / np.maximum(others, floor**2)),
        float(chdtrc(6, x[size:] @ x[size:])),
    )
