"""Describe a scene to the kernels, in the frame of one camera."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from parol6_core.camera import Camera
from parol6_core.poses import Array
from parol6_sim.render.batch import MESH, PART, PLANE, SHEET
from parol6_sim.render.contents import Color, Material, Scene
from parol6_sim.render.texture import BLANK, Atlas, resized

_UNSCALED = (1.0, 1.0, 1.0)
# For each wall, the rows of its frame: along it, down it, and its normal.
_WALL_AXES = np.array(
    [
        [(0, -1, 0), (0, 0, -1), (1, 0, 0)],
        [(0, 1, 0), (0, 0, -1), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, -1), (0, 1, 0)],
        [(-1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(1, 0, 0), (0, -1, 0), (0, 0, -1)],
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    ]
)


class Look(NamedTuple):
    """What a part needs beside its shape and its place."""

    material: Material
    label: int = 0
    scale: tuple[float, float, float] = _UNSCALED
    sheet_m: tuple[float, float] | None = None


def planes_of(scene: Scene, T_base_camera: Array) -> tuple[list[Look], Array]:
    """The walls, ceiling and floor that face the camera, and T_plane_camera (N, 3, 4) of each."""
    room = scene.room
    materials = [room and room.walls] * 5 + [scene.floor]
    T_planes_room = np.zeros((6, 3, 4))
    T_planes_room[:, :, :3] = _WALL_AXES
    T_planes_room[5, 2, 3] = -scene.floor_z
    T_room_base = np.eye(4)
    if room:
        (left, right), (front, back) = room.x_m, room.y_m
        T_planes_room[:5, 2, 3] = -left, right, -front, back, room.ceiling_m
        cos, sin = math.cos(room.yaw), math.sin(room.yaw)
        T_room_base[:2, :2] = (cos, sin), (-sin, cos)
    T = T_planes_room @ (T_room_base @ T_base_camera)
    looks = {k: Look(m) for k, m in enumerate(materials) if m and T[k, 2, 3] > 1e-9}
    return list(looks.values()), T[list(looks)]


def part_table(
    looks: Sequence[Look], T_parts_camera: Array, planes: int, camera: Camera, atlas: Atlas
) -> Array:
    """A `batch.PART` for nothing, and one for each look. The first `planes` are planes."""
    textures = [(m.texture, sheet is not None) for m, _, _, sheet in looks if m.texture is not None]
    places, focal = iter(atlas.places(textures)), math.sqrt(camera.fx * camera.fy)
    rows = []
    for number, (m, label, scale, sheet_m) in enumerate(looks):
        kind = PLANE if number < planes else MESH
        repeats, aspect, density, place = [0.0] * 3, 1.0, 0.0, BLANK
        if m.texture is not None:
            place = next(places)
            if sheet_m is not None:
                kind, repeats = SHEET, [1 / sheet_m[0], 1 / sheet_m[1], 0.0]
            else:
                repeats = [stretch / m.texture_m for stretch in scale]
                aspect = m.texture.shape[1] / m.texture.shape[0]
                density = place[1] * math.sqrt(aspect) / m.texture_m / focal
        rows.append(
            (kind, label, 0, m.color, m.roughness, m.metalness, repeats, aspect, density, place)
        )
    table = np.zeros(len(rows) + 1, PART)
    table[1:] = rows
    table["to_own"][1:] = T_parts_camera
    return table


def backdrop(background: Color | Array, camera: Camera, exposure: float) -> Array:
    """The picture (H, W, 3) behind everything."""
    width, height = camera.width, camera.height
    if np.ndim(background) == 1:
        level = _bytes(np.multiply(background, 255 * exposure))
        return np.frombuffer(bytearray(level) * (width * height), np.uint8).reshape(height, -1, 3)
    picture = np.asarray(background)
    zoom = min(picture.shape[0] / height, picture.shape[1] / width)
    rows, columns = max(round(height * zoom), 1), max(round(width * zoom), 1)
    top, left = (picture.shape[0] - rows) // 2, (picture.shape[1] - columns) // 2
    fitted = resized(picture[top : top + rows, left : left + columns], width, height)
    fitted = cv2.LUT(fitted, _bytes(np.arange(256) * exposure))
    return fitted if fitted.ndim == 3 else cv2.cvtColor(fitted, cv2.COLOR_GRAY2RGB)


def _bytes(levels: Array) -> Array:
    return np.rint(levels).clip(0, 255).astype(np.uint8)
