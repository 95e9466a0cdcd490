"""Export a dataset to the formats that training code reads."""

import json
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parol6_capture import layout
from parol6_capture.examples import WRONG_POSE, ModelLoader, usable_splits
from parol6_capture.export.coco import Coco
from parol6_capture.export.dream import Dream
from parol6_capture.export.folder import whole_or_absent
from parol6_capture.export.format import NO_ARM, Format
from parol6_capture.export.sources import labelled_examples
from parol6_capture.export.tars import WebDataset
from parol6_capture.export.yolo import YoloObb, YoloPose, YoloSeg
from parol6_capture.reader import open_dataset
from parol6_capture.splits import BETWEEN_SPLITS, DEFAULT_SHARES, SPLITS, Shares, parse_shares
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath
from parol6_core.poses import Array
from parol6_core.workers import MAX_WORKERS, available_cores, in_order

FORMATS: dict[str, type[Format]] = {
    form.name: form for form in (Dream, Coco, YoloPose, YoloSeg, YoloObb, WebDataset)
}
RECORD = "export.json"

_JOB_PIXELS, _MAX_JOB_SAMPLES = 5_000_000, 32
_LEFT_OUT = {
    BETWEEN_SPLITS: "they are near copies of a frame in another split",
    WRONG_POSE: "their pose disagrees with their joints",
}


@dataclass(frozen=True)
class Export:
    folder: Path
    images: dict[str, int]
    """How many each split has."""
    notes: list[str]
    """What was left out, converted or estimated."""


def export(
    folder: StrPath,
    format: str,
    out: StrPath,
    *,
    shares: Shares = DEFAULT_SHARES,
    model: ModelLoader | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Export:
    """Write the dataset in `folder` to the new or empty folder `out`. Bad input raises Refusal.

    `model` draws the labels that the dataset does not store: see `parol6_sim.redraw`.
    """
    if (kind := FORMATS.get(format.lower().replace("_", "-"))) is None:
        raise Refusal(f"There is no format '{format}'. {choices(format, FORMATS)}")
    workers = available_cores() if workers is None else workers
    if not 1 <= workers <= MAX_WORKERS:
        raise Refusal(f"Option: workers: give 1 to {MAX_WORKERS}, not {workers}.")
    fractions, out = parse_shares(shares), Path(out).expanduser()
    dataset = open_dataset(Path(folder).expanduser())
    splits = usable_splits(dataset, shares)
    if not len(rows := np.flatnonzero(splits >= 0)):
        raise Refusal(f"{folder}: no pose agrees with its joints. Find out why with parol6 verify.")
    pixels = sum(int(np.prod(record.size)) if record else _JOB_PIXELS for record in dataset.cameras)
    size = max(1, min(_JOB_PIXELS // pixels, _MAX_JOB_SAMPLES))
    jobs = (rows[start : start + size] for start in range(0, len(rows), size))

    with whole_or_absent(out, last=RECORD) as scratch:
        examples, notes = labelled_examples(dataset, kind, model)
        with closing(kind(examples, scratch)) as writer:

            def convert(job: Array) -> list[tuple[str, Any]]:
                named = ((SPLITS[splits[views[0].row]], views) for views in examples.of(job))
                return [(split, writer.convert(e, split)) for split, views in named for e in views]

            images, remarks, done = dict.fromkeys(SPLITS, 0), Counter[str](), 0
            progress(done, len(rows))
            workers = max(1, min(workers, len(rows) // size))
            with closing(_on_workers(convert, jobs, workers)) as results:
                for converted in results:
                    for split, (part, remark) in converted:
                        remarks[remark] += 1
                        if part is not None:
                            writer.add(part, split)
                            images[split] += 1
                    done += len(converted) // len(dataset.cameras)
                    progress(done, len(rows))
            if remarks[NO_ARM] == remarks.total():
                raise Refusal(
                    f"{folder}: the arm shows in no image. Check its cameras and masks with "
                    "parol6 verify."
                )
            filled = [split for split in SPLITS if images[split]]
            writer.finish(filled)
        notes += writer.notes + [f"In {n:,} images {text}." for text, n in remarks.items() if text]
        for code, reason in _LEFT_OUT.items():
            if (left := splits == code).any():
                notes.append(f"Samples are left out because {reason}: {dataset.some(left)}.")
        for split, fraction in zip(SPLITS, fractions, strict=True):
            if fraction and split not in filled:
                notes.append(f"No sample fell into {split}. Use more samples, or a larger share.")
        record = {
            "format": kind.name,
            "dataset": dataset.folder.resolve().name,
            "cameras": [layout.camera_name(n) for n in range(len(dataset.cameras))],
            "shares": dict(zip(SPLITS, fractions.tolist(), strict=True)),
            "images": images,
            "notes": notes,
        }
        (scratch / RECORD).write_text(json.dumps(record, indent=2) + "\n")
    return Export(out, images, notes)


def _on_workers(
    work: Callable[[Array], Any], jobs: Iterable[Array], workers: int
) -> Generator[Any, None, None]:
    """`in_order`, whose own refusal promises that finished work is kept."""
    try:
        yield from in_order(work, jobs, workers)
    except Refusal as refusal:
        if not isinstance(refusal.__cause__, BrokenProcessPool):
            raise
        raise Refusal(
            "A worker was killed, perhaps for lack of memory, so nothing is exported. Run the "
            "same command again, with fewer --workers if it recurs."
        ) from refusal
