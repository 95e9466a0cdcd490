"""WebDataset: SPLIT/000000.tar and so on, with one key for each image."""

import io
import tarfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip

from parol6_capture.examples import Example, Examples, lens_of
from parol6_capture.export.format import Converted, Format, to_json
from parol6_core.poses import Array

SHARD_BYTES = 200_000_000
_END = bytes(2 * tarfile.BLOCKSIZE)
_LEVEL = 0  # ISA-L's levels 1 and 2 give bytes that vary from run to run.


class WebDataset(Format):
    name, needs, uses_masks = "webdataset", None, False

    def __init__(self, examples: Examples, folder: Path) -> None:
        super().__init__(examples, folder)
        self._kinds = [s.kind for s in examples.dataset.streams if s.camera == 0][1:]
        self._open: dict[str, IO[bytes]] = {}
        self._counts = Counter[str]()

    def convert(self, example: Example, split: str) -> Converted:
        """Label images are arrays: a reader's image decoder would cut a PNG to 8-bit RGB."""
        picture, suffix = example.color_file()
        labels = {name: _plain(values) for name, values in example.labels().items()}
        if lens := lens_of(example.dataset, example.camera, example.view):
            labels["distortion_model"] = lens.model
        members = {suffix: picture, "json": to_json(labels)}
        members |= {f"{kind}.npy.gz": _packed(example.image(kind)) for kind in self._kinds}
        return Converted(b"".join(_member(f"{example.name}.{n}", c) for n, c in members.items()))

    def add(self, part: bytes, split: str) -> None:
        if split in self._open and self._open[split].tell() + len(part) > SHARD_BYTES:
            self.finish([split])
        if split not in self._open:
            (self.folder / split).mkdir(exist_ok=True)
            self._open[split] = (self.folder / split / f"{self._counts[split]:06d}.tar").open("wb")
            self._counts[split] += 1
        self._open[split].write(part)

    def finish(self, splits: Sequence[str]) -> None:
        for split in splits:
            with self._open.pop(split) as shard:
                shard.write(_END)

    def close(self) -> None:
        for shard in self._open.values():
            shard.close()


def _plain(values: Array) -> Any:
    """JSON has no NaN, so that becomes null."""
    if values.dtype.kind != "f":
        return values.tolist()
    rounded, absent = values.round(9) + 0.0, np.isnan(values)
    return (np.where(absent, np.array(None), rounded) if absent.any() else rounded).tolist()


def _packed(image: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, image)
    return igzip.compress(content.getvalue(), _LEVEL, mtime=0)


def _member(name: str, content: bytes) -> bytes:
    info = tarfile.TarInfo(name)
    info.size = len(content)
    return info.tobuf(tarfile.USTAR_FORMAT) + content + bytes(-len(content) % tarfile.BLOCKSIZE)
