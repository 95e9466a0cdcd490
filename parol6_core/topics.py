"""The names of our topics and frames, and the times of generated samples. No ROS is imported."""

from typing import Any, NamedTuple

JOINT_STATES = "/joint_states"
TF = "/tf"
TF_STATIC = "/tf_static"
ROBOT_DESCRIPTION = "/robot_description"
CLOCK = "/clock"
DIAGNOSTICS = "/diagnostics"
SIM_TRAJECTORY = "/parol6_sim/joint_trajectory"
DRIVER = "parol6_driver"
"""The node of the physical arm. Its services are confirm, stop, home, grip and jaws."""
DRIVER_TRAJECTORY = f"/{DRIVER}/joint_trajectory"
"""It moves the physical arm. Stamp each message with the system's time."""
DRIVER_TOUCH_TRAJECTORY = f"/{DRIVER}/touch_trajectory"
"""The same, except that the jaws or the pointer may come near things. No other topic moves it."""
DRIVER_STATUS = f"/{DRIVER}/status"
CALIBRATION_NODE = "parol6_calibration"
CALIBRATION_IMAGE = f"/{CALIBRATION_NODE}/annotated"
CALIBRATION_MARKERS = f"/{CALIBRATION_NODE}/markers"
PICK_NODE = "parol6_pick"
PICK_GRASPS = f"/{PICK_NODE}/grasps"
PICK_MARKERS = f"/{PICK_NODE}/markers"
TELEOP_NODE = "parol6_teleop"
TELEOP_POSE = f"/{TELEOP_NODE}/pose"
TELEOP_HELD = f"/{TELEOP_NODE}/held"
TELEOP_GRIP = f"/{TELEOP_NODE}/grip"
TELEOP_NOTE = f"/{TELEOP_NODE}/note"
TELEOP_MARKERS = f"/{TELEOP_NODE}/markers"
CONFIG = "/parol6/config"
"""Latched: the manifest of the dataset that the simulation generates."""
NEXT_ID = "/parol6/next_id"
"""Latched: the sample that the capture node needs next, or FINISHED."""
CAPTURE_SETTINGS = "/parol6/capture_settings"
"""In bags alone: the settings that the capture node paired with."""
CALIBRATION = "/parol6/capture_calibration"
"""In bags alone: the results that the capture node labelled with."""
LATCHED = (CONFIG, CAPTURE_SETTINGS, CALIBRATION, ROBOT_DESCRIPTION, TF_STATIC)

FINISHED = -1
MAX_AHEAD = 64
"""The most samples that the simulation publishes beyond the one that is needed."""

SECOND = 1_000_000_000
"""Times are whole nanoseconds."""
_SAMPLE_PERIOD = SECOND // 10
_IMAGE_TOPICS = {"color": "image_raw", "depth": "depth/image_raw", "mask": "mask/image_raw"}


class Message(NamedTuple):
    """A serialised message, as a subscription or a bag gives it."""

    topic: str
    type: str
    time: int
    """When it arrived."""
    data: bytes


def nanoseconds(time: Any) -> int:
    """A ROS Time or Duration."""
    return int(time.sec * SECOND + time.nanosec)


def image_topic(camera: str, kind: str = "color") -> str:
    return f"/{camera}/{_IMAGE_TOPICS[kind]}"


def info_topic(image: str) -> str:
    """By ROS's convention, camera_info stands beside the image topic."""
    return image.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def optical_frame(camera: str) -> str:
    return f"{camera}_optical_frame"


def sample_stamp(sample: int) -> int:
    """Sample 0 is at 0.1 s, because ROS takes a time of zero for no time at all."""
    return (sample + 1) * _SAMPLE_PERIOD


def stamp_sample(stamp: int) -> int | None:
    """The sample at a time, if one falls on it."""
    return stamp // _SAMPLE_PERIOD - 1 if stamp > 0 and stamp % _SAMPLE_PERIOD == 0 else None
