"""Write a URDF: the chain, with chosen shapes, for PyBullet and for RViz."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from parol6_core.arm.body import load_body
from parol6_core.arm.kinematics import JOINTS, LINKS, Chain
from parol6_core.arm.tools import JAW_SIZE_M, STROKE_M, jaw_poses
from parol6_core.arm.urdf import Description, Shape
from parol6_core.errors import Refusal
from parol6_core.poses import Array, from_xyz_rpy, inverse, to_rpy
from parol6_core.topics import optical_frame

T_LINK_OPTICAL = from_xyz_rpy((0, 0, 0), (-np.pi / 2, 0, -np.pi / 2))
_CAMERA_SHAPES = (
    Shape("box", (0.03, 0.06, 0.04), from_xyz_rpy((-0.035, 0, 0), (0, 0, 0))),
    Shape("cylinder", (0.013, 0.02), from_xyz_rpy((-0.01, 0, 0), (0, np.pi / 2, 0))),
)
_LIGHT = '<mass value="0.1"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/>'


@dataclass(frozen=True, eq=False)
class FixedFrame:
    parent: str
    name: str
    T_parent_frame: Array
    visuals: Sequence[Shape] = ()


def tool_frames(chain: Chain, tip: Sequence[float] | None = None) -> list[FixedFrame]:
    """`tip` is a measured TCP in tool0, which takes the nominal one's place."""
    T_tool_tcp = inverse(chain.T_L6_tool0) @ chain.T_L6_tcp
    if tip is not None:
        T_tool_tcp[:3, 3] = tip
    return [FixedFrame("L6", "tool0", chain.T_L6_tool0), FixedFrame("tool0", "tcp", T_tool_tcp)]


def camera_frames(camera: str, T_base_optical: Array) -> list[FixedFrame]:
    """REP-103's pair: a body frame (x forward, z up) and its optical frame (z forward, y down)."""
    link = f"{camera}_link"
    return [
        FixedFrame("base_link", link, T_base_optical @ inverse(T_LINK_OPTICAL), _CAMERA_SHAPES),
        FixedFrame(link, optical_frame(camera), T_LINK_OPTICAL),
    ]


def urdf_text(
    description: Description,
    visuals: Sequence[Sequence[Shape]],
    collisions: Sequence[Sequence[Shape]],
    fixed: Sequence[FixedFrame] = (),
) -> str:
    """Absolute mesh paths become file:// URIs, which RViz resolves without a package."""
    source, chain = ET.fromstring(description.text), description.chain
    robot = ET.Element("robot", name="parol6")
    for index, name in enumerate(LINKS):
        link = _link(robot, name, visuals[index], collisions[index])
        if index > 0 or not fixed:  # ROS's tools object to an inertia on the root link.
            given = source.find(f"link[@name='{name}']/inertial")
            link.append(ET.fromstring(f"<inertial>{_LIGHT}</inertial>") if given is None else given)
    for j, name in enumerate(JOINTS):
        joint = _joint(robot, "revolute", LINKS[j], name, chain.origins[j])
        ET.SubElement(joint, "axis", xyz=_numbers(chain.axes[j]))
        lower, upper = map(str, chain.limits[j])
        velocity = str(description.speeds[j])
        ET.SubElement(joint, "limit", lower=lower, upper=upper, effort="300", velocity=velocity)
    _add_fixed(robot, fixed)
    return ET.tostring(robot, encoding="unicode")


def jaws_urdf(chain: Chain) -> list[ET.Element]:
    """The parallel gripper's two jaws, as links that slide outwards from L6."""
    robot, shape = ET.Element("robot"), [Shape("box", JAW_SIZE_M, np.eye(4))]
    for name, T, outwards in zip(("left", "right"), jaw_poses(0), (1, -1), strict=True):
        _link(robot, f"{name}_jaw", (), shape).append(
            ET.fromstring(f"<inertial>{_LIGHT}</inertial>")
        )
        joint = _joint(robot, "prismatic", "L6", f"{name}_jaw", chain.T_L6_tool0 @ T)
        ET.SubElement(joint, "axis", xyz=f"0 {outwards} 0")
        ET.SubElement(
            joint, "limit", lower="0", upper=str(STROKE_M / 2), effort="100", velocity="1"
        )
    return list(robot)


def frames_urdf(name: str, root: str, frames: Sequence[FixedFrame], comment: str) -> str:
    """Fixed frames under a root link, as a file to read and to paste from."""
    robot = ET.Element("robot", name=name)
    robot.append(ET.Comment(comment))
    _link(robot, root, (), ())
    _add_fixed(robot, frames)
    ET.indent(robot)
    return ET.tostring(robot, encoding="unicode") + "\n"


def _add_fixed(robot: ET.Element, frames: Sequence[FixedFrame]) -> None:
    for frame in frames:
        _link(robot, frame.name, frame.visuals, ())
        _joint(robot, "fixed", frame.parent, frame.name, frame.T_parent_frame)


def localised(text: str) -> str:
    """A URDF from another machine, with this machine's geometry for the links that lack files."""
    try:
        robot = ET.fromstring(text)
    except ET.ParseError as error:
        raise Refusal(f"The recorded robot description is not XML: {error}.") from error
    local = dict(zip(LINKS, absolute(load_body().visuals), strict=True))
    for link in robot.findall("link"):
        uris = [mesh.get("filename", "") for mesh in link.iter("mesh")]
        if not all(uri.startswith("file://") and Path(unquote(uri[7:])).is_file() for uri in uris):
            link[:] = link.findall("inertial")
            link.extend([_shape("visual", shape) for shape in local.get(link.get("name", ""), ())])
    return ET.tostring(robot, encoding="unicode")


def absolute(links: Sequence[Sequence[Shape]]) -> list[list[Shape]]:
    return [[replace(s, file=s.file and s.file.absolute()) for s in link] for link in links]


def _link(
    robot: ET.Element, name: str, visuals: Sequence[Shape], collisions: Sequence[Shape]
) -> ET.Element:
    link = ET.SubElement(robot, "link", name=name)
    link.extend(_shape("visual", shape) for shape in visuals)
    link.extend(_shape("collision", shape) for shape in collisions)
    return link


def _joint(robot: ET.Element, kind: str, parent: str, child: str, T: Array) -> ET.Element:
    joint = ET.SubElement(robot, "joint", name=child, type=kind)
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    joint.append(_origin(T))
    return joint


def _shape(tag: str, shape: Shape) -> ET.Element:
    if shape.file is not None:
        name = shape.file.as_uri() if shape.file.is_absolute() else str(shape.file)
        attributes = {"filename": name, "scale": _numbers(shape.size)}
    elif shape.kind == "box":
        attributes = {"size": _numbers(shape.size)}
    else:
        attributes = dict(zip(("radius", "length"), map(str, shape.size), strict=False))
    element = ET.Element(tag)
    element.append(_origin(shape.T_link_shape))
    ET.SubElement(ET.SubElement(element, "geometry"), shape.kind, attributes)
    if tag == "visual":
        ET.SubElement(
            ET.SubElement(element, "material", name="grey"), "color", rgba="0.6 0.6 0.6 1"
        )
    return element


def _origin(T: Array) -> ET.Element:
    return ET.Element("origin", xyz=_numbers(T[:3, 3]), rpy=_numbers(to_rpy(T)))


def _numbers(values: Sequence[float] | Array) -> str:
    return " ".join(repr(float(value)) for value in values)
