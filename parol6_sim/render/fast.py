"""The fast renderer: a software rasteriser that needs no GPU, display or system library."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.mesh import unit
from parol6_core.camera import Frame, View
from parol6_core.poses import Array, inverse, transform
from parol6_sim.render.detail import TOLERANCES_M, Model, load_model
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
        self._to_light = self._T_camera_base[:3, :3] @ unit(np.array(TO_LIGHT))
        self._keys = np.zeros((view.camera.height, view.camera.width), np.int64)
        self._ranges = list(
            zip(
                *(model.vertex_starts[:-1].tolist(), model.vertex_starts[1:].tolist()),
                *(model.face_starts[:-1].tolist(), model.face_starts[1:].tolist()),
                strict=True,
            )
        )
        empty, self._backdrop_w = empty_scene(view)
        self._backdrop = (
            empty.color,
            empty.depth if empty.depth is not None and "depth" in labels else _NO_DEPTH,
            empty.mask if empty.mask is not None and "mask" in labels else _NO_MASK,
        )
        links = len(model.spheres)
        poses, finest = np.tile(self._T_camera_base, (links, 1, 1)), self._parts(np.zeros(links))
        box = self._draw(poses, finest, [0])
        base_w = (self._keys >> FACE_BITS) / DEPTH_SCALE
        self._shade(box, self._backdrop, poses, finest)
        self._backdrop_w = np.maximum(self._backdrop_w, base_w)

    def frames(self, T_base_links: Array) -> Iterator[Frame]:
        T_camera_links = self._T_camera_base @ T_base_links
        for poses, parts in zip(
            T_camera_links, self._parts(self._allowed(T_camera_links)), strict=True
        ):
            box = self._draw(poses, parts, range(1, len(parts)))
            color, depth, mask = (image.copy() for image in self._backdrop)
            self._shade(box, (color, depth, mask), poses, parts)
            yield Frame(color, depth if depth.size else None, mask if mask.size else None)

    def _allowed(self, T_camera_links: Array) -> Array:
        """For each link, the error in metres that stays under MAX_ERROR_PX."""
        camera, spheres = self._view.camera, self._model.spheres
        nearest = transform(T_camera_links, spheres[:, :3])[..., 2] - spheres[:, 3]
        # A step sideways looks largest in a corner of the image, by the length of the ray there.
        stretch = np.linalg.norm(camera.corner_rays(), axis=1).max()
        allowed = MAX_ERROR_PX * nearest / (max(camera.fx, camera.fy) * stretch)
        # The near plane may cut a link open, and only the finest level has its inside.
        return np.where(nearest > self._view.near, allowed, 0.0)

    @staticmethod
    def _parts(allowed: Array) -> Array:
        level = np.maximum(np.searchsorted(TOLERANCES_M, allowed, side="right") - 1, 0)
        return np.arange(allowed.shape[-1]) * len(TOLERANCES_M) + level

    def _draw(self, poses: Array, parts: Array, links: Sequence[int]) -> Array:
        box = np.array([*self._keys.shape[::-1], 0, 0])
        vertices, faces = self._model.vertices, self._model.faces
        for link in links:
            part = self._ranges[parts[link]]
            draw(self._keys, box, vertices, faces, part, poses[link], self._lens)
        return box

    def _shade(
        self, box: Array, images: tuple[Array, Array, Array], poses: Array, parts: Array
    ) -> None:
        scene = (self._model, parts, poses, self._to_light, self._lens)
        shade(self._keys, box, self._backdrop_w, images, *scene)
