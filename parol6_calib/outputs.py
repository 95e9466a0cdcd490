"""Write a calibration's files without losing anything that was there."""

import re
from collections.abc import Mapping
from pathlib import Path

from parol6_core.errors import Refusal
from parol6_core.files import StrPath, read_yaml, write_together

# What tells each kind of file that we write: a report, a launch file or URDF, a board, and grasps.
_SIGNATURE = re.compile(
    rb"<title>\S+ calibration|is the MOUNT frame|parol6 calibrate board|Software\0parol6 grasp"
)


def result_path(out: StrPath, key: str) -> Path:
    """The path of a YAML result, if it is free or holds an earlier result with the same `key`."""
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".yaml", ".yml") or path.is_dir():
        raise Refusal(f"The result '{out}' is not a YAML file. Give a name that ends in .yaml.")
    if path.exists() and path.stat().st_size and key not in read_yaml(path):
        raise Refusal(f"{path} holds something other than such a result. Choose another name.")
    return path


def write_outputs(contents: Mapping[Path, str | bytes]) -> list[Path]:
    """All of the files or none. Each YAML result must have come through `result_path`."""
    encoded = {
        p: c.encode(errors="replace") if isinstance(c, str) else c for p, c in contents.items()
    }
    for path, content in encoded.items():
        signature = _SIGNATURE.search(content)
        if signature and path.is_file() and signature[0] not in path.read_bytes():
            raise Refusal(
                f"{path} holds something else, and would be replaced. Choose another name."
            )
    write_together(encoded)
    return list(contents)
