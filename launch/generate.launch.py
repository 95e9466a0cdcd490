"""Generate a dataset and its bag. The launch ends when the dataset is whole."""

from launch import LaunchDescription
from parol6_core.ros.launching import RVIZ, SCENE, described, our_node, rviz, switch
from parol6_sim.config import image_topics

ARGUMENTS = {
    "out": ("dataset_parol6", "The dataset's folder. The same command resumes or extends it."),
    "samples": ("", "How many samples. Empty: as in the configuration, 10000 by default."),
    "seed": ("", "Chooses the poses. Empty: as in the configuration, 0 by default."),
    **SCENE,
    "calibration": ("", "Hand-eye results of your own fixed cameras, with commas between them."),
    "store": ("", "Only files. For hdf5, use parol6 generate."),
    "color": ("", "Only png. For jpeg, use parol6 generate."),
    "rate": ("", "Samples a second, such as 2 to watch in RViz. Empty: as fast as possible."),
    "rviz": ("false", RVIZ),
}


def setup(values: dict[str, str]) -> list[object]:
    shown = switch(values, "rviz")
    capture = our_node("capture_node", {"mode": "generate", "out": values.pop("out")})
    simulation = our_node("sim_node", {"mode": "generate", **values}, ends_launch=False)
    topics = image_topics(values["config"], values["calibration"]) if shown else []
    viewer = [rviz(topics, ends_launch=False)] if shown else []
    return [*viewer, simulation, capture]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, setup)
