"""Write a calibration's files without losing anything that was there."""

from collections.abc import Mapping
from pathlib import Path

from parol6_core.errors import Refusal
from parol6_core.files import StrPath, read_yaml, write_together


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
    write_together(
        {p: c.encode(errors="replace") if isinstance(c, str) else c for p, c in contents.items()}
    )
    return list(contents)
