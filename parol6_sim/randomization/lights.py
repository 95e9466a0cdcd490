"""The lights of a scene."""

import numpy as np

from parol6_sim.randomization import settings
from parol6_sim.randomization.dice import Dice
from parol6_sim.render.contents import Color, Light

_WAVELENGTHS_M = np.array([610e-9, 550e-9, 465e-9])
_SECOND_RADIATION_CONSTANT = 0.014388
_WHITE_K = 5500.0
_GAMMA = 2.2


def color_of(temperature_k: float) -> Color:
    """A black body by Planck's law, for a camera that is balanced for daylight."""
    photon = _SECOND_RADIATION_CONSTANT / _WAVELENGTHS_M
    rgb = (np.expm1(photon / _WHITE_K) / np.expm1(photon / temperature_k)) ** (1 / _GAMMA)
    red, green, blue = (rgb / rgb.max()).tolist()
    return red, green, blue


def lights(ranges: settings.Lights, dice: Dice) -> tuple[list[Light], Color]:
    """The lamps, strongest first, and the ambient light."""
    shares = sorted((dice.between(0.2, 1) for _ in range(dice.count(*ranges.count))), reverse=True)
    scale, shadows = dice.between(*ranges.strength) / sum(shares), dice.count(*ranges.with_shadows)
    lamps = [
        Light(
            tuple(dice.direction((0, 360), ranges.elevation_deg).tolist()),
            scale * share,
            color_of(dice.between(*ranges.temperature_k)),
            number < shadows,
            dice.between(1.5, 5),
        )
        for number, share in enumerate(shares)
    ]
    level = dice.between(*ranges.ambient)
    red, green, blue = (level * (1 + channel) / 2 for channel in lamps[0].color)
    return lamps, (red, green, blue)
