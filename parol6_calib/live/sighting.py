"""One look at the target, while the arm and the picture are both still."""

from dataclasses import dataclass

import cv2
import numpy as np

from parol6_calib.detection import Detection, advice, detect
from parol6_calib.targets import Target, symmetries
from parol6_core.devices import Arm, Imager, Photo
from parol6_core.errors import Refusal
from parol6_core.poses import Array, transform

STILL_RAD = np.radians(0.005)
_STILL_PX = 0.3
_TRIES, _BLIND_TRIES = 20, 3


class Hidden(Refusal):
    """The target is not in the picture."""


@dataclass(frozen=True, eq=False)
class Sighting:
    q: Array
    photo: Photo
    detection: Detection


def grey(photo: Photo) -> Array:
    return cv2.cvtColor(photo.color, cv2.COLOR_RGB2GRAY)


def sight(arm: Arm, imager: Imager, target: Target) -> Sighting:
    """Takes pictures until two in a row agree, since a printed arm rings after it stops."""
    q, last, blind = arm.joints(), None, 0
    for _ in range(_TRIES):
        photo = imager.grab()
        if np.abs(arm.joints() - q).max() > STILL_RAD:
            raise Refusal("The arm is moving. Wait until it is still, and try again.")
        found = detect(grey(photo), target)
        if found is None and (blind := blind + 1) == _BLIND_TRIES:
            raise Hidden(f"The target is hidden or out of view. {advice([grey(photo)], target)}")
        limit = _STILL_PX * max(1, photo.color.shape[1] / 1280)
        if found and last and np.median(shifts(last, found, target)) < limit:
            return Sighting(q, photo, found)
        last = found
    raise Refusal(
        "The target keeps moving in the picture while the arm stands. Fix the camera and the "
        "target firmly, and add light."
    )


def shifts(before: Detection, after: Detection, target: Target) -> Array:
    """How far (px) each point that both show has moved; one infinity if they share none."""
    options = []
    for turn in symmetries(target):
        apart = np.abs(before.points[:, None] - transform(turn, after.points)).max(axis=-1)
        a, b = np.nonzero(apart < 1e-6)
        moved = np.linalg.norm(before.pixels[a] - after.pixels[b], axis=1)
        options.append(moved if len(a) else np.array([np.inf]))
    return min(options, key=lambda moved: float(np.median(moved)))


def metres_per_pixel(found: Detection) -> float:
    """On the target, along its least foreshortened side."""
    on_target, in_image = (v - v.mean(axis=0) for v in (found.points[:, :2], found.pixels))
    return float(1 / np.linalg.norm(np.linalg.lstsq(on_target, in_image, rcond=None)[0], 2))
