"""The scene renderer: the arm among things, through any camera, with exact labels.

It shares the rasteriser and the levels of detail with the fast renderer, which draws only the
plain scene through fixed pinhole cameras. The same inputs always give the same bytes.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.mesh import unit
from parol6_core.camera import Frame, View
from parol6_core.poses import Array
from parol6_sim.render import fast, shadows
from parol6_sim.render.batch import BATCH
from parol6_sim.render.bent import draw_bent
from parol6_sim.render.contents import Light, Material, Room, Scene, Thing, printed_sheet
from parol6_sim.render.detail import coarsest_level, load_model, pixel_sizes
from parol6_sim.render.develop import Drawing, develop, smooth_edges, spots_of
from parol6_sim.render.lighting import LAMP, Lighting
from parol6_sim.render.optics import Optics, optics_of
from parol6_sim.render.raster import Lens, draw
from parol6_sim.render.sensor import Sensor, measured_color, measured_depth
from parol6_sim.render.staging import Look, backdrop, part_table, planes_of
from parol6_sim.render.stock import Level, Shape, Shelf, Stock
from parol6_sim.render.texture import Atlas

__all__ = [
    "Light",
    "Material",
    "Room",
    "Scene",
    "SceneRenderer",
    "Sensor",
    "Thing",
    "printed_sheet",
]

_PERFECT = Sensor()
_SHEET_LEAD_PX = 0.3
_CREASE_PX = 0.2
_FAR_M = 1e6
_SHADOW_TEXELS_PER_PX, _MAX_SHADOW_SIDE = 0.6, 1024


class _Meshes(NamedTuple):
    """The links, then the things."""

    shapes: list[Shape]
    looks: list[Look]
    T_base_meshes: Array
    """(N, 4, 4), with the scale in it."""
    spheres: Array
    """(N, 4), in the base's frame."""
    stretch: Array
    """The largest scale of each."""
    casts_shadow: Array

    def levels(self, chosen: Array, allowed_m: Array | float) -> list[Level]:
        levels = coarsest_level(allowed_m / self.stretch)
        return [self.shapes[i].levels[levels[i]] for i in chosen.tolist()]


class _Shadows(NamedTuple):
    maps: Array
    T_maps_base: dict[int, Array]
    """For each map, by the number of its light, as `shadows.find_shadow` takes it."""


class SceneRenderer:
    """Keeps what it has prepared, up to a bound. One renderer serves one thread."""

    def __init__(self, body: Body) -> None:
        self._chain = body.chain
        self._shelf = Shelf(load_model(body))
        self._stock, self._atlas = Stock(), Atlas()
        self._batch = np.zeros(1, BATCH)[0]
        self._scratch: dict[str, Array] = {}

    def render(
        self,
        scene: Scene,
        view: View,
        sensor: Sensor = _PERFECT,
        labels: Collection[str] = ("depth", "mask"),
        rng: np.random.Generator | None = None,
    ) -> Frame:
        """One picture. Depth and mask are those of the ray through each pixel's centre.

        Without `rng`, the noise is the same in every picture. Pixels that the lens's model does
        not reach are black, with no depth.
        """
        return self.render_all(scene, [view], [sensor], labels, rng)[0]

    def render_all(
        self,
        scene: Scene,
        views: Sequence[View],
        sensors: Sequence[Sensor],
        labels: Collection[str] = ("depth", "mask"),
        rng: np.random.Generator | None = None,
    ) -> list[Frame]:
        """As `render` for each view and its sensor, but what they share is worked out once."""
        if unknown := set(labels) - {"depth", "mask"}:
            raise ValueError(f"Unknown labels {sorted(unknown)}. There are depth and mask.")
        meshes, cast, frames = self._meshes(scene), None, []
        directions = unit(np.array([x.to_light for x in scene.lights], float).reshape(-1, 3))
        for view, sensor in zip(views, sensors, strict=True):
            side = round(_SHADOW_TEXELS_PER_PX * max(view.camera.width, view.camera.height))
            side = min(max(side, 64), _MAX_SHADOW_SIDE)
            if cast is None or cast.maps.shape[-1] != side:
                cast = self._shadows(scene, meshes, directions, side)
            lighting = _lighting(scene, directions, cast, view, sensor.exposure)
            frames.append(self._picture(scene, meshes, lighting, view, sensor, labels, rng))
        return frames

    def _picture(
        self,
        scene: Scene,
        meshes: _Meshes,
        lighting: Lighting,
        view: View,
        sensor: Sensor,
        labels: Collection[str],
        rng: np.random.Generator | None,
    ) -> Frame:
        camera, optics = view.camera, optics_of(view.camera)
        drawing = self._draw(scene, meshes, view, optics, sensor)
        color = drawing.backdrop.copy()
        depth, mask = (np.empty(color.shape[:2], kind) for kind in (np.uint16, np.uint8))
        shown = develop(self._batch, drawing, lighting, color, depth, mask)
        if sensor.samples > 1:
            smooth_edges(self._batch, drawing, lighting, spots_of(sensor.samples), shown, color)
        if optics.blind is not None:
            color[optics.blind] = 0
        rng = rng or np.random.default_rng(0)
        return Frame(
            measured_color(color, sensor, rng),
            depth if "depth" in labels else None,
            mask if "mask" in labels else None,
            measured_depth(depth, float(camera.fx), sensor, rng) if "depth" in labels else None,
        )

    def _meshes(self, scene: Scene) -> _Meshes:
        things = scene.things
        shapes = self._shelf.links + [self._stock.shape(thing.mesh) for thing in things]
        looks = [Look(material, link + 1) for link, material in enumerate(scene.links)]
        looks += [Look(t.material, t.label, t.scale, t.sheet_m) for t in things]
        T = np.array([*self._chain.link_poses(scene.q), *(t.T_base_thing for t in things)], float)
        if not np.isfinite(T).all():
            raise ValueError("The joint angles and the poses of things must be finite.")
        T[:, :3, :3] *= np.array([look.scale for look in looks])[:, None]
        stretch = np.linalg.norm(T[:, :3, :3], axis=1).max(axis=1)
        spheres = np.array([shape.sphere for shape in shapes])
        spheres[:, :3] = (T[:, :3, :3] @ spheres[:, :3, None])[..., 0] + T[:, :3, 3]
        spheres[:, 3] *= stretch
        casts = np.array([True] * len(self._shelf.links) + [thing.casts_shadow for thing in things])
        return _Meshes(shapes, looks, T, spheres, stretch, casts)

    def _draw(
        self, scene: Scene, meshes: _Meshes, view: View, optics: Optics, sensor: Sensor
    ) -> Drawing:
        camera, T_base_camera = view.camera, np.asarray(view.T_base_camera, float)
        if not (np.isfinite(T_base_camera).all() and 0.001 <= view.near < view.far <= 65.5):
            raise ValueError("A view needs a finite pose, and near and far in 0.001..65.5 m.")
        centres = (meshes.spheres[:, :3] - T_base_camera[:3, 3]) @ T_base_camera[:3, :3]
        radii = meshes.spheres[:, 3]
        seen = np.flatnonzero(_in_sight(centres, radii, view, optics))
        levels = meshes.levels(seen, fast.MAX_ERROR_PX * pixel_sizes(centres, radii, view))
        looks, T_planes_camera = planes_of(scene, T_base_camera)
        planes = len(looks)
        looks += [meshes.looks[i] for i in seen.tolist()]
        T_camera_meshes = np.linalg.inv(T_base_camera) @ meshes.T_base_meshes[seen]
        to_own = np.concatenate([T_planes_camera, np.linalg.inv(T_camera_meshes)[:, :3]])
        parts = part_table(looks, to_own, planes, camera, self._atlas)
        # Shrunk towards the camera, a sheet covers the same pixels but wins a tie in depth.
        # Its depth in the picture comes from its true plane.
        sheets = [look.sheet_m is not None for look in looks[planes:]]
        T_camera_meshes[sheets] *= 1 - _SHEET_LEAD_PX / max(camera.fx, 100)
        packed = self._shelf.pack(levels, planes + 1)
        return Drawing(
            self._keys(packed, T_camera_meshes, view, optics, sensor.samples),
            int(sensor.samples),
            optics.rays,
            (-T_planes_camera[:, 2, :3] / T_planes_camera[:, 2, 3:]).astype(np.float32),
            float(view.near),
            float(view.far),
            float(_CREASE_PX / camera.fx),
            parts,
            self._shelf.owners,
            self._shelf.normal_fields,
            self._atlas.words,
            backdrop(scene.background, camera, sensor.exposure),
        )

    def _keys(
        self, packed: tuple[Array, Array, Array], T: Array, view: View, optics: Optics, step: int
    ) -> Array:
        c, border = view.camera, step // 2
        shape = [(side - 1) * step + 1 + 2 * border for side in (c.height, c.width)]
        keys = self._array("keys", shape, np.int64)
        keys.view(np.uint8).fill(0)  # Bytes go through memset.
        fx, fy, cx, cy, near = Lens.of(view)
        lens = Lens(fx * step, fy * step, cx * step + border, cy * step + border, near)
        if c.distorts:
            left, top, right, bottom = optics.bounds
            bounds = left * lens.fx, top * lens.fy, right * lens.fx, bottom * lens.fy
            draw_bent(keys, *packed, T, lens, optics.distortion, bounds, optics.straight_px * step)
        else:
            draw(keys, *packed, T, lens)
        return keys

    def _shadows(self, scene: Scene, meshes: _Meshes, directions: Array, side: int) -> _Shadows:
        casting = [k for k, light in enumerate(scene.lights) if light.shadows]
        maps = self._array("maps", (len(casting), 2, side, side), np.float32)
        chosen = np.flatnonzero(meshes.casts_shadow)
        frames = {k: shadows.frame_of(directions[k], meshes.spheres[chosen], side) for k in casting}
        if casting:
            texel_m = 1 / max(math.hypot(*T[2, :3]) for T in frames.values())
            packed = self._shelf.pack(meshes.levels(chosen, texel_m / 2), 1)
            casters = shadows.Casters(*packed, meshes.T_base_meshes[chosen])
            keys = self._array("shadow keys", (side, side), np.int64)
            for heights, T_map_base in zip(maps, frames.values(), strict=True):
                shadows.draw_map(heights, keys, casters, T_map_base)
                T_map_base[3] = 0, 0, 1, min(-scene.lowest_shadow_z, _FAR_M)
        return _Shadows(maps, frames)

    def _array(self, name: str, shape: Collection[int], kind: type) -> Array:
        """Working memory with anything in it. Fresh pages would cost as much as the drawing."""
        size = math.prod(shape)
        if name not in self._scratch or len(self._scratch[name]) < size:
            self._scratch[name] = np.empty(size, kind)
        return self._scratch[name][:size].reshape(*shape)


def _lighting(
    scene: Scene, directions: Array, cast: _Shadows, view: View, exposure: float
) -> Lighting:
    T_base_camera, white = np.asarray(view.T_base_camera, float), 255 * exposure
    R, eye = T_base_camera[:3, :3], T_base_camera[:3, 3]
    lamps = np.zeros(len(scene.lights), LAMP)
    nearness = np.array([1 / light.distance_m for light in scene.lights])
    lamps["to_light"], lamps["nearness"] = (directions - nearness[:, None] * eye) @ R, nearness
    lamps["map"] = -1
    for k, light in enumerate(scene.lights):
        lamps["color"][k] = [white * light.strength * channel for channel in light.color]
    for number, (k, T_map_base) in enumerate(cast.T_maps_base.items()):
        lamps["map"][k], lamps["to_map"][k] = number, T_map_base @ T_base_camera
    surround = [*R[2], *(white * strength for strength in (*scene.ambient, scene.fill))]
    return Lighting(lamps, cast.maps, np.array(surround, np.float32))


def _in_sight(centres: Array, radii: Array, view: View, optics: Optics) -> Array:
    """Whether each sphere, in the camera's frame, may reach into the picture."""
    left, top, right, bottom = optics.bounds
    inward = unit(np.array([(1, 0, -left), (0, 1, -top), (-1, 0, right), (0, -1, bottom)]))
    inside = np.minimum((centres @ inward.T).min(axis=1), centres[:, 2] - view.near)
    return np.asarray(inside > -radii)
