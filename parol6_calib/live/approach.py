"""Come to a pose with every joint turning the same way, so that backlash is always the same."""

from collections.abc import Sequence
from threading import Event

import numpy as np

from parol6_core.devices import Stopped
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import Array

RUN_UP_RAD = np.radians(1.0)


def way_to(
    guard: Guard, start: Array, q: Array, through: Sequence[Array] = ()
) -> list[Array] | None:
    """Safe waypoints that end by rising to `q`, if there are any."""
    run_up = np.maximum(q - RUN_UP_RAD, np.minimum(guard.limits[:, 0], q))
    if guard.objection(run_up, q):
        return None
    way = guard.route(start, run_up, through)
    return way and [*way, q]


def travel(arm: GuardedArm, way: Sequence[Array], cancel: Event | None = None) -> None:
    for q in way:
        if cancel and cancel.is_set():
            raise Stopped("It was cancelled, and the arm is still.")
        arm.move(q)
