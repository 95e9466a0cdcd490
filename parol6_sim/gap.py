"""The gap between simulation and reality: a session's marker poses against the kinematics."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from parol6_calib.hand_eye import Solution, solve
from parol6_calib.intrinsics import first_guess, fit_lens
from parol6_calib.live.check import miss, predicted_target
from parol6_calib.session import Session, load_session
from parol6_calib.targets import key_points
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.files import StrPath
from parol6_core.modes import carriers
from parol6_core.poses import Array, difference, inverse, nudged, transform
from parol6_core.results import HandEyeResult, Intrinsics, Placement

_LEAST_VIEWS = 3  # With fewer, some placement of camera and target explains anything.
_SAME_FIT_M = 1e-5


@dataclass(frozen=True, eq=False)
class Comparison:
    """One model of the cell against the photographs. Arrays have a row for each view."""

    model: HandEyeResult
    predicted: Array
    """The target in the camera, by the kinematics."""
    measured: Array
    """The same, by the image."""
    points: Array
    """The target's, at the size that the model gives it."""

    @property
    def camera(self) -> Camera:
        assert self.model.intrinsics is not None
        return self.model.intrinsics.camera

    @property
    def mm(self) -> Array:
        """The RMS distance of the target's points between its two poses."""
        return 1000 * _rms_distance(*self._both())

    @property
    def degrees(self) -> Array:
        return np.degrees(difference(self.predicted, self.measured)[1])

    @property
    def px(self) -> Array:
        return _rms_distance(*map(self.camera.project, self._both()))

    def _both(self) -> list[Array]:
        return [transform(T[:, None], self.points) for T in (self.predicted, self.measured)]


@dataclass(frozen=True, eq=False)
class Gap:
    session: Session
    """With the views that are compared."""
    before: Comparison
    after: Comparison
    source: Path | None
    """The calibration's file; None if the session was solved for this."""
    held_out: bool
    """Whether `after` predicts each view from a fit to the session's other views."""
    left_out: dict[int, str]


def measure_gap(folder: StrPath, calibration: StrPath | None = None) -> Gap:
    """`calibration` is by default the session's hand_eye.yaml, or else its solution."""
    folder = Path(folder).expanduser()
    session = load_session(folder)
    if not session.images or session.robot.q is None or len(session.rows) < _LEAST_VIEWS:
        raise Refusal(
            f"{folder} does not have {_LEAST_VIEWS} views with an image and j1..j6, which drawing "
            "the arm takes. Record a session with: parol6 calibrate session"
        )
    source = Path(calibration).expanduser() if calibration else folder / "hand_eye.yaml"
    if from_file := bool(calibration) or source.exists():
        result = HandEyeResult.read(source)
        _require_fit(session, result, source)
        own = _own_solution(session, result)
    else:
        own = solve([session])[0]
        result = own.result
    left_out = dict(session.left_out)
    if own:
        left_out |= dict.fromkeys(own.result.outliers, "it disagrees with the other views")
        session = session.only(np.flatnonzero(own.inliers))
    after = _compare(session, result, own.predicted[own.inliers] if own else None)
    before = _compare(session, _uncalibrated(session, result))
    return Gap(session, before, after, source if from_file else None, bool(own), left_out)


def _require_fit(session: Session, result: HandEyeResult, source: Path) -> None:
    if result.mode != session.mode:
        raise Refusal(
            f"{source} is {result.mode}, but {session.name} is {session.mode}. Give a calibration "
            "of this session's camera."
        )
    if result.intrinsics is None:
        raise Refusal(f"{source} has no lens. Give a calibration that was solved from images.")
    result.intrinsics.camera.require_size(session.size, source, "the session's images have")


def _own_solution(session: Session, result: HandEyeResult) -> Solution | None:
    """The session's solution, if that is where the result came from."""
    with suppress(Refusal):  # Views too few or too alike to solve can still be compared.
        solution = solve([session])[0]
        if difference(solution.result.camera.T, result.camera.T)[0] < _SAME_FIT_M:
            offsets = np.subtract(solution.result.joint_offsets_rad, result.joint_offsets_rad)
            return solution if np.abs(offsets).max() < 1e-5 else None
    return None


def _compare(session: Session, model: HandEyeResult, predicted: Array | None = None) -> Comparison:
    q, chain, target = session.robot.q, session.robot.chain, session.target
    assert q is not None
    assert chain is not None
    assert target is not None
    views = zip(q, session.detections, strict=True)
    measured = np.array([miss(model, chain, *view, target).measured for view in views])
    if predicted is None:
        predicted = predicted_target(model, chain, q)
    return Comparison(model, predicted, measured, key_points(target) * model.target_scale)


def _uncalibrated(session: Session, start: HandEyeResult) -> HandEyeResult:
    """The arm, lens and target as stated, with the two placements that leave the least gap."""
    detections = session.detections
    lens = session.camera or fit_lens(detections, first_guess(detections, session.size))[0]
    stated = HandEyeResult(
        mode=session.mode, camera=start.camera, target=start.target, intrinsics=Intrinsics.of(lens)
    )
    seen, M = _compare(session, stated), carriers(session.mode, session.robot.flanges)
    measured = transform(seen.measured[:, None], seen.points)

    def placements(step: Array) -> list[Array]:
        return [nudged(start.camera.T, step[:6]), nudged(start.target.T, step[6:])]

    def misses(step: Array) -> Array:
        X, Y = placements(step)
        return np.ravel(transform((inverse(X) @ M @ Y)[:, None], seen.points) - measured)

    best = placements(least_squares(misses, np.zeros(12), method="lm").x)
    camera, target = (
        Placement.of(place.parent, place.child, T, np.zeros(6))
        for place, T in zip((start.camera, start.target), best, strict=True)
    )
    return stated.model_copy(update={"camera": camera, "target": target})


def _rms_distance(a: Array, b: Array) -> Array:
    return np.sqrt(((a - b) ** 2).sum(axis=-1).mean(axis=-1))
