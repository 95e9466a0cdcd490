import functools
import http.server
import os
import shutil
import threading

import numpy as np
import pytest
import trimesh
import yaml
from commands import assert_refused, parol6

from benchmarks import accuracy
from parol6_core.arm.body import load_body
from parol6_core.arm.collisions import CollisionChecker
from parol6_core.arm.convex import convex_pieces
from parol6_core.arm.kinematics import LINKS
from parol6_core.arm.mesh import face_areas, read_mesh
from parol6_core.arm.urdf import SHIPPED_URDF
from parol6_core.camera_settings import published_cameras
from parol6_core.errors import Refusal


@pytest.fixture
def new_user(tmp_path):
    return os.environ | {"XDG_DATA_HOME": str(tmp_path / "data")}


@pytest.fixture
def cubes(tmp_path):
    folder = tmp_path / "cubes"
    folder.mkdir()
    for link in LINKS:
        trimesh.creation.box([0.02] * 3).export(folder / f"{link.lower()}.stl")
    return folder


@pytest.fixture
def mirror(tmp_path, description):
    folder = shutil.copytree(description / "meshes", tmp_path / "mirror")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def geometry_used(folder, env, *options):
    result = parol6("generate", "--out", folder, "--samples", 1, *options, env=env)
    assert result.returncode == 0, result.stderr
    return result.stdout, yaml.safe_load((folder / "manifest.yaml").read_text())["geometry"]["name"]


def test_the_builtin_body_has_the_silhouette_of_the_cad(builtin, cad):
    views, q = [camera.view for camera in published_cameras()], accuracy.random_joints(cad, 20)
    frames = [accuracy.frames("fast", body, views, q) for body in (builtin, cad)]
    assert accuracy.silhouette_ious(*frames).mean() > 0.95


def test_collisions_miss_no_contact_and_reject_few_free_poses(body):
    q = accuracy.random_joints(body, 600)
    q[300:, 2] = np.linspace(0.8, 1.259, 300)  # A folded elbow, where the arm meets itself.
    rejected, touching = accuracy.collision_verdicts(body, q)
    assert not (touching & ~rejected).any()
    assert (rejected & ~touching).mean() < 0.02
    contacts = set(map(CollisionChecker(body).contact, q[touching]))
    assert {"floor" in contact for contact in contacts} == {True, False}


def test_fetched_meshes_become_the_default(tmp_path, mirror, new_user):
    assert geometry_used(tmp_path / "before", new_user)[1] == "builtin"
    assert parol6("meshes", "fetch", "--source", mirror[1], env=new_user).returncode == 0
    output, name = geometry_used(tmp_path / "after", new_user)
    assert name == "cad"
    assert "the maker's CAD meshes" in output
    assert geometry_used(tmp_path / "chosen", new_user, "--meshes", "builtin")[1] == "builtin"


@pytest.mark.parametrize("words", ["SHA-256", "download failed"])
def test_a_bad_download_installs_nothing(tmp_path, mirror, new_user, words):
    folder, url = mirror
    folder.chmod(0o755)
    (folder / "L5.STL").unlink()
    if words == "SHA-256":
        shutil.copy(folder / "L4.STL", folder / "L5.STL")
    assert_refused(parol6("meshes", "fetch", "--source", url, env=new_user), "L5.STL", words)
    assert not (tmp_path / "data").exists()


def test_a_broken_folder_leaves_the_installed_meshes(tmp_path, cubes, new_user):
    assert parol6("meshes", "add", cubes, env=new_user).returncode == 0
    (cubes / "l3.stl").write_bytes((cubes / "l3.stl").read_bytes()[:200])
    assert_refused(parol6("meshes", "add", cubes, env=new_user), "l3.stl", "again")
    (cubes / "l3.stl").unlink()
    assert_refused(parol6("meshes", "add", cubes, env=new_user), "lacks L3.STL")
    assert geometry_used(tmp_path / "out", new_user, "--config", "thesis")[1] == "custom"


def test_a_mesh_in_millimetres_is_refused(tmp_path):
    trimesh.creation.box([50] * 3).export(tmp_path / "mm.stl")
    with pytest.raises(Refusal, match="in metres"):
        read_mesh(tmp_path / "mm.stl")


@pytest.mark.parametrize("flipped", [slice(None), slice(0, 3)])
def test_faces_that_point_inwards_are_mended(tmp_path, flipped):
    box = trimesh.creation.box([0.1] * 3)
    faces = box.faces.copy()
    faces[flipped] = faces[flipped, ::-1]
    trimesh.Trimesh(box.vertices, faces).export(tmp_path / "box.stl")
    mesh = read_mesh(tmp_path / "box.stl")
    outward = (face_areas(mesh) * mesh.vertices[mesh.faces].mean(axis=1)).sum(axis=1) > 0
    assert outward.sum() == 12


def test_the_makers_urdf_loads_with_its_meshes(description, builtin):
    body = load_body(urdf=description / "urdf" / "parol6.urdf")
    assert body.geometry == "cad"
    assert body.chain.forward(np.ones(6), "tcp") == pytest.approx(
        builtin.chain.forward(np.ones(6), "tcp"), abs=3e-5
    )


def test_a_link_fixed_to_the_tool_is_drawn_and_collides(tmp_path, builtin):
    probe = """<link name="probe"><visual><origin xyz="0 0 0.2"/>
        <geometry><cylinder radius="0.01" length="0.4"/></geometry></visual></link>
        <joint name="probe" type="fixed"><parent link="tool0"/><child link="probe"/></joint>"""
    urdf = tmp_path / "probe.urdf"
    urdf.write_text(SHIPPED_URDF.read_text().replace("</robot>", probe + "</robot>"))
    body, down = load_body(urdf=urdf), [0, 0, 0, 0, np.pi / 2, 0]
    assert body.geometry == "custom"
    assert body.meshes[6].vertices[:, 2].min() == pytest.approx(-0.437)
    assert CollisionChecker(builtin).contact(down) is None
    assert CollisionChecker(body).contact(down) == ("L6", "floor")


def test_a_post_on_the_base_stops_the_link_next_to_it(tmp_path):
    post = """<link name="post"><visual><origin xyz="0.1 0 0.04"/>
        <geometry><box size="0.03 0.03 0.08"/></geometry></visual></link>
        <joint name="post" type="fixed"><parent link="base_link"/><child link="post"/></joint>"""
    urdf = tmp_path / "post.urdf"
    urdf.write_text(SHIPPED_URDF.read_text().replace("</robot>", post + "</robot>"))
    checker = CollisionChecker(load_body(urdf=urdf))
    assert checker.contact([0, 0, 0, 0, 0, 0]) is None
    assert checker.contact([-np.pi / 2, 0, 0, 0, 0, 0]) == ("base_link", "L1")


def test_a_mesh_of_one_triangle_is_one_convex_piece(tmp_path):
    corners = [[0, 0, 0], [0.5, 0, 0], [0, 0, 0.5]]
    trimesh.Trimesh(corners, [[0, 1, 2]]).export(tmp_path / "flat.stl")
    [piece] = convex_pieces(read_mesh(tmp_path / "flat.stl"))
    assert all(corner in piece.vertices.tolist() for corner in corners)


WALL = '<link name="wall"><visual><geometry><box size="1 1 1"/></geometry></visual></link>'
TABLE = """<link name="world"/><joint name="mount" type="fixed"><origin xyz="0 0 0.3"/>
    <parent link="world"/><child link="base_link"/></joint>"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("</robot>", WALL + "</robot>", "link 'wall': it is not on the arm"),
        ("</robot>", TABLE + "</robot>", "joint 'mount': base_link must stand on the floor"),
        ('<mass value="0.512"/>', "", "link 'L2', mass"),
        ("</robot>", "", "not well-formed XML"),
        ('<link name="L3">', '<link name="elbow">', "link 'L3': it is missing"),
        ('xyz="0 -0.18 0"', 'xyz="0 -180 0"', "joint 'L3': 'xyz' exceeds 2 m"),
        ('xyz="0 -0.18 0"', 'xyz="0 -0,18 0"', "joint 'L3': 'xyz' needs 3"),
        ('upper="1.259"', 'upper="72"', "joint 'L3': its limits must be in radians"),
        ('lower="-1.8826"', "", "joint 'L3': 'lower' needs 1"),
        ('"L2" type="revolute"', '"L2" type="prismatic"', "joint 'L2'"),
        ('<axis xyz="0 0 1"/>', '<axis xyz="0 0 0"/>', "joint 'L1': its axis is zero"),
        ('"tcp" type="fixed"', '"tcp" type="revolute"', "joint 'tcp': only L1..L6 can move"),
    ],
)
def test_a_broken_urdf_is_refused_by_file_and_field(tmp_path, old, new, words):
    urdf = tmp_path / "broken.urdf"
    urdf.write_text(SHIPPED_URDF.read_text().replace(old, new))
    with pytest.raises(Refusal, match=f"broken.urdf.*{words}"):
        load_body(urdf=urdf)
