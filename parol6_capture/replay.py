"""How to play a bag so that RViz shows it on this machine."""

import math
from contextlib import suppress
from dataclasses import dataclass

from parol6_capture import messages
from parol6_capture.bag_reader import Bag
from parol6_capture.extraction import color_topics, stored_settings
from parol6_capture.settings import Pairing
from parol6_core import topics
from parol6_core.arm.body import load_body
from parol6_core.arm.describe import absolute, localised, tool_frames, urdf_text
from parol6_core.arm.urdf import parse_urdf
from parol6_core.errors import Refusal
from parol6_core.files import StrPath
from parol6_core.schema import checked


@dataclass(frozen=True)
class Replay:
    command: list[str]
    urdf: str
    """The robot, with meshes that exist here. It takes the place of the bag's."""
    needs_tf: bool
    image_topics: list[str]
    pairing: Pairing


def plan_replay(path: StrPath, rate: str = "1", loop: bool = False) -> Replay:
    speed = math.nan
    with suppress(ValueError):
        speed = float(rate)
    if not 0 < speed < math.inf:
        raise Refusal(f"rate:={rate} is not a speed. Give a number above 0, such as 0.5.")
    bag = Bag(path)
    command = [
        "ros2",
        "bag",
        "play",
        str(bag.path.absolute()),
        "--rate",
        str(speed),
        "--delay",
        "2",
    ]
    command += ["--disable-keyboard-controls", *(["--loop"] if loop else [])]
    if topics.CLOCK not in bag.types:  # Exactly one source of time: the bag's, or the player's.
        command += ["--clock", "100"]
    command += ["--remap", f"{topics.ROBOT_DESCRIPTION}:=/recorded{topics.ROBOT_DESCRIPTION}"]
    body = load_body()
    urdf = urdf_text(body.description, absolute(body.visuals), [()] * 7, tool_frames(body.chain))
    pairing, needs_tf = checked(Pairing, stored_settings(bag), bag.path), topics.TF not in bag.types
    if recorded := bag.text(topics.ROBOT_DESCRIPTION):
        with suppress(Refusal):  # TF can be made only for a robot that reads as ours.
            if needs_tf:
                recorded = parse_urdf(recorded, bag.path, False, pairing.joints).text
            urdf = localised(recorded)
    raw = [topic for topic in color_topics(bag) if bag.types[topic] == messages.IMAGE]
    return Replay(command, urdf, needs_tf, raw, pairing)
