"""Grasps for a frame that was saved as files."""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.image import imsave

from parol6_calib.outputs import result_path, write_outputs
from parol6_core.camera_file import read_lens
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.files import to_yaml
from parol6_core.image_file import read_image
from parol6_core.poses import Array
from parol6_core.results import FORMAT
from parol6_tasks.pick.detection import Found
from parol6_tasks.pick.drawing import draw_grasps
from parol6_tasks.pick.grasp import Grasp
from parol6_tasks.pick.survey import NothingToPick, Survey, method_named
from parol6_tasks.pick.tabletop import Tabletop, find_table
from parol6_tasks.pick.vocabulary import detector_for

_SAVE_RAW = "Save the raw depth as a 16-bit PNG in millimetres."
_MOST_METRES = 20  # No camera measures 20 mm, so values that end there are metres.


def grasp_saved(
    color: Path,
    depth: Path,
    camera: Path,
    out: Path,
    method: str = "cloud",
    classes: str | None = None,
    model: str | None = None,
    segmenter: str | None = None,
) -> str:
    """Write the grasps and their picture, and return a summary."""
    path, chosen = result_path(out, "grasps"), method_named(method)
    rgb = cv2.cvtColor(read_image(color, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    if (lens := read_lens(camera)) is None:
        raise Refusal(f"{camera} has no intrinsics. Give the camera's ROS camera_info file.")
    top = find_table(Photo(rgb, 0, lens, read_depth(depth)), lens)
    objects = detector_for(classes, model, segmenter)(top)
    if classes and not objects:
        raise NothingToPick(
            f"No object on the table was found as '{classes}'. Try other words, or leave out "
            "--classes."
        )
    grasps = Survey(top, objects, chosen).grasps()
    result = {
        "format": FORMAT,
        "method": chosen,
        "grasps": [{**grasp.entry(), "object": objects.index(grasp.found)} for grasp in grasps],
        "objects": [_entry(top, found) for found in objects],
    }
    picture, drawn = io.BytesIO(), draw_grasps(top, lens, objects, grasps)
    imsave(picture, drawn, format="png", metadata={"Software": "parol6 grasp"})
    paths = write_outputs({path: to_yaml(result), path.with_suffix(".png"): picture.getvalue()})
    lines = [_line(top, number, found, grasps) for number, found in enumerate(objects)]
    return "\n".join([*lines, "Wrote {} and {}.".format(*paths)])


def read_depth(path: Path) -> Array:
    """(H, W) uint16, in millimetres."""
    depth = read_image(path, cv2.IMREAD_UNCHANGED)
    if depth.ndim == 3:
        raise Refusal(f"{path} is in colour: a picture of the depth, not its values. {_SAVE_RAW}")
    if depth.itemsize == 1:
        raise Refusal(f"{path} has 8 bits, too few for depth. {_SAVE_RAW}")
    measured = depth[np.isfinite(depth) & (depth > 0)]
    if not measured.size:
        raise Refusal(f"{path} holds no depth: every pixel is 0. {_SAVE_RAW}")
    if np.median(measured) <= _MOST_METRES:
        raise Refusal(f"{path} seems to be in metres. {_SAVE_RAW}")
    if depth.dtype != np.uint16:
        raise Refusal(f"{path} holds {depth.dtype} values. {_SAVE_RAW}")
    return depth


def _entry(top: Tabletop, found: Found) -> dict[str, Any]:
    return {
        "name": found.name,
        "score": round(found.score, 4),
        "cut_off": found.cut_off(top),
        "box_px": (found.photo_box(top).round(1) + 0.0).tolist(),
    }


def _line(top: Tabletop, number: int, found: Found, grasps: list[Grasp]) -> str:
    name = f"{number} {found.name}" + ", cut off by the picture's edge" * found.cut_off(top)
    for grasp in grasps:
        if grasp.found is found:
            place = ", ".join(
                f"{mm:.0f}" for mm in (1000 * grasp.T_camera_grasp[:3, 3]).round() + 0.0
            )
            width = 1000 * grasp.width_m
            return f"{name}: {width:.0f} mm wide at ({place}) mm, score {grasp.score:.2f}"
    return f"{name}: no grasp. It is too wide, too flat, or too near another or the edge."
