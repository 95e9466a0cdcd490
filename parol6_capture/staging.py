"""A run's own folder for unfinished files, inside the dataset.

Files are written there and then renamed into place, so none is ever seen in part. Removing the
folder cuts off every writer of the run, on any machine and however late it wakes: its files can
reach neither this dataset nor another one that takes its place.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parol6_core.errors import Refusal
from parol6_core.files import SCRATCH_SUFFIX, cannot_write


class Staging:
    """Only a name until it is opened. It may be pickled for other processes."""

    def __init__(self, folder: Path) -> None:
        self.path = folder.absolute() / f".run-{os.urandom(8).hex()}{SCRATCH_SUFFIX}"

    def open(self) -> "Staging":
        try:
            self.path.mkdir()
        except OSError as error:
            raise cannot_write(self.path.parent, error) from error
        return self

    def close(self) -> None:
        with suppress(OSError):  # What stays is removed by the next run.
            remove_staging(self.path)

    def require_open(self) -> None:
        if not self.path.is_dir():
            raise Refusal(
                f"The run's folder {self.path.parent} is not there. Choose an --out that every "
                "worker sees under that path, and leave it in place during the run."
            )

    @contextmanager
    def placing(self, path: str | Path) -> Iterator[str]:
        """Yield a scratch path that takes the place of `path` only if the block succeeds."""
        scratch = f"{self.path}/{os.urandom(8).hex()}"
        try:
            yield scratch
            os.replace(scratch, path)
        except OSError as error:
            self.require_open()
            raise cannot_write(path, error) from error


def remove_staging(path: Path) -> None:
    """The rename ends all writing at once, which emptying a busy folder would not."""
    closed = path.rename(path.with_name(f".closed-{os.urandom(8).hex()}{SCRATCH_SUFFIX}"))
    shutil.rmtree(closed, ignore_errors=True)
