"""The tiled floor and the sky, as one camera sees them."""

import numpy as np

from parol6_core.camera import View
from parol6_core.poses import Array
from parol6_sim.render.look import SKY_COLOR, TILE_COLORS, TILE_M

_ROWS_AT_ONCE = 64


def empty_scene(view: View) -> tuple[Array, Array, Array]:
    """Colour and depth without the arm, and the inverse depth, which is 1 / far for the sky."""
    height, width = view.camera.height, view.camera.width
    color, w = np.empty((height, width, 3), np.uint8), np.empty((height, width))
    for top in range(0, height, _ROWS_AT_ONCE):  # Bands keep a large image's memory small.
        rows = slice(top, top + _ROWS_AT_ONCE)
        color[rows], w[rows] = _band(view, np.arange(height)[rows, None], np.arange(width))
    depth = np.where(w > 1 / view.far, np.rint(1000 / w), 0).astype(np.uint16)
    return color, depth, w


def _band(view: View, v: Array, u: Array) -> tuple[Array, Array]:
    camera, T = view.camera, view.T_base_camera
    per_u, per_v = T[:3, 0] / camera.fx, T[:3, 1] / camera.fy
    ray = [T[i, 2] + (u - camera.cx) * per_u[i] + (v - camera.cy) * per_v[i] for i in range(3)]
    w = -ray[2] / T[2, 3]
    on_floor = (w > 1 / view.far) & (w <= 1 / view.near)
    w = np.where(on_floor, w, 1 / view.far)
    down = np.where(on_floor, ray[2], -1.0)
    # The pattern is a product of two square waves. Averaging each over the pixel's footprint
    # filters it, so that distant tiles fade to their mean instead of flickering.
    pattern = np.ones_like(w)
    for i in range(2):
        position = T[i, 3] + ray[i] / w
        steps = [(step[i] - ray[i] * step[2] / down) / w for step in (per_u, per_v)]
        footprint = np.sqrt(steps[0] ** 2 + steps[1] ** 2)
        pattern *= _mean_square_wave(position / TILE_M, np.maximum(footprint / TILE_M, 1e-9))
    first, second = np.array(TILE_COLORS)
    tiles = (first + second) / 2 + pattern[..., None] * (first - second) / 2
    return np.rint(np.where(on_floor[..., None], tiles, SKY_COLOR)), w


def _mean_square_wave(x: Array, width: Array) -> Array:
    """The mean over x +- width / 2 of the wave that is 1 on [0, 1) and -1 on [1, 2)."""

    def integral(t: Array) -> Array:
        return 1 - np.abs(t % 2 - 1)

    return (integral(x + width / 2) - integral(x - width / 2)) / width
