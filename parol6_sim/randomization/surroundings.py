"""The table that the arm stands on, and the room or the photograph behind it."""

from dataclasses import replace

import numpy as np

from parol6_core.poses import Array
from parol6_sim.randomization import settings
from parol6_sim.randomization.clutter import EYE_ROOM_M
from parol6_sim.randomization.dice import Dice
from parol6_sim.randomization.materials import material
from parol6_sim.randomization.photos import Photos
from parol6_sim.render.scene import Room, Scene, Thing
from parol6_sim.solids import solid

_TOP_M, _TABLE_HEIGHT_M = 0.035, 0.75
_BASE_M = 0.2  # The arm's base needs this much table around its origin.


def surrounded(
    scene: Scene,
    eyes: Array,
    ranges: settings.Surroundings,
    photos: Photos | None,
    seed: int,
    dice: Dice,
) -> tuple[Scene, Thing]:
    """The scene with its surroundings, and the table's top. Furniture hides nothing."""
    yaw, wood = dice.between(0, 2 * np.pi), material("table", seed, dice)
    turn = np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]])
    size = np.array([dice.between(*ranges.table_m), dice.between(*ranges.table_m) * 0.75])
    size = size.clip(2 * _BASE_M)
    x, y = turn @ ((size / 2 - _BASE_M) * (2 * dice.array(2) - 1) * 0.7)
    top = solid("box", (size[0], size[1], _TOP_M), (x, y, -_TOP_M / 2), yaw, wood)
    scene = replace(scene, lowest_shadow_z=-_TOP_M)
    if photos and dice.chance(ranges.photo_share):
        return replace(scene, things=[top], floor=None, background=photos.draw(dice)), top

    things, leg = [top], (0.05, 0.05, _TABLE_HEIGHT_M - _TOP_M)
    for dx, dy in (np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * (size / 2 - 0.06)) @ turn.T:
        things.append(solid("box", leg, (x + dx, y + dy, -_TOP_M - leg[2] / 2), yaw, wood))
    half = dice.between(*ranges.room_m) / 2, dice.between(*ranges.room_m) / 2
    reach = np.linalg.norm(eyes[:, :2], axis=1).max() + EYE_ROOM_M
    for _ in range(dice.count(*ranges.furniture)):
        piece = _furniture(half, reach, yaw, seed, dice)
        things += [piece] if piece else []
    room = Room(material("wall", seed, dice), (-half[0], half[0]), (-half[1], half[1]), 1.9, yaw)
    floor = material("floor", seed, dice)
    return replace(scene, things=things, floor=floor, floor_z=-_TABLE_HEIGHT_M, room=room), top


def _furniture(
    half: tuple[float, float], reach: float, yaw: float, seed: int, dice: Dice
) -> Thing | None:
    """A cabinet, shelves or a picture, against one of the walls."""
    wall, hangs = dice.count(0, 3), dice.chance(0.25)
    away, along = half[wall % 2], half[1 - wall % 2]
    width, height = dice.between(0.5, 1.6), dice.between(0.5, 1.0 if hangs else 2.0)
    depth = min(0.03 if hangs else dice.between(0.3, 0.6), away - reach)
    bottom = dice.between(0, 0.6) if hangs else -_TABLE_HEIGHT_M
    a, b = away - depth / 2, dice.between(-1, 1) * (along - width / 2)
    angle, look = yaw + wall * np.pi / 2, material("furniture", seed, dice)
    c, s = np.cos(angle), np.sin(angle)
    centre = (c * a - s * b, s * a + c * b, bottom + height / 2)
    return solid("box", (depth, width, height), centre, angle, look) if depth > 0 else None
