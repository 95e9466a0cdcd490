"""Files: where ours live, YAML, and writes that are whole or absent."""

import os
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from parol6_core.errors import Refusal

MAX_YAML_BYTES = 1_000_000
SCRATCH_SUFFIX = ".parol6-partial"

StrPath = str | os.PathLike[str]


def packaged(name: str) -> Path:
    """A file that ships with the package, such as `urdf/parol6.urdf`."""
    return Path(str(files("parol6_core"))) / "data" / name


def data_folder() -> Path:
    """Where the user's installed meshes live."""
    return platformdirs.user_data_path("parol6_sim")


def cache_folder() -> Path:
    """Where prepared geometry lives. It is safe to delete."""
    return platformdirs.user_cache_path("parol6_sim")


def natural_order(name: str) -> str:
    """A key that sorts cam2 before cam10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)


def read_bytes(path: Path, limit: int) -> bytes:
    """A whole file, or a refusal when it is unreadable or larger than `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            raise Refusal(
                f"{path} is larger than the limit of {limit / 1e6:g} MB. Is it the right file?"
            )
        return path.read_bytes()
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def is_scratch(name: str) -> bool:
    """Whether a file is one that `replacing` left behind when it was killed."""
    return name.endswith(SCRATCH_SUFFIX)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}{SCRATCH_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        written = os.open(scratch, os.O_RDONLY)
        try:
            os.fsync(written)
        finally:
            os.close(written)
        scratch.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file so that a reader finds the old content or the new, never a part."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace several files, but only once all of them are written aside."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write_bytes(content)


def cannot_write(path: StrPath, error: OSError) -> Refusal:
    return Refusal(
        f"Cannot write {path}: {error.strerror}. "
        "Check the free space and the permissions there, then run the same command again."
    )


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would hide the user's first setting."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value.lower() in seen:
                    problem = f"'{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value.lower())
        return super().construct_mapping(node, deep)


def _decimal(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> int:
    """YAML 1.1 would read 0100 as octal."""
    return int(node.value) if node.value.isdigit() else loader.construct_yaml_int(node)


_UniqueKeyLoader.add_constructor("tag:yaml.org,2002:int", _decimal)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file. An empty file is an empty mapping."""
    try:
        content = yaml.load(read_bytes(path, MAX_YAML_BYTES), _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refusal(
            f"{path}{line}: {error.problem}. Correct the YAML there, and indent with spaces."
        ) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not readable as YAML. Save it as UTF-8 text.") from error
    if not isinstance(content, dict | None):
        raise Refusal(f"{path} must hold lines of the form 'key: value', with a space after ':'.")
    return content or {}


def to_yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=100)


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, to_yaml(content).encode())
