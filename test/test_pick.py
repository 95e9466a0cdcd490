"""Picking on the bench. PyBullet says where the objects end up."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.picking import clear_table, picker_for
from benchmarks.sessions import MODES
from parol6_core.arm.bullet import pybullet
from parol6_core.arm.tools import JAW_SIZE_M, PALM_SIZE_M, jaw_poses
from parol6_core.arm.urdf import Shape
from parol6_core.errors import Refusal
from parol6_core.poses import from_xyz_rpy, inverse, pose
from parol6_sim.cell.bench import Bench
from parol6_sim.cell.items import Item
from parol6_tasks.pick.demonstration import simulated_calibration
from parol6_tasks.pick.planning import PRE_GRASP
from parol6_tasks.pick.survey import NothingToPick


def block(length=0.06, width=0.025, height=0.03):
    return Item("box", "red", [Shape("box", (length, width, height), np.eye(4))], 0.1)


def bench_with(item, xy=(0.23, -0.02), yaw=0.4, mode="eye_to_hand", method="cloud", **cell):
    bench = Bench(mode, 3, (cell and Bench(mode, 3).sim.cell.model_copy(update=cell)) or None)
    if item:
        bench.put(item, xy, yaw)
    return bench, picker_for(bench, bench.sim.truth(), method)


@pytest.mark.parametrize(("mode", "method"), list(zip(MODES, ("geometric", "cloud"), strict=True)))
def test_clutter_is_cleared_with_a_guided_sessions_result(mode, method):
    bench = Bench(mode, 7)
    bench.scatter(7, 4)
    tally = clear_table(bench, picker_for(bench, simulated_calibration(mode, 7), method), 5)
    assert (tally["picked"], tally["collisions"]) == (4, 0)


def test_the_jaws_hold_by_friction_alone():
    for friction, held in ((1.2, True), (0.0, False)):
        bench, picker = bench_with(block())
        bench.physics.set_jaw_friction(friction)
        assert picker.run(picker.plan(picker.look())) == held
        assert bool(bench.placed()) == held
        assert np.abs(bench.joints() - bench.first_pose).max() < 1e-9
        assert pybullet.getNumConstraints(bench.physics.client) == 1  # The gear between the jaws.


@pytest.mark.parametrize("mode", MODES)
def test_no_cloud_grasp_puts_the_gripper_into_an_object(mode):
    bench, checked = Bench(mode, 2), 0
    picker = picker_for(bench, bench.sim.truth(), "cloud")
    T_tcp_tool = inverse(bench.sim.chain.T_L6_tcp) @ bench.sim.chain.T_L6_tool0
    for scene in range(3):
        bench.scatter(scene, 5)
        survey, T_base_camera = picker.look().survey, bench.sim.T_base_camera(bench.physics.q)
        for grasp in list(filter(survey.seated, survey.grasps()))[:15]:
            T = T_base_camera @ grasp.T_camera_grasp @ T_tcp_tool
            palm = Shape("box", PALM_SIZE_M, pose(np.eye(3), (0, 0, 0.039)))
            bodies = [
                bench.physics.add(
                    [palm, *(Shape("box", JAW_SIZE_M, jaw) for jaw in jaw_poses(opening))], T
                )
                for opening in (survey.seated(grasp)[1], 0.0)
            ]
            opened, closed = (
                [
                    other
                    for other in (*bench.items, bench.physics.table)
                    if bench.physics.overlap(body, other)
                ]
                for body in bodies
            )
            assert not opened
            assert closed
            list(map(bench.physics.remove, bodies))
            checked += 1
    assert checked == 45


@pytest.mark.parametrize("yaw", np.radians([0, 50, 100, 150]))
def test_the_approach_is_straight_and_the_wrist_turns_least(yaw):
    bench, picker = bench_with(block(), yaw=yaw, method="geometric")
    plan = picker.plan(picker.look())
    true = plan.moves.line + bench.sim.faults.offsets
    back = inverse(plan.T_base_grasp) @ bench.sim.chain.forward(
        plan.moves.line + bench.sim.truth().joint_offsets_rad, "tcp"
    )
    assert np.allclose(
        back[[0, PRE_GRASP, -1], :3, 3], np.outer((0, -0.05, -0.1), (1, 0, 0)), atol=1e-5
    )
    assert abs(plan.moves.line[0, 5]) < np.radians(95)
    assert abs(bench.sim.chain.forward(true[0], "tcp")[:2, 1] @ (np.cos(yaw), np.sin(yaw))) < 0.1


def test_only_the_last_leg_is_slow():
    bench, picker = bench_with(block())
    moves, move = [], bench.move
    bench.move = lambda q, speed: moves.append((q, speed)) or move(q, speed)
    plan = picker.plan(picker.look())
    picker.run(plan)
    assert np.array_equal(
        [q for q, speed in moves if speed < 1], plan.moves.line[PRE_GRASP - 1 :: -1]
    )


@pytest.mark.parametrize("method", ["cloud", "geometric"])
@pytest.mark.parametrize(
    ("item", "xy", "words"),
    [
        (None, None, "No object was found"),
        (block(0.07, 0.06), (0.23, 0), r"is 6\d mm wide, and the jaws open only to 48"),
        (block(), (0.13, -0.42), "out of reach"),
    ],
)
def test_what_cannot_be_picked_gets_an_answer_and_no_motion(method, item, xy, words):
    bench, picker = bench_with(item, xy, method=method)
    with pytest.raises(NothingToPick, match=words):
        picker.plan(picker.look())
    assert (bench.joints() == bench.first_pose).all()


def test_what_the_jaws_still_hold_is_not_dropped():
    _, picker = bench_with(block())
    plan, asked = picker.plan(picker.look()), []
    picker._arm.grip = lambda opening: asked.append(opening) or 0.5
    with pytest.raises(Refusal, match="hold something already"):
        picker.run(plan)
    assert asked == [0]


def test_an_arm_that_was_stopped_at_the_grasp_is_sent_back_first():
    _, picker = bench_with(block())
    look = picker.look()
    with pytest.raises(Refusal, match=r"within 15 mm of the table\. Jog it back"):
        picker.plan(replace(look, q=picker.plan(look).moves.line[0]))


def test_a_camera_that_has_slipped_is_refused():
    bench, picker = bench_with(block())
    bench.sim.X = from_xyz_rpy((0, 0, -0.01), (0, 0, 0)) @ bench.sim.X
    with pytest.raises(Refusal, match=r"sees the table \+\d+ mm"):
        picker.plan(picker.look())


def test_picking_needs_depth_joint_zeros_and_a_free_place():
    bench, picker = bench_with(block(), obstacles=[], place_m=(0.05, 0.25, 0.003))
    with pytest.raises(Refusal, match="does not know the joint zeros"):
        picker_for(bench, bench.sim.as_drawn(), "cloud")
    assert picker.run(picker.plan(picker.look()))
    (body,) = bench.items
    assert np.allclose(
        bench.physics.pose_of(body)[:3, 3], (0.05, 0.25, 0.015), atol=(0.02, 0.02, 0.001)
    )
    with pytest.raises(NothingToPick, match="already stands at place_m"):
        picker.plan(picker.look())
    photo = bench.grab()
    for depth, words in (
        (None, "gives no depth"),
        (photo.depth[::2, ::2], "640 x 360 and the colour 1280 x 720"),
    ):
        bench.grab = lambda depth=depth: replace(photo, depth=depth)
        with pytest.raises(Refusal, match=words):
            picker.look()
