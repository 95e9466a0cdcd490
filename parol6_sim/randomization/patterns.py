"""Procedural textures that repeat without a seam: wood, tiles, bricks, stone, cloth, print."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from parol6_core.poses import Array
from parol6_sim.randomization.dice import Dice

VARIANTS = 8
"""Of each kind. Their tint and scale vary freely."""
_SIDE = 256
_PURPOSE = 1000
_Y, _X = np.mgrid[:_SIDE, :_SIDE].astype(np.float32) / _SIDE


def _noise(dice: Dice, rows: int, columns: int) -> Array:
    """Smooth, in -0.5..0.5, with that many bumps down and across. Both must divide the side."""
    coarse = np.pad(dice.array(rows, columns).astype(np.float32) - 0.5, 2, mode="wrap")
    down, across = _SIDE // rows, _SIDE // columns
    fine = cv2.resize(coarse, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
    return fine[2 * down : -2 * down, 2 * across : -2 * across]


def _clouds(dice: Dice) -> Array:
    return sum((_noise(dice, n, n) / n**0.6 for n in (4, 8, 16, 32, 64)), np.zeros_like(_X)) * 2


def _cells(dice: Dice, rows: int, columns: int, stagger: float) -> tuple[Array, Array]:
    """A random value for each cell of a grid, and whether a pixel is in a joint between cells."""
    y = _Y * rows
    x = _X * columns + stagger * np.floor(y)
    values = dice.array(rows, columns)[y.astype(int), x.astype(int) % columns] - 0.5
    return values, (y % 1 < 1.5 * rows / _SIDE) | (x % 1 < 1.5 * columns / _SIDE)


def _wood(dice: Dice) -> Array:
    planks, joints = _cells(dice, dice.pick((1, 4, 8)), 1, 0.37)
    rings = np.sin(2 * np.pi * (dice.count(8, 24) * _Y + 2.5 * _noise(dice, 8, 2) + 9 * planks))
    shade = 0.85 + 0.04 * rings + 0.16 * _noise(dice, 128, 4) + 0.2 * planks - 0.25 * joints
    return shade[..., None] * (1.0, dice.between(0.68, 0.86), dice.between(0.42, 0.6))


def _tiles(dice: Dice) -> Array:
    values, joints = _cells(dice, 4, 4, 0)
    checker = dice.pick((0, 0, 0.5)) * ((_X * 4 // 1 + _Y * 4 // 1) % 2)
    return np.where(joints, dice.between(0.3, 0.8), 0.9 + 0.1 * (values + _clouds(dice)) - checker)


def _bricks(dice: Dice) -> Array:
    values, joints = _cells(dice, 12, 4, 0.5)
    tint = dice.pick(((1, 1, 1), (0.95, 0.6, 0.48)))
    shade = (0.8 + 0.25 * values + 0.2 * _clouds(dice))[..., None] * tint
    return np.where(joints[..., None], 0.75, shade)


def _plaster(dice: Dice) -> Array:
    return 0.92 + dice.between(0.03, 0.2) * _clouds(dice)


def _stone(dice: Dice) -> Array:
    veins = np.exp(-np.abs(_clouds(dice)) * 25) * dice.between(0, 0.3)
    return 0.85 + dice.between(0.1, 0.4) * _noise(dice, 128, 128) + 0.2 * _clouds(dice) - veins


def _cloth(dice: Dice) -> Array:
    stripes = [np.sign(np.sin(2 * np.pi * dice.count(2, 12) * axis + 0.1)) for axis in (_X, _Y)]
    weave = 0.2 * _noise(dice, 128, 128)
    return 0.78 + dice.between(0, 0.12) * stripes[0] + dice.pick((0, 0.08)) * stripes[1] + weave


def _print(dice: Dice) -> Array:
    """Packaging or a poster: blocks of colour, and rows of what might be writing."""
    image = np.ones((_SIDE, _SIDE, 3)) * dice.color((0, 1), (0.6, 1))
    for _ in range(dice.count(5, 14)):
        x, y, width, height = (dice.array(4) * (200, 200, 130, 130) + (0, 0, 15, 15)).astype(int)
        ink = dice.color((0.1, 1), (0.1, 1))
        if dice.chance(0.3):
            cv2.circle(image, (int(x), int(y)), int(width // 2), ink, -1)
        else:
            block = np.s_[y : y + height, x : x + width]
            writing = (_noise(dice, 32, 64) > -0.1) & (_Y * 24 % 1 < 0.5)
            image[block][writing[block] | dice.chance(0.6)] = ink
    return image


def _shelves(dice: Dice) -> Array:
    rows, columns = (_Y * 4).astype(int), (_X * 32 + 1.5 * _noise(dice, 1, 16)).astype(int) % 32
    books = np.reshape([dice.color((0.1, 0.9), (0.25, 0.95)) for _ in range(128)], (4, 32, 3))
    height, tops = _Y * 4 % 1, (0.15 + dice.array(4, 32) ** 3)[rows, columns]
    image = np.where(
        (height > tops)[..., None], books[rows, columns], 0.12 + 0.2 * height[..., None]
    )
    return np.where(((height > 0.92) | (_X < 0.02))[..., None], 0.8, image)


KINDS: dict[str, Callable[[Dice], Array]] = {
    "wood": _wood,
    "tiles": _tiles,
    "bricks": _bricks,
    "plaster": _plaster,
    "stone": _stone,
    "cloth": _cloth,
    "print": _print,
    "shelves": _shelves,
}


@lru_cache(len(KINDS) * VARIANTS)
def pattern(seed: int, kind: str, variant: int) -> Array:
    """(H, W) or (H, W, 3), uint8."""
    image = KINDS[kind](Dice(seed, variant, _PURPOSE + list(KINDS).index(kind)))
    return np.rint(255 * image.clip(0, 1)).astype(np.uint8)
