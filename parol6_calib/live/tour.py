"""The poses of a recording: safe, varied, in view, and each a short way from the last."""

from collections.abc import Sequence

import numpy as np

from parol6_calib.live.approach import RUN_UP_RAD, way_to
from parol6_calib.live.check import predicted_target
from parol6_core.guard import Guard
from parol6_core.poses import Array, inverse, transform
from parol6_core.results import HandEyeResult

STEP_RAD = np.radians([35, 20, 25, 35, 35, 40])
"""The furthest that each joint turns between poses: under two seconds at the default speed."""

_END_STOP_RAD = np.radians(3)
_UNCALIBRATED_END_STOP_RAD = np.radians(15)  # A common homing error is 12°.
_DRAWS, _RIVALS, _REMEMBERED = 400, 10, 2000
_SPARE_M = 0.004
_INSIDE_M = 0.02
_ROAM_M = 0.2
_SHORTCUTS = 12


def next_way(
    guard: Guard,
    calibration: HandEyeResult | None,
    start: Array,
    visited: Sequence[Array],
    rng: np.random.Generator,
) -> list[Array] | None:
    """Waypoints to a new pose, or None if the arm is boxed in. Angles are reported ones.

    Only where no near pose is in view does it take a longer step, and then one out of view.
    """
    lower, upper = _ranges(guard, calibration)
    earlier = np.array(visited[-_REMEMBERED:])
    for stride, in_view in ((1, True), (3, True), (1, False), (0.25, False)):
        centre, reach = start.clip(lower, upper), stride * STEP_RAD
        q = rng.uniform(
            np.maximum(centre - reach, lower), np.minimum(centre + reach, upper), (_DRAWS, 6)
        )
        if in_view:
            q = q[_shows(guard, calibration, visited[0], q)]
        # The most novel of a few spreads the poses. The most novel of all would hug the limits.
        for first in range(0, len(q), _RIVALS):
            rivals = q[first : first + _RIVALS]
            novelty = np.linalg.norm((rivals[:, None] - earlier) / STEP_RAD, axis=-1).min(axis=1)
            for goal in rivals[np.argsort(-novelty)]:
                if guard.is_clear(goal, spare=_SPARE_M) and (way := way_to(guard, start, goal)):
                    return way
    return None


def way_back(guard: Guard, start: Array, visited: Sequence[Array]) -> list[Array] | None:
    """Waypoints to the first pose, by way of as few of the later ones as it takes."""
    way, left = [start], len(visited)
    while not (rest := way_to(guard, way[-1], visited[0])):
        rows = np.unique(np.linspace(1, left - 1, _SHORTCUTS).astype(int)) if left > 1 else ()
        left = next((row for row in rows if not guard.objection(way[-1], visited[row])), 0)
        if not left:
            return None
        way.append(visited[left])
    return way[1:] + rest


def _ranges(guard: Guard, calibration: HandEyeResult | None) -> tuple[Array, Array]:
    """The true angle meets the end stop, and the reported one the controller's limit."""
    measured = calibration and calibration.knows_joint_zeros
    margin = _END_STOP_RAD if measured else _UNCALIBRATED_END_STOP_RAD
    stops = guard.chain.limits + np.array([margin, -margin]) - guard.offsets[:, None]
    lower = np.maximum(guard.limits[:, 0] + RUN_UP_RAD, stops[:, 0]).clip(*guard.limits.T)
    return lower, np.minimum(guard.limits[:, 1], stops[:, 1]).clip(lower, None)


def _shows(guard: Guard, calibration: HandEyeResult | None, first: Array, q: Array) -> Array:
    """A fixed camera should see the wrist and the tool, and a wrist camera where the board lies."""
    chain = guard.chain
    if calibration is None or calibration.intrinsics is None:
        apart = chain.forward(q)[:, :3, 3] - chain.forward(first)[:3, 3]
        return np.asarray(np.linalg.norm(apart, axis=1) < _ROAM_M)
    if calibration.mode == "eye_in_hand":
        points = predicted_target(calibration, chain, q)[None, :, :3, 3]
    else:
        true = calibration.true_joints(q)
        ends = np.array([chain.forward(true, frame)[:, :3, 3] for frame in ("L6", "tcp")])
        points = transform(inverse(calibration.camera.T), ends)
    return np.asarray(calibration.intrinsics.camera.margin(points).min(axis=0) > _INSIDE_M)
