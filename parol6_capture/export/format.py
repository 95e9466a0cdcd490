"""What the export asks of a format, and what the formats have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from parol6_capture.examples import Example, Examples

CLASS = "parol6"
FROM_CORNER = 0.5
"""Add it to our pixels, which count from the first one's centre, to get COCO's and YOLO's."""
NO_ARM = "nothing of the arm shows, so they have no object"


class Converted(NamedTuple):
    part: Any = b""
    """What `Format.add` needs of the image; None if the image is left out."""
    remark: str = ""
    """For the user, after "In 5 images"."""


class Format(ABC):
    """`convert` runs in the workers, in any order. The rest runs in the parent."""

    name: ClassVar[str]
    needs: ClassVar[Literal["keypoints", "boxes", "masks"] | None]
    uses_masks: ClassVar[bool] = True

    def __init__(self, examples: Examples, folder: Path) -> None:
        self.examples, self.folder = examples, folder
        self.notes: list[str] = []

    @abstractmethod
    def convert(self, example: Example, split: str) -> Converted:
        """Write the image's own files."""

    def add(self, part: Any, split: str) -> None:  # noqa: B027
        """Extend the files that images share, in the dataset's order."""

    @abstractmethod
    def finish(self, splits: Sequence[str]) -> None:
        """Complete the splits that have images."""

    def close(self) -> None:  # noqa: B027
        """Called last, also after a failure."""

    def write(self, name: str, content: bytes) -> None:
        path = f"{self.folder}/{name}"
        try:
            with open(path, "xb") as file:
                file.write(content)
        except FileNotFoundError:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(content)

    def copy_picture(self, example: Example, split: str) -> str:
        """Into images/, without encoding it again. Gives the file's name."""
        content, suffix = example.color_file()
        self.write(f"images/{split}/{example.name}.{suffix}", content)
        return f"{example.name}.{suffix}"


def to_json(content: Any) -> bytes:
    return json.dumps(content, separators=(",", ":"), allow_nan=False).encode()
