"""An export's folder, which holds a whole export or none."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from parol6_core.errors import Refusal
from parol6_core.files import cannot_write

SCRATCH = ".unfinished-export"


@contextmanager
def whole_or_absent(out: Path, last: str) -> Iterator[Path]:
    """Yield a hidden folder inside `out`. If the block succeeds its content moves up, `last` last.

    It is not beside `out`, which may be a mount point. What a killed run left in it is removed.
    """
    if out.exists() and not out.is_dir():
        raise Refusal(f"{out} is a file. Choose a new or empty folder.")
    scratch = out / SCRATCH
    try:
        with ExitStack() as stack:
            for folder in reversed((out, *out.parents)):
                if not folder.exists():
                    folder.mkdir()
                    stack.callback(_remove_if_empty, folder)
            stack.enter_context(_locked(out))
            for path in out.iterdir():
                if path.name not in (SCRATCH, "lost+found"):
                    raise Refusal(
                        f"{out} holds other files, such as {path.name}, and an export overwrites "
                        "nothing. Choose a new or empty folder."
                    )
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            yield scratch
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == last):
                path.rename(out / path.name)
    except OSError as error:
        raise cannot_write(out, error) from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Refusal(
                f"Another run is writing {folder}. Wait for it, or choose another folder."
            ) from error
        except OSError:
            pass  # Some network file systems have no locks.
        yield
    finally:
        os.close(handle)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
