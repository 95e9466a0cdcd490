"""What a real camera does to a picture and to its depth."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import cv2
import numpy as np

from parol6_core.poses import Array
from parol6_sim.render.raster import kernel

MAX_SAMPLES = 5
_HOLES_ACROSS = 40  # A hole is about this part of the picture's width.


@dataclass(frozen=True)
class Sensor:
    """The default is a perfect one, without anti-aliasing."""

    samples: int = 1
    """Anti-aliasing of outlines: samples along a pixel's side. Textures are always filtered."""
    blur_px: float = 0.0
    """The sigma of a Gaussian."""
    noise: float = 0.0
    """Sigma in grey levels, for each channel."""
    exposure: float = 1.0
    depth_noise_m: float = 0.0
    """Sigma at a depth of 1 m. It grows with the square of depth, as in a stereo camera."""
    depth_holes: float = 0.0
    """The share of the picture that loses its depth, in patches."""
    depth_edge_holes: float = 0.0
    """The chance that a pixel at a step in depth, or on a surface seen edge-on, loses its depth."""

    def __post_init__(self) -> None:
        if self.samples not in range(1, MAX_SAMPLES + 1):
            raise ValueError(f"samples must lie in 1..{MAX_SAMPLES}, not {self.samples}.")
        if not all(x >= 0 for x in (self.blur_px, self.noise, self.exposure, self.depth_noise_m)):
            raise ValueError("blur_px, noise, exposure and depth_noise_m cannot be negative.")
        if not (0 <= self.depth_holes <= 1 and 0 <= self.depth_edge_holes <= 1):
            raise ValueError("depth_holes and depth_edge_holes must lie in 0..1.")


def measured_color(color: Array, sensor: Sensor, rng: np.random.Generator) -> Array:
    if sensor.blur_px:
        color = cv2.GaussianBlur(color, (0, 0), sensor.blur_px)  # Bit-exact for uint8.
    if sensor.noise:
        steps = np.rint(sensor.noise * _quantiles()).astype(np.int16)
        noise = cv2.LUT(_random_bytes(color.shape, rng), steps)
        color = cv2.add(color, noise, dtype=cv2.CV_8U)
    return color


def measured_depth(
    depth: Array, focal_px: float, sensor: Sensor, rng: np.random.Generator
) -> Array:
    if not (sensor.depth_noise_m or sensor.depth_holes or sensor.depth_edge_holes):
        return depth
    noise, dice = _random_bytes((2, *depth.shape), rng)
    per_mm2 = (sensor.depth_noise_m / 1000 * _quantiles()).astype(np.float32)
    measured = _jittered(depth.ravel(), cv2.LUT(noise, per_mm2).ravel()).reshape(depth.shape)
    if sensor.depth_edge_holes:
        _drop_steps(measured, depth, dice, int(256 * sensor.depth_edge_holes), focal_px)
    if sensor.depth_holes:
        np.multiply(measured, ~_patches(depth.shape, sensor.depth_holes, rng), out=measured)
    return measured


@cache
def _quantiles() -> Array:
    """Takes a random byte to a normal variate, ten times as fast as drawing one."""
    values = np.array([NormalDist().inv_cdf((i + 0.5) / 256) for i in range(256)])
    return values / values.std()


def _random_bytes(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    count = int(np.prod(shape))
    words = rng.integers(0, 2**64, count // 8 + 1, np.uint64)
    return words.view(np.uint8)[:count].reshape(shape)


def _patches(shape: tuple[int, ...], share: float, rng: np.random.Generator) -> Array:
    """The lowest parts of a smooth random field."""
    height, width = shape
    coarse = _random_bytes((_HOLES_ACROSS * height // width + 1, _HOLES_ACROSS), rng)
    field = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
    below = np.bincount(field[::3, ::3].ravel()).cumsum()
    return np.asarray(field < np.searchsorted(below, share * below[-1], side="right"))


@kernel
def _jittered(depth: Array, per_mm2: Array) -> Array:
    measured = np.empty_like(depth)
    for i in range(len(depth)):
        z = np.float32(depth[i])
        noisy = np.int32(min(max(z + z * z * per_mm2[i] + 0.5, 1.0), 65535.0))
        measured[i] = noisy if z > 0 else 0
    return measured


@kernel
def _drop_steps(measured: Array, depth: Array, dice: Array, chance: int, focal_px: float) -> None:
    height, width = depth.shape
    steep = np.float32(16 / focal_px)  # Over two pixels: a surface at 83 degrees.
    for row in range(1, height - 1):
        for left in range(width - 2):
            across = np.float32(depth[row, left + 2]) - np.float32(depth[row, left])
            down = np.float32(depth[row + 1, left + 1]) - np.float32(depth[row - 1, left + 1])
            # One millimetre of a step may be rounding.
            step = max(abs(across), abs(down)) > steep * depth[row, left + 1] + np.float32(1)
            measured[row, left + 1] *= not (step & (dice[row, left + 1] < chance))
