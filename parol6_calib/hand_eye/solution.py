"""From sessions to results: the fit, its error on views that it did not see, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from parol6_calib.freeing import Group
from parol6_calib.hand_eye.fit import Fit, robust_fit
from parol6_calib.hand_eye.model import OFFSETS, Estimate, Model, at_scale
from parol6_calib.hand_eye.start import Begun, begin
from parol6_calib.hand_eye.verdict import judge, require_agreement, require_steady_camera
from parol6_calib.session import Session
from parol6_calib.views import Views
from parol6_core.errors import Refusal
from parol6_core.modes import parents
from parol6_core.poses import Array, transform
from parol6_core.results import HandEyeResult, HeldOut, Intrinsics, Placement

MAX_SESSIONS = 8


@dataclass(frozen=True, eq=False)
class Solution:
    """One camera's result, and what its report shows. Arrays have a row for each usable view."""

    result: HandEyeResult
    session: Session
    predicted: Array
    """The target in the camera, from the robot and the fit to the other views."""
    errors_px: Array | None
    errors_mm: Array
    inliers: Array
    changes: list[str]
    verdict: str


def solve(sessions: Sequence[Session]) -> list[Solution]:
    """One solution for each session. They share the joint offsets and, if it fits, the target."""
    if not 1 <= len(sessions) <= MAX_SESSIONS:
        raise Refusal(f"Give 1 to {MAX_SESSIONS} sessions, not {len(sessions)}.")
    try:
        model = Model([begin(session) for session in sessions])
        with np.errstate(over="raise", invalid="raise"):
            fit, free = robust_fit(model)
    except (np.linalg.LinAlgError, FloatingPointError, cv2.error) as error:
        raise Refusal(
            "The fit does not settle. Check that each image belongs to its row, and add views "
            "with the target nearer and more tilted."
        ) from error
    assert fit.system is not None
    covariance, steps = fit.system.uncertainty(free, model.groups), fit.system.without_each(free)
    return [
        _solution(model, fit, free, n, steps[rows], covariance) for n, rows in enumerate(model.rows)
    ]


def _solution(
    model: Model, fit: Fit, free: list[Group], index: int, steps: Array, covariance: Array
) -> Solution:
    begun, estimate, columns = model.begun[index], fit.estimates[index], model.columns[index]
    session, inliers = begun.session, fit.inliers[model.rows[index]]
    require_agreement(session, inliers)
    predicted, errors_px, errors_mm = _held_out(model, index, estimate, steps)
    held_out = HeldOut(
        rms_px=None if errors_px is None else _rms(errors_px[inliers]),
        rms_mm=_rms(errors_mm[inliers]),
    )
    sigma = np.sqrt(np.diag(covariance).clip(0))
    distance = float(np.median(np.linalg.norm(predicted[:, :3, 3], axis=1)))
    require_steady_camera(session, inliers, predicted, at_scale(estimate.measured, estimate.scale))
    noise_px = float(np.median(model.linearise(index, estimate)[1].noise_px))
    verdict = judge(session, inliers, held_out, sigma[columns.X], distance, noise_px)

    own = np.concatenate([columns.own_Y, columns.lens, columns.scale, model.offsets])
    fitted = [group for group in free if group.columns[0] in own]
    both = np.zeros((6, model.size))
    both[np.arange(6), model.Y] = both[np.arange(len(columns.own_Y)), columns.own_Y] = 1
    target_sigma = np.sqrt(np.diag(both @ covariance @ both.T))
    carrier, holder = parents(session.mode)
    optical = f"camera{index + 1 if len(model.begun) > 1 else ''}_optical"
    optical = session.frames.optical if session.frames else optical
    result = HandEyeResult(
        mode=session.mode,
        camera=Placement.of(carrier, optical, estimate.X, np.hypot(sigma[columns.X], verdict.bias)),
        target=Placement.of(holder, "target", estimate.Y, np.hypot(target_sigma, verdict.bias)),
        intrinsics=Intrinsics.of(estimate.camera.rounded()) if estimate.camera else None,
        target_scale=round(estimate.scale, 9),
        joint_offsets_rad=(estimate.offsets.round(9) + 0.0).tolist(),
        joint_offsets_sigma_rad=_offset_sigmas(model, fit, free, sigma),
        held_out=held_out,
        outliers=session.rows[~inliers].tolist(),
        left_out=session.left_out,
        fitted=[group.name for group in fitted],
        verdict=verdict.grade,
    )
    changes = _changes(begun, estimate, fitted, sigma)
    return Solution(
        result, session, predicted, errors_px, errors_mm, inliers, changes, verdict.text
    )


def _rms(values: Array) -> float:
    return round(float(np.sqrt(np.mean(values**2))), 4)


def _held_out(
    model: Model, index: int, estimate: Estimate, steps: Array
) -> tuple[Array, Array | None, Array]:
    session = model.begun[index].session
    measured = at_scale(estimate.measured, estimate.scale)
    predicted, errors_px, errors_mm = np.empty_like(measured), *np.empty((2, len(steps)))
    for view, step in enumerate(steps):
        other = model.stepped(index, estimate, step)
        predicted[view] = model.predict(index, other, np.array([view]))[0]
        points = (
            session.detections[view].points * estimate.scale if other.camera else np.zeros((1, 3))
        )
        misses = transform(predicted[view], points) - transform(measured[view], points)
        errors_mm[view] = 1000 * np.sqrt((misses**2).sum(axis=1).mean())
        if other.camera:
            alone = Views.of(session.detections[view : view + 1])
            errors_px[view] = alone.errors(
                other.camera, at_scale(predicted[[view]], 1 / other.scale)
            )[0]
    return predicted, errors_px if estimate.camera else None, errors_mm


def _offset_sigmas(model: Model, fit: Fit, free: list[Group], sigma: Array) -> list[float] | None:
    """Where the offsets stayed at zero: how large they could be without showing."""
    group = next((group for group in model.groups if group.name == OFFSETS), None)
    if group is None or fit.system is None:
        return None
    if group not in free:
        sigma = np.maximum(
            sigma, np.sqrt(np.diag(fit.system.solve([*free, group])[1])).clip(0, group.usual)
        )
    return [0.0, *sigma[model.offsets].round(9).tolist(), 0.0]


def _changes(begun: Begun, estimate: Estimate, fitted: list[Group], sigma: Array) -> list[str]:
    """What was changed from the values given, in words."""
    lines = []
    for group in fitted:
        spread = sigma[group.columns]
        if group.name == OFFSETS:
            pairs = zip(np.degrees(estimate.offsets[1:5]), np.degrees(spread), strict=True)
            text = ", ".join(f"J{j} {a:+.2f}° ±{s:.2f}" for j, (a, s) in enumerate(pairs, start=2))
        elif "scale" in group.name.split(" of ")[0]:
            text = f"it is {estimate.scale:.2%} ±{100 * spread[0]:.2f} of its stated size"
        elif group.name.startswith("focal") and estimate.camera and begun.given:
            text = "fx, fy, cx, cy = " + ", ".join(
                f"{value:.1f}" for value in estimate.camera.lens[:4]
            )
            if begun.session.camera:
                text += (
                    " (given: " + ", ".join(f"{value:.1f}" for value in begun.given.lens[:4]) + ")"
                )
        elif group.name.startswith("target's place"):
            text = "it is not where it is in the first session"
        else:
            text = "see d in the result"
        lines.append(f"Fitted the {group.name}: {text}.")
    if begun.turned:
        lines.append(
            f"The symmetric target was seen turned in {begun.turned} views, which were put right."
        )
    return lines
