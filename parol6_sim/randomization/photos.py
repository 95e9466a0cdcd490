"""The user's photographs, as backgrounds."""

import hashlib
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from parol6_core.errors import Refusal
from parol6_core.files import read_bytes
from parol6_core.poses import Array
from parol6_sim.randomization.dice import Dice
from parol6_sim.render.texture import resized

MAX_PHOTOS = 200_000
MAX_PHOTO_BYTES = 100_000_000
_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_KEPT_PIXELS = 40_000_000
_LEAST_CROP = 0.6


class Photos:
    """Every picture in a folder and below it, in the order of their paths."""

    def __init__(self, folder: Path, side: int) -> None:
        """`side` is the longest side of any camera's images."""
        found = (p for p in folder.rglob("*") if p.suffix.lower() in _SUFFIXES and p.name[0] != ".")
        self._paths = []
        for path in found:
            self._paths.append(path)
            if len(self._paths) > MAX_PHOTOS:
                raise Refusal(f"{folder} has over {MAX_PHOTOS:,} photographs. Give a part of it.")
        if not self._paths:
            raise Refusal(f"{folder} has no photographs. Give a folder of JPEG or PNG files.")
        self._paths.sort()
        self._folder, self._side = folder, round(side / _LEAST_CROP)
        self._load = lru_cache(max(_KEPT_PIXELS // self._side**2, 2))(self._read)

    @property
    def digest(self) -> str:
        """Of their names and sizes, so that a dataset is not continued with others."""
        listed = [(str(p.relative_to(self._folder)), p.stat().st_size) for p in self._paths]
        return hashlib.sha256(repr(listed).encode()).hexdigest()

    def draw(self, dice: Dice) -> Array:
        """A part of one, perhaps mirrored."""
        photo, share = self._load(dice.pick(self._paths)), dice.between(_LEAST_CROP, 1)
        height, width = (max(round(share * side), 1) for side in photo.shape[:2])
        top, left = dice.count(0, len(photo) - height), dice.count(0, photo.shape[1] - width)
        part = photo[top : top + height, left : left + width]
        return cv2.flip(part, 1) if dice.chance(0.5) else part.copy()

    def _read(self, path: Path) -> Array:
        content = np.frombuffer(read_bytes(path, MAX_PHOTO_BYTES), np.uint8)
        image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
        if image is None:
            raise Refusal(f"{path} is not a whole picture. Remove it, and start in a new folder.")
        scale = min(self._side / max(image.shape), 1.0)
        size = (max(round(scale * side), 1) for side in image.shape[1::-1])
        return cv2.cvtColor(resized(image, *size), cv2.COLOR_BGR2RGB)
