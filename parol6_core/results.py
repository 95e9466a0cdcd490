"""Calibration results: the files that the calibration writes and everything else reads."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, read_yaml, to_yaml
from parol6_core.poses import Array, from_xyz_quat, to_xyz_quat, transform
from parol6_core.schema import Schema, Vector, checked

FORMAT = 1
_KNOWN_ZERO_RAD = np.radians(0.25)  # Half of what a zero that did not show is allowed.
_SAME_ZERO_RAD = np.radians(0.1)

Mode = Literal["eye_in_hand", "eye_to_hand"]
Six = Annotated[list[float], Field(min_length=6, max_length=6)]
Loaded = TypeVar("Loaded", bound="Result")


class Placement(Schema):
    """The pose of `child` in `parent`. Sigmas are along and about the parent's axes."""

    parent: str
    child: str
    xyz: Vector
    quat_xyzw: tuple[float, float, float, float]
    sigma_m: Vector | None = None
    sigma_rad: Vector | None = None

    @classmethod
    def of(cls, parent: str, child: str, T: Array, sigma: Array) -> "Placement":
        row, spread = to_xyz_quat(T).round(9).tolist(), sigma.round(9).tolist()
        pose = {
            "xyz": row[:3],
            "quat_xyzw": row[3:],
            "sigma_m": spread[:3],
            "sigma_rad": spread[3:],
        }
        return cls(parent=parent, child=child, **pose)

    @property
    def T(self) -> Array:
        return from_xyz_quat([*self.xyz, *self.quat_xyzw])


class Intrinsics(Schema):
    width: int
    height: int
    k: Annotated[list[float], Field(min_length=9, max_length=9)]
    d: list[float]
    model: str = "plumb_bob"

    @classmethod
    def of(cls, camera: Camera) -> "Intrinsics":
        k, d = camera.K.ravel().tolist(), list(camera.coefficients)
        return cls(width=camera.width, height=camera.height, k=k, d=d, model=camera.model)

    @property
    def camera(self) -> Camera:
        fx, _, cx, _, fy, cy = self.k[:6]
        return Camera(self.width, self.height, fx, fy, cx, cy, tuple(self.d), self.model)


class HeldOut(Schema):
    """The error on each view or touch when it is predicted from all the others."""

    rms_px: float | None = None
    rms_mm: float | None = None


class Result(Schema):
    format: int = FORMAT

    def text(self) -> str:
        return to_yaml(self.model_dump(mode="json", exclude_none=True))

    @classmethod
    def read(cls: type[Loaded], path: StrPath) -> Loaded:
        content = read_yaml(Path(path))
        if isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise Refusal(f"{path} is from a later release. Upgrade parol6_sim.")
        return checked(cls, content, path)


class HandEyeResult(Result):
    mode: Mode
    camera: Placement
    target: Placement
    intrinsics: Intrinsics | None = None
    target_scale: float = 1.0
    joint_offsets_rad: Six = Field(default=[0.0] * 6)
    """True = reported + offset. Those of J1 and J6 are folded into the two transforms."""
    joint_offsets_sigma_rad: Six | None = None
    """Absent where the offsets could not be measured, because the session had no joint angles."""
    held_out: HeldOut = Field(default_factory=HeldOut)
    outliers: list[int] = Field(default_factory=list)
    """Rows of poses.csv, counted from 0."""
    left_out: dict[int, str] = Field(default_factory=dict)
    fitted: list[str] = Field(default_factory=list)
    verdict: str = ""

    @property
    def knows_joint_zeros(self) -> bool:
        """Whether they were measured well enough to let the arm near things."""
        sigmas = self.joint_offsets_sigma_rad
        return sigmas is not None and bool(max(sigmas) < _KNOWN_ZERO_RAD)

    @property
    def lens(self) -> Camera | None:
        """None if the session had no images."""
        return self.intrinsics.camera if self.intrinsics else None

    def lens_or(self, stated: Camera | None) -> Camera:
        """The calibrated lens, or else the one that the device states."""
        if (lens := self.lens or stated) is None:
            raise Refusal("The lens is unknown. Give a calibration that was solved from images.")
        return lens

    def T_base_camera(self, T_base_tool: ArrayLike | None = None) -> Array:
        """The optical frame in the base. A wrist camera needs the flange's pose at that moment."""
        if self.mode == "eye_to_hand":
            return self.camera.T
        if T_base_tool is None:
            raise Refusal("This camera rides on the arm. Give the pose of tool0 with its points.")
        return np.asarray(T_base_tool, float) @ self.camera.T

    def points_to_base(self, points: ArrayLike, T_base_tool: ArrayLike | None = None) -> Array:
        """Points (..., 3) from the camera's optical frame into base_link."""
        return transform(self.T_base_camera(T_base_tool), points)

    def true_joints(self, reported: ArrayLike) -> Array:
        return np.asarray(reported, float) + self.joint_offsets_rad


class Tip(Schema):
    parent: str = "tool0"
    xyz: Vector
    sigma_m: Vector | None = None


class TcpResult(Result):
    tcp: Tip
    pivot: Vector
    """The touched point, in base_link."""
    rank: int
    condition: float
    joint_offsets_rad: Six | None = None
    """Those that the touches were corrected by. Absent where they had no joint angles."""
    held_out: HeldOut = Field(default_factory=HeldOut)
    outliers: list[int] = Field(default_factory=list)
    verdict: str = ""

    def require_offsets(self, offsets: Array, path: StrPath) -> None:
        """A tip that was solved with other joint zeros has taken up the difference."""
        if self.joint_offsets_rad is None:
            return
        apart = np.abs(offsets - self.joint_offsets_rad)
        if apart.max() > _SAME_ZERO_RAD:
            raise Refusal(
                f"{path} was solved with other joint offsets, by {np.degrees(apart.max()):.2f}° on "
                f"J{apart.argmax() + 1}. Give the hand-eye result that it was solved with, or "
                "calibrate the tip again with this one."
            )
