"""A hand-eye result as a launch file and as URDF, with no frame given two parents."""

from parol6_calib.hand_eye.solution import Solution
from parol6_calib.session import DriverFrames
from parol6_core.arm.describe import T_LINK_OPTICAL, FixedFrame, frames_urdf
from parol6_core.poses import from_xyz_quat, inverse, to_xyz_quat
from parol6_core.results import Placement

_OPTIONS = ("--x", "--y", "--z", "--qx", "--qy", "--qz", "--qw")
_LAUNCH = '''"""Static transforms of a calibrated camera.

{labels}
"""

from launch import LaunchDescription
from launch_ros.actions import Node

TRANSFORMS = [
{transforms}
]


def generate_launch_description():
    publisher = {{"package": "tf2_ros", "executable": "static_transform_publisher"}}
    return LaunchDescription([Node(arguments=text.split(), **publisher) for text in TRANSFORMS])
'''


def camera_chain(solution: Solution) -> tuple[list[FixedFrame], str]:
    return placed_chain(solution.result.camera, solution.session.frames)


def placed_chain(camera: Placement, frames: DriverFrames | None) -> tuple[list[FixedFrame], str]:
    """The frames to publish, and what each is. A driver publishes its own optical frame."""
    mount = frames.root if frames else camera.child.partition("optical")[0] + "mount"
    T_mount_optical = from_xyz_quat(frames.root_to_optical) if frames else T_LINK_OPTICAL
    chain = [FixedFrame(camera.parent, mount, camera.T @ inverse(T_mount_optical))]
    labels = (
        f"{mount} is the MOUNT frame: x forward, z up. Attach the camera's body here.\n"
        f"{camera.child} is the OPTICAL frame: z forward, y down. Images and points are in it."
    )
    if frames:
        return (
            chain,
            f"{labels}\nThe camera's driver publishes the optical frame, so this does not.",
        )
    return [*chain, FixedFrame(mount, camera.child, T_mount_optical)], labels


def launch_file(solution: Solution) -> str:
    chain, labels = camera_chain(solution)
    lines = []
    for frame in chain:
        values = zip(_OPTIONS, to_xyz_quat(frame.T_parent_frame), strict=True)
        numbers = " ".join(f"{option} {value:.9f}" for option, value in values)
        lines.append(
            f'    "--frame-id {frame.parent} --child-frame-id {frame.name} "\n    "{numbers}",'
        )
    return _LAUNCH.format(labels=labels, transforms="\n".join(lines))


def urdf_file(solution: Solution) -> str:
    chain, labels = camera_chain(solution)
    comment = f"\n{labels}\nTo use it, copy all but the first link into your robot's URDF.\n"
    return frames_urdf("calibrated_camera", chain[0].parent, chain, comment)
