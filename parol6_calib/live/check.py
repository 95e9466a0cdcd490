"""Whether a calibration still holds, by one view of its target."""

from dataclasses import dataclass

import numpy as np

from parol6_calib.detection import Detection
from parol6_calib.hand_eye.closed_form import nearest
from parol6_calib.hand_eye.model import at_scale
from parol6_calib.targets import Target, symmetries
from parol6_calib.views import planar_poses
from parol6_core.arm.kinematics import Chain
from parol6_core.errors import Refusal
from parol6_core.modes import carriers
from parol6_core.poses import Array, inverse, transform
from parol6_core.results import HandEyeResult

_LEAST_TOLERANCE_M = 0.002


@dataclass(frozen=True, eq=False)
class Miss:
    """The target in the camera, twice, and the RMS distance of its points between the two."""

    predicted: Array
    measured: Array
    metres: float


def predicted_target(result: HandEyeResult, chain: Chain, q: Array) -> Array:
    """T_camera_target, from reported joints (..., 6) alone."""
    flanges = chain.forward(result.true_joints(q), "tool0")
    return inverse(result.camera.T) @ carriers(result.mode, flanges) @ result.target.T


def miss(result: HandEyeResult, chain: Chain, q: Array, found: Detection, target: Target) -> Miss:
    if result.intrinsics is None:
        raise Refusal("This calibration has no lens. Give one that was solved from images.")
    predicted, turns = predicted_target(result, chain, q), symmetries(target)
    seen = planar_poses([found], result.intrinsics.camera)[0][0, 0]
    options = at_scale(seen @ inverse(turns), result.target_scale)
    turn = nearest(options[None], predicted[None])[0]
    points = transform(turns[turn], found.points) * result.target_scale
    apart = transform(predicted, points) - transform(options[turn], points)
    return Miss(predicted, options[turn], float(np.sqrt((apart**2).sum(axis=1).mean())))


def require_valid(result: HandEyeResult, found: Miss) -> str:
    """A sentence on how well it holds, or a refusal."""
    tolerance = max(_LEAST_TOLERANCE_M, 3 * (result.held_out.rms_mm or 0) / 1000)
    if found.metres > tolerance:
        raise Refusal(
            f"The calibration puts the target {1000 * found.metres:.1f} mm from where the camera "
            f"sees it, over the limit of {1000 * tolerance:.1f} mm. The camera, the target or the "
            "joint zeros have moved: calibrate again."
        )
    return f"The calibration holds: the target is within {1000 * found.metres:.2f} mm."
