"""A contact sheet of a configuration's first samples, with their labels drawn on."""

from pathlib import Path

import numpy as np

from parol6_capture import layout
from parol6_capture.destination import require_match
from parol6_capture.manifest import read_manifest
from parol6_capture.overlay import ANNOTATION_KEY, annotated_image
from parol6_capture.png import PngEncoder
from parol6_core.files import StrPath, write_bytes
from parol6_sim.config import Config
from parol6_sim.recipe import prepare

_COLUMNS, _IMAGES, _TILE_WIDTH, _GAP = 6, 24, 320, 4


def write_preview(config: Config, out: StrPath) -> str:
    """Into the dataset's folder, which gets nothing else. Returns what to tell the user.

    A dataset that is there already must be of this configuration, or the sheet would belie it.
    """
    folder = Path(out).expanduser()
    if stored := read_manifest(folder):
        require_match(folder, stored, prepare(config).manifest)
    recipe = prepare(config.model_copy(update={"labels": [layout.KEYPOINTS]}))
    count = min(-(-_IMAGES // len(recipe.views)), config.samples)
    tiles = [
        annotated_image(frame.color, annotation, _TILE_WIDTH)
        for sample in recipe.samples(range(count))
        for frame, annotation in zip(sample.frames, sample.annotations, strict=True)
    ]
    height, width = max(len(tile) for tile in tiles) + _GAP, _TILE_WIDTH + _GAP
    rows, columns = -(-len(tiles) // _COLUMNS), min(len(tiles), _COLUMNS)
    sheet = np.full((rows * height - _GAP, columns * width - _GAP, 3), 255, np.uint8)
    for number, tile in enumerate(tiles):
        top, left = number // _COLUMNS * height, number % _COLUMNS * width
        sheet[top : top + len(tile), left : left + _TILE_WIDTH] = tile
    path = folder / layout.PREVIEW
    write_bytes(path, PngEncoder(noisy=True).encode(sheet))
    return f"Wrote {path}, with the first {count} samples. {ANNOTATION_KEY}"
