"""The package as colcon builds it, its launch files, and `parol6 doctor`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from commands import contents, parol6, rows, wait_until

from benchmarks.nodes import ROOT, Process, devices
from parol6_core.files import packaged
from parol6_core.rviz import rviz_config
from parol6_sim.config import image_topics


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """The start of a command line that runs inside a freshly built workspace."""
    if not shutil.which("colcon"):
        pytest.skip("needs colcon")
    folder = tmp_path_factory.mktemp("workspace")
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "dataset_*", "build")
    shutil.copytree(ROOT, folder / "src/parol6_sim", symlinks=True, ignore=unwanted)
    subprocess.run(["colcon", "build"], cwd=folder, check=True, capture_output=True)
    script = 'cd "$0" && . install/local_setup.bash && exec "$@"'
    return folder, ["bash", "-c", script, folder]


@pytest.fixture
def launch(started, request):
    if not shutil.which("ros2"):
        pytest.skip("needs the ros2 command, which is on no package index")
    inside = request.getfixturevalue("workspace")[1]
    return lambda *words: started(Process(*inside, "ros2", "launch", "parol6_sim", *words))


def test_the_colcon_build_has_the_command_the_nodes_and_their_data(
    workspace, started, tmp_path, small_dataset
):
    folder, inside = workspace
    prefix = folder / "install/parol6_sim"
    where = subprocess.check_output(
        [*inside, "python3", "-c", "import parol6_core as c; print(c.__file__)"], text=True
    )
    assert where.startswith(str(prefix))
    launches = {path.name.split(".")[0] for path in prefix.glob("share/parol6_sim/launch/*.py")}
    assert launches == {"calibrate", "capture", "generate", "pick", "replay", "teleop", "view"}
    for source in ROOT.glob("parol6_*/**/templates/*"):
        assert (Path(where).parents[1] / source.relative_to(ROOT)).is_file()
    for script, settings in (
        ("sim_node", ["samples:=12", "seed:=3", "labels:='depth,mask'"]),
        ("capture_node", [f"out:={tmp_path}"]),
    ):
        options = [word for setting in ["mode:=generate", *settings] for word in ("-p", setting)]
        last = started(Process(*inside, prefix / "lib/parol6_sim" / script, "--ros-args", *options))
    assert last.wait() == 0
    assert contents(small_dataset).items() <= contents(tmp_path).items()
    subprocess.run([*inside, prefix / "bin/parol6", "verify", tmp_path], check=True)


def test_generate_launch_ends_by_itself_or_fails_with_the_message(launch, tmp_path, small_dataset):
    out = tmp_path / "a: b's $HOME"
    run = launch(
        "generate.launch.py", f"out:={out}", "samples:=12", "seed:=3", "labels:=depth,mask"
    )
    assert run.wait() == 0
    assert "replay.launch.py" in run.output
    assert "ERROR" not in run.output
    assert contents(small_dataset).items() <= contents(out).items()
    for argument, words in (("seed:=4", "another configuration"), ("samples:=many", "'many'")):
        run = launch("generate.launch.py", f"out:={out}", argument)
        assert run.wait() == 1
        assert words in run.output


@pytest.mark.parametrize("source", ["devices", "view"])
def test_capture_launch_records_until_ctrl_c(launch, started, tmp_path, source):
    started(devices("--cameras", 3)) if source == "devices" else launch(
        "view.launch.py", "rviz:=false"
    )
    run = launch("capture.launch.py", f"out:={tmp_path}")
    wait_until(lambda: rows(tmp_path))
    assert run.stop() == 0
    assert f"holds {len(rows(tmp_path))} samples" in run.output


def test_calibrate_launch_starts_the_cell_and_the_node_or_refuses(launch, observer, tmp_path):
    run = launch("calibrate.launch.py", f"out:={tmp_path}", "mode:=eye_in_hand", "rviz:=false")
    observer.until(lambda: observer.call("hand_eye/add", "parol6_calibration").success)
    assert run.stop() == 0
    assert {"session.yaml", "truth.yaml"} <= contents(tmp_path).keys()
    run = launch("calibrate.launch.py", "robot:=parol6", "rviz:=false")
    assert run.wait() == 1
    assert "needs cell:=FILE" in run.output


def test_pick_launch_calibrates_the_bench_and_picks_or_refuses(launch, observer):
    run = launch("pick.launch.py", "objects:=1", "rviz:=false")
    wait_until(lambda: "Ready." in run.output and "Live." in run.output, timeout=300)
    observer.until(lambda: observer.call("detect", "parol6_pick").success)
    assert observer.call("pick", "parol6_pick").success
    observer.until(lambda: "In the bin, 1 of 1" in run.output)
    assert run.stop() == 0
    run = launch("pick.launch.py", "robot:=parol6", "rviz:=false")
    assert run.wait() == 1
    assert "needs calibration:=FILE" in run.output


def test_teleop_launch_records_or_refuses(launch, tmp_path):
    run = launch("teleop.launch.py", f"record:={tmp_path}", "rviz:=false")
    wait_until(lambda: rows(tmp_path) and "Start the leader" in run.output)
    assert run.stop() == 0
    assert "Traceback" not in run.output
    run = launch("teleop.launch.py", "robot:=parol6", "hold:=false", "rviz:=false")
    assert run.wait() == 1
    assert "only while a control is held" in run.output


def test_the_rviz_file_shows_the_default_cameras_and_adapts_to_others():
    assert rviz_config(image_topics("default")) == yaml.safe_load(
        packaged("config/view.rviz").read_text()
    )
    displays = rviz_config(["/wrist/image"])["Visualization Manager"]["Displays"]
    assert [d["Topic"]["Value"] for d in displays if "Topic" in d] == ["/wrist/image"]
    markers = rviz_config([], ["/markers"])["Visualization Manager"]["Displays"][-1]
    assert markers["Class"] == "rviz_default_plugins/MarkerArray"
    assert markers["Topic"]["Durability Policy"] == "Transient Local"


def test_doctor_passes_here():
    result = parol6("doctor")
    assert result.returncode == 0, result.stdout
    assert "parol6 meshes fetch" in result.stdout
    examples = Path(result.stdout.rpartition("The files to copy are in ")[2].strip())
    assert (examples / "cell_tcp.yaml").is_file()


def test_a_cache_that_cannot_be_written_is_refused_with_the_fix(tmp_path):
    (tmp_path / "file").touch()
    nowhere = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")}
    result = parol6("generate", "--out", tmp_path / "data", env=nowhere)
    assert result.returncode == 1
    assert "export XDG_CACHE_HOME=" in result.stderr


@pytest.mark.parametrize(
    ("module", "source", "words"),
    [
        ("cv2", "__version__ = '4.6.0'", "fail  OpenCV: 4.6.0"),
        ("numpy", "__version__ = '2.2.0'", "pip install 'numpy<2'"),
        ("pybullet", "isNumpyEnabled = lambda: 0", "Built without NumPy"),
        ("cv_bridge", "import os; os.abort()", "fail  cv_bridge"),
    ],
)
def test_doctor_names_the_fix_for_a_broken_library(tmp_path, request, module, source, words):
    if module == "cv_bridge":
        request.getfixturevalue("ros")
    (tmp_path / f"{module}.py").write_text(source)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    result = parol6("doctor", env=os.environ | {"PYTHONPATH": path, "ROS_DISTRO": "jazzy"})
    assert "Run: " in next(line for line in result.stdout.splitlines() if words in line)
    assert "Traceback" not in result.stdout + result.stderr
