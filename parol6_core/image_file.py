"""Read a picture that a camera took."""

from pathlib import Path

import cv2
import numpy as np

from parol6_core.errors import Refusal
from parol6_core.files import read_bytes
from parol6_core.poses import Array

MAX_IMAGE_BYTES = 200_000_000


def read_image(path: Path, kind: int = cv2.IMREAD_GRAYSCALE) -> Array:
    """As the sensor gave it: a rotation tag would turn the camera's axes."""
    content = np.frombuffer(read_bytes(path, MAX_IMAGE_BYTES), np.uint8)
    flags = kind | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(content, flags) if content.size else None
    if image is None:
        raise Refusal(f"{path} is not a whole image. Save it again as PNG or JPEG.")
    return image
