"""A fixed camera as a configuration file describes it."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator, model_validator

from parol6_core.camera import Camera, View
from parol6_core.files import packaged, read_yaml
from parol6_core.poses import look_at
from parol6_core.schema import Schema, Vector

MAX_SIDE_PX = 4096
MAX_DISTANCE_M = 20.0
MAX_DEPTH_M = 65.0  # Depth images hold millimetres in 16 bits.
LENS_KEYS = ("hfov_deg", "fx", "fy", "k")

Side = Annotated[int, Field(ge=16, le=MAX_SIDE_PX)]


class CameraSettings(Schema):
    """Give the lens as `hfov_deg`, as `fx` and `fy`, or as `k`."""

    position_m: Vector
    look_at_m: Vector = (0.0, 0.0, 0.2)
    up: Vector = (0.0, 0.0, 1.0)
    width: Side = 320
    height: Side = 240
    hfov_deg: float | None = None
    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    k: Annotated[list[float], Field(min_length=9, max_length=9)] | None = None
    near_m: Annotated[float, Field(ge=0.001, le=MAX_DISTANCE_M)] = 0.1
    far_m: Annotated[float, Field(le=MAX_DEPTH_M)] = 20.0

    @field_validator("position_m", "look_at_m")
    @classmethod
    def _in_metres(cls, point: Vector) -> Vector:
        if math.hypot(*point) > MAX_DISTANCE_M:
            raise ValueError(
                f"{list(point)} is more than {MAX_DISTANCE_M:g} m from the base. "
                "Give metres, not millimetres or centimetres."
            )
        return point

    @field_validator("hfov_deg")
    @classmethod
    def _in_degrees(cls, angle: float | None) -> float | None:
        if angle is not None and not math.pi < angle <= 160:
            raise ValueError(
                f"{angle:g} is not above 3.14 and at most 160. Give degrees, not radians, "
                "or give fx for a longer lens."
            )
        return angle

    @field_validator("k", mode="before")
    @classmethod
    def _rows_or_flat(cls, k: Any) -> Any:
        if isinstance(k, list) and all(isinstance(row, list) for row in k):
            return [value for row in k for value in row]
        return k

    @model_validator(mode="after")
    def _has_one_lens(self) -> "CameraSettings":
        focal = self.fx is not None or self.fy is not None
        if sum([self.hfov_deg is not None, focal, self.k is not None]) > 1:
            raise ValueError("the lens is given twice. Keep one of hfov_deg, fx and fy, or k.")
        if self.k is not None:
            if self.cx is not None or self.cy is not None:
                raise ValueError("k already holds the principal point. Remove cx and cy.")
            if [self.k[i] for i in (1, 3, 6, 7, 8)] != [0, 0, 0, 0, 1]:
                raise ValueError("k must read [fx, 0, cx, 0, fy, cy, 0, 0, 1], row by row.")
        centred = self.k is None and self.cx is None and self.cy is None
        if not centred and not {"width", "height"} <= self.model_fields_set:
            raise ValueError("a principal point holds for one size. Give width and height with it.")
        c = self.camera
        for name, f, side in (("fx", c.fx, c.width), ("fy", c.fy, c.height)):
            if not side / 12 <= f <= side * 1000:
                raise ValueError(
                    f"{name} = {f:g} is no pinhole lens for {side} pixels. "
                    "Give the focal length in pixels, not millimetres."
                )
        if not (1 < c.cx < c.width - 1 and 1 < c.cy < c.height - 1):
            raise ValueError(
                f"the principal point cx, cy = {c.cx:g}, {c.cy:g} is not inside the "
                f"{c.width} x {c.height} image. Give it in pixels, with the width and height "
                "that it was measured at."
            )
        return self

    @model_validator(mode="after")
    def _has_a_view(self) -> "CameraSettings":
        if self.position_m[2] <= 0:
            raise ValueError("position_m is at or under the floor. Give it a z above 0.")
        if self.far_m <= self.near_m:
            raise ValueError("far_m is not beyond near_m. Raise far_m.")
        forward = np.subtract(self.look_at_m, self.position_m)
        if np.linalg.norm(forward) < 1e-6:
            raise ValueError("look_at_m equals position_m. Aim the camera at another point.")
        across = np.linalg.norm(np.cross(forward, self.up))
        if across <= 1e-3 * np.linalg.norm(forward) * np.linalg.norm(self.up):
            other = [0, 1, 0] if abs(forward[2]) > abs(forward[1]) else [0, 0, 1]
            raise ValueError(
                f"the camera looks along its own up vector {list(self.up)}, which leaves its "
                f"roll undefined. Set up: {other}."
            )
        return self

    @property
    def camera(self) -> Camera:
        if self.k is not None:
            return Camera(self.width, self.height, self.k[0], self.k[4], self.k[2], self.k[5])
        focal = [f for f in (self.fx, self.fy) if f is not None]
        focal = focal or [self.width / 2 / math.tan(math.radians(self.hfov_deg or 60) / 2)]
        cx = self.width / 2 if self.cx is None else self.cx
        cy = self.height / 2 if self.cy is None else self.cy
        return Camera(self.width, self.height, focal[0], focal[-1], cx, cy)

    @property
    def view(self) -> View:
        T_base_camera = look_at(self.position_m, self.look_at_m, self.up)
        return View(self.camera, T_base_camera, self.near_m, self.far_m)

    def resolved(self) -> "CameraSettings":
        """The same camera with its lens spelled out as fx, fy, cx and cy."""
        lens = {
            key: getattr(self.camera, key) for key in ("width", "height", "fx", "fy", "cx", "cy")
        }
        return self.model_copy(update=lens | {"hfov_deg": None, "k": None})


def published_cameras() -> list[CameraSettings]:
    """The three cameras of the published dataset, which are also our default."""
    cameras = read_yaml(packaged("config/default.yaml"))["cameras"]
    return [CameraSettings(**settings) for settings in cameras.values()]
