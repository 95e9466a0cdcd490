"""What the driver's tests share: a bare cell, a clear move, and a camera served over HTTP."""

import socket
import threading
import time
from contextlib import suppress

import cv2
import numpy as np

BARE_CELL = """
table_z_m: 0.0
tool: ssg48
obstacles:
  - {name: post, size_m: [0.05, 0.05, 0.6], xyz_m: [0.1, -0.27, 0.3]}
"""
START = np.zeros(6)
NEAR = np.array([0.1, 0.05, -0.05, 0.1, 0.1, -0.1])
FAR = np.array([2.0, 0.1, -0.2, 0.3, 0.2, -0.5])
BEHIND_THE_POST = np.array([-2.1, 0, 0, 0, 0, 0])
HOME, MOVE, STOP, RESET = 25, 26, 18, 16
_BITS = 40


def at(controller, q):
    return np.abs(controller.q - q).max() < 2e-4


def taken_at(color):
    """The time in a picture of `StreamedCamera`, in nanoseconds since 1970."""
    bits = color[4, 4 : 8 * _BITS : 8, 0] > 127
    micros = sum(int(bit) << place for place, bit in enumerate(bits))
    now = time.time_ns() // 1000
    return 1000 * (now - (now - micros) % 2**_BITS)


class StreamedCamera:
    """MJPEG on loopback, to one client. Each red frame has its time in its top rows."""

    def __init__(self, size=(320, 240), rate=50):
        self._size, self._period, self._unplugged = size, 1 / rate, threading.Event()
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(0.02)
        self.url = f"http://127.0.0.1:{self._server.getsockname()[1]}/video.mjpg"
        self.sent = 0
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def unplug(self):
        self._unplugged.set()
        self._thread.join()
        self._server.close()

    def _picture(self):
        micros = time.time_ns() // 1000
        bgr = np.full((*self._size[::-1], 3), (0, 0, 255), np.uint8)
        bits = np.array([micros >> place & 1 for place in range(_BITS)])
        bgr[:16, : 8 * _BITS] = 255 * bits.repeat(8)[:, None]
        return cv2.imencode(".jpg", bgr)[1].tobytes()

    def _serve(self):
        while not self._unplugged.is_set():
            with suppress(OSError), self._server.accept()[0] as client:
                client.settimeout(5)
                client.recv(4096)
                client.sendall(
                    b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=f\r\n\r\n"
                )
                while not self._unplugged.wait(self._period):
                    jpeg = self._picture()
                    head = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                    client.sendall(head % len(jpeg) + jpeg + b"\r\n")
                    self.sent += 1
