"""From a configuration to everything that makes its samples."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from parol6_capture import layout
from parol6_capture.manifest import CameraRecord, Counts, Geometry, Manifest, Promises, Robot
from parol6_core.arm.body import GEOMETRIES, Body, load_body
from parol6_core.arm.collisions import CollisionChecker
from parol6_core.arm.kinematics import Chain
from parol6_core.camera import Frame, View
from parol6_core.errors import Refusal
from parol6_core.poses import Array, inverse, transform
from parol6_sim.config import Config
from parol6_sim.sampling import PoseSampler

RENDERER_REVISION = 1
"""Raise it when a configuration comes to give other samples, so that old and new never mix."""

_GRID_STEPS = 24
_GRID_MARGIN_M = 0.015  # More than the wrist can bulge between the points of that grid.

log = logging.getLogger("parol6")


class Renderer(Protocol):
    def render(self, q: Array) -> Iterator[list[Frame]]:
        """For each row of joint angles (N, 6), one frame from each camera."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """Sample i is `renderer.render(sampler.joints([i]))`, wherever and whenever it is made."""

    config: Config
    body: Body
    views: list[View]
    manifest: Manifest
    sampler: PoseSampler
    renderer: Renderer


def prepare(config: Config) -> Recipe:
    body = load_body(config.meshes, config.urdf)
    views = [settings.view for settings in config.cameras.values()]
    limits = body.chain.limits.copy()
    for joint, bounds in config.ranges.items():
        limits[layout.JOINT_COLUMNS.index(joint)] = bounds
    for name, view in zip(config.cameras, views, strict=True):
        if not _may_see_arm(view, body):
            raise Refusal(
                f"{config.source}: cameras.{name}: it can never see the arm, which stands at the "
                "origin. Check position_m, look_at_m, near_m and far_m."
            )
    log.info("Geometry: %s.", GEOMETRIES[body.geometry])
    checker = CollisionChecker(body) if config.reject_collisions else None
    return Recipe(
        config,
        body,
        views,
        _manifest(config, body, views, limits),
        PoseSampler(config.seed, limits, checker),
        make_renderer(config.renderer, body, views, config.labels),
    )


def make_renderer(name: str, body: Body, views: list[View], labels: Sequence[str]) -> Renderer:
    if name == "pybullet":
        from parol6_sim.render.reference import BulletRenderer

        return BulletRenderer(body, views, labels)
    from parol6_sim.render.fast import (
        FastRenderer,
    )  # Late, so that a refusal need not wait for Numba.

    return FastRenderer(body, views, labels)


def _manifest(config: Config, body: Body, views: list[View], limits: Array) -> Manifest:
    wrists = _wrist_grid(body.chain, limits)
    framed = [
        name
        for name, view in zip(config.cameras, views, strict=True)
        if view.camera.margin(transform(inverse(view.T_base_camera), wrists)).min() > _GRID_MARGIN_M
    ]
    resolved = config.model_dump(mode="json", exclude_none=True)
    resolved["limits_rad"] = dict(zip(layout.JOINT_COLUMNS, limits.tolist(), strict=True))
    if body.geometry != "custom":
        resolved["meshes"] = body.geometry
    return Manifest(
        source="generated",
        counts=Counts(requested=config.samples),
        seed=config.seed,
        geometry=Geometry(name=body.geometry, sha256=body.digest),
        renderer_revision=RENDERER_REVISION,
        labels=config.labels,
        config=resolved,
        cameras=[CameraRecord.of(view.camera, view.T_base_camera) for view in views],
        robot=Robot.of(body.chain),
        promises=Promises(
            limits_rad=limits.tolist(),
            collision_free=config.reject_collisions,
            wrist_in_frame=framed if _wrist_is_spherical(body.chain) else [],
        ),
    )


def _wrist_is_spherical(chain: Chain) -> bool:
    """Whether J4 to J6 leave the origin of L6 where it is."""
    return bool(np.abs(chain.jacobian([0, 0, 0, 1, 1, 1])[:3, 3:]).max() < 1e-4)


def _wrist_grid(chain: Chain, limits: Array) -> Array:
    """The origin of L6 on a grid over the first three joints."""
    axes = [np.linspace(lower, upper, _GRID_STEPS) for lower, upper in limits[:3]]
    q = np.stack(np.meshgrid(*axes, 0.0, 0.0, 0.0), axis=-1).reshape(-1, 6)
    return chain.forward(q)[:, :3, 3]


def _may_see_arm(view: View, body: Body) -> bool:
    """Whether a sphere that holds every pose reaches into the field of view."""
    origins = body.chain.origins[:, :3, 3]
    shoulder = (0.0, 0.0, origins[:2, 2].sum())
    reach = np.linalg.norm(origins, axis=1).sum() - shoulder[2]
    reach += np.linalg.norm(body.meshes[-1].vertices, axis=1).max()
    centre = transform(inverse(view.T_base_camera), shoulder)
    in_range = view.near - reach < centre[2] < view.far + reach
    return bool(in_range and view.camera.margin(centre) > -reach)
