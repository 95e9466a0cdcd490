"""Whether a folder can take a dataset. Nothing here writes."""

import os
from collections.abc import Sequence
from pathlib import Path

from parol6_capture import layout
from parol6_capture.calibration import Calibration
from parol6_capture.manifest import Manifest, read_manifest
from parol6_core.errors import Refusal
from parol6_core.files import is_scratch

_RESERVE_BYTES = 1_000_000
_ROW_BYTES = 300


def stored_manifest(folder: Path) -> Manifest | None:
    """The manifest of the dataset in a folder, or None if the folder is empty or absent."""
    if folder.exists() and not folder.is_dir():
        raise Refusal(f"{folder} is a file. Choose a new or empty folder.")
    stored = read_manifest(folder)
    if stored is None and folder.exists():
        for path in folder.iterdir():
            begun = path.name == layout.TABLE and path.stat().st_size == 0
            if not (begun or is_scratch(path.name) or path.name in ("lost+found", layout.PREVIEW)):
                raise Refusal(
                    f"{folder} holds other files, such as {path.name}, and no "
                    f"{layout.MANIFEST}. Choose a new or empty folder."
                )
    return stored


def require_match(folder: Path, stored: Manifest, wanted: Manifest) -> None:
    if stored.spoiled:
        raise Refusal(f"{folder} cannot be continued. {stored.spoiled}")
    used, given = (manifest.calibration or Calibration() for manifest in (stored, wanted))
    if used.content != given.content:
        raise Refusal(
            f"{folder} was labelled with another calibration ({used.name}), and its labels would "
            f"not match. Use the results as its {layout.MANIFEST} has them, or another folder."
        )
    if difference := stored.difference(wanted):
        advice = f"Use the settings under 'config' in its {layout.MANIFEST}"
        if difference.startswith("geometry.name builtin"):
            advice = "Add --meshes builtin"
        raise Refusal(
            f"{folder} holds a dataset with another configuration: it has {difference}. "
            f"{advice}, or choose another folder."
        )


def require_space(folder: Path, samples: int, file_sizes: Sequence[int], packed: int = 0) -> None:
    """Refuse a disk that is too small for more samples.

    Each has files of these sizes, and adds `packed` bytes to files that it shares with others.
    """
    if samples <= 0:
        return
    here = folder.absolute()
    disk = os.statvfs(next(path for path in (here, *here.parents) if path.exists()))
    blocks = sum(-(-size // disk.f_frsize) for size in file_sizes)
    each = _ROW_BYTES + packed + blocks * disk.f_frsize
    needed, free = samples * each * 1.05 + _RESERVE_BYTES, disk.f_bavail * disk.f_frsize
    if needed > free:
        lack = f"about {needed / 1e6:,.0f} MB, and its disk has {free / 1e6:,.0f} MB free"
    elif disk.f_files and samples * len(file_sizes) > disk.f_favail:
        lack = f"{samples * len(file_sizes):,} files, and its disk allows {disk.f_favail:,} more"
    else:
        return
    raise Refusal(
        f"{folder}: samples: {samples:,} more need {lack}. "
        "Free some space, ask for fewer samples, or choose another disk."
    )
