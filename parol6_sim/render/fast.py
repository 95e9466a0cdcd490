"""The fast renderer: a software rasteriser that needs no GPU, display or system library."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.mesh import unit
from parol6_core.camera import Frame, View
from parol6_core.poses import Array, inverse, transform
from parol6_sim.render.detail import Model, coarsest_level, load_model, pixel_sizes
from parol6_sim.render.floor import empty_scene
from parol6_sim.render.look import TO_LIGHT
from parol6_sim.render.raster import DEPTH_SCALE, FACE_BITS, Lens, draw
from parol6_sim.render.shade import shade

MAX_ERROR_PX = 0.1
"""How far a simplified surface may appear from the true one."""

_NO_DEPTH, _NO_MASK = np.empty((0, 0), np.uint16), np.empty((0, 0), np.uint8)


class FastRenderer:
    """Draws the arm on the tiled floor through fixed cameras."""

    def __init__(self, body: Body, views: Sequence[View], labels: Collection[str] = ()) -> None:
        self._chain = body.chain
        model = load_model(body)
        self._cameras = [_FixedCamera(model, view, labels) for view in views]

    def render(self, q: Array) -> Iterator[list[Frame]]:
        """For each row of joint angles (N, 6), one frame from each camera."""
        T_base_links = self._chain.link_poses(q)
        for frames in zip(*(camera.frames(T_base_links) for camera in self._cameras), strict=True):
            yield list(frames)


class _FixedCamera:
    """One camera. The floor and the base never move in its picture, so they are drawn once."""

    def __init__(self, model: Model, view: View, labels: Collection[str]) -> None:
        self._model, self._view, self._lens = model, view, Lens.of(view)
        self._T_camera_base = inverse(view.T_base_camera)
        self._sun = tuple(self._T_camera_base[:3, :3] @ unit(np.array(TO_LIGHT)))
        self._keys = np.zeros((view.camera.height, view.camera.width), np.int64)
        color, depth, w = empty_scene(view)
        self._backdrop_keys = (w * DEPTH_SCALE).astype(np.int64) << FACE_BITS
        self._backdrop = (
            color,
            depth if "depth" in labels else _NO_DEPTH,
            np.zeros(depth.shape, np.uint8) if "mask" in labels else _NO_MASK,
        )
        poses, finest = self._T_camera_base[None], self._parts(np.zeros(1))
        box = self._draw(poses, finest, first_link=0)
        with_base = np.maximum(self._backdrop_keys, self._keys)
        self._shade(box, self._backdrop, poses, finest)
        self._backdrop_keys = with_base

    def frames(self, T_base_links: Array) -> Iterator[Frame]:
        T_camera_links = self._T_camera_base @ T_base_links
        chosen = self._parts(self._allowed_error(T_camera_links))
        for poses, parts in zip(T_camera_links, chosen, strict=True):
            box = self._draw(poses, parts, first_link=1)
            color, depth, mask = (image.copy() for image in self._backdrop)
            self._shade(box, (color, depth, mask), poses, parts)
            yield Frame(color, depth if depth.size else None, mask if mask.size else None)

    def _allowed_error(self, T_camera_links: Array) -> Array:
        """For each link, the error in metres that stays under MAX_ERROR_PX."""
        centres = transform(T_camera_links, self._model.spheres[:, :3])
        return MAX_ERROR_PX * pixel_sizes(centres, self._model.spheres[:, 3], self._view)

    def _parts(self, allowed: Array) -> Array:
        """For each link, its coarsest part within the error: the ranges of vertices and faces."""
        return self._model.parts[np.arange(allowed.shape[-1]), coarsest_level(allowed)]

    def _draw(self, poses: Array, parts: Array, first_link: int) -> Array:
        shapes = self._model.vertices, self._model.faces, parts[first_link:]
        return draw(self._keys, *shapes, poses[first_link:], self._lens)

    def _shade(self, box: Array, images: Sequence[Array], poses: Array, parts: Array) -> None:
        scene = self._model.normal_fields, parts, poses, self._sun, self._lens
        shade(self._keys, box, self._backdrop_keys, images, *scene)
