import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from ros_graph import Observer

from benchmarks import nodes
from parol6_core.arm.body import load_body
from parol6_sim import generate

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would every process that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With two processes, one has all tests of ROS, so that no two share a domain."""
    for item in items:
        group = "ros" if "ros" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the user's installed meshes and cache out of the tests, and the tests out of them."""
    home = tmp_path_factory.mktemp("home")
    os.environ["XDG_DATA_HOME"] = str(home / "data")
    os.environ["XDG_CACHE_HOME"] = str(home / "cache")


@pytest.fixture(scope="session")
def description():
    """The maker's ROS package."""
    folder = SHARED / "parol6-description"
    if not folder.is_dir():
        pytest.skip("needs the maker's URDF and meshes in ../shared/data/parol6-description")
    return folder


@pytest.fixture(scope="session")
def builtin():
    return load_body("builtin")


@pytest.fixture(scope="session")
def cad(description):
    return load_body(description)


@pytest.fixture(scope="session", params=["builtin", "cad"])
def body(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def small_dataset(tmp_path_factory):
    """Twelve samples with every label. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("small") / "dataset"
    generate(folder, samples=12, seed=3, labels="depth,mask")
    return folder


@pytest.fixture(scope="session")
def ros(private_home, tmp_path_factory):
    for module in ("rclpy", "tf2_msgs", "cv_bridge"):
        pytest.importorskip(module, reason=f"needs ROS 2's {module}, which `make test` installs")
    nodes.isolate()
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))


@pytest.fixture
def started(ros):
    """Takes a process, and ends it with the test. Each test has a DDS domain of its own."""
    nodes.next_domain()
    processes = []
    yield lambda process: processes.append(process) or process
    for process in processes:
        print(process.output)
        process.close()


@pytest.fixture
def observer(started):
    watcher = Observer()
    yield watcher
    watcher.close()


@pytest.fixture(scope="session")
def calibration_data():
    if not (SHARED / "calibration").is_dir():
        pytest.skip("needs the real sessions in ../shared/data/calibration")
    return SHARED / "calibration"


@pytest.fixture(scope="session")
def solved(private_home, tmp_path_factory):
    """For a mode, the folder of a simulated session and its hand_eye.yaml. Do not change it."""
    from calibrated_cell import calibrate

    root = tmp_path_factory.mktemp("solved")

    def folder(mode="eye_to_hand"):
        if not (root / mode).exists():
            calibrate(root / mode, mode)
        return root / mode

    return folder
