"""Count every frame, and say which topic is at fault when nothing is being recorded."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from parol6_capture.joint_history import Drop
from parol6_capture.settings import Pairing
from parol6_core.topics import SECOND

RECORDED = "recorded"
_SILENCE = 2 * SECOND
_EXPLANATIONS = {
    Drop.MOVING: "{joints} shows that the arm is not still. Let it rest, or raise still_deg",
    Drop.UNPAIRED: "{topic} has no frame within tolerance_s of {partners}. Raise tolerance_s",
    Drop.NO_JOINTS: "{joints} has no states around the frames' times. Publish them faster",
    Drop.JOINTS_SPARSE: "{joints} is too slow to follow this motion. Publish it at 50 Hz or more",
    Drop.JOINTS_JUMP: "{joints} jumps faster than the arm can move. Does it have two publishers?",
    Drop.CLOCKS_APART: (
        "the clocks of {topic} and {joints} are apart. Synchronise them, or set delay_s"
    ),
    Drop.TIME_JUMP: "the stamps of {joints} or {topic} keep stepping back. Check their clock",
    Drop.REPEATED_STAMP: "{topic} repeats one stamp. Have its driver stamp each frame",
    Drop.CAMERA_CHANGED: "{topic} changed its size or its calibration. Capture to a new folder",
}


@dataclass
class _Pulse:
    received: int
    offset: int | None = None
    """The stamp, less the time of arrival."""
    problem: str | None = None


class Health:
    """Times are those of arrival."""

    def __init__(self, settings: Pairing) -> None:
        self._settings = settings
        self.frames: dict[str, Counter[str]] = {topic: Counter() for topic in settings.streams}
        self._pulses: dict[str, _Pulse] = {}
        self._last_drop: tuple[str, Drop] | None = None
        self._undecodable: str | None = None
        self._fine_at = 0

    def fine(self, now: int) -> None:
        """Note that a sample was paired, or that recording began."""
        self._fine_at, self._last_drop, self._undecodable = now, None, None

    def heard(self, topic: str, now: int, stamp: int) -> None:
        self._pulses[topic] = _Pulse(now, offset=stamp - now)

    def rejected(self, topic: str, now: int, problem: str) -> None:
        self._pulses[topic] = _Pulse(now, problem=problem)

    def undecodable(self, problem: str) -> None:
        self._undecodable = problem

    def count(self, topic: str, reason: Drop | None, frames: int = 1) -> None:
        self.frames[topic][reason.value if reason else RECORDED] += frames
        # Some frames are unpaired even when all is well, so any other reason explains more.
        if reason in _EXPLANATIONS and (reason != Drop.UNPAIRED or self._last_drop is None):
            self._last_drop = (topic, reason)

    def fault(self, now: int) -> str | None:
        """Why nothing is being recorded, once that has lasted; None while samples are paired."""
        return self.cause(now) if now - self._fine_at > _SILENCE else None

    def cause(self, now: int) -> str:
        settings = self._settings
        joints, needed = settings.joint_topic, [settings.joint_topic, *settings.streams]
        silent = [
            t for t in needed if t not in self._pulses or now - self._pulses[t].received > _SILENCE
        ]
        causes = [
            f"{topic} {self._pulses[topic].problem}"
            for topic in needed
            if topic not in silent and self._pulses[topic].problem
        ]
        if silent:
            verb = "is" if len(silent) == 1 else "are"
            causes.append(f"{', '.join(silent)} {verb} silent. Check the name and the driver")
        for topic in () if causes else settings.streams:
            apart = (
                (self._pulses[topic].offset or 0) - (self._pulses[joints].offset or 0)
            ) / SECOND
            if abs(apart) > 0.9:
                causes.append(
                    f"the clocks are apart: {topic} is stamped {abs(apart):,.1f} s "
                    f"{'ahead of' if apart > 0 else 'behind'} {joints}. Give both one clock, or "
                    "shorten the later one's way"
                )
        if not causes and self._undecodable:
            causes.append(self._undecodable)
        if not causes and self._last_drop:
            topic, reason = self._last_drop
            partners = ", ".join(other for other in settings.streams if other != topic)
            causes.append(
                _EXPLANATIONS[reason].format(topic=topic, joints=joints, partners=partners)
            )
        text = "; ".join(causes) or "no frames have been paired yet"
        return text if text.endswith("?") else f"{text}."


def summary(frames: Mapping[str, Mapping[str, int]]) -> list[str]:
    """A line for each topic, with what became of its frames."""
    return [
        f"{topic}: " + (", ".join(f"{n:,} {reason}" for reason, n in counts.items()) or "no frames")
        for topic, counts in frames.items()
    ]
