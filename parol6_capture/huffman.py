"""Deflate (RFC 1951) with a Huffman code alone.

Noise repeats nothing, so a search for repeats, which is most of a compressor's work, is wasted
on it.
"""

import numpy as np
from numba import uint32, uint64

from parol6_core.kernels import inlined, kernel
from parol6_core.poses import Array

_END_OF_BLOCK = 256
_MAX_BITS = 15
_STRIDE = 7  # Of the bytes that are counted. It meets every channel, and both halves of a word.
_SMOOTH_SHARE = 0.65
_DYNAMIC_BLOCK = 0b100
_EMPTY_STORED_BLOCK = b"\x00\x00\xff\xff"

Cursor = tuple[int, int, int]
"""The word that is being filled, its bits so far, and their number."""


def deflate_noise(data: Array) -> bytes | None:
    """Blocks, none of them final, that end on a byte. None if `data` is smooth enough to repeat."""
    counts = _counts(data)
    if counts.max() > _SMOOTH_SHARE * counts.sum():
        return None
    words, bits = _packed(data, _code_lengths(counts + 1))
    block = words.astype("<u4", copy=False).view(np.uint8)[: (bits + 7) // 8]
    return b"".join([block.data, _EMPTY_STORED_BLOCK])


@kernel
def _counts(data: Array) -> Array:
    counts = np.zeros(_END_OF_BLOCK + 1, np.int64)
    for i in range(0, len(data), _STRIDE):
        counts[data[i]] += 1
    return counts


@kernel
def _code_lengths(counts: Array) -> Array:
    """Huffman's, for counts that are evened out until no code is too long."""
    n, order = len(counts), np.argsort(counts, kind="mergesort")
    weights, parents = np.empty(2 * n - 1, np.int64), np.empty(2 * n - 1, np.int64)
    depths, lengths = np.zeros(2 * n - 1, np.int64), np.empty(n, np.int64)
    for i in range(n):
        weights[i] = counts[order[i]]
    while True:
        leaf, branch = 0, n  # Branches are made in rising weight, so both queues stay sorted.
        for node in range(n, 2 * n - 1):
            weights[node] = 0
            for _ in range(2):
                if leaf < n and (branch == node or weights[leaf] <= weights[branch]):
                    child, leaf = leaf, leaf + 1
                else:
                    child, branch = branch, branch + 1
                weights[node] += weights[child]
                parents[child] = node
        for node in range(2 * n - 3, -1, -1):
            depths[node] = depths[parents[node]] + 1
        for i in range(n):
            lengths[order[i]], weights[i] = depths[i], weights[i] // 2 + 1
        if depths.max() <= _MAX_BITS:
            return lengths


@kernel
def _reversed(code: int, length: int) -> int:
    """Deflate fills bytes from their low end, but sends a code's high bit first."""
    mirrored = 0
    for bit in range(length):
        mirrored = mirrored << 1 | code >> bit & 1
    return mirrored


@kernel
def _canonical_codes(lengths: Array) -> Array:
    codes, code = np.empty(len(lengths), np.uint64), 0
    for length in range(1, _MAX_BITS + 1):
        for symbol in range(len(lengths)):
            if lengths[symbol] == length:
                codes[symbol] = _reversed(code, length)
                code += 1
        code <<= 1
    return codes


@inlined
def _put(words: Array, cursor: Cursor, value: int, length: int) -> Cursor:
    """Up to 32 bits. The word is stored every time, which costs less than a branch."""
    at, held, count = cursor
    held, count = held | uint64(value) << count, count + uint64(length)
    words[at], full = uint32(held), count & uint64(32)
    return at + (full >> uint64(5)), held >> full, count - full


@kernel
def _packed(data: Array, lengths: Array) -> tuple[Array, int]:
    """A block of literals and the three bits that open a stored one, and the number of bits."""
    codes, words = _canonical_codes(lengths), np.empty(len(data) // 2 + 64, np.uint32)
    cursor = _put(words, (uint64(0), uint64(0), uint64(0)), _DYNAMIC_BLOCK, 3)
    # The header counts 257 literal codes, 2 distance codes, and 19 codes for their lengths.
    cursor = _put(words, cursor, 0 | 1 << 5 | 15 << 10, 14)
    for symbol in range(19):  # The three for repeats go unused, and each length takes four bits.
        cursor = _put(words, cursor, 0 if symbol < 3 else 4, 3)
    for i in range(len(lengths) + 2):
        cursor = _put(words, cursor, _reversed(lengths[i] if i < len(lengths) else 1, 4), 4)
    for i in range(len(data) // 2):
        a, b = data[uint64(2 * i)], data[uint64(2 * i + 1)]
        pair = codes[a] | codes[b] << uint64(lengths[a])
        cursor = _put(words, cursor, pair, lengths[a] + lengths[b])
    if len(data) % 2:
        cursor = _put(words, cursor, codes[data[-1]], lengths[data[-1]])
    cursor = _put(words, cursor, codes[_END_OF_BLOCK], lengths[_END_OF_BLOCK] + 3)
    at, held, count = cursor
    words[at] = held
    return words, int(np.int64(at) * 32 + np.int64(count))
