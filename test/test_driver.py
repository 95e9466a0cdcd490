"""The physical arm's driver, over real UDP, against a stand-in with the controller's traps."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import msgpack
import numpy as np
import pytest
import yaml
from arm_bench import BARE_CELL, BEHIND_THE_POST, FAR, HOME, MOVE, NEAR, RESET, START, STOP, at
from commands import wait_until

from benchmarks.controller import Network, StandIn
from parol6_core.cell import Cell
from parol6_core.devices import Stopped
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, Unsafe
from parol6_driver import brake
from parol6_driver import controller as controller_module
from parol6_driver import move as move_module
from parol6_driver.arm import DEFAULT_SPEED, connect

BOTH = pytest.mark.parametrize("version", ["0.4.0", "2"])
CRAWL = 0.2  # A time scale at which FAR is half a minute away.
PLANNING_S = brake._PLANNING_S
ELSEWHERE = [MOVE, [60, -90, 180, 0, 0, 180], 0, 0.05]


@pytest.fixture(scope="module")
def guard(builtin):
    return Guard(builtin, Cell(**yaml.safe_load(BARE_CELL)))


@pytest.fixture
def bench(guard, monkeypatch):
    """Makes a stand-in and a confirmed connection to it. It plans quickly, so stops are short."""
    monkeypatch.setattr(brake, "_PLANNING_S", 0.1)
    with ExitStack() as stack:

        def make(version="0.4.0", confirm=True, guard=guard, **options):
            options = {"q": START, "time_scale": 50, **options}
            controller = stack.enter_context(StandIn(version, **options))
            for name, value in controller.environment.items():
                monkeypatch.setenv(name, value)
            robot = connect(controller.address, guard, simulator=controller.board == "simulator")
            stack.enter_context(robot)
            if confirm:
                robot.confirm()
            return controller, robot

        yield make


@pytest.fixture
def background():
    with ThreadPoolExecutor() as threads:
        yield threads.submit


@pytest.fixture
def full_stops(bench, monkeypatch):
    monkeypatch.setattr(brake, "_PLANNING_S", PLANNING_S)


def under_way(controller, robot, background):
    controller.time_scale = CRAWL
    move = background(robot.arm.move, FAR)
    wait_until(lambda: controller.q[0] > 0.002 or move.done())
    return move


def another_client(controller, *requests):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
        client.settimeout(20)
        for request in requests:
            client.sendto(msgpack.packb(request), ("127.0.0.1", controller.port))
            client.recv(4096)


def assert_halted(controller, robot):
    assert not controller.moving
    assert not at(controller, FAR)
    assert not robot.confirmed
    assert not controller.received(RESET) + controller.received(HOME)


@BOTH
def test_it_connects_by_reading_and_moves_slowly_to_the_angles(bench, version):
    controller, robot = bench(version)
    assert {request[0] for request in controller.requests} <= {1, 44}
    robot.arm.move(FAR)
    assert at(controller, FAR)
    assert robot.arm.joints() == pytest.approx(controller.q)
    robot.arm.move(NEAR, speed=0.5)
    robot.arm.move(START, speed=7)
    robot.arm.move(START)
    speeds = [request[3] for request in controller.received(MOVE)]
    assert speeds == [DEFAULT_SPEED, DEFAULT_SPEED / 2, DEFAULT_SPEED]
    assert not hasattr(robot, "move")


def test_it_hears_a_multicast_status(bench):
    controller, robot = bench(multicast=True, q=NEAR)
    assert robot.arm.joints() == pytest.approx(controller.q)


@pytest.mark.parametrize(
    ("options", "simulator", "words"),
    [
        ({"version": "0.3.2"}, False, "Install release 0.4.0"),
        ({"board": "none"}, False, "no control board"),
        ({"board": "simulator"}, False, "only simulates"),
        ({"board": "real"}, True, "could move a real arm"),
    ],
)
def test_the_wrong_server_is_refused_and_sent_no_command(guard, options, simulator, words):
    with StandIn(**options) as controller, pytest.raises(Refusal, match=words):
        connect(controller.address, guard, simulator=simulator, status_port=controller.status_port)
    assert {request[0] for request in controller.requests} <= {1, 44}


def test_a_missing_server_or_status_and_bad_settings_are_refused(guard):
    with StandIn(time_scale=1000) as controller:
        controller.silence()
        with pytest.raises(Refusal, match=r"No status|silent"):
            connect(controller.address, guard, status_port=controller.status_port).close()
    with pytest.raises(Refusal, match="Nothing answers"):
        connect(controller.address, guard)
    for address in ("5001", "127.0.0.1", "127.0.0.1:70000", ":5001"):
        with pytest.raises(Refusal, match="HOST:PORT"):
            connect(address, guard)
    for speed in (0, 30, np.nan):
        with pytest.raises(Refusal, match="share of the top speed"):
            connect(controller.address, guard, speed=speed)


def test_a_second_listener_cannot_take_a_unicast_status_away(bench, guard):
    controller, _ = bench()
    with pytest.raises(Refusal, match="Close other programs"):
        connect(controller.address, guard)


def test_the_status_of_another_arm_is_not_trusted(bench, guard):
    with StandIn(q=FAR) as driven, StandIn(q=START) as heard:
        with connect(driven.address, guard, status_port=heard.status_port) as robot:
            robot.confirm()
            with pytest.raises(Refusal, match="another arm's"):
                robot.arm.move(NEAR)
        assert not driven.received(MOVE)


def test_nothing_moves_unconfirmed_or_after_a_stop_or_a_pause(bench, monkeypatch):
    controller, robot = bench(confirm=False)

    def assert_locked(words):
        assert not robot.confirmed
        for command in (robot.arm.follow, robot.arm.move, lambda _: robot.arm.grip(1)):
            with pytest.raises(Refusal, match=words):
                command(NEAR)

    assert_locked("has not confirmed")
    robot.confirm()
    robot.arm.stop()
    assert_locked("lapsed")
    robot.confirm()
    monkeypatch.setattr(controller_module, "PAUSE_S", 0.05)
    wait_until(lambda: not robot.confirmed)
    assert_locked("lapsed")
    assert {request[0] for request in controller.requests} <= {1, 44, STOP}


def test_an_e_stop_at_rest_ends_the_confirmation_for_good(bench):
    controller, robot = bench()
    controller.press_estop()
    wait_until(lambda: not robot.confirmed)
    with pytest.raises(Refusal, match="e-stop is pressed"):
        robot.confirm()
    controller.release_estop()
    wait_until(lambda: not robot.controller.reading().status.estop)
    assert not robot.confirmed


def test_unsafe_moves_are_never_sent(bench):
    controller, robot = bench()
    for q, words in ((BEHIND_THE_POST, "post"), (FAR * 2, "outside"), (FAR * np.nan, "finite")):
        with pytest.raises(Unsafe, match=words):
            robot.arm.move(q)
    assert robot.confirmed
    assert not controller.received(MOVE)


@pytest.mark.parametrize(
    ("version", "fault", "words"),
    [
        ("0.4.0", "latched", "latched"),
        ("2", "latched", "latched"),
        ("2", "predicts_collision", "54"),
    ],
)
def test_the_controllers_own_refusals_are_passed_on(bench, version, fault, words):
    controller, robot = bench(version)
    setattr(controller, fault, True)
    with pytest.raises(Refusal, match=words):
        robot.arm.move(FAR)
    assert_halted(controller, robot)


@pytest.mark.usefixtures("full_stops")
def test_trap_1_one_stop_is_lost_on_a_move_being_planned_and_ours_is_not(bench, background):
    with StandIn(q=START, planning_s=60) as naive:
        another_client(naive, ELSEWHERE, [STOP])
        assert naive.moving
    controller, robot = bench(planning_s=0.3, time_scale=CRAWL)
    move = background(robot.arm.move, FAR)
    wait_until(lambda: controller.received(MOVE))
    robot.arm.stop()
    assert_halted(controller, robot)
    assert isinstance(move.exception(), Stopped)


def test_trap_2_a_completed_move_is_waited_for_until_the_angles_arrive(bench):
    controller, robot = bench()
    controller.board_speed = 0.3
    robot.arm.move(NEAR)
    assert at(controller, NEAR)


def test_trap_3_an_e_stop_fails_the_move_and_the_disabled_board_the_next(bench, background):
    controller, robot = bench()
    move = under_way(controller, robot, background)
    controller.press_estop()
    assert "e-stop is pressed" in str(move.exception())
    assert_halted(controller, robot)
    controller.release_estop()
    controller.time_scale = 50
    wait_until(lambda: not robot.controller.reading().status.estop)
    robot.confirm()
    with pytest.raises(Refusal, match="power-cycle"):
        robot.arm.move(FAR)


def test_trap_4_no_move_is_left_to_be_played_when_the_e_stop_is_released(bench):
    controller, robot = bench()
    controller.press_estop()
    wait_until(lambda: not robot.confirmed)
    with pytest.raises(Refusal, match="e-stop is pressed"):
        robot.arm.move(FAR)
    assert not controller.received(MOVE)


@pytest.mark.usefixtures("full_stops")
def test_trap_4_nor_is_one_that_crossed_the_e_stop_on_its_way(bench, background):
    controller, robot = bench(time_scale=CRAWL)
    controller.mistreat(MOVE, [0.2])
    move = background(robot.arm.move, FAR)
    wait_until(lambda: controller.in_transit or controller.received(MOVE))
    controller.press_estop()
    assert "e-stop is pressed" in str(move.exception())
    assert controller.received(MOVE)
    assert_halted(controller, robot)


def test_trap_5_a_move_that_another_client_stopped_fails_and_the_next_works(
    bench, background, monkeypatch
):
    controller, robot = bench()
    with monkeypatch.context() as patch:
        move = under_way(controller, robot, background)
        another_client(controller, [STOP])
        patch.setattr(move_module, "_STALL_S", 0.2)
        assert "did not complete" in str(move.exception())
    controller.time_scale = 50
    robot.confirm()
    robot.arm.move(NEAR)
    assert at(controller, NEAR)


def test_trap_6_a_completed_index_from_elsewhere_is_not_taken_for_arrival(bench, background):
    controller, robot = bench()
    move = under_way(controller, robot, background)
    another_client(controller, [42, "PNEUMATIC", "open", []])
    assert "from elsewhere" in str(move.exception())
    assert_halted(controller, robot)


def test_trap_6_the_driver_never_overlaps_its_own_commands(bench, background, monkeypatch):
    controller, robot = bench()
    move = under_way(controller, robot, background)
    monkeypatch.setattr(controller_module, "_SETTLE_S", 0.05)
    with pytest.raises(Refusal, match="busy"):
        robot.arm.grip(0)
    assert not controller.received(42)
    robot.arm.stop()
    assert isinstance(move.exception(), Stopped)


def test_trap_7_a_silent_board_fails_the_move_and_it_does_not_resume(bench, background):
    controller, robot = bench()
    move = under_way(controller, robot, background)
    controller.silence()
    assert "board is silent" in str(move.exception())
    with pytest.raises(Refusal, match="board is silent"):
        robot.arm.joints()
    controller.silence(False)
    assert_halted(controller, robot)


def test_trap_8_only_known_tool_actions_are_sent_and_the_jaws_are_measured(bench):
    controller, robot = bench()
    controller.jaws_blocked_at = 0.6
    assert robot.arm.grip(0) == pytest.approx(0.4)
    assert [r[:3] for r in controller.requests if r[0] in (32, 42)] == [
        [32, "SSG-48", "finger"],
        [42, "SSG-48", "calibrate"],
        [42, "SSG-48", "move"],
    ]
    assert not controller.jammed
    with pytest.raises(Refusal, match="cannot open"):
        robot.arm.grip(np.nan)
    controller.tool_fault = 1
    with pytest.raises(Refusal, match="gripper has a fault"):
        robot.arm.grip(1)


def test_a_valve_opens_and_a_bare_flange_is_refused(bench, builtin):
    controller, robot = bench(guard=Guard(builtin, Cell(table_z_m=0, tool="pneumatic")))
    assert robot.arm.grip(0.8) == 1
    assert controller.received(42) == [[42, "PNEUMATIC", "open", []]]
    _, robot = bench(guard=Guard(builtin, Cell(table_z_m=0, tool="none")))
    with pytest.raises(Refusal, match="names no gripper"):
        robot.arm.grip(1)


def test_trap_9_a_stop_does_not_pretend_to_have_halted_homing(bench, background):
    controller, robot = bench(homed=False, time_scale=1)
    homing = background(robot.home)
    wait_until(lambda: not at(controller, START))
    stop = background(robot.arm.stop)
    wait_until(lambda: len(controller.received(STOP)) > 40)
    assert controller.moving
    assert not stop.done()
    controller.press_estop()
    assert "No stop halts homing" in str(homing.exception())


@pytest.mark.parametrize(("version", "board"), [("0.4.0", "real"), ("2", "simulator")])
def test_trap_10_homing_is_asked_for_and_waited_for_however_long_it_takes(bench, version, board):
    controller, robot = bench(version, board=board, homed=False)
    with pytest.raises(Refusal, match="not homed"):
        robot.arm.move(NEAR)
    with pytest.raises(Refusal, match="confirm"):
        robot.home()
    assert not controller.received(HOME) + controller.received(MOVE)
    robot.confirm()
    robot.home()
    assert controller.homed
    assert not controller.moving
    assert not robot.confirmed


def test_a_homed_arm_is_homed_again_only_where_that_seeks_the_switches(bench):
    controller, robot = bench("0.4.0")
    with pytest.raises(Refusal, match="already homed"):
        robot.home()
    assert not controller.received(HOME)
    controller, robot = bench("2")
    robot.home()
    assert controller.received(HOME) == [[HOME, True]]


def test_lost_stops_are_made_up_for(bench, background):
    controller, robot = bench("2")
    move = under_way(controller, robot, background)
    controller.lose_stops(40)
    robot.arm.stop()
    assert_halted(controller, robot)
    assert isinstance(move.exception(), Stopped)


def test_a_stop_that_is_never_answered_asks_for_the_e_stop(bench, monkeypatch):
    controller, robot = bench()
    monkeypatch.setattr(brake, "_WARN_S", 0.5)
    controller.lose_stops(np.inf)
    with pytest.raises(Refusal, match="Press the e-stop"):
        robot.arm.stop()
    controller.lose_stops(0)


@BOTH
@pytest.mark.parametrize(
    ("delays", "answered"), [([0], False), ([0, 0], True), ([0.3], True)], ids=str
)
def test_a_move_survives_a_lost_reply_a_repeat_and_a_delay(bench, version, delays, answered):
    controller, robot = bench(version)
    controller.mistreat(MOVE, delays, answered)
    robot.arm.move(FAR)
    assert at(controller, FAR)
    assert len(controller.received(MOVE)) == len(delays)


def test_a_move_that_seems_lost_is_not_sent_again_and_is_stopped_if_it_turns_up(bench):
    controller, robot = bench(time_scale=CRAWL)
    controller.mistreat(MOVE, [1.8])
    with pytest.raises(Refusal, match="did not acknowledge"):
        robot.arm.move(FAR)
    wait_until(lambda: controller.received(MOVE) and not controller.moving, timeout=20)
    assert len(controller.received(MOVE)) == 1
    assert_halted(controller, robot)


@BOTH
def test_on_a_bad_network_each_move_arrives_or_is_refused_with_the_arm_still(bench, version):
    controller, robot = bench(version, network=Network(loss=0.1, repeat=0.1, delay_s=0.03))
    targets = [FAR, NEAR]
    for _ in range(20):
        try:
            robot.confirm()
            robot.arm.move(targets[-1])
        except Refusal:
            assert not controller.moving
            continue
        assert at(controller, targets.pop())
        if not targets:
            break
    assert not targets


def test_another_clients_move_is_stopped_only_while_the_arm_is_in_our_charge(bench):
    controller, robot = bench(time_scale=1)
    another_client(controller, ELSEWHERE)
    wait_until(lambda: not robot.confirmed and not controller.moving)
    assert controller.q[0] < 1
    controller, robot = bench(confirm=False)
    another_client(controller, ELSEWHERE)
    wait_until(lambda: not controller.moving)
    assert not controller.received(STOP)


def test_a_move_starts_only_from_where_it_was_checked(bench, guard, monkeypatch):
    controller, robot = bench(confirm=False)

    def slow_check(*_):
        another_client(controller, ELSEWHERE)
        wait_until(
            lambda: not controller.moving and at(controller, robot.controller.reading().status.q)
        )
        robot.confirm()

    monkeypatch.setattr(guard, "objection", slow_check)
    with pytest.raises(Refusal, match="after its way was checked"):
        robot.arm.move(NEAR)
    assert controller.received(MOVE) == [ELSEWHERE]


def test_follow_is_one_move_after_another_and_reports_a_failure(bench):
    controller, robot = bench(time_scale=CRAWL)
    assert robot.arm.follow(FAR)
    assert not robot.arm.follow(NEAR)
    controller.time_scale = 50
    wait_until(lambda: robot.arm.follow(NEAR))
    controller.predicts_collision = True
    with pytest.raises(Refusal, match="54"):
        wait_until(lambda: robot.arm.follow(FAR) and False)
    assert not robot.confirmed


def test_an_error_in_the_block_stops_the_arm_and_closes_it(bench):
    controller, robot = bench(time_scale=CRAWL)
    robot.arm.follow(FAR)
    wait_until(lambda: controller.moving)
    with pytest.raises(KeyError), robot:
        raise KeyError
    assert_halted(controller, robot)
    with pytest.raises(Refusal, match="closed"):
        robot.arm.joints()
