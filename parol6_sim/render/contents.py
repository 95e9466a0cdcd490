"""What a scene is made of. Colours are RGB in 0..1, and pictures are (H, W, 3) uint8, RGB.

A renderer prepares each mesh and texture once and knows it again by identity. It makes their
arrays read-only, so that what it prepared cannot go stale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parol6_core.arm.kinematics import LINKS
from parol6_core.arm.mesh import Mesh
from parol6_core.poses import Array
from parol6_sim.render import look

Color = tuple[float, float, float]


def _require_picture(image: Array, name: str) -> None:
    if image.dtype != np.uint8 or image.shape[2:] not in ((), (3,)) or image.ndim < 2:
        raise ValueError(
            f"{name} must be uint8, (H, W) or (H, W, 3), not {image.dtype} {image.shape}."
        )
    if image.size == 0:
        raise ValueError(f"{name} is empty.")


@dataclass(frozen=True, eq=False)
class Material:
    color: Color = (1.0, 1.0, 1.0)
    """Multiplies the texture."""
    roughness: float = 0.6
    metalness: float = 0.0
    texture: Array | None = None
    """Repeats. It is projected along the mesh's own axis that is nearest to the normal."""
    texture_m: float = 0.2
    """The width of one repeat."""

    def __post_init__(self) -> None:
        if not (0 <= self.roughness <= 1 and 0 <= self.metalness <= 1 and self.texture_m > 0):
            raise ValueError("roughness and metalness must lie in 0..1, and texture_m above 0.")
        if self.texture is not None:
            _require_picture(self.texture, "A texture")


@dataclass(frozen=True, eq=False)
class Thing:
    mesh: Mesh
    T_base_thing: Array
    material: Material
    label: int = 0
    """Its value in the mask. The arm has 1..7."""
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """Stretches the mesh along its own axes, so that one mesh serves for many sizes."""
    casts_shadow: bool = True
    """Turn it off for a large table: shadows are sharper when their casters lie close together."""
    sheet_m: tuple[float, float] | None = None
    """Set by `printed_sheet`: the size that the texture covers, once."""

    def __post_init__(self) -> None:
        if not 0 <= self.label <= 255:
            raise ValueError(f"A label must lie in 0..255, not {self.label}.")
        if not min(self.scale) > 0:
            raise ValueError(f"A scale must be above 0, not {self.scale}.")


def printed_sheet(
    image: Array, size_m: tuple[float, float], T_base_sheet: Array, label: int = 0
) -> Thing:
    """A card of no thickness, `size_m` wide and high, with a blank back.

    The image's outer top-left corner is the frame's origin: x right, y down, z into the paper.
    A sheet shows on top of a surface that it lies exactly in.
    """
    width, height = size_m
    if not (width > 0 and height > 0):
        raise ValueError(f"A sheet's size must be above 0, not {size_m}.")
    corners = np.array([(0, 0, 0), (width, 0, 0), (width, height, 0), (0, height, 0)], float)
    faces = np.array([(0, 2, 1), (0, 3, 2), (0, 1, 2), (0, 2, 3)])
    paper = Material((look.PAPER_WHITE,) * 3, roughness=1.0, texture=image)
    return Thing(Mesh(corners, faces), T_base_sheet, paper, label, sheet_m=(width, height))


@dataclass(frozen=True)
class Light:
    to_light: tuple[float, float, float] = look.TO_LIGHT
    """The direction from the base to the light, of any length."""
    strength: float = look.SUN
    """1 shows a surface at the base that faces the light in its full colour."""
    color: Color = (1.0, 1.0, 1.0)
    shadows: bool = True
    distance_m: float = math.inf
    """A near lamp fades across the scene. Its shadows stay parallel."""

    def __post_init__(self) -> None:
        if not (math.hypot(*self.to_light) > 0 and self.distance_m > 0):
            raise ValueError("A light needs a direction, and a distance above 0.")


@dataclass(frozen=True, eq=False)
class Room:
    """Four walls and a ceiling. A camera outside sees through the walls that it is behind."""

    walls: Material
    x_m: tuple[float, float] = (-2.0, 2.0)
    y_m: tuple[float, float] = (-2.0, 2.0)
    ceiling_m: float = 2.5
    yaw: float = 0.0
    """Turns the room and its floor about the base's z."""


def _tiled_floor() -> Material:
    lit = look.AMBIENT * (1 + look.SKY_LEAD) + look.SUN + 0.7 * look.FILL
    tiles = np.rint(look.TILE_COLORS).astype(np.uint8)[[[0, 1], [1, 0]]]
    texture = tiles.repeat(256, axis=0).repeat(256, axis=1)
    return Material((1 / lit,) * 3, roughness=1.0, texture=texture, texture_m=2 * look.TILE_M)


GREY_ARM = (Material((look.ARM_GREY,) * 3),) * len(LINKS)
TILED_FLOOR = _tiled_floor()
_SKY = (look.SKY_COLOR[0] / 255, look.SKY_COLOR[1] / 255, look.SKY_COLOR[2] / 255)


@dataclass(frozen=True, eq=False)
class Scene:
    """The arm at the true joint angles `q`, and all around it. The defaults are the plain look."""

    q: Array
    things: Sequence[Thing] = ()
    links: Sequence[Material] = GREY_ARM
    """For base_link..L6."""
    floor: Material | None = TILED_FLOOR
    floor_z: float = 0.0
    """Below 0 when the arm stands on a table, which is a thing."""
    room: Room | None = None
    background: Color | Array = _SKY
    """Shows, unlit and with no depth, where nothing else does. A picture is cropped to fit."""
    lights: Sequence[Light] = (Light(shadows=False),)
    ambient: Color = (look.AMBIENT,) * 3
    fill: float = look.FILL
    """The strength of a light at the camera."""
    lowest_shadow_z: float = -math.inf
    """No shadow falls below it. It stops them at a table that casts none itself."""

    def __post_init__(self) -> None:
        if np.shape(self.q) != (6,) or len(self.links) != len(LINKS):
            raise ValueError(f"A scene needs 6 joint angles and {len(LINKS)} materials of links.")
        if isinstance(self.background, np.ndarray) and self.background.shape != (3,):
            _require_picture(self.background, "A background")
