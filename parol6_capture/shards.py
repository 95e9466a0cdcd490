"""HDF5 shards: the image folders of consecutive samples, as groups of one file.

One process writes a whole shard, and where shards begin depends on nothing but the manifest. So
the files are the same whoever wrote them. The first shards are small, so that a short run can
still be shared among workers.
"""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from parol6_capture import layout
from parol6_capture.encoding import SampleEncoder, inspect_image
from parol6_capture.manifest import Manifest
from parol6_capture.staging import Staging
from parol6_core.camera import Frame
from parol6_core.extras import import_extra

BYTES_PER_IMAGE = 400
"""What HDF5 adds to each image, at most."""
MAX_OPEN = 16
_FEWEST, _MOST = 8, 256
_GROWTH = 32  # A shard holds at most this fraction of the samples before it.
_MOST_PIXELS = 64_000_000
_FAULTS = (OSError, KeyError, RuntimeError, ValueError, TypeError)  # As h5py reports HDF5's.


def import_h5py() -> Any:
    return import_extra("h5py", "The hdf5 store")


def shard_samples(pixels: int) -> int:
    """The samples in a full shard, if each has this many pixels in all its cameras."""
    return _power_of_two(min(_MOST_PIXELS // pixels, _MOST))


def shard_of(sample: int, most: int) -> range:
    """The samples that share a shard with this one. `most` is the manifest's shard_samples."""
    size = min(max(_power_of_two(sample // _GROWTH), _FEWEST), _power_of_two(most))
    return range(sample - sample % size, sample - sample % size + size)


def shards_of(samples: int, most: int) -> Iterator[range]:
    """The content of each shard of a dataset."""
    first = 0
    while first < samples:
        stop = min(shard_of(first, most).stop, samples)
        yield range(first, stop)
        first = stop


def _power_of_two(limit: int) -> int:
    return 1 << max(limit.bit_length() - 1, 0)


class ShardWriter:
    """Writes shards, each whole or not at all. Each process has its own."""

    def __init__(self, folder: Path, manifest: Manifest, staging: Staging) -> None:
        self._folder, self._staging, self._h5py = folder, staging, import_h5py()
        self._encoder, self._groups = SampleEncoder(manifest), [s.folder for s in manifest.streams]

    def holds(self, samples: range) -> bool:
        """Whether their shard has these samples and no others, with every image whole."""
        with (
            suppress(*_FAULTS),
            self._h5py.File(self._folder / layout.shard_file(samples.start)) as shard,
        ):
            names = (name for sample in samples for name in self._encoder.names(sample))
            return all(len(shard[group]) == len(samples) for group in self._groups) and all(
                inspect_image(name, _read(self._h5py, shard, name)) for name in names
            )
        return False

    def store(self, samples: range, frames: Iterable[Sequence[Frame]], kept: int) -> None:
        """One shard. It replaces any earlier one, which the samples below `kept` were in."""
        with (
            self._staging.placing(self._folder / layout.shard_file(samples.start)) as scratch,
            _Sink(scratch, "x+") as sink,
        ):
            with closing(_NewShard(self._h5py, sink, self._groups)) as shard:
                for sample, own in zip(samples, frames, strict=True):
                    self._staging.require_open()
                    shard.add(self._encoder.names(sample), self._encoder.encode(own))
                    sink.check()
            sink.check()
            os.fsync(sink.fileno())


class _Sink(io.FileIO):
    """Keeps a failed write from HDF5, which crashes the process after a file fails to close."""

    _failure: OSError | None = None

    def write(self, content: Any) -> int:
        rest = memoryview(content)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        return len(content)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = error
            return 0

    def check(self) -> None:
        if self._failure:
            raise self._failure


class _NewShard:
    """h5py's low-level calls, which are faster and can leave out every date."""

    def __init__(self, h5py: Any, sink: _Sink, groups: Sequence[str]) -> None:
        self._h5py, h5p = h5py, h5py.h5p
        kinds = h5p.FILE_CREATE, h5p.GROUP_CREATE, h5p.DATASET_CREATE
        of_file, of_group, self._of_image = undated = [h5p.create(kind) for kind in kinds]
        for properties in undated:
            properties.set_obj_track_times(False)
        access = h5p.create(h5p.FILE_ACCESS)
        # This version of the format has checksums on the names and places of the images.
        access.set_libver_bounds(h5py.h5f.LIBVER_V110, h5py.h5f.LIBVER_V110)
        access.set_fclose_degree(h5py.h5f.CLOSE_STRONG)  # A traceback may hold an image open.
        access.set_sieve_buf_size(0)  # Or Ctrl-C could strike unheard, in a destructor's write.
        access.set_fileobj_driver(h5py.h5fd.fileobj_driver, sink)
        self._file = h5py.h5f.create(os.fsencode(sink.name), h5py.h5f.ACC_TRUNC, of_file, access)
        access.close()  # Left for HDF5 to free at exit, it would call into a Python that is gone.
        for group in groups:
            h5py.h5g.create(self._file, group.encode(), gcpl=of_group)

    def add(self, names: Sequence[str], contents: Sequence[bytes]) -> None:
        h5py = self._h5py
        for name, content in zip(names, contents, strict=True):
            space = h5py.h5s.create_simple((len(content),))
            image = h5py.h5d.create(
                self._file, name.encode(), h5py.h5t.STD_U8LE, space, self._of_image
            )
            values = np.frombuffer(content, np.uint8)
            image.write(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.STD_U8LE)

    def close(self) -> None:
        with ThreadPoolExecutor(1) as aside:  # Ctrl-C cannot fail a write in another thread.
            aside.submit(self._file.close).result()


class ShardReader:
    """Keeps a few shards open. A copy in another process, pickled or forked, opens its own."""

    def __init__(self, folder: Path, most: int) -> None:
        self._folder, self._most, self._process = folder, most, 0

    def __reduce__(self) -> tuple[Any, ...]:
        return ShardReader, (self._folder, self._most)

    def file(self, name: str) -> str | None:
        """The shard that holds the images of this file name."""
        sample = layout.sample_of(name, name[-4:])
        return None if sample is None else layout.shard_file(shard_of(sample, self._most).start)

    def read(self, group: str, name: str) -> bytes | None:
        if self._process != os.getpid():
            self._h5py = import_h5py()
            self._open = lru_cache(MAX_OPEN)(partial(self._h5py.File, mode="r"))
            self._process = os.getpid()
        if file := self.file(name):
            with suppress(*_FAULTS):
                return _read(self._h5py, self._open(f"{self._folder}/{file}"), f"{group}/{name}")
        return None


def _read(h5py: Any, shard: Any, name: str) -> bytes:
    image = h5py.h5d.open(shard.id, name.encode())
    content = np.empty(image.shape, np.uint8)
    image.read(h5py.h5s.ALL, h5py.h5s.ALL, content, h5py.h5t.STD_U8LE)
    return content.tobytes()
