"""Come to a pose with every joint turning the same way, so that backlash is always the same."""

from collections.abc import Sequence
from threading import Event

import numpy as np

from parol6_core.devices import Stopped
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import Array

RUN_UP_RAD = np.radians(1.0)


def way_to(
    guard: Guard, start: Array, q: Array, through: Sequence[Array] = ()
) -> list[Array] | None:
    """Safe waypoints that end by rising to `q`, if there are any."""
    run_up = _run_up(guard, q)
    if guard.objection(run_up, q):
        return None
    way = guard.route(start, run_up, through)
    return way and [*way, q]


def way_to_start(guard: Guard, q: Array) -> list[Array]:
    """Back off and return to where the arm stands, which has to be in the open."""
    run_up = _run_up(guard, q)
    if cause := guard.crowding(q) or guard.objection(q, run_up) or guard.objection(run_up, q):
        raise Refusal(
            f"The arm cannot start here, because {cause}. Jog it into the open, or correct the "
            "cell's file."
        )
    return [run_up, q]


def _run_up(guard: Guard, q: Array) -> Array:
    return np.maximum(q - RUN_UP_RAD, np.minimum(guard.limits[:, 0], q))


def travel(arm: GuardedArm, way: Sequence[Array], cancel: Event | None = None) -> None:
    for q in way:
        if cancel and cancel.is_set():
            raise Stopped("It was cancelled, and the arm is still.")
        arm.move(q)
