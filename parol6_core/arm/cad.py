"""The maker's CAD meshes: where they come from, and their installation for this user."""

import hashlib
import tempfile
from pathlib import Path

from parol6_core.arm.kinematics import LINKS
from parol6_core.arm.mesh import MAX_MESH_BYTES, read_mesh
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, data_folder, read_bytes, replacing

COMMIT = "e0f38ce835430dc1a815e105d2e33016aa928d73"
SOURCE = (
    "https://raw.githubusercontent.com/PCrnjak/PAROL6-ROS2-MOVEIT/"
    f"{COMMIT}/ros_parol/src/parol6/meshes/"
)
SHA256 = {
    "base_link": "a775b6e791a3f8f49a669b20ad96bd9eb20544d9f54334a13f591034619d0931",
    "L1": "f4f7446b9fd8ddccee2e4948d14270d1bb1544ccc72d301315f316fe52d9d0db",
    "L2": "41b54c4f747551fd494d0f0c7d73eb0d8fea60a4f97e23042032a7566b3a70d8",
    "L3": "4a3584a29eee9266dc0c7bc22224f2c282aa275b65a35999f9316604b1483e2f",
    "L4": "b34747db1d8fd1f60448a855a8470d9fe0aab7bc44b483f1ba69370c552f5f48",
    "L5": "a6128037ab3bb73d8cc75e3b8c95ff617f3741da4d8e6eea566e4b6805ee11c4",
    "L6": "8bb5aeba3923421418f2498080cac2c61b898aee343e4dc52c8a24b852742446",
}


def installed_meshes() -> Path | None:
    """The folder of the installed meshes, if there are any."""
    link = data_folder() / "meshes"
    return link if link.is_dir() else None


def mesh_files(folder: Path) -> list[Path]:
    """The STL file of each link, in any letter case, in a folder or in its `meshes/`."""
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Give the folder with base_link.STL..L6.STL.")
    inside = folder / "meshes" if (folder / "meshes").is_dir() else folder
    present = {path.name.lower(): path for path in sorted(inside.iterdir())}
    missing = [f"{link}.STL" for link in LINKS if f"{link.lower()}.stl" not in present]
    if missing:
        raise Refusal(f"{inside} lacks {', '.join(missing)}. It needs one STL file for each link.")
    return [present[f"{link.lower()}.stl"] for link in LINKS]


def file_digest(path: Path) -> str:
    return hashlib.sha256(read_bytes(path, MAX_MESH_BYTES)).hexdigest()


def add_meshes(folder: StrPath) -> Path:
    """Check the seven meshes in a folder and make them this user's default."""
    files = mesh_files(Path(folder))
    for file in files:
        read_mesh(file)
    # Each set has a folder of its own, and one rename switches the link to it. An interrupted
    # installation therefore cannot leave a mixture of two sets.
    name = "meshes-" + hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()[:12]
    for link, file in zip(LINKS, files, strict=True):
        with replacing(data_folder() / name / f"{link}.STL") as scratch:
            scratch.write_bytes(file.read_bytes())
    with replacing(data_folder() / "meshes") as scratch:
        scratch.symlink_to(name)
    return data_folder() / "meshes"


def fetch_meshes(source: str = SOURCE) -> Path:
    """Download the maker's meshes, check their SHA-256, and install them."""
    import pooch

    pooch.get_logger().setLevel("ERROR")
    with tempfile.TemporaryDirectory() as folder:
        for link, digest in SHA256.items():
            url = f"{source.rstrip('/')}/{link}.STL"
            try:
                pooch.retrieve(url, f"sha256:{digest}", f"{link}.STL", folder)
            except (OSError, ValueError) as error:
                cause = (
                    "its SHA-256 is not that of the maker's file"
                    if "SHA256" in str(error)
                    else f"the download failed ({type(error).__name__})"
                )
                raise Refusal(
                    f"{url}: {cause}. Nothing was installed. Try again, or get the files "
                    "another way and run: parol6 meshes add DIR"
                ) from error
        return add_meshes(folder)
