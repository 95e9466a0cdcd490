"""From a sample's frames to the bytes of its images, and the check of such bytes."""

from collections.abc import Sequence

from parol6_capture import layout
from parol6_capture.jpeg import JpegEncoder, inspect_jpeg
from parol6_capture.manifest import Manifest
from parol6_capture.png import ImageHeader, PngEncoder, inspect_png
from parol6_core.camera import Frame


class SampleEncoder:
    """Names and contents both come in the order of the manifest's streams."""

    def __init__(self, manifest: Manifest) -> None:
        self._streams = [(s, s.folder, manifest.suffix(s.kind)) for s in manifest.streams]
        self._encoders = [_encoder(manifest, stream.kind) for stream in manifest.streams]

    def names(self, sample: int) -> list[str]:
        """Such as cam1/sample_00000.png."""
        return [f"{name}/{layout.image_name(sample, suffix)}" for _, name, suffix in self._streams]

    def encode(self, frames: Sequence[Frame]) -> list[bytes]:
        pairs = zip(self._streams, self._encoders, strict=True)
        return [encoder.encode(getattr(frames[s.camera], s.kind)) for (s, _, _), encoder in pairs]


def _encoder(manifest: Manifest, kind: str) -> PngEncoder | JpegEncoder:
    if kind == "color" and manifest.jpeg_quality:
        return JpegEncoder(manifest.jpeg_quality)
    if manifest.source == "captured":
        return PngEncoder(noisy=True)
    if kind == "measured_depth" or (kind == "color" and "randomize" in manifest.config):
        from parol6_capture.huffman import deflate_noise  # Late: only this needs Numba.

        return PngEncoder(noisy=True, shortcut=deflate_noise)
    return PngEncoder()


def inspect_image(name: str, content: bytes) -> ImageHeader | None:
    """The header of an image that is whole, and of the format that its name says; else None."""
    return inspect_jpeg(content) if layout.is_jpeg(name) else inspect_png(content)
