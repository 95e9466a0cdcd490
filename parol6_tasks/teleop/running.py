"""The loop of a teleoperation: the clock, the camera, and whoever watches."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np

from parol6_core.devices import Imager, Photo
from parol6_core.poses import Array
from parol6_tasks.teleop.pilot import Pilot, State
from parol6_tasks.teleop.spotting import Spotter

RATE_HZ = 120
_SPOT_S, _CATCH_UP_S = 0.5, 0.04
_STILL_RAD = np.radians(0.5)

Watcher = Callable[[State, Photo | None], None]
"""Is told of each tick, and of each new picture."""


@dataclass(frozen=True, eq=False)
class _Sight:
    photo: Photo
    objects: tuple[Array, Array] | None


class Eyes:
    """Takes pictures at a rate, and finds objects in some. A real camera gets a thread."""

    def __init__(
        self, imager: Imager, spotter: Spotter | None, rate: float, threaded: bool
    ) -> None:
        self._imager, self._spotter, self._period = imager, spotter, 1 / rate
        self._pool = ThreadPoolExecutor(1) if threaded else None
        self._pending: Future[_Sight] | None = None
        self._photo_due = self._spot_due = 0.0

    def look(self, pilot: Pilot, now: float) -> Photo | None:
        """A new picture, if there is one. It never waits for a thread."""
        sight = None
        if self._pending and self._pending.done():
            sight, self._pending = self._pending.result(), None
        elif not self._pending and now >= self._photo_due:
            self._photo_due = max(self._photo_due + self._period, now)
            known = pilot.assistance.objects if pilot.assistance and now >= self._spot_due else None
            self._spot_due = self._spot_due if known is None else now + _SPOT_S
            if self._pool:
                self._pending = self._pool.submit(self._see, pilot, known)
            else:
                sight = self._see(pilot, known)
        if sight and sight.objects and pilot.assistance:
            pilot.assistance.see(*sight.objects)
        return sight.photo if sight else None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def _see(self, pilot: Pilot, known: Array | None) -> _Sight:
        before, photo = pilot.arm.joints(), self._imager.grab()
        # Only if the joints are known for the picture can the arm be told from the objects.
        if (
            known is None
            or not self._spotter
            or np.abs(pilot.arm.joints() - before).max() > _STILL_RAD
        ):
            return _Sight(photo, None)
        return _Sight(photo, self._spotter.objects(photo, before, known))


def run(
    pilot: Pilot,
    eyes: Eyes | None = None,
    watchers: Sequence[Watcher] = (),
    advance: Callable[[float], None] | None = None,
    real_time: bool = True,
    end: Event | None = None,
) -> None:
    """Until the leader ends, or `end` is set. `advance` moves a simulation on to a time.

    However it ends, the arm is stopped.
    """
    started, now = time.monotonic(), 0.0
    try:
        while not (end and end.is_set()) and pilot.tick(now):
            photo = eyes.look(pilot, now) if eyes else None
            state = pilot.state()
            for watcher in watchers:
                watcher(state, photo)
            now += 1 / RATE_HZ
            if real_time:
                time.sleep(max(started + now - time.monotonic(), 0))
                late = max(time.monotonic() - started - now, 0)
                # A simulation that tried to catch up in full could fall ever further behind.
                lost = max(late - _CATCH_UP_S, 0) if advance else 0
                started, now = started + lost, now + late - lost
            if advance:
                advance(now)
    finally:
        try:
            pilot.arm.stop()
        finally:
            if eyes:
                eyes.close()
