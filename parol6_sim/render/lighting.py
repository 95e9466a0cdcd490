"""Light the samples: Lambert's law, a GGX highlight, and a room that is brighter above."""

from typing import NamedTuple

import numpy as np

from parol6_core.kernels import borrowing, inlined
from parol6_core.poses import Array
from parol6_sim.render.batch import HALF, ONE, TWO, ZERO, Record, single
from parol6_sim.render.look import SKY_LEAD
from parol6_sim.render.shade import dot
from parol6_sim.render.shadows import find_shadow

LAMP = np.dtype(
    [
        ("to_light", np.float32, 3),  # The unit vector at the camera's origin, for a far light.
        ("nearness", np.float32),  # 1 / distance: how that vector changes with the point.
        ("color", np.float32, 3),
        ("map", np.int32),  # The number of its shadow map, or -1.
        ("to_map", np.float32, (4, 4)),  # As `shadows.find_shadow` takes it.
    ],
    align=True,
)

_PLASTIC = single(0.04)  # What a surface that is no metal reflects, seen squarely.
_SKY_LEAD = single(SKY_LEAD)
_HORIZON = single(0.6)  # The same for what a polished surface mirrors.
_MIN_WIDTH = single(0.03)  # A narrower highlight would fall between the pixels.
_TINY = single(1e-12)


class Lighting(NamedTuple):
    """In the camera's frame, with colours in grey levels."""

    lamps: Array
    maps: Array
    """(maps, 2, side, side) float32, from `shadows.draw_map`."""
    surround: Array
    """(7,) float32: the base's z, the ambient colour, and the fill light's strength."""


@borrowing
def light(b: Record, count: int, lamps: Array, maps: Array, surround: Array) -> None:
    _surround(b, count, surround)
    for k in range(len(lamps)):
        lamp = lamps[k]
        if lamp.map >= 0:
            find_shadow(b, count, lamp.to_map, maps, lamp.map)
        else:
            for i in range(count):
                b.lit[i] = ONE
        _add_lamp(b, count, lamp)


@inlined
def _mixed(own: float, metalness: float, diffuse: float, mirrored: float) -> float:
    """A metal only mirrors, in its own colour. Anything else also mirrors a little, in white."""
    plain = own * diffuse + _PLASTIC * mirrored
    return plain + metalness * (own * mirrored - plain)


@borrowing
def _surround(b: Record, count: int, surround: Array) -> None:
    up = surround[0], surround[1], surround[2]
    red, green, blue, fill = surround[3], surround[4], surround[5], surround[6]
    for i in range(count):
        normal, eye = (b.nx[i], b.ny[i], b.nz[i]), (b.ex[i], b.ey[i], b.ez[i])
        facing, upward, metalness = max(dot(normal, eye), ZERO), dot(normal, up), b.metalness[i]
        rising = TWO * facing * upward - dot(eye, up)  # Of the mirrored ray.
        # The smoother the surface, the sharper the horizon that it mirrors.
        mirrored = ONE + _HORIZON * rising / (abs(rising) + b.roughness[i] + _MIN_WIDTH)
        diffuse, front = ONE + _SKY_LEAD * upward, fill * facing
        b.out_red[i] = _mixed(b.red[i], metalness, red * diffuse + front, red * mirrored + front)
        b.out_green[i] = _mixed(
            b.green[i], metalness, green * diffuse + front, green * mirrored + front
        )
        b.out_blue[i] = _mixed(
            b.blue[i], metalness, blue * diffuse + front, blue * mirrored + front
        )


@borrowing
def _add_lamp(b: Record, count: int, lamp: Record) -> None:
    lx, ly, lz, nearness = lamp.to_light[0], lamp.to_light[1], lamp.to_light[2], lamp.nearness
    red, green, blue = lamp.color[0], lamp.color[1], lamp.color[2]
    for i in range(count):
        normal, eye = (b.nx[i], b.ny[i], b.nz[i]), (b.ex[i], b.ey[i], b.ez[i])
        z = b.z[i] * nearness
        to_light = lx - b.x[i] * z, ly - b.y[i] * z, lz - z
        per_length = ONE / np.sqrt(dot(to_light, to_light) + _TINY)
        cosine = dot(normal, to_light) * per_length
        # Grey levels go about as the root of the light, so they fall as 1 / distance.
        diffuse = max(cosine, ZERO) * min(per_length, TWO) * b.lit[i]
        # With the half vector h = l + e, (n . h)² / |h|² is `aligned / whole`.
        whole = TWO + TWO * dot(eye, to_light) * per_length + _TINY
        aligned = min((cosine + dot(normal, eye)) * (cosine + dot(normal, eye)), whole)
        width = max(b.roughness[i] * b.roughness[i], _MIN_WIDTH)
        peak = width * whole / (aligned * (width * width - ONE) + whole + _TINY)
        mirrored, metalness = diffuse * HALF * peak * peak, b.metalness[i]
        b.out_red[i] += red * _mixed(b.red[i], metalness, diffuse, mirrored)
        b.out_green[i] += green * _mixed(b.green[i], metalness, diffuse, mirrored)
        b.out_blue[i] += blue * _mixed(b.blue[i], metalness, diffuse, mirrored)
