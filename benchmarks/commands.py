"""Each command as a process, on a small and a large input: python -m benchmarks.commands"""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
import yaml

from benchmarks import cell as cells
from benchmarks.processes import row, run_module
from benchmarks.teleop import slow_path
from parol6_core.camera import Camera
from parol6_core.files import packaged
from parol6_sim.cell.bench import Bench

SIM = "--arm sim --seed 3"
RESULT = "--calibration session_0/hand_eye.yaml"
# {small|large} stands for the two inputs, and _S for a name that each has to itself.
COMMANDS = [
    "--help",
    "doctor",
    "generate --samples {10|1000} --out plain_S",
    "generate --config randomized --samples {10|1000} --out random_S",
    "generate --config randomized --preview --out preview_S",
    "verify plain_S",
    "verify random_S",
    "export plain_S --format yolo-pose --out yolo_S",
    "export random_S --format coco --out coco_S",
    "calibrate board --out board_S.pdf",
    "calibrate pose views_0/images/0.png --target views_0/session.yaml "
    "--camera views_0/camera.yaml",
    "calibrate intrinsics views_S --out lens_S.yaml",
    "calibrate hand-eye views_S --out hand_eye_S.yaml",
    "calibrate tcp touches_S.csv --out tcp_S.yaml",
    f"calibrate session {SIM} --mode eye_to_hand --out session_S",
    "gap views_S",
    f"record {SIM} {RESULT} --samples {{10|100}} --out recorded_S",
    "grasp --color color_S.png --depth depth_S.png --camera camera_S.yaml --out grasps_S.yaml",
    f"pick --seed 3 {RESULT} --objects {{1|10}}",
    "teleop --leader path_S.csv --no-assist --log log_S.csv",
    "teleop --leader path_S.csv --record demo_S",
    "extract demo_S --out extracted_S",
    f"ik train {packaged('config/zortrax.yaml')} --out ik_S.npz",
]


def write_inputs(name: str, views: int, width: int, seconds: float) -> None:
    cells.write_session(
        cells.make_cell("eye_to_hand", 1, cells.TYPICAL, views), Path(f"views_{name}")
    )
    touches = cells.make_touches(1, views, 0.1, np.array([0.01, 0.0, 0.1]))[0].q
    cells.write_table(Path(f"touches_{name}.csv"), "j1,j2,j3,j4,j5,j6", touches.tolist())
    cells.write_table(Path(f"path_{name}.csv"), "t,x,y,z", slow_path(seconds, 0.15).tolist())
    bench, height = Bench("eye_to_hand"), width * 3 // 4
    bench.sim.lens = Camera(width, height, width * 1.3, width * 1.3, width / 2, height * 0.2)
    bench.scatter(1, 5)
    photo = bench.grab()
    cv2.imwrite(f"color_{name}.png", photo.color[..., ::-1])
    cv2.imwrite(f"depth_{name}.png", photo.depth)
    Path(f"camera_{name}.yaml").write_text(yaml.safe_dump(bench.sim.lens.to_camera_info("camera")))


def seconds(command: str, size: int) -> float:
    words = command.replace("_S", f"_{size}").split()
    words = [word.strip("{}").split("|")[size] if "|" in word else word for word in words]
    return run_module("parol6_cli", *words).seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs("0", views=20, width=640, seconds=5)
        write_inputs("1", views=200, width=2048, seconds=50)
        for command in COMMANDS:
            alone = not any(
                word in command
                for word in (
                    "|",
                    "plain_S",
                    "random_S",
                    "views_S",
                    "touches_S",
                    "color_S",
                    "path_S",
                    "demo_S",
                )
            )
            times = [seconds(command, size) for size in range(1 if alone else 2)]
            row(command.split(" --out")[0][:66], ", ".join(f"{time:.2f} s" for time in times))


if __name__ == "__main__":
    main()
