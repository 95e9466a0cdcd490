"""Ultralytics' layout: images/, labels/ and data.yaml. Every coordinate lies in 0..1."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from parol6_capture.annotation import KEYPOINTS, OUT_OF_FRAME, arm_pixels, boxes_around
from parol6_capture.examples import Example
from parol6_capture.export.format import CLASS, FROM_CORNER, NO_ARM, Converted, Format
from parol6_capture.export.outlines import fits, one_polygon, rectangle_within, rings
from parol6_core.files import to_yaml
from parol6_core.poses import Array

_TURNED = "the least rectangle would cross the border, so it is the least one inside the image"


class _Yolo(Format):
    settings: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def values(self, example: Example) -> tuple[Array | None, str]:
        """The arm's row after its class, or None if it does not show; and a remark."""

    def convert(self, example: Example, split: str) -> Converted:
        self.copy_picture(example, split)
        values, remark = self.values(example)
        row = (
            ""
            if values is None
            else "0" + " %.6g" * values.size % tuple(values.ravel().tolist()) + "\n"
        )
        self.write(f"labels/{split}/{example.name}.txt", row.encode())
        return Converted(remark=remark)

    def finish(self, splits: Sequence[str]) -> None:
        """Without `path`, the folders count from data.yaml, so the export may move."""
        folders = {split: f"images/{split}" for split in splits}
        self.write("data.yaml", to_yaml(folders | {"names": {0: CLASS}} | self.settings).encode())


class YoloPose(_Yolo):
    name, needs, uses_masks = "yolo-pose", "keypoints", False
    # No flip_idx: a mirrored arm is another robot.
    settings: ClassVar = {"kpt_shape": [len(KEYPOINTS), 3], "kpt_names": {0: list(KEYPOINTS)}}

    def values(self, example: Example) -> tuple[Array | None, str]:
        labels = example.annotation
        assert labels is not None
        if np.isnan(labels.box[0]):
            return None, NO_ARM
        low, high = _shares(labels.box.reshape(2, 2), example)
        points = np.column_stack([_shares(labels.pixels, example), labels.states])
        points[labels.states == OUT_OF_FRAME] = 0
        return np.concatenate([(low + high) / 2, high - low, points.ravel()]), ""


class YoloSeg(_Yolo):
    name, needs = "yolo-seg", "masks"

    def values(self, example: Example) -> tuple[Array | None, str]:
        assert example.mask is not None
        borders = rings(arm_pixels(example.mask))
        return (_shares(one_polygon(borders), example), "") if borders else (None, NO_ARM)


class YoloObb(_Yolo):
    name, needs = "yolo-obb", "boxes"

    def values(self, example: Example) -> tuple[Array | None, str]:
        if example.dataset.annotated and (labels := example.annotation):
            box, corners = labels.box, labels.oriented_box
        else:
            assert example.mask is not None
            box, corners = boxes_around(arm_pixels(example.mask))
        if np.isnan(box[0]):
            return None, NO_ARM
        if fits(corners, example.size):
            return _shares(corners, example), ""
        # Clipping the corners would leave a shape that is no rectangle, and cuts the arm.
        if example.mask is None:
            outline = box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
        else:
            outline = np.concatenate(rings(arm_pixels(example.mask)))
        return _shares(rectangle_within(outline, example.size), example), _TURNED


def _shares(pixels: Array, example: Example) -> Array:
    return ((pixels + FROM_CORNER) / example.size).clip(0, 1).round(6)
