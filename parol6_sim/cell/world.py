"""The simulated cell: where everything truly is, and what its camera sees."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from parol6_calib.board import board_picture
from parol6_calib.hand_eye.closed_form import carriers
from parol6_calib.targets import DEFAULT_TARGET, Target, facing, load_target, sheet_corners
from parol6_core.arm.body import Body, load_body
from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.arm.mesh import shape_mesh
from parol6_core.arm.urdf import Shape
from parol6_core.camera import Camera, Frame, View
from parol6_core.cell import Box, Cell, example_cell, read_cell
from parol6_core.errors import Refusal, choices
from parol6_core.guard import Guard
from parol6_core.poses import Array, from_xyz_rpy, inverse, look_at, pose, transform
from parol6_core.results import HandEyeResult, Intrinsics, Mode, Placement, TcpResult, Tip
from parol6_sim.cell.faults import Faults, Joints
from parol6_sim.render.scene import Material, Scene, SceneRenderer, Sensor, Thing, printed_sheet

MODES = ("eye_to_hand", "eye_in_hand", "tcp")
PIN_M = np.array([0.24, 0.0, 0.06])
"""The point that the pointer touches."""

TABLE = Material((0.62, 0.55, 0.46), roughness=0.9)
_DISTORTION = (0.08, -0.12, 0.0, 0.0, 0.0)
_LENSES = {
    "eye_to_hand": Camera(1280, 720, 920.0, 920.0, 639.5, 359.5, _DISTORTION),
    "eye_in_hand": Camera(1280, 720, 760.0, 760.0, 639.5, 359.5, _DISTORTION),
}
_CAMERAS = {
    "eye_to_hand": look_at((0.57, 0.145, 0.48), (0.24, 0.0, 0.14), (0, 0, 1)),
    "eye_in_hand": from_xyz_rpy((0.05, 0, 0.05), (0, 0, -np.pi / 2)),
}
# Frames at the board's centre, with z into the paper.
_BOARDS = {
    "eye_to_hand": from_xyz_rpy((0, 0, 0.045), (np.pi, 0, 0)),
    "eye_in_hand": from_xyz_rpy((0.26, 0, 0.004), (np.pi, 0, 0)),
}
_FIRST_DISTANCE_M = {"eye_to_hand": 0.38, "eye_in_hand": 0.27}
_POINTER_M = np.array([0, 0, 0.105])
_SENSOR = Sensor(samples=2, blur_px=0.6, noise=2.0)
_DARK = Material(color=(0.2, 0.2, 0.22))


class SimCell:
    """`X` is the camera and `Y` the target, each in what truly carries it.

    In mode `tcp` a pointer takes the board's place, before the fixed camera. No solver may read
    anything here but through the arm and the camera.
    """

    def __init__(
        self,
        mode: str,
        seed: int = 0,
        target: Target | None = None,
        cell: Cell | None = None,
        body: Body | None = None,
    ) -> None:
        if mode not in MODES:
            raise Refusal(f"There is no mode '{mode}'. {choices(mode, MODES)}")
        if seed < 0:
            raise Refusal(f"The seed {seed} is negative. Give 0 or more.")
        self.mode: Mode = "eye_in_hand" if mode == "eye_in_hand" else "eye_to_hand"
        self._for_tcp, self.seed, self.faults = mode == "tcp", seed, Faults.draw(seed)
        self.has_board = not self._for_tcp
        self.target = target or load_target(DEFAULT_TARGET)
        self.cell, self.body = cell or read_cell(example_cell(mode)), body or load_body()
        self.solids = Guard(self.body, self.cell)
        """For true angles."""
        self.chain, self.stated_lens = self.solids.chain, _LENSES[self.mode]
        self.lens = self.faults.true_lens(self.stated_lens)
        self.X = _CAMERAS[self.mode] @ self.faults.camera
        self.Y = _BOARDS[self.mode] @ self.faults.board @ self._T_centre_target(self.faults.scale)
        self.tip = _POINTER_M + self.faults.tip
        self.things = [_solid(box, box.T) for box in self.cell.obstacles]
        """What stands in the cell. Add to it."""
        self.sensor, self.rng = _SENSOR, np.random.default_rng([seed, 1])
        self.joints = Joints(self.faults, self._first_pose())

    def refit(self, cell: Cell) -> None:
        """Take the board away and fit another tool, as an owner does after calibrating."""
        self.cell, self.solids, self.has_board = cell, Guard(self.body, cell), False
        self.chain, self.things = self.solids.chain, [_solid(box, box.T) for box in cell.obstacles]
        self.__dict__.pop("_renderer", None)

    def T_base_camera(self, true_q: Array) -> Array:
        fixed = self.mode == "eye_to_hand"
        return self.X if fixed else self.chain.forward(true_q, "tool0") @ self.X

    def render(self, true_q: Array, labels: tuple[str, ...] = ()) -> Frame:
        flange, things = self.chain.forward(true_q, "tool0"), list(self.things)
        if self.has_board:
            holder = flange if self.mode == "eye_to_hand" else np.eye(4)
            things.append(self.board_at(holder @ self.Y))
        elif self.cell.tip:
            things.append(replace(self._pointer, T_base_thing=flange))
        view = View(self.lens, self.T_base_camera(true_q), 0.02, 5.0)
        return self._renderer.render(
            Scene(true_q, things, floor=TABLE, floor_z=self.cell.table_z_m),
            view,
            self.sensor,
            labels,
            self.rng,
        )

    def board_at(self, T_base_target: Array) -> Thing:
        """The misprinted board."""
        return replace(self._sheet, T_base_thing=T_base_target @ self._sheet.T_base_thing)

    def tip_to_pin(self) -> Array:
        """What the operator sees: the way (m) from the pointer's true tip to the pin."""
        return PIN_M - transform(self.chain.forward(self.joints.true, "tool0"), self.tip)

    def truth(self) -> HandEyeResult | TcpResult:
        """As a faultless calibration would give it, with J1's and J6's offsets folded in."""
        offsets, none = self.faults.offsets, np.zeros(6)
        # The axes of J1 and J6 are the z axes of base_link and tool0.
        base, tool = (from_xyz_rpy((0, 0, 0), (0, 0, a)) for a in (-offsets[0], offsets[5]))
        if self._for_tcp:
            tip = Tip(xyz=transform(tool, self.tip).tolist())
            return TcpResult(tcp=tip, pivot=transform(base, PIN_M).tolist(), rank=6, condition=1)
        frames = [("base_link", base), ("tool0", tool)][:: 1 if self.mode == "eye_to_hand" else -1]
        return HandEyeResult(
            mode=self.mode,
            camera=Placement.of(frames[0][0], "camera_optical", frames[0][1] @ self.X, none),
            target=Placement.of(frames[1][0], "target", frames[1][1] @ self.Y, none),
            intrinsics=Intrinsics.of(self.lens),
            target_scale=self.faults.scale,
            joint_offsets_rad=[0.0, *offsets[1:5].tolist(), 0.0],
            joint_offsets_sigma_rad=none.tolist(),
        )

    def as_drawn(self) -> HandEyeResult:
        """What an owner who has not calibrated believes: no fault at all."""
        parents, none = (
            ("base_link", "tool0")[:: 1 if self.mode == "eye_to_hand" else -1],
            np.zeros(6),
        )
        Y = _BOARDS[self.mode] @ self._T_centre_target(1.0)
        return HandEyeResult(
            mode=self.mode,
            camera=Placement.of(parents[0], "camera_optical", _CAMERAS[self.mode], none),
            target=Placement.of(parents[1], "target", Y, none),
            intrinsics=Intrinsics.of(self.stated_lens),
        )

    @cached_property
    def _renderer(self) -> SceneRenderer:
        return SceneRenderer(self.solids.body)

    @cached_property
    def _sheet(self) -> Thing:
        image, (width, height), T_target_sheet = board_picture(self.target)
        scale = self.faults.scale
        T_target_sheet[:3, 3] *= scale
        paper = (20 + 0.85 * image).astype(np.uint8)
        return printed_sheet(paper, (width * scale, height * scale), T_target_sheet)

    @cached_property
    def _pointer(self) -> Thing:
        T = look_at(self.tip / 2, self.tip, (1, 0, 0))
        rod = Shape("cylinder", (0.003, float(np.linalg.norm(self.tip))), T)
        return Thing(shape_mesh(rod), np.eye(4), _DARK)

    def _T_centre_target(self, scale: float) -> Array:
        return facing(self.target) @ pose(
            np.eye(3), -scale * sheet_corners(self.target).mean(axis=0)
        )

    def _first_pose(self) -> Array:
        """Reported angles, where an operator would leave the arm: in the open, facing the job."""
        rng = np.random.default_rng(0)
        turns = np.column_stack([rng.uniform(-np.pi, np.pi, (600, 2)), rng.uniform(0.1, 0.6, 600)])
        tilted = Rotation.from_euler("ZXZ", turns[:, [0, 2, 1]]).as_matrix()
        if self.has_board:
            span = np.ptp(sheet_corners(self.target), axis=0)
            distance = max(_FIRST_DISTANCE_M[self.mode], 1.7 * self.lens.fy * span[:2].min() / 720)
            centres = pose(tilted, (0, 0, distance)) @ self._T_centre_target(self.faults.scale)
            corners = transform(centres[:, None], sheet_corners(self.target))
            centres = centres[self.lens.margin(corners).min(axis=1) > 0.015]
            flanges = carriers(self.mode, self.X @ centres @ inverse(self.Y))
        else:
            down = tilted @ np.diag([1.0, -1, -1])
            flanges = pose(down, PIN_M + np.array([0, 0, 0.02]) - down @ _POINTER_M)
        true = inverse_kinematics(self.chain, flanges, "tool0").reshape(-1, 6)
        q, (lower, upper) = true - self.faults.offsets, self.solids.limits.T
        room = np.minimum(np.minimum(q, true) - lower, upper - np.maximum(q, true)).min(axis=1)
        room = np.minimum(room, np.abs(true[:, 4]))
        for row in np.argsort(-np.nan_to_num(room, nan=-1))[: (room > 0.03).sum()]:
            if self.solids.is_clear(q[row], touch=True, spare=0.01 * self.has_board):
                return np.asarray(q[row])
        raise Refusal(
            "In the simulated cell, no clear pose shows this target. Use a smaller target, or a "
            "cell with fewer obstacles."
        )


def _solid(box: Box, T: Array) -> Thing:
    return Thing(shape_mesh(Shape("box", box.size_m, np.eye(4))), T, _DARK)
