"""What our launch files share."""

import atexit
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from parol6_core.errors import Refusal
from parol6_core.files import packaged, to_yaml
from parol6_core.rviz import rviz_config
from parol6_core.schema import Model, checked

Arguments = Mapping[str, tuple[str, str]]
"""For each name: the default and the description."""

RVIZ = "Whether to start RViz: true or false."
SCENE: Arguments = {
    "config": ("default", "default, thesis, or a YAML file with what differs from the default."),
    "labels": ("", "Images beside colour: depth, mask, or depth,mask."),
    "meshes": ("", "A folder of STL files, builtin or cad. Empty: cad if installed."),
    "renderer": ("", "fast or pybullet. Empty: as in the configuration."),
}
PHYSICAL: Arguments = {
    "address": ("127.0.0.1:5001", "HOST:PORT of parol6-server."),
    "cell": ("", "The cell.yaml that moves are checked against. The physical arm needs one."),
    "device": ("/dev/video0", "The USB camera, or none to start no camera node."),
    "camera": ("", "The lens: a camera_info file or a hand-eye result. Empty: the calibration's."),
    "calibration": ("", "A hand-eye result, for its joint offsets."),
    "tcp": ("", "A TCP result, for the tcp frame."),
    "speed": ("", "The share of the arm's top speed, up to 1. Empty: slow."),
    "network": ("false", "Whether other machines may find the nodes, and so move the arm."),
}


def described(arguments: Arguments, setup: Callable[[dict[str, str]], list[Any]]) -> Any:
    """A launch description that declares `arguments` and hands their values to `setup`."""

    def resolve(context: LaunchContext) -> list[Any]:
        return setup({name: context.launch_configurations[name] for name in arguments})

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=resolve)])


def switch(values: dict[str, str], name: str) -> bool:
    """Take a true-or-false argument out of `values`."""
    text = values.pop(name).lower()
    if text not in ("true", "false", "1", "0"):
        raise Refusal(f"{name}:={text} is not a switch. Give true or false.")
    return text in ("true", "1")


def node_settings(schema: type[Model], values: Mapping[str, str]) -> tuple[Model, dict[str, str]]:
    """The arguments that a node takes and that are set: checked, and as text for the node."""
    own = {name: values[name] for name in schema.model_fields if values[name]}
    return checked(schema, own, "Argument"), own


def on_exit(name: str, ends_launch: bool = True) -> Callable[[Any, LaunchContext], Any]:
    """A process's failure fails the launch. Its success ends it, if `ends_launch`."""

    def handle(event: Any, context: LaunchContext) -> Any:
        if context.is_shutdown:
            return None
        if event.returncode != 0:
            raise Refusal(f"{name} stopped with status {event.returncode}. Its message is above.")
        return [Shutdown(reason=f"{name} has finished")] if ends_launch else None

    return handle


def our_node(executable: str, values: Mapping[str, str], ends_launch: bool = True) -> Node:
    """One of our nodes. Values go as text, so that a path such as 2024 or a:b stays a path."""
    return Node(
        package="parol6_sim",
        executable=executable,
        parameters=[
            {key: ParameterValue(text, value_type=str) for key, text in values.items() if text}
        ],
        output="screen",
        on_exit=on_exit(executable, ends_launch),
        sigterm_timeout="60",  # Time to finish writing, even on a slow disk.
    )


def physical_arm(values: Mapping[str, str]) -> list[Any]:
    """The driver and the camera, from the values of PHYSICAL.

    Put these actions first, since they also keep every later node on localhost.
    """
    if not values["cell"]:
        raise Refusal(
            f"The physical arm needs cell:=FILE. Copy one of {packaged('config/cell_*.yaml')}, "
            "and measure yours."
        )
    actions = [] if switch(dict(values), "network") else _localhost_only()
    driver = {name: values[name] for name in ("address", "cell", "calibration", "tcp", "speed")}
    actions.append(our_node("driver_node", driver))
    if values["device"].lower() not in ("", "none"):
        camera = {"device": values["device"], "camera": values["camera"] or values["calibration"]}
        actions.append(our_node("camera_node", camera))
    return actions


def _localhost_only() -> list[Any]:
    """After Humble, any terminal on this machine finds such nodes. On Humble it has to match."""
    if os.environ.get("ROS_DISTRO") == "humble":
        hint = "The nodes are on localhost only. In other terminals: export ROS_LOCALHOST_ONLY=1"
        return [SetEnvironmentVariable("ROS_LOCALHOST_ONLY", "1"), LogInfo(msg=hint)]
    return [
        SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"),
        SetEnvironmentVariable("ROS_STATIC_PEERS", ""),
    ]


def rviz(
    image_topics: Sequence[str],
    ends_launch: bool,
    marker_topics: Sequence[str] = (),
    simulated: bool = True,
) -> Node:
    """RViz with the robot, the frames, and a panel for each image. A real arm has no /clock."""
    folder = tempfile.TemporaryDirectory(prefix="parol6-")
    atexit.register(folder.cleanup)
    config = Path(folder.name) / "view.rviz"
    config.write_text(to_yaml(rviz_config(image_topics, marker_topics)))
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(config)],
        parameters=[{"use_sim_time": simulated}],
        on_exit=on_exit("rviz2") if ends_launch else None,
    )
