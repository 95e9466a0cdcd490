"""The arm under PyBullet's dynamics, with motors that follow a trajectory."""

from collections.abc import Sequence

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


class Dynamics:
    """Under gravity. It starts at zero, and on a floor that blocks it, unless told otherwise."""

    def __init__(self, body: Body, start: Array | None = None, floor: bool = True) -> None:
        self._body, self._arm = body, BulletArm(body)
        if floor:
            self._arm.add_floor()
        pybullet.setGravity(0, 0, -9.81, physicsClientId=self._arm.client)
        pybullet.setTimeStep(1 / RATE_HZ, physicsClientId=self._arm.client)
        self._target = np.clip(np.zeros(6) if start is None else start, *body.chain.limits.T)
        self._arm.place(self._target)
        self._trajectory, self._seconds = Trajectory(body.chain, self._target, [], []), 0.0

    def follow(self, names: Sequence[str], waypoints: Sequence[Waypoint], delay: float = 0) -> None:
        """Replace the trajectory by one that starts in `delay` seconds. An empty one stops."""
        self._trajectory = Trajectory(self._body.chain, self._target, names, waypoints)
        self._seconds = -delay

    def step(self) -> None:
        self._seconds += 1 / RATE_HZ
        if self._seconds >= 0:
            reach = self._body.description.speeds / RATE_HZ
            wanted = self._trajectory.at(self._seconds)
            self._target = self._target + np.clip(wanted - self._target, -reach, reach)
        drive(self._arm, self._target)

    def state(self) -> tuple[Array, Array]:
        """The joints' angles and velocities."""
        states = pybullet.getJointStates(self._arm.id, range(6), physicsClientId=self._arm.client)
        return np.array([state[0] for state in states]), np.array([state[1] for state in states])
