"""Our nodes as processes of their own, on this machine alone."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def isolate() -> None:
    """Keep DDS on loopback, in a domain that another run is unlikely to share."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def next_domain() -> None:
    """Leave behind the nodes that were killed, which linger in their domain's graph."""
    os.environ["ROS_DOMAIN_ID"] = str(20 + (int(os.environ["ROS_DOMAIN_ID"]) - 19) % 80)


class Process:
    def __init__(self, *command: object) -> None:
        handle, name = tempfile.mkstemp(prefix="parol6-", suffix=".log")
        self._log = Path(name)
        self.popen = subprocess.Popen(
            list(map(str, command)), stdout=handle, stderr=handle, cwd=ROOT, start_new_session=True
        )
        os.close(handle)
        self.peak_mb = 0.0

    @property
    def output(self) -> str:
        return self._log.read_text()

    @property
    def running(self) -> bool:
        """Also samples the peak memory, which is gone once the process has ended."""
        if self.popen.poll() is not None:
            return False
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        if "VmHWM:" in status:
            self.peak_mb = int(status.split("VmHWM:")[1].split()[0]) / 1024
        return True

    def wait(self, timeout: float = 120) -> int:
        return self.popen.wait(timeout)

    def stop(self, number: int = signal.SIGINT) -> int:
        if self.running:
            os.killpg(self.popen.pid, number)
            self.popen.send_signal(signal.SIGCONT)  # In case it was paused.
        return self.wait()

    def close(self) -> None:
        self.stop()
        self._log.unlink()


def node(script: str, **parameters: object) -> Process:
    """As `ros2 run` starts it."""
    texts = {k: json.dumps(str(v) if isinstance(v, Path) else v) for k, v in parameters.items()}
    options = [word for key, text in texts.items() for word in ("-p", f"{key}:={text}")]
    return Process(sys.executable, ROOT / "scripts" / script, "--ros-args", *options)


def devices(*options: object) -> Process:
    return Process(sys.executable, "-m", "benchmarks.devices", *options)


def frames_sent(process: Process) -> dict[str, int]:
    assert process.wait(timeout=600) == 0, process.output
    return json.loads(process.output.splitlines()[-1])
