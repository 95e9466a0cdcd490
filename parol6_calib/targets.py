"""The printed targets, and where their points lie.

Frames are OpenCV's. A single marker has its origin at its centre, x right, y up and z out of the
paper. A board has x right, y down and z into the paper, from its top left corner (ChArUco, grids)
or its first point (chessboards, circles).
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import yaml
from pydantic import AfterValidator, Field, model_validator

from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath, read_yaml
from parol6_core.poses import Array, axis_rotation, pose
from parol6_core.schema import Schema, checked, lower_keys

DICTIONARIES = {
    name.upper(): getattr(cv2.aruco, name) for name in dir(cv2.aruco) if name.startswith("DICT_")
}


def _dictionary_name(name: str) -> str:
    name = "DICT_" + name.upper().removeprefix("DICT_")
    if name not in DICTIONARIES:
        raise ValueError(f"unknown dictionary. {choices(name, DICTIONARIES)}")
    return name


def _in_metres(length: float) -> float:
    if not 0.0005 <= length <= 1:
        raise ValueError(f"{length:g} is not 0.0005 to 1. Give metres, such as 0.03 for 30 mm.")
    return length


DictionaryName = Annotated[str, AfterValidator(_dictionary_name)]
Length = Annotated[float, AfterValidator(_in_metres)]
Count = Annotated[int, Field(ge=3, le=50)]


class Marked(Schema):
    dictionary: DictionaryName
    marker_m: Length

    @property
    def codes(self) -> Any:
        return cv2.aruco.getPredefinedDictionary(DICTIONARIES[self.dictionary])

    @property
    def highest_id(self) -> int:
        raise NotImplementedError

    @model_validator(mode="after")
    def _has_enough_codes(self) -> "Marked":
        if self.highest_id >= len(self.codes.bytesList):
            raise ValueError(
                f"{self.dictionary} has no marker {self.highest_id}. Use a larger one."
            )
        return self


class Aruco(Marked):
    type: Literal["aruco"] = "aruco"
    id: Annotated[int, Field(ge=0)]

    @property
    def highest_id(self) -> int:
        return self.id

    def marker_corners(self) -> dict[int, Array]:
        """For each marker, its corners (4, 3), clockwise from its top left."""
        square = np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]])
        return {self.id: square * self.marker_m / 2}


class ArucoGrid(Marked):
    type: Literal["aruco_grid"] = "aruco_grid"
    markers: tuple[Annotated[int, Field(ge=1, le=50)], Annotated[int, Field(ge=1, le=50)]]
    gap_m: Length

    @property
    def highest_id(self) -> int:
        return self.markers[0] * self.markers[1] - 1

    def marker_corners(self) -> dict[int, Array]:
        square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]) * self.marker_m
        return dict(enumerate(lattice(self.markers, self.marker_m + self.gap_m)[:, None] + square))


class Charuco(Marked):
    type: Literal["charuco"] = "charuco"
    squares: tuple[Count, Count]
    square_m: Length
    legacy: bool = False
    """The layout of OpenCV before 4.6, which differs where the rows are even in number."""

    @property
    def highest_id(self) -> int:
        return self.squares[0] * self.squares[1] // 2 - 1

    @model_validator(mode="after")
    def _markers_fit(self) -> "Charuco":
        if self.marker_m >= self.square_m:
            raise ValueError("marker_m is not smaller than square_m. Are they swapped?")
        return self

    @property
    def board(self) -> Any:
        board = cv2.aruco.CharucoBoard(self.squares, self.square_m, self.marker_m, self.codes)
        board.setLegacyPattern(self.legacy)
        return board

    @property
    def points(self) -> Array:
        inner = (self.squares[0] - 1, self.squares[1] - 1)
        return lattice(inner, self.square_m) + np.array([self.square_m, self.square_m, 0])

    def marker_corners(self) -> dict[int, Array]:
        return dict(enumerate(np.array(self.board.getObjPoints(), float).reshape(-1, 4, 3)))


class Chessboard(Schema):
    type: Literal["chessboard"] = "chessboard"
    inner_corners: tuple[Count, Count]
    square_m: Length

    @property
    def points(self) -> Array:
        return lattice(self.inner_corners, self.square_m)


class Circles(Schema):
    type: Literal["circles"] = "circles"
    circles: tuple[Count, Count]
    spacing_m: Length

    @property
    def points(self) -> Array:
        return lattice(self.circles, self.spacing_m)


Target = Aruco | ArucoGrid | Charuco | Chessboard | Circles
_TYPES: dict[str, type[Target]] = {
    "charuco": Charuco,
    "aruco": Aruco,
    "aruco_grid": ArucoGrid,
    "chessboard": Chessboard,
    "circles": Circles,
}
DEFAULT_TARGET = (
    "{type: charuco, squares: [5, 7], square_m: 0.03, marker_m: 0.02, dictionary: DICT_4X4_50}"
)


def lattice(counts: tuple[int, int], step: float) -> Array:
    """Points (columns * rows, 3), row by row."""
    rows, columns = np.mgrid[: counts[1], : counts[0]].reshape(2, -1)
    return step * np.column_stack([columns, rows, np.zeros(len(rows))])


def key_points(target: Target) -> Array:
    """The points (N, 3) that a full view shows."""
    if isinstance(target, Aruco | ArucoGrid):
        return np.concatenate(list(target.marker_corners().values()))
    return target.points


def sheet_corners(target: Target) -> Array:
    """The corners (4, 3) of what must be in view: the ink, and the white that a detector needs."""
    if isinstance(target, Aruco | ArucoGrid):
        border = 0.2 * target.marker_m
    else:
        pitch = target.points[1, 0] - target.points[0, 0]
        border = pitch * {"charuco": 1.0, "chessboard": 1.4, "circles": 0.7}[target.type]
    points = key_points(target)
    (left, top, _), (right, bottom, _) = points.min(axis=0) - border, points.max(axis=0) + border
    return np.array([[left, top, 0], [right, top, 0], [right, bottom, 0], [left, bottom, 0]])


def facing(target: Target) -> Array:
    """The target's turn (4, 4) when it stands upright and square before a camera."""
    return np.diag([1.0, -1, -1, 1]) if isinstance(target, Aruco) else np.eye(4)


def symmetries(target: Target) -> Array:
    """The turns (S, 4, 4) of the target about its centre that a detector cannot tell apart."""
    if isinstance(target, Marked):
        return np.eye(4)[None]
    centre = target.points.mean(axis=0)
    quarters = [0, 1, 2, 3] if np.isclose(centre[0], centre[1]) else [0, 2]
    turns = axis_rotation(np.array([0.0, 0, 1]), np.pi / 2 * np.array(quarters))
    return pose(turns, centre - turns @ centre)


def describe(target: Target) -> str:
    """One line of YAML that `load_target` reads."""
    values = {"type": target.type} | target.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(values, default_flow_style=True, sort_keys=False, width=999).strip()


def parse_target(values: Any, source: object) -> Target:
    if not isinstance(values, dict):
        raise Refusal(f"{source}: target: describe it as {DEFAULT_TARGET}")
    values = lower_keys(values)
    kind = str(values.get("type")).lower()
    if kind not in _TYPES:
        raise Refusal(f"{source}: target.type: '{kind}' is unknown. {choices(kind, _TYPES)}")
    target: Target = checked(_TYPES[kind], values | {"type": kind}, source, "target")
    return target


def load_target(source: StrPath) -> Target:
    """From a line of YAML in braces, a file that holds one, or a session.yaml."""
    if isinstance(source, str) and source.lstrip().startswith("{"):
        try:
            return parse_target(yaml.safe_load(source), "Option")
        except yaml.YAMLError as error:
            raise Refusal(
                f"Option: target: that is not YAML. Write it as {DEFAULT_TARGET}"
            ) from error
    content = lower_keys(read_yaml(Path(source)))
    return parse_target(content.get("target", content), source)
