"""A target as a PDF at true scale."""

import io
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from parol6_calib.outputs import write_outputs
from parol6_calib.targets import (
    Aruco,
    Charuco,
    Chessboard,
    Circles,
    Target,
    describe,
    facing,
    key_points,
)
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath
from parol6_core.poses import Array, pose

PAPERS_MM = {
    "a4": (210, 297),
    "letter": (215.9, 279.4),
    "a3": (297, 420),
    "a2": (420, 594),
    "a1": (594, 841),
    "a0": (841, 1189),
}
_MARGIN_MM, _FOOT_MM = 10, 40
_PICTURE_PX = 1400


def write_board(target: Target, out: StrPath, paper: str = "a4") -> None:
    """The target in the middle of the sheet, over a 100 mm ruler and its description."""
    if Path(out).suffix.lower() != ".pdf":
        raise Refusal(f"{out} is not a PDF file. Give a name that ends in .pdf.")
    if paper.lower() not in PAPERS_MM:
        raise Refusal(f"There is no paper '{paper}'. {choices(paper, PAPERS_MM)}")
    ink = Outline.make_compound_path(*_ink(target))
    extents = ink.get_extents()
    pages = {name: _page(size, extents.width, extents.height) for name, size in PAPERS_MM.items()}
    if (page := pages[paper.lower()]) is None:
        larger = next((f"--paper {name}" for name, fit in pages.items() if fit), "fewer squares")
        raise Refusal(
            f"The target is {extents.width:.0f} x {extents.height:.0f} mm, and does not fit on "
            f"{paper}. Make it smaller, or use {larger}."
        )
    figure = Figure(figsize=(page[0] / 25.4, page[1] / 25.4))
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, page[0]), ylim=(page[1], 0))
    sheet.set_axis_off()
    middle = np.array([page[0], page[1] - _FOOT_MM + _MARGIN_MM]) / 2
    placed = Outline(ink.vertices + middle - extents.get_points().mean(axis=0), ink.codes)
    sheet.add_patch(PathPatch(placed, facecolor="black", linewidth=0, snap=False))
    left, base, marks = page[0] / 2 - 50, page[1] - 24, np.arange(101)
    heights = 1.5 + (marks % 5 == 0) + (marks % 10 == 0)
    sheet.vlines(left + marks, base - heights, base, color="black", linewidth=0.4)
    for mark in marks[::10]:
        sheet.text(left + mark, base + 3, str(mark), ha="center", fontsize=6)
    note = "Print at 100%, not to fit the page. The ruler must measure 100 mm."
    text = f"{note}\n{textwrap.fill('target: ' + describe(target), 140)}"
    sheet.text(page[0] / 2, base + 6, text, ha="center", va="top", fontsize=7)
    content = io.BytesIO()
    figure.savefig(content, format="pdf", metadata={"Creator": "parol6 calibrate board"})
    write_outputs({Path(out): content.getvalue()})


def board_picture(target: Target) -> tuple[Array, tuple[float, float], Array]:
    """The print with a white border: a grey image, its size (m), and its corner in the target."""
    ink = Outline.make_compound_path(*_ink(target))
    low, high = ink.get_extents().get_points()
    per_mm = _PICTURE_PX / (high - low).max()
    border = 0.25 * (high - low).min() if isinstance(target, Aruco) else _MARGIN_MM
    pixels = np.ceil((high - low + 2 * border) * per_mm)
    size = pixels / per_mm
    corner = (low + high - size) / 2
    canvas = FigureCanvasAgg(Figure(figsize=pixels / 128, dpi=128))
    sheet = canvas.figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
    sheet.set_axis_off()
    placed = Outline(ink.vertices - corner, ink.codes)
    sheet.add_patch(PathPatch(placed, facecolor="black", linewidth=0, snap=False))
    canvas.draw()
    centre = pose(np.eye(3), key_points(target).mean(axis=0))
    T_target_sheet = centre @ facing(target) @ pose(np.eye(3), (*(-size / 2000), 0))
    return np.array(canvas.buffer_rgba())[..., 0], tuple(size / 1000), T_target_sheet


def _page(size: tuple[float, float], width: float, height: float) -> tuple[float, float] | None:
    for across, down in (size, size[::-1]):
        if width <= across - 2 * _MARGIN_MM and height <= down - _MARGIN_MM - _FOOT_MM:
            return across, down
    return None


def _square(corner: Array, side: float) -> Outline:
    return Outline(corner + side * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]), closed=True)


def _ink(target: Target) -> list[Outline]:
    """The black shapes, in millimetres, with y down."""
    if isinstance(target, Circles):
        return [Outline.circle(1000 * p[:2], 250 * target.spacing_m) for p in target.points]
    shapes = []
    if isinstance(target, Charuco | Chessboard):
        counts = target.squares if isinstance(target, Charuco) else np.add(target.inner_corners, 1)
        first = int(isinstance(target, Charuco) and target.legacy and counts[1] % 2 == 0)
        side, cells = 1000 * target.square_m, np.argwhere(np.ones(counts))
        shapes += [_square(side * cell, side) for cell in cells if cell.sum() % 2 == first]
    if not isinstance(target, Chessboard):
        width = target.codes.markerSize + 2
        side = 1000 * target.marker_m / width
        for marker, corners in target.marker_corners().items():
            origin = 0 if isinstance(target, Aruco) else 1000 * corners[0, :2]
            black = np.argwhere(target.codes.generateImageMarker(marker, width).T == 0)
            shapes += [_square(origin + side * cell, side) for cell in black]
    return shapes
