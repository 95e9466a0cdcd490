"""What the simulation node can show: the generator's studio, or the cell with its hidden faults."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from parol6_calib.live.notebook import TRUTH
from parol6_calib.targets import load_target
from parol6_capture import layout
from parol6_core.arm.body import Body, load_body
from parol6_core.arm.describe import FixedFrame, camera_frames, tool_frames
from parol6_core.arm.trajectory import Waypoint
from parol6_core.camera import Camera, Frame
from parol6_core.cell import read_cell
from parol6_core.errors import Refusal
from parol6_core.files import write_text
from parol6_core.poses import Array
from parol6_sim.cell import SimCell
from parol6_sim.cell.faults import REPEATABILITY_RAD
from parol6_sim.config import Config
from parol6_sim.dynamics import Dynamics, Motors
from parol6_sim.recipe import Recipe


class Stage(Protocol):
    body: Body
    cameras: Mapping[str, Camera]
    """As camera_info states them."""
    labels: Sequence[str]
    fixed: Sequence[FixedFrame]
    camera_rate: float
    """Frames a second, unless the user chooses."""

    def dynamics(self) -> Motors: ...

    def frames(self, q: Array) -> list[Frame]:
        """What each camera sees, given the angles that the dynamics report now."""


class Studio(Stage):
    """Everything is exactly where TF says."""

    def __init__(self, recipe: Recipe) -> None:
        if set(recipe.config.labels) - set(layout.LABELS):
            raise Refusal(
                f"{recipe.config.source}: topics carry no randomisation, jaws or keypoints. Use "
                "parol6 generate for those."
            )
        if storage := recipe.config.storage:
            raise Refusal(
                f"{recipe.config.source}: {next(iter(storage))}: the nodes write only PNG files. "
                "Remove it, or use parol6 generate."
            )
        views = dict(zip(recipe.config.cameras, recipe.views, strict=True))
        self._recipe, self.body, self.labels = recipe, recipe.body, recipe.config.labels
        self.cameras, self.camera_rate = {name: v.camera for name, v in views.items()}, 30.0
        self.fixed = tool_frames(recipe.body.chain) + [
            f for name, view in views.items() for f in camera_frames(name, view.T_base_camera)
        ]

    def dynamics(self) -> Dynamics:
        return Dynamics(self.body)

    def frames(self, q: Array) -> list[Frame]:
        return next(self._recipe.renderer.render(q[None]))


class CellStage(Stage):
    """Only the pictures show the truth. The camera is on no frame of TF."""

    def __init__(self, cell: SimCell, labels: Sequence[str] = ()) -> None:
        self._cell, self.body, self.labels = cell, cell.solids.body, labels
        self.cameras, self.camera_rate = {"cam1": cell.stated_lens}, 5.0
        self.fixed = tool_frames(cell.chain)
        self._contact: tuple[str, str] | None = None

    def dynamics(self) -> Dynamics:
        return _Motors(self._cell)

    def frames(self, q: Array) -> list[Frame]:
        true = self._cell.joints.true
        contact, before = self._cell.solids.contact(true), self._contact
        self._contact = contact
        if contact and contact != before:
            logging.getLogger("parol6").warning("In the cell, %s touches %s.", *contact)
        return [self._cell.render(true, tuple(self.labels))]


class _Motors(Dynamics):
    """Their angles are the reported ones. The cell's true joints follow, through the backlash."""

    def __init__(self, cell: SimCell) -> None:
        super().__init__(cell.solids.body, cell.joints.reported, floor=False)
        self._cell = cell

    def follow(self, names: Sequence[str], waypoints: Sequence[Waypoint], delay: float = 0) -> None:
        super().follow(names, waypoints, delay)
        if waypoints:
            self._cell.joints.jitter = self._cell.rng.normal(0, REPEATABILITY_RAD, 6)

    def step(self) -> None:
        super().step()
        self._cell.joints.turn_to(self.state()[0])


def open_cell(
    config: Config, mode: str, target: str | None, cell: str | None, session: str | None
) -> CellStage:
    """`config` gives the seed, the labels and the meshes. A new `session` gets truth.yaml."""
    world = SimCell(
        mode,
        config.seed,
        load_target(target) if target else None,
        read_cell(cell) if cell else None,
        load_body(config.meshes, config.urdf),
    )
    if session and not ((folder := Path(session).expanduser()) / "poses.csv").exists():
        write_text(folder / TRUTH, world.truth().text())
    return CellStage(world, config.labels)
