"""The arm in a PyBullet client of its own."""

import ctypes
import logging
import os
import sys
import weakref
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from parol6_core.arm.body import Body
from parol6_core.arm.convex import convex_pieces, hull
from parol6_core.arm.kinematics import JOINTS, LINKS
from parol6_core.arm.mesh import Mesh, face_areas, shape_mesh, unit
from parol6_core.arm.urdf import Shape
from parol6_core.cache import cache_path
from parol6_core.errors import Refusal
from parol6_core.files import write_bytes
from parol6_core.poses import Array


@contextmanager
def _silenced() -> Iterator[None]:
    """Hide what PyBullet's C code prints on import, and when it opens or closes a client."""
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL(None).fflush(None)
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "w") as nowhere:
        for stream in saved:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


with _silenced():
    import pybullet


class BulletArm:
    """The arm on a fixed base. PyBullet numbers base_link -1, and L1..L6 0..5."""

    def __init__(self, body: Body, *, drawn: bool = False, gui: bool = False) -> None:
        urdf = bullet_urdf(body, drawn)
        with _silenced():
            self.client: int = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)
        self.close = weakref.finalize(self, _disconnect, self.client, gui)
        try:
            self.id: int = pybullet.loadURDF(
                str(urdf),
                useFixedBase=True,
                flags=pybullet.URDF_USE_INERTIA_FROM_FILE,
                physicsClientId=self.client,
            )
        except pybullet.error as error:
            raise Refusal(
                f"PyBullet cannot load {urdf}. Delete {urdf.parent} and retry."
            ) from error

    def place(self, q: Array) -> None:
        """Put the joints at `q`, with no physics."""
        pybullet.resetJointStatesMultiDof(
            self.id, range(6), q[:, None].tolist(), physicsClientId=self.client
        )


def _disconnect(client: int, gui: bool) -> None:
    # The user may have closed the window. A client without one prints nothing.
    with suppress(pybullet.error), _silenced() if gui else nullcontext():
        pybullet.disconnect(client)


def bullet_urdf(body: Body, drawn: bool) -> Path:
    """A cached URDF of just the seven links, with convex pieces and, if `drawn`, the meshes."""
    key = body.digest + body.description.text
    folder = cache_path("bullet", key, [bullet_urdf, convex_pieces, shape_mesh])
    source = ET.fromstring(body.description.text)
    robot = ET.Element("robot", name="parol6")
    if not folder.exists():
        logging.getLogger("parol6").info("Preparing the collision shapes (first use only).")
    for index, name in enumerate(LINKS):
        link = ET.SubElement(robot, "link", name=name)
        link.append(_inertial(source, name))
        for tag in ("collision", "visual") if drawn else ("collision",):
            file = folder / f"{name}_{tag}.obj"
            if not file.exists():
                parts = [body.meshes[index]] if tag == "visual" else _convex(body.collisions[index])
                write_bytes(file, _obj(parts, shaded=tag == "visual"))
            geometry = ET.SubElement(ET.SubElement(link, tag), "geometry")
            ET.SubElement(geometry, "mesh", filename=file.name)
    for name, (lower, upper) in zip(JOINTS, body.chain.limits, strict=True):
        joint = ET.SubElement(robot, "joint", name=name, type="revolute")
        for tag in ("parent", "child", "origin", "axis"):
            joint.extend(source.findall(f"joint[@name='{name}']/{tag}"))
        ET.SubElement(joint, "limit", lower=str(lower), upper=str(upper), effort="0", velocity="0")
    path = folder / ("drawn.urdf" if drawn else "plain.urdf")
    if not path.exists():
        write_bytes(path, ET.tostring(robot))
    return path


def _inertial(source: ET.Element, link: str) -> ET.Element:
    given = source.find(f"link[@name='{link}']/inertial")
    light = '<mass value="0.1"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/>'
    return ET.fromstring(f"<inertial>{light}</inertial>") if given is None else given


def _convex(shapes: Sequence[Shape]) -> list[Mesh]:
    pieces = []
    for shape in shapes:
        mesh = shape_mesh(shape)
        pieces += convex_pieces(mesh) if shape.kind == "mesh" else [hull(mesh.vertices)]
    return pieces


def _obj(parts: Sequence[Mesh], shaded: bool) -> bytes:
    """Wavefront OBJ, with an object for each part. PyBullet makes one hull of each object."""
    lines, first = [], 1
    for number, mesh in enumerate(parts):
        vertices, faces = mesh
        lines.append(f"o part{number}")
        lines += [f"v {x:.9f} {y:.9f} {z:.9f}" for x, y, z in vertices.tolist()]
        if shaded:
            normals = unit(face_areas(mesh))
            lines += [f"vn {x:.4f} {y:.4f} {z:.4f}" for x, y, z in normals.tolist()]
        for face, corners in enumerate((faces + first).tolist(), start=1):
            lines.append("f " + " ".join(f"{i}//{face}" if shaded else f"{i}" for i in corners))
        first += len(vertices)
    return "\n".join([*lines, ""]).encode()
