"""The controller's status stream: the only sign that the board is alive and the arm homed."""

import os
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import numpy as np

from parol6_core.errors import Refusal
from parol6_driver.link import Link, port_number
from parol6_driver.protocol import Status, decode_status

STALE_S = 0.5
POLL_S = 0.004
_LISTEN_S = 0.05


@dataclass(frozen=True)
class Reading:
    status: Status
    stamp: int
    """Its arrival, in nanoseconds since 1970."""
    arrived: float
    moved: float
    """When the angles last changed. Like `arrived`, it is on the monotonic clock."""

    @property
    def still_s(self) -> float:
        return self.arrived - self.moved


class Stream:
    """Reading it takes no locks. `faults` counts silences, e-stops and losses of homing."""

    def __init__(self, link: Link, port: int | None = None) -> None:
        self.port = port or _port_variable()
        self.faults = 0
        self._version = link.version
        self._reading: Reading | None = None
        self._silent = self._closed = False
        self._sockets = ExitStack()
        try:
            self._listeners = list(self._open(link.server))
        except OSError as error:
            self._sockets.close()
            raise Refusal(
                f"Cannot listen for the arm's status on port {self.port}: {error.strerror}. Close "
                "other programs that use the arm, and check the PAROL6_MCAST_* variables."
            ) from error
        self._thread = threading.Thread(target=self._listen, name="parol6 status", daemon=True)
        self._thread.start()

    def fresh(self) -> Reading | None:
        """The latest, or None in a silence. If only the listener is behind, it waits for it."""
        while not self._silent:
            reading = self._reading
            if reading and time.monotonic() - reading.arrived < STALE_S:
                return reading
            time.sleep(POLL_S)
        return None

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        self._sockets.close()

    def _open(self, server: tuple[str, int]) -> Iterator[socket.socket]:
        """Listen only on the interface that faces the server."""
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(server)
            local = probe.getsockname()[0]
        multicast = os.environ.get("PAROL6_STATUS_TRANSPORT", "").upper() != "UNICAST"

        def bound(host: str) -> socket.socket:
            listener = self._sockets.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            # A second listener would take a unicast stream away from the first.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, multicast)
            listener.bind((host, self.port))
            listener.setblocking(False)
            return listener

        yield bound(local)  # A server whose multicast fails falls back on unicast.
        if multicast:
            group = os.environ.get("PAROL6_MCAST_GROUP") or "239.255.0.101"
            interface = os.environ.get("PAROL6_MCAST_IF") or local
            with suppress(OSError):
                listener = bound(group)
                membership = socket.inet_aton(group) + socket.inet_aton(interface)
                listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
                yield listener

    def _listen(self) -> None:
        # Only time spent listening counts as silence, and not time that this process was held up.
        unheard = 0.0
        try:
            while not self._closed:
                began, before = time.monotonic(), self._reading
                for listener in select.select(self._listeners, [], [], _LISTEN_S)[0]:
                    with suppress(OSError):
                        while True:
                            self._take(listener.recv(65536))
                waited = min(time.monotonic() - began, _LISTEN_S)
                unheard = unheard + waited if self._reading is before else 0.0
                if unheard >= STALE_S and not self._silent:
                    self.faults, self._silent = self.faults + 1, True
        finally:
            self._silent = True

    def _take(self, data: bytes) -> None:
        status, now = decode_status(data, self._version), time.monotonic()
        if status is None:
            return
        moved = now
        if self._reading and not self._silent:
            last = self._reading.status
            if status.accepted < last.accepted or status.sequence < last.sequence:
                return  # It was overtaken. A restarted server is heard after the silence.
            self.faults += status.estop > last.estop or status.homed < last.homed
            if np.abs(status.q - last.q).max() < 1e-9:
                moved = self._reading.moved
        self._reading = Reading(status, time.time_ns(), now, moved)
        self._silent = False


def _port_variable() -> int:
    text = os.environ.get("PAROL6_MCAST_PORT") or "50510"
    if (port := port_number(text)) is None:
        raise Refusal(f"PAROL6_MCAST_PORT is '{text}', which is no port. Correct it or unset it.")
    return port
