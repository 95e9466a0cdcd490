"""Write a rosbag2 that survives a kill, and that can be continued.

An MCAP file cannot be read until it is closed, so the bag is a series of short files. Each is
written aside, moved in when it is whole, and only then listed in metadata.yaml.
"""

import json
import shutil
from collections import Counter
from pathlib import Path
from typing import Any, Final

import yaml
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from parol6_capture.messages import typestore
from parol6_core import topics
from parol6_core.errors import Refusal
from parol6_core.files import cannot_write, write_bytes
from parol6_core.topics import Message

METADATA = "metadata.yaml"
_ROOT = "rosbag2_bagfile_information"
_VERSION: Final = 8  # The one that both Humble and Jazzy read.
MAX_STATIC_MESSAGES = 100
_FILE_LISTS = ("relative_file_paths", "files")
_FOREVER = QosTime(9223372036, 854775807)


def _qos(topic: str) -> Qos:
    """Reliable, which every subscriber hears, and transient-local where the topic is latched."""
    latched = topic in topics.LATCHED
    return Qos(
        QosHistory.KEEP_LAST,
        MAX_STATIC_MESSAGES if topic == topics.TF_STATIC else 1 if latched else 10,
        QosReliability.RELIABLE,
        QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE,
        _FOREVER,
        _FOREVER,
        QosLiveliness.AUTOMATIC,
        _FOREVER,
        False,
    )


def _read_metadata(folder: Path) -> dict[str, Any]:
    return dict(yaml.load((folder / METADATA).read_bytes(), yaml.CSafeLoader)[_ROOT])


class BagWriter:
    """Messages are safe once `commit` returns. Each file starts with the latched topics."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._scratch = folder, folder / ".partial"
        self._latched: dict[tuple[str, bytes], Message] = {}
        self._connections: dict[tuple[str, str], Connection] = {}
        self._writer: Writer | None = None
        self._metadata: dict[str, Any] | None = None
        self._time = 0
        if (folder / METADATA).exists():
            try:
                self._metadata = _read_metadata(folder)
                start = self._metadata["starting_time"]["nanoseconds_since_epoch"]
                self._time = start + self._metadata["duration"]["nanoseconds"]
                whole = all((folder / name).is_file() for name in self._files)
            except (yaml.YAMLError, KeyError, TypeError):
                whole = False
        else:  # A kill can leave the first file unlisted, but no later one.
            whole = not set(folder.glob("*.mcap")) - {folder / "bag_0.mcap"}
        if not whole:
            raise Refusal(f"{folder} was changed, so it cannot be continued. Move it away.")

    @property
    def _files(self) -> list[str]:
        return self._metadata["relative_file_paths"] if self._metadata else []

    @property
    def counts(self) -> Counter[str]:
        """The committed messages of each topic."""
        entries = self._metadata["topics_with_message_count"] if self._metadata else []
        return Counter({e["topic_metadata"]["name"]: e["message_count"] for e in entries})

    def write(self, message: Message) -> None:
        if message.topic in topics.LATCHED:
            # Each publisher of /tf_static has frames of its own. Elsewhere the last one counts.
            key = (message.topic, message.data if message.topic == topics.TF_STATIC else b"")
            self._latched[key] = message
            if len(self._latched) > MAX_STATIC_MESSAGES:
                del self._latched[next(key for key in self._latched if key[1])]
            if self._writer is None:
                return
        self._time = max(self._time, message.time)
        try:
            writer = self._writer or self._open()
            self._write(writer, message)
        except OSError as error:
            self._writer = None
            raise cannot_write(self.folder, error) from error

    def commit(self) -> None:
        writer, self._writer = self._writer, None
        if writer is None:
            return
        try:
            writer.close()
            part = _read_metadata(writer.path)
            name = part["relative_file_paths"][0]
            (writer.path / name).replace(self.folder / name)
            shutil.rmtree(self._scratch)
        except OSError as error:
            raise cannot_write(self.folder, error) from error
        merged = _merged(self._metadata, part) if self._metadata else part
        # The two lists of files grow long, and JSON, which is also YAML, is far quicker to write.
        short = {key: value for key, value in merged.items() if key not in _FILE_LISTS}
        text = yaml.dump({_ROOT: short}, Dumper=yaml.CSafeDumper, sort_keys=False)
        for key in _FILE_LISTS:
            text += f"  {key}:\n" + "".join(f"  - {json.dumps(entry)}\n" for entry in merged[key])
        write_bytes(self.folder / METADATA, text.encode())
        self._metadata = merged

    def _open(self) -> Writer:
        shutil.rmtree(self._scratch, ignore_errors=True)
        path = self._scratch / f"bag_{len(self._files)}"
        writer = Writer(path, version=_VERSION, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        writer.set_custom_data("writer", "parol6_sim")
        writer.open()
        self._writer, self._connections = writer, {}
        for message in self._latched.values():
            self._write(writer, message)
        return writer

    def _write(self, writer: Writer, message: Message) -> None:
        key = (message.topic, message.type)
        if key not in self._connections:
            self._connections[key] = writer.add_connection(
                *key, typestore=typestore(), offered_qos_profiles=[_qos(message.topic)]
            )
        writer.write(self._connections[key], self._time, message.data)


def _merged(whole: dict[str, Any], part: dict[str, Any]) -> dict[str, Any]:
    """The metadata of a bag with one more file."""
    entries: dict[tuple[str, str], dict[str, Any]] = {}
    for entry in whole["topics_with_message_count"] + part["topics_with_message_count"]:
        key = (entry["topic_metadata"]["name"], entry["topic_metadata"]["type"])
        before = entries[key]["message_count"] if key in entries else 0
        entries[key] = entry | {"message_count": before + entry["message_count"]}
    start, restart = (m["starting_time"]["nanoseconds_since_epoch"] for m in (whole, part))
    return whole | {
        "duration": {"nanoseconds": restart - start + part["duration"]["nanoseconds"]},
        "message_count": whole["message_count"] + part["message_count"],
        "relative_file_paths": whole["relative_file_paths"] + part["relative_file_paths"],
        "files": whole["files"] + part["files"],
        "topics_with_message_count": list(entries.values()),
    }
