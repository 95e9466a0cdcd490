"""Processor time for one image: ours, and MuJoCo's on Mesa's software driver (OSMesa).

python -m benchmarks.one_core MESHES WIDTH HEIGHT
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.accuracy import random_joints
from parol6_core.arm.body import Body, load_body
from parol6_core.arm.kinematics import LINKS
from parol6_core.camera import View
from parol6_core.poses import to_xyz_quat
from parol6_sim.config import load_config
from parol6_sim.render.fast import FastRenderer


def ours_ms(body: Body, views: list[View], poses: int) -> float:
    renderer, q = FastRenderer(body, views), random_joints(body, poses)
    started = time.process_time()
    images = sum(len(frames) for frames in renderer.render(q))
    return 1000 * (time.process_time() - started) / images


def mujoco_ms(body: Body, views: list[View], poses: int) -> float:
    """The same meshes, cameras and tiled floor, with shadows and multisampling off."""
    os.environ |= {"MUJOCO_GL": "osmesa", "LP_NUM_THREADS": "0"}
    import mujoco

    def placed(T: np.ndarray) -> str:
        x, y, z, qx, qy, qz, qw = to_xyz_quat(T)
        return f'pos="{x} {y} {z}" quat="{qw} {qx} {qy} {qz}"'

    camera = views[0].camera
    fovy = np.degrees(2 * np.arctan(camera.height / 2 / camera.fy))
    assets = "".join(
        f'<mesh name="{n}" file="{s[0].file}"/>' for n, s in zip(LINKS, body.visuals, strict=True)
    )
    geom = '<geom type="mesh" mesh="{}" rgba=".6 .6 .6 1" contype="0" conaffinity="0"/>'
    links = "".join(f'<body mocap="true">{geom.format(name)}</body>' for name in LINKS)
    flip = np.diag([1.0, -1, -1, 1])
    cameras = "".join(f'<camera fovy="{fovy}" {placed(v.T_base_camera @ flip)}/>' for v in views)
    model = mujoco.MjModel.from_xml_string(f"""<mujoco>
        <visual><quality shadowsize="0" offsamples="0"/>
          <global offwidth="{camera.width}" offheight="{camera.height}"/></visual>
        <asset>{assets}<texture name="tiles" type="2d" builtin="checker" width="64" height="64"/>
          <material name="tiles" texture="tiles" texuniform="true"/></asset>
        <worldbody><geom type="plane" size="20 20 10" material="tiles"/>{links}{cameras}</worldbody>
        </mujoco>""")
    data = mujoco.MjData(model)
    with mujoco.Renderer(model, camera.height, camera.width) as renderer:
        for number, T_base_links in enumerate(
            body.chain.link_poses(random_joints(body, poses + 1))
        ):
            if number == 1:  # The first pose uploads the meshes and compiles the shaders.
                started = time.process_time()
            rows = to_xyz_quat(T_base_links)
            data.mocap_pos[:], data.mocap_quat[:] = rows[:, :3], rows[:, [6, 3, 4, 5]]
            mujoco.mj_forward(model, data)
            for index in range(len(views)):
                renderer.update_scene(data, index)
                renderer.render()
        return 1000 * (time.process_time() - started) / (poses * len(views))


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    config = load_config({"camera": {"width": int(sys.argv[2]), "height": int(sys.argv[3])}})
    scene = load_body(Path(sys.argv[1]).resolve()), [c.view for c in config.cameras.values()]
    print(ours_ms(*scene, poses=500), mujoco_ms(*scene, poses=40))
