"""Record cameras and joint states as a dataset and a bag, until Ctrl-C."""

from typing import Any

from launch import LaunchDescription
from parol6_capture.settings import Capture, NodeSettings
from parol6_core import topics
from parol6_core.errors import Refusal, choices
from parol6_core.ros.launching import PHYSICAL, described, our_node, physical_arm
from parol6_core.schema import checked

ROBOTS = ("external", "parol6")
USB_TOPIC = topics.image_topic("cam1")
CAPTURE = {name: NodeSettings.argument(name) for name in NodeSettings.model_fields}
ARGUMENTS = {
    "robot": ("external", "external (your own drivers), or parol6 to start ours and a camera."),
    **PHYSICAL,
    **CAPTURE,
}


def setup(values: dict[str, str]) -> list[Any]:
    robot, capture = values["robot"].lower(), {name: values[name] for name in CAPTURE}
    if robot not in ROBOTS:
        raise Refusal(f"robot:={robot} is unknown. {choices(robot, ROBOTS)}")
    if robot == "external":
        if values["cell"]:
            raise Refusal("cell:= is for our driver, which starts with robot:=parol6. Add that.")
        return [our_node("capture_node", capture)]
    if capture["cameras"] == CAPTURE["cameras"][0]:
        capture["cameras"] = USB_TOPIC
    given = checked(Capture, {key: capture[key] for key in ("cameras", "calibration")}, "Argument")
    # Any result gives the driver its offsets, but the USB camera needs its own lens.
    results = dict(zip(given.cameras, given.calibration, strict=False))
    result = results.get(USB_TOPIC, next(iter(given.calibration), ""))
    return [*physical_arm(values | {"calibration": result}), our_node("capture_node", capture)]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, setup)
