"""The simulated cell: where everything truly is, and what its camera sees."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from parol6_calib.targets import DEFAULT_TARGET, Target, load_target
from parol6_core.arm.body import Body, load_body
from parol6_core.arm.mesh import shape_mesh
from parol6_core.arm.urdf import Shape
from parol6_core.camera import Frame, View
from parol6_core.cell import Box, Cell, example_cell, read_cell
from parol6_core.errors import Refusal
from parol6_core.guard import Guard
from parol6_core.modes import SESSION_MODES, mode_named, parents
from parol6_core.poses import Array, from_xyz_rpy, look_at, transform
from parol6_core.results import HandEyeResult, Intrinsics, Mode, Placement, TcpResult, Tip
from parol6_sim.cell.faults import Faults, Joints
from parol6_sim.cell.first_pose import over_pin, roomiest, showing_board
from parol6_sim.cell.layout import BOARDS, CAMERAS, LENSES, PIN_M, POINTER_M, centred
from parol6_sim.render.scene import Material, Scene, SceneRenderer, Sensor, Thing, printed_sheet

TABLE = Material((0.62, 0.55, 0.46), roughness=0.9)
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
        mode = mode_named(mode, SESSION_MODES)
        if seed < 0:
            raise Refusal(f"The seed {seed} is negative. Give 0 or more.")
        self.mode: Mode = "eye_in_hand" if mode == "eye_in_hand" else "eye_to_hand"
        self._for_tcp, self.seed, self.faults = mode == "tcp", seed, Faults.draw(seed)
        self.has_board = not self._for_tcp
        self.target = target or load_target(DEFAULT_TARGET)
        self.cell, self.body = cell or read_cell(example_cell(mode)), body or load_body()
        self.solids = Guard(self.body, self.cell)
        """For true angles."""
        self.chain, self.stated_lens = self.solids.chain, LENSES[self.mode]
        self.lens = self.faults.true_lens(self.stated_lens)
        self.X = CAMERAS[self.mode] @ self.faults.camera
        self.Y = BOARDS[self.mode] @ self.faults.board @ centred(self.target, self.faults.scale)
        self.tip = POINTER_M + self.faults.tip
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
        turns, (carrier, holder) = {"base_link": base, "tool0": tool}, parents(self.mode)
        return HandEyeResult(
            mode=self.mode,
            camera=Placement.of(carrier, "camera_optical", turns[carrier] @ self.X, none),
            target=Placement.of(holder, "target", turns[holder] @ self.Y, none),
            intrinsics=Intrinsics.of(self.lens),
            target_scale=self.faults.scale,
            joint_offsets_rad=[0.0, *offsets[1:5].tolist(), 0.0],
            joint_offsets_sigma_rad=none.tolist(),
        )

    def as_drawn(self) -> HandEyeResult:
        """What an owner who has not calibrated believes: no fault at all."""
        (carrier, holder), none = parents(self.mode), np.zeros(6)
        Y = BOARDS[self.mode] @ centred(self.target, 1.0)
        return HandEyeResult(
            mode=self.mode,
            camera=Placement.of(carrier, "camera_optical", CAMERAS[self.mode], none),
            target=Placement.of(holder, "target", Y, none),
            intrinsics=Intrinsics.of(self.stated_lens),
        )

    @cached_property
    def _renderer(self) -> SceneRenderer:
        return SceneRenderer(self.solids.body)

    @cached_property
    def _sheet(self) -> Thing:
        from parol6_calib.board import board_picture  # Late: the bench needs no Matplotlib.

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

    def _first_pose(self) -> Array:
        """Reported angles, where an operator would leave the arm: in the open, facing the job."""
        if self.has_board:
            flanges = showing_board(
                self.mode, self.target, self.faults.scale, self.lens, self.X, self.Y
            )
        else:
            flanges = over_pin()
        return roomiest(self.solids, flanges, self.faults.offsets, spare=0.01 * self.has_board)


def _solid(box: Box, T: Array) -> Thing:
    return Thing(shape_mesh(Shape("box", box.size_m, np.eye(4))), T, _DARK)
