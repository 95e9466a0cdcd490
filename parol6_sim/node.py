"""The simulation node: the generator's samples, or the live arm, on ROS topics."""

import time
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Int64, String
from trajectory_msgs.msg import JointTrajectory

from parol6_core import topics
from parol6_core.arm.trajectory import Waypoint
from parol6_core.camera import Frame
from parol6_core.errors import Refusal
from parol6_core.ros.gripper import serve_gripper
from parol6_core.ros.publishing import ArmPublisher, CameraPublisher, ros_time
from parol6_core.ros.runtime import DISCOVERY_S, LATCHED, Finished, parameters, require_alone, run
from parol6_core.ros.services import Services
from parol6_core.schema import Schema
from parol6_core.topics import SECOND, nanoseconds
from parol6_sim.bench_stage import BenchStage, open_bench
from parol6_sim.config import load_config
from parol6_sim.dynamics import RATE_HZ
from parol6_sim.feed import Feed
from parol6_sim.recipe import Recipe, prepare
from parol6_sim.stages import Stage, Studio, open_cell

_BATCH = 8
_MATCH_PATIENCE_S = 2.0
_MAX_CATCH_UP_STEPS = RATE_HZ // 2

Rate = Annotated[float, Field(gt=0, le=RATE_HZ)]


class Parameters(Schema):
    mode: Literal["live", "generate"] = "live"
    config: str | None = None
    samples: int | None = None
    seed: int | None = None
    labels: str | list[str] | None = None
    meshes: str | None = None
    renderer: str | None = None
    store: str | None = None
    color: str | None = None
    calibration: str | list[str] | None = None
    rate: Annotated[float, Field(gt=0)] | None = None
    camera_rate: Rate | None = None
    joint_rate: Rate = 60.0
    cell_mode: str | None = None
    target: str | None = None
    cell: str | None = None
    session: str | None = None
    objects: int | None = None
    """With it, the cell is the picking bench."""

    @model_validator(mode="after")
    def _one_world(self) -> "Parameters":
        of_studio = {"config", "renderer", "calibration", "store", "color"}
        of_cell = {"target", "cell", "session", "objects"}
        for name in sorted(self.model_fields_set & (of_studio if self.cell_mode else of_cell)):
            having = "with" if self.cell_mode else "without"
            raise ValueError(f"{name} means nothing {having} cell_mode. Leave it out.")
        for name in sorted(self.model_fields_set & {"target", "session", "labels"}):
            if self.objects is not None:
                raise ValueError(f"{name} means nothing with objects. Leave it out.")
        if self.cell_mode and self.mode != "live":
            raise ValueError("only the live simulation runs a cell. Leave out mode or cell_mode.")
        return self


class Scene:
    """The publishers of everything that is simulated."""

    def __init__(self, node: Node, stage: Stage, depth: int) -> None:
        self._clock = node.create_publisher(Clock, topics.CLOCK, depth)
        self.arm = ArmPublisher(node, stage.body.chain, depth)
        self._cameras = [
            CameraPublisher(node, name, camera, stage.labels, depth)
            for name, camera in stage.cameras.items()
        ]
        self.arm.describe(stage.body, stage.fixed)
        self.publishers = [self._clock, *self.arm.publishers]
        self.publishers += [publisher for c in self._cameras for publisher in c.publishers]

    def tick(self, stamp: int) -> None:
        self._clock.publish(Clock(clock=ros_time(stamp)))

    def show(self, stamp: int, frames: list[Frame]) -> None:
        for camera, frame in zip(self._cameras, frames, strict=True):
            camera.publish(stamp, frame)


class Generator:
    def __init__(self, node: Node, recipe: Recipe, settings: Parameters) -> None:
        studio = Studio(recipe)
        self._node, self._recipe, self._feed = node, recipe, Feed(recipe)
        self._scene = Scene(node, studio, self._feed.window + 1)
        next(recipe.samples([0]))  # Load the kernels before the capture node waits for them.
        self._config = node.create_publisher(String, topics.CONFIG, LATCHED)
        self._config.publish(String(data=recipe.manifest.text()))
        self._batch = 1 if settings.rate else _BATCH
        self._asked_at: float | None = None
        self._matched = False
        node.create_subscription(Int64, topics.NEXT_ID, self._on_request, LATCHED)
        node.create_timer(1 / (settings.rate or 200), self._publish)
        node.get_logger().info("Waiting for the capture node.")

    def _on_request(self, message: Int64) -> None:
        self._feed.request(message.data)
        self._asked_at = self._asked_at or time.monotonic()
        if self._feed.finished:
            raise Finished

    def _all_matched(self) -> bool:
        """A subscriber whose QoS can never match is not waited for long."""
        if self._asked_at is None:
            return False
        require_alone(self._node, topics.JOINT_STATES, own=1)  # Discovery may have been slow.
        patient = time.monotonic() - self._asked_at < _MATCH_PATIENCE_S
        return all(
            publisher.get_subscription_count()
            >= max(1, self._node.count_subscribers(publisher.topic_name) if patient else 1)
            for publisher in self._scene.publishers
        )

    def _publish(self) -> None:
        self._matched = self._matched or self._all_matched()
        samples = self._feed.take(self._batch) if self._matched else range(0)
        if not samples:
            return
        q = self._recipe.sampler.joints(samples)
        stamps = [topics.sample_stamp(sample) for sample in samples]
        self._scene.arm.publish(stamps, q)
        for stamp, frames in zip(stamps, self._recipe.renderer.render(q), strict=True):
            self._scene.tick(stamp)
            self._scene.show(stamp, frames)


class Live:
    """Simulated time starts at the system's, so listeners work with or without use_sim_time."""

    def __init__(self, node: Node, stage: Stage, settings: Parameters) -> None:
        self._node, self._stage, self._settings = node, stage, settings
        self._dynamics, self._scene = stage.dynamics(), Scene(node, stage, depth=30)
        stage.frames(self._dynamics.state()[0])  # Load the kernels before the clock runs.
        self._epoch, self._started, self._steps = time.time_ns(), time.monotonic(), 0
        node.create_subscription(JointTrajectory, topics.SIM_TRAJECTORY, self._on_trajectory, 10)
        self._services = Services(node)
        if isinstance(stage, BenchStage):
            serve_gripper(self._services, stage.grip)
        node.create_timer(1 / RATE_HZ, self._catch_up)
        node.get_logger().info(f"Live. Send trajectories to {topics.SIM_TRAJECTORY}.")

    @property
    def _now(self) -> int:
        return self._epoch + self._steps * SECOND // RATE_HZ

    def _on_trajectory(self, message: Any) -> None:
        waypoints = [
            Waypoint(nanoseconds(point.time_from_start) / SECOND, point.positions, point.velocities)
            for point in message.points
        ]
        start = nanoseconds(message.header.stamp) or self._now
        try:
            self._dynamics.follow(message.joint_names, waypoints, (start - self._now) / SECOND)
        except Refusal as refusal:
            self._node.get_logger().error(f"Trajectory refused. {refusal}")

    def _catch_up(self) -> None:
        due = int((time.monotonic() - self._started) * RATE_HZ)
        self._steps = max(self._steps, due - _MAX_CATCH_UP_STEPS)
        camera_rate = self._settings.camera_rate or self._stage.camera_rate
        while self._steps < due:
            self._dynamics.step()
            self._steps += 1
            self._scene.tick(self._now)
            # Where rendering cannot keep up, frames are skipped and the arm keeps real time.
            shoots = self._is_turn(camera_rate) and due - self._steps < RATE_HZ * max(
                0.1, 1 / camera_rate
            )
            if shoots or self._is_turn(self._settings.joint_rate):
                q, velocities = self._dynamics.state()
                self._scene.arm.publish([self._now], q[None], velocities[None])
            if shoots:
                self._scene.show(self._now, self._stage.frames(q))
        self._services.answer(self._services.finished())

    def _is_turn(self, rate: float) -> bool:
        return self._steps * rate // RATE_HZ > (self._steps - 1) * rate // RATE_HZ


def _start(node: Node) -> Generator | Live:
    created = time.monotonic()
    settings = parameters(node, Parameters)
    options = settings.model_dump(
        include={"samples", "seed", "labels", "meshes", "renderer", "calibration", "store", "color"}
    )
    config = load_config(settings.config, **options)
    world: Stage | Recipe
    if not settings.cell_mode:
        world = prepare(config)
    elif settings.objects is None:
        world = open_cell(
            config, settings.cell_mode, settings.target, settings.cell, settings.session
        )
    else:
        world = open_bench(config, settings.cell_mode, settings.cell, settings.objects)
    time.sleep(max(0.0, created + DISCOVERY_S - time.monotonic()))
    require_alone(node, topics.JOINT_STATES)
    if not isinstance(world, Recipe):
        return Live(node, world, settings)
    if settings.mode == "live":
        return Live(node, Studio(world), settings)
    return Generator(node, world, settings)


def main() -> None:
    run("parol6_sim", _start)
