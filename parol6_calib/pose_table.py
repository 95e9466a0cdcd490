"""poses.csv: a row for each view or touch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parol6_core.arm.kinematics import JOINT_COLUMNS, Chain
from parol6_core.errors import Refusal
from parol6_core.poses import POSE_COLUMNS, Array, difference, from_xyz_quat
from parol6_core.tables import Table

MAX_ROWS = 5000
_MAX_REACH_M = 10.0


@dataclass(frozen=True, eq=False)
class Robot:
    """Where the robot stood: flange poses (N, 4, 4), with the joints and chain if known."""

    flanges: Array
    q: Array | None = None
    chain: Chain | None = None

    @classmethod
    def of_joints(cls, q: Array, chain: Chain) -> "Robot":
        return cls(chain.forward(q, "tool0"), q, chain)

    def __getitem__(self, rows: Array | list[int] | slice) -> "Robot":
        return Robot(self.flanges[rows], None if self.q is None else self.q[rows], self.chain)

    def corrected(self, offsets: Array) -> tuple[Array, Array]:
        """The flange poses with joint offsets, and their Jacobians (N, 6, 6); zero if unknown."""
        if self.q is None or self.chain is None:
            return self.flanges, np.zeros((len(self.flanges), 6, 6))
        q = self.q + offsets
        return self.chain.forward(q, "tool0"), self.chain.jacobian(q, "tool0")

    def repeats(self, distance: float, angle: float) -> dict[int, int]:
        """For each row that stands where an earlier one did, that earlier row."""
        found: dict[int, int] = {}
        for row in range(1, len(self.flanges)):
            positions = self.flanges[: row + 1, :3, 3]
            near = np.flatnonzero(np.abs(positions[:-1] - positions[-1]).max(axis=1) <= distance)
            if (
                len(near)
                and (
                    same := near[difference(self.flanges[near], self.flanges[row])[1] <= angle]
                ).size
            ):
                found[row] = int(same[0])
        return found


@dataclass(frozen=True, eq=False)
class PoseTable:
    robot: Robot
    images: list[str] | None
    targets: Array | None
    """T_camera_target, (N, 4, 4)."""


def read_pose_table(path: Path, chain: Chain) -> PoseTable:
    """Joint angles are used where a table has both those and flange poses."""
    table = Table(path, ["j1|x"])
    jointed, observed = "j1" in table.columns, "target_x" in table.columns
    names = list(JOINT_COLUMNS if jointed else POSE_COLUMNS)
    names += [f"target_{name}" for name in POSE_COLUMNS if observed]
    table = Table(path, names)
    if "j7" in table.columns:
        raise Refusal(f"{path} has seven joints, and a PAROL6 six. Give x,y,z,qx,qy,qz,qw instead.")
    columns = [table.columns.index(name) for name in names]
    lines: list[int] = []
    values, images = [], []
    for line, cells in table:
        if len(lines) == MAX_ROWS:
            raise Refusal(f"{path} has over {MAX_ROWS:,} rows. Keep the most varied ones.")
        lines.append(line)
        values.append(table.numbers(line, cells, columns))
        if "image" in table.columns:
            images.append(cells[table.columns.index("image")].replace("\\", "/"))
    if not lines:
        raise Refusal(f"{path} has no rows. Add one for each pose.")
    numbers = np.array(values)

    def poses(rows: Array, prefix: str) -> Array:
        if np.abs(rows[:, :3]).max() > _MAX_REACH_M:
            raise Refusal(
                f"{path}: the positions reach {np.abs(rows[:, :3]).max():.0f}, so they are in "
                f"millimetres, not metres. Name the columns {prefix}x_mm, {prefix}y_mm, "
                f"{prefix}z_mm."
            )
        for line, length in zip(lines, np.linalg.norm(rows[:, 3:], axis=1), strict=True):
            if abs(length - 1) > 0.01:
                raise Refusal(
                    f"{path}, line {line}: {prefix}qx..{prefix}qw has length {length:.3g}, so it "
                    "is no rotation. Give a unit quaternion."
                )
        return from_xyz_quat(rows)

    if jointed and np.abs(numbers[:, :6]).max() > 2 * np.pi + 0.1:
        raise Refusal(
            f"{path}: the joints reach {np.abs(numbers[:, :6]).max():.0f}, so they are in degrees, "
            "not radians. Name the columns j1_deg..j6_deg."
        )
    robot = Robot.of_joints(numbers[:, :6], chain) if jointed else Robot(poses(numbers[:, :7], ""))
    return PoseTable(robot, images or None, poses(numbers[:, -7:], "target_") if observed else None)
