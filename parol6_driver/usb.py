"""A USB camera through OpenCV, whose buffers would otherwise hand out pictures from the past."""

import os
import threading
import time
from collections import deque
from pathlib import Path

import cv2

from parol6_core.camera import Camera
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.topics import SECOND

_PATIENCE_S = 5.0
_FRAMES_UNDER_WAY = 6  # V4L2's four buffers, one frame on the cable, and one being exposed.
_LEAST_DELAY_S = 0.1
_WAIT_S = 0.002


class Exposures:
    """For each frame in turn, a time on the monotonic clock that its exposure did not precede."""

    def __init__(self) -> None:
        self._driver_time = 0.0
        self._caught_up: deque[float] = deque(maxlen=200)

    def earliest(self, arrived: float, waited: bool, driver_time: float) -> float | None:
        """`waited` says that no frame lay in a buffer. V4L2 gives `driver_time`, on our clock."""
        period, self._driver_time = driver_time - self._driver_time, driver_time
        if waited:
            self._caught_up.append(arrived)
        if 0 < period < 1 and 0 <= arrived - driver_time < _PATIENCE_S:
            return driver_time - 2 * period  # It is read out for a period, and exposed before.
        earlier = reversed(list(self._caught_up)[:-_FRAMES_UNDER_WAY])
        return next((moment for moment in earlier if moment <= arrived - _LEAST_DELAY_S), None)


class UsbCamera:
    """`device` is a number, a path under /dev, or the URL of an MJPEG stream.

    It asks for the size of `camera`, or else `size` (width, height), and refuses any other.
    A thread keeps the buffers empty. Each photo's stamp is never later than its exposure.
    """

    def __init__(
        self, device: str, camera: Camera | None = None, size: tuple[int, int] | None = None
    ) -> None:
        self.device, self.camera = f"/dev/video{device}" if device.isdecimal() else device, camera
        self.size = (camera.width, camera.height) if camera else size
        if size and self.size != tuple(size):
            raise self._wrong_size("was asked for", size)
        self._capture = _open(self.device, self.size)
        self._changed = threading.Condition()
        self._frame: tuple[float, Array] | None = None
        self._wanted: list[float] = []
        self._ended = False
        self._reader = threading.Thread(target=self._read, name="parol6 camera", daemon=True)
        self._reader.start()
        try:
            height, width = self.grab().color.shape[:2]
        except BaseException:
            self.close()
            raise
        self.size = (width, height)

    def grab(self) -> Photo:
        return self._exposed_after(time.monotonic())

    def next_photo(self) -> Photo:
        """The next frame to arrive, which may have been exposed before this call."""
        return self._exposed_after(self._frame[0] if self._frame else 0.0)

    def close(self) -> None:
        self._ended = True
        self._reader.join()

    def __enter__(self) -> "UsbCamera":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exposed_after(self, moment: float) -> Photo:
        def suits() -> bool:
            return self._frame is not None and self._frame[0] > moment

        with self._changed:
            self._wanted.append(moment)
            try:
                self._changed.wait_for(lambda: self._ended or suits(), _PATIENCE_S)
            finally:
                self._wanted.remove(moment)
            if self._frame is None:
                raise _unusable(self.device)
            if not suits():
                raise Refusal(
                    f"The camera {self.device} has stopped giving pictures. Check its cable, and "
                    "start again."
                )
            exposed, bgr = self._frame
        if self.size and tuple(self.size) != (size := bgr.shape[1::-1]):
            raise self._wrong_size("gives", size)
        stamp = time.time_ns() - round((time.monotonic() - exposed) * SECOND)
        return Photo(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), stamp, self.camera)

    def _read(self) -> None:
        exposures = Exposures()
        try:
            while not self._ended:
                began, worked = time.monotonic(), time.thread_time()
                if not self._capture.grab():
                    return
                arrived = time.monotonic()
                waited = arrived - began - (time.thread_time() - worked) > _WAIT_S
                driver_time = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                exposed = exposures.earliest(arrived, waited, driver_time)
                with self._changed:
                    if exposed is not None and any(exposed > moment for moment in self._wanted):
                        decoded, bgr = self._capture.retrieve()
                        if decoded:
                            self._frame = (exposed, bgr)
                            self._changed.notify_all()
        finally:
            self._capture.release()
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _wrong_size(self, verb: str, size: tuple[int, ...]) -> Refusal:
        needed = " x ".join(map(str, self.size or ()))
        found = f"The camera {self.device} {verb} {size[0]} x {size[1]} pixels"
        if self.camera:
            return Refusal(
                f"{found}, but its calibration is for {needed}. Use the camera that was "
                "calibrated, or calibrate this one."
            )
        return Refusal(f"{found}, not {needed}. Choose a size that it offers.")


def _open(device: str, size: tuple[int, int] | None) -> cv2.VideoCapture:
    # Our refusals say what OpenCV and FFmpeg would otherwise print beside them.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    if device.startswith(("http://", "https://")):
        limit = round(1000 * _PATIENCE_S)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit]
        capture = cv2.VideoCapture(device, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1])
    elif not Path(device).is_char_device():
        found = ", ".join(sorted(map(str, Path("/dev").glob("video*")))) or "none"
        raise Refusal(
            f"There is no camera {device}. Plug it in, or choose another (found: {found})."
        )
    elif not os.access(device, os.R_OK | os.W_OK):
        raise Refusal(f"You may not use {device}. Join the group 'video', and log in again.")
    else:
        capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
        # Uncompressed frames are too slow for USB 2 at the larger sizes.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        if size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    if not capture.isOpened():
        raise _unusable(device)
    capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)
    if capture.get(cv2.CAP_PROP_AUTOFOCUS) > 0:
        capture.release()
        raise Refusal(
            f"The autofocus of {device} stays on, and would change the lens between pictures. "
            "Switch it off with v4l2-ctl, or use another camera."
        )
    return capture


def _unusable(device: str) -> Refusal:
    return Refusal(
        f"The camera {device} gives no pictures: it is busy, or not a camera. Close other programs "
        "that use it, or choose another device."
    )
