"""Read a lens from a ROS camera_info YAML file, or from a hand-eye result."""

from pathlib import Path
from typing import Any

import numpy as np

from parol6_core.camera import DISTORTION_MODELS, Camera
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath, read_yaml
from parol6_core.results import HandEyeResult
from parol6_core.schema import lower_keys


def read_lens(path: StrPath) -> Camera | None:
    """From a file of either kind. A result need not have a lens."""
    path = Path(path).expanduser()
    return HandEyeResult.read(path).lens if "mode" in read_yaml(path) else read_camera(path)


def read_camera(path: StrPath) -> Camera:
    """As camera_calibration saves it, or as `ros2 topic echo` prints the message."""
    content = lower_keys(read_yaml(Path(path)))
    if not content:
        raise Refusal(f"{path} is empty. Give a ROS camera_info file.")

    def numbers(*keys: str, count: int | None = None) -> list[float]:
        value: Any = next((content[key] for key in keys if key in content), None)
        value = lower_keys(value).get("data") if isinstance(value, dict) else value
        try:
            flat = np.array(value, float).ravel()
        except (TypeError, ValueError):
            flat = np.array([np.nan])
        if not np.isfinite(flat).all() or len(flat) != (count or len(flat)):
            raise Refusal(
                f"{path}: {keys[0]}: it needs {count or 'a list of'} number(s). Add them."
            )
        return list(flat.tolist())

    size = [int(numbers(f"image_{side}", side, count=1)[0]) for side in ("width", "height")]
    fx, skew, cx, zero, fy, cy, *last = numbers("camera_matrix", "k", count=9)
    if min(fx, fy) <= 0:
        raise Refusal(
            f"{path}: camera_matrix: it is uncalibrated. Run: parol6 calibrate intrinsics"
        )
    if [zero, *last] != [0, 0, 0, 1] or abs(skew) > 1e-3 * fx:
        raise Refusal(f"{path}: camera_matrix: it must read [fx, 0, cx, 0, fy, cy, 0, 0, 1].")
    if not (0 < cx < size[0] and 0 < cy < size[1]):
        raise Refusal(
            f"{path}: camera_matrix: its centre ({cx:g}, {cy:g}) is outside the {size[0]} x "
            f"{size[1]} image. Give the matrix of that resolution."
        )
    d = numbers("distortion_coefficients", "d")
    model = str(content.get("distortion_model") or "plumb_bob").lower()
    if model not in DISTORTION_MODELS:
        raise Refusal(f"{path}: distortion_model: '{model}'. {choices(model, DISTORTION_MODELS)}")
    if d and len(d) not in DISTORTION_MODELS[model]:
        raise Refusal(
            f"{path}: distortion_coefficients: {model} cannot have {len(d)}. Correct one."
        )
    return Camera(size[0], size[1], fx, fy, cx, cy, tuple(d), model)
