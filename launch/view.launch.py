"""The live simulation in RViz."""

from launch import LaunchDescription
from parol6_core.ros.launching import RVIZ, SCENE, described, our_node, rviz, switch
from parol6_sim.config import image_topics

ARGUMENTS = {
    **SCENE,
    "camera_rate": ("30", "Frames a second from each camera."),
    "joint_rate": ("60", "Joint states a second."),
    "rviz": ("true", RVIZ),
}


def setup(values: dict[str, str]) -> list[object]:
    shown = switch(values, "rviz")
    viewer = [rviz(image_topics(values["config"]), ends_launch=True)] if shown else []
    return [*viewer, our_node("sim_node", {"mode": "live", **values})]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, setup)
