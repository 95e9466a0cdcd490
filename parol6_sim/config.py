"""The generator's configuration: config/default.yaml, then a preset or a file, then options."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PrivateAttr, field_validator, model_validator

from parol6_capture import layout
from parol6_core.arm.body import MESH_CHOICES
from parol6_core.arm.kinematics import JOINT_COLUMNS
from parol6_core.arm.tools import ToolName
from parol6_core.camera_settings import LENS_KEYS, CameraSettings
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath, packaged, read_yaml
from parol6_core.schema import Schema, checked, lower_keys
from parol6_core.topics import image_topic
from parol6_sim.calibrated import CalibratedCamera, calibrated_camera
from parol6_sim.randomization.settings import Randomization

MAX_TOTAL_PIXELS = 40_000_000
PRESETS = ("default", "thesis", "randomized")
_LABELS = get_args(layout.Label)

ConfigSource = StrPath | Mapping[str, Any]
Ranges = dict[str, tuple[float, float]]


class Config(Schema):
    """A checked configuration, with each camera complete. See docs/configuration.md."""

    samples: Annotated[int, Field(ge=1, le=layout.MAX_SAMPLES)]
    seed: Annotated[int, Field(ge=0, lt=2**64)]
    labels: list[layout.Label]
    renderer: Literal["fast", "pybullet"]
    meshes: str
    urdf: str | None
    limits_rad: Ranges
    limits_deg: Ranges = Field(default_factory=dict, exclude=True)
    reject_collisions: bool
    cameras: dict[str, CameraSettings | CalibratedCamera]
    tool: ToolName | None = None
    randomize: Randomization | None = None
    photos: str | None = None
    store: layout.StoreName = Field("files", exclude=True)
    color: layout.ColorFormat = Field("png", exclude=True)
    jpeg_quality: Annotated[int, Field(ge=1, le=100, exclude=True)]
    _source: str = PrivateAttr("The configuration")

    @property
    def source(self) -> str:
        """Where the settings came from, for messages."""
        return self._source

    @property
    def staged(self) -> bool:
        """Whether samples differ in more than their joints."""
        return self.randomize is not None or self.tool == "ssg48"

    @property
    def storage(self) -> dict[str, Any]:
        """The settings that depart from PNG files. A dump leaves all three out."""
        store = {"store": self.store} if self.store != "files" else {}
        color = {"color": self.color, "jpeg_quality": self.jpeg_quality}
        return store | (color if self.color != "png" else {})

    @field_validator("labels", mode="before")
    @classmethod
    def _label_names(cls, labels: Any) -> Any:
        if isinstance(labels, str):
            labels = labels.replace(",", " ").split()
        if not isinstance(labels, list | tuple | set):
            return labels or []
        names = [str(label).lower() for label in labels]
        for name in names:
            if name not in _LABELS:
                raise ValueError(f"unknown label '{name}'. {choices(name, _LABELS)}")
        return [name for name in _LABELS if name in names]

    @field_validator("renderer", "store", "color", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        return name.lower() if isinstance(name, str) else name

    @field_validator("limits_rad", "limits_deg")
    @classmethod
    def _joint_ranges(cls, ranges: Ranges) -> Ranges:
        ranges = lower_keys(ranges)
        for joint, (lower, upper) in ranges.items():
            if joint not in JOINT_COLUMNS:
                raise ValueError(f"unknown joint '{joint}'. {choices(joint, JOINT_COLUMNS)}")
            if lower > upper:
                raise ValueError(f"{joint} runs from {lower:g} down to {upper:g}. Swap them.")
        return ranges

    @model_validator(mode="after")
    def _fits(self) -> "Config":
        for joint, limits in self.limits_deg.items():
            if joint in self.limits_rad:
                raise ValueError(f"{joint} is in both limits_rad and limits_deg. Remove one.")
            if max(map(abs, limits)) > 360:
                raise ValueError(f"limits_deg.{joint} exceeds a full turn. Keep it within 360.")
        for joint, limits in self.limits_rad.items():
            if max(map(abs, limits)) > 2 * math.pi + 0.01:
                raise ValueError(
                    f"limits_rad.{joint} exceeds a full turn. Give radians, or use limits_deg."
                )
        if self.staged and self.renderer == "pybullet":
            raise ValueError("PyBullet draws no jaws and no randomisation. Use the fast renderer.")
        if self.photos and not (self.randomize and self.randomize.surroundings):
            raise ValueError("photos are part of the surroundings. Add randomize: [surroundings].")
        if "measured_depth" in self.labels and not (self.randomize and self.randomize.depth):
            raise ValueError("measured_depth needs its noise. Add randomize: [depth].")
        pixels = sum(camera.width * camera.height for camera in self.cameras.values())
        if pixels > MAX_TOTAL_PIXELS:
            raise ValueError(
                f"cameras: together they have {pixels:,} pixels, and the limit is "
                f"{MAX_TOTAL_PIXELS:,}. Use fewer or smaller cameras."
            )
        return self

    @property
    def ranges(self) -> Ranges:
        """The joints that have a range of their own, in radians."""
        degrees = self.limits_deg.items()
        return self.limits_rad | {j: (math.radians(a), math.radians(b)) for j, (a, b) in degrees}


def load_config(source: ConfigSource | None = None, **options: Any) -> Config:
    """The default, changed by a preset's name, a YAML file or a mapping, then by `options`."""
    default = read_yaml(packaged("config/default.yaml"))
    name, changes = _read("default" if source is None else source)
    preset = str(changes.pop("preset", None) or "default").lower()
    if preset not in PRESETS:
        raise Refusal(f"{name}: preset: '{preset}' is unknown. {choices(preset, PRESETS)}")
    base = _read(preset)[1] if preset != "default" else {}
    known = [*default, "limits_deg", "preset"]
    for key in changes.keys() - known:
        raise Refusal(f"{name}: unknown key '{key}'. {choices(key, known)}")
    values = default | base | {key: value for key, value in changes.items() if value is not None}
    values["randomize"] = _randomized(values["randomize"], base.get("randomize", {}), name)
    options = {key: _plain(value) for key, value in options.items() if value is not None}
    shared, files = values.pop("camera"), values.pop("calibration")
    if files := options.pop("calibration", None) or files:
        values["cameras"] = _calibrated(
            files, values["cameras"] != default["cameras"], shared, name
        )
        for own in ("cameras", "distortion"):
            values["randomize"].pop(own, None)
    else:
        values["cameras"] = _cameras(default["cameras"], values["cameras"], shared, name)
    if "depth" not in values["randomize"] and changes.get("labels") is None:
        values["labels"] = [label for label in values["labels"] if label != "measured_depth"]
    values["randomize"] = values["randomize"] or None
    config = checked(Config, values, name)
    if options:
        config = checked(Config, values | options, "Option")
    if config.staged and layout.KEYPOINTS not in config.labels:  # They hold what was drawn.
        config = config.model_copy(update={"labels": [*config.labels, layout.KEYPOINTS]})
    config._source = name
    return config


def image_topics(source: ConfigSource, calibration: str | None = None) -> list[str]:
    """The colour topics that the simulation node publishes with a configuration."""
    return [image_topic(name) for name in load_config(source, calibration=calibration).cameras]


def _plain(value: Any) -> Any:
    """Python's paths, tuples and arrays as YAML would give them."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else getattr(value, "tolist", lambda: value)()


def _read(source: ConfigSource) -> tuple[str, dict[str, Any]]:
    if isinstance(source, Mapping):
        return "The configuration", lower_keys(_plain(source))
    path = Path(source).expanduser()
    if isinstance(source, str) and source.lower() in PRESETS:
        return f"Preset {source}", read_yaml(packaged(f"config/{source.lower()}.yaml"))
    if not path.exists():
        raise Refusal(f"'{source}' is neither a file nor a preset. {choices(source, PRESETS)}")
    values = lower_keys(read_yaml(path))
    for key in ("meshes", "urdf", "photos"):  # A file's paths count from its own folder.
        if isinstance(values.get(key), str):
            word = values[key].lower()
            keyword = key == "meshes" and word in MESH_CHOICES
            values[key] = word if keyword else str(path.parent / Path(values[key]).expanduser())
    if values.get("calibration"):
        files = _paths(values["calibration"], str(path))
        values["calibration"] = [str(path.parent / file) for file in files]
    return str(path), values


def _randomized(given: Any, inherited: dict[str, Any], source: str) -> dict[str, Any]:
    """The parts that are on, each with the preset's ranges for whatever it leaves out."""
    usual = _read("randomized")[1]["randomize"] if given or inherited else {}
    if isinstance(given, bool):
        return usual if given else {}
    if isinstance(given, list):
        given = dict.fromkeys(map(str, given), True)
    parts = {}
    for part, own in (inherited | _mapping(given, source, "randomize")).items():
        if part not in usual:
            raise Refusal(f"{source}: randomize: unknown part '{part}'. {choices(part, usual)}")
        if not isinstance(own, dict | bool | None):
            raise Refusal(f"{source}: randomize.{part}: give true, false, or its ranges.")
        if own is not False:
            parts[part] = usual[part] | (lower_keys(own) if isinstance(own, dict) else {})
    return parts


def _paths(files: Any, source: str) -> list[Path]:
    """A list of files, or one text with commas between them, as a launch argument gives it."""
    if isinstance(files, str):
        whole = Path(files).expanduser().is_file()
        files = [files] if whole else [file.strip() for file in files.split(",")]
    if not (isinstance(files, list) and all(file and isinstance(file, str) for file in files)):
        raise Refusal(f"{source}: calibration: give a hand-eye result's path, or a list of them.")
    return [Path(file).expanduser() for file in files]


def _calibrated(files: Any, cameras: bool, shared: Any, source: str) -> dict[str, CalibratedCamera]:
    paths, depths = _paths(files, source), _mapping(shared, source, "camera")
    others = [f"camera.{key}" for key in depths if key not in ("near_m", "far_m")]
    if cameras or others:
        raise Refusal(
            f"{source}: {'cameras' if cameras else others[0]}: the calibration already gives each "
            "camera's size, lens and place. Remove one of the two."
        )
    if len(paths) > layout.MAX_CAMERAS:
        raise Refusal(f"{source}: calibration: give 1 to {layout.MAX_CAMERAS}, not {len(paths)}.")
    return {layout.camera_name(i): calibrated_camera(path, depths) for i, path in enumerate(paths)}


def _cameras(
    published: dict[str, Any], given: Any, shared: Any, source: str
) -> dict[str, CameraSettings]:
    """A mapping changes or adds to the published cameras. A list takes their place."""
    if isinstance(given, list):
        own = {layout.camera_name(index): entry for index, entry in enumerate(given)}
    elif isinstance(given, dict):
        if None in given.values():
            raise Refusal(f"{source}: cameras: an entry is empty. For fewer cameras, give a list.")
        own = dict.fromkeys(published) | lower_keys(given)
    else:
        raise Refusal(f"{source}: cameras: give a list of cameras, or cam1:, cam2: and so on.")
    if not 1 <= len(own) <= layout.MAX_CAMERAS:
        raise Refusal(f"{source}: cameras: give 1 to {layout.MAX_CAMERAS}, not {len(own)}.")
    names = [layout.camera_name(index) for index in range(len(own))]
    if unknown := sorted(set(own) - set(names)):
        raise Refusal(
            f"{source}: cameras: unknown camera '{unknown[0]}'. Number them from cam1, with no gap."
        )
    shared = _mapping(shared, source, "camera")
    checked(CameraSettings, {"position_m": (1, 0, 1)} | _unplaced(shared), source, "camera")
    cameras = {}
    for name in names:
        entry = _mapping(own[name], source, f"cameras.{name}")
        placed = isinstance(given, list) and "position_m" in entry
        common = dict(shared)
        for key in (*LENS_KEYS, *(("cx", "cy") if "k" in entry else ())):
            if entry.keys() & set(LENS_KEYS):
                common.pop(key, None)
        values = ({} if placed else published.get(name, {})) | common | entry
        cameras[name] = checked(CameraSettings, values, source, f"cameras.{name}").resolved()
    return cameras


def _mapping(value: Any, source: str, field: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise Refusal(f"{source}: {field}: give its settings as {{name: value, ...}}.")
    return lower_keys(value or {})


def _unplaced(shared: dict[str, Any]) -> dict[str, Any]:
    """The shared settings that can be judged without the rest of a camera."""
    joint = ("position_m", "look_at_m", "up", "fx", "fy", "cx", "cy", "k", "near_m", "far_m")
    return {key: value for key, value in shared.items() if key not in joint}
