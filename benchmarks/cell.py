"""Calibration sessions of a PAROL6 that errs, with known truth. Images use OpenCV alone."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from parol6_calib.detection import Detection
from parol6_calib.pose_table import Robot
from parol6_calib.session import Session
from parol6_calib.targets import (
    Aruco,
    ArucoGrid,
    Charuco,
    Circles,
    Target,
    describe,
    key_points,
    load_target,
)
from parol6_core.arm.urdf import load_chain
from parol6_core.camera import Camera
from parol6_core.poses import from_xyz_rpy, look_at

CHAIN = load_chain()
CAMERA = Camera(1280, 720, 920.0, 922.0, 645.0, 355.0, (0.08, -0.12, 0.0, 0.0, 0.0))
CHARUCO = load_target(
    "{type: charuco, squares: [5, 7], square_m: 0.025, marker_m: 0.017, dictionary: 4x4_50}"
)
MODES = ("eye_in_hand", "eye_to_hand")


@dataclass(frozen=True)
class Faults:
    offsets_deg: float = 0.0
    """The standard deviation of each joint's zero."""
    j5_deg: float = 0.0
    play_deg: float = 0.0
    bad_views: int = 0
    """In these, the joints were read about 2° away from where the image was taken."""
    scale: float = 1.0


TYPICAL = Faults(offsets_deg=0.5, play_deg=0.05, bad_views=2)


@dataclass(frozen=True, eq=False)
class Cell:
    mode: str
    target: Target
    X: np.ndarray
    """The camera, with the offset of J1 or J6 folded in."""
    offsets: np.ndarray
    q: np.ndarray
    """As reported."""
    poses: np.ndarray
    """T_camera_target, true."""
    scale: float
    bad: list[int]


def project(points: np.ndarray, T: np.ndarray, camera: Camera = CAMERA) -> np.ndarray:
    turn = cv2.Rodrigues(T[:3, :3])[0]
    return cv2.projectPoints(points, turn, T[:3, 3], camera.K, np.array(camera.d))[0][:, 0]


def make_cell(
    mode: str, seed: int, faults: Faults, views: int = 20, target: Target = CHARUCO, place: int = 0
) -> Cell:
    """Random poses among those that show the whole target. `place` moves a fixed camera."""
    rng = np.random.default_rng(seed)
    offsets = np.radians(rng.normal(0, 1, 6) * faults.offsets_deg + [0, 0, 0, 0, faults.j5_deg, 0])
    points = key_points(target) * faults.scale
    centred = from_xyz_rpy(-points.mean(axis=0), (0, 0, 0))
    if not isinstance(target, Aruco):  # A board's z points into the paper.
        centred = from_xyz_rpy((0, 0, 0), (np.pi, 0, 0)) @ centred
    wobble = [from_xyz_rpy(rng.normal(0, 0.005, 3), rng.normal(0, 0.05, 3)) for _ in range(2)]
    if mode == "eye_to_hand":
        X = look_at((0.7, 0.1 - 0.35 * place, 0.42), (0.25, 0, 0.28), (0, 0, 1)) @ wobble[0]
        Y = from_xyz_rpy((0, 0, 0.045), (0, 0, 0)) @ wobble[1] @ centred
    else:
        X = from_xyz_rpy((0.04, 0, 0.03), (0, 0, np.pi / 2)) @ wobble[0]
        Y = from_xyz_rpy((0.25, 0, 0), (0, 0, rng.uniform(-3, 3))) @ centred

    rng, q, poses = np.random.default_rng([seed, place]), [], []
    while len(q) < views:
        wanted = rng.uniform(*CHAIN.limits.T, (4000, 6))
        A = CHAIN.forward(
            wanted + offsets + np.radians(faults.play_deg) * rng.normal(size=wanted.shape), "tool0"
        )
        T = np.linalg.inv(X) @ (A if mode == "eye_to_hand" else np.linalg.inv(A)) @ Y
        middle = (T @ np.linalg.inv(centred))[:, :3]
        distance = np.linalg.norm(middle[..., 3], axis=1)
        facing = -(middle[..., 2] * middle[..., 3]).sum(axis=1) / distance
        likely = (
            (facing > 0.65)
            & (middle[:, 2, 3] > 0.75 * distance)
            & (distance > 0.2)
            & (distance < 0.55)
        )
        for n in np.flatnonzero(likely & (A[:, 2, 3] > 0.12)):
            pixels = project(points + 0.45 * (points - points.mean(axis=0)), T[n])
            if (pixels > 10).all() and (pixels < (CAMERA.width - 10, CAMERA.height - 10)).all():
                q.append(wanted[n])
                poses.append(T[n])
    reported, bad = np.array(q[:views]), sorted(rng.choice(views, faults.bad_views, False).tolist())
    reported[bad] += np.radians(rng.normal(0, 2, (len(bad), 6)))
    # The reported frames turn with J1 and J6: tool0's z is J6's axis, and base_link's is J1's.
    turn = -offsets[0] if mode == "eye_to_hand" else offsets[5]
    X = from_xyz_rpy((0, 0, 0), (0, 0, turn)) @ X
    return Cell(mode, target, X, offsets, reported, np.array(poses[:views]), faults.scale, bad)


def corner_session(cell: Cell, noise_px: float = 0.2, seed: int = 0) -> Session:
    """With projected corners in place of images."""
    rng, points = np.random.default_rng(seed), key_points(cell.target)
    pixels = [project(points * cell.scale, T) for T in cell.poses]
    found = [Detection(points, p + rng.normal(0, noise_px, p.shape)) for p in pixels]
    size, robot = (CAMERA.width, CAMERA.height), Robot.of_joints(cell.q, CHAIN)
    return Session(cell.mode, robot, np.arange(len(found)), None, found, cell.target, size, CAMERA)


def printed(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """The print, and the matrix from the target's x, y, 1 to the print's pixels."""
    if isinstance(target, Charuco):
        step, origin = target.square_m / 200, (0, 0)
        sheet = target.board.generateImage(tuple(200 * n for n in target.squares))
    elif isinstance(target, Aruco | ArucoGrid):
        cells = target.codes.markerSize + 2
        step, corners = target.marker_m / (40 * cells), target.marker_corners()
        origin = key_points(target).min(axis=0)[:2]
        sheet = np.full(
            np.rint(np.ptp(key_points(target), axis=0)[1::-1] / step).astype(int), 255, np.uint8
        )
        for marker, quad in corners.items():
            x, y = np.rint((quad.min(axis=0)[:2] - origin) / step).astype(int)
            code = cv2.aruco.generateImageMarker(target.codes, marker, 40 * cells)
            sheet[y : y + 40 * cells, x : x + 40 * cells] = (
                code[::-1] if isinstance(target, Aruco) else code
            )
    else:
        pitch = target.points[1, 0]
        step, origin = pitch / 200, (-pitch, -pitch)
        width, height = np.rint(target.points[-1, :2] / pitch).astype(int) + 2
        y, x = (np.mgrid[: 200 * height, : 200 * width] + 0.5) / 200
        if isinstance(target, Circles):
            black = (
                np.hypot(x - np.rint(x).clip(1, width - 1), y - np.rint(y).clip(1, height - 1))
                < 0.25
            )
        else:
            black = (x // 1 + y // 1) % 2 == 0
        sheet = np.where(black, 0, 255).astype(np.uint8)
    to_sheet = np.array(
        [[1 / step, 0, 99.5 - origin[0] / step], [0, 1 / step, 99.5 - origin[1] / step], [0, 0, 1]]
    )
    return np.pad(sheet, 100, constant_values=255), to_sheet


class Photographer:
    """Supersampled, distorted, slightly blurred and noisy pictures of one target."""

    def __init__(self, target: Target, camera: Camera = CAMERA, seed: int = 0) -> None:
        sheet, self._to_sheet = printed(target)
        self._sheet = cv2.GaussianBlur(25 + 0.8 * sheet.astype(np.float32), (0, 0), 1.2)
        self._size, self._rng = (camera.width, camera.height), np.random.default_rng(seed)
        fine = camera.K * [[2], [2], [1]] + [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
        self._rays = cv2.initInverseRectificationMap(
            fine,
            np.array(camera.d),
            np.eye(3),
            np.eye(3),
            (2 * camera.width, 2 * camera.height),
            cv2.CV_32FC2,
        )[0]

    def take(self, T_camera_target: np.ndarray, scale: float = 1.0) -> np.ndarray:
        H = self._to_sheet @ np.linalg.inv(T_camera_target[:3, [0, 1, 3]] * [scale, scale, 1])
        fine = cv2.remap(
            self._sheet,
            cv2.perspectiveTransform(self._rays, H),
            None,
            cv2.INTER_LINEAR,
            borderValue=120,
        )
        image = cv2.GaussianBlur(
            cv2.resize(fine, self._size, interpolation=cv2.INTER_AREA), (0, 0), 0.6
        )
        return (
            np.rint(image + 2 * self._rng.standard_normal(image.shape, np.float32))
            .clip(0, 255)
            .astype(np.uint8)
        )


def write_table(path: Path, header: str, rows: list) -> Path:
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def write_session(cell: Cell, folder: Path, photographer: Photographer | None = None) -> Path:
    photographer = photographer or Photographer(cell.target)
    (folder / "images").mkdir(parents=True)
    for n, T in enumerate(cell.poses):
        cv2.imwrite(str(folder / f"images/{n}.png"), photographer.take(T, cell.scale))
    rows = [[f"images/{n}.png", *q] for n, q in enumerate(cell.q.tolist())]
    write_table(folder / "poses.csv", "image,j1,j2,j3,j4,j5,j6", rows)
    (folder / "session.yaml").write_text(f"mode: {cell.mode}\ntarget: {describe(cell.target)}\n")
    (folder / "camera.yaml").write_text(yaml.safe_dump(CAMERA.to_camera_info("camera")))
    return folder


def make_touches(
    seed: int, count: int, offsets_deg: float, tip: np.ndarray, noise_m: float = 2e-4
) -> tuple[Robot, np.ndarray]:
    """Reported joints at which the tip touches one point, and the joints' true offsets."""
    from parol6_core.arm.inverse import inverse_kinematics

    rng, q = np.random.default_rng(seed), []
    offsets = np.radians(rng.normal(0, 1, 6) * offsets_deg)
    while len(q) < count:
        T = np.eye(4)
        T[:3, :3] = Rotation.from_euler(
            "zyx", rng.uniform((-3, -0.7, 2.45), (3, 0.7, 3.85))
        ).as_matrix()
        T[:3, 3] = rng.normal((0.22, 0.03, 0.05), noise_m) - T[:3, :3] @ tip
        solutions = inverse_kinematics(CHAIN, T, "tool0")
        q.extend(solutions[CHAIN.within_limits(solutions)][:1] - offsets)
    return Robot.of_joints(np.array(q), CHAIN), offsets
