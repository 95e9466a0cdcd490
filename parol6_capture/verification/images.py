"""Check the images against the labels, at the one point that is always labelled: the wrist."""

from collections.abc import Iterator

import numpy as np

from parol6_capture import layout
from parol6_capture.manifest import Promises
from parol6_capture.reader import Dataset
from parol6_core.camera import View
from parol6_core.findings import Check
from parol6_core.poses import Array, inverse, transform

_WRIST_RADIUS_M = 0.01  # A ball this large around L6's origin lies inside the wrist.
_WRIST_REACH_M = 0.1  # And this one holds all of it.


def _wrists(dataset: Dataset) -> Iterator[tuple[int, View, Array]]:
    """Each known camera's number and view, and the labelled origins of L6 in its frame."""
    for index, record in enumerate(dataset.cameras):
        if record and (view := record.view):
            positions = dataset.at_camera(index).poses[:, :3]
            yield index, view, transform(inverse(view.T_base_camera), positions)


def check_framing(dataset: Dataset, promises: Promises) -> Iterator[Check]:
    outside = {
        layout.camera_name(index): ~view.camera.sees(p)
        | (p[:, 2] < view.near)
        | (p[:, 2] > view.far)
        for index, view, p in _wrists(dataset)
    }
    for name, rows in outside.items():
        if rows.any():
            detail = f"The wrist is outside {name} in {dataset.some(rows)}."
            yield Check("Framing", "fail" if name in promises.wrist_in_frame else "note", detail)
    if inside := [name for name, rows in outside.items() if not rows.any()]:
        promised = set(inside) & set(promises.wrist_in_frame)
        detail = f"The wrist is inside {', '.join(inside)} in every sample."
        yield Check("Framing", "pass" if promised else "note", detail)


def check_label_images(dataset: Dataset) -> Iterator[Check]:
    """Where the label puts the wrist, a mask must show the arm, and depth something as near."""
    manifest = dataset.manifest
    if not (manifest and manifest.geometry) or manifest.geometry.name == "custom":
        return  # An unknown wrist may be hollow.
    for kind in manifest.labels:
        judged, wrong = 0, np.zeros(len(dataset), bool)
        for index, view, wrists in _wrists(dataset):
            camera, z = view.camera, wrists[:, 2]
            clear = camera.sees(wrists) & (dataset.poses[:, 2] > _WRIST_RADIUS_M)
            clear &= (z > view.near + _WRIST_REACH_M) & (z < view.far)
            clear &= min(camera.fx, camera.fy) * _WRIST_RADIUS_M > z
            pixels = np.rint(camera.project(wrists[clear])).astype(int).tolist()
            for row, (u, v) in zip(np.flatnonzero(clear).tolist(), pixels, strict=True):
                if (image := dataset.image(row, index, kind)) is not None:
                    # The arm has bolt holes, so one pixel alone proves nothing.
                    patch = image[max(v - 1, 0) : v + 2, max(u - 1, 0) : u + 2]
                    most = 1000 * (z[row] + _WRIST_RADIUS_M) if kind == "depth" else 7
                    wrong[row] |= not ((patch > 0) & (patch <= most)).any()
                    judged += 1
        name = "Depth" if kind == "depth" else "Masks"
        if wrong.any():
            yield Check(
                name, "fail", f"No arm shows at the labelled wrist in {dataset.some(wrong)}."
            )
        elif judged:
            yield Check(name, "pass", f"The arm shows at the labelled wrist in {judged:,} images.")
