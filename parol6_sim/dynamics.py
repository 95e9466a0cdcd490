"""The arm under PyBullet's dynamics, with motors that follow a trajectory."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.arm.trajectory import Trajectory, Waypoint
from parol6_core.poses import Array

RATE_HZ = 240
_TORQUE_NM = 30.0  # Ample: like a stepper, a joint holds its angle until something blocks it.


def drive(arm: BulletArm, target: Array) -> None:
    """One step of the world, with the six motors heading for `target`."""
    pybullet.setJointMotorControlArray(
        arm.id,
        range(6),
        pybullet.POSITION_CONTROL,
        targetPositions=target.tolist(),
        forces=[_TORQUE_NM] * 6,
        positionGains=[0.9] * 6,
        physicsClientId=arm.client,
    )
    pybullet.stepSimulation(physicsClientId=arm.client)


class Setpoint:
    """Where the motors should be: along a trajectory, and no faster than they can turn."""

    def __init__(self, body: Body, start: Array) -> None:
        self._body, self.q = body, start
        self._trajectory, self._seconds = Trajectory(body.chain, start, [], []), 0.0

    def follow(self, names: Sequence[str], waypoints: Sequence[Waypoint], delay: float = 0) -> None:
        """Replace the trajectory by one that starts in `delay` seconds. An empty one stops."""
        self._trajectory = Trajectory(self._body.chain, self.q, names, waypoints)
        self._seconds = -delay

    def advance(self) -> Array:
        """By one step."""
        self._seconds += 1 / RATE_HZ
        if self._seconds >= 0:
            reach = self._body.description.speeds / RATE_HZ
            self.q = self.q + np.clip(self._trajectory.at(self._seconds) - self.q, -reach, reach)
        return self.q


class Motors(Protocol):
    def follow(self, names: Sequence[str], waypoints: Sequence[Waypoint], delay: float = 0) -> None:
        """As `Setpoint.follow`."""

    def step(self) -> None: ...

    def state(self) -> tuple[Array, Array]:
        """The joints' angles and velocities."""


class Dynamics(Motors):
    """Under gravity. It starts at zero, and on a floor that blocks it, unless told otherwise."""

    def __init__(self, body: Body, start: Array | None = None, floor: bool = True) -> None:
        self._arm = BulletArm(body)
        if floor:
            self._arm.add_floor()
        pybullet.setGravity(0, 0, -9.81, physicsClientId=self._arm.client)
        pybullet.setTimeStep(1 / RATE_HZ, physicsClientId=self._arm.client)
        q = np.clip(np.zeros(6) if start is None else start, *body.chain.limits.T)
        self._arm.place(q)
        self._setpoint = Setpoint(body, q)

    def follow(self, names: Sequence[str], waypoints: Sequence[Waypoint], delay: float = 0) -> None:
        self._setpoint.follow(names, waypoints, delay)

    def step(self) -> None:
        drive(self._arm, self._setpoint.advance())

    def state(self) -> tuple[Array, Array]:
        states = pybullet.getJointStates(self._arm.id, range(6), physicsClientId=self._arm.client)
        return np.array([state[0] for state in states]), np.array([state[1] for state in states])
