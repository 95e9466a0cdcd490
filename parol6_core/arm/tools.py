"""What can be on the flange, in place of the pneumatic gripper that is part of link L6."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator

from parol6_core.arm.body import Body
from parol6_core.arm.urdf import Shape
from parol6_core.poses import Array, from_xyz_rpy, pose

Tool = Literal["pneumatic", "ssg48", "vacuum", "none"]
ToolName = Annotated[
    Tool,
    BeforeValidator(lambda name: name.lower().replace("-", "") if isinstance(name, str) else name),
]

STROKE_M = 0.048
"""Of the built-in parallel gripper, which has the SSG-48's size."""
JAW_SIZE_M = (0.016, 0.008, 0.045)
"""Along tool0's axes. The jaws open along y."""
JAW_OVERHANG_M = 0.008
"""How far the jaws reach beyond the TCP."""
PALM_SIZE_M = (0.044, 0.076, 0.058)
_ADAPTER = (0.027, 0.01)
_TCP_M = {"ssg48": 0.105, "vacuum": 0.037, "none": 0.0}
# As for the pneumatic gripper, the TCP's x points along the fingers and its y across the jaws.
_R_TOOL0_TCP = from_xyz_rpy((0, 0, 0), (0, -np.pi / 2, 0))[:3, :3].round()


def with_tool(body: Body, tool: Tool) -> Body:
    """The arm with that tool and its TCP. The parallel gripper's jaws move, so they are apart."""
    if tool == "pneumatic":
        return body
    T_L6_tool0 = body.chain.T_L6_tool0

    def shape(kind: str, size: tuple[float, ...], start: float) -> Shape:
        return Shape(kind, size, T_L6_tool0 @ pose(np.eye(3), (0, 0, start + size[-1] / 2)))

    shapes = {
        "ssg48": [shape("cylinder", _ADAPTER, 0), shape("box", PALM_SIZE_M, _ADAPTER[1])],
        "vacuum": [shape("cylinder", _ADAPTER, 0), shape("cylinder", (0.01, 0.027), _ADAPTER[1])],
        "none": [shape("cylinder", (0.02, 0.002), -0.002)],
    }[tool]
    visuals, collisions = (
        [*links[:-1], [*shapes, *(s for s in links[-1] if s.attached)]]
        for links in (body.visuals, body.collisions)
    )
    chain = replace(body.chain, T_L6_tcp=T_L6_tool0 @ pose(_R_TOOL0_TCP, (0, 0, _TCP_M[tool])))
    description = replace(body.description, chain=chain)
    return replace(body, description=description, visuals=visuals, collisions=collisions)


def swept_jaws() -> tuple[tuple[float, float, float], tuple[float, float, float]]:
    """The size, and the centre in tool0, of a box that holds both jaws at any opening."""
    size = (JAW_SIZE_M[0], STROKE_M + 2 * JAW_SIZE_M[1], JAW_SIZE_M[2])
    return size, (0.0, 0.0, float(jaw_poses(0)[0, 2, 3]))


def with_swept_jaws(body: Body) -> Body:
    """For collisions, where the jaws' opening is unknown."""
    size, centre = swept_jaws()
    jaws = Shape("box", size, body.chain.T_L6_tool0 @ pose(np.eye(3), centre))
    return replace(body, collisions=[*body.collisions[:-1], [*body.collisions[-1], jaws]])


def jaw_poses(opening_m: ArrayLike) -> Array:
    """The centres (..., 2, 4, 4) of the parallel gripper's jaws, in tool0."""
    across = np.asarray(opening_m, float)[..., None] / 2 + JAW_SIZE_M[1] / 2
    centre = np.array([0, 0, _TCP_M["ssg48"] + JAW_OVERHANG_M - JAW_SIZE_M[2] / 2])
    return pose(np.eye(3), centre + (across * (1, -1))[..., None] * (0, 1, 0))
