"""A stand-in for the leader arm's board, on a pseudo-terminal."""

import os
import threading
import time
import tty
from contextlib import suppress

COUNTS = (400, 300, 200, 500, 350, 450, 600)


def line(board_ms, counts=COUNTS, held=True, grip=False):
    """With the checksum worked out bit by bit, as the sketch does."""
    text = ",".join(str(int(value)) for value in (board_ms, held, grip, *counts)).encode()
    crc = 0xFFFF
    for byte in text:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return b"$%s*%04X\n" % (text, crc)


class Board:
    """Sends `speak(ms)` 100 times a second. Assign to `speak` to change what it says."""

    def __init__(self, speak=line):
        self.speak = speak
        self._board, self._host = os.openpty()
        tty.setraw(self._host)
        os.set_blocking(self._board, False)
        self.port = os.ttyname(self._host)
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._stream)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def unplug(self):
        self._unplugged.set()
        self._thread.join()

    def _stream(self):
        start = time.monotonic()
        while not self._unplugged.wait(0.01):
            with suppress(BlockingIOError):
                os.write(self._board, self.speak(int(1000 * (time.monotonic() - start))))
        os.close(self._board)
        os.close(self._host)
