"""Samples on request, for the keyboard and for the services. Each answer is a sentence."""

import time

import numpy as np

from parol6_calib.live.advice import still_missing
from parol6_calib.live.notebook import Album, Notebook
from parol6_calib.live.sighting import STILL_RAD, sight
from parol6_core.devices import Arm, Imager
from parol6_core.errors import Refusal

_STILL_S = 0.25


def add_view(album: Album, arm: Arm, imager: Imager) -> str:
    """To an earlier run's views, it adds none before one from their first pose has agreed."""
    seen = sight(arm, imager, album.target)
    if album.unchecked:
        album.resume(seen)
        return f"Nothing has moved since the {len(album)} saved views. {still_missing(album)}"
    album.add(seen)
    return f"Saved view {len(album)}. {still_missing(album)}"


def add_touch(touches: Notebook, arm: Arm) -> str:
    q = arm.joints()
    time.sleep(_STILL_S)
    if np.abs(arm.joints() - q).max() > STILL_RAD:
        raise Refusal("The arm is moving. Wait until it is still, and try again.")
    touches.touch(q)
    return f"Saved touch {len(touches)}. {still_missing(touches)}"


def drop_last(book: Notebook) -> str:
    book.drop_last()
    return f"Dropped sample {len(book) + 1}. {still_missing(book)}"
