"""What the tests of the calibration node and of its desk share."""

import numpy as np
from scipy.spatial.transform import Rotation

from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.poses import pose
from parol6_sim.cell.layout import PIN_M


def millimetres_apart(a, b):
    return 1000 * np.linalg.norm(np.subtract(a, b))


def touch_poses(cell, count=8):
    """Reported angles at which the true tip is on the pin, for joints that arrive turning up."""
    rng, poses, last = np.random.default_rng(0), [], cell.joints.reported
    first = cell.chain.forward(cell.joints.true, "tool0")[:3, :3]
    while len(poses) < count:
        R = Rotation.from_rotvec(rng.uniform(-0.6, 0.6, 3)).as_matrix() @ first
        true = inverse_kinematics(cell.chain, pose(R, PIN_M - R @ cell.tip), "tool0")
        options = true - cell.faults.offsets
        q = options[np.nan_to_num(np.abs(options - last).max(axis=1), nan=np.inf).argmin()]
        if np.abs(q - last).max() < 1.2 and cell.chain.within_limits(q, -0.03):
            poses.append(q)
    return poses
