"""The driver's protocol and the stand-in, each against bytes recorded from the maker's server."""

import json
import socket

import msgpack
import numpy as np
import pytest
from commands import wait_until
from conftest import SHARED
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.controller import StandIn
from parol6_core.arm.controller_angles import from_controller, to_controller
from parol6_driver import protocol
from parol6_driver.protocol import Version


def recorded(name):
    path = SHARED / "controller" / name
    if not path.is_file():
        pytest.skip("needs the recordings in ../shared/data/controller")
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def exchanges():
    return recorded("exchanges.json")["exchanges"]


def test_angles_convert_as_recorded():
    for vector in recorded("joint_map.json")["vectors"]:
        theirs, ours = np.radians(vector["controller_deg"]), vector["moveit_rad"]
        assert from_controller(theirs) == pytest.approx(ours, abs=1e-8)
        assert to_controller(ours) == pytest.approx(theirs, abs=1e-8)
        with StandIn(q=ours) as controller:
            assert controller.q == pytest.approx(ours, abs=2e-4)


def test_the_driver_writes_and_reads_the_recorded_bytes(exchanges):
    for entry in exchanges:
        if entry["kind"] == "status_broadcast":
            items = entry["decoded"]
            status = protocol.decode_status(bytes.fromhex(entry["hex"]), Version.RELEASE_0_4)
            assert np.degrees(to_controller(status.q)) == pytest.approx(items[2])
            assert (status.completed, status.accepted) == (items[11], items[23])
            assert (status.homed, status.estop) == (items[24], not items[4][4])
            assert bool(status.error) == bool(items[13])
            assert protocol.decode_status(bytes.fromhex(entry["hex"]), Version.PROTOCOL_2) is None
            continue
        request, version = entry.get("request"), Version.RELEASE_0_4
        sent = (request, version) if request else ([protocol.PING], Version.PROTOCOL_2)
        assert protocol.encode(*sent, 1).hex() == entry["request_hex"]
        reply = protocol.decode_reply(bytes.fromhex(entry["reply_hex"]), version, 1)
        assert reply.kind == entry["reply"][0]
        if entry["meaning"] == "MOVEJ by speed":
            ours = protocol.move(protocol.joints(request[1]), request[3])
            assert_alike(ours[:4] + ours[5:], request[:4] + request[5:])


def test_our_rounded_limits_are_inside_the_controllers(builtin):
    lower, upper = np.transpose(recorded("joint_map.json")["limits_controller_deg"])
    for q in builtin.chain.limits.T:
        degrees = protocol.move(q, 0.1)[1]
        assert ((lower <= degrees) & (degrees <= upper)).all()


_VALUES = st.none() | st.booleans() | st.integers(-5, 60) | st.floats() | st.text(max_size=3)
_TREES = st.recursive(_VALUES, lambda inner: st.lists(inner, max_size=7), max_leaves=12)


@given(st.binary(max_size=40), st.integers(1, 4), st.lists(_TREES, max_size=3))
def test_nothing_that_arrives_can_crash_the_decoder(noise, kind, items):
    for data in (noise, msgpack.packb([kind, *items]), msgpack.packb([kind, *items * 12])):
        for version in Version:
            protocol.decode_reply(data, version, 1)
            protocol.decode_status(data, version)


def assert_alike(ours, theirs, loose=False):
    """The same types throughout. The wording of errors is the stand-in's own."""
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, list):
        assert len(ours) == len(theirs), (ours, theirs)
        is_error = len(theirs) == 6 and theirs[0] == -1 and isinstance(theirs[2], str)
        for a, b in zip(ours, theirs, strict=True):
            if not (is_error and isinstance(a, str) and isinstance(b, str)):
                assert_alike(a, b, loose)
    elif isinstance(theirs, float):
        assert loose or ours == pytest.approx(theirs, abs=2e-3)
    elif not (isinstance(theirs, str) and theirs.startswith("(")):  # A command's parameters.
        assert ours == theirs


class Replay:
    """Sends the recorded requests. The stand-in's clock runs only when `run_until` lets it."""

    def __init__(self, controller, exchanges, setup):
        self.controller = controller
        self._entries = [entry for entry in exchanges if entry["setup"].startswith(setup)]

    def run_until(self, condition, time_scale=20):
        self.controller.time_scale = time_scale
        wait_until(condition, timeout=20)
        self.controller.time_scale = 1e-9

    def finish(self):
        self.run_until(lambda: not self.controller.moving)

    def begin(self, index):
        self.run_until(lambda: self.ask([8])[2] == index, time_scale=1e-9)

    def ask(self, request):
        return msgpack.unpackb(self._send(msgpack.packb(request)))[1]

    def through(self, meaning, loose=False):
        """Compare each entry up to that one. `loose` spares floats, which depend on timing."""
        while True:
            entry = self._entries.pop(0)
            if entry["kind"] == "status_broadcast":
                assert_alike(self._status(), entry["decoded"], loose)
            else:
                data = self._send(bytes.fromhex(entry["request_hex"]))
                if entry["meaning"].startswith("JOINT_SPEEDS"):
                    assert [type(speed) for speed in msgpack.unpackb(data)[1][1]] == [int] * 6
                else:
                    assert_alike(msgpack.unpackb(data), entry["reply"], loose)
                if entry["reply"][0] == 1 or entry["request"] in ([1], [5], [7], [44]):
                    assert data.hex() == entry["reply_hex"]
            if entry["meaning"].startswith(meaning):
                return

    @property
    def complete(self):
        return not self._entries

    def _send(self, data):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
            client.settimeout(20)
            client.sendto(data, ("127.0.0.1", self.controller.port))
            return client.recv(4096)

    def _status(self):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
            listener.settimeout(20)
            listener.bind(("127.0.0.1", self.controller.status_port))
            return msgpack.unpackb(listener.recv(4096))


def test_the_stand_in_answers_as_the_makers_simulator_did(exchanges):
    with StandIn(board="simulator", homed=False, time_scale=1e-9, planning_s=0) as controller:
        replay = Replay(controller, exchanges, "A")
        replay.through("MOVEJ while not homed")
        replay.finish()
        replay.through("HOME while not homed")
        replay.begin(1)
        replay.through("homing")
        replay.finish()
        replay.through("MOVEJ by speed")
        replay.begin(2)
        assert replay.ask([8])[5] == pytest.approx(1.73, abs=0.03)
        replay.through("JOINT_SPEEDS", loose=True)
        replay.finish()
        replay.through("MOVEJ by duration")
        replay.begin(3)
        replay.through("HOME while homed", loose=True)
        replay.begin(4)
        replay.through("HOME fast path", loose=True)
        replay.finish()
        replay.through("SELECT_TOOL")
        replay.finish()
        for meaning, index in (("TOOL_ACTION pneumatic open", 7), ("TOOL_ACTION pneumatic cl", 8)):
            replay.through(meaning)
            replay.run_until(lambda index=index: replay.ask([8])[3] == index)
        replay.through("SELECT_TOOL electric")
        assert controller.jammed
        replay.through("TOOL_ACTION electric")
        replay.run_until(lambda: replay.ask([8])[3] == 11)
        replay.through("SET_TCP_OFFSET")
        replay.finish()
        replay.through("TOOL_ACTION during a move")
        replay.begin(13)
        wait_until(lambda: replay.ask([8])[3] == 14)
        replay.through("QUEUE: completed index passes", loose=True)
        replay.finish()
        replay.through("QUEUE: completed index goes back")
        assert replay.complete


def test_the_stand_in_answers_as_the_server_did_without_a_board(exchanges):
    with StandIn(board="none") as controller:
        replay = Replay(controller, exchanges, "B")
        replay.through("IO with nothing connected")
        assert replay.complete


def test_the_stand_in_answers_as_the_server_did_through_an_e_stop(exchanges):
    with StandIn(time_scale=1e-9, planning_s=0) as controller:
        replay, start = Replay(controller, exchanges, "C"), controller.q
        replay.through("MOVEJ, physical e-stop")
        replay.run_until(lambda: (controller.q != start).any(), time_scale=0.5)
        controller.press_estop()
        pressed_at = controller.q
        replay.through("ERROR: the accepted move erased", loose=True)
        controller.release_estop()
        replay.begin(1)
        replay.through("MOVEJ to standby after release")
        replay.finish()
        replay.through("ANGLES: arm never moved", loose=True)
        controller.silence()
        replay.through("ANGLES after the board went silent", loose=True)
        assert replay.complete
        assert (controller.q == pressed_at).all()
