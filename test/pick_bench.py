"""A physical cell in miniature: the stand-in controller, and the bench's picture on topics."""

import time
from contextlib import contextmanager

import numpy as np
from arm_bench import MOVE, at

from benchmarks.controller import SIGN, ZERO, StandIn
from parol6_core.arm.urdf import Shape
from parol6_core.camera import Frame
from parol6_core.cell import example_cell
from parol6_driver.protocol import TOOL_ACTION
from parol6_sim.cell.bench import Bench
from parol6_sim.cell.items import Item

MODE, SEED = "eye_to_hand", 3
"""Its J5 is 12° off, so offsets that are missing or doubled cannot hide."""
CELL = example_cell(f"pick_{MODE}")


def bench_with(*sides):
    bench = Bench(MODE, SEED)
    if sides:
        bench.put(Item("box", "red", [Shape("box", sides, np.eye(4))], 0.05), np.array([0.24, 0.0]))
        bench.wait(0.1)
    return bench


def true_calibration(folder):
    (path := folder / "hand_eye.yaml").write_text(Bench(MODE, SEED).sim.truth().text())
    return path


def target(move):
    """Of a request to the controller, in our angles."""
    return SIGN * np.radians(move[1] - ZERO)


class Workplace:
    """The camera shows `frame`, whatever the arm does."""

    def __init__(self, bench, controller, node):
        from parol6_core.ros.publishing import CameraPublisher

        self.bench, self.controller = bench, controller
        self.show(bench)
        camera = CameraPublisher(node, "cam1", bench.sim.stated_lens, ("depth",), depth=2)
        node.create_timer(0.3, lambda: camera.publish(time.time_ns(), self.frame))

    def show(self, bench):
        photo = bench.grab()
        self.frame = Frame(photo.color, photo.depth)

    @property
    def commands(self):
        return [r for r in list(self.controller.requests) if r[0] in (MOVE, TOOL_ACTION)]

    def replayed(self):
        """What the controller's commands do to the bench's objects."""
        for command in self.commands:
            if command[0] == MOVE:
                self.bench.move(target(command))
            elif command[2] == "move":
                self.bench.grip(1 - command[3][0])
        self.bench.wait(0.3)
        return self.bench.tally()


class Gripping(StandIn):
    """Its jaws meet something everywhere but in the pose from which the arm looks."""

    def __init__(self, q, **options):
        super().__init__(q=q, **options)
        self._looks_from = q

    jaws_blocked_at = property(
        lambda self: 1.0 if at(self, self._looks_from) else 0.5, lambda self, _: None
    )


@contextmanager
def workplace(observer, monkeypatch):
    bench = bench_with(0.06, 0.026, 0.03)
    with Gripping(bench.first_pose, time_scale=50) as controller:
        for name, value in controller.environment.items():
            monkeypatch.setenv(name, value)
        yield Workplace(bench, controller, observer.node)
