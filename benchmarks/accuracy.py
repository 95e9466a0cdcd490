"""How closely the renderer, the kinematics and the collision check agree with others'."""

import tempfile
import xml.etree.ElementTree as ET
from itertools import combinations
from pathlib import Path

import cv2
import fcl
import numpy as np

from parol6_core.arm.body import Body, load_body
from parol6_core.arm.collisions import CollisionChecker
from parol6_core.arm.urdf import SHIPPED_URDF
from parol6_core.camera import Frame, View
from parol6_core.poses import Array
from parol6_sim.recipe import make_renderer


def random_joints(body: Body, count: int, seed: int = 1) -> Array:
    return np.random.default_rng(seed).uniform(*body.chain.limits.T, (count, 6))


def frames(renderer: str, body: Body, views: list[View], q: Array) -> list[Frame]:
    samples = make_renderer(renderer, body, views, ["depth", "mask"]).render(q)
    return [frame for sample in samples for frame in sample]


def silhouette_ious(ours: list[Frame], theirs: list[Frame]) -> Array:
    masks = [(a.mask > 0, b.mask > 0) for a, b in zip(ours, theirs, strict=True)]
    return np.array([(a & b).sum() / (a | b).sum() for a, b in masks])


def depth_errors_mm(ours: list[Frame], theirs: list[Frame]) -> Array:
    """The differences over the arm's pixels."""
    pairs = zip(ours, theirs, strict=True)
    return np.concatenate([np.abs(a.depth.astype(int) - b.depth)[b.mask > 0] for a, b in pairs])


def mean_shift_px(renderer: str, view: View, poses: int) -> float:
    """The mean offset of a rendered cube's centroid from that of OpenCV's projection of it."""
    robot = ET.parse(SHIPPED_URDF).getroot()
    for link in robot.iter("link"):
        link[:] = []
        size = "0.12 0.12 0.12" if link.get("name") == "L6" else "1e-4 1e-4 1e-4"
        link.append(ET.fromstring(f'<visual><geometry><box size="{size}"/></geometry></visual>'))
    with tempfile.NamedTemporaryFile(suffix=".urdf") as urdf:
        Path(urdf.name).write_bytes(ET.tostring(robot))
        body = load_body("builtin", urdf.name)
    q = random_joints(body, poses) * (1, 0.5, 0.5, 1, 1, 1)  # Clear of the floor.
    corners = 0.06 * np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    shifts = []
    for frame, T_base_cube in zip(
        frames(renderer, body, [view], q), body.chain.forward(q), strict=True
    ):
        T = np.linalg.inv(view.T_base_camera) @ T_base_cube
        rotation = cv2.Rodrigues(T[:3, :3])[0]
        pixels = cv2.projectPoints(corners, rotation, T[:3, 3], view.camera.K, None)[0]
        if (pixels < 0).any() or (pixels > (view.camera.width - 1, view.camera.height - 1)).any():
            continue
        outline = cv2.moments(cv2.convexHull(pixels.astype(np.float32)))
        centroid = np.array([outline["m10"], outline["m01"]]) / outline["m00"]
        shifts.append(np.argwhere(frame.mask == 7).mean(axis=0)[::-1] - centroid)
    assert len(shifts) > poses / 2
    return float(np.linalg.norm(np.mean(shifts, axis=0)))


def collision_verdicts(body: Body, q: Array) -> tuple[Array, Array]:
    """For each pose: whether we reject it, and whether FCL finds the triangles in contact."""
    links = []
    for mesh in body.meshes:
        tree = fcl.BVHModel()
        tree.beginModel(len(mesh.vertices), len(mesh.faces))
        tree.addSubModel(mesh.vertices, mesh.faces)
        tree.endModel()
        links.append(fcl.CollisionObject(tree))
    truth = []
    for poses in body.chain.link_poses(q):
        for link, T in zip(links, poses, strict=True):
            link.setTransform(fcl.Transform(T[:3, :3], T[:3, 3]))
        lowest = min(
            (body.meshes[i].vertices @ poses[i, 2, :3]).min() + poses[i, 2, 3] for i in range(1, 7)
        )
        pairs = [(a, b) for a, b in combinations(range(7), 2) if b > a + 1]
        truth.append(lowest < 0 or any(fcl.collide(links[a], links[b]) for a, b in pairs))
    checker = CollisionChecker(body)
    return np.array([checker.contact(angles) is not None for angles in q]), np.array(truth)
