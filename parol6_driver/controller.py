"""A connected controller: who may command it, one command at a time, and stopping it."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from parol6_core.devices import Stopped
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_driver import protocol
from parol6_driver.brake import STILL_S, Brake
from parol6_driver.link import Link
from parol6_driver.protocol import Request, Status, Version
from parol6_driver.signals import stopping_on_signals
from parol6_driver.stream import POLL_S, Reading, Stream

PAUSE_S = 60.0
"""The confirmation lapses after this long without a command."""
TOLERANCE = np.radians(0.05)
_ACKNOWLEDGE_S = 1.0
_REPLY_LAG_S = 0.25
_SETTLE_S = 1.0
_HOMING_S = 50.0
_OTHERS = "Close other programs that command the arm, and confirm again."
HOMING_GOES_ON = "No stop halts homing. Press the e-stop if the arm is in danger."

log = logging.getLogger("parol6")


def same_pose(a: Array, b: Array) -> bool:
    return bool(np.abs(a - b).max() <= TOLERANCE)


def open_stream(link: Link, port: int | None, simulator: bool) -> Stream:
    """The status of a server that drives what the caller thinks it does."""
    _require_kind(link, simulator)
    if not simulator and not link.ask(protocol.PING):
        raise Refusal(
            f"parol6-server at {link.address} has no control board. Switch the arm on, plug it "
            "in, and start the server with --serial DEVICE."
        )
    stream = Stream(link, port)
    if stream.fresh() is None:
        stream.close()
        raise Refusal(
            f"No status of {link.version.value} arrives on port {stream.port}. Check the board's "
            "power and cable, and give this program the server's PAROL6_MCAST_* variables."
        )
    return stream


def require_fresh(stream: Stream) -> Reading:
    if reading := stream.fresh():
        return reading
    raise Refusal(
        "The control board is silent: its status has stopped. If the arm moves, press the "
        "e-stop. Then check the board's power and cable, and parol6-server."
    )


def _require_kind(link: Link, simulator: bool) -> None:
    if bool(link.ask(protocol.IS_SIMULATOR)) == simulator:
        return
    if simulator:
        raise Refusal(
            f"parol6-server at {link.address} is not simulating, and could move a real arm. Start "
            "it with PAROL6_FAKE_SERIAL=1, or leave out the simulator option."
        )
    raise Refusal(
        f"parol6-server at {link.address} only simulates an arm. Start it without "
        "PAROL6_FAKE_SERIAL, or give the simulator option."
    )


class Controller:
    """It knows nothing of the cell. Moves belong to `parol6_driver.arm`, which checks them."""

    def __init__(self, address: str, simulator: bool = False, status_port: int | None = None):
        self._link, self._simulator = Link(address), simulator
        self._stream = open_stream(self._link, status_port, simulator)
        self._brake = Brake(self._link, self._stream)
        self._turn = threading.Lock()
        self._stops = 0
        self._permit: tuple[int, int] | None = None
        """The counts of stops and faults when the operator confirmed."""
        self._active_at = 0.0
        self._rest: Array | None = None
        self._in_flight = self.homing = False
        self._in_doubt = False
        """Whether a command of ours may still start, though it was stopped."""
        self._closed = threading.Event()
        self._exits = ExitStack()
        self._exits.callback(self._stream.close)
        self._exits.enter_context(stopping_on_signals(self._stop_or_warn))
        atexit.register(self.close)
        self._exits.callback(atexit.unregister, self.close)
        threading.Thread(target=self._watch, name="parol6 watch", daemon=True).start()

    def reading(self) -> Reading:
        if self._closed.is_set():
            raise Refusal("The connection to the arm is closed. Connect again.")
        return require_fresh(self._stream)

    def healthy(self, homed: bool = True) -> Reading:
        """The status, if it shows no reason to keep the arm still."""
        reading = self.reading()
        if fault := reading.status.fault(homed):
            raise Refusal(fault)
        return reading

    @property
    def confirmed(self) -> bool:
        unbroken = self._permit == (self._stops, self._stream.faults)
        return unbroken and time.monotonic() - self._active_at < PAUSE_S

    def confirm(self) -> None:
        permit = (self._stops, self._stream.faults)
        self._rest = self.healthy(homed=False).status.q
        self._active_at, self._permit = time.monotonic(), permit

    def revoke(self) -> None:
        """End the confirmation at once. A running command then stops the arm and raises Stopped."""
        self._stops += 1

    def permitted(self, homed: bool = True) -> Reading:
        reading = self.healthy(homed)
        if not self.confirmed:
            cause = (
                f"the confirmation has lapsed, after a stop, a fault or {PAUSE_S:.0f} s at rest"
                if self._permit
                else "the operator has not confirmed"
            )
            raise Refusal(f"The arm did not move, because {cause}. Check the cell, and confirm.")
        return reading

    @contextmanager
    def turn(self, homed: bool = True) -> Iterator[Status]:
        """The sole right to command an arm that stands still. Any failure inside stops it."""
        stops = self._stops
        self.permitted(homed)
        if not self._turn.acquire(timeout=_SETTLE_S):
            raise Refusal("The arm is busy with another command. Wait until that has ended.")
        try:
            self._require_no_stop_since(stops)
            status = self._at_rest(homed)
            self._require_no_stop_since(stops)
            yield status
            self._rest, self._active_at = self.reading().status.q, time.monotonic()
        except BaseException:
            self.stop()
            raise
        finally:
            self._turn.release()

    def run(self, request: Request, done: Callable[[Reading, bool], bool]) -> None:
        """Within a turn, send a queued command once, and wait until `done`.

        `done` gets each status and whether the controller calls the command completed.
        """
        stops, homed = self._permit[0] if self._permit else -1, not self.homing
        with self._link.exchange(request) as exchange:
            self._require_no_stop_since(stops)
            before = self.permitted(homed).status.accepted
            # A lost reply is made up for by the status. A repeated request gets a second reply.
            ours, acknowledged = before + 1, False
            self._in_flight = self._in_doubt = True
            exchange.send()
            explained_at = sent = time.monotonic()
            while True:
                time.sleep(POLL_S)
                for reply in exchange.replies():
                    if reply.kind == protocol.REFUSED:
                        self._in_flight = self._in_doubt = acknowledged
                        raise Refusal(reply.content)
                    if reply.kind == protocol.DONE and reply.content is not None:
                        ours = max(ours, reply.content)
                reading = self.healthy(homed)
                self._require_no_stop_since(stops)
                self._active_at, status = time.monotonic(), reading.status
                if homed and not self.confirmed:
                    raise Refusal(
                        "The e-stop or a silent board interrupted the arm. Check both, and confirm."
                    )
                if status.accepted == ours:
                    explained_at, acknowledged, self._in_doubt = reading.arrived, True, False
                    if status.error:
                        raise Refusal(status.error)
                    if done(reading, status.completed == ours):
                        self._in_flight = False
                        return
                elif status.accepted > ours and reading.arrived > explained_at + _REPLY_LAG_S:
                    raise Refusal(f"A command from elsewhere reached the arm. {_OTHERS}")
                elif status.accepted < ours and reading.arrived > sent + _ACKNOWLEDGE_S:
                    raise Refusal(
                        "The controller did not acknowledge the command, so the arm was stopped. "
                        "Check parol6-server and the network, and confirm again."
                    )

    def home(self) -> None:
        """Seek the switches. Afterwards the operator has to confirm again."""
        forced = self._link.version is Version.PROTOCOL_2
        try:
            self.require_homeable()
            with self.turn(homed=False):
                deadline, self.homing = time.monotonic() + _HOMING_S, True

                def homed(reading: Reading, completed: bool) -> bool:
                    if reading.arrived > deadline:
                        raise Refusal(
                            f"Homing has not ended in {_HOMING_S:.0f} s. Press the e-stop, and "
                            "check the limit switches."
                        )
                    return completed and reading.status.homed and reading.still_s >= STILL_S

                self.run([protocol.HOME, True] if forced else [protocol.HOME], homed)
        except Stopped as stopped:
            raise Stopped(HOMING_GOES_ON) from stopped
        finally:
            self.homing, self._permit = False, None

    def require_homeable(self) -> None:
        if self.healthy(homed=False).status.homed and self._link.version is Version.RELEASE_0_4:
            raise Refusal(
                "The arm is already homed, and parol6-server 0.4.0 would only make a fast, "
                "unchecked move. To seek the switches again, power-cycle the board first."
            )

    def stop(self) -> None:
        self.revoke()
        if self._closed.is_set():
            return
        if self.homing:
            self.homing = False
            log.warning(HOMING_GOES_ON)
        unsure, self._in_doubt = self._in_doubt, self._in_doubt or self._in_flight
        seen_still = self._brake.apply(self._in_flight)
        self._in_flight = False
        if seen_still and (reading := self._stream.fresh()):
            # A move that was accepted under the e-stop would be played on its release.
            self._rest = reading.status.q
            self._in_doubt = unsure or (self._in_doubt and reading.status.estop)

    def close(self) -> None:
        """Stop the arm, and let go of it."""
        with self._exits:
            self._exits.callback(self._closed.set)
            self.stop()

    def _require_no_stop_since(self, stops: int) -> None:
        if self._stops != stops:
            raise Stopped("The arm was told to stop. Check the cell, and confirm to go on.")

    def _at_rest(self, homed: bool) -> Status:
        """Also shows that requests get through, to the server that the status comes from."""
        _require_kind(self._link, self._simulator)
        deadline = time.monotonic() + _SETTLE_S
        while True:
            asked, reading = self._link.ask(protocol.ANGLES), self.healthy(homed)
            status = reading.status
            if reading.still_s >= STILL_S and not status.queued and same_pose(asked, status.q):
                return status
            if reading.arrived > deadline:
                raise Refusal(
                    f"The arm has other commands, or the status is another arm's. {_OTHERS}"
                )
            time.sleep(POLL_S)

    def _stop_or_warn(self) -> None:
        try:
            self.stop()
        except Refusal as refusal:
            log.warning("%s", refusal)

    def _watch(self) -> None:
        """Between commands, stop what moves an arm that is in our charge, such as a late move."""
        while not self._closed.wait(0.02):
            if (self.confirmed or self._in_doubt) and self._turn.acquire(blocking=False):
                try:
                    with suppress(Refusal):
                        q = self.reading().status.q
                        if self._rest is not None and not same_pose(q, self._rest):
                            self._in_flight, self._in_doubt = True, False
                            log.warning("The arm moved unasked, and is being stopped. %s", _OTHERS)
                            self._stop_or_warn()
                finally:
                    self._turn.release()
