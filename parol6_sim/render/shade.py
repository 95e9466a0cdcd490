"""Turn the rasteriser's keys into colour, depth and mask."""

import numpy as np
from numba import uint64

from parol6_core.poses import Array
from parol6_sim.render.detail import Model
from parol6_sim.render.look import ARM_GREY
from parol6_sim.render.raster import DEPTH_SCALE, FACE_BITS, FACE_MASK, Lens, inlined, kernel

# The fill light sits at the camera. It gives shape to the side that the sun does not reach.
_AMBIENT, _SUN, _FILL, _HIGHLIGHT = 0.42, 0.42, 0.34, 0.08

Triple = tuple[float, float, float]


@kernel
def shade(
    keys: Array,
    box: Array,
    backdrop_w: Array,
    images: tuple[Array, Array, Array],
    model: Model,
    parts: Array,
    T_camera_links: Array,
    to_light: Array,
    lens: Lens,
) -> None:
    """Paint the pixels in `box` that are nearer than the backdrop, and clear their keys.

    `parts` holds the part drawn for each link. An empty depth or mask image is left out.
    """
    color, depth, mask = images
    face_starts, vertex_starts = model.face_starts[parts], model.vertex_starts[parts]
    vertices, faces, normals = model.vertices, model.faces, model.normals
    sun = to_light[0], to_light[1], to_light[2]
    per_column, per_row = 1 / lens.fx, 1 / lens.fy
    for row in range(uint64(box[1]), uint64(box[3])):
        for column in range(uint64(box[0]), uint64(box[2])):
            key = keys[row, column]
            if key == 0:
                continue
            keys[row, column] = 0
            face, w = key & FACE_MASK, (key >> FACE_BITS) / DEPTH_SCALE
            if w <= backdrop_w[row, column]:
                continue
            link = uint64(0)
            for later in range(1, len(parts)):
                link += uint64(face >= face_starts[later])
            ray = (column - lens.cx) * per_column, (row - lens.cy) * per_row, 1.0
            z = 1 / w
            point = _into_link(T_camera_links, link, (ray[0] * z, ray[1] * z, z))
            normal = _normal_at(vertices, faces, normals, uint64(face), vertex_starts[link], point)
            grey = _lit(_out_of_link(T_camera_links, link, normal), ray, sun)
            color[row, column, 0] = color[row, column, 1] = color[row, column, 2] = grey
            if depth.size:
                depth[row, column] = np.uint16(1000 * z + 0.5)
            if mask.size:
                mask[row, column] = link + uint64(1)


@inlined
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def _into_link(T: Array, link: int, point: Triple) -> Triple:
    p = _minus(point, (T[link, 0, 3], T[link, 1, 3], T[link, 2, 3]))
    return (
        _dot((T[link, 0, 0], T[link, 1, 0], T[link, 2, 0]), p),
        _dot((T[link, 0, 1], T[link, 1, 1], T[link, 2, 1]), p),
        _dot((T[link, 0, 2], T[link, 1, 2], T[link, 2, 2]), p),
    )


@inlined
def _out_of_link(T: Array, link: int, direction: Triple) -> Triple:
    return (
        _dot((T[link, 0, 0], T[link, 0, 1], T[link, 0, 2]), direction),
        _dot((T[link, 1, 0], T[link, 1, 1], T[link, 1, 2]), direction),
        _dot((T[link, 2, 0], T[link, 2, 1], T[link, 2, 2]), direction),
    )


@inlined
def _vertex(vertices: Array, index: int) -> Triple:
    i = uint64(index)
    return vertices[0, i] + 0.0, vertices[1, i] + 0.0, vertices[2, i] + 0.0  # As doubles.


@inlined
def _normal_at(
    vertices: Array, faces: Array, normals: Array, face: int, first_vertex: int, point: Triple
) -> Triple:
    """The corner normals, blended by barycentric weights that share an unknown positive factor."""
    a = _vertex(vertices, first_vertex + faces[face, 0])
    ab = _minus(_vertex(vertices, first_vertex + faces[face, 1]), a)
    ac = _minus(_vertex(vertices, first_vertex + faces[face, 2]), a)
    ap = _minus(point, a)
    bb, bc, cc, pb, pc = _dot(ab, ab), _dot(ab, ac), _dot(ac, ac), _dot(ap, ab), _dot(ap, ac)
    at_b, at_c = cc * pb - bc * pc, bb * pc - bc * pb
    weights = bb * cc - bc * bc - at_b - at_c, at_b, at_c
    return (
        _dot(weights, (normals[face, 0, 0], normals[face, 1, 0], normals[face, 2, 0])),
        _dot(weights, (normals[face, 0, 1], normals[face, 1, 1], normals[face, 2, 1])),
        _dot(weights, (normals[face, 0, 2], normals[face, 1, 2], normals[face, 2, 2])),
    )


@inlined
def _lit(normal: Triple, ray: Triple, sun: Triple) -> np.uint8:
    """Phong's model, for a normal and a ray of any length."""
    per_normal = 1 / np.sqrt(_dot(normal, normal) + 1e-100)
    per_ray = 1 / np.sqrt(_dot(ray, ray))
    to_sun = _dot(normal, sun) * per_normal
    to_eye = -_dot(normal, ray) * per_normal * per_ray
    mirrored = max(2 * to_sun * to_eye + _dot(sun, ray) * per_ray, 0.0)
    diffuse = _AMBIENT + _SUN * max(to_sun, 0.0) + _FILL * max(to_eye, 0.0)
    return np.uint8(255 * (ARM_GREY * diffuse + _HIGHLIGHT * mirrored**8) + 0.5)
