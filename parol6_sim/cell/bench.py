"""The simulated cell with objects on its table, behind the arm and camera protocols."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.mesh import join, shape_mesh
from parol6_core.arm.motors import whole_steps
from parol6_core.arm.tools import JAW_SIZE_M, STROKE_M, jaw_poses
from parol6_core.arm.urdf import Shape
from parol6_core.camera import Frame
from parol6_core.cell import Box, Cell, example_cell, read_cell
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.guard import Guard
from parol6_core.poses import Array, from_xyz_rpy, inverse, pose, transform
from parol6_core.results import HandEyeResult
from parol6_sim.cell.items import COLORS, Item, draw_item
from parol6_sim.cell.physics import JAW_SPEED_M_S, Physics
from parol6_sim.cell.world import SimCell
from parol6_sim.dynamics import RATE_HZ
from parol6_sim.render.scene import Material, Thing
from parol6_sim.solids import unit_mesh

MAX_ITEMS, USUAL_ITEMS = 10, 3
FIRST_ITEM_LABEL = 10
_AREA_M = ((0.17, -0.1), (0.3, 0.07))
"""Where the objects' centres fall."""
_WALL_M = 0.004
_SPEED_RAD_S = np.radians(70)
_LEAST_MOVE_S, _SETTLE_STEPS = 0.06, 6
_GREY = Material((0.35, 0.37, 0.4))


class Bench:
    """An `Arm` and an `Imager`. Its moves take simulated time alone, and `on_step` sees each step.

    One seed has the faults of the calibration's cell with that seed. An obstacle under the cell's
    `place_m` is a bin.
    """

    def __init__(
        self, mode: str, seed: int = 0, cell: Cell | None = None, body: Body | None = None
    ) -> None:
        self.sim = sim = SimCell(mode, seed, body=body)
        sim.refit(cell or read_cell(example_cell(f"pick_{sim.mode}")))
        if sim.cell.tool != "ssg48":
            raise Refusal("The bench has a parallel gripper. Set tool: ssg48 in the cell's file.")
        sim.sensor = replace(
            sim.sensor, depth_noise_m=0.004, depth_holes=0.005, depth_edge_holes=0.5
        )
        self.first_pose = whole_steps(_look_pose(sim))
        sim.joints.turn_to(self.first_pose)
        self.physics = Physics(sim.solids.body, sim.joints.true, sim.cell.table_z_m)
        self._fixed, self._furniture = {"the table": self.physics.table}, []
        for box in sim.cell.obstacles:
            shapes = _hollow(box) if box == sim.cell.bin else [Shape("box", box.size_m, np.eye(4))]
            self._fixed[box.name] = self.physics.add(shapes, box.T)
            self._furniture.append(Thing(join([shape_mesh(s) for s in shapes]), box.T, _GREY))
        self.items: dict[int, Item] = {}
        """By PyBullet's id. Their labels in the mask follow in this order."""
        self.contacts: set[str] = set()
        """The fixed things that the arm has touched."""
        self.on_step: Callable[[], None] = lambda: None

    def scatter(self, scene: int, count: int) -> None:
        """Replace the objects. They lie in one layer, as close as chance puts them."""
        if not 0 <= count <= MAX_ITEMS:
            raise Refusal(f"The bench takes 0 to {MAX_ITEMS} objects, not {count}.")
        for body in self.items:
            self.physics.remove(body)
        self.items, rng = {}, np.random.default_rng([scene, 0x17E5])
        while len(self.items) < count:
            self.put(draw_item(rng), rng.uniform(*_AREA_M), rng.uniform(-np.pi, np.pi))
        self.wait(0.1)

    def put(self, item: Item, xy: Array, yaw: float = 0.0) -> None:
        """Unless it would overlap another."""
        z = self.sim.cell.table_z_m - item.mesh.vertices[:, 2].min()
        body = self.physics.add(item.shapes, from_xyz_rpy((*xy, z), (0, 0, yaw)), item.mass_kg)
        if any(self.physics.overlap(body, other) for other in self.items):
            self.physics.remove(body)
        else:
            self.items[body] = item

    def placed(self) -> list[Item]:
        """Those that lie in the bin or, without one, near the place."""
        if (place := self.sim.cell.place_m) is None:
            return []
        area = self.sim.cell.bin or Box(name="", size_m=(0.1, 0.1, 0.1), xyz_m=place)
        positions = {body: self.physics.pose_of(body)[:3, 3] for body in self.items}
        return [self.items[body] for body, p in positions.items() if not area.outside(p)[:2].any()]

    def tally(self) -> str:
        """What has truly happened, whatever a picker believes."""
        placed, where = self.placed(), "In the bin" if self.sim.cell.bin else "At the place"
        names = f": {', '.join(item.name for item in placed)}" if placed else ""
        touched = f" The arm has touched {', '.join(sorted(self.contacts))}." * bool(self.contacts)
        return f"{where}, {len(placed)} of {len(self.items)} objects{names}.{touched}"

    def things(self) -> list[Thing]:
        """All but the arm's links."""
        jaws = self.sim.chain.forward(self.physics.q, "tool0") @ jaw_poses(self.physics.opening_m)
        return [
            *self._furniture,
            *(Thing(unit_mesh("box"), T, _GREY, 8 + n, JAW_SIZE_M) for n, T in enumerate(jaws)),
            *(
                Thing(item.mesh, self.physics.pose_of(body), Material(COLORS[item.color]), label)
                for label, (body, item) in enumerate(self.items.items(), FIRST_ITEM_LABEL)
            ),
        ]

    def frame(self) -> Frame:
        self.sim.things = self.things()
        return self.sim.render(self.physics.q, ("depth", "mask"))

    def grab(self) -> Photo:
        frame = self.frame()
        return Photo(frame.color, time.time_ns(), self.sim.stated_lens, frame.measured_depth)

    def step(self, reported: Array) -> None:
        self.sim.joints.turn_to(reported)
        self.physics.step(self.sim.joints.true)
        self.on_step()

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds * RATE_HZ)):
            self.step(self.sim.joints.reported)

    def joints(self) -> Array:
        return self.sim.joints.reported.copy()

    def move(self, q: Array, speed: float = 1.0) -> None:
        start, end = self.joints(), whole_steps(q)
        seconds = max(np.abs(end - start).max() / _SPEED_RAD_S, _LEAST_MOVE_S) / speed
        phases = np.linspace(0, np.pi, round(seconds * RATE_HZ) + 1)[1:]
        for number, share in enumerate([*(1 - np.cos(phases)) / 2, *[1.0] * _SETTLE_STEPS]):
            self.step(start + share * (end - start))
            if number % _SETTLE_STEPS == 0:
                self.note_contacts()

    def note_contacts(self) -> None:
        self.contacts |= {n for n, body in self._fixed.items() if self.physics.arm_touches(body)}

    def follow(self, q: Array) -> bool:
        self.move(q)
        return True

    def grip(self, opening: float) -> float:
        for _ in self.gripping(opening):
            self.step(self.sim.joints.reported)
        return self.physics.opening_m / STROKE_M

    def gripping(self, opening: float) -> Iterator[int]:
        """Make a step for each item. It ends when the jaws stand, on their target or an object."""
        self.physics.aim_jaws(opening * STROKE_M)
        for _ in range(round(40 * STROKE_M / JAW_SPEED_M_S)):
            before = self.physics.opening_m
            yield from range(RATE_HZ // 20)
            if abs(self.physics.opening_m - before) < 1e-4:
                break

    def stop(self) -> None:
        """It is never under way."""


def _hollow(box: Box) -> list[Shape]:
    walls = []
    for axis, side in ((0, -1), (0, 1), (1, -1), (1, 1)):
        size, centre = list(box.size_m), np.zeros(3)
        size[axis], centre[axis] = _WALL_M, side * (box.size_m[axis] - _WALL_M) / 2
        walls.append(Shape("box", tuple(size), pose(np.eye(3), centre)))
    return walls


def _look_pose(sim: SimCell) -> Array:
    """Reported angles: out of a fixed camera's way, or with its own camera over the objects."""
    if sim.mode == "eye_to_hand":
        return np.radians([55.0, 0, 5, 0, 70, 0]) - sim.faults.offsets
    (left, front), (right, back) = _AREA_M
    corners = np.array([(x, y, 0) for x in (left - 0.05, right + 0.05) for y in (front, back)])
    grid = np.meshgrid(-3, range(-40, 30, 5), range(-30, 40, 5), 0, range(40, 76, 5), 0)
    true = np.radians(np.stack(grid, axis=-1).reshape(-1, 6))
    seen = transform(inverse(sim.T_base_camera(true))[:, None], corners)
    guard = Guard(sim.body, sim.cell, HandEyeResult.model_validate(sim.truth()))
    steep = seen[..., 2].max(axis=1) < 0.36
    for row in np.argsort(np.where(steep, -sim.lens.margin(seen).min(axis=1), np.inf))[:200]:
        if guard.is_clear(q := true[row] - sim.faults.offsets, spare=0.01):
            return np.asarray(q)
    raise Refusal("In this cell no clear pose shows the objects. Take out some obstacles.")
