"""The USB camera, through OpenCV's real buffers, on a stream whose frames show their time."""

import signal
import sys
import time

import cv2
import pytest
from arm_bench import StreamedCamera, taken_at
from commands import wait_until
from ros_graph import stamp

from benchmarks.nodes import ROOT, Process, node
from parol6_core.camera import Camera
from parol6_core.camera_file import read_lens
from parol6_core.errors import Refusal
from parol6_core.results import HandEyeResult, Intrinsics
from parol6_driver.usb import Exposures, UsbCamera

LENS = Camera(320, 240, 300.0, 300.0, 160.0, 120.0, (0.1, 0.0, 0.0, 0.0, 0.0))


@pytest.fixture
def stream():
    with StreamedCamera() as served:
        yield served


def let_frames_pile_up(stream, count=15):
    enough = stream.sent + count
    wait_until(lambda: stream.sent >= enough)


def result_with(lens, folder):
    result = HandEyeResult.read(ROOT / "test/format_1/hand_eye.yaml")
    result = result.model_copy(update={"intrinsics": lens and Intrinsics.of(lens)})
    (folder / "result.yaml").write_text(result.text())
    return folder / "result.yaml"


def test_plain_opencv_gives_a_picture_from_before_the_request(stream, monkeypatch):
    monkeypatch.setenv("OPENCV_FFMPEG_LOGLEVEL", "-8")  # The first capture sets it for good.
    capture = cv2.VideoCapture(stream.url)
    let_frames_pile_up(stream)
    asked = time.time_ns()
    assert taken_at(capture.read()[1]) < asked
    capture.release()


def test_a_photo_is_exposed_after_the_request_and_not_before_its_stamp(stream):
    with UsbCamera(stream.url, LENS) as camera:
        for pause in (0, 15, 0):
            let_frames_pile_up(stream, pause)
            asked = time.time_ns()
            photo = camera.grab()
            assert asked <= photo.stamp <= taken_at(photo.color)
    assert photo.camera == LENS
    assert photo.color[100, 100] == pytest.approx((255, 0, 0), abs=5)


def test_a_process_that_was_held_up_does_not_take_its_backlog_for_new(stream):
    program = f"""
import os, signal, sys, time
sys.path.insert(0, "test")
from arm_bench import taken_at
from parol6_driver.usb import UsbCamera
with UsbCamera("{stream.url}") as camera:
    print("held", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    asked = time.time_ns()
    assert taken_at(camera.grab().color) >= asked
"""
    process = Process(sys.executable, "-c", program)
    wait_until(lambda: process.output)
    let_frames_pile_up(stream, 40)
    wait_until(lambda: process.popen.send_signal(signal.SIGCONT) or not process.running)
    assert process.wait() == 0, process.output
    process.close()


def test_the_drivers_own_times_are_used_only_when_they_are_on_our_clock():
    exposures = Exposures()
    assert exposures.earliest(1000.01, True, 1000.00) is None
    assert exposures.earliest(1000.90, False, 1000.04) == pytest.approx(999.96)
    assert [exposures.earliest(1001, False, t) for t in (0.04, 0.08)] == [None, None]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"camera": Camera(640, 480, 600, 600, 320, 240)}, "320 x 240.*calibration is for 640"),
        ({"size": (1280, 720)}, "320 x 240 pixels, not 1280 x 720"),
        ({"camera": LENS, "size": (640, 480)}, "640 x 480.*calibration is for 320"),
    ],
)
def test_another_size_is_refused(stream, options, words):
    with pytest.raises(Refusal, match=words):
        UsbCamera(stream.url, **options)


def test_missing_unusable_and_unplugged_cameras_are_refused_without_noise(stream, tmp_path, capfd):
    with pytest.raises(Refusal, match="There is no camera"):
        UsbCamera(str(tmp_path / "video0"))
    with pytest.raises(Refusal, match="busy, or not a camera"):
        UsbCamera("/dev/null")
    with UsbCamera(stream.url) as camera:
        stream.unplug()
        with pytest.raises(Refusal, match="stopped giving pictures"):
            camera.grab()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("obeys", [True, False])
def test_autofocus_is_switched_off_or_the_camera_refused(stream, monkeypatch, obeys):
    opened, focus = cv2.VideoCapture, {cv2.CAP_PROP_AUTOFOCUS: 1}

    class Focusing:
        def __init__(self, *arguments):
            self._real = opened(*arguments)

        def __getattr__(self, name):
            return getattr(self._real, name)

        def set(self, key, value):
            focus[key] = value if obeys else 1

        def get(self, key):
            return focus.get(key, 0)

    monkeypatch.setattr(cv2, "VideoCapture", Focusing)
    if obeys:
        UsbCamera(stream.url).close()
        assert focus[cv2.CAP_PROP_AUTOFOCUS] == 0
    else:
        with pytest.raises(Refusal, match="autofocus"):
            UsbCamera(stream.url)


def test_the_lens_comes_from_a_result_or_a_camera_file(tmp_path):
    assert read_lens(result_with(LENS, tmp_path)) == LENS
    assert read_lens(result_with(None, tmp_path)) is None
    assert read_lens(ROOT / "test/format_1/generated/cam1.yaml").fx > 0


@pytest.mark.parametrize("lens", [LENS, None], ids=["lens", "no lens"])
def test_the_node_stamps_no_later_than_the_exposure(stream, started, observer, tmp_path, lens):
    from cv_bridge import CvBridge
    from sensor_msgs.msg import CameraInfo, Image

    images = observer.watch(Image, "/cam1/image_raw")
    infos = observer.watch(CameraInfo, "/cam1/camera_info")
    process = started(node("camera_node", device=stream.url, camera=result_with(lens, tmp_path)))
    observer.until(lambda: len(images) >= 5 and (infos or not lens))
    stamps = [stamp(image.header) for image in images]
    assert stamps == sorted(set(stamps))
    for image in images:
        assert stamp(image.header) <= taken_at(CvBridge().imgmsg_to_cv2(image))
    if lens:
        assert list(infos[0].k) == lens.K.ravel().tolist()
        assert infos[0].header.frame_id == "cam1_optical_frame"
        assert stamp(infos[0].header) > 0
    else:
        assert observer.node.count_publishers("/cam1/camera_info") == 0
    stream.unplug()
    assert process.wait() == 1
    assert "stopped giving pictures" in process.output
