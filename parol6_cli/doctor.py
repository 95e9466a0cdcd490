"""`parol6 doctor`"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from typer import Exit

from parol6_core.findings import Check

_PIP_LIBRARIES = (
    "PIL",
    "isal",
    "jinja2",
    "matplotlib",
    "msgpack",
    "numba",
    "platformdirs",
    "pooch",
    "rich",
    "rosbags",
    "scipy",
    "trimesh",
    "viser",
    "yaml",
)
_EXTRAS = {
    "h5py": "--store hdf5",
    "distributed": "--scheduler",
    "serial": "a leader arm",
    "torch": "--classes",
    "transformers": "--classes",
}
_BRIDGE = """
import numpy, cv_bridge
image = numpy.arange(12, dtype="uint8").reshape(2, 2, 3)
bridge = cv_bridge.CvBridge()
assert (bridge.imgmsg_to_cv2(bridge.cv2_to_imgmsg(image, "rgb8"), "rgb8") == image).all()
"""
_REINSTALL = "Run: pip install PATH_TO_PAROL6_SIM"


def doctor() -> None:
    """Check the installation, and name the fix for each fault."""
    failed = False
    for check in (*_libraries(), _pybullet(), _extras(), *_ros(), _meshes(), _examples()):
        print(check)
        failed |= check.status == "fail"
    if failed:
        raise Exit(1)


def _try(code: str) -> tuple[bool, str]:
    """Whether code runs, and its last line. A mismatched library may crash its whole process."""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    lines = (run.stderr if run.returncode else run.stdout).strip().splitlines()
    return run.returncode == 0, lines[-1] if lines else f"it ended with status {run.returncode}"


def _version(module: str) -> tuple[tuple[int, ...], str]:
    works, text = _try(f"import {module}; print({module}.__version__)")
    return tuple(int(part) for part in text.split(".")[:2]) if works else (), text


def _libraries() -> Iterator[Check]:
    works, text = _try(f"import {', '.join(_PIP_LIBRARIES)}; from pydantic import model_validator")
    yield (
        Check("Libraries", "pass", "All import.")
        if works
        else Check("Libraries", "fail", f"{text}. {_REINSTALL}")
    )
    (numpy, numpy_text), (opencv, opencv_text) = _version("numpy"), _version("cv2")
    # A distro's cv_bridge is compiled against its own NumPy and against OpenCV 4.
    distro = os.environ.get("ROS_DISTRO", "")
    if not numpy:
        yield Check("NumPy", "fail", f"{numpy_text}. {_REINSTALL}")
    elif numpy >= (2,) and distro in ("humble", "iron", "jazzy", "kilted"):
        fix = "Run: pip install 'numpy<2' 'opencv-python-headless<4.12'"
        yield Check("NumPy", "fail", f"{numpy_text} breaks the cv_bridge of {distro}. {fix}")
    else:
        yield Check("NumPy", "pass", numpy_text)
    if opencv < (4, 8) or (distro and opencv >= (5,)):
        pin = " 'numpy<2'" if numpy < (2,) else ""
        fix = f"Run: pip install 'opencv-python-headless>=4.8,<5'{pin}"
        yield Check(
            "OpenCV", "fail", f"{opencv_text}; it must be 4.8 or later, and below 5 with ROS. {fix}"
        )
    else:
        yield Check("OpenCV", "pass", opencv_text)


def _pybullet() -> Check:
    works, text = _try("import pybullet; print(pybullet.isNumpyEnabled())")
    if works and text == "1":
        return Check("PyBullet", "pass", "Built with NumPy.")
    fix = (
        "Run: pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation "
        "--no-binary pybullet pybullet"
    )
    if works:
        return Check("PyBullet", "note", f"Built without NumPy, so its renderer is slower. {fix}")
    return Check("PyBullet", "fail", f"{text}. {fix}")


def _extras() -> Check:
    absent = [module for module in _EXTRAS if find_spec(module) is None]
    if not absent:
        return Check("Extras", "pass", "All are installed.")
    uses = ", ".join(dict.fromkeys(_EXTRAS[module] for module in absent))
    packages = " ".join(absent).replace("serial", "pyserial")
    return Check("Extras", "note", f"Only for {uses}, run: pip install {packages}")


def _ros() -> Iterator[Check]:
    source = "Run: source /opt/ros/jazzy/setup.bash"
    if find_spec("rclpy") is None:
        yield Check("ROS", "note", f"Not found. Only the nodes and launch files need it. {source}")
        return
    works, text = _try(
        "import rclpy.node, diagnostic_msgs.msg, std_srvs.srv, tf2_msgs.msg, trajectory_msgs.msg"
    )
    rosdep = "In the workspace, run: rosdep install --from-paths src --ignore-src"
    yield (
        Check("ROS", "pass", f"{os.environ.get('ROS_DISTRO', 'rclpy')} works.")
        if works
        else Check("ROS", "fail", f"{text}. {rosdep}")
    )
    works, text = _try(_BRIDGE)
    fix = (
        "Run: pip install 'numpy<2' 'opencv-python-headless>=4.8,<5'"
        if find_spec("cv_bridge")
        else rosdep
    )
    yield (
        Check("cv_bridge", "pass", "Converts images.")
        if works
        else Check("cv_bridge", "fail", f"{text}. {fix}")
    )
    if not shutil.which("ros2"):
        yield Check("Launch files", "note", f"The ros2 command is not on PATH. {source}")
        return
    built = "Run: colcon build && source install/setup.bash"
    yield _package("parol6_sim", "Launch files", built)
    yield _package("rviz2", "RViz", rosdep)


def _package(package: str, name: str, fix: str) -> Check:
    works, text = _try(f"import ament_index_python as a; print(a.get_package_prefix('{package}'))")
    if works:
        return Check(name, "pass", f"In {text}.")
    return Check(name, "note", f"ROS does not find {package}. {fix}")


def _meshes() -> Check:
    works, text = _try(
        "from parol6_core.arm.body import load_body;"
        "body = load_body(); body.meshes; print(body.geometry)"
    )
    if not works:
        fix = "" if "Run: " in text else " Run: parol6 meshes fetch"
        return Check("Meshes", "fail", f"{text.partition('Refusal: ')[2] or text}{fix}")
    if text == "builtin":
        return Check(
            "Meshes", "note", "The built-in body is used. For the CAD, run: parol6 meshes fetch"
        )
    return Check("Meshes", "pass", f"Installed ({text}).")


def _examples() -> Check:
    from parol6_core.files import packaged

    return Check("Examples", "note", f"The files to copy are in {packaged('config').resolve()}")
