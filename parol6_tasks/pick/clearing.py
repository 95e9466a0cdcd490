"""One pick after another, and the sentences that tell of them."""

from collections.abc import Callable

from parol6_core.errors import Refusal
from parol6_tasks.pick.detection import MAX_OBJECTS
from parol6_tasks.pick.picker import Picker, Plan
from parol6_tasks.pick.survey import NothingToPick

MOST_MISSES = 3
"""In a row."""
_LEFT_THERE = (
    "Before the next pick, take out whatever the jaws hold, and bring the arm back to where it "
    "looks from."
)


class Missed(Refusal):
    """The jaws did not bring the object to its place. The arm is back where it started."""


def described(plan: Plan) -> str:
    x, y, z = 1000 * plan.T_base_grasp[:3, 3]
    return (
        f"the {plan.grasp.found.name} at ({x:.0f}, {y:.0f}, {z:.0f}) mm, "
        f"{1000 * plan.grasp.width_m:.0f} mm wide"
    )


def pick_one(picker: Picker, plan: Plan) -> str:
    try:
        placed = picker.run(plan)
    except Refusal as refusal:
        raise type(refusal)(f"{refusal} {_LEFT_THERE}") from refusal
    if not placed:
        raise Missed(f"The jaws lost {described(plan)}. The next pick tries another grasp.")
    return f"Placed {described(plan)}."


def clear_table(picker: Picker, count: int | None, say: Callable[[str], None]) -> None:
    """Place `count` objects, or all that can be picked. Fewer, or none at all, is a refusal."""
    placed = misses = 0
    while placed < (count or MAX_OBJECTS):
        try:
            plan = picker.plan(picker.look())
        except NothingToPick as reason:
            if not placed:
                raise
            if count:
                raise Refusal(f"Only {placed} of {count} were placed. {reason}") from reason
            say(f"Ended after {placed}. {reason}")
            return
        try:
            say(pick_one(picker, plan))
            placed, misses = placed + 1, 0
        except Missed as miss:
            if (misses := misses + 1) == MOST_MISSES:
                raise Refusal(
                    f"Gave up after {misses} misses in a row, with {placed} placed. Check that the "
                    "camera has not moved since its calibration, and that the jaws can hold these "
                    "objects."
                ) from miss
            say(str(miss))
    say(f"Ended after {placed}, {'as asked' if count else 'the most for one run'}.")
