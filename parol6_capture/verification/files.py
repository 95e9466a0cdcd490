"""Check that a dataset's files are there, whole, and of the right kind."""

import os
from collections import Counter
from collections.abc import Iterator

from parol6_capture import layout
from parol6_capture.encoding import inspect_image
from parol6_capture.png import ImageHeader
from parol6_capture.reader import Dataset
from parol6_core.errors import Refusal
from parol6_core.files import read_yaml
from parol6_core.findings import Check

# PNG's bit depths and colour types. The published method may have kept the alpha channel.
_FORMS = {
    "color": ([(8, 2), (8, 6)], "8-bit colour"),
    "depth": ([(16, 0)], "16-bit grey"),
    "measured_depth": ([(16, 0)], "16-bit grey"),
    "mask": ([(8, 0)], "8-bit grey"),
}


def check_files(dataset: Dataset) -> Iterator[Check]:
    yield from _camera_files(dataset)
    faults, bad_shards = [], set()
    for stream in dataset.streams:
        names, record = dataset.names[stream.camera], dataset.cameras[stream.camera]
        headers = [_header(dataset, row, stream) for row in range(len(dataset))]
        sizes = Counter(header[:2] for header in headers if not isinstance(header, str))
        size = record.size if record else max(sizes, key=sizes.__getitem__, default=(0, 0))
        forms, form = _FORMS[stream.kind]
        for row, (sample, header) in enumerate(zip(dataset.ids.tolist(), headers, strict=True)):
            if isinstance(header, str):
                problem = header
            elif header[:2] != size:
                problem = "is {} x {}, not {} x {}".format(*header[:2], *size)
            elif header[2:] not in forms:
                problem = f"is not {form}"
            elif layout.sample_of(names[row], names[row][-4:]) not in (sample, None):
                problem = f"is another sample's image, yet the row with id {sample:.10g} names it"
            else:
                continue
            faults.append(f"{stream.folder}/{dataset.name(row, stream)} {problem}")
            if dataset.shards and (shard := dataset.shards.file(names[row])):
                bad_shards.add(shard)
    total = len(dataset) * len(dataset.streams)
    if faults:
        listed = _first(faults)
        if bad_shards:
            listed += f" They belong in {_first(sorted(bad_shards))}"
            listed += " The command that generated the dataset makes damaged shards again."
        yield Check("Files", "fail", f"{len(faults):,} of {total:,} images are bad: {listed}")
    else:
        yield Check(
            "Files", "pass", f"All {total:,} images are there, whole and of the right size."
        )
    if unnamed := _unnamed(dataset):
        where = "among the shards" if dataset.shards else "in the image folders"
        yield Check("Other files", "note", f"No row names {unnamed:,} files {where}.")


def _first(items: list[str]) -> str:
    return "; ".join(items[:3]) + ("; ..." if len(items) > 3 else ".")


def _header(dataset: Dataset, row: int, stream: layout.Stream) -> ImageHeader | str:
    """An image's header, or what is wrong with the image."""
    name, content = dataset.name(row, stream), dataset.encoded(row, stream)
    if content is None:
        return "is missing or cannot be read"
    form = "JPEG" if layout.is_jpeg(name) else "PNG"
    return inspect_image(name, content) or f"is damaged or not a {form} file"


def _unnamed(dataset: Dataset) -> int:
    def listed(name: str) -> list[str]:
        return os.listdir(dataset.folder / name) if (dataset.folder / name).is_dir() else []

    if dataset.shards:
        found = {f"{layout.SHARDS}/{name}" for name in listed(layout.SHARDS)}
        return len(found.difference(map(dataset.shards.file, dataset.names[0])))
    rows = range(len(dataset))
    return sum(
        len(set(listed(stream.folder)).difference(dataset.name(row, stream) for row in rows))
        for stream in dataset.streams
    )


def _camera_files(dataset: Dataset) -> Iterator[Check]:
    for index, record in enumerate(dataset.manifest.cameras if dataset.manifest else ()):
        name = layout.camera_file(index)
        if record.intrinsics is None:
            if not dataset.annotated:
                detail = f"There is no {name}: the camera gave no calibration."
                yield Check("Cameras", "note", detail)
            continue
        expected = record.intrinsics.to_camera_info(layout.camera_name(index))
        try:
            stored = read_yaml(dataset.folder / name)
        except Refusal as refusal:
            yield Check("Cameras", "fail", str(refusal))
            continue
        if changed := [key for key, value in expected.items() if stored.get(key) != value]:
            yield Check("Cameras", "fail", f"{name} differs from the manifest in {changed[0]}.")
