"""What to capture, and how to pair it."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from parol6_capture import layout
from parol6_core import topics
from parol6_core.arm.kinematics import JOINTS
from parol6_core.schema import TOPIC_PATTERN, Schema


def _listed(value: Any) -> Any:
    """A launch argument gives a list as text: a,b or [a, b]."""
    if isinstance(value, str):
        return [word.strip("'\"") for word in value.strip("[] ").replace(",", " ").split()]
    return value if isinstance(value, list | tuple) else [value]


def _files(value: Any) -> Any:
    """As `_listed`, but a file's name may have spaces."""
    names = value.strip("[] ").split(",") if isinstance(value, str) else _listed(value)
    return [name for name in (str(name).strip("'\" ") for name in names) if name]


def _absolute(topic: Any) -> Any:
    return "/" + topic.strip("/") if isinstance(topic, str) else topic


Topic = Annotated[str, BeforeValidator(_absolute), Field(pattern=TOPIC_PATTERN)]
Topics = Annotated[list[Topic], BeforeValidator(_listed), Field(max_length=layout.MAX_CAMERAS)]
Delay = Annotated[float, Field(ge=-0.5, le=0.5)]


class Pairing(Schema):
    """The settings that decide a sample's content. A bag keeps them, for `parol6 extract`."""

    cameras: Topics = Field(
        default=[topics.image_topic(layout.camera_name(index)) for index in range(3)],
        min_length=1,
        description="Raw or compressed image topics, with commas between. The first leads.",
    )
    depths: Topics = Field(
        default=[], description="Depth topics, aligned to colour: one for each camera."
    )
    masks: Topics = Field(default=[], description="Mask topics: one for each camera.")
    joint_topic: Topic = Field(default=topics.JOINT_STATES, description="The JointState topic.")
    joints: Annotated[list[str], BeforeValidator(_listed)] = Field(
        default=list(JOINTS),
        min_length=6,
        max_length=6,
        description="The names of J1..J6 on that topic.",
    )
    tolerance_s: float = Field(
        default=0.02,
        ge=0,
        le=0.5,
        description="How far another camera's frame may be from the first's.",
    )
    delay_s: Annotated[list[Delay], BeforeValidator(_listed)] = Field(
        default=[0.0],
        description="How much later than its exposure a frame is stamped: one, or one each.",
    )

    @model_validator(mode="after")
    def _one_for_each_camera(self) -> "Pairing":
        for name, spare in (("depths", 0), ("masks", 0), ("delay_s", 1)):
            if len(getattr(self, name)) not in (spare, len(self.cameras)):
                raise ValueError(f"{name}: give one for each of the {len(self.cameras)} cameras.")
        for names in ([*self.streams, self.joint_topic], self.joints):
            if len(set(names)) < len(names) or len(self.streams) < self._stream_count:
                raise ValueError("a topic or a joint is named twice. Name each once.")
        return self

    @property
    def _stream_count(self) -> int:
        return len(self.cameras) + len(self.depths) + len(self.masks)

    @property
    def labels(self) -> list[Any]:
        return [
            kind
            for kind, given in zip(layout.LABELS, (self.depths, self.masks), strict=True)
            if given
        ]

    @property
    def streams(self) -> dict[str, layout.Stream]:
        """What each image topic is, colour first."""
        kinds = {"color": self.cameras, "depth": self.depths, "mask": self.masks}
        return {
            topic: layout.Stream(camera, kind)
            for kind, names in kinds.items()
            for camera, topic in enumerate(names)
        }

    @property
    def topics(self) -> list[str]:
        """Everything that a recording of these cameras listens to."""
        infos = dict.fromkeys(map(topics.info_topic, self.cameras))
        context = [topics.ROBOT_DESCRIPTION, topics.TF_STATIC, topics.CLOCK, topics.TF]
        return [*context, self.joint_topic, *infos, *self.streams]

    def delay(self, camera: int) -> int:
        return round(self.delay_s[camera % len(self.delay_s)] * topics.SECOND)

    def pairing(self) -> dict[str, Any]:
        return self.model_dump(include=set(Pairing.model_fields))


class Capture(Pairing):
    """Pairing, and which of the paired samples to keep."""

    mode: Literal["continuous", "rate", "still", "trigger"] = Field(
        default="continuous", description="continuous, rate, still (once at each stop) or trigger."
    )
    rate_hz: float | None = Field(
        default=None,
        gt=0,
        description="Samples a second, for mode rate. In mode still, while still.",
    )
    still_deg: float = Field(
        default=0.05, gt=0, le=5, description="A still joint moves less than this."
    )
    still_s: float = Field(
        default=0.3, gt=0, le=5, description="How long the arm must have been still."
    )
    urdf: str | None = Field(
        default=None, description="A URDF file. Empty: /robot_description, or ours."
    )
    calibration: Annotated[list[str], BeforeValidator(_files)] = Field(
        default=[], description="Hand-eye results, with commas between: one for each camera."
    )
    tcp: str | None = Field(default=None, description="A TCP result.")

    @model_validator(mode="after")
    def _rate_fits_mode(self) -> "Capture":
        if self.mode == "rate" and self.rate_hz is None:
            raise ValueError("mode rate needs rate_hz. Give the samples a second.")
        if self.rate_hz is not None and self.mode not in ("rate", "still"):
            raise ValueError(f"rate_hz does nothing in mode {self.mode}. Set mode to rate.")
        return self


class NodeSettings(Capture):
    """The capture node's parameters, for the user's own topics."""

    out: str = Field(
        default="dataset_capture", description="The folder. An earlier capture is continued."
    )
    autostart: bool = Field(default=True, description="Whether to record before ~/start is called.")
    bag: bool = Field(default=True, description="Whether to write a bag beside the images.")

    @classmethod
    def argument(cls, name: str) -> tuple[str, str]:
        """A field as a launch argument: its default as text, and its description."""
        field = cls.model_fields[name]
        values = [] if field.default is None else field.default
        text = ",".join(map(str, values if isinstance(values, list) else [values]))
        return text.lower() if isinstance(values, bool) else text, field.description or ""
