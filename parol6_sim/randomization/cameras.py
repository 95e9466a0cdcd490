"""Each image's camera: its place, its lens and its sensor."""

from dataclasses import replace

import numpy as np

from parol6_core.camera import Camera, View
from parol6_core.poses import Array, look_at
from parol6_sim.randomization import settings
from parol6_sim.randomization.dice import Dice
from parol6_sim.render.scene import Sensor

_CLEAR_M = 0.2
_CLOSER = (0.5, 0.75)
_DECIMALS = 6  # So that the table holds exactly the lens that was drawn through.


def placed(view: View, arm: Array, ranges: settings.Cameras, dice: Dice) -> View:
    """`arm` is points (N, 3) on its surface, from the base outwards."""
    towards = dice.direction(ranges.azimuth_deg, ranges.elevation_deg)
    middle = (arm.min(axis=0) + arm.max(axis=0)) / 2
    distance, aim = dice.between(*ranges.distance_m), middle
    if dice.chance(ranges.cut_off_share):
        distance, aim = distance * dice.between(*_CLOSER), arm[dice.pick((0, -1, -1))]
    aim = aim + dice.between(*ranges.aim_m) * dice.direction((0, 360), (-90, 90))
    while (((eye := middle + distance * towards) - arm) ** 2).sum(axis=1).min() < _CLEAR_M**2:
        distance += 0.05
    forward = (aim - eye) / np.linalg.norm(aim - eye)
    T = look_at(eye, aim, (0, 0, 1) if abs(forward[2]) < 0.999 else (1, 0, 0))
    roll = np.radians(dice.between(*ranges.roll_deg))
    T[:3, :2] = T[:3, :2] @ [[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]
    width, height = view.camera.width, view.camera.height
    half = np.radians(dice.between(*ranges.hfov_deg)) / 2
    focal = round(float(width / 2 / np.tan(half)), _DECIMALS)
    camera = Camera(width, height, focal, focal, width / 2, height / 2)
    return replace(view, camera=camera, T_base_camera=T)


def distorted(view: View, ranges: settings.Distortion, dice: Dice) -> View:
    """With k2 above 9 k1² / 20 the image keeps growing outwards, so no far point folds into it."""
    k1 = dice.between(*ranges.k1)
    k2 = 0.7 * min(k1, 0) ** 2 + dice.between(*ranges.k2)
    d = k1, k2, dice.between(*ranges.tangential), dice.between(*ranges.tangential), 0.0
    lens = tuple(round(value, _DECIMALS) for value in d)
    return replace(view, camera=replace(view.camera, d=lens, model="plumb_bob"))


def sensor(parts: settings.Randomization, dice: Dice) -> Sensor:
    """A part that is off still takes its numbers, so that the others keep theirs."""
    depth = parts.depth
    return Sensor(
        dice.count(*parts.antialiasing.samples if parts.antialiasing else (1, 1)),
        dice.between(*parts.blur.sigma_px if parts.blur else (0, 0)),
        dice.between(*parts.noise.sigma if parts.noise else (0, 0)),
        dice.between(*parts.exposure.gain if parts.exposure else (1, 1)),
        dice.between(*depth.noise_m if depth else (0, 0)),
        dice.between(*depth.holes_share if depth else (0, 0)),
        dice.between(*depth.edge_holes_share if depth else (0, 0)),
    )
