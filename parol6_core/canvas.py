"""Draw points and frames on a resized copy of an image."""

import cv2
import numpy as np

from parol6_core.camera import Camera
from parol6_core.poses import Array

Color = tuple[int, int, int]
_AXIS_COLORS = ((230, 40, 40), (20, 170, 40), (30, 70, 240))
_SHIFT = 4  # OpenCV takes coordinates in sixteenths of a pixel.


class Canvas:
    """`image` is RGB. Pixels are given in the original's coordinates."""

    def __init__(self, image: Array, width: int) -> None:
        self._scale = width / image.shape[1]
        size = (width, max(round(image.shape[0] * self._scale), 1))
        method = cv2.INTER_AREA if self._scale < 1 else cv2.INTER_LINEAR
        resized = cv2.resize(image, size, interpolation=method)
        self.image = resized if image.ndim == 3 else cv2.cvtColor(resized, cv2.COLOR_GRAY2RGB)

    def line(self, pixels: Array, color: Color, thickness: int = 1) -> None:
        if len(ends := self._fixed(pixels)) == 2:
            cv2.line(self.image, ends[0], ends[1], color, thickness, cv2.LINE_AA, _SHIFT)

    def dots(self, pixels: Array, color: Color, radius: int, filled: bool = True) -> None:
        for centre in self._fixed(pixels):
            cv2.circle(
                self.image,
                centre,
                radius << _SHIFT,
                color,
                -1 if filled else 1,
                cv2.LINE_AA,
                _SHIFT,
            )

    def shade(self, corners: Array, color: Color, opacity: float) -> None:
        """A convex polygon, through which the image shows."""
        if len(fixed := self._fixed(corners)) > 2:
            filled = self.image.copy()
            cv2.fillConvexPoly(filled, np.array(fixed, np.int32), color, cv2.LINE_AA, _SHIFT)
            cv2.addWeighted(filled, opacity, self.image, 1 - opacity, 0, self.image)

    def axes(self, camera: Camera, T_camera_frame: Array, length: float) -> None:
        """x red, y green, z blue."""
        origin = T_camera_frame[:3, 3]
        for axis, color in enumerate(_AXIS_COLORS):
            self.line(
                camera.project([origin, origin + length * T_camera_frame[:3, axis]]), color, 2
            )

    def _fixed(self, pixels: Array) -> list[list[int]]:
        scaled = (pixels[(np.abs(pixels) < 1e5).all(axis=1)] + 0.5) * self._scale - 0.5
        return list(np.rint(scaled * 2**_SHIFT).astype(int).tolist())
