"""From a configuration to everything that makes its samples."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from parol6_capture import layout
from parol6_capture.manifest import CameraRecord, Counts, Geometry, Manifest, Promises, Robot
from parol6_capture.shards import shard_samples
from parol6_core.arm.body import GEOMETRIES, MESH_CHOICES, Body, load_body
from parol6_core.arm.collisions import CollisionChecker
from parol6_core.arm.kinematics import JOINT_COLUMNS, Chain
from parol6_core.arm.tools import with_swept_jaws, with_tool
from parol6_core.camera import Frame, View
from parol6_core.errors import Refusal
from parol6_core.poses import Array, inverse, transform
from parol6_sim.calibrated import CalibratedCamera
from parol6_sim.config import Config
from parol6_sim.sampling import PoseSampler

if TYPE_CHECKING:
    from parol6_capture.annotation import Annotation
    from parol6_sim.randomization.director import Director

RENDERER_REVISION = 1
"""Raise it when a configuration comes to give other samples, so that old and new never mix."""

_GRID_STEPS = 24
_GRID_MARGIN_M = 0.015  # More than the wrist can bulge between the points of that grid.

log = logging.getLogger("parol6")


class Renderer(Protocol):
    def render(self, q: Array) -> Iterator[list[Frame]]:
        """For each row of joint angles (N, 6), one frame from each camera."""


class Sample(NamedTuple):
    q: Array
    frames: list[Frame]
    annotations: Sequence["Annotation"] = ()
    """One for each frame, if the labels include keypoints."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """Sample i is `next(samples([i]))`, wherever and whenever it is made."""

    config: Config
    body: Body
    views: list[View]
    """As configured. Randomisation may change them for each sample."""
    manifest: Manifest
    sampler: PoseSampler
    director: "Director | None"

    @cached_property
    def renderer(self) -> Renderer:
        """Of the plain scene."""
        labels = layout.LABELS if layout.KEYPOINTS in self.config.labels else self.config.labels
        return make_renderer(self.config.renderer, self.body, self.views, labels)

    def samples(self, numbers: Sequence[int]) -> Iterator[Sample]:
        q = self.sampler.joints(numbers)
        if layout.KEYPOINTS not in self.config.labels:
            yield from map(Sample, q, self.renderer.render(q))
            return
        from parol6_capture.annotation import annotate

        chain = self.body.chain
        poses = chain.link_poses(q)
        shots = (
            self.director.shoot(numbers, q, poses)
            if self.director
            else ((next(self.renderer.render(row[None])), self.views, np.nan) for row in q)
        )
        for angles, links, (frames, views, jaw_m) in zip(q, poses, shots, strict=True):
            pairs = zip(views, frames, strict=True)
            yield Sample(angles, frames, [annotate(chain, links, *pair, jaw_m) for pair in pairs])


def prepare(config: Config) -> Recipe:
    for key, path in (("urdf", config.urdf), ("meshes", config.meshes), ("photos", config.photos)):
        if path not in (None, *MESH_CHOICES) and not Path(str(path)).expanduser().exists():
            raise Refusal(f"{config.source}: {key}: there is nothing at {path}. Check the path.")
    body = with_tool(load_body(config.meshes, config.urdf), config.tool or "pneumatic")
    views = [settings.view for settings in config.cameras.values()]
    limits = body.chain.limits.copy()
    for joint, bounds in config.ranges.items():
        limits[JOINT_COLUMNS.index(joint)] = bounds
    for name, view in zip(config.cameras, views, strict=True):
        _require_usable(config, name, view, body)
    log.info("Geometry: %s.", GEOMETRIES[body.geometry])
    solid = with_swept_jaws(body) if config.tool == "ssg48" else body
    checker = CollisionChecker(solid) if config.reject_collisions else None
    manifest, director = _manifest(config, body, views, limits), None
    if config.staged:
        from parol6_sim.randomization.director import Director

        director = Director(config, body, views)
        if director.photos:
            manifest = manifest.model_copy(update={"photos_sha256": director.photos.digest})
    return Recipe(
        config, body, views, manifest, PoseSampler(config.seed, limits, checker), director
    )


def _require_usable(config: Config, name: str, view: View, body: Body) -> None:
    settings = config.cameras[name]
    where, advice = f"{config.source}: cameras.{name}", "position_m, look_at_m, near_m and far_m"
    if isinstance(settings, CalibratedCamera):
        where, advice = f"{settings.calibration} ({name})", "the calibration, near_m and far_m"
    if view.camera.distorts:
        from parol6_sim.render.optics import optics_of

        if config.renderer == "pybullet":
            raise Refusal(
                f"{where}: PyBullet cannot draw a lens's distortion. Use --renderer fast."
            )
        if optics_of(view.camera).blind is not None:
            raise Refusal(
                f"{where}: its distortion does not hold out to the picture's corners, so nothing "
                "can be drawn there. Calibrate the lens again, with the board in the corners too."
            )
    if not _may_see_arm(_pinholes(view)[1], body):
        raise Refusal(
            f"{where}: it can never see the arm, which stands at the origin. Check {advice}."
        )


def _pinholes(view: View) -> list[View]:
    """Views without distortion that see no more than this one, and no less."""
    if not view.camera.distorts:
        return [view, view]
    from parol6_sim.render.optics import pinholes

    return [replace(view, camera=camera) for camera in pinholes(view.camera)]


def make_renderer(name: str, body: Body, views: list[View], labels: Sequence[str]) -> Renderer:
    if name == "pybullet":
        from parol6_sim.render.reference import BulletRenderer

        return BulletRenderer(body, views, labels)
    if any(view.camera.distorts for view in views):
        from parol6_sim.render.plain import PlainRenderer

        return PlainRenderer(body, views, labels)
    from parol6_sim.render.fast import FastRenderer  # Late: a refusal need not wait for Numba.

    return FastRenderer(body, views, labels)


def _manifest(config: Config, body: Body, views: list[View], limits: Array) -> Manifest:
    wrists = body.chain.forward(_grid(limits, _GRID_STEPS))[:, :3, 3]
    framed = [
        name for name, view in zip(config.cameras, views, strict=True) if _frames(view, wrists)
    ]
    records = [CameraRecord.of_view(view) for view in views]
    if (parts := config.randomize) and (parts.cameras or parts.distortion):
        drawn = dict.fromkeys(["intrinsics", "pose"] if parts.cameras else ["intrinsics"])
        records, framed = [record.model_copy(update=drawn) for record in records], []
    resolved = config.model_dump(mode="json", exclude_none=True) | config.storage
    resolved["limits_rad"] = dict(zip(JOINT_COLUMNS, limits.tolist(), strict=True))
    if config.meshes == "auto" and body.geometry != "custom" and config.urdf is None:
        resolved["meshes"] = body.geometry
    pixels = sum(view.camera.width * view.camera.height for view in views)
    return Manifest(
        source="generated",
        counts=Counts(requested=config.samples),
        seed=config.seed,
        geometry=Geometry(name=body.geometry, sha256=body.digest),
        renderer_revision=RENDERER_REVISION,
        labels=config.labels,
        **config.storage,
        shard_samples=shard_samples(pixels) if config.store == "hdf5" else None,
        config=resolved,
        cameras=records,
        robot=Robot.of(body.chain),
        promises=Promises(
            limits_rad=limits.tolist(),
            collision_free=config.reject_collisions,
            wrist_in_frame=framed if _wrist_is_spherical(body.chain) else [],
        ),
    )


def _frames(view: View, wrists: Array) -> bool:
    points = transform(inverse(view.T_base_camera), wrists)
    margins = (
        _pinholes(view)[0].camera.margin(points),
        points[:, 2] - view.near,
        view.far - points[:, 2],
    )
    return bool(np.min(margins) > _GRID_MARGIN_M)


def _wrist_is_spherical(chain: Chain) -> bool:
    """Whether J4 to J6 leave the origin of L6 where it is."""
    return bool(np.abs(chain.jacobian([0, 0, 0, 1, 1, 1])[:3, 3:]).max() < 1e-4)


def _grid(limits: Array, steps: int) -> Array:
    """Joint angles on a grid over the first three joints."""
    axes = [np.linspace(lower, upper, steps) for lower, upper in limits[:3]]
    return np.stack(np.meshgrid(*axes, 0.0, 0.0, 0.0), axis=-1).reshape(-1, 6)


def _may_see_arm(view: View, body: Body) -> bool:
    """Whether a sphere that holds every pose reaches into the field of view, at a drawn depth."""
    origins = body.chain.origins[:, :3, 3]
    shoulder = (0.0, 0.0, origins[:2, 2].sum())
    reach = np.linalg.norm(origins, axis=1).sum() - shoulder[2]
    reach += np.linalg.norm(body.meshes[-1].vertices, axis=1).max()
    centre = transform(inverse(view.T_base_camera), shoulder)
    poses = body.chain.link_poses(_grid(body.chain.limits, 7))
    z = transform(inverse(view.T_base_camera), poses[..., :3, 3])[..., 2]
    return bool(((z > view.near) & (z < view.far)).any() and view.camera.margin(centre) > -reach)
