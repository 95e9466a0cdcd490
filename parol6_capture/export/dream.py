"""DREAM's layout: a flat folder for each camera and split, with one pinhole lens.

Loaders take centimetres if the path contains "synthetic", and metres otherwise. So rendered
images go into a folder of that name, which keeps them right wherever the export is moved.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from parol6_capture import layout
from parol6_capture.annotation import KEYPOINTS, OUT_OF_FRAME, Annotation, arm_pixels
from parol6_capture.examples import Example, Examples, stores
from parol6_capture.export.format import CLASS, NO_ARM, Converted, Format, to_json
from parol6_capture.export.pinhole import common_pinhole, resampling
from parol6_capture.jpeg import JpegEncoder
from parol6_capture.png import PngEncoder
from parol6_core.arm.kinematics import JOINTS
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.files import to_yaml
from parol6_core.poses import Array, pose, to_xyz_quat

_SYNTHETIC = "synthetic"
_LOADERS_TURN = pose([(0, -1, 0), (0, 0, -1), (1, 0, 0)], (0, 0, 0))
_BEHIND_CAMERA_PX = -10_000.0
_LENSES_SURVEYED = 200
_JPEG = JpegEncoder(quality=95)
_BORDER = "the lens was narrower than the common one: sourced/ marks the black border"


class Dream(Format):
    name, needs = "dream", "keypoints"

    def __init__(self, examples: Examples, folder: Path) -> None:
        super().__init__(examples, folder)
        dataset = examples.dataset
        real = dataset.manifest is not None and dataset.manifest.source == "captured"
        if real and any(_SYNTHETIC in str(p) for p in (folder.absolute(), folder.resolve())):
            raise Refusal(
                f"The path of {folder.parent} contains '{_SYNTHETIC}', so DREAM's loaders would "
                "take this capture's metres for centimetres. Choose another folder."
            )
        self._world, self._per_m = ("real", 1) if real else (_SYNTHETIC, 100)
        self._pinholes = [self._pinhole(camera) for camera in range(len(dataset.cameras))]
        self._png = PngEncoder()

    def _pinhole(self, camera: int) -> Camera:
        dataset = self.examples.dataset
        record = dataset.cameras[camera]
        rows = range(1 if record and record.intrinsics else min(len(dataset), _LENSES_SURVEYED))
        lenses = [view.camera for row in rows if (view := dataset.view(row, camera))]
        pinhole, name = common_pinhole(lenses), layout.camera_name(camera)
        if pinhole != lenses[0]:
            if not (stores(dataset, "mask") or self.examples.model):
                raise Refusal(
                    f"{dataset.folder}: DREAM takes one pinhole lens, and the boxes of {name} "
                    "cannot follow it without masks. Generate the dataset again with --labels mask."
                )
            self.notes.append(f"{name} is resampled to one pinhole, {_hfov(pinhole):.1f}° wide.")
        return pinhole

    def convert(self, example: Example, split: str) -> Converted:
        labels, pinhole = example.annotation, self._pinholes[example.camera]
        assert labels is not None
        stem, remark = f"{_set_name(split, example.camera)}/{example.id:06d}", ""
        if labels.camera == pinhole:
            box, (picture, suffix) = labels.box, example.color_file()
            if np.isnan(box[0]):
                return Converted(None, NO_ARM)
            picture = picture if suffix == "jpg" else _JPEG.encode(example.image())
        else:
            assert example.mask is not None
            change = resampling(labels.camera, pinhole)
            left, top, width, height = cv2.boundingRect(
                change.apply(arm_pixels(example.mask), cv2.INTER_NEAREST)
            )
            if width == 0:
                return Converted(None, NO_ARM)
            box = np.array([left, top, left + width, top + height]) - 0.5
            picture = _JPEG.encode(change.apply(example.image()))
            if not change.sourced.all():
                # Not beside the frames: a loader may choose its image suffix by counting files.
                self.write(f"sourced/{stem}.png", self._png.encode(change.sourced))
                remark = _BORDER
        self.write(f"{self._world}/{stem}.rgb.jpg", picture)
        self.write(
            f"{self._world}/{stem}.json", to_json(self._frame(example.q, labels, pinhole, box))
        )
        return Converted(remark=remark)

    def _frame(self, q: Array, labels: Annotation, pinhole: Camera, box: Array) -> dict[str, Any]:
        T_camera_object = labels.T_camera_links[0] @ _LOADERS_TURN.T
        poses = to_xyz_quat(np.array([T_camera_object, labels.T_base_camera]))
        base, camera = (poses * [*[self._per_m] * 3, 1, 1, 1, 1]).round(9).tolist()
        pixels = pinhole.project(labels.points)
        columns = (
            (labels.points * self._per_m).round(9),
            np.nan_to_num(pixels, nan=_BEHIND_CAMERA_PX).round(4),
            np.where(pinhole.sees(labels.points, pixels), labels.states, OUT_OF_FRAME),
        )
        keys = "name", "location", "projected_location", "state"
        rows = zip(KEYPOINTS, *(column.tolist() for column in columns), strict=True)
        arm = {
            "class": CLASS,
            "location": base[:3],
            "quaternion_xyzw": base[3:],
            "bounding_box": {"min": box[:2].tolist(), "max": box[2:].tolist()},
            "keypoints": [dict(zip(keys, row, strict=True)) for row in rows],
        }
        joints = [
            {"name": n, "position": angle} for n, angle in zip(JOINTS, q.tolist(), strict=True)
        ]
        return {
            "camera_data": {
                "location_worldframe": camera[:3],
                "quaternion_xyzw_worldframe": camera[3:],
            },
            "objects": [arm],
            "sim_state": {"joints": joints},
        }

    def finish(self, splits: Sequence[str]) -> None:
        for camera, lens in enumerate(self._pinholes):
            size = {"width": lens.width, "height": lens.height}
            intrinsics = {"fx": lens.fx, "fy": lens.fy, "cx": lens.cx, "cy": lens.cy, "s": 0}
            settings = {
                "id": camera,
                "name": layout.camera_name(camera),
                "intrinsic_settings": intrinsics | {"hfov": _hfov(lens), "resolution": size},
                "captured_image_size": size,
            }
            for name in (f"{self._world}/{_set_name(split, camera)}" for split in splits):
                if (self.folder / name).exists():
                    self.write(
                        f"{name}/_camera_settings.json", to_json({"camera_settings": [settings]})
                    )
        # A point off its frame's origin has no frame in TF, so it is given its own name.
        points = [
            {"name": name, "friendly_name": name, "ros_frame": name if any(p.xyz) else p.frame}
            for name, p in KEYPOINTS.items()
        ]
        self.write(
            f"{CLASS}.yaml", to_yaml({"manipulator": {"name": CLASS, "keypoints": points}}).encode()
        )


def _set_name(split: str, camera: int) -> str:
    return f"{CLASS}_{split}_{layout.camera_name(camera)}"


def _hfov(lens: Camera) -> float:
    return math.degrees(2 * math.atan(lens.width / 2 / lens.fx))
