"""The space bar as the control that must be held, for a leader that has none of its own."""

import os
import select
import sys
import termios
import time
import tty

from parol6_core.errors import Refusal

_REPEAT_S = 0.15  # A terminal shows a held key only by its repeats.


class HoldKey:
    def __init__(self) -> None:
        if not sys.stdin.isatty():
            raise Refusal(
                "A physical arm follows a file only while you hold the space bar. Run it in "
                "a terminal."
            )
        self._input, self._presses = sys.stdin.fileno(), (-1.0, -1.0)

    def __enter__(self) -> "HoldKey":
        self._mode = termios.tcgetattr(self._input)
        tty.setcbreak(self._input)
        return self

    def __exit__(self, *_: object) -> None:
        termios.tcsetattr(self._input, termios.TCSAFLUSH, self._mode)

    def held(self) -> bool:
        """From the second repeat on, so that a tap moves nothing."""
        now = time.monotonic()
        if select.select([self._input], [], [], 0)[0]:
            for _ in range(min(os.read(self._input, 4096).count(b" "), 2)):
                self._presses = (self._presses[1], now)
        return (
            now - self._presses[1] < _REPEAT_S and self._presses[1] - self._presses[0] < _REPEAT_S
        )
