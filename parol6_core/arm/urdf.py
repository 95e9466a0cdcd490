"""Read a PAROL6's URDF: the chain base_link, L1..L6, and whatever is fixed to it."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from parol6_core.arm.kinematics import JOINTS, LINKS, TOOL_FRAMES, Chain
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, packaged, read_bytes
from parol6_core.poses import Array, from_xyz_rpy

MAX_URDF_BYTES = 5_000_000
MAX_LENGTH_M = 2.0
SHIPPED_URDF = packaged("urdf/parol6.urdf")
_DEFAULT_SPEED = 1.0
_SIZES = {
    "box": [("size", 3)],
    "cylinder": [("radius", 1), ("length", 1)],
    "sphere": [("radius", 1)],
}


@dataclass(frozen=True, eq=False)
class Shape:
    """A box (size), cylinder or capsule (radius, length), sphere (radius) or mesh (scale)."""

    kind: str
    size: tuple[float, ...]
    T_link_shape: Array
    file: Path | None = None
    attached: bool = False
    """Whether it came from another link, which is fixed to this one."""


@dataclass(frozen=True, eq=False)
class Description:
    """A parsed URDF. `visuals` and `collisions` hold a list for each of base_link..L6."""

    path: Path
    text: str
    chain: Chain
    speeds: Array
    """(6,): each joint's top speed, in rad/s."""
    visuals: list[list[Shape]]
    collisions: list[list[Shape]]


def load_chain(urdf: StrPath | None = None) -> Chain:
    """The kinematics of a URDF file; by default, of the one that we ship."""
    return read_urdf(urdf, shapes=False).chain


def read_urdf(urdf: StrPath | None = None, shapes: bool = True) -> Description:
    path = SHIPPED_URDF if urdf is None else Path(urdf)
    return parse_urdf(read_bytes(path, MAX_URDF_BYTES), path, shapes)


def parse_urdf(
    text: str | bytes, path: Path, shapes: bool = True, joints: Sequence[str] = JOINTS
) -> Description:
    """Parse URDF text. `path` names it in messages and locates its meshes.

    Without `shapes`, only the chain is read, so the file may describe a whole cell around it.
    Where it has the six `joints` under other names, they and their links get ours.
    """
    try:
        root = ET.fromstring(text)
    except (ET.ParseError, ValueError, LookupError) as error:
        raise Refusal(f"{path} is not well-formed XML: {error}. Correct it there.") from error
    if any("xacro" in element.tag for element in root.iter()):
        raise Refusal(f"{path} has xacro macros. Expand them first: xacro FILE > robot.urdf")
    _rename(root, joints)
    reader = _Reader(root, path)
    return Description(
        path,
        ET.tostring(root, encoding="unicode"),
        reader.chain(),
        reader.speeds(),
        reader.shapes("visual") if shapes else [],
        reader.shapes("collision") if shapes else [],
    )


def _rename(root: ET.Element, names: Sequence[str]) -> None:
    joints = {joint.get("name"): joint for joint in root.findall("joint")}
    if tuple(names) == JOINTS or not all(name in joints for name in names):
        return
    ends = [_end(joints[names[0]], "parent"), *(_end(joints[name], "child") for name in names)]
    links = dict(zip(ends, LINKS, strict=True))
    for name, ours in zip(names, JOINTS, strict=True):
        joints[name].set("name", ours)
    for key, pattern in (("name", "link"), ("link", "joint/parent"), ("link", "joint/child")):
        for element in root.findall(pattern):
            element.set(key, links.get(element.get(key, ""), element.get(key, "")))


class _Reader:
    def __init__(self, root: ET.Element, path: Path) -> None:
        self.path = path
        self.links = {link.get("name", ""): link for link in root.findall("link")}
        self.joints = root.findall("joint")
        for name in LINKS:
            if name not in self.links:
                raise self.fault(f"link '{name}'", f"it is missing. Name them {', '.join(LINKS)}")
        # For each link that moves with one of the seven: that link's index, and T_link_frame.
        self.frames = {name: (index, np.eye(4)) for index, name in enumerate(LINKS)}
        pending = list(LINKS)
        while pending:
            parent = pending.pop(0)
            for joint in self.joints:
                child = _end(joint, "child")
                if _end(joint, "parent") != parent or child in self.frames:
                    continue
                where = f"joint '{joint.get('name')}'"
                if joint.get("type") != "fixed":
                    continue
                index, T_link_parent = self.frames[parent]
                self.frames[child] = (index, T_link_parent @ self.origin(joint, where))
                pending.append(child)

    def fault(self, where: str, problem: str) -> Refusal:
        return Refusal(f"{self.path}: {where}: {problem}.")

    def numbers(self, element: ET.Element | None, key: str, default: str, where: str) -> Array:
        """An attribute's numbers. `default` also gives their count; "nan" makes them required."""
        text = default if element is None else element.get(key, default)
        count = len(default.split())
        try:
            values = np.array([float(word) for word in text.split()])
        except ValueError:
            values = np.array([])
        if len(values) != count or not np.isfinite(values).all():
            raise self.fault(where, f"'{key}' needs {count} number(s), separated by spaces")
        return values

    def lengths(self, element: ET.Element | None, key: str, default: str, where: str) -> Array:
        values = self.numbers(element, key, default, where)
        if np.abs(values).max() > MAX_LENGTH_M:
            raise self.fault(where, f"'{key}' exceeds {MAX_LENGTH_M:g} m. Give it in metres")
        return values

    def origin(self, parent: ET.Element, where: str) -> Array:
        origin = parent.find("origin")
        rpy = self.numbers(origin, "rpy", "0 0 0", where)
        if np.abs(rpy).max() > 2 * math.pi + 0.01:
            raise self.fault(where, "'rpy' exceeds a full turn. Give it in radians")
        return from_xyz_rpy(self.lengths(origin, "xyz", "0 0 0", where), rpy)

    def chain(self) -> Chain:
        origins, axes, limits = [], [], []
        for index, name in enumerate(JOINTS):
            where = f"joint '{name}'"
            found = [joint for joint in self.joints if joint.get("name") == name]
            if len(found) != 1 or found[0].get("type") not in ("revolute", "continuous"):
                raise self.fault(where, "there must be one revolute joint of this name")
            joint = found[0]
            if (_end(joint, "parent"), _end(joint, "child")) != (LINKS[index], name):
                raise self.fault(where, f"its parent must be {LINKS[index]} and its child {name}")
            axis = self.numbers(joint.find("axis"), "xyz", "1 0 0", where)
            if not axis.any():
                raise self.fault(where, "its axis is zero. Give it a direction")
            origins.append(self.origin(joint, where))
            axes.append(axis / np.linalg.norm(axis))
            limits.append(self.limits(joint, where))
        return Chain(np.array(origins), np.array(axes), np.array(limits), *self.tool_frames())

    def limits(self, joint: ET.Element, where: str) -> tuple[float, float]:
        free = joint.get("type") == "continuous"
        limit = joint.find("limit")
        lower = self.numbers(limit, "lower", str(-math.pi) if free else "nan", where)[0]
        upper = self.numbers(limit, "upper", str(math.pi) if free else "nan", where)[0]
        if not -2 * math.pi - 0.01 <= lower <= upper <= 2 * math.pi + 0.01:
            raise self.fault(where, "its limits must be in radians, with lower before upper")
        return lower, upper

    def speeds(self) -> Array:
        limits = {joint.get("name"): joint.find("limit") for joint in self.joints}
        given = np.array(
            [self.numbers(limits[j], "velocity", "0", f"joint '{j}'")[0] for j in JOINTS]
        )
        return np.where(given > 0, given, _DEFAULT_SPEED)

    def tool_frames(self) -> list[Array]:
        """T_L6_tool0 and T_L6_tcp. The maker's URDF has neither, so ours stand in."""
        poses = []
        for name in TOOL_FRAMES:
            index, T_link_frame = self.frames.get(name) or load_chain().locate(name)
            if LINKS[index] != "L6":
                raise self.fault(f"link '{name}'", "it must be fixed to L6")
            poses.append(T_link_frame)
        return poses

    def require_drawable(self) -> None:
        """Refuse what the simulation would otherwise leave out without a word."""
        for joint in self.joints:
            where = f"joint '{joint.get('name')}'"
            if joint.get("type") != "fixed" and _end(joint, "child") not in JOINTS:
                raise self.fault(where, 'only L1..L6 can move. Make it type="fixed"')
            if _end(joint, "child") == LINKS[0] and (self.origin(joint, where) != np.eye(4)).any():
                raise self.fault(where, "base_link must stand on the floor. Make the origin zero")
        for name, link in self.links.items():
            if name not in self.frames and link.find("*/geometry") is not None:
                raise self.fault(f"link '{name}'", "it is not on the arm. Fix it to base_link")
            if link.find("inertial") is not None and name in LINKS:
                self.numbers(link.find("inertial/mass"), "value", "nan", f"link '{name}', mass")
                for key in ("ixx", "iyy", "izz"):
                    self.numbers(
                        link.find("inertial/inertia"), key, "nan", f"link '{name}', inertia"
                    )

    def shapes(self, tag: str) -> list[list[Shape]]:
        """Each link's shapes. A link without collision shapes collides as it is drawn."""
        self.require_drawable()
        shapes: list[list[Shape]] = [[] for _ in LINKS]
        for name, (index, T_link_frame) in self.frames.items():
            if name not in self.links:
                raise self.fault(f"link '{name}'", "a joint names it, but it is missing. Add it")
            where = f"link '{name}'"
            for element in self.links[name].findall(tag) or self.links[name].findall("visual"):
                T_link_shape = T_link_frame @ self.origin(element, where)
                kind, size, file = self.geometry(element.find("geometry/*"), where)
                shapes[index].append(Shape(kind, size, T_link_shape, file, name not in LINKS))
        return shapes

    def geometry(
        self, element: ET.Element | None, where: str
    ) -> tuple[str, tuple[float, ...], Path | None]:
        if element is None or element.tag not in (*_SIZES, "mesh"):
            raise self.fault(where, "each <geometry> needs a box, cylinder, sphere or mesh")
        if element.tag == "mesh":
            scale = tuple(self.numbers(element, "scale", "1 1 1", where).tolist())
            return "mesh", scale, self.mesh_file(element.get("filename", ""))
        parts = [self.lengths(element, key, "nan " * n, where) for key, n in _SIZES[element.tag]]
        size = tuple(np.concatenate(parts).tolist())
        if min(size) <= 0:
            raise self.fault(where, f"a {element.tag} has no size. Make its sizes positive")
        return element.tag, size, None

    def mesh_file(self, uri: str) -> Path:
        """A package:// path is looked for in the folders above the URDF."""
        folder = self.path.absolute().parent
        if uri.startswith("file://"):
            return folder / unquote(uri.removeprefix("file://"))
        if not uri.startswith("package://"):
            return folder / uri
        package, _, inside = uri.removeprefix("package://").partition("/")
        places = [
            top / part / inside for top in (folder, *folder.parents) for part in ("", package)
        ]
        return next((place for place in places if place.is_file()), folder.parent / inside)


def _end(joint: ET.Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")
