"""Calibrate a camera or a tool tip through services, in simulation or on a physical arm."""

from launch import LaunchDescription
from parol6_calib.live.settings import Settings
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

ARGUMENTS = {
    "robot": ("sim", "sim, parol6, or external: another driver, which you move yourself."),
    "mode": ("eye_to_hand", "eye_to_hand (a fixed camera), eye_in_hand (on the wrist) or tcp."),
    "out": ("", "The session's folder, which is continued. Empty: session_ROBOT_MODE."),
    "target": ("", "The board's file. Empty: that of parol6 calibrate board."),
    "seed": ("0", "Draws the simulated cell's faults."),
    "max_poses": ("", "The most poses of a guided session. Empty: 25."),
    "image": ("", "The camera's raw or compressed topic. Empty: /cam1/image_raw."),
    "joint_topic": ("", "An external driver's JointState topic. Empty: /joint_states."),
    "joints": ("", "Its names for J1 to J6, with commas between. Empty: L1 to L6."),
    "marker_rate": ("", "The most marker poses a second. Empty: 5."),
    **PHYSICAL,
    "rviz": ("true", RVIZ),
}


def setup(values: dict[str, str]) -> list[object]:
    shown = switch(values, "rviz")
    settings, own = node_settings(Settings, values)
    actions = []
    if settings.robot == "sim":
        cell = {name: values[name] for name in ("seed", "target", "cell")}
        cell |= {"cell_mode": settings.mode, "session": str(settings.folder)}
        actions = [our_node("sim_node", cell)]
    elif settings.robot == "parol6":
        has_camera = settings.mode != "tcp" and not values["image"]
        actions = physical_arm(values if has_camera else values | {"device": "none"})
    actions.append(our_node("calibration_node", own))
    if shown:
        images, markers = [topics.CALIBRATION_IMAGE], [topics.CALIBRATION_MARKERS]
        actions.append(rviz(images, False, markers, simulated=settings.robot == "sim"))
    return actions


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, setup)
