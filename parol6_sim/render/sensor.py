"""What a real camera does to a picture and to its depth."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import int32, uint32

from parol6_core.kernels import inlined, kernel
from parol6_core.poses import Array
from parol6_sim.render.batch import HALF, ONE, ZERO, single

MAX_SAMPLES = 5
_PER_SIGMA = single((3 / (256**2 - 1)) ** 0.5)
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
    """It may change `color` itself."""
    if sensor.blur_px:
        reach = math.ceil(3 * sensor.blur_px - 0.5)
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sensor.blur_px) ** 2)
        rows = _blurred(color.reshape(len(color), -1), (weights / weights.sum()).astype(np.float32))
        color = rows.reshape(color.shape)
    if sensor.noise:
        _add_noise(color.reshape(-1), single(sensor.noise), _seeds(rng))
    return color


def measured_depth(
    depth: Array, focal_px: float, sensor: Sensor, rng: np.random.Generator
) -> Array:
    if not (sensor.depth_noise_m or sensor.depth_holes or sensor.depth_edge_holes):
        return depth
    measured = depth.copy()
    _jitter(measured.reshape(-1), single(sensor.depth_noise_m / 1000), _seeds(rng))
    if sensor.depth_edge_holes:
        _drop_steps(measured, depth, int(256 * sensor.depth_edge_holes), focal_px, _seeds(rng))
    if sensor.depth_holes:
        _drop_lowest(measured, _smooth_field(depth.shape, rng), sensor.depth_holes)
    return measured


def _seeds(rng: np.random.Generator) -> Array:
    return rng.bit_generator.random_raw(2).astype(np.uint32)


@inlined
def _random(index: int, first: int, second: int) -> int:
    """32 random bits, as a hash of the index and two seeds. Unlike a stream, it vectorises."""
    x = uint32(uint32(index + first) * uint32(0x9E3779B1))
    x = uint32(uint32(x ^ x >> 16 ^ second) * uint32(0x85EBCA6B))
    x = uint32(uint32(x ^ x >> 13) * uint32(0xC2B2AE35))
    return uint32(x ^ x >> 16)


@inlined
def _normal(bits: int) -> float:
    """The sum of four random bytes is all but normal, out to 3.4 sigma."""
    total = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24)
    return single(int32(total - 510)) * _PER_SIGMA


@kernel
def _blurred(rows: Array, weights: Array) -> Array:
    """Rows of RGB, with the border repeated. OpenCV's would leave threads spinning on each core."""
    (height, length), reach = rows.shape, len(weights) // 2
    out, total = np.empty_like(rows), np.empty(length, np.float32)
    padded = np.empty(length + 6 * reach, np.float32)
    line = padded[3 * reach : 3 * reach + length]
    for row in range(height):
        line[:] = ZERO
        for k in range(len(weights)):
            _add_scaled(line, rows[min(max(row + k - reach, 0), height - 1)], weights[k])
        for i in range(3 * reach):
            padded[i], padded[-1 - i] = line[i % 3], line[-1 - i % 3]
        total[:] = HALF
        for k in range(len(weights)):
            _add_scaled(total, padded[3 * k :], weights[k])
        for i in range(length):
            out[row, i] = int32(total[i])
    return out


@inlined
def _add_scaled(total: Array, values: Array, weight: float) -> None:
    for i in range(len(total)):
        total[i] += weight * single(values[i])


@kernel
def _add_noise(levels: Array, sigma: float, seeds: Array) -> None:
    first, second = seeds
    for i in range(len(levels)):
        noisy = single(levels[i]) + sigma * _normal(_random(i, first, second)) + HALF
        levels[i] = int32(min(max(noisy, ZERO), single(255)))


def _smooth_field(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    height, width = shape
    coarse = rng.integers(0, 256, (_HOLES_ACROSS * height // width + 1, _HOLES_ACROSS), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)


@kernel
def _drop_lowest(measured: Array, field: Array, share: float) -> None:
    """Clear the share of the pixels where the field is lowest."""
    (height, width), below = field.shape, np.zeros(256, np.int64)
    for row in range(0, height, 3):
        for i in range(0, width, 3):
            below[field[row, i]] += 1
    below = below.cumsum()
    level = (below <= share * below[-1]).sum()
    for row in range(height):
        for i in range(width):
            measured[row, i] *= field[row, i] >= level


@kernel
def _jitter(depth: Array, sigma_per_mm2: float, seeds: Array) -> None:
    first, second = seeds
    for i in range(len(depth)):
        z = single(depth[i])
        noisy = z + z * z * sigma_per_mm2 * _normal(_random(i, first, second)) + HALF
        depth[i] = int32(min(max(noisy, ONE), single(65535)) if z > 0 else ZERO)


@kernel
def _drop_steps(measured: Array, depth: Array, chance: int, focal_px: float, seeds: Array) -> None:
    (height, width), (first, second) = depth.shape, seeds
    steep = single(16 / focal_px)  # Over two pixels: a surface at 83 degrees.
    for row in range(height - 2):
        above, middle, below, out = depth[row], depth[row + 1], depth[row + 2], measured[row + 1]
        for i in range(width - 2):
            across = single(middle[i + 2]) - single(middle[i])
            down = single(below[i + 1]) - single(above[i + 1])
            # One millimetre of a step may be rounding.
            step = max(abs(across), abs(down)) > steep * single(middle[i + 1]) + ONE
            out[i + 1] *= not (step & (_random(row * width + i, first, second) & 255 < chance))
