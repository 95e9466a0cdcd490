"""From a leader arm's bytes to a hand that can be trusted. config/leader.ino writes them."""

import re
from binascii import crc_hqx
from dataclasses import dataclass, replace

import numpy as np

from parol6_core.errors import Refusal
from parol6_core.files import packaged
from parol6_core.poses import Array
from parol6_tasks.teleop.chain import Chain
from parol6_tasks.teleop.exoskeleton import Exoskeleton
from parol6_tasks.teleop.leader import SILENCE_S, Hand, Silent

MAX_HAND_SPEED_M_S, NOISE_M = 5.0, 0.03
CLOCK_TOLERANCE = 0.02
"""How much slower than ours the board's clock may run. A ceramic resonator is within 0.5%."""
MAX_LINE_BYTES = 256
_LINE = re.compile(rb"\$(\d{1,10},[01],[01](?:,\d{1,5})+)\*([0-9A-F]{4})\r?\Z")


@dataclass(frozen=True)
class Line:
    board_ms: int
    held: bool
    grip: bool
    counts: tuple[int, ...]


def parse(text: bytes) -> Line | None:
    """`$ms,hold,grip,count,...*CRC`, or None for anything else."""
    match = _LINE.search(text)
    if not match or crc_hqx(match[1], 0xFFFF) != int(match[2], 16):
        return None
    board_ms, held, grip, *counts = map(int, match[1].split(b","))
    return Line(board_ms, bool(held), bool(grip), tuple(counts))


class Stream:
    """Checks every line, so that a fault or a release between two readings is not missed."""

    def __init__(self, exoskeleton: Exoskeleton, port: str) -> None:
        self._exoskeleton, self._chain, self._port = exoskeleton, Chain(exoskeleton.links), port
        self._unfinished = b""
        self._line: Line | None = None
        self._sent = -np.inf
        self._hand: Hand | None = None
        self._fault: str | None = None
        self._unreported: str | None = None
        self._released = False

    def feed(self, data: bytes, now: float) -> None:
        *texts, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[-MAX_LINE_BYTES:]
        for line in filter(None, map(parse, texts)):
            self._take(line, now)

    def line(self, now: float) -> Line:
        """The newest line, if it is fresh, whatever its counts."""
        if self._line is None:
            raise Silent(
                f"No sound line has come from {self._port}. Check that the board runs "
                f"{packaged('config/leader.ino')} at {self._exoskeleton.baud} baud."
            )
        if now - self._sent > SILENCE_S:
            raise Silent(self._silence())
        return self._line

    def hand(self, now: float) -> Hand:
        fault, self._unreported = self._fault or self._unreported, None
        released, self._released = self._released, False
        self.line(now)
        if fault or self._hand is None:
            raise Silent(fault)
        return replace(self._hand, held=False) if released else self._hand

    def _take(self, line: Line, now: float) -> None:
        if len(line.counts) != self._chain.joints:
            raise Refusal(
                f"{self._port} sends {len(line.counts)} counts, but the description has "
                f"{self._chain.joints} potentiometers. Make it agree with PINS in the sketch."
            )
        elapsed = (line.board_ms - self._line.board_ms) % 2**32 / 1000 if self._line else 0.0
        # The board's clock dates a line that waited in a buffer on its way here.
        self._sent = min(now, self._sent + elapsed * (1 + CLOCK_TOLERANCE)) if self._line else now
        q = self._exoskeleton.angles(line.counts)
        hand = Hand(self._chain.position(q), line.held, opening=0.0 if line.grip else 1.0)
        self._fault = self._bad_reading(line, q) or self._break(hand, elapsed)
        self._unreported = self._unreported or self._fault
        self._released |= self._line is not None and self._line.held and not line.held
        self._line, self._hand = line, hand

    def _bad_reading(self, line: Line, q: Array) -> str | None:
        for index in np.flatnonzero(self._exoskeleton.at_rail(line.counts)):
            return (
                f"Potentiometer {index + 1} reads {line.counts[index]}, at an end of its range of "
                f"0 to {self._exoskeleton.max_count}. Turn it back, or check its wires."
            )
        for index in np.flatnonzero((q < self._chain.lower) | (q > self._chain.upper)):
            return (
                f"Potentiometer {index + 1} gives {np.degrees(q[index]):.0f}°, outside its joint's "
                "limits. Check that it has not slipped, and fit its line again."
            )
        return None

    def _break(self, hand: Hand, elapsed: float) -> str | None:
        if elapsed > SILENCE_S:
            return self._silence()
        jump = np.linalg.norm(hand.position - self._hand.position) if self._hand else 0.0
        if jump > MAX_HAND_SPEED_M_S * elapsed + NOISE_M:
            return (
                f"The leader jumped {1000 * jump:.0f} mm in {1000 * elapsed:.0f} ms, faster than "
                "a hand. Look for a loose wire with `parol6 leader show`."
            )
        return None

    def _silence(self) -> str:
        return (
            f"{self._port} sent nothing sound for {SILENCE_S:g} s. Check its cable and its power."
        )
