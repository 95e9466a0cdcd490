"""A guided hand-eye session: feel the way, visit the planned poses, and come back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from parol6_calib.hand_eye.start import MIN_VIEWS
from parol6_calib.live.approach import RUN_UP_RAD, travel, way_to, way_to_start
from parol6_calib.live.belief import Belief
from parol6_calib.live.notebook import Album, Moved
from parol6_calib.live.planning import next_step
from parol6_calib.live.sighting import Hidden, Sighting, sight
from parol6_core.devices import Imager
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import Array

MAX_POSES = 25
"""With the small moves, the poses that did not show the target, and the return."""
GOOD_ENOUGH_M = 0.0003
"""The doubt, at one sigma, in where the arm would find what the camera locates."""
LEAST_VIEWS = 12

FIRST_VIEWS = MIN_VIEWS + 1
# Degrees. The wrist turns about all three axes, and the arm's own joints shift the flange.
_SMALL_MOVES = np.array(
    [
        [0, 0, 0, 0, 5, 8],
        [0, 0, 0, 7, -4, -8],
        [4, 0, 0, -7, 0, 8],
        [-4, -3, 3, 0, 0, -8],
        [0, 3, -5, -7, -4, 0],
        [-3, 0, 3, 7, 4, 0],
    ]
)


def small_moves(guard: Guard, first: Array) -> Iterator[Array]:
    """Clear poses close to the first, then the same the other way, then both at half the size."""
    for share in (1, -1, 0.5, -0.5):
        for q in first + share * np.radians(_SMALL_MOVES):
            if guard.is_clear(q) and guard.is_clear(q - RUN_UP_RAD):
                yield q


def is_good_enough(belief: Belief, views: int) -> bool:
    return views >= LEAST_VIEWS and bool(belief.doubt(belief.covariance) <= GOOD_ENOUGH_M)


@dataclass(eq=False)
class GuidedSession:
    """`run` leaves the views in the album. Whatever ends it early leaves the arm still."""

    arm: GuardedArm
    imager: Imager
    album: Album
    say: Callable[[str], None] = lambda text: None
    cancel: Event = field(default_factory=Event)
    max_poses: int = MAX_POSES
    seed: int = 0
    visited: list[Array] = field(default_factory=list)
    _misses: int = 0

    def run(self) -> None:
        try:
            self.feel_the_way()
            self._explore()
            shift = self.album.shift(self._look_from_first_pose())
        except BaseException as failure:
            self.arm.stop()
            final = isinstance(failure, _Final | Moved)
            if isinstance(failure, Refusal) and not final and self.album.q:
                saved = f"{len(self.album)} views are saved in {self.album.folder}"
                raise type(failure)(f"{failure} {saved}; run it again to resume.") from failure
            raise
        if moved := self.album.moved(shift):
            self.album.spoil(shift)
            raise Refusal(
                f"Back in the first pose, {moved}: the arm lost steps, or the camera or the target "
                "slipped. Find the cause, home the arm, and record into a new folder."
            )
        self.say(f"Back in the first pose, within {1000 * shift:.2f} mm: no steps were lost.")

    def feel_the_way(self) -> None:
        """Take the first views, or check that an earlier run's still hold."""
        if self.album.q:
            self._resume()
        else:
            self._first_view()
        first = self.album.q[0]
        for q in small_moves(self.arm.guard, first):
            if len(self.album) >= FIRST_VIEWS or len(self.visited) >= self.max_poses - 1:
                break
            fresh = np.abs(q - self.album.q).max(axis=1).min() > RUN_UP_RAD / 2
            if fresh and (way := way_to(self.arm.guard, self.arm.joints(), q, [first])):
                self._visit(way, "feeling the way")
        if len(self.album) < FIRST_VIEWS:
            causes = map(self.arm.guard.crowding, first + np.radians(_SMALL_MOVES))
            blocked = next((f", or end where {cause}" for cause in causes if cause), "")
            raise _Final(
                f"Small moves from the first pose lose the target{blocked or ', or are blocked'}. "
                "Start in a new folder, from a pose in the open with the target in the middle of "
                "the picture."
            )

    def _first_view(self) -> None:
        q = self.arm.joints()
        sight(self.arm, self.imager, self.album.target)  # Nothing moves without a target.
        travel(self.arm, way_to_start(self.arm.guard, q), self.cancel)
        self.visited.append(q)
        self.album.add(sight(self.arm, self.imager, self.album.target))
        self.say("View 1: the target is in sight.")

    def _resume(self) -> None:
        self.visited = list(self.album.q)
        self.say(f"Resuming after {len(self.album)} views. Checking that nothing has moved.")
        self.album.resume(self._look_from_first_pose())

    def _explore(self) -> None:
        while len(self.visited) < self.max_poses - 1:
            belief = Belief.of(self.album.session())
            if is_good_enough(belief, len(self.album)):
                return
            rng = np.random.default_rng([self.seed, len(self.visited)])
            step = next_step(belief, self.arm.guard, self.arm.joints(), self.visited, rng)
            if step is None:
                self.say("No other pose is both clear and sure to show the target.")
                return
            self._visit(step.way, f"the camera is placed to ±{1000 * step.belief.sigma_m:.2f} mm")

    def _visit(self, way: list[Array], remark: str) -> None:
        travel(self.arm, way, self.cancel)
        self.visited.append(way[-1])
        try:
            self.album.add(sight(self.arm, self.imager, self.album.target))
        except Hidden:
            self._misses += 1
            self.say("The target does not show here.")
            if self._misses == 2:  # If it does not show where it once did, this raises.
                self._look_from_first_pose()
                self._misses = 0
        else:
            self._misses = 0
            self.say(f"View {len(self.album)}: {remark}.")

    def _look_from_first_pose(self) -> Sighting:
        way = way_to(self.arm.guard, self.arm.joints(), self.album.q[0], self.visited[:0:-1])
        if way is None:
            raise Refusal("No clear way leads to the session's first pose. Jog the arm near it.")
        travel(self.arm, way, self.cancel)
        return sight(self.arm, self.imager, self.album.target)


class _Final(Refusal):
    """Running again would not help."""
