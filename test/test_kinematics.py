import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks.published import load_scene
from parol6_core import poses
from parol6_core.arm.bullet import pybullet
from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.arm.urdf import SHIPPED_URDF, load_chain
from parol6_core.errors import Refusal

CHAIN = load_chain()
Q = np.random.default_rng(0).uniform(*CHAIN.limits.T, (5000, 6))
joints = st.tuples(*(st.floats(*limits) for limits in CHAIN.limits)).map(np.array)

PUBLISHED_ROWS = [
    (
        [1.0885, 0.0004, -1.3399, -0.5437, 0.7601, -1.2402],
        [0.0100, 0.0191, 0.4721],
        [0.8253, -0.3226, -0.2456, 0.3931],
    ),
    (
        [-0.1214, 0.9884, -0.6936, 1.9841, 1.8263, 1.7363],
        [0.3525, -0.0430, 0.1999],
        [0.7075, -0.4713, 0.3020, 0.4315],
    ),
    (
        [-1.6046, 0.9889, -0.8850, 1.7739, 0.0159, -1.7877],
        [-0.0120, -0.3535, 0.2344],
        [-0.4670, 0.4813, 0.5230, 0.5261],
    ),
    (
        [1.6296, 0.4607, -0.7971, 1.9663, -1.7970, 0.5804],
        [-0.0150, 0.2551, 0.3710],
        [-0.1983, -0.4964, 0.2830, 0.7963],
    ),
]


def denavit_hartenberg(q):
    half = np.pi / 2
    table = [
        (q[0], 0.1105, 0.02342, -half),
        (q[1] - half, 0, 0.18, np.pi),
        (-q[2], 0, 0.0435, -half),
        (-q[3], -0.17635, 0, half),
        (-q[4], 0, 0, -half),
        (np.pi - q[5], 0, 0, 0),
    ]
    T = np.eye(4)
    for theta, d, a, alpha in table:
        c, s, ca, sa = np.cos(theta), np.sin(theta), np.cos(alpha), np.sin(alpha)
        T = T @ [
            [c, -s * ca, s * sa, a * c],
            [s, c * ca, -c * sa, a * s],
            [0, sa, ca, d],
            [0, 0, 0, 1],
        ]
    return T


def bullet_poses(arm, movable, link, client):
    rows = []
    for q in Q:
        for joint, angle in zip(movable, q, strict=True):
            pybullet.resetJointState(arm, joint, angle, physicsClientId=client)
        state = pybullet.getLinkState(arm, link, 0, 1, physicsClientId=client)
        rows.append(state[4] + state[5])
    return poses.from_xyz_quat(rows)


def assert_same_poses(ours, theirs):
    assert np.linalg.norm(ours[:, :3, 3] - theirs[:, :3, 3], axis=1).max() < 1e-5
    assert np.abs(ours - theirs).max() < 3e-5


def test_agrees_with_denavit_hartenberg():
    assert_same_poses(CHAIN.forward(Q), np.array([denavit_hartenberg(q) for q in Q]))


@pytest.mark.parametrize(("frame", "link"), [("L6", 5), ("tool0", 6), ("tcp", 7)])
def test_agrees_with_pybullet_on_our_urdf(frame, link):
    client = pybullet.connect(pybullet.DIRECT)
    arm = pybullet.loadURDF(str(SHIPPED_URDF), useFixedBase=True, physicsClientId=client)
    assert_same_poses(CHAIN.forward(Q, frame), bullet_poses(arm, range(6), link, client))
    pybullet.disconnect(client)


def test_agrees_with_pybullet_on_the_makers_urdf(description):
    client, arm, movable = load_scene(description)
    assert_same_poses(CHAIN.forward(Q), bullet_poses(arm, movable, movable[-1], client._client))


@pytest.mark.parametrize(("q", "xyz", "quat"), PUBLISHED_ROWS)
def test_reproduces_the_published_rows(q, xyz, quat):
    assert poses.to_xyz_quat(CHAIN.forward(q)) == pytest.approx(xyz + quat, abs=1.2e-4)


def test_corrects_the_published_row_that_was_pushed_out_of_the_floor():
    T = CHAIN.forward([-0.0251, 0.9974, 0.7935, -1.7819, -1.8652, -0.6305])
    assert T[:3, 3] == pytest.approx([0.1785, -0.0045, 0.0266], abs=6e-5)


def test_tool_frames_sit_where_the_maker_puts_them():
    assert CHAIN.T_L6_tool0[:3, 2:].T == pytest.approx(np.array([[0, 0, -1], [0, 0, -0.037]]))
    assert CHAIN.T_L6_tcp[:3, 3] == pytest.approx([0.055, 0, -0.064])


@given(joints, st.sampled_from(["L3", "L6", "tcp"]))
def test_jacobian_matches_finite_differences(q, frame):
    step = 1e-6 * np.eye(6)
    ahead, behind = CHAIN.forward(q + step, frame), CHAIN.forward(q - step, frame)
    turn = Rotation.from_matrix(ahead[:, :3, :3] @ behind[:, :3, :3].swapaxes(1, 2)).as_rotvec()
    expected = np.hstack([ahead[:, :3, 3] - behind[:, :3, 3], turn]).T / 2e-6
    assert CHAIN.jacobian(q, frame) == pytest.approx(expected, abs=1e-8)


@given(joints, st.sampled_from(["L6", "tool0", "tcp"]))
def test_every_inverse_solution_reaches_the_pose_also_at_singularities(q, frame):
    target = CHAIN.forward(q, frame)
    solutions = inverse_kinematics(CHAIN, target, frame)
    found = solutions[~np.isnan(solutions).any(axis=1)]
    assert len(found) >= 2
    assert np.abs(CHAIN.forward(found, frame) - target).max() < 1e-6


def test_inverse_finds_the_joints_that_made_the_pose_and_eight_distinct_branches():
    solutions = inverse_kinematics(CHAIN, CHAIN.forward(Q, "tcp"), "tcp")
    assert np.nanmin(np.abs(solutions - Q[:, None]).max(axis=2), axis=1).max() < 1e-6
    complete = solutions[~np.isnan(solutions).any(axis=(1, 2))]
    assert len(complete) > 3000
    assert all(len(np.unique(branches.round(5), axis=0)) == 8 for branches in complete[:200])


def test_inverse_solves_a_wrist_right_above_the_base():
    target = poses.pose(np.eye(3), [0, 0, 0.4])
    assert np.abs(CHAIN.forward(inverse_kinematics(CHAIN, target)) - target).max() < 1e-9


def test_inverse_gives_nan_out_of_reach():
    assert np.isnan(inverse_kinematics(CHAIN, poses.pose(np.eye(3), [0.5, 0, 0.3]))).all()


def test_link_lengths_come_from_the_urdf_alone(tmp_path):
    (tmp_path / "long.urdf").write_text(SHIPPED_URDF.read_text().replace("-0.17635", "-0.177"))
    chain = load_chain(tmp_path / "long.urdf")
    assert poses.difference(chain.forward(Q), CHAIN.forward(Q))[0] == pytest.approx(0.00065)
    solutions = inverse_kinematics(chain, chain.forward(Q[:100]))
    assert np.nanmin(np.abs(solutions - Q[:100, None]).max(axis=2), axis=1).max() < 1e-6


def test_inverse_refuses_a_wrist_that_is_not_spherical(tmp_path):
    text = SHIPPED_URDF.read_text().replace('xyz="0 0 -0.17635" rpy', 'xyz="0.01 0 -0.17635" rpy')
    (tmp_path / "offset.urdf").write_text(text)
    with pytest.raises(Refusal, match="closed-form"):
        inverse_kinematics(load_chain(tmp_path / "offset.urdf"), np.eye(4))


@given(joints)
def test_poses_survive_inversion_and_quaternions(q):
    T = CHAIN.forward(q)
    assert poses.inverse(T) == pytest.approx(np.linalg.inv(T), abs=1e-12)
    assert poses.from_xyz_quat(poses.to_xyz_quat(T)) == pytest.approx(T, abs=1e-12)
