"""Arrays that take long to prepare, kept on disk under a digest of what made them."""

import hashlib
import inspect
import logging
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from parol6_core.errors import Refusal
from parol6_core.files import cache_folder, replacing
from parol6_core.poses import Array


def require_cache() -> None:
    """Refuse unless the user's cache is writable. Numba needs it too, if the package is not."""
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Refusal(
            f"Cannot keep compiled code and geometry in {folder.parent}: {error.strerror}. "
            "Run: export XDG_CACHE_HOME=A_WRITABLE_FOLDER"
        ) from error


def cache_path(name: str, digest: str, code: Sequence[Callable[..., object]]) -> Path:
    """A place that changes with the input's digest and with the source files of `code`."""
    key = hashlib.sha256(digest.encode())
    for function in code:
        key.update(Path(inspect.getfile(function)).read_bytes())
    return cache_folder() / f"{key.hexdigest()[:20]}-{name}"


def cached_arrays(
    path: Path, prepare: Callable[[], dict[str, Array]], notice: str
) -> dict[str, Array]:
    """The arrays at `path`, prepared first, with a notice, if they are absent or damaged."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
        return dict(stored)
    require_cache()
    logging.getLogger("parol6").info(notice)
    arrays = prepare()
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)
    return arrays
