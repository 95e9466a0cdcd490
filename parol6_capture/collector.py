"""Turn the simulation's generated samples into the generator's dataset, with none left out."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from parol6_capture import layout, messages
from parol6_capture.destination import require_match, require_space
from parol6_capture.joint_history import Drop
from parol6_capture.manifest import Manifest, parse_manifest
from parol6_capture.settings import Pairing
from parol6_capture.store import Store
from parol6_capture.synchroniser import Arrival, Match, Synchroniser
from parol6_core import topics
from parol6_core.arm.kinematics import JOINTS
from parol6_core.errors import Refusal
from parol6_core.topics import Message


def generated_pairing(manifest: Manifest) -> Pairing:
    names = [layout.camera_name(index) for index in range(len(manifest.cameras))]
    cameras, depths, masks = (
        [topics.image_topic(name, kind) for name in names if kind in ("color", *manifest.labels)]
        for kind in ("color", *layout.LABELS)
    )
    return Pairing(cameras=cameras, depths=depths, masks=masks, tolerance_s=0)


def read_config(text: str) -> Manifest:
    """The manifest that the simulation latches."""
    try:
        return parse_manifest(yaml.safe_load(text), topics.CONFIG)
    except yaml.YAMLError as error:
        raise Refusal(f"{topics.CONFIG} does not hold the simulation's manifest.") from error


class Collector:
    """Takes each sample once it is complete, in order, however its messages arrive or repeat.

    The table and the bag each continue from their own end, so either catches up with the other.
    """

    def __init__(self, folder: Path, manifest: Manifest, with_bag: bool) -> None:
        self.pairing = generated_pairing(manifest)
        self.store = Store(folder, manifest, with_bag)
        self._sync = Synchroniser(self.pairing, self._on_match, self._on_drop)
        self._streams = self.pairing.streams
        self._wanted = [topics.JOINT_STATES, *self._streams]
        if with_bag:
            self._wanted = [t for t in self.pairing.topics if t not in topics.LATCHED]
        self._pending: dict[int, dict[str, tuple[Message, Any]]] = {}
        self._lost = set(self.store.dataset.lost.tolist())
        self._bagged = self.store.bag.counts[topics.JOINT_STATES] if self.store.bag else 0
        self.total = max(manifest.counts.requested or 0, self.store.count)
        self.next_id = min(self.store.count, *self._lost, self._bagged if with_bag else self.total)
        self._first = self.next_id

    @property
    def finished(self) -> bool:
        return self.next_id >= self.total

    @property
    def missing(self) -> Collection[str]:
        """The topics that the next sample still waits for."""
        return [t for t in self._wanted if t not in self._pending.get(self.next_id, {})]

    def receive(self, message: Message) -> None:
        if message.topic == topics.CONFIG:  # The simulation may have been replaced.
            config = read_config(messages.decode(message, messages.STRING).data)
            require_match(self.store.dataset.folder, self.store.dataset.manifest, config)
        if message.topic in topics.LATCHED and self.store.bag:
            self.store.bag.write(message._replace(time=0))
        if message.topic not in self._wanted:
            return
        try:
            content = messages.decode(message, message.type)
        except messages.Unusable as problem:
            raise Refusal(f"{message.topic} {problem}. Generate it again.") from problem
        sample = topics.stamp_sample(messages.stamp(content))
        if sample is None or not self.next_id <= sample <= self.next_id + 2 * topics.MAX_AHEAD:
            return
        self._pending.setdefault(sample, {})[message.topic] = (message, content)
        while not self.finished and len(self._pending.get(self.next_id, ())) == len(self._wanted):
            self._take(self._pending.pop(self.next_id))
            self.next_id += 1
            if self.store.due:
                self.store.commit()

    def forget(self) -> None:
        """Drop the samples that are not yet complete."""
        self._pending.clear()

    def close(self, failure: type[BaseException] | None = None) -> None:
        if failure is None:
            self.store.commit()
        self.store.close(failure)

    def _take(self, sample: dict[str, tuple[Message, Any]]) -> None:
        time = topics.sample_stamp(self.next_id)
        if self.next_id >= self.store.count or self.next_id in self._lost:
            state = sample[topics.JOINT_STATES][1]
            angles = dict(zip(state.name, state.position, strict=True))
            self._sync.add_joints(time, np.array([angles[name] for name in JOINTS]), time)
            for topic in self._streams:
                self._sync.add_frame(Arrival(topic, time, time, sample[topic][1]))
        if self.store.bag and self.next_id >= self._bagged:
            for topic in self._wanted:
                self.store.bag.write(sample[topic][0]._replace(time=time))
            self.store.urgent = True

    def _on_match(self, match: Match) -> None:
        frames = messages.frames({t: f.content for t, f in match.frames.items()}, self._streams)
        if self.next_id == self._first:
            sizes = [len(content) for content in self.store.images.encode(frames)]
            in_bag = [sum(sizes)] if self.store.bag else []  # It takes about as much again.
            require_space(self.store.dataset.folder, self.total - self.store.count, sizes + in_bag)
        if self.next_id < self.store.count:
            self.store.images.restore(self.next_id, frames)
        else:
            self.store.add(frames, match.shots)

    def _on_drop(self, frame: Arrival, reason: Drop) -> None:
        raise Refusal(f"Sample {self.next_id} lost its frame on {frame.topic} ({reason.value}).")
