"""The hand-eye model, and its linearisation.

Each view gives a measured pose of the target, with a covariance, and evidence on the lens. The
robot predicts that pose, with noise of its own. Comparing the two with both covariances is the
same, to second order, as fitting the pixels with a free error on every robot pose.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from parol6_calib.freeing import Group, lens_groups
from parol6_calib.hand_eye.closed_form import nearest
from parol6_calib.hand_eye.start import Begun
from parol6_calib.tcp import USUAL_OFFSET_RAD
from parol6_calib.views import Views, weigh
from parol6_core.camera import Camera
from parol6_core.modes import carriers
from parol6_core.poses import Array, change, difference, inverse, nudged, skew

SCALE, OFFSETS = "target scale", "joint offsets"
NOISES = ("pixels", "joint play", "flange position", "flange rotation", "target rotation")
_FITTED_JOINTS = slice(1, 5)  # The offsets of J1 and J6 cannot be told from X and Y.


@dataclass(frozen=True, eq=False)
class Estimate:
    """One camera's share of the answer."""

    X: Array
    Y: Array
    camera: Camera | None
    scale: float
    offsets: Array
    measured: Array
    """(V, 4, 4): the target in the camera, at its stated size."""


@dataclass(frozen=True, eq=False)
class Linearised:
    """For each view: miss = measured - predicted, and how the parameters would reduce it."""

    miss: Array
    jacobian: Array
    """(V, 6, P)"""
    noises: Array
    """(V, len(NOISES), 6, 6): each source's covariance, for a variance of one."""
    lens_information: Array
    lens_pull: Array
    noise_px: Array


@dataclass(frozen=True)
class _Columns:
    X: Array
    own_Y: Array
    """Of this session's target away from the first session's. Empty for the first."""
    lens: Array
    scale: Array


class Model:
    """All sessions' parameters in one vector. They share the joint offsets and the target."""

    def __init__(self, begun: Sequence[Begun]) -> None:
        self.begun, self.size = begun, 0
        self.groups: list[Group] = []
        self.views = [Views.of(b.session.detections) if b.given else None for b in begun]
        ends = np.cumsum([0] + [len(b.session.rows) for b in begun])
        self.rows = [slice(start, end) for start, end in pairwise(ends)]
        self.Y = self._add(Group("target", self._take(6), required=True))
        self.offsets = np.arange(0)
        if any(b.session.robot.q is not None for b in begun):
            sizes = np.radians(10), USUAL_OFFSET_RAD, np.radians(0.005)
            self.offsets = self._add(Group(OFFSETS, self._take(4), *sizes))
        self.columns: list[_Columns] = []
        for b in begun:
            self.columns.append(
                self._session_columns(b, f" of {b.session.name}" * (len(begun) > 1))
            )

    def _take(self, count: int) -> Array:
        self.size += count
        return np.arange(self.size - count, self.size)

    def _add(self, group: Group) -> Array:
        self.groups.append(group)
        return group.columns

    def _session_columns(self, begun: Begun, owner: str) -> _Columns:
        first, session = self.begun[0], begun.session
        X = self._add(Group(f"camera{owner}", self._take(6), required=True))
        own_Y = lens = np.arange(0)
        if begun is not first:
            distance, angle = difference(first.start.Y, begun.start.Y)
            elsewhere = session.mode != first.session.mode or distance > 0.05 or angle > 0.2
            own_Y = self._add(
                Group(f"target's place{owner}", self._take(6), required=bool(elsewhere))
            )
        if begun.given:
            self.groups += lens_groups(begun.given, self.size, session.camera is not None, owner)
            lens = self._take(len(begun.given.lens))
        if begun is not first and session.target == first.session.target:
            return _Columns(X, own_Y, lens, self.columns[0].scale)
        name = SCALE if begun is first else SCALE + owner
        wide = 1.0 if begun.start.shows_scale else 0.01  # Else noise would shrink it to nothing.
        return _Columns(X, own_Y, lens, self._add(Group(name, self._take(1), wide, 0.005, 2e-4)))

    def first_estimates(self) -> list[Estimate]:
        estimates = []
        for begun, columns in zip(self.begun, self.columns, strict=True):
            start, session = begun.start, begun.session
            scale = (self.begun[0] if columns.scale is self.columns[0].scale else begun).start.scale
            choice = nearest(
                begun.options, start.predict(carriers(session.mode, session.robot.flanges))
            )
            measured = begun.options[np.arange(len(choice)), choice]
            estimates.append(Estimate(start.X, start.Y, begun.camera, scale, np.zeros(6), measured))
        return estimates

    def departure(self, estimates: Sequence[Estimate]) -> Array:
        """The parameters, less their given values."""
        values = np.zeros(self.size)
        values[self.offsets] = estimates[0].offsets[_FITTED_JOINTS][: len(self.offsets)]
        for estimate, begun, columns in zip(estimates, self.begun, self.columns, strict=True):
            values[columns.scale] = np.log(estimate.scale)
            values[columns.own_Y] = change(estimates[0].Y, estimate.Y)[: len(columns.own_Y)]
            if estimate.camera and begun.given:
                values[columns.lens] = estimate.camera.lens - begun.given.lens
        return values

    def stepped(self, index: int, estimate: Estimate, step: Array) -> Estimate:
        columns, offsets, camera = self.columns[index], estimate.offsets.copy(), estimate.camera
        Y = nudged(estimate.Y, step[columns.own_Y]) if len(columns.own_Y) else estimate.Y
        if len(self.offsets):
            offsets[_FITTED_JOINTS] += step[self.offsets]
        return replace(
            estimate,
            X=nudged(estimate.X, step[columns.X]),
            Y=nudged(Y, step[self.Y]),
            camera=camera and camera.with_lens(camera.lens + step[columns.lens]),
            scale=estimate.scale * float(np.exp(step[columns.scale][0])),
            offsets=offsets,
        )

    def predict(self, index: int, estimate: Estimate, views: Array | slice = slice(None)) -> Array:
        """The target in the camera, from the robot alone."""
        session = self.begun[index].session
        flanges = session.robot[views].corrected(estimate.offsets)[0]
        return inverse(estimate.X) @ carriers(session.mode, flanges) @ estimate.Y

    def linearise(self, index: int, estimate: Estimate) -> tuple[Estimate, Linearised, Array]:
        """Also the estimate with its measured poses refined, and how those follow the lens."""
        session, columns, views = self.begun[index].session, self.columns[index], self.views[index]
        count, s = len(session.rows), estimate.scale
        flanges, per_joint = session.robot.corrected(estimate.offsets)
        T_camera_carrier = inverse(estimate.X)
        T_camera_holder = T_camera_carrier @ carriers(session.mode, flanges)
        predicted = T_camera_holder @ estimate.Y
        origin, fixed = predicted[:, :3, 3], session.mode == "eye_to_hand"
        T_camera_base = T_camera_carrier if fixed else T_camera_holder
        flange_origin = (T_camera_base @ flanges)[:, :3, 3]
        per_flange = (1 if fixed else -1) * _moves(T_camera_base, flange_origin, origin)
        per_joint = per_flange @ per_joint

        jacobian = np.zeros((count, 6, self.size))
        jacobian[..., columns.X] = -_moves(T_camera_carrier, np.zeros(3), origin)
        jacobian[..., self.Y] = per_Y = _moves(T_camera_holder, origin, origin)
        jacobian[..., columns.own_Y] = per_Y[..., : len(columns.own_Y)]
        jacobian[..., self.offsets] = per_joint[..., _FITTED_JOINTS][..., : len(self.offsets)]
        noises = np.zeros((count, len(NOISES), 6, 6))
        for source, effect in enumerate((per_joint, per_flange[..., :3], per_flange[..., 3:]), 1):
            noises[:, source] = effect @ effect.swapaxes(1, 2)
        information, pull = np.zeros((count, self.size, self.size)), np.zeros((count, self.size))
        measured, follows, noise_px = (
            estimate.measured,
            np.zeros((count, 6, self.size)),
            np.zeros(count),
        )
        sized = np.array([s, s, s, 1, 1, 1])
        if views and estimate.camera:
            evidence = weigh(views, estimate.camera, measured)
            measured, follows[..., columns.lens], noise_px = (
                evidence.poses,
                evidence.per_lens,
                evidence.noise_px,
            )
            jacobian -= sized[:, None] * follows
            noises[:, 0] = evidence.covariance * np.outer(sized, sized)
            information[:, columns.lens[:, None], columns.lens] = evidence.lens_information
            pull[:, columns.lens] = evidence.lens_pull
        else:
            noises[:, 4, 3:, 3:] = np.eye(3)
        true_size = at_scale(measured, s)
        jacobian[:, :3, columns.scale] = -true_size[:, :3, 3:]
        terms = Linearised(
            change(predicted, true_size), jacobian, noises, information, pull, noise_px
        )
        return replace(estimate, measured=measured), terms, follows


def at_scale(poses: Array, scale: float) -> Array:
    """A target that is larger than stated gives the same picture from further away."""
    scaled = poses.copy()
    scaled[..., :3, 3] *= scale
    return scaled


def _moves(T_camera_axes: Array, centre: Array, origin: Array) -> Array:
    """(V, 6, 6): how the target's pose follows a shift and a turn about `centre`, in given axes."""
    R = T_camera_axes[..., :3, :3]
    moves = np.zeros((len(origin), 6, 6))
    moves[:, :3, :3] = moves[:, 3:, 3:] = R
    moves[:, :3, 3:] = -skew(origin - centre) @ R
    return moves
