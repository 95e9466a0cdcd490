"""Teleoperation, from the leader's hand to the joints."""

import csv
import os
import pty
import subprocess
import termios
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from commands import PAROL6, assert_refused, contents, parol6, rows, wait_until
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.controller import StandIn
from benchmarks.teleop import Instant, Scripted, path_errors_mm, pilot_for, settling_s, slow_path
from parol6_capture.calibration import Calibration
from parol6_capture.extraction import extract
from parol6_capture.verification import verify
from parol6_cli.teleop import teleop
from parol6_core.arm.bullet import BulletArm, pybullet
from parol6_core.cell import Cell
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import difference, from_xyz_rpy
from parol6_tasks.pick.detection import detect_by_depth
from parol6_tasks.teleop.assistance import Assistance, pull
from parol6_tasks.teleop.commentary import Deviation
from parol6_tasks.teleop.demonstration import Demonstration
from parol6_tasks.teleop.leader import Hand, Silent
from parol6_tasks.teleop.path_leader import PathLeader, read_path
from parol6_tasks.teleop.running import RATE_HZ, run
from parol6_tasks.teleop.simulation import SimulatedRig
from parol6_tasks.teleop.spotting import Spotter

DT = 1 / RATE_HZ
HERE = np.array([0.24, 0.0, 0.1])
points = st.tuples(*[st.floats(-0.12, 0.12)] * 2).map(np.array)


@pytest.fixture(scope="module")
def rig():
    return SimulatedRig(3, 0)


class Session:
    """Ticks a pilot with whatever hand, or Silent, it is given."""

    def __init__(self, rig, assistance=None, pilot=None, **workspace):
        self.arm, self.now, self.hand = Instant(rig.joints()), 0.0, None
        self.pilot = pilot_for(
            rig, Scripted(self.read, **workspace), self.arm, assistance, **pilot or {}
        )

    def read(self, now):
        if isinstance(self.hand, Silent):
            raise self.hand
        return self.hand

    def hold(self, hand, seconds):
        """The angles after each tick."""
        self.hand, q = hand, [self.arm.q]
        for _ in range(round(seconds * RATE_HZ)):
            self.now += DT
            self.pilot.tick(self.now)
            q.append(self.arm.q)
        return np.array(q)

    def go(self, position, seconds=2.5, **more):
        return self.hold(Hand(np.array(position, float), True, **more), seconds)

    @property
    def tcp(self):
        return self.pilot.state().T_base_tcp[:3, 3]


def test_the_pull_has_the_published_weight_near_an_object_and_ends_at_the_published_radius():
    def moved(distance):
        return pull(np.array([distance, 0]), np.zeros((1, 2)), np.ones(1), 0.07, 0.7)[0] + distance

    assert moved(0.02) == pytest.approx(0.3 * 0.02)
    assert moved(0.07) == 0.07
    steps = np.diff([moved(d) for d in np.arange(0, 0.1, 1e-4)])
    assert 0 < steps.min() < steps.max() < 2.5e-4  # The published rule jumps by 49 mm.


@given(st.lists(points, min_size=1, max_size=5), points, st.floats(0, 7))
def test_the_pull_never_jumps_among_several_objects(objects, start, angle):
    line = start + np.outer(np.arange(0, 0.05, 1e-4), (np.cos(angle), np.sin(angle)))
    pulls = [pull(xy, np.array(objects), np.ones(len(objects)), 0.07, 0.7) for xy in line]
    assert np.linalg.norm(np.diff(pulls, axis=0), axis=1).max() < 4e-4


def test_objects_that_come_go_and_shift_never_jump_the_target_nor_change_its_height():
    assistance, wanted, targets = Assistance(), np.array([0.22, 0.02, 0.1]), []
    sights = [[(0.2, 0, 0.02)], [(0.21, 0, 0.02)], [(0.24, 0.04, 0.02)], []]
    for objects in sights:
        assistance.see(np.reshape(objects, (-1, 3)))
        targets += [assistance.target(wanted, DT) for _ in range(240)]
        assert np.allclose(
            targets[-1][:2],
            0.3 * wanted[:2] + 0.7 * np.array((objects or [wanted])[0][:2]),
            atol=2e-4,
        )
    assert np.linalg.norm(np.diff(targets, axis=0), axis=1).max() < 0.0015
    assert {target[2] for target in targets} == {0.1}


@pytest.mark.parametrize("detector", [None, detect_by_depth])
def test_the_camera_places_objects_and_keeps_those_under_the_arm(detector):
    rig = SimulatedRig(2, 2)
    pilot = pilot_for(rig, Scripted(None))
    spotter, assistance = Spotter(pilot.arm.guard, rig.calibration, detector), Assistance()
    true = np.array([rig.bench.physics.pose_of(body)[:2, 3] for body in rig.bench.items])
    for j1 in (55, 0):
        rig.move(np.radians([j1, 0, 5, 0, 58, 0]))
        assistance.see(*spotter.objects(rig.grab(), rig.joints(), assistance.objects))
        assert len(assistance.objects) == 2
        assert (
            np.linalg.norm(assistance.objects[:, None, :2] - true, axis=-1).min(axis=0).max()
            < 0.006
        )
    rig.move(np.radians([70, 0, 5, 0, 58, 0]))
    rig.bench.scatter(0, 0)
    assistance.see(*spotter.objects(rig.grab(), rig.joints(), assistance.objects))
    assert not len(assistance.objects)


def test_assistance_shortens_the_time_to_settle():
    alone, helped = np.mean([settling_s(seed) for seed in range(5)], axis=0)
    assert helped < alone


@pytest.mark.parametrize("z", [0.1, 0.3])
def test_the_simulated_arm_follows_a_slow_path(z):
    assert path_errors_mm(3, slow_path(5, z)).max() < 5


def test_scale_offset_smoothing_and_the_clutch(rig):
    session = Session(rig, scale=1 / 1.3, offset_m=(0, 0, 0.18), smoothing_s=0.1, clutch=True)
    session.go((0.325, 0, -0.13))
    assert np.allclose(session.tcp, (0.25, 0, 0.08), atol=1e-4)
    assert not np.ptp(session.hold(Hand(np.array([0.1, 0.3, 0.2]), False), 0.3), axis=0).any()
    assert np.ptp(session.go((0.1, 0.3, 0.2), 0.3), axis=0).max() < 1e-6
    session.go((0.1, 0.313, 0.2), 0.1)
    assert session.tcp[1] == pytest.approx(0.01 * (1 - 1 / np.e), abs=3e-4)


def test_taking_the_clutch_near_an_object_does_not_move_the_arm(rig):
    assistance = Assistance()
    assistance.see(np.array([(0.27, 0.02, 0.02)]))
    session = Session(rig, assistance, clutch=True)
    session.go(HERE)
    session.hold(Hand(HERE, False), 0.1)
    before = session.tcp
    session.go((0, 0, 0), 0.5)
    assert np.allclose(session.tcp, before, atol=1e-4)


def test_a_drag_counts_from_where_the_handle_was_taken(rig):
    session = Session(rig, clutch=True)
    session.go(HERE)
    session.hold(Hand(HERE, False), DT)
    session.go((0, 0.02, 0), 0.3, taken_at=np.zeros(3))
    assert np.allclose(session.tcp - HERE, (0, 0.02, 0), atol=1e-4)


def test_what_the_hand_did_while_the_operator_was_asked_does_not_move_the_arm(rig):
    session = Session(rig, clutch=True)
    session.go(HERE)
    session.hold(Hand(HERE, False), DT)
    session.go(HERE, DT)  # The tick that asks.
    before = session.tcp
    session.go(HERE + 0.2, 0.1)
    assert np.allclose(session.tcp, before, atol=1e-4)


def test_a_hold_button_that_is_stuck_from_the_start_moves_nothing(rig):
    session = Session(rig, pilot={"let_go_first": True})
    assert not np.ptp(session.go(HERE, 0.1, opening=1.0), axis=0).any()
    session.hold(Hand(HERE, False, opening=1.0), DT)
    assert np.ptp(session.go(HERE, 0.1, opening=1.0), axis=0).any()
    assert session.pilot.state().opening is None


def test_the_grip_button_works_while_the_hand_moves():
    rig = SimulatedRig(3, 0)
    pilot = pilot_for(rig, Scripted(lambda now: Hand(HERE, now > 0, opening=float(now < 0.1))))
    for now in np.arange(0, 0.15, DT):
        rig.advance(now)
        pilot.tick(now)
    assert pilot.state().opening == 0


def test_wild_targets_leave_the_arm_in_its_limits_on_its_branch_and_clear(builtin):
    post = {"name": "post", "size_m": (0.04, 0.04, 0.4), "xyz_m": (0.25, -0.15, 0.2)}
    rig = SimulatedRig(3, 0, Cell(table_z_m=0, tool="ssg48", obstacles=[post]))
    session, rng, sim = Session(rig), np.random.default_rng(0), rig.bench.sim
    q = [session.go((0.25, -0.3, 0.1), 2)]
    assert "the post" in session.pilot.state().note
    q += [session.go(rng.uniform((-0.5, -0.6, -0.2), (0.7, 0.6, 0.7)), 1) for _ in range(12)]
    q = np.concatenate([*q, session.go((0, 0, 0.3), 1), session.go((0.2, 0.1, -0.1), 3)])
    true = q + sim.faults.offsets
    assert sim.chain.within_limits(q).all()
    assert sim.chain.within_limits(q + rig.calibration.joint_offsets_rad).all()
    assert (np.abs(np.diff(q, axis=0)) <= 0.7 * builtin.description.speeds * DT + 1e-9).all()
    assert np.degrees(true[:, 2]).min() > -76.2 + 11  # The elbow is straight at -76.2°.
    assert not any(map(sim.solids.contact, true[::3]))
    assert 0.01 < session.tcp[2] < 0.015


def test_at_the_edge_of_reach_the_arm_comes_to_rest_and_slides_on(rig):
    session = Session(rig)
    q = session.go((0.8, 0, 0.2), 6)
    assert session.tcp[0] > 0.49
    assert np.degrees(np.abs(np.diff(q[-60:], axis=0))).max() < 0.01
    speeds = np.diff(session.go((0.7, 0.4, 0.2), 5), axis=0)
    assert np.arctan2(*session.tcp[1::-1]) == pytest.approx(np.arctan2(0.4, 0.7), abs=0.01)
    assert (np.abs(np.diff(speeds[5:], axis=0)) < 0.002).all()
    session.go(HERE, 3)
    assert np.allclose(session.tcp, HERE, atol=1e-4)


def test_a_far_turn_about_the_vertical_does_not_tilt_the_tool(rig):
    session, down = Session(rig), np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])
    session.go((0.14, 0.2, 0.12))
    q = session.go((0.22, 0, 0.12), rotation=from_xyz_rpy((0, 0, 0), (0, 0, -1))[:3, :3] @ down)
    assert session.pilot.follower.tcp(q)[:, 2, 0].max() < -np.cos(np.radians(2))
    assert np.allclose(session.tcp, (0.22, 0, 0.12), atol=1e-4)


def test_the_wrist_passes_its_singularity_without_spinning(rig):
    session, q = Session(rig), []
    session.go((0.38, -0.03, 0.33), 4, rotation=np.eye(3))
    for y in np.arange(-0.03, 0.03, 2e-4):
        q.append(session.go((0.38, y, 0.334), DT, rotation=np.eye(3))[-1])
        assert y < -0.028 or np.linalg.norm(session.tcp - (0.38, y, 0.334)) < 0.002
    assert np.abs(np.array(q)[:, 4] + rig.calibration.joint_offsets_rad[4]).min() < np.radians(3)
    tilted = from_xyz_rpy(HERE, (0.4, 1.2, 0.2))
    session.go(HERE, 4, rotation=tilted[:3, :3])
    assert max(difference(session.pilot.state().T_base_tcp, tilted)) < 1e-4


@pytest.mark.parametrize(
    "fault",
    [
        Silent("The leader is silent."),
        Hand(np.array([0.2, np.nan, 0.1]), True),
        Hand(np.array([240.0, 0, 100]), True),
        Hand(HERE, True, rotation=np.zeros((3, 3))),
        Hand(HERE, True, opening=np.nan),
    ],
)
def test_silence_or_rubbish_stops_the_arm_until_the_control_is_taken_anew(rig, fault):
    session = Session(rig)
    session.go(HERE, 0.3)
    assert not np.ptp(session.hold(fault, 0.2), axis=0).any()
    assert session.arm.stops == 1
    assert not np.ptp(session.go(HERE, 0.2), axis=0).any()
    assert "take it again" in session.pilot.state().note
    session.hold(Hand(HERE, False), DT)
    assert np.ptp(session.go(HERE, 0.2), axis=0).any()


def test_a_simulation_that_is_slower_than_real_time_runs_late_in_short_steps(rig, monkeypatch):
    clock, times = count(step=10), []
    slow = SimpleNamespace(monotonic=lambda: next(clock), sleep=lambda seconds: None)
    monkeypatch.setattr("parol6_tasks.teleop.running.time", slow)
    leader = Scripted(lambda now: Hand(HERE, False) if len(times) < 3 else None)
    run(pilot_for(rig, leader, Instant(rig.joints())), advance=times.append)
    assert np.diff(times).max() < 0.1


def write_path(path, table):
    np.savetxt(path, table, "%.6f", ",", header="t,x,y,z", comments="")
    return path


def test_the_command_logs_a_path_on_its_clock_and_records_a_demonstration(tmp_path, builtin):
    path = slow_path(2, 0.15) + np.array([100, 0, 0, 0])
    options = ["--leader", write_path(tmp_path / "path.csv", path), "--no-assist", "--seed", 3]
    result = parol6(
        "teleop",
        "--arm",
        "sim",
        *options,
        "--log",
        tmp_path / "log.csv",
        "--record",
        tmp_path / "demo",
    )
    assert result.returncode == 0, result.stderr
    assert "The TCP stayed within" in result.stdout
    header, *table = csv.reader((tmp_path / "log.csv").read_text().splitlines())
    assert header == ["t", "j1", "j2", "j3", "j4", "j5", "j6", "x", "y", "z"]
    log, arm = np.array(table, float), BulletArm(builtin)
    assert log[0, 0] == 100
    assert log[-1, 0] >= path[-1, 0]
    wanted = np.transpose([np.interp(log[:, 0], path[:, 0], axis) for axis in path[:, 1:].T])
    assert np.linalg.norm(log[:, 7:] - wanted, axis=1).max() < 0.005
    arm.place(log[-1, 1:7])
    L6 = pybullet.getLinkState(arm.id, 5, 0, 1, arm.client)[4:]
    assert np.allclose(
        pybullet.multiplyTransforms(*L6, (0, 0, -0.142), (0, 0, 0, 1))[0], log[-1, 7:], atol=1e-5
    )
    assert verify(tmp_path / "demo", tmp_path / "report.html").passed
    assert np.allclose(
        [float(rows(tmp_path / "demo")[-1][f"j{n}"]) for n in range(1, 7)], log[-1, 1:7], atol=1e-3
    )
    assert (
        extract(tmp_path / "demo", tmp_path / "again").samples == len(rows(tmp_path / "demo")) > 40
    )
    assert contents(tmp_path / "again/cam1") == contents(tmp_path / "demo/cam1")
    assert_refused(parol6("teleop", *options, "--log", tmp_path / "log.csv"), "never replaced")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("t,x,y\n0,1,1", "no column named z"),
        ("t,x,y,z", "no rows"),
        ("t,x,y,z\n0,240,0,100", "x_mm"),
        ("t,x,y,z\n1,.2,0,.1\n1,.2,0,.2", "line 3: t goes from 1 to 1"),
        ("t,x,y,z\n0,.2,0,.1\n500,.2,0,.2", "in seconds"),
        ("t,x,y,z\n0,.2,0,.1\n1,.2,nan,.2", "line 3, column y"),
    ],
)
def test_a_faulty_path_is_refused_before_anything_moves(tmp_path, text, words):
    (tmp_path / "path.csv").write_text(text)
    with pytest.raises(Refusal, match=words):
        read_path(tmp_path / "path.csv")


def followed(rig, path):
    """The deviation, and the TCP's positions."""
    leader, way = PathLeader(np.array(path), lambda: pilot.state().T_base_tcp[:3, 3]), []
    pilot, deviation = pilot_for(rig, leader, Instant(rig.joints())), Deviation(leader)
    watchers = [deviation, lambda state, _: way.append(state.T_base_tcp[:3, 3])]
    run(pilot, None, watchers, real_time=False)
    return deviation, np.array(way)


def test_a_path_that_is_too_fast_is_approached_from_above_finished_and_reported(rig):
    deviation, way = followed(rig, [(7, 0.24, 0, 0.02), (7.1, 0.24, -0.2, 0.02)])
    assert way[way[:, 1] > 0.001, 2].min() > way[0, 2] - 0.002
    assert np.allclose(way[-1], (0.24, -0.2, 0.02), atol=1e-3)
    with pytest.raises(Refusal, match=r"1\d\d\.\d mm from the path at t = 7.1"):
        deviation.verdict(simulated=True, assisted=False)


def test_a_single_point_inside_the_table_is_reported(rig):
    with pytest.raises(Refusal, match=r"6\d\.\d mm from the path"):
        followed(rig, [(0, 0.14, 0.2, -0.05)])[0].verdict(simulated=True, assisted=False)


def test_the_bench_names_what_the_arm_has_pushed():
    rig = SimulatedRig(2, 1)
    ((body, item),) = rig.bench.items.items()
    rig.advance(0.2)
    assert not rig.disturbed()
    pybullet.resetBaseVelocity(body, (1, 0, 0), physicsClientId=rig.bench.physics.client)
    rig.advance(0.4)
    assert rig.disturbed() == [f"the {item.name}"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"speed": 0}, "not a share"),
        ({"camera": "0"}, "its own camera"),
        ({"exoskeleton": "mine.yaml"}, "--leader PORT"),
        ({"arm": "127.0.0.1:0", "detector": "depth"}, "USB camera does not give"),
    ],
)
def test_options_that_cannot_work_are_refused(options, words):
    with pytest.raises(Refusal, match=words):
        teleop(**options)


def test_a_demonstration_stamps_the_joints_by_the_cameras_clock(rig, tmp_path):
    session, now = Session(rig), 10**18
    demonstration = Demonstration(tmp_path, session.pilot.arm.guard, Calibration(), lambda: now)
    angles = {}
    for tick in range(12):
        now += 10**7
        angles[tick] = session.go(HERE, DT)[-1]
        photo = Photo(np.zeros((8, 8, 3), np.uint8), now - 2 * 10**7) if tick == 8 else None
        demonstration(session.pilot.state(), photo)
    assert demonstration.close().startswith("Kept 1 of 1 pictures")
    assert np.allclose(
        [float(rows(tmp_path)[0][f"j{n}"]) for n in range(1, 7)], angles[6], atol=1e-5
    )


def test_a_path_from_a_spreadsheet_reads_the_same(tmp_path):
    (tmp_path / "path.csv").write_text(
        "My path\n\nZ (mm);T (s);X (mm);Y (mm)\n100;0,5;240;-12,5\n;;;\n"
    )
    assert np.allclose(read_path(tmp_path / "path.csv"), [(0.5, 0.24, -0.0125, 0.1)])


def test_a_physical_arm_follows_a_file_only_while_the_space_bar_is_held(tmp_path):
    (tmp_path / "cell.yaml").write_text("table_z_m: 0\ntool: ssg48\n")
    path = write_path(tmp_path / "path.csv", [(0, 0.25, -0.15, 0.12), (1, 0.25, -0.15, 0.13)])
    ours, theirs = pty.openpty()
    with StandIn(q=np.radians([55, 0, 5, 0, 70, 0]), time_scale=3) as controller:
        options = [
            "--leader",
            path,
            "--no-assist",
            "--cell",
            tmp_path / "cell.yaml",
            "--log",
            tmp_path / "log.csv",
        ]
        command = [*PAROL6, "teleop", "--arm", controller.address, *map(str, options)]
        output = tmp_path / "output.txt"
        with output.open("w") as file:
            environment = os.environ | controller.environment
            process = subprocess.Popen(command, stdin=theirs, stdout=file, env=environment)
        try:
            wait_until(lambda: "Move it?" in output.read_text())
            os.write(ours, b"y\n")
            wait_until(lambda: "Hold the control" in output.read_text())
            assert not termios.tcgetattr(theirs)[3] & termios.ICANON
            assert not controller.received(26)
            # A stall of this test counts as letting go, and the arm then asks again.
            wait_until(lambda: os.write(ours, b" y\n") and len(controller.received(26)) >= 4, 30)
            wait_until(lambda: output.read_text().endswith(("arm.\n", "]: ")), 30)
            wait_until(lambda: not controller.moving)
            targets = np.array([request[1] for request in controller.received(26)])
            assert np.abs(np.diff(targets, axis=0)).max() < 4.1
            assert controller.q[0] > 0
        finally:
            process.terminate()
            process.wait()
            print(output.read_text())
    assert termios.tcgetattr(theirs)[3] & termios.ICANON
