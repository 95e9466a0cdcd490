"""A stand-in for the maker's parol6-server and its board, over real UDP on loopback.

It shares no code with the driver, and has the real one's traps:

1. A move that is still being planned survives a stop.
2. A move completes 0.2 s after its last waypoint, wherever the arm is.
3. After a physical e-stop the board stays disabled, and moves complete with no motion.
4. A move sent under the e-stop is accepted, erases the error, and is played on release.
5. A stopped move never completes and never fails.
6. A tool action during a move lifts the completed index, and the move's end lowers it.
7. With no board, or a silent one, queries look healthy and only the status stream is missing.
8. A misspelt tool action is accepted, and jams the control loop until the next one.
9. Only the physical e-stop interrupts real homing.
10. The simulator homes in 0.2 s without moving. The board takes long, and sweeps far.
"""

import heapq
import itertools
import random
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import msgpack
import numpy as np

LOWER = np.array([-123.046875, -145.0088, 107.866, -105.46975, -90, 0])
UPPER = np.array([123.046875, -3.375, 287.8675, 105.46975, 90, 360])
HOME = np.array([90.0, -90, 180, 0, 0, 180])
STEP = 360 / (6400 * np.array([6.4, 20, 20 * 38 / 42, 4, 4, 10]))
TOP_SPEED = np.array([131.8, 70.3, 99.5, 140.6, 140.6, 151.9])
SIGN, ZERO = np.array([1, 1, -1, -1, -1, -1]), np.array([0, -90, 180, 0, 0, 180])
TOOLS = ["NONE", "PNEUMATIC", "SSG-48", "MSG", "VACUUM"]
_TITLES = {35: "Not homed", 43: "Invalid request", 50: "Latched", 51: "E-stop", 54: "Collision"}
_HOMING_S, _SETTLING_S = 20.0, 0.2


def _error(code: int, cause: str = "As the title says.") -> list[Any]:
    return [-1, code, _TITLES[code], cause, "Nothing moved.", "Remove the cause."]


class _Refused(Exception):
    """Holds the code and the cause of a direct refusal."""


@dataclass(frozen=True)
class Network:
    """What happens to each datagram, in both directions and in the status stream."""

    loss: float = 0.0
    repeat: float = 0.0
    delay_s: float = 0.0
    """The most. Delays are random, so datagrams overtake each other."""


@dataclass
class _Job:
    index: int
    name: str
    planned_at: float
    """On the real clock. No stop reaches it before."""
    request: list[Any]
    start: np.ndarray | None = None
    elapsed: float = 0.0
    duration: float = 0.0
    ramp: float = 0.0


class StandIn:
    """`q` is in our radians. `time_scale` speeds up the arm, but not planning or the network.

    `requests` lists what has reached the server, and `received(number)` picks from it.
    """

    def __init__(
        self,
        version: Literal["0.4.0", "2", "0.3.2"] = "0.4.0",
        *,
        board: Literal["real", "simulator", "none"] = "real",
        homed: bool = True,
        q: Sequence[float] | np.ndarray | None = None,
        time_scale: float = 1.0,
        planning_s: float = 0.02,
        network: Network | None = None,
        multicast: bool = False,
        seed: int = 0,
    ) -> None:
        self.version, self.board, self.homed = version, board, homed
        self.time_scale, self.planning_s = time_scale, planning_s
        self.network = network or Network()
        self.requests: list[list[Any]] = []
        self.disabled = self.jammed = self.latched = self.predicts_collision = False
        self.board_speed = np.inf
        """Degrees a second at which the board catches up with the waypoints."""
        self.jaws_blocked_at = 1.0
        """The closure at which the electric jaws meet something."""
        self.tool, self.closure, self.tool_fault = "NONE", 0.0, 0
        start = HOME if q is None else SIGN * np.degrees(q) + ZERO
        self._angles = self._waypoint = start * (board != "none")
        self._speeds, self._io = np.zeros(6), [0, 0, 0, 0, 1]
        self._accepted = self._executing = self._completed = -1
        self._action, self._state = "", 0
        self._error: list[Any] | None = None
        self._jobs: deque[_Job] = deque()
        self._tool_job: _Job | None = None
        self._tool_used, self._current, self._tcp = False, 0.0, [0.0, 0.0, 0.0]
        self._silent_at: float | None = None
        self._stops_to_lose = 0.0
        self._fates: dict[int, tuple[Sequence[float], bool]] = {}
        self._random, self._order = random.Random(seed), itertools.count()
        self._sequence = itertools.count()
        self._under_way: list[tuple[float, int, Callable[[], object]]] = []
        self._lock, self._closing = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
        self._socket.setsockopt(
            socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1")
        )
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            self.status_port: int = free.getsockname()[1]
        self._listener = ("239.255.0.101" if multicast else "127.0.0.1", self.status_port)
        self.port: int = self._socket.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.environment = {
            "PAROL6_STATUS_TRANSPORT": "MULTICAST" if multicast else "UNICAST",
            "PAROL6_MCAST_PORT": str(self.status_port),
        }

    def __enter__(self) -> "StandIn":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._socket.close()

    @property
    def q(self) -> np.ndarray:
        return SIGN * np.radians(self._counted() - ZERO)

    @property
    def moving(self) -> bool:
        """Whether the arm moves, or has a command that will move it."""
        with self._lock:
            return bool(self._jobs) or bool(self._speeds.any())

    @property
    def in_transit(self) -> int:
        """How many datagrams are being delayed."""
        return len(self._under_way)

    def received(self, number: int) -> list[list[Any]]:
        return [request for request in list(self.requests) if request[0] == number]

    def press_estop(self) -> None:
        with self._lock:
            self._io[4], self._error, self.disabled = 0, _error(51), True
            self._jobs.clear()
            self._waypoint = self._angles

    def release_estop(self) -> None:
        self._io[4] = 1

    def silence(self, silent: bool = True) -> None:
        self._silent_at = time.monotonic() if silent else None

    def power_cycle(self) -> None:
        with self._lock:
            self._jobs.clear()
            self.disabled, self.homed, self._waypoint = False, False, self._angles

    def lose_stops(self, count: float = 1) -> None:
        """The next `count` stops never arrive. It may be infinite."""
        self._stops_to_lose = count

    def mistreat(self, number: int, delays: Sequence[float] = (0,), answered: bool = True) -> None:
        """The next such request arrives once after each delay: never with none, twice with two."""
        self._fates[number] = (delays, answered)

    # The network.

    def _serve(self) -> None:
        ticked = streamed = time.monotonic()
        while not self._closing.is_set():
            readable = select.select([self._socket], [], [], 0.005)[0]
            with self._lock:
                if readable:
                    self._receive(*self._socket.recvfrom(65536))
                now = time.monotonic()
                while self._under_way and self._under_way[0][0] <= now:
                    heapq.heappop(self._under_way)[2]()
                if now - ticked >= 0.005:
                    self._tick(min(now - ticked, 0.05) * self.time_scale)
                    ticked = now
                gone = self._silent_at and now > self._silent_at + 0.5 / max(self.time_scale, 1)
                if now - streamed >= 0.018 and self.board != "none" and not gone:
                    self._send(self._status(), self._listener)
                    streamed = now

    def _carry(self, arrive: Callable[[], object], delays: Sequence[float] | None = None) -> None:
        if delays is None:
            draw, network = self._random.random, self.network
            copies = (draw() >= network.loss) * (1 + (draw() < network.repeat))
            delays = [draw() * network.delay_s for _ in range(copies)]
        for delay in delays:
            if delay:
                due = time.monotonic() + delay
                heapq.heappush(self._under_way, (due, next(self._order), arrive))
            else:
                arrive()

    def _send(self, message: list[Any], to: tuple[str, int]) -> None:
        self._carry(partial(self._socket.sendto, msgpack.packb(message), to))

    def _receive(self, data: bytes, sender: tuple[str, int]) -> None:
        echo = [int.from_bytes(data[:4], "big")] if self.version == "2" else []
        try:
            request = msgpack.unpackb(data[4 * len(echo) :])
            number = int(request[0])
        except (ValueError, TypeError, LookupError):
            self._send([2, *echo, _error(43, "It is not an array.")], sender)
            return
        if number == 18 and self._stops_to_lose > 0:
            self._stops_to_lose -= 1
            return
        delays, answered = self._fates.pop(number, (None, True))

        def arrive() -> None:
            self.requests.append(request)
            try:
                kind, content = self._handle(*request)
            except _Refused as refused:
                kind, content = 2, _error(*refused.args)
            except (TypeError, ValueError):
                kind, content = 2, _error(43, "Its fields do not fit.")
            if answered and echo != [0]:
                self._send([kind, *echo, content], sender)

        self._carry(arrive, delays)

    # The server.

    def _handle(self, number: int, *fields: Any) -> tuple[int, Any]:
        if self.version == "0.3.2" and number >= 18:
            if number == 26:  # It takes the angles for a pose, and goes somewhere else.
                return 1, self._enqueue("MoveJCommand", [LOWER, 0.0, 0.5, 1.0])
            if number != 18:
                raise _Refused(43, f"There is no command {number}.")
        elif answer := self._answer(number):
            return 4, answer
        elif number == 16:
            self.latched, self.disabled = False, self.disabled and self.version != "2"
        elif number in (17, 18):
            self.latched |= number == 17
            now = time.monotonic()
            self._jobs = deque(
                job for job in self._jobs if job.planned_at > now or job.name == "HomeCommand"
            )
            self._waypoint = self._angles
        elif number == 19:
            self._io[fields[0]] = fields[1]
        else:
            return 1, self._queued(number, *fields)
        return 1, None

    def _answer(self, number: int) -> list[Any] | None:
        angles, state = self._counted().tolist(), ("IDLE", "EXECUTING", "ERROR")[self._state]
        answers: dict[int, Callable[[], list[Any]]] = {
            1: lambda: [1, int(self.board == "real")],
            2: lambda: [2, self._pose(), angles, self._rates(), self._io, self._tool_state()],
            3: lambda: [3, angles],
            4: lambda: [4, self._pose()],
            5: lambda: [5, self._io],
            6: lambda: [6, [round(speed) for speed in self._speeds / STEP]],
            7: lambda: [7, self.tool, TOOLS],
            8: lambda: [8, [], self._executing, self._completed, "", self._queued_s()],
            9: lambda: [9, self._action, state, "", ""],
            11: lambda: [11, "TOPPRA"],
            13: lambda: [14, self._error],
            15: lambda: [17, *self._tcp],
            43: lambda: [12, *self._tool_state()],
            44: lambda: [16, self.board == "simulator"],
        }
        return answers[number]() if number in answers else None

    def _queued(self, number: int, *fields: Any) -> int:
        if number in (25, 26) and self.latched:
            raise _Refused(50)
        if number == 25:
            if self.homed and not (self.version == "2" and fields == (True,)):
                return self._enqueue("MoveJCommand", [HOME, 0.0, 0.5, 1.0])
            return self._enqueue("HomeCommand", [])
        if number == 26:
            return self._enqueue("MoveJCommand", self._checked_move(*fields))
        if number in (32, 42) and fields[0] not in TOOLS:
            raise _Refused(43, "There is no such tool.")
        if number in (32, 33):
            return self._enqueue("Select" if number == 32 else "Offset", list(fields))
        if number != 42:
            raise _Refused(43, f"There is no command {number}.")
        known = ("calibrate", "move") if fields[0] in ("SSG-48", "MSG") else ("open", "close")
        self._accepted, self._error, self.jammed = self._accepted + 1, None, fields[1] not in known
        self._tool_job = _Job(self._accepted, fields[1], 0.0, fields[2])
        return self._accepted

    def _checked_move(
        self,
        angles: list[float],
        duration: float = 0.0,
        speed: float = 0.0,
        accel: float = 1.0,
        blend: float = 0.0,
        relative: bool = False,
    ) -> list[Any]:
        target = np.array(angles, float).reshape(6)
        if (duration > 0) == (speed > 0) or speed > 1 or not 0 < accel <= 1:
            raise _Refused(43, "Give a duration or a speed, and fractions up to 1.")
        if not relative and not ((target >= LOWER) & (target <= UPPER)).all():
            raise _Refused(43, "A target is out of range.")
        return [target + relative * self._angles, duration, speed, accel]

    def _enqueue(self, name: str, request: list[Any]) -> int:
        self._accepted, self._error = self._accepted + 1, None
        self._jobs.append(_Job(self._accepted, name, time.monotonic() + self.planning_s, request))
        return self._accepted

    # The control loop and the board.

    def _tick(self, dt: float) -> None:
        if not self.jammed and self._io[4]:
            if self._tool_job:
                self._work_tool(self._tool_job, dt)
            if self._jobs and self._jobs[0].planned_at <= time.monotonic():
                self._work(self._jobs[0], dt)
        gap = self._waypoint - self._angles
        if self.disabled or self._silent_at or self.board == "none" or not gap.any():
            self._speeds = np.zeros(6)
            return
        share = self.board_speed * dt / np.abs(gap).max()
        self._speeds = min(share, 1) * gap / dt
        self._angles = self._waypoint if share >= 1 else self._angles + share * gap

    def _work(self, job: _Job, dt: float) -> None:
        if job.start is None:
            job.start, self._executing = self._angles, job.index
            if job.name == "MoveJCommand" and (self.predicts_collision or not self.homed):
                self._error, self._state = _error(54 if self.homed else 35), 2
                self._jobs.clear()
                return
            self._action, self._state = job.name, 1
            self._plan(job)
        job.elapsed += dt
        if job.name == "MoveJCommand":
            self._waypoint = job.start + _progress(job) * (job.request[0] - job.start)
        elif job.name == "HomeCommand" and self.board == "real":
            times, stations = [0, job.duration / 2, job.duration], [job.start, LOWER, HOME]
            self._waypoint = np.array(
                [np.interp(job.elapsed, times, joint) for joint in np.transpose(stations)]
            )
        if job.elapsed >= job.duration + _SETTLING_S * (job.name == "MoveJCommand"):
            self.homed |= job.name == "HomeCommand"
            self._completed, self._action, self._state = job.index, "", 0
            self._jobs.popleft()

    def _plan(self, job: _Job) -> None:
        if job.name == "MoveJCommand":
            target, duration, speed, accel = job.request
            way = (np.abs(target - job.start) / TOP_SPEED).max() + 1e-9
            peak = min(speed or 1.0, np.sqrt(3 * accel * way))
            job.ramp = peak / (3 * accel)
            job.duration = max(way / peak + job.ramp, duration)
        elif job.name == "HomeCommand":
            self.homed, job.duration = False, _HOMING_S if self.board == "real" else _SETTLING_S
        elif job.name == "Select":
            self.tool = job.request[0]
        else:
            self._tcp = [float(length) for length in job.request]

    def _work_tool(self, job: _Job, dt: float) -> None:
        job.elapsed, self._tool_used = job.elapsed + dt, True
        if job.name == "move":
            goal, self._current = min(job.request[0], self.jaws_blocked_at), float(job.request[2])
            reach = 2 * job.request[1] * dt
            self.closure = float(np.clip(goal, self.closure - reach, self.closure + reach))
            if self.closure != goal:
                return
        elif job.name == "calibrate":
            if job.elapsed < 2:
                return
        else:
            self._io[2], self.closure = int(job.name == "open"), float(job.name == "close")
        self._completed, self._tool_job = job.index, None

    # What it reports.

    def _counted(self) -> np.ndarray:
        return np.round(self._angles / STEP) * STEP

    def _rates(self) -> list[float]:
        return list(np.radians(self._speeds).tolist())

    def _queued_s(self) -> float:
        return float(sum(job.duration for job in self._jobs if job.name == "MoveJCommand"))

    def _pose(self) -> list[float]:
        """The flange in millimetres, from the Denavit-Hartenberg table."""
        right = np.pi / 2
        turns = self.q * (1, 1, -1, -1, -1, -1) + (0, -right, 0, 0, 0, 0)
        rows = [(110.5, 23.4207, -1), (0, 180, 2), (0, 43.5, -1), (-176.35, 0, 1), (0, 0, -1)]
        T = np.eye(4)
        for turn, (d, a, twist) in zip(turns, [*rows, (-37, 0, 0)], strict=True):
            c, s, ct, st = np.cos(turn), np.sin(turn), np.cos(twist * right), np.sin(twist * right)
            T = T @ [
                [c, -s * ct, s * st, a * c],
                [s, c * ct, -c * st, a * s],
                [0, st, ct, d],
                [0, 0, 0, 1],
            ]
        return list(T.ravel().tolist())

    def _tool_state(self) -> list[Any]:
        fitted, electric = self.tool != "NONE", self.tool in ("SSG-48", "MSG")
        state = [
            self.tool,
            3 if self.tool_fault else int(fitted),
            fitted and self._tool_used,
            fitted and not electric and bool(self._io[2]),
            self.tool_fault,
            [self.closure] * fitted,
            [self._current] * electric,
        ]
        return [*state, ""] if self.version == "2" else state

    def _status(self) -> list[Any]:
        items = [
            *(self._pose(), self._counted().tolist(), self._rates(), self._io),
            *(self._action, self._state, [1] * 12, [1] * 12, [1] * 12),
            *(self._executing, self._completed, "", self._error),
            *(len(self._jobs), self._queued_s(), "", self._tool_state(), 0.0),
            *(self.board == "simulator", False, [], 0, self._accepted, self.homed),
        ]
        if self.version != "2":
            return [3, *items]
        later = [not self.latched, 0, [self.homed] * 6, [], [], self.port, next(self._sequence)]
        return [3, 2, *items, *later, time.monotonic_ns()]


def _progress(job: _Job) -> float:
    """The share of the way, on a trapezoid of speed."""
    t, ramp, whole = min(job.elapsed, job.duration), job.ramp, job.duration
    edge = min(t, whole - t)
    covered = (edge**2 / (2 * ramp) if edge < ramp else edge - ramp / 2) / (whole - ramp)
    return covered if t < whole / 2 else 1 - covered
