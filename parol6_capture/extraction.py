"""Make a dataset from a bag, without ROS."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from parol6_capture import messages
from parol6_capture.bag_reader import Bag
from parol6_capture.calibration import Calibration
from parol6_capture.collector import Collector, read_config
from parol6_capture.destination import stored_manifest
from parol6_capture.manifest import Counts
from parol6_capture.recorder import Recorder
from parol6_capture.settings import Capture
from parol6_core import topics
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath, natural_order
from parol6_core.schema import checked
from parol6_core.topics import Message

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Extraction:
    folder: Path
    samples: int
    frames: dict[str, dict[str, int]]
    """For each image topic, the frames recorded and those dropped for each reason."""


def extract(
    bag: StrPath, out: StrPath, *, progress: Progress = lambda done, total: None, **settings: Any
) -> Extraction:
    """Write the dataset of a bag. `settings` are the capture node's, and override the bag's own."""
    source, folder = Bag(bag), Path(out).expanduser()
    settings = {name: value for name, value in settings.items() if value is not None}
    config = source.text(topics.CONFIG)
    if config is not None and not settings:
        return _generated(source, folder, config, progress)
    if stored_manifest(folder):
        raise Refusal(
            f"{folder} already holds a dataset. Choose another folder, or delete this one if its "
            "extraction was interrupted."
        )
    capture = _settings(source, settings)
    recorder = Recorder(folder, capture, with_bag=False, carried=_carried(source, capture))
    with _closing(recorder):
        # Fixed frames and calibrations hold from the start, wherever in the bag they stand.
        for topic in recorder.settings.topics:
            if topic in source.types and (topic in topics.LATCHED or topic.endswith("camera_info")):
                recorder.receive(next(source.messages([topic])))
        recorder.start(now=0)
        now = 0
        for message in _counted(source, recorder.settings.topics, progress):
            recorder.receive(message)
            recorder.tick(now := message.time)
    if not recorder.count:
        raise Refusal(f"{source.path} gave no sample: {recorder.health.cause(now)}")
    frames = {topic: dict(counts) for topic, counts in recorder.health.frames.items()}
    return Extraction(folder, recorder.count, frames)


def _generated(source: Bag, folder: Path, config: str, progress: Progress) -> Extraction:
    advice = "To take its frames as a capture instead, name them with --cameras."
    joints = source.messages([topics.JOINT_STATES])
    stamps = {messages.stamp(messages.decode(message, message.type)) for message in joints}
    if topics.sample_stamp(0) not in stamps:
        raise Refusal(f"{source.path} starts after the first generated sample. {advice}")
    manifest = read_config(config)
    held = (topics.stamp_sample(max(stamps)) or 0) + 1  # An earlier run may have asked for more.
    manifest = manifest.updated(Counts(requested=max(manifest.counts.requested or 0, held)))
    collector = Collector(folder, manifest, with_bag=False)
    with _closing(collector):
        for message in _counted(source, collector.pairing.topics, progress):
            collector.receive(message)
    if collector.next_id < held - 1:
        raise Refusal(
            f"{source.path} lacks sample {collector.next_id} on {', '.join(collector.missing)}, "
            f"so {folder} ends before it. {advice}"
        )
    return Extraction(folder, collector.store.count, {})


def stored_settings(source: Bag) -> dict[str, Any]:
    """Those of the capture node that recorded a bag; none for another recorder's."""
    return dict(yaml.safe_load(source.text(topics.CAPTURE_SETTINGS) or "{}"))


def _carried(source: Bag, settings: Capture) -> Calibration:
    """The bag's calibration, for those of its cameras that are taken, in their new order."""
    stored = Calibration.parse(source.text(topics.CALIBRATION) or "{}")
    results = dict(zip(stored_settings(source).get("cameras", ()), stored.cameras, strict=False))
    for topic in settings.cameras if stored.cameras and not settings.calibration else ():
        if topic not in results:
            raise Refusal(
                f"{source.path} has a calibration, but none for {topic}. Give --calibration, with "
                "a result for each camera."
            )
    cameras = [results[topic] for topic in settings.cameras if topic in results]
    return Calibration(cameras=cameras, tcp=stored.tcp)


def _settings(source: Bag, given: dict[str, Any]) -> Capture:
    stored = stored_settings(source)
    if "cameras" in given:  # What was stored for each of the bag's cameras no longer lines up.
        chosen = checked(Capture, {"cameras": given["cameras"]}, "Option").cameras
        rows = [stored["cameras"].index(t) for t in chosen if t in stored.get("cameras", ())]
        for key in ("depths", "masks", "delay_s"):
            if len(values := stored.get(key, ())) == len(stored.get("cameras", ())):
                stored[key] = [values[row] for row in rows]
            if len(rows) < len(chosen) or not stored.get(key):
                stored.pop(key, None)
    elif not stored:
        stored["cameras"] = color_topics(source)
        if not stored["cameras"]:
            raise Refusal(f"{source.path} has no colour images. It has {', '.join(source.types)}.")
    settings = checked(Capture, stored | given, "Option")
    if settings.mode == "trigger":
        raise Refusal("Option: mode: a bag has no triggers. Use continuous, rate or still.")
    for topic in (settings.joint_topic, *settings.streams):
        if topic not in source.types:
            raise Refusal(f"{source.path} has nothing on {topic}. {choices(topic, source.types)}")
    return settings


def color_topics(source: Bag) -> list[str]:
    """One topic for each camera: raw rather than compressed, and neither depth nor masks."""
    found: dict[str, str] = {}
    for topic in sorted(source.types, key=lambda name: (name.endswith("compressed"), name)):
        if source.types[topic] not in (messages.IMAGE, messages.COMPRESSED_IMAGE):
            continue
        # image_raw, image_rect and their compressed forms are all one camera's.
        camera = re.sub(
            r"/image(_raw|_rect|_color|_rect_color|_mono)?(/compressed)?$|/compressed$", "", topic
        )
        with suppress(messages.Unusable):
            first = next(source.messages([topic]))
            messages.pixels(messages.decode(first, first.type), "color")
            if not any(word in topic.lower() for word in ("depth", "mask")):
                found.setdefault(camera, topic)
    return sorted(found.values(), key=natural_order)


def _counted(source: Bag, names: list[str], progress: Progress) -> Iterator[Message]:
    names = [name for name in names if name not in (topics.CLOCK, topics.TF)]
    total = sum(source.counts[name] for name in names)
    progress(0, total)
    for done, message in enumerate(source.messages(names), start=1):
        yield message
        progress(done, total)


@contextmanager
def _closing(sink: Collector | Recorder) -> Iterator[None]:
    try:
        yield
    except BaseException as failure:
        sink.close(type(failure))
        raise
    sink.close()
