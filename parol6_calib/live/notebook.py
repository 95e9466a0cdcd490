"""A session's folder as it is being recorded. Each sample is on disk before the next is taken."""

from itertools import count
from pathlib import Path

import cv2
import numpy as np

from parol6_calib.detection import Detection
from parol6_calib.live.sighting import Sighting, grey, metres_per_pixel, shifts
from parol6_calib.pose_table import Robot, read_pose_table
from parol6_calib.session import FORMAT, MAX_VIEWS, DriverFrames, Session, SessionFile, detect_all
from parol6_calib.targets import Target, describe, parse_target
from parol6_core.arm.kinematics import JOINT_COLUMNS, Chain
from parol6_core.camera import Camera
from parol6_core.camera_file import read_camera
from parol6_core.errors import Refusal
from parol6_core.files import (
    StrPath,
    cannot_write,
    is_scratch,
    read_yaml,
    write_bytes,
    write_text,
    write_yaml,
)
from parol6_core.poses import Array
from parol6_core.results import Mode
from parol6_core.schema import checked

TRUTH, PLAN = "truth.yaml", "plan.html"
MAX_SHIFT_M = 0.0006
"""A skipped step moves the target by about a millimetre at the least."""
_SAME_POSE_RAD = np.radians(0.1)


class Moved(Refusal):
    """The first view does not come out as it did, so no more views may join it."""


class Notebook:
    """poses.csv with reported joint angles. By itself, it holds the touches of a TCP calibration.

    It continues what the folder has. Dropping and clearing delete nothing that was recorded.
    """

    def __init__(self, folder: StrPath, chain: Chain) -> None:
        self.folder, self.chain = Path(folder).expanduser(), chain
        self.table = self.folder / "poses.csv"
        self.q: list[Array] = []
        self._names: list[str] = []
        self._open()

    def __len__(self) -> int:
        return len(self.q)

    @property
    def robot(self) -> Robot:
        return Robot.of_joints(np.reshape(self.q, (-1, 6)), self.chain)

    def touch(self, q: Array) -> None:
        self._require_new(q)
        self._write([*self.q, q], [])

    def drop_last(self) -> None:
        if not self.q:
            raise Refusal("There is no sample to drop. Add one first.")
        if len(self.q) == 1:
            self.clear()
        else:
            self._write(self.q[:-1], self._names[:-1])

    def clear(self) -> Path | None:
        """Start again. What the folder held goes to a folder inside it, which is returned."""
        files = self._files()
        aside = next(p for n in count(1) if not (p := self.folder / f"cleared_{n}").exists())
        try:
            for path in sorted(files, key=lambda path: path != self.table):
                aside.mkdir(exist_ok=True)
                path.rename(aside / path.name)
        except OSError as error:
            raise cannot_write(aside, error) from error
        self.q, self._names = [], []
        return aside if files else None

    def _files(self) -> list[Path]:
        found = self.folder.iterdir() if self.folder.is_dir() else ()
        return [
            path
            for path in found
            if not (
                path.name.startswith("cleared_")
                or path.name in (TRUTH, PLAN)
                or is_scratch(path.name)
            )
        ]

    def _open(self) -> None:
        if (self.folder / "session.yaml").exists():
            raise Refusal(f"{self.folder} holds a hand-eye session. Choose another folder.")
        self._read(self.table)

    def _read(self, sign: Path) -> None:
        """`sign` is the file that a folder of ours gets first."""
        if self.folder.is_file() or (self._files() and not sign.exists()):
            raise Refusal(f"{self.folder} holds something else. Choose a new or empty folder.")
        if self.table.exists():
            table = read_pose_table(self.table, self.chain)
            if table.robot.q is None or bool(table.images) == (sign == self.table):
                raise Refusal(f"{self.table} is of another kind of session. Choose another folder.")
            self.q, self._names = list(table.robot.q), table.images or []

    def _require_new(self, q: Array) -> None:
        if len(self.q) >= MAX_VIEWS:
            raise Refusal(f"{self.folder} is full, at {MAX_VIEWS:,} samples. Solve it.")
        for row, earlier in enumerate(self.q):
            if np.abs(q - earlier).max() < _SAME_POSE_RAD:
                raise Refusal(f"Sample {row + 1} was taken in this pose. Move the arm first.")

    def _write(self, q: list[Array], names: list[str]) -> None:
        lines = [",".join(JOINT_COLUMNS), *(",".join(f"{angle:.9f}" for angle in row) for row in q)]
        if names:
            quoted = ['"' + n.replace('"', '""') + '"' if {",", '"'} & set(n) else n for n in names]
            lines = [f"{name},{line}" for name, line in zip(["image", *quoted], lines, strict=True)]
        write_text(self.table, "\n".join([*lines, ""]))
        self.q, self._names = q, names


class Album(Notebook):
    """A hand-eye session: an image for each row, session.yaml, and the lens if it is known."""

    def __init__(self, folder: StrPath, chain: Chain, mode: Mode, target: Target) -> None:
        self.mode, self.target = mode, target
        self.detections: list[Detection] = []
        self._camera: Camera | None = None
        self._size = (0, 0)
        super().__init__(folder, chain)
        self._inherited = bool(self.q)

    @property
    def unchecked(self) -> bool:
        """Whether it holds an earlier run's views, and `resume` has yet to pass them."""
        return self._inherited and bool(self.q)

    def resume(self, again: Sighting) -> None:
        """Check by a view from the first pose that nothing has moved."""
        if np.abs(again.q - self.q[0]).max() > _SAME_POSE_RAD:
            angles = ", ".join(f"{angle:.2f}" for angle in np.degrees(self.q[0]))
            raise Refusal(
                f"{self.folder} continues once its first view shows that nothing has moved. Bring "
                f"the joints to ({angles})° and try again, or start afresh."
            )
        if moved := self.moved(self.shift(again)):
            raise Moved(
                f"In the first pose, {moved}, so the views in {self.folder} no longer hold. "
                "Record into a new folder."
            )
        self._inherited = False

    def shift(self, again: Sighting) -> float:
        """How far (m) the target is from where the first view has it."""
        self.require_same_camera(again)
        first = self.detections[0]
        pixels = shifts(first, again.detection, self.target)
        return float(np.sqrt(np.mean(pixels**2))) * metres_per_pixel(first)

    @staticmethod
    def moved(shift_m: float) -> str | None:
        """Words for a shift that is too large."""
        distance = f"{1000 * shift_m:.1f} mm" if np.isfinite(shift_m) else "far"
        return f"the target is {distance} from where it was" if shift_m > MAX_SHIFT_M else None

    def add(self, sighting: Sighting) -> None:
        self._require_new(sighting.q)
        self.require_same_camera(sighting)
        if not self.q:
            height, width = sighting.photo.color.shape[:2]
            self._camera, self._size = sighting.photo.camera, (width, height)
            self._inherited = False
            self._write_settings()
            if self._camera:
                write_yaml(self.folder / "camera.yaml", self._camera.to_camera_info("camera"))
        names = (f"images/{n:03d}.png" for n in count(len(self.q)))
        name = next(name for name in names if not (self.folder / name).exists())
        write_bytes(self.folder / name, cv2.imencode(".png", grey(sighting.photo))[1].tobytes())
        detections = [*self.detections[: len(self.q)], sighting.detection]
        self._write([*self.q, sighting.q], [*self._names, name])
        self.detections = detections

    def require_same_camera(self, sighting: Sighting) -> None:
        width, height = sighting.photo.color.shape[1::-1]
        if self.q and (width, height) != self._size:
            raise Refusal(
                f"{self.folder} has images of {self._size[0]} x {self._size[1]}, but the camera "
                f"gives {width} x {height}. Use that camera and size, or another folder."
            )
        given, stored = sighting.photo.camera, self._camera
        if self.q and given and not (stored and np.allclose(given.K, stored.K)):
            raise Refusal(
                f"{self.folder} was begun with another lens, or with none. Go on as it was begun, "
                "and put the right camera.yaml there before you solve it."
            )

    def name_frames(self, frames: DriverFrames) -> None:
        """Record the frames of the camera's driver, so that the exports attach at their root."""
        path = self.folder / "session.yaml"
        settings = read_yaml(path) | {"frames": frames.model_dump(mode="json")}
        write_yaml(path, settings)

    def spoil(self, shift_m: float) -> None:
        """Record that something moved, so that nobody solves the session unawares."""
        self._write_settings(f"moved_mm: {1000 * min(shift_m, 1.0):.2f}\n")

    def session(self) -> Session:
        return Session(
            self.mode,
            self.robot,
            np.arange(len(self)),
            detections=self.detections[: len(self)],
            target=self.target,
            size=self._size,
            camera=self._camera,
            images=[self.folder / name for name in self._names],
            name=str(self.folder),
        )

    def _write_settings(self, more: str = "") -> None:
        text = f"format: {FORMAT}\nmode: {self.mode}\ntarget: {describe(self.target)}\n{more}"
        write_text(self.folder / "session.yaml", text)

    def _open(self) -> None:
        path = self.folder / "session.yaml"
        self._read(path)
        if not self.q:
            return
        settings = checked(SessionFile, read_yaml(path), path)
        settings.require_unmoved(path)
        if (settings.mode, parse_target(settings.target, path)) != (self.mode, self.target):
            raise Refusal(
                f"{self.folder} is a session with another mode or target. Give those of its "
                "session.yaml to continue it, or choose another folder."
            )
        found, reasons, self._size = detect_all([self.folder / n for n in self._names], self.target)
        for row, reason in reasons.items():
            raise Refusal(f"{self.folder} cannot continue: {reason}. Remove row {row} from it.")
        self.detections = list(found.values())
        if (self.folder / "camera.yaml").exists():
            self._camera = read_camera(self.folder / "camera.yaml")
