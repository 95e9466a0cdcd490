"""The calibration results that label a capture, as its manifest and its bag keep them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import Field

from parol6_capture.joint_history import MAX_ERROR_RAD
from parol6_core import topics
from parol6_core.arm.describe import tool_frames
from parol6_core.arm.kinematics import Chain
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, to_yaml
from parol6_core.poses import Array
from parol6_core.results import HandEyeResult, TcpResult
from parol6_core.schema import Schema, checked


class HandEyeFile(Schema):
    file: str
    result: HandEyeResult


class TcpFile(Schema):
    file: str
    result: TcpResult


class Calibration(Schema):
    """A hand-eye result for each camera or for none, and a TCP result or none."""

    cameras: list[HandEyeFile] = Field(default_factory=list)
    tcp: TcpFile | None = None

    def __bool__(self) -> bool:
        return bool(self.cameras or self.tcp)

    @classmethod
    def parse(cls, text: str) -> "Calibration":
        try:
            return checked(cls, yaml.safe_load(text), topics.CALIBRATION)
        except yaml.YAMLError as error:
            raise Refusal(f"{topics.CALIBRATION} is damaged. Use another bag.") from error

    def text(self) -> str:
        return to_yaml(self.model_dump(mode="json", exclude_none=True))

    def replaced(self, cameras: Sequence[StrPath], tcp: StrPath | None) -> "Calibration":
        """With the results in these files, where any are given, in place of its own."""
        files = [
            HandEyeFile(file=str(path), result=HandEyeResult.read(Path(path).expanduser()))
            for path in cameras
        ]
        tip = self.tcp
        if tcp is not None:
            tip = TcpFile(file=str(tcp), result=TcpResult.read(Path(tcp).expanduser()))
        results = Calibration(cameras=files or self.cameras, tcp=tip)
        if tip:
            tip.result.require_offsets(results.offsets, tip.file)
        return results

    @property
    def name(self) -> str:
        return ", ".join(entry.file for entry in (*self.cameras, self.tcp) if entry) or "none"

    @property
    def content(self) -> tuple[Any, ...]:
        """All but the names of the files, which may move."""
        return (*(entry.result for entry in self.cameras), self.tcp and self.tcp.result)

    @property
    def offsets(self) -> Array:
        """(6,): true = reported + offset."""
        return np.array(self.cameras[0].result.joint_offsets_rad if self.cameras else [0.0] * 6)

    def with_tip(self, chain: Chain) -> Chain:
        """The measured TCP takes the chain's place, so a chain that already has it is unchanged."""
        if self.tcp is None:
            return chain
        T_tool_tcp = tool_frames(chain, self.tcp.result.tcp.xyz)[-1].T_parent_frame
        return replace(chain, T_L6_tcp=chain.T_L6_tool0 @ T_tool_tcp)

    def require_fit(self, cameras: Sequence[str]) -> None:
        """Refuse results that cannot label these image topics together."""
        if not self.cameras:
            return
        if len(self.cameras) != len(cameras):
            raise Refusal(
                f"The calibration has {len(self.cameras)} hand-eye result(s) for {len(cameras)} "
                f"camera(s): {', '.join(cameras)}. Give one for each, in that order."
            )
        for entry, topic in zip(self.cameras, cameras, strict=True):
            apart = np.abs(entry.result.joint_offsets_rad - self.offsets)
            if apart.max() > MAX_ERROR_RAD:
                raise Refusal(
                    f"The joint offsets of {self.cameras[0].file} and {entry.file} disagree, by "
                    f"{np.degrees(apart.max()):.2f}° on J{apart.argmax() + 1}. Solve their "
                    "sessions together: parol6 calibrate hand-eye SESSION SESSION --out FILE"
                )
            lens = entry.result.intrinsics
            if "image_rect" in topic and lens and any(lens.d):
                raise Refusal(
                    f"{entry.file} is for distorted images, but {topic} is rectified. Capture the "
                    "camera's raw topic."
                )
