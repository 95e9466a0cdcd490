"""A known motion, and images that carry the time at which they were taken."""

import csv
from pathlib import Path

import cv2
import numpy as np

NAMES = ["L1", "L2", "L3", "L4", "L5", "L6"]
# Each joint reaches the controller's top acceleration, three times its top speed a second.
_TOP_SPEEDS = np.radians([131.8, 70.3, 99.5, 140.6, 140.6, 151.9])
_AMPLITUDE = 0.8
_FREQUENCIES = np.sqrt(3 * _TOP_SPEEDS / _AMPLITUDE)


def joints_at(nanoseconds: int) -> np.ndarray:
    return _AMPLITUDE * np.sin(_FREQUENCIES * (nanoseconds % 10**15 / 1e9))


def with_time(image: np.ndarray, nanoseconds: int) -> np.ndarray:
    """Draw the time's 64 bits as black and white blocks, which survive JPEG."""
    bits = np.unpackbits(np.array([nanoseconds], ">u8").view(np.uint8)).reshape(8, 8)
    image[:64, :64] = 255 * np.kron(bits, np.ones((8, 8), np.uint8))[..., None]
    return image


def time_in(image: np.ndarray) -> int:
    return int(np.packbits(image[4:64:8, 4:64:8, 0] > 127).view(">u8")[0])


def label_errors_deg(folder: Path) -> np.ndarray:
    """For each captured image, how far its labels are from the joints when it was taken."""
    errors = []
    for table in sorted(folder.glob("cam*.csv")):
        for row in csv.DictReader(table.read_text().splitlines()):
            image = cv2.imread(str(folder / table.stem / f"sample_{int(row['id']):05d}.png"))
            labels = [float(row[f"j{joint}"]) for joint in range(1, 7)]
            errors.append(np.degrees(np.abs(labels - joints_at(time_in(image))).max()))
    return np.array(errors)
