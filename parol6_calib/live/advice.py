"""What kind of pose a session by hand still lacks."""

import numpy as np

from parol6_calib.live.belief import Belief
from parol6_calib.live.guided import LEAST_VIEWS, is_good_enough
from parol6_calib.live.notebook import Album, Notebook
from parol6_calib.spread import missing_rotation, rotation_spread, weakest_without_one
from parol6_core.errors import Refusal

LEAST_TOUCHES = 8
_SWING_RAD = np.radians(15)
_JOINT_RANGE_RAD = np.radians(25)


def still_missing(book: Notebook) -> str:
    """One or two sentences for the operator."""
    views = isinstance(book, Album)
    rotations = book.robot.flanges[:, :3, :3]
    if not len(book):
        return "Show the whole target to the camera." if views else "Touch the point with the tip."
    if rotation_spread(rotations)[0][0] < _SWING_RAD:
        return missing_rotation(rotations)
    alone, swing = weakest_without_one(rotations)
    if swing < _SWING_RAD / 2:
        return f"Only sample {alone + 1} is turned the way it is. Add one turned the other way."
    if not isinstance(book, Album):
        lacking = LEAST_TOUCHES - len(book)
        return (
            f"Add {lacking} more from other sides." if lacking > 0 else "That is enough to solve."
        )
    ranges = np.ptp(book.q, axis=0)
    if ranges.min() < _JOINT_RANGE_RAD:
        return (
            f"J{ranges.argmin() + 1} has turned only {np.degrees(ranges.min()):.0f}°. Add poses "
            "that turn it 30° or more, so that the joint zeros show."
        )
    if len(book) < LEAST_VIEWS:
        return f"Add {LEAST_VIEWS - len(book)} more, near and far, and tilted every way."
    return _by_the_fit(book)


def _by_the_fit(album: Album) -> str:
    try:
        belief = Belief.of(album.session())
    except Refusal as refusal:
        return str(refusal)
    if is_good_enough(belief, len(album)):
        return "That is enough to solve."
    return (
        f"The camera is placed to ±{1000 * belief.sigma_m:.2f} mm. Close views, tilted 40° or "
        "more, with the target in the picture's corners, would narrow it."
    )
