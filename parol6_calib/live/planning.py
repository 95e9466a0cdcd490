"""Choose the next pose: reachable, clear, with the target in view, and the most telling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from parol6_calib.live.approach import RUN_UP_RAD, way_to
from parol6_calib.live.belief import Belief, Prospects
from parol6_calib.targets import facing, sheet_corners
from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.guard import Guard
from parol6_core.modes import carriers
from parol6_core.poses import Array, inverse, pose, transform

MAX_TILT_RAD = np.radians(50)
_DRAWS, _WEIGHED = 3000, 400
_SPARE_M = 0.004
_SIGMAS = 2.0
_EDGE = 0.01  # Of the image's width.
_ELSEWHERE_RAD = np.radians(3)


@dataclass(frozen=True, eq=False)
class Step:
    way: list[Array]
    """Waypoints; the last is the pose."""
    target: Array
    """T_camera_target, expected."""
    belief: Belief
    """With the covariance that the view is expected to leave."""


def next_step(
    belief: Belief,
    guard: Guard,
    start: Array,
    visited: Sequence[Array],
    rng: np.random.Generator,
    at_random: bool = False,
) -> Step | None:
    """`at_random` takes any pose that would do, as the baseline that planning is measured by."""
    prospects = _visible(belief, guard, visited, rng)
    if prospects is None:
        return None
    covariances = belief.after(prospects.information)
    order = np.arange(len(covariances)) if at_random else belief.doubt(covariances).argsort()
    for row in order[_surely_in_view(belief, prospects)[order]]:
        q, target = prospects.q[row], prospects.targets[row]
        if not guard.is_clear(q, spare=_SPARE_M) or _is_hidden(belief, guard, q, target):
            continue
        if way := way_to(guard, start, q, visited[:1]):
            return Step(way, target, replace(belief, covariance=covariances[row]))
    return None


def plan(
    belief: Belief, guard: Guard, visited: Sequence[Array], rng: np.random.Generator
) -> Iterator[Step]:
    """The steps that would follow if every view came out as expected."""
    visited = list(visited)
    while step := next_step(belief, guard, visited[-1], visited, rng):
        yield step
        belief = step.belief
        visited.append(step.way[-1])


def _visible(
    belief: Belief, guard: Guard, visited: Sequence[Array], rng: np.random.Generator
) -> Prospects | None:
    """Reachable poses, in random order, that are expected to show the whole target."""
    X, Y, offsets = belief.estimate.X, belief.estimate.Y, belief.estimate.offsets
    mode, targets = belief.session.mode, _draw_views(belief, rng)
    solutions = inverse_kinematics(guard.chain, carriers(mode, X @ targets @ inverse(Y)), "tool0")
    # The true angle meets the end stop, and the reported one the controller's limit.
    margin = RUN_UP_RAD + _SIGMAS * belief.offset_sigmas
    lower, upper = guard.limits.T + np.outer((1, -1), margin)
    inside = (solutions >= lower + offsets.clip(0)) & (solutions <= upper + offsets.clip(None, 0))
    views, branches = np.nonzero(inside.all(axis=-1))
    q, targets = solutions[views, branches] - offsets, targets[views]
    # Early on, only poses like those already seen are sure to show the target.
    near = rng.choice(np.array(visited), _WEIGHED) + rng.normal(0, 1, (_WEIGHED, 6)) * np.radians(
        rng.uniform(4, 25, (_WEIGHED, 1)) * (1, 0.7, 0.7, 1.5, 1.2, 2)
    )
    near = near[((near + offsets >= lower) & (near + offsets <= upper)).all(axis=1)]
    seen = inverse(X) @ carriers(mode, guard.chain.forward(near + offsets, "tool0")) @ Y
    q, targets = np.concatenate([q, near]), np.concatenate([targets, seen])
    new = np.abs(q[:, None] - np.array(visited)).max(axis=-1).min(axis=1) > _ELSEWHERE_RAD
    rows = rng.permutation(np.flatnonzero(new & (_room(belief, targets) > 0)))[:_WEIGHED]
    return belief.prospects(q[rows], targets[rows]) if len(rows) else None


def _draw_views(belief: Belief, rng: np.random.Generator) -> Array:
    """Poses of the target in the camera: near and far, all over the image, tilted and spun."""
    camera, centre = belief.camera, belief.points.mean(axis=0)
    nearest = camera.fy * np.ptp(belief.points, axis=0)[:2].min() / camera.height
    depths = rng.uniform(nearest, max(_furthest(belief), nearest), (_DRAWS, 1))
    rays = camera.rays(rng.uniform(0.15, 0.85, (_DRAWS, 2)) * (camera.width, camera.height))
    tilts = MAX_TILT_RAD * np.sqrt(rng.random(_DRAWS))
    spins = rng.uniform(-np.pi, np.pi, (2, _DRAWS))
    towards = Rotation.from_rotvec(
        np.cross((0, 0, 1), rays / np.linalg.norm(rays, axis=1)[:, None])
    )
    turns = towards * Rotation.from_euler("ZXZ", np.column_stack([spins[0], tilts, spins[1]]))
    assert belief.session.target is not None
    squarely = facing(belief.session.target) @ pose(np.eye(3), -centre)
    return pose(turns.as_matrix(), depths * rays) @ squarely


def _furthest(belief: Belief) -> float:
    """The operator has shown a distance at which the target is found. Not much more is safe."""
    first = transform(
        belief.estimate.measured[0], belief.points.mean(axis=0) / belief.estimate.scale
    )
    return 1.35 * belief.estimate.scale * float(np.linalg.norm(first))


def _outline(belief: Belief) -> Array:
    assert belief.session.target is not None
    return sheet_corners(belief.session.target) * belief.estimate.scale


def _room(belief: Belief, targets: Array) -> Array:
    """How far (m) the target is inside the field of view; < 0 if it is not, or is too oblique."""
    assert belief.session.target is not None
    corners = transform(targets[:, None], _outline(belief))
    centres = corners.mean(axis=1)
    distances = np.linalg.norm(centres, axis=1)
    normals = (targets @ inverse(facing(belief.session.target)))[:, :3, 2]
    square = (normals * centres).sum(axis=1) > np.cos(MAX_TILT_RAD + 1e-3) * distances
    # The pinhole's margin, because a distortion that is still a guess can fold the image over.
    room = belief.camera.margin(corners).min(axis=1) - _EDGE * distances
    return np.where(square & (distances < _furthest(belief)), room, -1.0)


def _surely_in_view(belief: Belief, prospects: Prospects) -> Array:
    spread = np.einsum(
        "nip,pq,niq->ni", prospects.jacobians, belief.covariance, prospects.jacobians
    )
    radius = np.linalg.norm(_outline(belief), axis=1).max()
    sideways = np.sqrt(spread[:, :2].max(axis=1) + radius**2 * spread[:, 3:].max(axis=1) / 2)
    return np.asarray(_room(belief, prospects.targets) > _SIGMAS * sideways)


def _is_hidden(belief: Belief, guard: Guard, q: Array, target: Array) -> bool:
    true, X = q + belief.estimate.offsets, belief.estimate.X
    camera = X if belief.session.mode == "eye_to_hand" else guard.chain.forward(true, "tool0") @ X
    points = transform(camera @ target, belief.points[:: max(len(belief.points) // 24, 1)])
    # The sight lines stop short at both ends, where the camera and the target are fixed on.
    eye = camera[:3, 3]
    return guard.hides(true, eye + 0.1 * (points - eye), eye + 0.9 * (points - eye))
