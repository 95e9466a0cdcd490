"""Textures, filtered over each pixel's footprint.

A pattern repeats, and is a mipmap. A print must keep its edges in place to a hundredth of a pixel,
so it is a summed-area table, which gives the exact mean over any box.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import uint32, uint64

from parol6_core.poses import Array
from parol6_sim.render.raster import inlined

_ATLAS_WORDS = 2**24
_MAX_SIDE = 1024

Place = tuple[int, int, int, int]
"""The start in the atlas, width, height, and the number of levels or channels."""


class Atlas:
    """The prepared textures in one array. It starts afresh when full, so memory stays flat."""

    def __init__(self) -> None:
        self.words = np.empty(_ATLAS_WORDS, np.uint32)
        self._end = 0
        # Holding each image keeps its id from being given to another.
        self._known: dict[tuple[int, bool], tuple[Place, Array]] = {}
        self._held_bytes = 0

    def places(self, wanted: Sequence[tuple[Array, bool]]) -> list[Place]:
        """Where each image lies, as a print (True) or a pattern. They hold until the next call."""
        keys = [(id(image), printed) for image, printed in wanted]
        new = {key: image for key, (image, _) in zip(keys, wanted, strict=True)}
        missing = {key: _prepared(new[key], key[1]) for key in new if key not in self._known}
        size = sum(len(words) for words, _ in missing.values())
        if missing and max(self._end + size, self._held_bytes // 4) > len(self.words):
            self._known, self._end, self._held_bytes = {}, 0, 0
            missing = {key: missing.get(key) or _prepared(new[key], key[1]) for key in new}
            size = sum(len(words) for words, _ in missing.values())
            if 2 * size > len(self.words):
                self.words = np.empty(2 * size, np.uint32)
        for key, (words, shape) in missing.items():
            new[key].flags.writeable = False
            self.words[self._end : self._end + len(words)] = words
            self._known[key] = (self._end, *shape), new[key]
            self._end += len(words)
            self._held_bytes += new[key].nbytes
        return [self._known[key][0] for key in keys]


def _prepared(image: Array, printed: bool) -> tuple[Array, tuple[int, int, int]]:
    return _summed_areas(image) if printed else _mipmap(image)


def _summed_areas(image: Array) -> tuple[Array, tuple[int, int, int]]:
    """The sums may wrap round: their differences, modulo 2**32, are still right."""
    height, width = image.shape[:2]
    layers = np.moveaxis(np.atleast_3d(image), 2, 0)
    if (layers == layers[0]).all():
        layers = layers[:1]
    sums = np.zeros((len(layers), height + 1, width + 1), np.uint32)
    sums[:, 1:, 1:] = layers.cumsum(axis=2, dtype=np.uint32).cumsum(axis=1, dtype=np.uint32)
    return sums.ravel(), (width, height, len(layers))


def _mipmap(image: Array) -> tuple[Array, tuple[int, int, int]]:
    """Squares of RGBA words whose sides are powers of two, so that a mask wraps them round."""
    side = min(1 << (max(image.shape[:2]) - 1).bit_length(), _MAX_SIDE)
    level = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA if image.ndim == 3 else cv2.COLOR_GRAY2RGBA)
    levels = []
    for shift in range(side.bit_length()):
        level = resized(level, side >> shift, side >> shift)
        levels.append(level.view(np.uint32).ravel())
    return np.concatenate(levels), (side, side, len(levels))


def resized(image: Array, width: int, height: int) -> Array:
    """In whole-number arithmetic, which every processor does alike."""
    while True:  # One step averages only two texels a side, so it may halve the size at most.
        size = max(width, (image.shape[1] + 1) // 2), max(height, (image.shape[0] + 1) // 2)
        image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT)
        if size == (width, height):
            return image


@inlined
def pattern_at(atlas: Array, start: int, side: int, level: int, s: int, t: int) -> int:
    """The bilinear blend at s and t, in 2**-24 of a repeat, as a spread colour."""
    size = uint64(side) >> uint64(level)
    # The levels before this one are a geometric series.
    first = uint64(start) + (
        (uint64(2 * side) * uint64(2 * side) - uint64(4) * size * size) // uint64(3)
    )
    last = size - uint64(1)
    # In 256ths of a texel, from the first texel's centre. Wrapping below zero does no harm.
    u = (uint64(s) * size >> uint64(16)) - uint64(128)
    v = (uint64(t) * size >> uint64(16)) - uint64(128)
    left, right = u >> uint64(8) & last, (u >> uint64(8)) + uint64(1) & last
    top = first + (v >> uint64(8) & last) * size
    bottom = first + ((v >> uint64(8)) + uint64(1) & last) * size
    upper = blend(_spread(atlas[top + left]), _spread(atlas[top + right]), u & uint64(255))
    lower = blend(_spread(atlas[bottom + left]), _spread(atlas[bottom + right]), u & uint64(255))
    return blend(upper, lower, v & uint64(255))


@inlined
def _spread(word: int) -> int:
    """Red, blue and green at bits 0, 16 and 32, so that one product scales all three."""
    return (uint64(word) | uint64(word) << uint64(24)) & uint64(0xFF00FF00FF)


@inlined
def blend(a: int, b: int, share: int) -> int:
    """Of two spread colours, with `share` 256ths of the second."""
    total = a * (uint64(256) - share) + b * share + uint64(0x8000800080)
    return total >> uint64(8) & uint64(0xFF00FF00FF)


@inlined
def word_of(color: int) -> int:
    """A spread colour as an RGB word again."""
    return uint32(color | color >> uint64(24))


@inlined
def print_mean(
    atlas: Array, start: int, width: int, height: int, u: float, v: float, du: float, dv: float
) -> float:
    """One channel's mean over a box around (u, v), in texels from the outer corner."""
    left, right = _span(u, du, width)
    top, bottom = _span(v, dv, height)
    a, a_part = _sum_to(atlas, start, width, left, top)
    b, b_part = _sum_to(atlas, start, width, right, top)
    c, c_part = _sum_to(atlas, start, width, left, bottom)
    d, d_part = _sum_to(atlas, start, width, right, bottom)
    total = uint32(a - b - c + d) + (a_part - b_part - c_part + d_part)
    return total / ((right - left) * (bottom - top))


@inlined
def _span(centre: float, length: float, size: int) -> tuple[float, float]:
    """Never empty and always inside the image, even for NaN."""
    low, high = centre - length / 2, centre + length / 2
    low = min(low, size - 2e-3) if low > 0 else 0.0
    return low, min(high, size - 1e-3) if high > low + 1e-3 else low + 1e-3


@inlined
def _sum_to(atlas: Array, start: int, width: int, u: float, v: float) -> tuple[int, float]:
    """The sum over the whole texels above and left of a point, and that over the cut ones."""
    column, row = np.int64(u), np.int64(v)
    above = uint64(start + row * (width + 1) + column)
    below = above + uint64(width + 1)
    a, b, c, d = atlas[above], atlas[above + uint64(1)], atlas[below], atlas[below + uint64(1)]
    across, down = u - column, v - row
    return a, across * uint32(b - a) + down * (uint32(c - a) + across * uint32(d - c - b + a))
