"""Have the simulated or the physical arm follow a PoseStamped topic."""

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
from parol6_tasks.teleop.settings import Settings

RECORD_HZ = "10"
ARGUMENTS = {
    "robot": ("sim", "sim, or parol6 to start the driver."),
    "hold": ("", f"Whether the simulation needs {topics.TELEOP_HELD}. The physical arm does."),
    "orientation": ("true", "Whether the tool takes the pose's. With false it points down."),
    "assist": ("true", "Whether the tool is drawn towards objects, given a calibration."),
    "detector": ("", "color or depth. Empty: color."),
    "classes": ("", "What draws the tool, such as 'red box,cup'. Empty: anything."),
    "radius_mm": ("", "Of the assistance. Empty: 70."),
    "weight": ("", "Of the assistance, up to 0.9. Empty: 0.7."),
    "record": ("", "A folder, to record a dataset and a bag in."),
    "image": ("", "The camera's raw or compressed topic. Empty: /cam1/image_raw."),
    "depth": ("", "Its aligned depth, for detector or classes. Empty: /cam1/depth/image_raw."),
    "mode": ("", "The bench's: eye_to_hand or eye_in_hand. Empty: the calibration's."),
    "seed": ("0", "Draws the bench's faults and objects."),
    "objects": (str(USUAL_ITEMS), "How many lie on the bench."),
    **{name: argument for name, argument in PHYSICAL.items() if name != "tcp"},
    "calibration": ("", "A hand-eye result, for its joint offsets and the assistance."),
    "rviz": ("true", RVIZ),
}


def setup(values: dict[str, str]) -> list[object]:
    shown, record = switch(values, "rviz"), values["record"]
    settings, own = node_settings(Settings, values)
    mode, simulated = settings.given()[1], settings.robot == "sim"
    sees = simulated or settings.assists or bool(record)
    if simulated:
        bench = {"objects": values["objects"] or str(USUAL_ITEMS), "cell_mode": mode}
        bench["camera_rate"] = RECORD_HZ if record else ""
        actions = [our_node("sim_node", bench | {name: values[name] for name in ("seed", "cell")})]
    else:
        usb = sees and settings.image == topics.image_topic("cam1")
        actions = physical_arm(values | {"tcp": "", "device": values["device"] if usb else "none"})
    actions.append(our_node("teleop_node", own))
    if record:
        capture = {"out": record, "cameras": settings.image, "calibration": values["calibration"]}
        actions.append(our_node("capture_node", capture))
    if shown:
        images = [settings.image] if sees else []
        actions.append(rviz(images, False, [topics.TELEOP_MARKERS], simulated))
    return actions


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, setup)
