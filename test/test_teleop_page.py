"""The page of a real `parol6 teleop`, under a real mouse in Chromium; and the rules of a drag."""

import re
import shutil
import signal
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import viser
from commands import PAROL6, wait_until
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from benchmarks.nodes import Process
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import inverse, look_at, transform
from parol6_tasks.teleop.leader import Silent
from parol6_tasks.teleop.mouse import PATIENCE_S, Mouse
from parol6_tasks.teleop.page import HANDLE_M, VIEW_AT, VIEW_FROM, Page
from parol6_tasks.teleop.pilot import Pilot
from parol6_tasks.teleop.simulation import SimulatedRig

WIDTH, HEIGHT = 900, 420
UP, HERE, THERE = np.array([0, 0, 1.0]), np.array([0.2, 0, 0.2]), np.array([0.3, 0, 0.2])


class Teleop:
    def __init__(self, log, *options):
        self._log = log
        self.process = Process(*PAROL6, "teleop", "--port", 0, "--log", log, *options)
        wait_until(lambda: "No page" in self.process.output or not self.process.running)
        self.url = re.search(r"Open (http\S+)", self.process.output)[1]

    def last(self):
        """The log's time and TCP."""
        row = np.array(self._log.read_text()[-1000:].split("\n")[-2].split(","), float)
        return row[0], row[-3:]

    def tcp(self):
        return self.last()[1]

    def stays(self):
        """Whether the arm keeps still for the next half second of its own time."""
        since, place = self.last()
        wait_until(lambda: self.last()[0] > since + 0.5)
        return np.linalg.norm(self.tcp() - place) < 1e-4

    def note(self):
        return self.process.output.splitlines()[-1]


@pytest.fixture(scope="module")
def teleop(private_home, tmp_path_factory):
    # It is slow, so that it is still under way when a drag is cut short.
    made = Teleop(tmp_path_factory.mktemp("page") / "log.csv", "--no-assist", "--speed", 0.03)
    yield made
    status, output = made.process.stop(signal.SIGINT), made.process.output
    made.process.close()
    assert (status, "Traceback" in output, "viser" in output) == (0, False, False), output


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (path := next(found, None)):
        pytest.skip("needs Chromium: apt-get install chromium")
    with api.sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


def opened(browser, url, size=(WIDTH, HEIGHT), scale=0.3):
    """Few pixels, since they are drawn in software."""
    viewport = {"width": size[0], "height": size[1]}
    tab = browser.new_page(viewport=viewport, device_scale_factor=scale)
    tab.set_default_timeout(120_000)
    tab.goto(url)
    tab.get_by_text("Hold the control").wait_for()
    return tab


def pixel(tab, point):
    x, y, z = transform(inverse(look_at(VIEW_FROM, VIEW_AT, (0, 0, 1))), point[None])[0]
    width, height = tab.viewport_size.values()
    focal = height / 2 / np.tan(np.radians(45 / 2))
    return width / 2 + focal * x / z, height / 2 + focal * y / z


def drag(tab, teleop, rise, until):
    """Pull the handle's upright arrow, and keep hold. After a stall, take it again."""

    def attempt():
        tab.mouse.up()
        wait_until(teleop.stays)
        start = teleop.tcp()
        arrow = start + 0.7 * HANDLE_M * UP
        tab.mouse.move(*pixel(tab, arrow))
        tab.mouse.down()
        tab.mouse.move(*pixel(tab, arrow + rise * UP))
        wait_until(lambda: until(teleop.tcp() - start) or (teleop.stays() and teleop.stays()))
        return until(teleop.tcp() - start) and [start]

    return wait_until(attempt)[0]


def test_the_arm_follows_a_drag_and_stops_when_the_page_freezes_or_closes(teleop, browser):
    tab = opened(browser, teleop.url)
    drag(tab, teleop, -0.015, lambda moved: np.linalg.norm(moved + 0.015 * UP) < 0.003)

    def under_way(moved):
        return moved[2] < -0.002

    start = drag(tab, teleop, -0.08, under_way)
    debugger = tab.context.new_cdp_session(tab)
    debugger.send("Debugger.enable")
    debugger.send("Debugger.pause")
    wait_until(lambda: "stalled" in teleop.note())
    debugger.send("Debugger.disable")
    assert teleop.stays()
    assert teleop.tcp()[2] > start[2] - 0.07

    start = drag(tab, teleop, 0.08, lambda moved: moved[2] > 0.002)
    tab.close()
    wait_until(lambda: "No page" in teleop.note())
    assert teleop.stays()
    assert teleop.tcp()[2] < start[2] + 0.07


@pytest.mark.parametrize("path", ["", "/guess"])
def test_a_socket_without_the_key_is_closed_and_told_nothing(teleop, path):
    address = re.search(r"ws://127\.0\.0\.1:\d+", teleop.url)[0]
    protocol = [f"viser-v{viser.__version__}"]
    with (
        connect(address + path, subprotocols=protocol, proxy=None) as socket,
        pytest.raises(ConnectionClosedError, match="parol6 teleop printed"),
    ):
        socket.recv(timeout=60)


@pytest.fixture
def dragging():
    clock = [0.0]
    mouse = Mouse(lambda: clock[0])
    for tab in (1, 2):
        mouse.pulse(tab, True)
    mouse.take(1, HERE)
    assert mouse.hand().held
    return mouse, clock


@pytest.mark.parametrize(
    "end",
    [
        lambda mouse, clock: mouse.let_go(1),
        lambda mouse, clock: mouse.pulse(1, False),
        lambda mouse, clock: mouse.leave(1),
        lambda mouse, clock: mouse.take(2, THERE),
        lambda mouse, clock: mouse.ask_jaws(0.0),
        lambda mouse, clock: clock.insert(0, 1.1 * PATIENCE_S),
    ],
    ids=["let go", "mouse up", "closed", "second tab", "jaws", "frozen"],
)
def test_a_drag_that_has_ended_never_resumes(dragging, end):
    mouse, _ = dragging
    end(*dragging)
    for tab in (1, 2):
        mouse.pulse(tab, True)
        mouse.drag(tab, THERE)
        with suppress(Silent):
            assert not mouse.hand().held
    mouse.take(1, HERE)
    assert mouse.hand().held


def test_a_click_on_the_jaws_counts_once_and_is_not_saved_up(dragging):
    mouse, clock = dragging
    mouse.ask_jaws(0.5)
    assert [mouse.hand().opening for _ in range(2)] == [0.5, None]
    mouse.ask_jaws(0.0)
    clock[0] += 5
    assert mouse.hand().opening is None


def test_a_click_works_the_jaws_while_the_arm_stands():
    rig, mouse, confirmed = SimulatedRig(seed=0, objects=0), Mouse(lambda: 0.0), []
    guard = Guard(rig.bench.sim.body, rig.bench.sim.cell, rig.calibration)
    leader = SimpleNamespace(workspace=Page.workspace, read=lambda now: mouse.hand())
    pilot = Pilot(GuardedArm(rig, guard), leader, np.ones(6), confirm=lambda: confirmed.append(1))
    start = rig.joints()
    mouse.pulse(1, False)
    mouse.ask_jaws(0.5)
    for now in (0.1, 1.0):
        pilot.tick(now)
        rig.advance(now)
    assert rig.bench.physics.opening_m == pytest.approx(0.024, abs=0.001)
    assert confirmed == [1]
    assert rig.joints() == pytest.approx(start)
