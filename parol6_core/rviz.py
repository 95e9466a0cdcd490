"""RViz's configuration, for any cameras."""

from collections.abc import Sequence
from typing import Any

import yaml

from parol6_core.files import packaged

_IMAGE = "rviz_default_plugins/Image"
_MAX_PANELS = 6


def rviz_config(image_topics: Sequence[str]) -> dict[str, Any]:
    """config/view.rviz, with an image panel for each topic. Those past the sixth start hidden."""
    config: dict[str, Any] = yaml.safe_load(packaged("config/view.rviz").read_text())
    displays = config["Visualization Manager"]["Displays"]
    model = next(display for display in displays if display["Class"] == _IMAGE)
    displays[:] = [display for display in displays if display["Class"] != _IMAGE]
    for index, topic in enumerate(image_topics):
        shown = dict.fromkeys(("Enabled", "Value"), index < _MAX_PANELS)
        displays.append(model | shown | {"Name": topic, "Topic": model["Topic"] | {"Value": topic}})
    return config
