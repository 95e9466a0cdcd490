"""The arm in a PyBullet client of its own."""

import ctypes
import logging
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

import numpy as np

from parol6_core.arm.body import Body
from parol6_core.arm.convex import convex_pieces, hull
from parol6_core.arm.describe import urdf_text
from parol6_core.arm.kinematics import LINKS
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

    def __init__(
        self, body: Body, *, drawn: bool = False, gui: bool = False, urdf: Path | None = None
    ) -> None:
        """`urdf` takes the place of the body's own. Its links pass through each other."""
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE
        flags |= 0 if urdf else pybullet.URDF_USE_SELF_COLLISION
        urdf = urdf or bullet_urdf(body, drawn)
        with _silenced():
            self.client: int = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)
        self.close = weakref.finalize(self, _disconnect, self.client, gui)
        try:
            self.id: int = pybullet.loadURDF(
                str(urdf),
                useFixedBase=True,
                flags=flags,
                physicsClientId=self.client,
            )
        except pybullet.error as error:
            raise Refusal(
                f"PyBullet cannot load {urdf}. Delete {urdf.parent} and retry."
            ) from error

    def add_floor(self) -> int:
        """A slab whose top is z = 0, and its id."""
        client = self.client
        slab = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=[5, 5, 1], physicsClientId=client
        )
        return int(
            pybullet.createMultiBody(0, slab, basePosition=[0, 0, -1], physicsClientId=client)
        )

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
    folder = cache_path("bullet", key, [bullet_urdf, urdf_text, convex_pieces, shape_mesh])
    path = folder / ("drawn.urdf" if drawn else "plain.urdf")
    if path.exists():
        return path
    logging.getLogger("parol6").info("Preparing the geometry for PyBullet (first use only).")

    def stored(name: str, content: Callable[[], bytes]) -> list[Shape]:
        if not (folder / name).exists():
            write_bytes(folder / name, content())
        return [Shape("mesh", (1.0, 1.0, 1.0), np.eye(4), Path(name))]

    visuals, collisions = [], []
    for link, mesh, shapes in zip(LINKS, body.meshes, body.collisions, strict=True):
        visuals.append(stored(f"{link}.obj", partial(_obj, [mesh], True)) if drawn else [])
        convex = partial(_convex_obj, shapes)
        collisions.append(stored(f"{link}_convex.obj", convex) if shapes else [])
    write_bytes(path, urdf_text(body.description, visuals, collisions).encode())
    return path


def _convex_obj(shapes: Sequence[Shape]) -> bytes:
    pieces = []
    for shape in shapes:
        mesh = shape_mesh(shape)
        pieces += convex_pieces(mesh) if shape.kind == "mesh" else [hull(mesh.vertices)]
    return _obj(pieces, shaded=False)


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
