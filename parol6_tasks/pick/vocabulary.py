"""Find objects by name, with an open-vocabulary model.

Depth finds the objects, and the model names them. It sees them cut out, enlarged and side by side
on white, where its scores depend neither on their distance nor on the table.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_tasks.pick.colors import colors_in, has_colors
from parol6_tasks.pick.detection import Detector, Found, detect_by_depth
from parol6_tasks.pick.networks import DEFAULT_MODEL, Owl, Sam
from parol6_tasks.pick.tabletop import Tabletop

_MAX_CLASSES = 50
_LEAST_SCORE = 0.2
_RIVALS = ("box", "cylinder", "ball")
"""A class must score as well as each of these, or any name would fit something."""
_TILES, _TILE_PX, _FILL = 3, 256, 0.77
_OFF_CENTRE, _SIZES = 0.15, (0.6, 1.1)  # Of a box that is on a tile's object, in tiles.
_SAME_IOU = 0.6
_CONVEX_SHARE = 0.9  # Of its hull, that a convex object's mask fills.


def detector_for(
    classes: str | None, model: str | None = None, segmenter: str | None = None
) -> Detector:
    """`classes` are names between commas. Without any, the detector needs no model."""
    if classes is None:
        if model or segmenter:
            raise Refusal('A model needs names to look for. Add classes, such as "red box,cup".')
        return detect_by_depth
    names = list(dict.fromkeys(filter(None, (" ".join(n.split()) for n in classes.split(",")))))
    if not 0 < len(names) <= _MAX_CLASSES:
        raise Refusal(
            f'There are {len(names)} classes. Give 1 to {_MAX_CLASSES}, such as "red box,cup".'
        )
    return ByName(names, Owl(model or DEFAULT_MODEL), Sam(segmenter) if segmenter else None)


@dataclass(frozen=True)
class ByName:
    names: list[str]
    model: Callable[[Array, list[str]], tuple[Array, Array]]
    segmenter: Callable[[Array, list[list[float]]], Array] | None = None

    def __call__(self, top: Tabletop) -> list[Found]:
        color = top.photo.color[:: top.step, :: top.step]
        options = {
            found: names
            for found in detect_by_depth(top)
            if (names := self._possible(found, color))
        }
        objects, named = list(options), []
        for first in range(0, len(objects), _TILES**2):
            batch = objects[first : first + _TILES**2]
            texts = sorted({t for found in batch for n in options[found] for t in _contest(n)})
            for found, row in zip(batch, self._scores(top, batch, texts), strict=True):
                score = dict(zip(texts, row.tolist(), strict=True))
                winners = [
                    (score[name], name)
                    for name in options[found]
                    if score[name] >= max(_LEAST_SCORE, *(score[t] for t in _contest(name)))
                ]
                if winners:
                    named.append(replace(found, score=max(winners)[0], name=max(winners)[1]))
        if self.segmenter and named:
            masks = self.segmenter(np.ascontiguousarray(color), [_upright(f) for f in named])
            named = _distinct([_masked(top, *pair) for pair in zip(named, masks, strict=True)])
        return sorted(named, key=lambda found: -found.score)

    def _possible(self, found: Found, color: Array) -> list[str]:
        """The names that its pixels do not rule out. To the model, an L is a box."""
        pixels, convex = color[found.rows, found.columns], _is_convex(found)
        return [
            name
            for name in self.names
            if has_colors(pixels, colors_in(name))
            and (convex or name.lower().split()[-1] not in _RIVALS)
        ]

    def _scores(self, top: Tabletop, batch: list[Found], texts: list[str]) -> Array:
        """(objects, texts)"""
        sheet = np.full((_TILES, _TILE_PX, _TILES, _TILE_PX, 3), 255, np.uint8)
        places = np.array([divmod(n, _TILES) for n in range(len(batch))])
        for (row, column), found in zip(places, batch, strict=True):
            sheet[row, :, column] = _cut_out(top, found)
        image = sheet.reshape(_TILES * _TILE_PX, -1, 3)
        boxes, scores = self.model(image, [f"a photo of a {text}" for text in texts])
        centres, sizes = boxes[:, :2] * _TILES - 0.5, boxes[:, 2:].max(axis=1) * _TILES
        whole = (np.abs(centres - places[:, None, ::-1]) < _OFF_CENTRE).all(axis=2)
        whole &= (_SIZES[0] < sizes) & (sizes < _SIZES[1])
        return np.asarray((whole[..., None] * scores).max(axis=1))


def _contest(name: str) -> list[str]:
    """A class and its rivals, which take its colour so that only the kind of thing decides."""
    rivals = [rival for rival in _RIVALS if rival not in name.lower().split()]
    return [name, *(" ".join([*colors_in(name), rival]) for rival in rivals)]


def _is_convex(found: Found) -> bool:
    hull = cv2.convexHull(np.column_stack([found.columns, found.rows]).astype(np.int32))
    return len(found.rows) >= _CONVEX_SHARE * cv2.contourArea(hull)


def _upright(found: Found) -> list[float]:
    ends = found.columns.min(), found.rows.min(), found.columns.max(), found.rows.max()
    return [float(end) for end in ends]


def _cut_out(top: Tabletop, found: Found) -> Array:
    """A tile, from the photo at its full size."""
    low, high = np.reshape(_upright(found), (2, 2)) * top.step
    scale = _FILL * _TILE_PX / (high - low + top.step).max()
    to_tile = np.column_stack([scale * np.eye(2), _TILE_PX / 2 - scale * (low + high) / 2])
    # Holes in the depth are closed, and the ragged edge is smoothed.
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (4 * top.step + 1,) * 2)
    mask = cv2.morphologyEx(found.mask(top).astype(np.uint8) * 255, cv2.MORPH_CLOSE, kernel)
    color, cover = (
        cv2.warpAffine(image, to_tile, (_TILE_PX, _TILE_PX))
        for image in (top.photo.color, cv2.medianBlur(mask, 2 * top.step + 1))
    )
    return np.asarray(255 - (255 - color) * (cover[..., None] / 255)).astype(np.uint8)


def _masked(top: Tabletop, found: Found, mask: Array) -> Found:
    """With the segmenter's mask, unless that has lost the object."""
    rows, columns = np.nonzero(mask & top.raised)
    kept = mask[found.rows, found.columns].mean() > 0.3
    return replace(found, rows=rows, columns=columns) if kept else found


def _distinct(objects: list[Found]) -> list[Found]:
    """Two parts of one object can get the same mask."""
    boxes = [cv2.minAreaRect(found.box.astype(np.float32)) for found in objects]
    kept = cv2.dnn.NMSBoxesRotated(boxes, [found.score for found in objects], 0.0, _SAME_IOU)
    return [objects[n] for n in np.ravel(kept)]
