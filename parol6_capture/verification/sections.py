"""The tables and pictures of a dataset's report."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from parol6_capture import layout
from parol6_capture.overlay import ANNOTATION_KEY, labelled_image
from parol6_capture.reader import Dataset
from parol6_capture.verification.checks import LabelErrors
from parol6_core.arm.body import GEOMETRIES
from parol6_core.arm.kinematics import JOINT_COLUMNS
from parol6_core.arm.urdf import load_chain
from parol6_core.errors import Refusal
from parol6_core.report import INK, WARNING, Picture, Section

_SHEET_SAMPLES, _SHEET_CAMERAS, _TILE_WIDTH = 6, 6, 480
_CLOUD_POINTS = 10_000
_WORST_ROWS = 20


def sections(dataset: Dataset, errors: LabelErrors) -> Iterator[Section]:
    yield _about(dataset)
    if dataset.manifest and (frames := dataset.manifest.counts.frames):
        reasons = list(dict.fromkeys(reason for counts in frames.values() for reason in counts))
        table = [[topic, *(f"{n.get(r, 0):,}" for r in reasons)] for topic, n in frames.items()]
        yield Section("Frames", "What became of each topic's frames.", [["", *reasons], *table])
    if len(dataset) == 0:
        return
    if errors.wrong.any():
        yield _wrong_labels(dataset, errors)
    rows = np.unique(np.linspace(0, len(dataset) - 1, _SHEET_SAMPLES).astype(int))
    text = (
        "The axes are the labelled pose of L6 (x red, y green, z blue; the tool points along -z). "
        "The orange line joins the joints, and a magenta dot is a calibrated TCP. A camera whose "
        "pose is unknown gets no drawing."
    )
    text = ANNOTATION_KEY if dataset.annotated else text
    yield Section("Contact sheet", text, pictures=_sheet(dataset, rows), pictures_per_row=3)
    yield _statistics(dataset)
    yield _histograms(dataset)
    yield _workspace(dataset, errors)


def _about(dataset: Dataset) -> Section:
    manifest = dataset.manifest
    text = "There is no manifest, so this is read as the published layout, with our kinematics."
    if manifest:
        text = f"{manifest.source.capitalize()}, format {manifest.format}."
        if manifest.geometry:
            name = GEOMETRIES.get(manifest.geometry.name, manifest.geometry.name)
            text += f" Seed {manifest.seed}. Drawn with {name}."
    table = [["Camera", "Size", "fx, fy", "cx, cy", "Position (m)"]]
    for index, record in enumerate(dataset.cameras):
        cells = ["in camN.csv" if dataset.annotated else "unknown"] * 4
        if record:
            cells[0] = "{} x {}".format(*record.size)
        if record and (c := record.intrinsics):
            cells[1:3] = f"{c.fx:.2f}, {c.fy:.2f}", f"{c.cx:g}, {c.cy:g}"
        if record and record.pose:
            cells[3] = ", ".join(f"{value:g}" for value in record.pose[:3])
        if record and record.pose_in_tool0:
            cells[3] = ", ".join(f"{value:g}" for value in record.pose_in_tool0[:3]) + " in tool0"
        table.append([layout.camera_name(index), *cells])
    return Section("Dataset", text, table)


def _wrong_labels(dataset: Dataset, errors: LabelErrors) -> Section:
    wrong = np.flatnonzero(errors.wrong)
    worst = wrong[np.argsort(-(errors.distance + 0.1 * errors.angle)[wrong])[:_WORST_ROWS]]
    table = [["id", "Position off by (mm)", "Orientation off by (°)"]] + [
        [f"{i:.10g}", f"{1000 * distance:.3f}", f"{np.degrees(angle):.3f}"]
        for i, distance, angle in zip(
            dataset.ids[worst], errors.distance[worst], errors.angle[worst], strict=True
        )
    ]
    text = f"The worst {len(worst)} of {len(wrong):,}, and the images of the very worst."
    return Section("Wrong labels", text, table, _sheet(dataset, worst[:1]), pictures_per_row=3)


def _sheet(dataset: Dataset, rows: Sequence[int] | np.ndarray) -> list[Picture]:
    pictures = []
    for row in rows:
        for camera in range(min(len(dataset.cameras), _SHEET_CAMERAS)):
            image = None
            with suppress(Refusal):  # The checks have named what is wrong with its labels.
                image = labelled_image(dataset, row, camera, _TILE_WIDTH)
            if image is not None:
                caption = f"id {dataset.ids[row]:.10g}, {layout.camera_name(camera)}"
                pictures.append(Picture.of_image(image, caption))
    return pictures


def _columns(dataset: Dataset) -> dict[str, np.ndarray]:
    names = [f"{name} (rad)" for name in JOINT_COLUMNS] + [f"{axis} (m)" for axis in "xyz"]
    return dict(zip(names, np.hstack([dataset.q, dataset.poses[:, :3]]).T, strict=True))


def _statistics(dataset: Dataset) -> Section:
    table = [["", "Minimum", "Maximum", "Mean", "Standard deviation"]] + [
        [name, *(f"{value:.4f}" for value in (v.min(), v.max(), v.mean(), v.std()))]
        for name, v in _columns(dataset).items()
    ]
    return Section("Statistics", table=table)


def _histograms(dataset: Dataset) -> Section:
    figure = Figure(figsize=(11, 6.5))
    figure.subplots_adjust(0.05, 0.08, 0.99, 0.99, wspace=0.2, hspace=0.4)
    axes = figure.subplots(3, 3).ravel()
    for plot, (name, values) in zip(axes, _columns(dataset).items(), strict=True):
        span = (values.min() - 1e-6, values.max() + 1e-6)
        plot.stairs(*np.histogram(values, 40, span), fill=True, color=INK)
        plot.set_xlabel(name)
    for plot, limits in zip(axes, load_chain().limits, strict=False):
        for limit in limits:
            plot.axvline(limit, color=WARNING, linestyle="--", linewidth=1)
    text = "Dashed lines are the real arm's limits."
    return Section("Histograms", text, pictures=[Picture.of(figure)])


def _workspace(dataset: Dataset, errors: LabelErrors) -> Section:
    shown = slice(None, None, -(-len(dataset) // _CLOUD_POINTS))
    points, wrong = dataset.poses[shown, :3], errors.wrong[shown]
    figure = Figure(figsize=(11, 4))
    figure.subplots_adjust(0.07, 0.13, 0.99, 0.98, wspace=0.3)
    for plot, (a, b) in zip(figure.subplots(1, 3), [(0, 1), (0, 2), (1, 2)], strict=True):
        plot.plot(points[:, a], points[:, b], ".", color=INK, markersize=2, alpha=0.4)
        plot.plot(points[wrong, a], points[wrong, b], ".", color=WARNING, markersize=3)
        plot.set(xlabel=f"{'xyz'[a]} (m)", ylabel=f"{'xyz'[b]} (m)")
        plot.set_aspect("equal", adjustable="datalim")
    text = "The origin of L6, from above and from two sides."
    text += " Wrong labels are red." if wrong.any() else ""
    return Section("Workspace", text, pictures=[Picture.of(figure)])
