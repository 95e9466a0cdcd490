"""Serialised messages of a known motion, as a driver and its cameras would send them."""

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.motion import NAMES, joints_at, with_time
from parol6_core.topics import Message

STORE = get_typestore(Stores.ROS2_HUMBLE)
MS = 1_000_000
START = 1_800_000_000_000 * MS


def message(topic, kind, arrival, stamp, **fields):
    time = STORE.types["builtin_interfaces/msg/Time"](*divmod(stamp, 1000 * MS))
    content = STORE.types[kind](header=STORE.types["std_msgs/msg/Header"](time, "eye"), **fields)
    return Message(topic, kind, arrival, bytes(STORE.serialize_cdr(content, kind)))


def joint_state(arrival, stamp, q, names=NAMES):
    fields = {"name": list(names), "position": np.array(q, float)}
    fields |= {"velocity": np.empty(0), "effort": np.empty(0)}
    return message("/joint_states", "sensor_msgs/msg/JointState", arrival, stamp, **fields)


def image(topic, arrival, stamp, pixels, encoding="rgb8", padding=0):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    data = np.pad(rows, [(0, 0), (0, padding)])
    fields = {"height": pixels.shape[0], "width": pixels.shape[1], "encoding": encoding}
    fields |= {"is_bigendian": int(pixels.dtype.byteorder == ">"), "step": data.shape[1]}
    return message(topic, "sensor_msgs/msg/Image", arrival, stamp, data=data.ravel(), **fields)


def arm(seconds, hz=50, motion=joints_at, stamp=lambda time: time, names=NAMES):
    times = range(START, START + int(seconds * 1000 * MS), int(1000 * MS / hz))
    return [joint_state(t + MS, stamp(t), motion(t)[: len(names)], names) for t in times]


def camera(number, seconds, hz=30.0, phase_ms=0, latency_ms=40, stamp=lambda time: time):
    times = range(START + phase_ms * MS, START + int(seconds * 1000 * MS), int(1000 * MS / hz))
    canvas = np.zeros((64, 64, 3), np.uint8)
    topic = f"/cam{number}/image_raw"
    return [image(topic, t + latency_ms * MS, stamp(t), with_time(canvas, t)) for t in times]


def in_order(*streams):
    return sorted((m for stream in streams for m in stream), key=lambda m: m.time)


def write_bag(path, messages, storage=StoragePlugin.SQLITE3):
    with Writer(path, version=9, storage_plugin=storage) as writer:
        kinds = dict.fromkeys((m.topic, m.type) for m in messages)
        connections = {kind[0]: writer.add_connection(*kind, typestore=STORE) for kind in kinds}
        for m in messages:
            writer.write(connections[m.topic], m.time, m.data)
    return path
