"""Stopping. A move that is still being planned survives a single stop, so it is repeated."""

import logging
import time

from parol6_core.errors import Refusal
from parol6_driver import protocol
from parol6_driver.link import Link
from parol6_driver.signals import signals_held
from parol6_driver.stream import Stream

STILL_S = 0.06
"""How long the angles must stay the same for the arm to count as still."""
_PERIOD_S = 0.02
_PLANNING_S = 0.5
_WARN_S = 2.0
_GIVE_UP_S = 60.0  # Longer than homing, which no stop interrupts.

log = logging.getLogger("parol6")


class Brake:
    """It takes no locks, so any thread and a signal handler may apply it at once."""

    def __init__(self, link: Link, stream: Stream) -> None:
        self._link, self._stream = link, stream
        self._cancelled: int | None = None

    def apply(self, in_flight: bool) -> bool:
        """Repeat stop until the arm is still. False if there is no status to show that it is.

        With `in_flight`, a command may be on its way that the status does not show yet.
        """
        with signals_held(), self._link.exchange([protocol.STOP]) as exchange:
            began = time.monotonic()
            until = began + (_PLANNING_S if in_flight else STILL_S)
            accepted, warned, heard_at = self._cancelled, False, 0.0
            while True:
                exchange.send()
                sent = time.monotonic()
                time.sleep(_PERIOD_S)
                if any(reply.kind == protocol.DONE for reply in exchange.replies()):
                    heard_at = sent
                reading = self._stream.fresh()
                if reading and reading.status.accepted not in (accepted, reading.status.completed):
                    accepted, until = reading.status.accepted, sent + _PLANNING_S
                still = reading is None or (reading.still_s >= STILL_S and reading.arrived > until)
                if still and heard_at >= until:
                    self._cancelled = accepted
                    return reading is not None
                if sent > until + _WARN_S and reading is None:
                    return False
                if sent > began + _GIVE_UP_S or (sent > until + _WARN_S and still):
                    raise Refusal(
                        "The controller does not obey or answer the stop, so the arm may move. "
                        "Press the e-stop, and check parol6-server and the network."
                    )
                if sent > began + _WARN_S and not still and not warned:
                    log.warning("The arm is still moving, despite the stop. Press the e-stop.")
                    warned = True
