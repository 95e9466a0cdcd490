"""A CSV file that only grows, by whole rows, each starting with its sample's number."""

import errno
import fcntl
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from parol6_core.errors import Refusal
from parol6_core.files import cannot_write

_LOCK_PATIENCE_S = 1.0  # The workers of a killed run need a moment to notice and let go.


class RowLog:
    """`row_start` gives the start of a sample's row. Nothing is written until `open`."""

    def __init__(self, path: Path, columns: Sequence[str], row_start: Callable[[int], str]) -> None:
        self.path, self._row_start = path, row_start
        self._header = (",".join(columns) + "\n").encode()

    def read(self, most: int | None = None) -> tuple[int, int]:
        """The number of whole rows, up to `most`, and the bytes up to the end of the last."""
        lines = size = 0
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in file:
                start = self._row_start(lines - 1).encode() if lines else self._header
                torn = not line.endswith(b"\n") and line[: len(start)] == start[: len(line)]
                if torn or lines - 1 == most:
                    break
                if not line.startswith(start):
                    raise self.edited(f"line {lines + 1}")
                lines, size = lines + 1, size + len(line)
        return max(lines - 1, 0), size

    def edited(self, where: str) -> Refusal:
        return Refusal(
            f"{self.path}, {where}: the table was edited, so it cannot be continued. "
            "Restore it, or choose another folder."
        )

    def open(self) -> "RowLog":
        """Create the file if need be, and hold it against other writers until `close`."""
        self._file = self.path.open("ab", buffering=0)
        deadline = time.monotonic() + _LOCK_PATIENCE_S
        while True:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return self
            except OSError as error:
                busy = error.errno in (errno.EAGAIN, errno.EACCES)
                if busy and time.monotonic() < deadline:
                    time.sleep(0.02)
                    continue
                self.close()
                if not busy:
                    raise
                raise Refusal(
                    f"Another run is writing {self.path.parent}. Wait for it, or choose another "
                    "folder."
                ) from error

    def settle(self, most: int | None = None) -> int:
        """Cut off a torn row and any rows past `most`, and return how many stay."""
        count, size = self.read(most)
        if size < self.path.stat().st_size:
            self._file.truncate(size)
        if size == 0:
            self._write(self._header)
        return count

    def append(self, first: int, rows: Sequence[str]) -> None:
        """Add all of the rows, for the samples from `first` on, or none."""
        lines = (f"{self._row_start(i)}{row}\n" for i, row in enumerate(rows, start=first))
        self._write("".join(lines).encode())

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _write(self, text: bytes) -> None:
        end = os.fstat(self._file.fileno()).st_size
        try:
            while text:
                text = text[self._file.write(text) :]
        except OSError as error:
            self._file.truncate(end)
            raise cannot_write(self.path, error) from error
