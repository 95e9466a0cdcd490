"""Set up one sample: its scene, and each camera's view and sensor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from parol6_capture.annotation import JAW_LABELS
from parol6_core.arm.body import Body
from parol6_core.arm.mesh import shape_mesh
from parol6_core.arm.tools import JAW_SIZE_M, STROKE_M, jaw_poses, with_swept_jaws
from parol6_core.camera import Frame, View
from parol6_core.poses import Array
from parol6_sim.config import Config
from parol6_sim.randomization import cameras
from parol6_sim.randomization.clutter import SPACING_M, Clutter
from parol6_sim.randomization.dice import Dice
from parol6_sim.randomization.lights import lights
from parol6_sim.randomization.materials import arm_materials
from parol6_sim.randomization.photos import Photos
from parol6_sim.randomization.settings import Randomization
from parol6_sim.randomization.surroundings import surrounded
from parol6_sim.render.scene import Scene, SceneRenderer, Sensor, Thing
from parol6_sim.solids import unit_mesh

# Stream 0 is the joints'.
_PURPOSES = {name: n for n, name in enumerate(["jaws", "grain", *Randomization.model_fields], 1)}


@dataclass(frozen=True, eq=False)
class Take:
    scene: Scene
    views: list[View]
    sensors: list[Sensor]
    jaw_m: float
    grain: np.random.Generator
    """For the sensors' noise."""


class Director:
    def __init__(self, config: Config, body: Body, views: Sequence[View]) -> None:
        self._parts, self._seed = config.randomize or Randomization(), config.seed
        self._views, self._has_jaws = views, config.tool == "ssg48"
        self._chain, self._renderer = body.chain, SceneRenderer(body)
        self._skin = _skin(with_swept_jaws(body) if self._has_jaws else body)
        side = max(max(view.camera.width, view.camera.height) for view in views)
        self.photos = Photos(Path(config.photos).expanduser(), side) if config.photos else None

    def shoot(
        self, samples: Sequence[int], q: Array, T_base_links: Array
    ) -> Iterator[tuple[list[Frame], list[View], float]]:
        """For each sample: each camera's frame and view, and the jaws' opening."""
        # Drawing sweeps the processor's caches, so all are set up before the first is drawn.
        for take in list(map(self.take, samples, q, T_base_links)):
            frames = self._renderer.render_all(take.scene, take.views, take.sensors, rng=take.grain)
            yield frames, take.views, take.jaw_m

    def take(self, sample: int, q: Array, T_base_links: Array) -> Take:
        def dice(purpose: str) -> Dice:
            return Dice(self._seed, sample, _PURPOSES[purpose])

        parts, scene, table = self._parts, Scene(q), None
        arm = np.concatenate([p @ T[:3].T for p, T in zip(self._skin, T_base_links, strict=True)])
        arm = np.asfortranarray(arm)  # NumPy is slow along an axis of three.
        views = list(self._views)
        if parts.cameras:
            own = dice("cameras")
            views = [cameras.placed(view, arm, parts.cameras, own) for view in views]
        if parts.distortion:
            own = dice("distortion")
            views = [cameras.distorted(view, parts.distortion, own) for view in views]
        eyes = np.array([view.T_base_camera[:3, 3] for view in views])
        if parts.surroundings:
            ranges, own = parts.surroundings, dice("surroundings")
            scene, table = surrounded(scene, eyes, ranges, self.photos, self._seed, own)
        if parts.lights:
            lamps, ambient = lights(parts.lights, dice("lights"))
            scene = replace(scene, lights=lamps, ambient=ambient, fill=0.1)
        clutter = Clutter(arm, eyes, table, self._seed)
        if parts.distractors:
            clutter.add_distractors(parts.distractors, dice("distractors"))
        if parts.occluders:
            own = dice("occluders")
            for eye in eyes:
                clutter.add_occluder(eye, parts.occluders, own)
        *links, jaws = [*scene.links, scene.links[-1]]
        if parts.links:
            *links, jaws = arm_materials(parts.links, self._seed, dice("links"))
        things, jaw_m = [*scene.things, *clutter.things], np.nan
        if self._has_jaws:
            jaw_m = round(dice("jaws").between(0, STROKE_M), 6)
            poses = T_base_links[-1] @ self._chain.T_L6_tool0 @ jaw_poses(jaw_m)
            pairs = zip(poses, JAW_LABELS, strict=True)
            things += [Thing(unit_mesh("box"), T, jaws, label, JAW_SIZE_M) for T, label in pairs]
        own = dice("noise")
        sensors = [cameras.sensor(parts, own) for _ in views]
        grain = np.random.Generator(dice("grain").bits)
        return Take(replace(scene, things=things, links=links), views, sensors, jaw_m, grain)


def _skin(body: Body) -> list[Array]:
    """For each link, points (N, 4) so close together that nothing near one is far from all."""
    skins = []
    for mesh, shapes in zip(body.meshes, body.collisions, strict=True):
        points = np.concatenate(
            [mesh.vertices, *(shape_mesh(s).vertices for s in shapes if s.kind == "box")]
        )
        steps = [
            np.arange(a, b + SPACING_M, SPACING_M)
            for a, b in zip(points.min(0), points.max(0), strict=True)
        ]
        grid = np.stack(np.meshgrid(*steps, 1.0), axis=-1).reshape(-1, 4)
        planes = ConvexHull(points).equations
        skins.append(grid[(grid @ planes.T).max(axis=1) < SPACING_M / 2])
    return skins
