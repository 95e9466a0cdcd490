"""An exoskeleton or a leader arm on a serial port."""

import errno
import threading
import time
from typing import Any

from parol6_core.errors import Refusal
from parol6_core.extras import import_extra
from parol6_core.files import StrPath
from parol6_tasks.teleop.exoskeleton import load_exoskeleton
from parol6_tasks.teleop.leader import Hand, Silent
from parol6_tasks.teleop.serial_stream import Line, Stream

_POLL_S = 0.05
_BUSY = "another program is using it. Close that one, such as the Arduino serial monitor."
_WHY_NOT = {
    errno.ENOENT: "there is no such port. Plug the leader in, and look in /dev/serial/by-id.",
    errno.EACCES: "permission is denied. Join the group dialout, and log in again.",
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
}


class SerialLeader:
    """A `Leader`, inside a `with` block.

    A thread empties the port, so the caller may be away for as long as a move takes. Lines are
    aged on the wall clock, whatever clock the caller keeps.
    """

    def __init__(self, port: str, description: StrPath | None = None) -> None:
        self.port = port
        self.exoskeleton = load_exoskeleton(description)
        self.workspace = self.exoskeleton.workspace.in_metres()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._ended: str | None = f"{port} is not open. Use the leader in a `with` block."

    def __enter__(self) -> "SerialLeader":
        serial = import_extra("serial", "A leader on a serial port", "pyserial")
        baud = self.exoskeleton.baud
        try:
            device = serial.Serial(self.port, baud, timeout=_POLL_S, exclusive=True)
        except (OSError, ValueError) as error:
            other = (
                f"it is not a serial port that takes {baud} baud. Give one such as /dev/ttyACM0."
            )
            why = _WHY_NOT.get(getattr(error, "errno", 0), other)
            raise Refusal(f"Cannot open {self.port}: {why}") from error
        self._stream, self._ended = Stream(self.exoskeleton, self.port), None
        self._closing.clear()
        self._thread = threading.Thread(target=self._listen, args=(device,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._ended = f"{self.port} is closed. Use the leader inside its `with` block."

    def read(self, now: float) -> Hand:
        with self._lock:
            return self._live().hand(time.monotonic())

    def wait_for_line(self, timeout_s: float) -> Line:
        """The newest counts, even those that `read` would not accept."""
        deadline = time.monotonic() + timeout_s
        while True:
            try:
                with self._lock:
                    return self._live().line(time.monotonic())
            except Silent:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(_POLL_S)

    def _live(self) -> Stream:
        if self._ended:
            raise Refusal(self._ended)
        return self._stream

    def _listen(self, device: Any) -> None:
        try:
            with device:
                while not self._closing.is_set():
                    data = device.read(device.in_waiting or 1)
                    with self._lock:
                        self._stream.feed(data, time.monotonic())
        except OSError:
            self._ended = f"{self.port} was unplugged. Plug the leader in, and start again."
        except Refusal as refusal:
            self._ended = str(refusal)
