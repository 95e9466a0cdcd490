"""Check camN.csv: make each annotation again from the joints, its camera and its images."""

from collections.abc import Iterator

import numpy as np

from parol6_capture.annotation import Annotation, annotate
from parol6_capture.reader import Dataset
from parol6_core.camera import Frame
from parol6_core.errors import Refusal
from parol6_core.findings import Check

_METRES, _PIXELS = 1e-5, 0.02
_NOTHING = np.zeros((1, 1), np.uint8)


def check_annotations(dataset: Dataset) -> Iterator[Check]:
    wrong, causes, empty = np.zeros(len(dataset), bool), set(), 0
    try:
        for row in range(len(dataset)):
            for camera in range(len(dataset.cameras)):
                stored = dataset.annotation(row, camera)
                assert stored is not None
                faults = set(_faults(dataset, row, camera, stored))
                wrong[row] |= bool(faults)
                causes |= faults
                empty += bool(np.isnan(stored.box[0]))
    except Refusal as refusal:
        yield Check("Keypoints", "fail", str(refusal))
        return
    if wrong.any():
        detail = f"camN.csv has wrong {', '.join(sorted(causes))} in {dataset.some(wrong)}."
        yield Check("Keypoints", "fail", detail)
    else:
        yield Check("Keypoints", "pass", "camN.csv agrees with the joints and the label images.")
    if empty:
        yield Check("Framing", "note", f"Nothing of the arm shows in {empty:,} images.")


def _faults(dataset: Dataset, row: int, camera: int, stored: Annotation) -> Iterator[str]:
    view, labels = dataset.view(row, camera), dataset.manifest.labels if dataset.manifest else []
    assert view is not None
    shape = view.camera.height, view.camera.width
    images = [
        dataset.image(row, camera, kind) if kind in labels else None for kind in ("depth", "mask")
    ]
    has_depth, has_mask = (image is not None and image.shape == shape for image in images)
    blank = np.zeros(shape, np.uint8)
    depth = images[0] if has_depth else blank
    mask = images[1].astype(np.uint8) if has_mask and images[1] is not None else blank
    links = dataset.chain.link_poses(dataset.q[row])
    made = annotate(dataset.chain, links, view, Frame(_NOTHING, depth, mask))

    def differs(field: str, tolerance: float, rows: object = ...) -> bool:
        ours, theirs = getattr(made, field)[rows], getattr(stored, field)[rows]
        return not ((np.abs(ours - theirs) <= tolerance) | np.isnan(ours) & np.isnan(theirs)).all()

    if differs("points", _METRES) or differs("pixels", _PIXELS, made.states > 0):
        yield "keypoints"
    if any(differs(field, _METRES) for field in ("T_base_camera", "T_camera_links", "T_base_tcp")):
        yield "poses"
    if has_mask and (
        differs("box", _PIXELS) or abs(_area(made) - _area(stored)) > 0.001 * _area(made)
    ):
        yield "boxes"
    # On the very border of a pixel or of a threshold, the table's rounding may tip one state.
    states = (
        made.states != stored.states
        if has_depth and has_mask
        else (made.states > 0) != (stored.states > 0)
    )
    if states.sum() > 1:
        yield "visibility"


def _area(labels: Annotation) -> float:
    """Of the oriented box, whose corners OpenCV's versions give in different orders."""
    sides = np.linalg.norm(np.diff(labels.oriented_box[:3], axis=0), axis=1)
    return float(np.nan_to_num(sides.prod()))
