"""Read any rosbag2, MCAP or SQLite, without ROS."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from rosbags.rosbag2 import Reader

from parol6_capture import layout, messages
from parol6_capture.bag_writer import METADATA
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, natural_order
from parol6_core.topics import Message


class Bag:
    """A bag's folder, one of its files, or a dataset that holds a bag."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).expanduser()
        if self.path.name == METADATA:
            self.path = self.path.parent
        if (self.path / layout.BAG / METADATA).is_file():
            self.path /= layout.BAG
        self._parts = self._find_parts()
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for part in self._parts:
            with _opened(part) as reader:
                for connection in reader.connections:
                    if connection.msgcount:
                        self.types[connection.topic] = connection.msgtype
                        self.counts[connection.topic] += connection.msgcount

    def messages(self, topics: Collection[str], backwards: bool = False) -> Iterator[Message]:
        """In the order of recording. `backwards` takes the files, not their content, last first."""
        for part in reversed(self._parts) if backwards else self._parts:
            with _opened(part) as reader:
                if wanted := [c for c in reader.connections if c.topic in topics]:
                    for connection, time, data in reader.messages(wanted):
                        yield Message(connection.topic, connection.msgtype, time, data)

    def text(self, topic: str) -> str | None:
        """A latched String, from the last file that has it."""
        if self.types.get(topic) != messages.STRING:
            return None
        return str(messages.decode(next(self.messages([topic], True)), messages.STRING).data)

    def _find_parts(self) -> list[Path]:
        """One file at a time where possible: a long recording has more than can be open at once."""
        if self.path.is_file() and self.path.suffix in (".mcap", ".db3"):
            return [self.path]
        if not (self.path / METADATA).is_file():
            # A recorder that was killed leaves its files without the metadata.
            if loose := [*self.path.glob("*.mcap"), *self.path.glob("*.db3")]:
                return sorted(loose, key=lambda path: natural_order(path.name))
            raise Refusal(
                f"{self.path} is not a bag. Give a folder with {METADATA}, or a .mcap or .db3 file."
            )
        with _failing(self.path / METADATA):
            content = yaml.load((self.path / METADATA).read_bytes(), yaml.CSafeLoader)
            metadata = content["rosbag2_bagfile_information"]
            if metadata.get("compression_format"):  # Only the metadata says how to undo that.
                return [self.path]
            return [self.path / Path(name).name for name in metadata["relative_file_paths"]]


@contextmanager
def _failing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged bag raises whatever its decoders are led to.
        cause = " ".join(str(error).split()).rstrip(".")
        raise Refusal(
            f"Cannot read {path}: {cause}. If its recorder was killed, mend it with "
            "'mcap recover' or 'ros2 bag reindex'."
        ) from error


@contextmanager
def _opened(path: Path) -> Iterator[Reader]:
    with _failing(path), Reader(path) as reader:
        yield reader
