"""The cell in PyBullet: the arm, jaws that hold by friction alone, and loose objects."""

import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.bullet import BulletArm, bullet_urdf, pybullet
from parol6_core.arm.describe import jaws_urdf
from parol6_core.arm.tools import STROKE_M
from parol6_core.arm.urdf import Shape
from parol6_core.cache import cache_path
from parol6_core.files import write_bytes
from parol6_core.poses import Array, from_xyz_quat, to_xyz_quat
from parol6_sim.dynamics import RATE_HZ, drive

GRIP_N = 20.0
JAW_SPEED_M_S = 0.08
_JAWS = (6, 7)
_JAW_FRICTION, _FRICTION = 1.2, 0.6  # PyBullet multiplies those of the two that touch.
_KINDS = {
    "box": pybullet.GEOM_BOX,
    "cylinder": pybullet.GEOM_CYLINDER,
    "capsule": pybullet.GEOM_CAPSULE,
}


class Physics:
    """Angles are the true ones."""

    def __init__(self, body: Body, q: Array, table_z: float) -> None:
        self.arm = BulletArm(body, urdf=_with_jaws(body))
        self.client = client = self.arm.client
        pybullet.setGravity(0, 0, -9.81, physicsClientId=client)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=1 / RATE_HZ, deterministicOverlappingPairs=1, physicsClientId=client
        )
        self.table = self.arm.add_floor()
        pybullet.resetBasePositionAndOrientation(
            self.table, (0, 0, table_z - 1), (0, 0, 0, 1), client
        )
        pybullet.changeDynamics(self.table, -1, lateralFriction=0.8, physicsClientId=client)
        self.arm.place(q)
        self.set_jaw_friction(_JAW_FRICTION)
        # The one constraint: a gear between the two jaws, as in the real gripper.
        gear = pybullet.createConstraint(
            self.arm.id,
            6,
            self.arm.id,
            7,
            pybullet.JOINT_GEAR,
            (1, 0, 0),
            (0, 0, 0),
            (0, 0, 0),
            physicsClientId=client,
        )
        pybullet.changeConstraint(gear, gearRatio=-1, erp=0.2, maxForce=200, physicsClientId=client)
        self.aim_jaws(0.0)

    @property
    def opening_m(self) -> float:
        states = pybullet.getJointStates(self.arm.id, _JAWS, self.client)
        return float(np.clip(sum(state[0] for state in states), 0, STROKE_M))

    @property
    def q(self) -> Array:
        return np.array([s[0] for s in pybullet.getJointStates(self.arm.id, range(6), self.client)])

    def set_jaw_friction(self, friction: float) -> None:
        for jaw in _JAWS:
            pybullet.changeDynamics(
                self.arm.id,
                jaw,
                lateralFriction=friction,
                frictionAnchor=1,
                physicsClientId=self.client,
            )

    def aim_jaws(self, opening_m: float) -> None:
        for jaw in _JAWS:
            pybullet.setJointMotorControl2(
                self.arm.id,
                jaw,
                pybullet.POSITION_CONTROL,
                opening_m / 2,
                force=GRIP_N,
                positionGain=0.5,
                maxVelocity=JAW_SPEED_M_S / 2,
                physicsClientId=self.client,
            )

    def step(self, target: Array) -> None:
        drive(self.arm, target)

    def add(self, shapes: list[Shape], T: Array, mass_kg: float = 0.0) -> int:
        """Without a mass it is fixed."""
        places = to_xyz_quat(np.array([shape.T_link_shape for shape in shapes]))
        solid = pybullet.createCollisionShapeArray(
            [_KINDS[shape.kind] for shape in shapes],
            radii=[shape.size[0] for shape in shapes],
            halfExtents=[np.resize(shape.size, 3) / 2 for shape in shapes],
            lengths=[shape.size[-1] for shape in shapes],
            collisionFramePositions=places[:, :3].tolist(),
            collisionFrameOrientations=places[:, 3:].tolist(),
            physicsClientId=self.client,
        )
        place = to_xyz_quat(T).tolist()
        body = pybullet.createMultiBody(
            mass_kg, solid, -1, place[:3], place[3:], physicsClientId=self.client
        )
        pybullet.changeDynamics(
            body,
            -1,
            lateralFriction=_FRICTION,
            rollingFriction=3e-4,
            activationState=pybullet.ACTIVATION_STATE_ENABLE_SLEEPING,
            physicsClientId=self.client,
        )
        return int(body)

    def remove(self, body: int) -> None:
        pybullet.removeBody(body, self.client)

    def pose_of(self, body: int) -> Array:
        position, turn = pybullet.getBasePositionAndOrientation(body, self.client)
        return from_xyz_quat([*position, *turn])

    def overlap(self, a: int, b: int) -> bool:
        return bool(pybullet.getClosestPoints(a, b, 0.0, physicsClientId=self.client))

    def arm_touches(self, body: int) -> bool:
        """With any part but its base, after the last step."""
        points = pybullet.getContactPoints(self.arm.id, body, physicsClientId=self.client)
        return any(point[3] >= 0 and point[8] < 0 for point in points)


def _with_jaws(body: Body) -> Path:
    plain = bullet_urdf(body, drawn=False)
    path = plain.with_name(cache_path("jaws", plain.parent.name, [jaws_urdf]).name + ".urdf")
    if not path.exists():
        robot = ET.parse(plain).getroot()
        robot.extend(jaws_urdf(body.chain))
        write_bytes(path, ET.tostring(robot))
    return path
