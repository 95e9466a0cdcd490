"""Textures, filtered over each pixel's footprint.

A pattern repeats, and is a mipmap. A print must keep its edges in place to a hundredth of a pixel,
so it is a summed-area table, which gives the exact mean over any box.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import int32, uint32, uint64

from parol6_core.kernels import borrowing, inlined
from parol6_core.poses import Array
from parol6_sim.render.batch import PER_BYTE, Record, single

_ATLAS_WORDS = 2**24
_MAX_SIDE = 1024
_WHITE = 0xFFFFFF

Place = tuple[int, int, int, int]
"""The start in the atlas, width, height, and the number of levels or channels."""
BLANK = (0, 1, 1, 1)


class Atlas:
    """The prepared textures in one array. It starts afresh when full, so memory stays flat."""

    def __init__(self) -> None:
        self.words = np.empty(_ATLAS_WORDS, np.uint32)
        self.words[0] = _WHITE  # The pattern of a surface that has none.
        self._end = 1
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
            self._known, self._end, self._held_bytes = {}, 1, 0
            missing = {key: missing.get(key) or _prepared(new[key], key[1]) for key in new}
            size = sum(len(words) for words, _ in missing.values())
            if 2 * size > len(self.words):
                self.words = np.full(2 * size, _WHITE, np.uint32)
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


@borrowing
def apply_patterns(b: Record, count: int, atlas: Array) -> None:
    """Multiply each sample's colour by its pattern, blended between two levels of the mipmap.

    Only the look-ups cannot vectorise, so they have a loop to themselves.
    """
    for i in range(count):
        # The bits of a float, read as a whole number, are nearly its logarithm.
        octaves = int32(single(b.texels[i]).view(np.int32) >> 15) - int32(127 << 8)
        b.octaves[i] = min(max(int32(octaves), int32(0)), int32(b.top[i] << 8))
    for coarser in range(2):
        _neighbours(b, count, coarser)
        for i in range(count):
            b.at0[i], b.at1[i] = atlas[b.at0[i]], atlas[b.at1[i]]
            b.at2[i], b.at3[i] = atlas[b.at2[i]], atlas[b.at3[i]]
        for i in range(count):
            upper = _blend(b.at0[i], b.at1[i], b.across[i])
            lower = _blend(b.at2[i], b.at3[i], b.across[i])
            b.fine[i], b.texel[i] = b.texel[i], _blend(upper, lower, b.down[i])
    for i in range(count):
        word = _blend(b.fine[i], b.texel[i], uint32(b.octaves[i] & 255))
        b.red[i] *= single(int32(word & 255)) * PER_BYTE
        b.green[i] *= single(int32(word >> 8 & 255)) * PER_BYTE
        b.blue[i] *= single(int32(word >> 16 & 255)) * PER_BYTE


@borrowing
def _neighbours(b: Record, count: int, coarser: int) -> None:
    """The casts keep the arithmetic in 32 bits, where Numba would widen it."""
    for i in range(count):
        side = b.side[i]
        size = uint32(side >> min(uint32((b.octaves[i] >> 8) + coarser), b.top[i]))
        # The levels before this one are a geometric series.
        first = uint32(b.start[i] + uint32(4 * (side * side - size * size)) // uint32(3))
        # In 256ths of a texel, from the first texel's centre. The mask wraps any value into range.
        scale, last = single(int32(size << 8)), uint32(size - 1)
        u = uint32(int32((b.s[i] - np.floor(b.s[i])) * scale) - 128)
        v = uint32(int32((b.t[i] - np.floor(b.t[i])) * scale) - 128)
        left, right = uint32(u >> 8 & last), uint32((u >> 8) + 1 & last)
        top, bottom = first + (v >> 8 & last) * size, first + ((v >> 8) + 1 & last) * size
        b.at0[i], b.at1[i], b.at2[i], b.at3[i] = (
            top + left,
            top + right,
            bottom + left,
            bottom + right,
        )
        b.across[i], b.down[i] = u & 255, v & 255


@inlined
def _blend(a: int, b: int, share: int) -> int:
    """Two RGB words, with `share` 256ths of the second. Red and blue share one product."""
    rest = uint32(256 - share)
    outer = uint32((a & 0xFF00FF) * rest + (b & 0xFF00FF) * share + 0x800080) & 0xFF00FF00
    green = uint32((a & 0xFF00) * rest + (b & 0xFF00) * share + 0x8000) & 0xFF0000
    return uint32((outer | green) >> 8)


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
