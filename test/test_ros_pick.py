"""The pick node's services over real DDS, against the simulation node and through the driver."""

from dataclasses import replace

import numpy as np
import pytest
from arm_bench import MOVE
from pick_bench import CELL, MODE, SEED, bench_with, target, true_calibration, workplace
from ros_graph import stamp

from benchmarks.nodes import node
from parol6_core import topics
from parol6_core.errors import Refusal


def asked(observer, service):
    from std_srvs.srv import Trigger

    client = observer.node.create_client(Trigger, f"/{topics.PICK_NODE}/{service}")
    observer.until(client.service_is_ready)
    return client.call_async(Trigger.Request())


def answer(observer, call, success=True):
    reply = observer.until(call.result, timeout=180)
    assert reply.success == success, reply.message
    return reply.message


def refusal(observer, service):
    return answer(observer, asked(observer, service), success=False)


def see_the_object(observer):
    """Discovery may take longer than the node waits for a picture."""
    observer.until(lambda: observer.call("detect", topics.PICK_NODE).success)


def test_the_simulated_arm_puts_an_object_in_the_bin_and_stops_when_cancelled(
    started, observer, tmp_path
):
    from geometry_msgs.msg import PoseArray
    from sensor_msgs.msg import JointState
    from visualization_msgs.msg import MarkerArray

    from parol6_core.ros.runtime import LATCHED

    sim = started(node("sim_node", cell_mode=MODE, seed=SEED, objects=3, joint_rate=30))
    picking = started(node("pick_node", calibration=true_calibration(tmp_path), speed=0.6))
    grasps = observer.watch(PoseArray, topics.PICK_GRASPS, LATCHED)
    markers = observer.watch(MarkerArray, topics.PICK_MARKERS, LATCHED)
    states = observer.watch(JointState, topics.JOINT_STATES, 1)
    see_the_object(observer)
    observer.until(lambda: markers and {"objects", "chosen"} <= {m.ns for m in markers[-1].markers})
    observer.until(lambda: grasps and grasps[-1].poses)
    assert grasps[-1].header.frame_id == "base_link"
    assert all(0 < pose.position.z < 0.07 for pose in grasps[-1].poses)

    assert answer(observer, asked(observer, "pick")).startswith("Placed the object")
    observer.until(lambda: "In the bin, 1 of 3" in sim.output and not grasps[-1].poses)

    def speed():
        now = observer.node.get_clock().now().nanoseconds
        observer.until(lambda: states and stamp(states[-1].header) > now)
        return np.abs(states[-1].velocity).max()

    pick = asked(observer, "pick")
    observer.until(lambda: speed() > 0 or pick.done())
    assert "The pick is cancelled" in answer(observer, asked(observer, "cancel"))
    assert "told to stop" in answer(observer, pick, success=False)
    assert speed() == 0
    assert "touched" not in sim.output
    assert picking.stop() == 0


@pytest.fixture
def physical(started, observer, monkeypatch, tmp_path):
    with workplace(observer, monkeypatch) as place:
        shared = {"cell": CELL, "calibration": true_calibration(tmp_path)}
        driver = started(node("driver_node", address=place.controller.address, **shared))
        picking = started(node("pick_node", robot="parol6", **shared))
        see_the_object(observer)
        yield place, picking
        driver.stop()


def test_a_pick_through_the_driver_needs_a_sound_picture_and_a_confirmation(physical, observer):
    from parol6_core.ros.remote_arm import RosArm
    from parol6_core.ros.remote_joints import RosJoints

    place, picking = physical
    controller, sound = place.controller, place.frame
    assert "/parol6_driver/confirm" in refusal(observer, "pick")
    assert observer.call("confirm", topics.DRIVER).success
    place.frame = replace(sound, depth=np.zeros_like(sound.depth))
    assert "The depth image has almost nothing" in refusal(observer, "pick")
    place.show(bench_with())
    assert "No object was found" in refusal(observer, "pick")
    assert not place.commands

    place.frame = sound
    assert observer.call("confirm", topics.DRIVER).success
    assert answer(observer, asked(observer, "pick")).startswith("Placed the object")
    assert place.replayed() == "In the bin, 1 of 1 objects: red box."
    speeds = sorted(request[3] for request in controller.received(MOVE))
    assert (speeds[0], speeds[-1]) == pytest.approx((0.045, 0.15), abs=0.002)

    # The driver lets the jaws near the table only on the topic for that, and nothing else at all.
    at_grasp = [target(move) for move in controller.received(MOVE) if move[3] < 0.05][-1]
    joints, commands = RosJoints(observer.node), place.commands
    arm = RosArm(observer.node, joints, topics.DRIVER_TRAJECTORY, np.ones(6))
    observer.until(lambda: joints.newest)
    for lower, touch, words in (
        (0.05, False, "jaws would come"),
        (0.4, True, "the tool would"),
    ):
        assert observer.call("confirm", topics.DRIVER).success
        with pytest.raises(Refusal, match=words):
            observer.finish(arm.move, at_grasp + lower * np.eye(6)[1], 1.0, touch)
        observer.finish(arm.stop)
    assert place.commands == commands

    def under_way():
        assert observer.call("confirm", topics.DRIVER).success
        controller.time_scale, moves = 2, len(controller.received(MOVE))
        pick = asked(observer, "pick")
        observer.until(lambda: len(controller.received(MOVE)) > moves or pick.done())
        controller.time_scale = 0.001
        return pick

    pick = under_way()
    assert "busy" in refusal(observer, "detect")
    assert "The pick is cancelled" in answer(observer, asked(observer, "cancel"))
    assert not controller.moving
    commands = place.commands
    assert "told to stop" in answer(observer, pick, success=False)
    assert place.commands == commands

    assert not under_way().done()
    assert picking.stop() == 0
    assert not controller.moving


def test_the_node_refuses_a_physical_arm_without_a_calibration(started):
    process = started(node("pick_node", robot="parol6", cell=CELL))
    assert process.wait() == 1
    assert "needs calibration:=FILE" in process.output
    assert "Traceback" not in process.output
