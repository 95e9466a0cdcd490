"""The checks of a dataset. Each gives one finding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parol6_capture import layout
from parol6_capture.joint_history import MAX_ERROR_RAD
from parol6_capture.manifest import Promises
from parol6_capture.reader import Dataset
from parol6_capture.verification.annotations import check_annotations
from parol6_capture.verification.files import check_files
from parol6_capture.verification.images import check_framing, check_label_images
from parol6_core.arm.urdf import load_chain
from parol6_core.findings import Check
from parol6_core.poses import Array, difference, from_xyz_quat

# Above what single precision and the maker's rounded right angles cost.
POSITION_TOLERANCE_M = 1e-5
ANGLE_TOLERANCE_RAD = 1e-4
_FEWEST_DECIMALS = 4  # Rounding excuses no more error than it does at four decimals.
_BATCH = 2000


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
        *check_files(dataset),
        _labels(dataset, errors),
        _quaternions(dataset),
        *_limits(dataset, promises),
        *check_framing(dataset, promises),
        *(check_annotations if dataset.annotated else check_label_images)(dataset),
        *_timing(dataset),
        *_calibration(dataset),
    ]


def _rows(dataset: Dataset) -> Check:
    total = len(dataset)
    if total == 0:
        return Check("Rows", "fail", "The table has no samples.")
    repeated = np.ones(total, bool)
    repeated[np.unique(dataset.ids, return_index=True)[1]] = False
    if repeated.any():
        return Check("Rows", "fail", f"An id is used again in {dataset.some(repeated)}.")
    if dataset.manifest:
        counts = dataset.manifest.counts
        if total < counts.samples or total > (counts.requested or total):
            detail = f"The table has {total:,} samples, and the manifest {counts.samples:,}."
            return Check("Rows", "fail", detail)
        if total < (counts.requested or total):
            detail = f"Unfinished: {total:,} of {counts.requested:,}. The same command resumes it."
            return Check("Rows", "note", detail)
    return Check("Rows", "pass", f"{total:,} samples, each with its own id.")


def _labels(dataset: Dataset, errors: LabelErrors) -> Check:
    mm, degrees = errors.distance.max(initial=0) * 1000, np.degrees(errors.angle.max(initial=0))
    worst = f"{mm:.3g} mm and {degrees:.3g}°"
    if not errors.wrong.any():
        return Check("Labels", "pass", f"Every pose agrees with its joints, within {worst}.")
    detail = f"Pose and joints disagree in {dataset.some(errors.wrong)}, by up to {worst}."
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
        return Check("Quaternions", "fail", f"The length is not 1 in {dataset.some(wrong)}.")
    return Check("Quaternions", "pass", "All have length 1.")


def _limits(dataset: Dataset, promises: Promises) -> Iterator[Check]:
    slack = 1e-9 + rounding(dataset)
    if promises.limits_rad:
        lower, upper = np.transpose(promises.limits_rad)
        outside = ((dataset.q < lower - slack) | (dataset.q > upper + slack)).any(axis=1)
        if outside.any():
            detail = f"Joints lie outside the promised ranges in {dataset.some(outside)}."
            yield Check("Limits", "fail", detail)
        else:
            yield Check("Limits", "pass", "All joints lie inside the promised ranges.")
    beyond = ~load_chain().within_limits(dataset.q, slack)
    if beyond.any():
        yield Check("Reach", "note", f"The real arm cannot reach {dataset.some(beyond)}.")
    elif not promises.limits_rad:
        yield Check("Reach", "note", "All joints lie inside the real arm's limits.")


def _calibration(dataset: Dataset) -> Iterator[Check]:
    manifest = dataset.manifest
    if manifest and manifest.spoiled:
        yield Check("Calibration", "fail", manifest.spoiled)
    elif manifest and manifest.calibration:
        yield Check("Calibration", "note", f"The labels include {manifest.calibration.name}.")


def _timing(dataset: Dataset) -> Iterator[Check]:
    """In a capture, each image has labels of its own time, and the table has the first camera's."""
    if dataset.shots is None or len(dataset) == 0:
        return
    own = [dataset.at_camera(camera) for camera in range(len(dataset.cameras))]
    wrong = np.any([label_errors(labels).wrong for labels in own], axis=0)
    wrong |= np.abs(own[0].q - dataset.q).max(axis=1) > 2 * rounding(dataset) + 1e-9
    if wrong.any():
        yield Check(
            "Timing",
            "fail",
            f"A camera's own labels are missing or wrong in {dataset.some(wrong)}.",
        )
        return
    gap = 1000 * max(
        np.abs(shots[:, layout.SHOT_COLUMNS.index("gap_s")]).max() for shots in dataset.shots
    )
    motion = max(np.abs(labels.q - dataset.q).max() for labels in own)
    detail = f"The cameras are up to {gap:.1f} ms and {np.degrees(motion):.2f}° of motion apart."
    if motion > MAX_ERROR_RAD:
        yield Check("Timing", "note", f"{detail} Take each image's labels from its camN.csv.")
    else:
        yield Check("Timing", "pass", detail)
