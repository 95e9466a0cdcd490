"""RViz's configuration, for any cameras, and the figures that it can draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from parol6_core.files import packaged
from parol6_core.poses import Array

_IMAGE = "rviz_default_plugins/Image"
_MARKERS = "rviz_default_plugins/MarkerArray"
_MAX_PANELS = 6


@dataclass(frozen=True, eq=False)
class Figure:
    name: str
    frame: str
    points: Array
    color: tuple[float, float, float]
    lines: bool = False
    """Whether each pair of points is a line. Otherwise each point is a ball."""


def rviz_config(image_topics: Sequence[str], marker_topics: Sequence[str] = ()) -> dict[str, Any]:
    """config/view.rviz, with an image panel for each topic. Those past the sixth start hidden.

    Marker topics must be latched.
    """
    config: dict[str, Any] = yaml.safe_load(packaged("config/view.rviz").read_text())
    displays = config["Visualization Manager"]["Displays"]
    model = next(display for display in displays if display["Class"] == _IMAGE)
    displays[:] = [display for display in displays if display["Class"] != _IMAGE]
    for index, topic in enumerate(image_topics):
        shown = dict.fromkeys(("Enabled", "Value"), index < _MAX_PANELS)
        displays.append(model | shown | {"Name": topic, "Topic": model["Topic"] | {"Value": topic}})
    latched = {"Reliability Policy": "Reliable", "Durability Policy": "Transient Local"}
    for topic in marker_topics:
        source = model["Topic"] | latched | {"Value": topic}
        displays.append(
            {"Class": _MARKERS, "Name": topic, "Enabled": True, "Value": True, "Topic": source}
        )
    return config
