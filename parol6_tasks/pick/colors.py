"""Colour words, checked against the pixels. A model will take a purple box for a blue one."""

import re

import cv2
import numpy as np

from parol6_core.poses import Array

_LEAST_SHARE = 0.4
_VIVID, _LIT, _ANY = (0.3, 1.0), (0.2, 1.0), (0, 360)
_GREY = (_ANY, (0.0, 0.2), (0.2, 0.75))
_PURPLE = ((255, 315), (0.2, 1.0), _LIT)
_RANGES = {  # Hue in degrees, saturation, value.
    "red": ((342, 374), (0.5, 1.0), _LIT),
    "orange": ((14, 40), (0.5, 1.0), (0.55, 1.0)),
    "brown": ((10, 42), (0.25, 1.0), (0.15, 0.7)),
    "yellow": ((40, 70), _VIVID, (0.35, 1.0)),
    "green": ((70, 175), (0.25, 1.0), (0.15, 1.0)),
    "blue": ((185, 255), _VIVID, (0.15, 1.0)),
    "purple": _PURPLE,
    "violet": _PURPLE,
    "pink": ((310, 370), (0.15, 0.65), (0.6, 1.0)),
    "white": (_ANY, (0.0, 0.2), (0.65, 1.0)),
    "grey": _GREY,
    "gray": _GREY,
    "black": (_ANY, (0.0, 1.0), (0.0, 0.25)),
}


def colors_in(name: str) -> list[str]:
    return [word for word in re.findall(r"\w+", name.lower()) if word in _RANGES]


def has_colors(pixels: Array, colors: list[str]) -> bool:
    """Whether RGB pixels (N, 3) show enough of each."""
    hue, *rest = cv2.cvtColor(pixels[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0].T
    for color in colors:
        (start, end), *others = _RANGES[color]
        within = (hue - start) % 360 <= end - start
        for values, (low, high) in zip(rest, others, strict=True):
            within &= (low <= values) & (values <= high)
        if within.mean() < _LEAST_SHARE / len(colors):
            return False
    return True
