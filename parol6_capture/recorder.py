"""Turn a stream of messages from a real or live arm into a dataset and a bag."""

from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from parol6_capture import messages
from parol6_capture.bag_writer import MAX_STATIC_MESSAGES
from parol6_capture.calibration import Calibration
from parol6_capture.destination import require_match, stored_manifest
from parol6_capture.health import Health
from parol6_capture.joint_history import Drop
from parol6_capture.manifest import CameraRecord, Manifest, Robot
from parol6_capture.messages import Unusable
from parol6_capture.selection import Selection
from parol6_capture.settings import Capture
from parol6_capture.store import Store
from parol6_capture.surroundings import Surroundings
from parol6_capture.synchroniser import PATIENCE, Arrival, Match, Synchroniser
from parol6_core import topics
from parol6_core.arm.kinematics import TOOL_FRAMES, Chain
from parol6_core.arm.urdf import MAX_URDF_BYTES, parse_urdf
from parol6_core.errors import Refusal
from parol6_core.files import read_bytes, to_yaml
from parol6_core.topics import Message


class Recorder:
    """Feed it with `receive`, call `tick` often, and `close` it. Times are those of arrival.

    Nothing is written before the first sample. `carried` is a bag's own calibration, which the
    results in `settings` replace.
    """

    def __init__(
        self, folder: Path, settings: Capture, with_bag: bool, carried: Calibration | None = None
    ) -> None:
        self._calibration = (carried or Calibration()).replaced(settings.calibration, settings.tcp)
        self._calibration.require_fit(settings.cameras)
        self.folder, self.settings, self.health = folder, settings, Health(settings)
        self.recording = False
        self.described = bool(settings.urdf)
        """Whether the robot's description is in."""
        self.publishers: Counter[str] = Counter()
        """How many each topic has, where that is known."""
        self.store: Store | None = None
        self._with_bag, self._streams = with_bag, settings.streams
        self._sync = Synchroniser(settings, self._on_match, self._on_drop)
        self._selection, self._surroundings = Selection(settings), Surroundings(settings)
        self._cameras: list[CameraRecord] = []
        self._earlier: dict[str, dict[str, int]] = {}
        self._requests: list[tuple[int, Callable[[int], None]]] = []
        self._answers: list[tuple[int, Callable[[int], None]]] = []
        self._other_joints: set[frozenset[str]] = set()
        self._now = 0
        # Messages on their way to the bag, in order. A frame holds the line until it is decided.
        self._line: deque[tuple[Message, Arrival | None]] = deque()
        self._latched = [
            messages.text_message(topics.CAPTURE_SETTINGS, 0, to_yaml(settings.pairing()))
        ]
        if self._calibration:
            text = self._calibration.text()
            self._latched.append(messages.text_message(topics.CALIBRATION, 0, text))
        if settings.urdf:
            content = read_bytes(Path(settings.urdf), MAX_URDF_BYTES)
            text = parse_urdf(
                content, Path(settings.urdf), shapes=False, joints=settings.joints
            ).text
            self._latched.append(messages.text_message(topics.ROBOT_DESCRIPTION, 0, text))
            self._surroundings.note(self._latched[-1])
        stored = stored_manifest(folder)
        if stored:
            wanted = {"source": "captured", "config": settings.pairing()}
            labels = {"calibration": self._calibration}
            require_match(folder, stored, stored.model_copy(update=wanted | labels))

    @property
    def count(self) -> int:
        return self.store.count if self.store else 0

    @property
    def waiting(self) -> int:
        return self._sync.waiting

    def start(self, now: int) -> None:
        self.recording = True
        self.health.fine(now)

    def stop(self) -> None:
        """Decide the frames that still wait, and make everything safe."""
        self._sync.finish()
        self.recording = False
        self.commit()

    def request(self, answer: Callable[[int], None]) -> None:
        """Keep the first sample that is taken from now on, and pass its id on once it is safe."""
        self._requests.append((self._sync.joints.newest or 0, answer))

    def withdraw(self, answer: Callable[[int], None]) -> None:
        self._requests = [request for request in self._requests if request[1] != answer]

    def receive(self, message: Message) -> None:
        self._now, frame = message.time, None
        if message.topic == topics.ROBOT_DESCRIPTION and self.settings.urdf:
            return
        self._surroundings.note(message)
        self.described |= message.topic == topics.ROBOT_DESCRIPTION
        if message.topic == topics.ROBOT_DESCRIPTION and self.store:
            self._require_same_robot(self.store)
        if message.topic in topics.LATCHED:
            kept = [m for m in self._latched if (m.topic, m.data) != (message.topic, message.data)]
            fixed = [m for m in kept if m.topic == topics.TF_STATIC][:-MAX_STATIC_MESSAGES]
            self._latched = [m for m in kept if m not in fixed] + [message]
        elif not (self.recording or self._requests):
            self.skip(message.topic, Drop.STOPPED)
        elif message.topic in self._streams and self._is_crowded(message):
            self.skip(message.topic, Drop.TWO_PUBLISHERS)
        elif message.topic in self._streams:
            frame = self._frame(message)
            self._line.append((message, frame))
            if frame.kept is None:
                self._sync.add_frame(frame)
        elif message.topic != self.settings.joint_topic or self._joints(message):
            self._line.append((message, None))

    def skip(self, topic: str, reason: Drop, frames: int = 1) -> None:
        """Count frames that never reach the synchroniser."""
        if topic in self._streams:
            self.health.count(topic, reason, frames)

    def tick(self, now: int) -> None:
        self._now = now
        self._sync.advance(now)
        if self._answers and not (self.recording or self._requests):
            self._sync.finish()
        self._fill_bag()
        if self._answers or (self.store and self.store.due):
            self.commit()

    def commit(self) -> None:
        self._fill_bag(overtake=True)
        if self.store:
            totals = {
                t: Counter(self._earlier.get(t, {})) + n for t, n in self.health.frames.items()
            }
            self.store.commit(self._cameras, frames={t: dict(n) for t, n in totals.items()})
        while self._answers:
            sample, answer = self._answers.pop(0)
            answer(sample)

    def close(self, failure: type[BaseException] | None = None) -> None:
        if failure is None:
            self.stop()
        if self.store:
            self.store.close(failure)

    def _chain(self) -> Chain:
        return self._calibration.with_tip(self._surroundings.chain())

    def _require_same_robot(self, store: Store) -> None:
        used, described = (
            np.array([chain.forward(np.ones(6), frame) for frame in ("L6", *TOOL_FRAMES)])
            for chain in (store.dataset.manifest.robot.chain, self._chain())
        )
        if np.abs(used - described).max() > 1e-4:
            raise Refusal(
                f"{topics.ROBOT_DESCRIPTION} came late or changed, and its robot is not the one "
                f"that labels {self.folder}. Name the right file with urdf, and use a new folder."
            )

    def _is_crowded(self, message: Message, allowed: int = 1) -> bool:
        count = self.publishers[message.topic]
        if count > allowed:
            problem = f"has {'two' if count == 2 else count} publishers. Stop or rename all but one"
            self.health.rejected(message.topic, message.time, problem)
        return count > allowed

    def _frame(self, message: Message) -> Arrival:
        frame = Arrival(message.topic, 0, message.time)
        try:
            frame.content = messages.decode(message, messages.IMAGE, messages.COMPRESSED_IMAGE)
        except Unusable as problem:
            self.health.rejected(message.topic, message.time, str(problem))
            self._on_drop(frame, Drop.UNUSABLE)
            return frame
        if stamp := self._stamp(message, frame.content):
            frame.time = stamp - self.settings.delay(self._streams[message.topic].camera)
        else:
            self._on_drop(frame, Drop.ZERO_STAMP)
        return frame

    def _stamp(self, message: Message, content: object) -> int:
        if stamp := messages.stamp(content):
            self.health.heard(message.topic, message.time, stamp)
        else:
            self.health.rejected(
                message.topic, message.time, "has zero stamps. Have its driver set them"
            )
        return stamp

    def _joints(self, message: Message) -> bool:
        """Take in a joint state, and say whether it belongs in the bag."""
        try:
            state = messages.decode(message, "sensor_msgs/msg/JointState")
            angles = dict(zip(state.name, state.position.tolist(), strict=False))
            missing = [name for name in self.settings.joints if name not in angles]
            if len(missing) == 6:  # A gripper, say, with a publisher of its own.
                self._other_joints.add(frozenset(angles))
                if self._sync.joints.newest is not None:
                    return True
            if missing:
                raise Unusable(
                    f"is missing joint {', '.join(missing)}; it has {', '.join(angles) or 'none'}. "
                    "Set the joints parameter to its names"
                )
            # Two states of the arm cannot be told apart later, so neither is bagged.
            if self._is_crowded(message, allowed=1 + len(self._other_joints)):
                return False
            q = np.array([angles[name] for name in self.settings.joints])
            if not (np.abs(q) < 4 * np.pi).all():
                raise Unusable("has angles that are NaN or not in radians")
        except Unusable as problem:
            self.health.rejected(message.topic, message.time, str(problem))
            return True
        if stamp := self._stamp(message, state):
            self._sync.add_joints(stamp, q, message.time)
        return True

    def _on_drop(self, frame: Arrival, reason: Drop) -> None:
        frame.kept, frame.content = False, None
        self.health.count(frame.topic, reason)

    def _on_match(self, match: Match) -> None:
        taken = min(shot.time for shot in match.shots)
        requested = bool(self._requests) and taken > self._requests[0][0]
        objection = (
            self._selection.objection(match, self._sync.joints) if self.recording else Drop.STOPPED
        )
        if requested or objection is None:
            objection = self._keep(match)
        if objection in (None, Drop.NOT_SELECTED):
            self.health.fine(self._now)
        for frame in match.frames.values():
            frame.kept, frame.content = objection is None, None
            self.health.count(frame.topic, objection)
        if requested and objection is None:
            self._answers.append((self.count - 1, self._requests.pop(0)[1]))

    def _keep(self, match: Match) -> Drop | None:
        images = {topic: frame.content for topic, frame in match.frames.items()}
        try:
            frames = messages.frames(images, self._streams)
        except messages.BadFrame as problem:
            self.health.undecodable(str(problem))
            return Drop.UNUSABLE
        cameras = [
            self._surroundings.camera(index, images[topic], frames[index].color.shape[1::-1])
            for index, topic in enumerate(self.settings.cameras)
        ]
        if self.store and [c.size for c in cameras] != [c.size for c in self._cameras]:
            return Drop.CAMERA_CHANGED
        for index, result in enumerate(self._calibration.cameras):
            cameras[index] = cameras[index].calibrated(result)
        self.store = self.store or self._open(cameras)
        if any(old.contradicts(new) for old, new in zip(self._cameras, cameras, strict=True)):
            return Drop.CAMERA_CHANGED
        self._cameras = [
            old.completed(new) for old, new in zip(self._cameras, cameras, strict=True)
        ]
        self.store.add(frames, match.shots)
        self._selection.kept(match)
        return None

    def _open(self, cameras: list[CameraRecord]) -> Store:
        manifest = Manifest(
            source="captured",
            labels=self.settings.labels,
            config=self.settings.pairing(),
            cameras=cameras,
            robot=Robot.of(self._chain()),
            calibration=self._calibration or None,
        )
        store = Store(self.folder, manifest, self._with_bag)
        self._cameras = store.dataset.manifest.cameras
        self._earlier = store.dataset.manifest.counts.frames or {}
        return store

    def _fill_bag(self, overtake: bool = False) -> None:
        """A continuous recording bags every frame. The other modes bag those of their samples.

        Before a commit all else overtakes the undecided frames: it holds the last rows' joints.
        """
        if self.store is None:
            while self._line and self._line[0][0].time < self._now - 3 * PATIENCE:
                self._line.popleft()
            return
        ready, self._latched = self._latched, []
        if overtake:
            self._line = deque(sorted(self._line, key=lambda e: bool(e[1] and e[1].kept is None)))
        while self._line and ((frame := self._line[0][1]) is None or frame.kept is not None):
            message = self._line.popleft()[0]
            if frame is None or frame.kept or self.settings.mode == "continuous":
                ready.append(message)
                self.store.urgent |= frame is not None
        if self.store.bag:
            for message in ready:
                self.store.bag.write(message)
