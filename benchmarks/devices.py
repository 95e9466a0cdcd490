"""Stand-ins for a moving arm at 50 Hz and for free-running cameras at 30 Hz.

They start once something subscribes. At the end they print how many frames each camera sent.
"""

import argparse
import array
import heapq
import json
import time

import cv2
import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from benchmarks.motion import NAMES, joints_at, with_time
from parol6_core.ros.runtime import use_large_transport

SECOND = 10**9


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--cameras", type=int, default=2)
    parser.add_argument("--width", type=int, default=96)
    parser.add_argument("--best-effort", action="store_true")
    parser.add_argument("--compressed", action="store_true")
    parser.add_argument("--small-transport", action="store_true", help="Fast DDS's own default")
    parser.add_argument("--last-camera-dies-at", type=float, default=1e9)
    parser.add_argument("--time-jumps-back-at", type=float, default=1e9)
    parser.add_argument("--camera-clock-offset", type=float, default=0)
    parser.add_argument("--zero-stamps", action="store_true")
    parser.add_argument("--without-joint")
    return parser.parse_args()


def photographs(width: int) -> list[np.ndarray]:
    """Smooth pictures with sensor noise, which compress about as badly as real ones."""
    rng, size = np.random.default_rng(0), (width, width * 3 // 4)
    scene = cv2.resize(rng.uniform(40, 215, (12, 16, 3)), size, interpolation=cv2.INTER_CUBIC)
    return [(scene + rng.normal(0, 2, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(7)]


def main() -> None:
    options = arguments()
    if not options.small_transport:
        use_large_transport()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, pictures = rclpy.create_node("devices"), photographs(options.width)
    height, width = pictures[0].shape[:2]
    reliability = (
        ReliabilityPolicy.BEST_EFFORT if options.best_effort else ReliabilityPolicy.RELIABLE
    )
    qos = QoSProfile(depth=10, reliability=reliability)
    kind, suffix = (CompressedImage, "/compressed") if options.compressed else (Image, "")
    names = [f"/cam{number}" for number in range(1, options.cameras + 1)]
    cameras = [node.create_publisher(kind, f"{name}/image_raw{suffix}", qos) for name in names]
    infos = [node.create_publisher(CameraInfo, f"{name}/camera_info", qos) for name in names]
    arm = node.create_publisher(JointState, "/joint_states", qos)
    while not all(publisher.get_subscription_count() for publisher in [arm, *cameras]):
        time.sleep(0.01)
    time.sleep(0.3)  # A best-effort subscriber may learn of the match later than its publisher.

    def stamp(nanoseconds: int) -> Time:
        return Time(sec=nanoseconds // SECOND, nanosec=nanoseconds % SECOND)

    def send_joints(now: int) -> None:
        angles = dict(zip(NAMES, joints_at(now).tolist(), strict=True)) | {"gripper": 0.01}
        angles.pop(options.without_joint, None)
        message = JointState(name=list(angles)[::-1], position=list(angles.values())[::-1])
        message.header.stamp = stamp(now - jump)
        arm.publish(message)

    def send_frame(camera: int, now: int) -> None:
        picture = with_time(pictures[sent[camera] % len(pictures)], now)
        if options.compressed:
            data = cv2.imencode(".jpg", picture)[1]
            message = CompressedImage(format="bgr8; jpeg compressed bgr8")
        else:
            data = picture
            message = Image(height=height, width=width, encoding="bgr8", step=3 * width)
        message.data = array.array("B", data.tobytes())
        if not options.zero_stamps:
            message.header.stamp = stamp(now - jump + int(options.camera_clock_offset * SECOND))
        k = [float(value) for value in (width, 0, width / 2, 0, width, height / 2, 0, 0, 1)]
        lens = {"k": k, "d": [0.1, -0.05, 0.0, 0.0, 0.0], "distortion_model": "plumb_bob"}
        infos[camera].publish(CameraInfo(header=message.header, height=height, width=width, **lens))
        cameras[camera].publish(message)
        sent[camera] += 1

    start, sent = time.time_ns(), [0] * len(cameras)
    periods = {-1: SECOND // 50} | {n: int(SECOND / (30 + 0.07 * n)) for n in range(len(cameras))}
    events = [(start + (device + 1) * 11_000_000, device) for device in periods]
    while (seconds := (events[0][0] - start) / SECOND) < options.seconds:
        due, device = events[0]
        heapq.heapreplace(events, (due + periods[device], device))
        time.sleep(max(0, due - time.time_ns()) / SECOND)
        jump = SECOND * 7 // 10 if seconds > options.time_jumps_back_at else 0
        if device < 0:
            send_joints(due)
        elif device < len(cameras) - 1 or seconds < options.last_camera_dies_at:
            send_frame(device, due)
    time.sleep(0.3)
    print(json.dumps({camera.topic_name: n for camera, n in zip(cameras, sent, strict=True)}))
    rclpy.shutdown()


if __name__ == "__main__":
    main()
