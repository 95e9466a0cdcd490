"""Standard, lossless PNG files, written fast, and checked without decoding them."""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from parol6_core.poses import Array

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BAND_BYTES = 240_000  # Each band restarts the compressor, so small ones make larger files.
# ISA-L's levels. 1 and 2 give bytes that now and then vary with memory addresses.
# Each comes with its window's bits. Noise repeats nothing from afar, and a small window is faster.
_FASTEST, _FOR_NOISE = (0, 15), (3, 9)
_UP_FILTER = 2
_ADLER_MODULUS = 65521
_ZLIB_HEADER = b"\x78\x01"
_LAST_BLOCK = b"\x03\x00"

Deflater = Callable[[Array], bytes | None]


class _Band(NamedTuple):
    pixels: bytes
    """The band's rows, after the row above them."""
    chunk: bytes
    adler: int
    length: int


class PngEncoder:
    """Encodes one camera's images: 8-bit RGB, or grey of 8 or 16 bits.

    Each band of rows is compressed on its own, so a band that equals the previous image's, as
    the background of a fixed camera does, is reused. The bytes depend on the image alone.
    """

    def __init__(self, noisy: bool = False, shortcut: Deflater | None = None) -> None:
        """`noisy` makes photographs up to a third smaller, and is slower on smooth images.

        `shortcut` is offered each band first, as `huffman.deflate_noise` is.
        """
        self._shortcut = shortcut
        self._level = _FOR_NOISE if noisy else _FASTEST
        self._bands: dict[tuple[object, ...], _Band] = {}

    def encode(self, image: Array) -> bytes:
        height, width = image.shape[:2]
        rows = np.ascontiguousarray(image).reshape(height, -1)
        header = (width, height, 8 * image.itemsize, 2 if image.ndim == 3 else 0, 0, 0, 0)
        parts = [SIGNATURE, _chunk(b"IHDR", struct.pack(">IIBBBBB", *header)), _START]
        low, high = 1, 0
        step = max(_BAND_BYTES // rows[0].nbytes, 1)
        for top in range(0, height, step):
            block = rows[max(top - 1, 0) : top + step]
            pixels = block.tobytes()
            band = self._bands.get((header, top))
            if band is None or band.pixels != pixels:
                band = self._bands[header, top] = _Band(
                    pixels, *_compress(block, top == 0, self._level, self._shortcut)
                )
            parts.append(band.chunk)
            # Adler-32 of a concatenation, from that of its parts.
            high = (high + (band.adler >> 16) + band.length * (low - 1)) % _ADLER_MODULUS
            low = (low + (band.adler & 0xFFFF) - 1) % _ADLER_MODULUS
        parts += [_chunk(b"IDAT", _LAST_BLOCK + struct.pack(">HH", high, low)), _END]
        return b"".join(parts)


def _compress(
    block: Array, first: bool, level: tuple[int, int], shortcut: Deflater | None
) -> tuple[bytes, int, int]:
    """A band's IDAT chunk, and the Adler-32 and length of what it holds."""
    block = block.astype(block.dtype.newbyteorder(">"), copy=False).view(np.uint8)
    filtered = np.empty((len(block) - 1 + first, block.shape[1] + 1), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP_FILTER, block[0]
    np.subtract(block[1:], block[:-1], out=filtered[int(first) :, 1:])
    data = shortcut(filtered.ravel()) if shortcut else None
    if data is None:
        deflate = isal_zlib.compressobj(level[0], isal_zlib.DEFLATED, -level[1])
        data = deflate.compress(filtered.data) + deflate.flush(isal_zlib.Z_SYNC_FLUSH)
    return _chunk(b"IDAT", data), isal_zlib.adler32(filtered.data), filtered.size


def _chunk(kind: bytes, data: bytes) -> bytes:
    body = kind + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", isal_zlib.crc32(body))


_START, _END = _chunk(b"IDAT", _ZLIB_HEADER), _chunk(b"IEND", b"")


class ImageHeader(NamedTuple):
    width: int
    height: int
    bits: int
    color_type: int
    """As PNG numbers them: 0 for grey, 2 for RGB, 6 for RGBA."""


def inspect_png(content: bytes) -> ImageHeader | None:
    """The header of a PNG file that is complete and whose checksums all hold; else None."""
    if not (content.startswith(SIGNATURE + b"\0\0\0\rIHDR") and content.endswith(_END)):
        return None
    view, at = memoryview(content), len(SIGNATURE)
    while at < len(content):
        end = at + 8 + int.from_bytes(view[at : at + 4], "big")
        stored = int.from_bytes(view[end : end + 4], "big")
        if end + 4 > len(content) or isal_zlib.crc32(view[at + 4 : end]) != stored:
            return None
        at = end + 4
    return ImageHeader(*struct.unpack_from(">IIBB", content, 16))
