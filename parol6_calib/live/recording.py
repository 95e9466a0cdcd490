"""Drive a recording: check the calibration, visit poses, and check again where it began."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from parol6_calib.live.approach import RUN_UP_RAD, travel, way_to_start
from parol6_calib.live.check import miss, require_valid
from parol6_calib.live.sighting import STILL_RAD, Hidden, Sighting, grey, sight
from parol6_calib.live.tour import next_way, way_back
from parol6_calib.targets import Target, key_points
from parol6_core.devices import Arm, Imager, Photo
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import Array
from parol6_core.results import HandEyeResult
from parol6_core.topics import SECOND

_RINGING = 2 * SECOND
_CHANGED_GREY, _CHANGED_SHARE = 20, 2e-4
_MOST_OF_THE_TARGET = 0.75


class Samples(Protocol):
    """Where a recording's samples go."""

    @property
    def visited(self) -> Sequence[Array]:
        """The reported angles of each sample, with those of earlier runs."""

    def add(self, q: Array, photo: Photo) -> None: ...

    def spoil(self, reason: str) -> None: ...


class Stale(Refusal):
    """The calibration does not fit what the camera sees."""


def still_photo(arm: Arm, imager: Imager) -> tuple[Array, Photo]:
    """The angles and a picture, once two in a row agree, since a printed arm rings after it stops.

    Whatever keeps moving in the picture for longer than an arm rings is not the arm.
    """

    def coarse(photo: Photo) -> Array:
        return cv2.blur(grey(photo), (3, 3))

    q = arm.joints()
    first = last = imager.grab()
    while True:
        photo = imager.grab()
        if np.abs(arm.joints() - q).max() > STILL_RAD:
            raise Refusal("The arm moved while it should stand. Stop whatever else commands it.")
        changed = (cv2.absdiff(coarse(photo), coarse(last)) > _CHANGED_GREY).mean()
        if changed < _CHANGED_SHARE or photo.stamp - first.stamp > _RINGING:
            return q, photo
        last = photo


@dataclass(frozen=True, eq=False)
class Recording:
    """`run` takes the first sample where the arm stands, and `finish` brings it back there.

    `confirm` is called before the arm moves. Whatever ends either early leaves the arm still.
    """

    arm: GuardedArm
    imager: Imager
    samples: Samples
    calibration: HandEyeResult | None
    target: Target
    seed: int = 0
    confirm: Callable[[], None] = lambda: None
    say: Callable[[str], None] = lambda text: None

    def run(self, total: int, progress: Callable[[int, int], None]) -> None:
        if self.calibration:
            self.say(self._judge(self._first_look()))
        self.confirm()
        progress(len(self.samples.visited), total)
        while len(self.samples.visited) < total:
            travel(self.arm, self._next_way())
            self.samples.add(*still_photo(self.arm, self.imager))
            progress(len(self.samples.visited), total)

    def finish(self) -> None:
        """Go back to the first pose, where the same check shows whether steps were lost."""
        unchecked = "so lost steps would have gone unnoticed."
        way = way_back(self.arm.guard, self.arm.joints(), self.samples.visited)
        if way is None:
            self.say(f"No clear way leads back to the first pose, {unchecked}")
            return
        travel(self.arm, way)
        if self.calibration is None:
            return
        try:
            self.say(f"Back in the first pose. {self._judge(self._look())}")
        except Hidden:
            self.say(f"Back in the first pose the target does not show, {unchecked}")
        except Stale as failure:
            reason = f"At the end of the recording, the check failed. {failure}"
            self.samples.spoil(f"{reason} Then record into a new folder.")
            raise Refusal(f"{reason} The dataset is marked, and will not verify.") from failure

    def _look(self) -> Sighting:
        return sight(self.arm, self.imager, self.target)

    def _judge(self, seen: Sighting) -> str:
        assert self.calibration is not None
        found = miss(self.calibration, self.arm.guard.chain, seen.q, seen.detection, self.target)
        try:
            return require_valid(self.calibration, found)
        except Refusal as refusal:
            raise Stale(str(refusal)) from refusal

    def _first_look(self) -> Sighting:
        """An interrupted run may have left the arm where the target hardly shows."""
        visited, here = self.samples.visited, self.arm.joints()
        if not visited or np.abs(here - visited[0]).max() < RUN_UP_RAD:
            return self._look()
        try:
            seen = self._look()
            if len(seen.detection.points) >= _MOST_OF_THE_TARGET * len(key_points(self.target)):
                return seen
        except Hidden:
            self.say("The target does not show here.")
        # The calibration is not yet checked, so this way keeps an uncalibrated arm's distance.
        wary = Guard(self.arm.guard.body, self.arm.guard.cell)
        if (way := way_back(wary, here, visited)) is None:
            raise Refusal(
                "The calibration cannot be checked from here, and no way to the first pose is "
                "clear enough without it. Jog the arm until the whole target shows."
            )
        self.say("The arm will go back to the first pose, to check the calibration there.")
        self.confirm()
        travel(self.arm, way)
        return self._look()

    def _next_way(self) -> list[Array]:
        guard, here, visited = self.arm.guard, self.arm.joints(), self.samples.visited
        if not visited:
            return way_to_start(guard, here)
        rng = np.random.default_rng([self.seed, len(visited)])
        if (way := next_way(guard, self.calibration, here, visited, rng)) is None:
            raise Refusal(
                f"The arm has no way that keeps {1000 * guard.clearance:.0f} mm clear. Jog it "
                "into the open, or correct the cell's file."
            )
        return way
