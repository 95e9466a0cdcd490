"""The checks of a dataset. Each gives one finding."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parol6_capture import layout
from parol6_capture.manifest import CameraRecord, Promises
from parol6_capture.png import PngHeader, inspect_png
from parol6_capture.reader import Dataset
from parol6_core.arm.urdf import load_chain
from parol6_core.poses import Array, difference, from_xyz_quat, inverse, transform
from parol6_core.report import Check

# Above what single precision and the maker's rounded right angles cost.
POSITION_TOLERANCE_M = 1e-5
ANGLE_TOLERANCE_RAD = 1e-4
_FEWEST_DECIMALS = 4  # Rounding excuses no more error than it does at four decimals.
_WRIST_RADIUS_M = 0.01  # A ball this large around L6's origin lies inside the wrist.
_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class LabelErrors:
    """For each row, how far its label lies from the pose that its joints give."""

    distance: Array
    angle: Array
    wrong: Array


def rounding(dataset: Dataset) -> float:
    """The most by which a value in the table may have been rounded."""
    return 0.5 * 10.0 ** -max(dataset.decimals, _FEWEST_DECIMALS)


def label_errors(dataset: Dataset) -> LabelErrors:
    distance, angle = np.zeros((2, len(dataset)))
    for start in range(0, len(dataset), _BATCH):
        rows = slice(start, start + _BATCH)
        labels = np.clip(dataset.poses[rows], -1e9, 1e9)
        empty = np.linalg.norm(labels[:, 3:], axis=1) < 1e-9
        labels[empty, 6] = 1.0
        errors = difference(dataset.chain.forward(dataset.q[rows]), from_xyz_quat(labels))
        distance[rows], angle[rows] = errors[0], np.where(empty, np.pi, errors[1])
    wrong = distance > POSITION_TOLERANCE_M + 3 * rounding(dataset)
    wrong |= angle > ANGLE_TOLERANCE_RAD + 10 * rounding(dataset)
    return LabelErrors(distance, angle, wrong)


def run_checks(dataset: Dataset, errors: LabelErrors) -> list[Check]:
    promises = dataset.manifest.promises if dataset.manifest else Promises()
    return [
        _rows(dataset),
        *_files(dataset),
        _labels(dataset, errors),
        _quaternions(dataset),
        *_limits(dataset, promises),
        *_framing(dataset, promises),
        *_masks(dataset),
    ]


def _some(dataset: Dataset, rows: Array) -> str:
    """How many rows, and the first few ids."""
    ids = dataset.ids[rows]
    listed = ", ".join(f"{i:.10g}" for i in ids[:5]) + (", ..." if len(ids) > 5 else "")
    return f"{len(ids):,} of {len(dataset):,} ({len(ids) / len(dataset):.1%}; id {listed})"


def _rows(dataset: Dataset) -> Check:
    total = len(dataset)
    if total == 0:
        return Check("Rows", "fail", "The table has no samples.")
    repeated = np.ones(total, bool)
    repeated[np.unique(dataset.ids, return_index=True)[1]] = False
    if repeated.any():
        return Check("Rows", "fail", f"An id is used again in {_some(dataset, repeated)}.")
    if dataset.manifest:
        counts = dataset.manifest.counts
        if total < counts.samples or total > (counts.requested or total):
            detail = f"The table has {total:,} samples, and the manifest {counts.samples:,}."
            return Check("Rows", "fail", detail)
        if total < (counts.requested or total):
            detail = f"Unfinished: {total:,} of {counts.requested:,}. The same command resumes it."
            return Check("Rows", "note", detail)
    return Check("Rows", "pass", f"{total:,} samples, each with its own id.")


def _files(dataset: Dataset) -> Iterator[Check]:
    faults, unnamed = [], 0
    for stream in dataset.streams:
        names, record = dataset.names[stream.camera], dataset.cameras[stream.camera]
        size = record and (record.intrinsics.width, record.intrinsics.height)
        bits = 16 if stream.kind == "depth" else 8
        for row, sample in enumerate(dataset.ids.tolist()):
            header = _header(dataset.path(row, stream))
            if isinstance(header, str):
                problem = header
            elif header != (*(size := size or header[:2]), bits):
                problem = "is {} x {} with {} bits, not {} x {} with {}".format(
                    *header, *size, bits
                )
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


def _header(path: str) -> PngHeader | str:
    """A PNG file's header, or what is wrong with the file."""
    try:
        with open(path, "rb") as file:
            return inspect_png(file.read()) or "is damaged or not a PNG file"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"


def _labels(dataset: Dataset, errors: LabelErrors) -> Check:
    mm, degrees = errors.distance.max(initial=0) * 1000, np.degrees(errors.angle.max(initial=0))
    worst = f"{mm:.3g} mm and {degrees:.3g}°"
    if not errors.wrong.any():
        return Check("Labels", "pass", f"Every pose agrees with its joints, within {worst}.")
    detail = f"Pose and joints disagree in {_some(dataset, errors.wrong)}, by up to {worst}."
    if np.abs(dataset.q).max() > 4 * np.pi:
        detail += " The joints seem to be in degrees; they must be in radians."
    elif np.abs(dataset.poses[:, :3]).max() > 10:
        detail += " The positions seem to be in millimetres; they must be in metres."
    elif dataset.decimals < _FEWEST_DECIMALS:
        detail += f" The table was saved with only {dataset.decimals} decimals."
    return Check("Labels", "fail", detail)


def _quaternions(dataset: Dataset) -> Check:
    norms = np.linalg.norm(np.clip(dataset.poses[:, 3:], -2, 2), axis=1)
    wrong = np.abs(norms - 1) > 1e-6 + 2 * rounding(dataset)
    if wrong.any():
        return Check("Quaternions", "fail", f"The length is not 1 in {_some(dataset, wrong)}.")
    return Check("Quaternions", "pass", "All have length 1.")


def _limits(dataset: Dataset, promises: Promises) -> Iterator[Check]:
    slack = 1e-9 + rounding(dataset)
    if promises.limits_rad:
        lower, upper = np.transpose(promises.limits_rad)
        outside = ((dataset.q < lower - slack) | (dataset.q > upper + slack)).any(axis=1)
        if outside.any():
            detail = f"Joints lie outside the promised ranges in {_some(dataset, outside)}."
            yield Check("Limits", "fail", detail)
        else:
            yield Check("Limits", "pass", "All joints lie inside the promised ranges.")
    beyond = ~load_chain().within_limits(dataset.q, slack)
    if beyond.any():
        yield Check("Reach", "note", f"The real arm cannot reach {_some(dataset, beyond)}.")
    elif not promises.limits_rad:
        yield Check("Reach", "note", "All joints lie inside the real arm's limits.")


def _wrists(dataset: Dataset, record: CameraRecord) -> Array:
    """The labelled origin of L6 in a camera's frame."""
    return transform(inverse(from_xyz_quat(record.pose)), dataset.poses[:, :3])


def _framing(dataset: Dataset, promises: Promises) -> Iterator[Check]:
    outside = {
        layout.camera_name(index): record.intrinsics.margin(_wrists(dataset, record)) < 0
        for index, record in enumerate(dataset.cameras)
        if record
    }
    for name, rows in outside.items():
        if rows.any():
            detail = f"The wrist is outside {name} in {_some(dataset, rows)}."
            yield Check("Framing", "fail" if name in promises.wrist_in_frame else "note", detail)
    if inside := [name for name, rows in outside.items() if not rows.any()]:
        promised = set(inside) & set(promises.wrist_in_frame)
        detail = f"The wrist is inside {', '.join(inside)} in every sample."
        yield Check("Framing", "pass" if promised else "note", detail)


def _masks(dataset: Dataset) -> Iterator[Check]:
    """The pixel where the label puts the wrist must show the arm."""
    manifest = dataset.manifest
    if not (manifest and "mask" in manifest.labels and manifest.geometry):
        return
    if manifest.geometry.name == "custom":  # Its wrist may be hollow.
        return
    wrong = np.zeros(len(dataset), bool)
    for index, record in enumerate(manifest.cameras):
        camera, wrists = record.intrinsics, _wrists(dataset, record)
        settings = manifest.config.get("cameras", {}).get(layout.camera_name(index), {})
        z = wrists[:, 2]
        judged = (camera.margin(wrists) > 0) & (dataset.poses[:, 2] > _WRIST_RADIUS_M)
        judged &= (z > settings.get("near_m", 0) + 0.1) & (z < settings.get("far_m", np.inf))
        judged &= min(camera.fx, camera.fy) * _WRIST_RADIUS_M > z
        pixels = np.rint(camera.project(wrists[judged])).astype(int).tolist()
        for row, (u, v) in zip(np.flatnonzero(judged).tolist(), pixels, strict=True):
            mask = dataset.image(row, index, "mask")
            # The arm has bolt holes, so one pixel alone proves nothing.
            wrong[row] |= (
                mask is not None and not mask[max(v - 1, 0) : v + 2, max(u - 1, 0) : u + 2].any()
            )
    if wrong.any():
        detail = f"The mask shows no arm at the labelled wrist in {_some(dataset, wrong)}."
        yield Check("Masks", "fail", detail)
    else:
        yield Check("Masks", "pass", "The masks show the arm wherever the labels put the wrist.")
