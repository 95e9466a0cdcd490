"""Record your own cameras and joint states as a dataset and a bag, until Ctrl-C."""

from launch import LaunchDescription
from parol6_capture.settings import NodeSettings
from parol6_core.ros.launching import described, our_node

ARGUMENTS = {name: NodeSettings.argument(name) for name in NodeSettings.model_fields}


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, lambda values: [our_node("capture_node", values)])
