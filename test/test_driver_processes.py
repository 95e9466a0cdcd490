"""Programs that use the driver, as real processes: how they end, and `parol6 arm`."""

import os
import signal
import subprocess
import sys

import pytest
from arm_bench import FAR, HOME, START, STOP, at
from commands import assert_refused, parol6, wait_until

from benchmarks.controller import StandIn

# The move is on a thread that nobody waits for, so only the driver's own handlers can stop it.
PROGRAM = f"""
import signal, sys, time
from types import SimpleNamespace
import numpy as np
from parol6_driver.arm import connect

for number in (signal.SIGHUP, signal.SIGTERM):
    signal.signal(number, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
guard = SimpleNamespace(cell=SimpleNamespace(tool="none"), objection=lambda *_: None)
robot = connect(sys.argv[1], guard)
robot.confirm()
robot.arm.follow(np.array({FAR.tolist()}))
if sys.stdin.readline():
    raise KeyError
"""


@pytest.fixture
def moving():
    """A stand-in that is still planning a long move, and the process that asked for it."""
    with StandIn(q=START, time_scale=0.2, planning_s=0.3) as controller:
        command = [sys.executable, "-c", PROGRAM, controller.address]
        variables = os.environ | controller.environment
        with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE) as process:
            wait_until(lambda: controller.moving)
            yield controller, process
            process.kill()


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "error", "exit"])
def test_every_way_of_ending_stops_the_arm(moving, ending):
    controller, process = moving
    if ending.startswith("SIG"):
        process.send_signal(getattr(signal, ending))
        assert process.wait(60) == 128 + getattr(signal, ending)
    else:
        process.communicate(b"\n" * (ending == "error"), timeout=60)
        assert process.returncode == (ending == "error")
    assert not controller.moving
    assert not at(controller, FAR)


def test_more_ctrl_c_does_not_cut_the_stop_short(moving):
    controller, process = moving
    controller.lose_stops(30)
    wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert not controller.moving
    assert not at(controller, FAR)


def arm(controller, command, **options):
    variables = os.environ | controller.environment
    return parol6("arm", command, "--arm", controller.address, env=variables, **options)


def test_an_owner_sees_the_status_and_homes_after_the_warning():
    with StandIn(homed=False, time_scale=100) as controller:
        assert_refused(arm(controller, "status"), "not homed", "parol6 arm home")
        assert not controller.received(STOP)
        declined = arm(controller, "home", input="")
        assert_refused(declined, "was not homed")
        assert "Take off whatever is mounted" in declined.stdout
        assert not controller.received(HOME)
        assert arm(controller, "home", input="y\n").returncode == 0
        status = arm(controller, "status")
        assert status.returncode == 0
        assert "0.4.0" in status.stdout
        assert "J1 90.00°, J2 0.00°" in status.stdout
