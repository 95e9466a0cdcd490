"""Whether a hand-eye fit is good, rough, or not to be given out at all."""

from dataclasses import dataclass

import numpy as np

from parol6_calib.hand_eye.start import require_motion
from parol6_calib.session import Session
from parol6_calib.spread import missing_rotation
from parol6_core.errors import Refusal
from parol6_core.poses import Array, difference, inverse
from parol6_core.results import HeldOut

GOOD_PX, GOOD_MM = 1.0, 1.0
_MAX_ERROR = 0.02  # Of the distance from camera to target, in held-out error and in sigma.
_LEAST_INLIERS = 0.6
_ROBOT_SHOWS = 5.0  # Misses this many times the pixels' noise are the robot's.


@dataclass(frozen=True, eq=False)
class Verdict:
    grade: str
    text: str
    bias: Array
    """(6,): what to add, in quadrature, to a pose's sigma."""


def require_agreement(session: Session, inliers: Array) -> None:
    if inliers.mean() < _LEAST_INLIERS:
        raise Refusal(
            f"{session.name}: rows {session.rows[~inliers].tolist()} disagree with the rest. "
            "Something moved, or images and rows are out of step. Record the session again."
        )
    require_motion(session, np.flatnonzero(inliers))


def require_steady_camera(
    session: Session, inliers: Array, predicted: Array, measured: Array
) -> None:
    """Rejected views at the end that agree on another camera pose mean that ours is out of date."""
    start = int(np.flatnonzero(inliers)[-1]) + 1
    if len(inliers) - start < 2:
        return
    moved = predicted[-1] @ inverse(measured[-1]) @ measured[start:-1]
    before, after = (
        difference(predicted[start:-1], T)[0].mean() for T in (measured[start:-1], moved)
    )
    if after < before / 3:
        raise Refusal(
            f"{session.name}: the camera moved after row {session.rows[start - 1]}, so the earlier "
            "views no longer say where it is. Fix it in place, and record the session again."
        )


def judge(
    session: Session,
    inliers: Array,
    held_out: HeldOut,
    sigma: Array,
    distance: float,
    noise_px: float,
) -> Verdict:
    """`sigma` is the camera's, and `distance` the usual one from it to the target."""
    mm, px = held_out.rms_mm or 0.0, held_out.rms_px
    joints = " For a PAROL6, give j1..j6, so that its zeros are fitted." * (session.robot.q is None)
    if not mm / 1000 <= _MAX_ERROR * distance:
        raise Refusal(
            f"{session.name}: views that the fit did not see are {mm:.0f} mm off. Check that the "
            f"arm was still for each image, and that the camera and target cannot shift.{joints}"
        )
    if not sigma[:3].max() <= _MAX_ERROR * distance:
        advice = missing_rotation(session.robot.flanges[inliers, :3, :3])
        raise Refusal(
            f"{session.name} places the camera only to ±{1000 * sigma[:3].max():.0f} mm. {advice}"
        )
    sharp = mm <= GOOD_MM or (px is not None and px <= GOOD_PX)
    # Misses far above the pixels' noise are the robot's. Its errors vary smoothly with its pose,
    # so part of them hides in the answer, and more views do not average that out. Joint angles
    # let the fit take out the largest such errors, which flange poses do not.
    bias = np.maximum(np.repeat([1, 1 / distance], 3) * mm / 1000, sigma * np.sqrt(inliers.sum()))
    bias *= px is not None and (
        not sharp or (session.robot.q is None and px > _ROBOT_SHOWS * noise_px)
    )
    placed = 1000 * np.hypot(sigma, bias)[:3].max()
    grade = "good" if sharp and placed <= GOOD_MM else "rough"
    errors = f"{mm:.2f} mm" + ("" if px is None else f" or {px:.2f} px")
    text = (
        f"{grade.capitalize()}: the camera is placed to ±{placed:.2f} mm (1σ), and views that "
        f"the fit did not see are {errors} off."
    )
    if grade == "rough":
        text += (
            " More views, turned further, would narrow it." + joints
            if sharp
            else f" Look for play, sag or a bent target.{joints}"
        )
    return Verdict(grade, text, bias)
