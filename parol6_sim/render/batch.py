"""The records that the scene's kernels work on. All directions and points are the camera's.

A batch is a few hundred samples in one record, small enough for the first-level cache. Its
columns lie at offsets that the compiler knows, so it can prove that they do not overlap, and the
loops over them vectorise.
"""

from typing import Any

import numpy as np

SIZE = 320

Record = Any
"""One element of a structured array. Kernels read its fields as attributes."""

_COLUMNS = {
    np.uint32: "row column face part label start side top octaves at0 at1 at2 at3 across down "
    "fine texel",
    np.float32: "x y w z share nx ny nz s t texels red green blue roughness metalness lift "
    "ex ey ez lit map_u map_v map_height out_red out_green out_blue",
}
BATCH = np.dtype(
    [(name, kind, SIZE) for kind, names in _COLUMNS.items() for name in names.split()], align=True
)
"""
row, column      the pixel that a sample belongs to, and `share` its weight there
x, y, w, z       its ray (x, y, 1), inverse depth and depth
face, part       what it shows, and `label` its value in the mask
nx, ny, nz       the unit normal, and ex, ey, ez the unit vector to the eye
s, t, texels     its place in its pattern, in repeats, and the texels that a pixel spans there
start, side, top that pattern in the atlas, and its last level; `octaves` is the level, in 256ths
at*, across, down  the four texels around it at one level, and its place between them
fine, texel      packed colours. Later steps use these and at* for their own whole numbers
red, green, blue its own colour, and out_red, out_green, out_blue that colour as lit, in 0..255
lift             1 on a surface that can cast a shadow on itself
lit, map_*       how much of one light reaches it, and its place in that light's shadow map
"""

NOTHING, PLANE, MESH, SHEET = range(4)
PART = np.dtype(
    [
        ("kind", np.uint8),
        ("label", np.uint8),
        ("to_own", np.float32, (3, 4)),  # From the camera's frame to that of its mesh.
        ("color", np.float32, 3),
        ("roughness", np.float32),
        ("metalness", np.float32),
        ("repeats", np.float32, 3),  # Of the texture's width, for a unit along each own axis.
        ("aspect", np.float32),  # Repeats of its height for one of its width.
        ("texels_per_px", np.float32),  # Of a pattern, seen squarely from 1 m. 0 without one.
        ("texture", np.uint32, 4),  # A `texture.Place`.
    ],
    align=True,
)
"""Part 0, with face 0, is nothing. Then come the planes, with one face each, and the meshes."""

single: Any = np.float32
"""A plain 1.0 would turn a kernel's arithmetic to double precision, at half the speed."""
ZERO, HALF, ONE, TWO, PER_BYTE = single(0), single(0.5), single(1), single(2), single(1 / 255)
