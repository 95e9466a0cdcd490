"""What the other topics say of the robot and the cameras."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from parol6_capture import messages
from parol6_capture.manifest import CameraRecord
from parol6_capture.settings import Pairing
from parol6_core import decoding, topics
from parol6_core.arm.kinematics import Chain
from parol6_core.arm.urdf import load_chain, parse_urdf
from parol6_core.errors import Refusal
from parol6_core.poses import Array, inverse
from parol6_core.topics import Message


class Surroundings:
    def __init__(self, settings: Pairing) -> None:
        self._cameras, self._joints = settings.cameras, settings.joints
        self._info_topics = set(map(topics.info_topic, settings.cameras))
        self._infos: dict[str, Message] = {}
        self._fixed: dict[str, tuple[str, Array]] = {}
        self._description: Message | None = None

    def note(self, message: Message) -> None:
        if message.topic in self._info_topics:
            self._infos[message.topic] = message
        elif message.topic == topics.ROBOT_DESCRIPTION:
            self._description = message
        elif message.topic == topics.TF_STATIC:
            with suppress(messages.Unusable):
                tree = messages.decode(message, "tf2_msgs/msg/TFMessage")
                self._fixed |= decoding.transforms(tree)

    def chain(self) -> Chain:
        """The described robot if it is a chain of our six joints, and otherwise ours."""
        if self._description is not None:
            try:
                text = messages.decode(self._description, messages.STRING).data
                return parse_urdf(text, Path(topics.ROBOT_DESCRIPTION), False, self._joints).chain
            except (Refusal, messages.Unusable) as problem:
                logging.getLogger("parol6").warning("Labelling with our own URDF. %s", problem)
        return load_chain()

    def camera(self, index: int, image: Any, size: tuple[int, ...]) -> CameraRecord:
        """What is known of the camera that sent a decoded image of this width and height."""
        topic, camera = self._cameras[index], None
        if info := self._infos.get(topics.info_topic(topic)):
            with suppress(messages.Unusable):
                decoded = messages.decode(info, "sensor_msgs/msg/CameraInfo")
                camera = decoding.intrinsics(decoded, topic)
        if camera is not None and (camera.width, camera.height) != size:
            camera = None
        base_root, T_root_base = self._rooted("base_link")
        camera_root, T_root_camera = self._rooted(image.header.frame_id)
        # Only an optical frame has the axes of the image; REP-103 names it so.
        placed = base_root == camera_root and "optical" in image.header.frame_id
        return CameraRecord.of(
            size, camera, inverse(T_root_base) @ T_root_camera if placed else None
        )

    def _rooted(self, frame: str) -> tuple[str, Array]:
        """The top of a frame's chain of fixed parents, and T_top_frame."""
        T = np.eye(4)
        for _ in self._fixed:  # Bounded, should the frames form a loop.
            if frame in self._fixed:
                frame, T_parent_frame = self._fixed[frame]
                T = T_parent_frame @ T
        return frame, T
