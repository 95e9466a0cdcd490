"""Check that a dataset's files are there, whole, and of the right kind."""

import os
from collections import Counter
from collections.abc import Iterator

from parol6_capture import layout
from parol6_capture.png import PngHeader, inspect_png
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
    faults, unnamed = [], 0
    for stream in dataset.streams:
        names, record = dataset.names[stream.camera], dataset.cameras[stream.camera]
        headers = [_header(dataset.encoded(row, stream)) for row in range(len(dataset))]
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
            elif layout.sample_of(names[row]) not in (sample, None):
                problem = f"is another sample's image, yet the row with id {sample:.10g} names it"
            else:
                continue
            faults.append(f"{stream.folder}/{names[row]} {problem}")
        folder = dataset.folder / stream.folder
        unnamed += len(set(os.listdir(folder)) - set(names)) if folder.is_dir() else 0
    total = len(dataset) * len(dataset.streams)
    if faults:
        listed = "; ".join(faults[:3]) + ("; ..." if len(faults) > 3 else ".")
        yield Check("Files", "fail", f"{len(faults):,} of {total:,} images are bad: {listed}")
    else:
        yield Check(
            "Files", "pass", f"All {total:,} images are there, whole and of the right size."
        )
    if unnamed:
        yield Check("Other files", "note", f"No row names {unnamed:,} files in the image folders.")


def _header(content: bytes | None) -> PngHeader | str:
    """A PNG file's header, or what is wrong with the file."""
    if content is None:
        return "is missing or cannot be read"
    return inspect_png(content) or "is damaged or not a PNG file"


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
