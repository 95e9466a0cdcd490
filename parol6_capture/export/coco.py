"""COCO: images/SPLIT/ and annotations/SPLIT.json, with keypoints, boxes and exact masks."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import cv2
import numpy as np

from parol6_capture import layout
from parol6_capture.annotation import KEYPOINTS, OUT_OF_FRAME, SKELETON, arm_pixels
from parol6_capture.examples import Example, Examples, stores
from parol6_capture.export.format import CLASS, FROM_CORNER, NO_ARM, Converted, Format, to_json
from parol6_capture.export.outlines import run_lengths

_ON_FLANGE = ("tool0", "tcp")
SIGMAS = [0.025 if point.frame in _ON_FLANGE else 0.05 for point in KEYPOINTS.values()]
"""For OKS. The points on the flange lie close together, so they get the tolerance of an eye."""

_HEADER = {
    "info": {"description": "The PAROL6 arm, exported by parol6_sim"},
    "licenses": [],
    "categories": [
        {
            "id": 1,
            "name": CLASS,
            "supercategory": "robot",
            "keypoints": list(KEYPOINTS),
            "skeleton": [[a + 1, b + 1] for a, b in SKELETON],
            "sigmas": SIGMAS,
        }
    ],
}


class Coco(Format):
    """A split's two lists grow in files of their own, and are joined at the end."""

    name, needs = "coco", "keypoints"

    def __init__(self, examples: Examples, folder: Path) -> None:
        super().__init__(examples, folder)
        self._files = ExitStack()
        self._lists: dict[tuple[str, str], IO[bytes]] = {}
        model = examples.model
        self._true_masks = stores(examples.dataset, "mask") or bool(model and model.exact)
        if not self._true_masks:
            self.notes.append("Without masks, the annotations have no segmentation.")

    def convert(self, example: Example, split: str) -> Converted:
        number = example.id * layout.MAX_CAMERAS + example.camera + 1  # COCOeval takes 0 for none.
        image = {
            "id": number,
            "file_name": self.copy_picture(example, split),
            "width": example.size[0],
            "height": example.size[1],
            "sample": example.id,
            "camera": layout.camera_name(example.camera),
        }
        entries = {"images": to_json(image)}
        if arm := self._arm(example):
            entries["annotations"] = to_json({"id": number, "image_id": number} | arm)
        return Converted(entries, "" if arm else NO_ARM)

    def _arm(self, example: Example) -> dict[str, Any] | None:
        labels = example.annotation
        assert labels is not None
        if np.isnan(labels.box[0]):
            return None
        left, top, right, bottom = (labels.box + FROM_CORNER).tolist()
        pixels, states = (labels.pixels + FROM_CORNER).round(3).tolist(), labels.states.tolist()
        points = [
            (0, 0, 0) if v == OUT_OF_FRAME else (*p, v) for p, v in zip(pixels, states, strict=True)
        ]
        arm = {
            "category_id": 1,
            "iscrowd": 0,
            "bbox": [left, top, right - left, bottom - top],
            "area": (right - left) * (bottom - top),
            "num_keypoints": len(states) - states.count(OUT_OF_FRAME),
            "keypoints": [value for point in points for value in point],
        }
        if example.mask is not None:
            region = arm_pixels(example.mask)
            arm["area"] = cv2.countNonZero(region)
            if self._true_masks:
                arm["segmentation"] = {"size": region.shape, "counts": run_lengths(region)}
        return arm

    def add(self, part: dict[str, bytes], split: str) -> None:
        for key, entry in part.items():
            if (split, key) in self._lists:
                self._lists[split, key].write(b",\n")
            else:
                entries = TemporaryFile(dir=self.folder)  # noqa: SIM115
                self._lists[split, key] = self._files.enter_context(entries)
            self._lists[split, key].write(entry)

    def finish(self, splits: Sequence[str]) -> None:
        (self.folder / "annotations").mkdir()
        for split in splits:
            with (self.folder / "annotations" / f"{split}.json").open("wb") as file:
                file.write(to_json(_HEADER).removesuffix(b"}"))
                for key in ("images", "annotations"):
                    file.write(f',\n"{key}":[\n'.encode())
                    if entries := self._lists.get((split, key)):
                        entries.seek(0)
                        shutil.copyfileobj(entries, file)
                    file.write(b"\n]")
                file.write(b"}\n")

    def close(self) -> None:
        self._files.close()
