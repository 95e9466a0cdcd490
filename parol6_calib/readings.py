"""The other ways in which a table of poses may have been meant, each with its name and fix."""

from collections.abc import Iterator

from parol6_calib.pose_table import Robot
from parol6_core.arm.controller_angles import from_controller
from parol6_core.poses import Array, from_xyz_quat, to_xyz_quat


def w_first(poses: Array) -> Array:
    """The poses, had their quaternions been read as w, x, y, z."""
    return from_xyz_quat(to_xyz_quat(poses)[:, [0, 1, 2, 4, 5, 6, 3]])


def robot_readings(robot: Robot) -> Iterator[tuple[str, Array]]:
    """A description, empty for the table as it stands, and the flange poses that follow."""
    yield "", robot.flanges
    if robot.q is None or robot.chain is None:
        fix = "the robot's quaternions have w first (name the columns qw,qx,qy,qz)"
        yield fix, w_first(robot.flanges)
    else:
        fix = (
            "the joints have the controller's zeros and signs (convert them: sign x (angle "
            "- zero), "
            "with signs +,+,-,-,-,- and zeros 0,-90,180,0,0,180 degrees)"
        )
        yield fix, robot.chain.forward(from_controller(robot.q), "tool0")
