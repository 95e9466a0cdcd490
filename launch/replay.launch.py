"""Play a bag in RViz, on any machine."""

from launch.actions import ExecuteProcess

from launch import LaunchDescription
from parol6_capture.replay import plan_replay
from parol6_core.ros.launching import RVIZ, described, on_exit, our_node, rviz, switch

ARGUMENTS = {
    "bag": ("dataset_parol6", "A bag, or the dataset that holds one."),
    "rate": ("1.0", "The speed of playback."),
    "loop": ("false", "Whether to start again at the end: true or false."),
    "rviz": ("true", RVIZ),
}


def setup(values: dict[str, str]) -> list[object]:
    shown = switch(values, "rviz")
    plan = plan_replay(values["bag"], values["rate"], switch(values, "loop"))
    joints = {"joint_topic": plan.pairing.joint_topic, "joints": ",".join(plan.pairing.joints)}
    return [
        *([rviz(plan.image_topics, ends_launch=True)] if shown else []),
        our_node(
            "description_node", {"urdf": plan.urdf, "publish_tf": str(plan.needs_tf), **joints}
        ),
        ExecuteProcess(
            cmd=plan.command, output="screen", on_exit=on_exit("ros2 bag play", not shown)
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, setup)
