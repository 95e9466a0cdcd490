"""Each detector's mAP on the bench: python -m benchmarks.detection DETECTOR [SCENES]

DETECTOR is depth, names (OWL-ViT with masks from depth) or sam (OWL-ViT with masks from SAM).
SCENES is the number for each mode and count of objects.
"""

import sys
import time
from collections import Counter
from itertools import product

import numpy as np
import supervision as sv
from supervision.metrics import MeanAveragePrecision, MetricTarget

from benchmarks.picking import CLUTTER
from benchmarks.processes import row
from benchmarks.sessions import MODES
from parol6_core.guard import Guard, GuardedArm
from parol6_sim.cell.bench import FIRST_ITEM_LABEL, Bench
from parol6_sim.cell.items import COLORS, KINDS
from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.networks import DEFAULT_SEGMENTER
from parol6_tasks.pick.picker import Picker
from parol6_tasks.pick.vocabulary import detector_for

FIRST_SCENE, FIRST_CELL = 100_000, 1000
NAMES = [f"{color} {kind}" for color, kind in product(COLORS, KINDS)]
ABSENT = ["cup", "screwdriver", "apple", "phone", "orange box", "white cylinder"]
TARGETS = {"masks": MetricTarget.MASKS, "oriented boxes": MetricTarget.ORIENTED_BOUNDING_BOXES}


def detections(objects: list[Found], top, named: bool) -> sv.Detections:
    """At the tabletop's size, at which the detectors answer."""
    masks = np.zeros((len(objects), *top.z.shape), bool)
    for mask, found in zip(masks, objects, strict=True):
        mask[found.rows, found.columns] = True
    boxes = np.array([found.box for found in objects], np.float32).reshape(-1, 4, 2)
    return sv.Detections(
        sv.mask_to_xyxy(masks).astype(float),
        masks,
        np.array([found.score for found in objects]),
        np.array([(NAMES + ABSENT).index(found.name) if named else 0 for found in objects], int),
        data={"xyxyxyxy": boxes},
    )


def scene(mode: str, number: int, count: int, detector):
    """The tabletop, the objects as the picker sees them, and the true ones."""
    bench = Bench(mode, FIRST_CELL + number % 10)
    bench.scatter(FIRST_SCENE + 10_000 * MODES.index(mode) + 1000 * (count > 1) + number, count)
    guard = Guard(bench.sim.body, bench.sim.cell, truth := bench.sim.truth())
    survey = Picker(GuardedArm(bench, guard), bench, truth, detector=detector).look().survey
    labels = bench.frame().mask[:: survey.top.step, :: survey.top.step]
    true = [
        Found(*np.nonzero(labels == label), 1.0, item.name)
        for label, item in enumerate(bench.items.values(), FIRST_ITEM_LABEL)
        if (labels == label).any()
    ]
    return survey.top, survey.objects, true


def verdicts(found: sv.Detections, true: sv.Detections) -> Counter:
    """Of named detections: is the object that each one covers most the one that it names?"""
    tally = Counter(objects=len(true))
    for mask, name in zip(found.mask, found.class_id, strict=True):
        real = true.class_id[(true.mask & mask).sum(axis=(1, 2)).argmax()]
        fault = "wrong kind" if real // len(KINDS) == name // len(KINDS) else "wrong colour"
        tally["absent" if name >= len(NAMES) else "right" if real == name else fault] += 1
    return tally


def main(kind: str = "depth", scenes: str = "25") -> None:
    named, seconds = kind != "depth", []
    segmenter = DEFAULT_SEGMENTER if kind == "sam" else None
    detector = detector_for(",".join(NAMES + ABSENT) if named else None, None, segmenter)

    def timed(top):
        start = time.process_time()
        objects = detector(top)
        seconds.append(time.process_time() - start)
        return objects

    pairs = {}
    for mode, count, number in product(MODES, (1, CLUTTER), range(int(scenes))):
        top, *lists = scene(mode, number, count, timed)
        pairs.setdefault(f"{mode}, {count}", []).append([detections(o, top, named) for o in lists])
    pairs["all"] = [pair for group in pairs.values() for pair in group]
    for (name, group), (label, target) in product(pairs.items(), TARGETS.items()):
        metric = MeanAveragePrecision(target).update(*map(list, zip(*group, strict=True)))
        result = metric.compute()
        row(f"{name}, {label}: mAP50, mAP50-95", f"{result.map50:.2f}, {result.map50_95:.2f}")
    if named:
        tally = sum((verdicts(*pair) for pair in pairs["all"]), Counter())
        row("Names", ", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    row("CPU time a frame, median", f"{1000 * np.median(seconds):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
