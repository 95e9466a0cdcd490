"""The one dataset writer.

The table is the log of finished work: a sample's images are written first, by any process and
in any order, and its row is appended afterwards. Whenever the writer dies, every whole row
therefore names whole files.
"""

import errno
import fcntl
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from parol6_capture import layout
from parol6_capture.manifest import Manifest, read_manifest
from parol6_capture.png import PngEncoder
from parol6_core.camera import Frame
from parol6_core.errors import Refusal
from parol6_core.files import PARTIAL_SUFFIX, cannot_write, write_yaml
from parol6_core.poses import Array, to_xyz_quat

DECIMALS = 9
_LOCK_PATIENCE_S = 1.0  # The workers of a killed run need a moment to notice and let go.
_RESERVE_BYTES = 1_000_000


class ImageWriter:
    """Writes samples' image files. Each process has its own."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._streams = [(s, f"{folder / s.folder}/", PngEncoder()) for s in manifest.streams]

    def encode(self, frames: Sequence[Frame]) -> list[bytes]:
        return [png.encode(getattr(frames[s.camera], s.kind)) for s, _, png in self._streams]

    def write(self, sample: int, frames: Sequence[Frame]) -> None:
        name = layout.image_name(sample)
        for (_, folder, _), content in zip(self._streams, self.encode(frames), strict=True):
            try:
                with open(folder + name, "wb") as file:
                    file.write(content)
            except OSError as error:
                raise cannot_write(folder + name, error) from error


class DatasetWriter:
    """Starts or continues the dataset in a folder, which it locks until it is closed.

    `count` is the number of rows. `lost` lists the rows whose files have gone or are empty.
    `file_sizes`, the bytes of one sample's files, lets it refuse a disk that is too small.
    """

    def __init__(self, folder: Path, manifest: Manifest, file_sizes: Sequence[int] = ()) -> None:
        self.folder, self.manifest = folder, manifest
        self._path = folder / layout.TABLE
        self._chain = manifest.robot.chain
        self._header = (",".join(layout.columns(len(manifest.cameras))) + "\n").encode()
        try:
            self._require_ours()
            self._require_space(self._read_table()[0], file_sizes)
            folder.mkdir(parents=True, exist_ok=True)
            self._table = self._path.open("ab", buffering=0)
        except OSError as error:
            raise cannot_write(folder, error) from error
        try:
            self._take_over()
        except BaseException as error:
            self._table.close()
            if isinstance(error, OSError):
                raise cannot_write(folder, error) from error
            raise

    def __enter__(self) -> "DatasetWriter":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._table:
            if failure is None:
                self._write_manifest()
                return
            with suppress(OSError, Refusal):  # The first failure is the one to report.
                self._settle()
                self._write_manifest()

    def append(self, q: Array) -> None:
        """Add the rows of the next samples, whose images are written. Labels follow from `q`."""
        values = np.hstack([q, to_xyz_quat(self._chain.forward(q))]).round(DECIMALS) + 0.0
        numbers = ",".join([f"%.{DECIMALS}f"] * values.shape[1]) + "\n"
        rows = enumerate(values.tolist(), start=self.count)
        self._append("".join(self._row_start(i) + numbers % tuple(v) for i, v in rows).encode())
        self.count += len(q)

    def _row_start(self, sample: int) -> str:
        return f"{sample}," + f"{layout.image_name(sample)}," * len(self.manifest.cameras)

    def _append(self, text: bytes) -> None:
        end = os.fstat(self._table.fileno()).st_size
        try:
            while text:
                text = text[self._table.write(text) :]
        except OSError as error:
            self._table.truncate(end)
            raise cannot_write(self._path, error) from error

    def _take_over(self) -> None:
        self._lock()
        stored = self._require_ours()  # Again: another run may have come first.
        self.count = self._read_table()[0]
        if stored is not None:
            self.manifest = stored.model_copy(update={"counts": self.manifest.counts})
        self._write_manifest()
        for index, record in enumerate(self.manifest.cameras):
            name = layout.camera_name(index)
            if not (self.folder / f"{name}.yaml").exists():
                write_yaml(self.folder / f"{name}.yaml", record.intrinsics.to_camera_info(name))
        self._settle()

    def _lock(self) -> None:
        deadline = time.monotonic() + _LOCK_PATIENCE_S
        while True:
            try:
                return fcntl.flock(self._table, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno not in (errno.EAGAIN, errno.EACCES):
                    raise
                if time.monotonic() > deadline:
                    raise Refusal(
                        f"Another run is writing {self.folder}. Wait for it, or choose another "
                        "folder."
                    ) from error
                time.sleep(0.02)

    def _require_ours(self) -> Manifest | None:
        """The stored manifest, once it is certain that the folder is empty or this dataset."""
        if self.folder.exists() and not self.folder.is_dir():
            raise Refusal(f"{self.folder} is a file. Choose a new or empty folder.")
        stored = read_manifest(self.folder)
        if stored is not None and (difference := stored.difference(self.manifest)):
            raise Refusal(
                f"{self.folder} holds a dataset with another configuration: it has {difference}. "
                f"Use the settings in its {layout.MANIFEST}, or choose another folder."
            )
        if stored is None and self.folder.exists():
            for path in self.folder.iterdir():
                begun = path == self._path and path.stat().st_size == 0
                if not (begun or _is_scratch(path) or path.name == "lost+found"):
                    raise Refusal(
                        f"{self.folder} holds other files, such as {path.name}, and no "
                        f"{layout.MANIFEST}. Choose a new or empty folder."
                    )
        return stored

    def _require_space(self, done: int, file_sizes: Sequence[int]) -> None:
        wanted = (self.manifest.counts.requested or 0) - done
        if wanted <= 0:
            return
        here = self.folder.absolute()
        disk = os.statvfs(next(path for path in (here, *here.parents) if path.exists()))
        row = 200 + len(self._row_start(done))
        sample = row + sum(-(-size // disk.f_frsize) * disk.f_frsize for size in file_sizes)
        needed, free = wanted * sample * 1.05 + _RESERVE_BYTES, disk.f_bavail * disk.f_frsize
        if needed > free:
            lack = f"about {needed / 1e6:,.0f} MB, and its disk has {free / 1e6:,.0f} MB free"
        elif disk.f_files and wanted * len(file_sizes) > disk.f_favail:
            lack = f"{wanted * len(file_sizes):,} files, and its disk allows {disk.f_favail:,} more"
        else:
            return
        raise Refusal(
            f"{self.folder}: samples: {wanted:,} more need {lack}. "
            "Free some space, ask for fewer samples, or choose another disk."
        )

    def _read_table(self) -> tuple[int, int]:
        """The number of whole rows, and the bytes up to the end of the last whole line."""
        lines = size = 0
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                start = self._row_start(lines - 1).encode() if lines else self._header
                if not line.endswith(b"\n") and line[: len(start)] == start[: len(line)]:
                    break  # The writer died inside this line.
                if not line.startswith(start):
                    raise Refusal(
                        f"{self._path}, line {lines + 1}: the table was edited, so it cannot be "
                        "continued. Restore it, or choose another folder."
                    )
                lines, size = lines + 1, size + len(line)
        return max(lines - 1, 0), size

    def _settle(self) -> None:
        """Remove what an interrupted run left unfinished, and note the files that are lost."""
        self.count, size = self._read_table()
        if size < self._path.stat().st_size:
            self._table.truncate(size)
        if size == 0:
            self._append(self._header)
        for path in filter(_is_scratch, self.folder.iterdir()):
            path.unlink()
        whole = np.zeros(self.count, np.int32)
        for stream in self.manifest.streams:
            (self.folder / stream.folder).mkdir(exist_ok=True)
            with os.scandir(self.folder / stream.folder) as entries:
                for entry in entries:
                    sample = layout.sample_of(entry.name)
                    if sample is not None and sample >= self.count:
                        os.unlink(entry)
                    elif sample is not None:
                        whole[sample] += entry.stat().st_size > 0
        self.lost = np.flatnonzero(whole < len(self.manifest.streams))

    def _write_manifest(self) -> None:
        counts = {"samples": self.count}
        if self.manifest.counts.requested is not None:
            counts["requested"] = max(self.manifest.counts.requested, self.count)
        config = self.manifest.config
        if "samples" in config:
            config = {**config, "samples": counts["requested"]}
        update = {"counts": self.manifest.counts.model_copy(update=counts), "config": config}
        self.manifest = self.manifest.model_copy(update=update)
        if read_manifest(self.folder) != self.manifest:
            self.manifest.write(self.folder)


def _is_scratch(path: Path) -> bool:
    return path.name.startswith(".") and path.name.endswith(PARTIAL_SUFFIX)
