"""Baseline JPEG files that carry a checksum, and their check without decoding."""

import struct

import numpy as np
from isal import isal_zlib

from parol6_capture.png import ImageHeader
from parol6_core.poses import Array

START, _END = b"\xff\xd8", b"\xff\xd9"
_CHECKSUM = b"\xff\xfe\x00\x10crc32="  # A comment, of which eight hexadecimal digits follow.
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2)
_SCAN_MARKER = 0xDA
_COLOR_TYPES = {1: 0, 3: 2}


class JpegEncoder:
    """Encodes 8-bit RGB, with colour at full resolution so that edges stay on their labels."""

    def __init__(self, quality: int) -> None:
        self._quality = quality

    def encode(self, image: Array) -> bytes:
        import cv2  # Late: a plain dataset never needs it.

        options = [cv2.IMWRITE_JPEG_QUALITY, self._quality]
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        bgr = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2BGR)
        content = cv2.imencode(".jpg", bgr, options)[1].tobytes()
        at = _segment_end(content, len(START))  # JFIF's segment must stay the first.
        return content[:at] + _checksum(content[at:]) + content[at:]


def inspect_jpeg(content: bytes) -> ImageHeader | None:
    """The header of a JPEG file that is complete and whose checksum, if any, holds; else None."""
    if not content.startswith(START):
        return None
    header, at = None, len(START)
    while at + 10 < len(content) and content[at] == 0xFF:
        marker, end = content[at + 1], _segment_end(content, at)
        if marker == _SCAN_MARKER:
            return header if content.find(_END, end) >= 0 else None
        if content.startswith(_CHECKSUM, at) and content[at:end] != _checksum(content[end:]):
            return None
        if marker in _FRAME_MARKERS:
            bits, height, width, channels = struct.unpack_from(">BHHB", content, at + 4)
            header = ImageHeader(width, height, bits, _COLOR_TYPES.get(channels, -1))
        at = at + 1 if marker == 0xFF else end  # Any marker may follow bytes of padding.
    return None


def _segment_end(content: bytes, at: int) -> int:
    return at + 2 + int.from_bytes(content[at + 2 : at + 4], "big")


def _checksum(rest: bytes) -> bytes:
    return _CHECKSUM + b"%08x" % isal_zlib.crc32(rest)
