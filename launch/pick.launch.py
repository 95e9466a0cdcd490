"""Find objects and pick them through services, on the simulated bench or with a physical arm."""

from launch import LaunchDescription
from parol6_core import topics
from parol6_core.ros.launching import (
    PHYSICAL,
    RVIZ,
    described,
    node_settings,
    our_node,
    physical_arm,
    rviz,
    switch,
)
from parol6_sim.cell.bench import USUAL_ITEMS
from parol6_tasks.pick.settings import Settings

ARGUMENTS = {
    "robot": ("sim", "sim, or parol6: start your depth camera's driver yourself."),
    "method": ("", "cloud or geometric. Empty: cloud."),
    "classes": ("", "What to pick, such as 'red box,cup'. Empty: anything."),
    "model": ("", "The model that finds classes: its name on Hugging Face, or a folder."),
    "image": ("", "The camera's raw or compressed topic. Empty: /cam1/image_raw."),
    "depth": ("", "Its depth, aligned to the colour. Empty: /cam1/depth/image_raw."),
    "mode": ("", "The bench's: eye_to_hand or eye_in_hand. Empty: the calibration's."),
    "seed": ("0", "Draws the bench's faults and objects."),
    "objects": (str(USUAL_ITEMS), "How many lie on the bench."),
    **{name: PHYSICAL[name] for name in ("address", "cell", "tcp", "speed", "network")},
    "calibration": ("", "A hand-eye result. Empty: the simulation runs a guided session first."),
    "rviz": ("true", RVIZ),
}


def setup(values: dict[str, str]) -> list[object]:
    shown = switch(values, "rviz")
    settings, own = node_settings(Settings, values)
    mode = settings.given()[1]
    if settings.robot == "sim":
        bench = {"objects": values["objects"] or str(USUAL_ITEMS), "cell_mode": mode}
        actions = [our_node("sim_node", bench | {name: values[name] for name in ("seed", "cell")})]
    else:
        actions = physical_arm(values | {"device": "none"})
    actions.append(our_node("pick_node", own))
    if shown:
        images, markers = [settings.image], [topics.PICK_MARKERS]
        actions.append(rviz(images, False, markers, simulated=settings.robot == "sim"))
    return actions


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, setup)
