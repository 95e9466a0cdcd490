"""Hang calibration results into a TF tree that others fill too, giving no frame two parents.

The links' own frames have the joint offsets only if the driver was started with them. So results
hang from base_link, or from a flange of our own that always has them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from parol6_calib.hand_eye.exports import placed_chain
from parol6_calib.session import DriverFrames
from parol6_core.arm.describe import FixedFrame
from parol6_core.poses import Array, pose, to_xyz_quat
from parol6_core.results import HandEyeResult, TcpResult

PREFIX = "calibrated_"
BASE, FLANGE, TARGET, TIP = "base_link", f"{PREFIX}tool0", f"{PREFIX}target", f"{PREFIX}tcp"
MARKER = "calibration_marker"
HOLDERS = {"base_link": BASE, "tool0": FLANGE}
"""The frame that stands for each parent that a result names."""


def optical_name(frame_id: str) -> str:
    """Only a frame that is named so, as REP-103 asks, is trusted to have the image's axes."""
    name = frame_id.strip("/") or "camera"
    return name if "optical" in name else f"{name}_optical"


@dataclass(frozen=True, eq=False)
class Tree:
    """The frames that other nodes publish."""

    fixed: Mapping[str, tuple[str, Array]] = field(default_factory=dict)
    """For each child: its parent, and T_parent_child."""
    moving: Mapping[str, str] = field(default_factory=dict)

    def root(self, frame: str) -> tuple[str, Array | None]:
        """The top of a frame's tree, and T_top_frame unless something between them moves."""
        T, rigid = np.eye(4), True
        for _ in range(len(self.fixed) + len(self.moving)):  # Bounded, should they form a loop.
            if frame in self.moving:
                frame, rigid = self.moving[frame], False
            elif frame in self.fixed:
                frame, T_parent_frame = self.fixed[frame]
                T = T_parent_frame @ T
        return frame, T if rigid and frame not in self.fixed else None

    def is_free(self, optical: str) -> bool:
        """Whether the camera's frames form a rigid tree of their own, which may be attached."""
        root, T = self.root(optical)
        return T is not None and root != self.root(BASE)[0]

    def driver_frames(self, optical: str) -> DriverFrames | None:
        root, T = self.root(optical)
        if T is None or root == optical or not self.is_free(optical):
            return None
        # The names are TF's, so they need no check.
        row = to_xyz_quat(T).round(12).tolist()
        return DriverFrames.model_construct(root=root, optical=optical, root_to_optical=row)

    def camera_frame(self, optical: str) -> str:
        """The frame that stands where the calibration puts the camera."""
        return optical if self.is_free(optical) else PREFIX + optical

    def frames(
        self, optical: str, hand_eye: HandEyeResult | None, tcp: TcpResult | None
    ) -> list[FixedFrame]:
        frames = [FixedFrame(FLANGE, TIP, pose(np.eye(3), tcp.tcp.xyz))] if tcp else []
        if hand_eye is None:
            return frames
        names = {"parent": HOLDERS[hand_eye.camera.parent], "child": self.camera_frame(optical)}
        camera, own = hand_eye.camera.model_copy(update=names), self.driver_frames(optical)
        chain = placed_chain(camera, own)[0]
        if own is None and self._names() & {chain[0].name}:
            chain = [FixedFrame(camera.parent, camera.child, camera.T)]
        target = FixedFrame(HOLDERS[hand_eye.target.parent], TARGET, hand_eye.target.T)
        return [*chain, target, *frames]

    def _names(self) -> set[str]:
        parents = [parent for parent, _ in self.fixed.values()]
        return {*self.fixed, *parents, *self.moving, *self.moving.values()}
