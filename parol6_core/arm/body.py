"""The arm's body: which shapes are drawn and collide, and their prepared meshes."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from parol6_core.arm import cad
from parol6_core.arm.kinematics import LINKS, Chain
from parol6_core.arm.mesh import Mesh, join, shape_mesh
from parol6_core.arm.urdf import SHIPPED_URDF, Description, Shape, read_urdf
from parol6_core.cache import cache_path, cached_arrays
from parol6_core.errors import Refusal
from parol6_core.files import StrPath
from parol6_core.poses import Array

MESH_CHOICES = ("auto", "builtin", "cad")
GEOMETRIES = {
    "builtin": "the built-in body",
    "cad": "the maker's CAD meshes",
    "custom": "your own geometry",
}


@dataclass(frozen=True, eq=False)
class Body:
    """An arm with its shapes: a list for each of base_link..L6."""

    description: Description
    geometry: str
    """A key of GEOMETRIES."""
    visuals: list[list[Shape]]
    collisions: list[list[Shape]]

    @property
    def chain(self) -> Chain:
        return self.description.chain

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the shapes that does not depend on where their files lie."""
        return _digest(self.visuals + self.collisions)

    @cached_property
    def meshes(self) -> list[Mesh]:
        """What is drawn: one mesh for each link, in the link's frame."""

        def prepare() -> dict[str, Array]:
            meshes = [join([shape_mesh(shape) for shape in shapes]) for shapes in self.visuals]
            return {
                f"{link}_{name}": values
                for link, mesh in zip(LINKS, meshes, strict=True)
                for name, values in mesh._asdict().items()
            }

        path = cache_path("meshes.npz", self.digest, [shape_mesh])
        arrays = cached_arrays(path, prepare, "Reading the geometry (first use only).")
        return [Mesh(arrays[f"{link}_vertices"], arrays[f"{link}_faces"]) for link in LINKS]


def load_body(meshes: StrPath = "auto", urdf: StrPath | None = None) -> Body:
    """The arm of a URDF (by default ours) with the geometry that `meshes` selects.

    `builtin` is the URDF's own shapes, `cad` the installed meshes, and anything else a folder
    of meshes. `auto` takes the installed meshes, if any, in place of our built-in shapes.
    """
    description = read_urdf(urdf)
    ours = description.path == SHIPPED_URDF or _own(description) == _own(read_urdf())
    folder: Path | None = Path(meshes)
    if meshes in ("auto", "cad"):
        folder = cad.installed_meshes() if ours or meshes == "cad" else None
        if folder is None and meshes == "cad":
            raise Refusal("No meshes are installed. Run: parol6 meshes fetch")
    visuals, collisions = description.visuals, description.collisions
    if meshes == "builtin" or folder is None:
        for link, shapes in zip(LINKS, visuals, strict=True):
            if not shapes:
                raise Refusal(
                    f"{description.path}: link '{link}': it has no <visual>. "
                    "Add one, or give a folder of meshes with --meshes."
                )
            for shape in shapes:
                if shape.file and not shape.file.is_file():
                    raise Refusal(
                        f"{description.path}: link '{link}': its mesh is not at {shape.file}. "
                        "Give its filename relative to the URDF."
                    )
    else:
        files = [Shape("mesh", (1.0,) * 3, np.eye(4), f) for f in cad.mesh_files(folder)]
        visuals, collisions = (
            [
                [file, *(s for s in link if s.attached)]
                for file, link in zip(files, old, strict=True)
            ]
            for old in (visuals, collisions)
        )
    return Body(description, _name(visuals, ours), visuals, collisions)


def _name(visuals: list[list[Shape]], ours: bool) -> str:
    shapes = [shape for link in visuals for shape in link]
    files = [shape.file and cad.file_digest(shape.file) for shape in shapes]
    if files == list(cad.SHA256.values()):
        return "cad"
    plain = not any(files) and not any(shape.attached for shape in shapes)
    return "builtin" if ours and plain else "custom"


def _own(description: Description) -> list[list[tuple[object, ...]]]:
    """The shapes of the seven links themselves, in a form that compares."""
    return [
        [(s.kind, s.size, s.file, s.T_link_shape.tobytes()) for s in link if not s.attached]
        for link in description.visuals
    ]


def _digest(links: list[list[Shape]]) -> str:
    files = {s.file: cad.file_digest(s.file) for link in links for s in link if s.file}
    parts = [
        [
            (s.kind, s.size, (s.T_link_shape.round(9) + 0.0).tolist(), s.file and files[s.file])
            for s in link
        ]
        for link in links
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
