"""A rebuild of the published method (Escobar-Pereira, 2026), faults included.

It uses nothing from this project.

    python -m benchmarks.published DESCRIPTION OUT SAMPLES

DESCRIPTION is the maker's ROS package, with urdf/parol6.urdf and meshes/.
"""

import csv
import math
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

CAMERAS = [
    ((0.85, -0.6, 0.6), (0, 0, 0.2), (0, 0, 1)),
    ((0.01, 0.01, 1.4), (0, 0, 0.1), (0, 1, 0)),
    ((-0.85, 0.6, 0.6), (0, 0, 0.2), (0, 0, 1)),
]
WIDTH, HEIGHT = 320, 240
HEADER = "id,img1,img2,img3,j1,j2,j3,j4,j5,j6,x,y,z,qx,qy,qz,qw"


def load_scene(description: Path) -> tuple[BulletClient, int, list[int]]:
    """A client with the floor and the maker's arm, the arm's id, and its six joints."""
    client = BulletClient(pybullet.DIRECT)
    client.loadURDF(str(Path(pybullet_data.getDataPath()) / "plane.urdf"))
    text = (description / "urdf" / "parol6.urdf").read_text()
    with tempfile.NamedTemporaryFile("w", suffix=".urdf") as urdf:
        urdf.write(text.replace("package://parol6", str(description.resolve())))
        urdf.flush()
        arm = client.loadURDF(urdf.name, useFixedBase=True)
    links = range(client.getNumJoints(arm))
    for link in links:
        client.changeVisualShape(arm, link, rgbaColor=[0.6, 0.6, 0.6, 1], specularColor=[1, 1, 1])
    return client, arm, [j for j in links if client.getJointInfo(arm, j)[2] != pybullet.JOINT_FIXED]


def generate(description: Path, out: Path, samples: int, seed: int = 0) -> float:
    """Write the dataset, and return the seconds that the loop took."""
    client, arm, joints = load_scene(description)
    lower, upper = np.transpose([client.getJointInfo(arm, joint)[8:10] for joint in joints])
    vertical_fov = math.degrees(2 * math.atan(math.tan(math.radians(30)) * HEIGHT / WIDTH))
    projection = client.computeProjectionMatrixFOV(vertical_fov, WIDTH / HEIGHT, 0.1, 20)
    views = {out / f"cam{n}": client.computeViewMatrix(*c) for n, c in enumerate(CAMERAS, 1)}
    for folder in views:
        folder.mkdir(parents=True)
    rng, started = np.random.default_rng(seed), time.perf_counter()
    with (out / "datos_completos.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(HEADER.split(","))
        for sample in range(samples):
            q = rng.uniform(lower, upper).tolist()
            for joint, angle in zip(joints, q, strict=True):
                client.resetJointState(arm, joint, angle)
            client.stepSimulation()
            position, orientation = client.getLinkState(arm, joints[-1], 0, 1)[4:6]
            name = f"sample_{sample:05d}.png"
            for folder, view in views.items():
                rgba = client.getCameraImage(
                    WIDTH, HEIGHT, view, projection, renderer=pybullet.ER_TINY_RENDERER
                )[2]
                rgba = np.asarray(rgba, np.uint8).reshape(HEIGHT, WIDTH, 4)
                cv2.imwrite(str(folder / name), cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGR))
            table.writerow([sample, name, name, name, *q, *position, *orientation])
    return time.perf_counter() - started


if __name__ == "__main__":
    print("\nloop seconds:", generate(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
