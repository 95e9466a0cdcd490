"""The picking bench for the simulation node, which steps it by the clock."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Future

import numpy as np

from parol6_core.arm.body import load_body
from parol6_core.arm.describe import tool_frames
from parol6_core.arm.tools import STROKE_M
from parol6_core.arm.trajectory import Waypoint
from parol6_core.camera import Frame
from parol6_core.cell import read_cell
from parol6_core.devices import Outcome, grip_report, settled
from parol6_core.poses import Array
from parol6_sim.cell.bench import Bench
from parol6_sim.config import Config
from parol6_sim.dynamics import RATE_HZ, Motors, Setpoint
from parol6_sim.stages import Stage

log = logging.getLogger("parol6")


class BenchStage(Stage, Motors):
    """Its log tells the truth: what the arm has touched, and what has been placed."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self.body, self.labels = bench, bench.sim.solids.body, ("depth",)
        self.cameras, self.camera_rate = {"cam1": bench.sim.stated_lens}, 2.0
        self.fixed = tool_frames(bench.sim.chain)
        self._setpoint, self._velocities = Setpoint(self.body, bench.joints()), np.zeros(6)
        self._grip: tuple[Iterator[int], Future[Outcome]] | None = None
        self._tally = ""

    def dynamics(self) -> Motors:
        return self

    def frames(self, q: Array) -> list[Frame]:
        if (tally := self._bench.tally()) != self._tally:
            log.info("%s", tally)
            self._tally = tally
        photo = self._bench.grab()
        return [Frame(photo.color, photo.depth)]

    def follow(self, names: Sequence[str], waypoints: Sequence[Waypoint], delay: float = 0) -> None:
        self._setpoint.follow(names, waypoints, delay)

    def grip(self, opening: float) -> Future[Outcome]:
        if self._grip:
            return settled(False, "The jaws are moving. Wait until they are still.")
        self._grip = self._bench.gripping(opening), Future()
        return self._grip[1]

    def step(self) -> None:
        if self._grip and next(self._grip[0], None) is None:
            self._grip[1].set_result((True, grip_report(self._bench.physics.opening_m / STROKE_M)))
            self._grip = None
        q = self._setpoint.advance()
        self._velocities = (q - self._bench.joints()) * RATE_HZ
        self._bench.step(q)
        if self._velocities.any():
            self._bench.note_contacts()

    def state(self) -> tuple[Array, Array]:
        return self._bench.joints(), self._velocities


def open_bench(config: Config, mode: str, cell: str | None, objects: int) -> BenchStage:
    """`config` gives the meshes, and the seed of the faults and the objects."""
    body = load_body(config.meshes, config.urdf)
    bench = Bench(mode, config.seed, read_cell(cell) if cell else None, body)
    bench.scatter(config.seed, objects)
    return BenchStage(bench)
