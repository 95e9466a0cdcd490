"""Shards, JPEG, and a Dask cluster on loopback."""

import io
import itertools
import multiprocessing
import os
import pickle
import resource
import shutil
import signal
import socket
import sys
from contextlib import closing
from pathlib import Path

import distributed
import h5py
import numpy as np
import psutil
import pytest
from commands import assert_refused, contents, parol6, rows, start, wait_until
from PIL import Image

from benchmarks.loopback import LoopbackCluster
from parol6_capture import png, shards
from parol6_capture.jpeg import JpegEncoder, inspect_jpeg
from parol6_capture.layout import MAX_SAMPLES
from parol6_capture.reader import open_dataset
from parol6_capture.staging import Staging
from parol6_capture.verification.files import check_files
from parol6_core.errors import Refusal
from parol6_sim import generate, remote
from parol6_sim.config import load_config
from parol6_sim.jobs import Job, Maker
from parol6_sim.recipe import prepare
from parol6_sim.stages import Studio

SMALL = {"camera": {"width": 64, "height": 48}, "labels": ["depth", "mask"], "samples": 600}
PACKED = SMALL | {"store": "hdf5", "color": "jpeg"}
FOLDERS = [f"cam{n}{kind}" for n in (1, 2, 3) for kind in ("", "_depth", "_mask")]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("plain"), SMALL, workers=1).folder


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("packed"), PACKED, workers=1).folder


@pytest.fixture
def packed_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "packed.yaml"
    path.write_text(str(PACKED))
    return path


def findings(folder):
    return {check.name: check for check in check_files(open_dataset(folder))}


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def test_shards_read_with_h5py_and_pillow_alone(packed, plain):
    seen = 0
    for path in sorted(packed.glob("shards/*.h5")):
        with h5py.File(path) as shard:
            assert sorted(shard) == sorted(FOLDERS)
            assert min(shard["cam2"]) == f"sample_{int(path.stem[6:]):05d}.jpg"
            seen += len(shard["cam2"])
    assert seen == len(rows(packed)) == 600
    with h5py.File(packed / "shards/shard_000592.h5") as shard:
        color = Image.open(io.BytesIO(shard["cam2"][rows(packed)[599]["img2"]][()]))
        depth = shard["cam2_depth/sample_00599.png"][()].tobytes()
    assert depth == (plain / "cam2_depth/sample_00599.png").read_bytes()
    exact = np.asarray(Image.open(plain / "cam2/sample_00599.png"), float)
    assert color.format == "JPEG"
    assert np.abs(np.asarray(color) - exact).mean() < 2
    table = (packed / "datos_completos.csv").read_text()
    assert table.replace(".jpg", ".png") == (plain / "datos_completos.csv").read_text()


def test_shards_pass_verify(packed, tmp_path):
    result = parol6("verify", packed, "--report", tmp_path / "report.html")
    assert result.returncode == 0, result.stdout
    assert "All 5,400 images" in result.stdout
    assert "Other files" not in result.stdout


@pytest.mark.parametrize("most", [1, 4, 64, 256])
def test_shards_cover_each_sample_once_and_a_short_run_has_many(most):
    spans = list(shards.shards_of(20_001, most))
    assert [sample for span in spans for sample in span] == list(range(20_001))
    assert all(shards.shard_of(span[-1], most).start == span.start for span in spans)
    assert max(map(len, spans)) == most
    assert len(list(shards.shards_of(128, most))) >= 16
    assert len(list(shards.shards_of(MAX_SAMPLES, 256))) < 4200


def _masks(dataset):
    return [int(dataset.image(row, 1, "mask").sum()) for row in range(0, 600, 7)]


def test_the_reader_keeps_few_shards_open_and_survives_fork_and_pickle(packed, plain):
    dataset, expected = open_dataset(packed), _masks(open_dataset(plain))
    assert _masks(dataset) == expected
    opened = [file for file in psutil.Process().open_files() if str(packed) in file.path]
    assert 0 < len(opened) <= shards.MAX_OPEN
    assert _masks(pickle.loads(pickle.dumps(dataset))) == expected
    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=lambda: sys.exit(_masks(dataset) != expected)) for _ in "ab"]
    for child in children:
        child.start()
    assert _masks(dataset) == expected
    for child in children:
        child.join()
        assert child.exitcode == 0


def test_shards_keep_their_bytes_through_extension_and_a_kill(tmp_path, packed, packed_file):
    generate(tmp_path, PACKED, samples=13, workers=3)
    run = start("generate", "--out", tmp_path, "--config", packed_file, "--workers", 2)
    wait_until(lambda: len(rows(tmp_path)) > 50)
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    whole = contents(packed)
    assert all(whole[name] == own for name, own in contents(tmp_path).items() if ".h5" in name)
    generate(tmp_path, PACKED, workers=2)
    assert contents(tmp_path) == whole
    assert generate(tmp_path, PACKED, samples=5).made == 0
    assert contents(tmp_path) == whole
    assert not list(tmp_path.glob(".*"))


def test_lost_and_damaged_shards_are_named_and_made_again(tmp_path):
    generate(tmp_path, PACKED, samples=52, workers=1)
    whole, files = contents(tmp_path), sorted(tmp_path.glob("shards/*"))
    files[0].unlink()
    files[1].write_bytes(files[1].read_bytes()[:-100])
    flip(files[2], files[2].read_bytes().index(b"\xff\xda\x00\x0c") + 50)
    flip(files[3], files[3].read_bytes().index(b"sample_00025") + 11)
    shutil.copy(files[5], files[4])
    files[6].write_bytes(b"")
    intact, found = files[5].stat().st_mtime_ns, findings(tmp_path)["Files"]
    assert found.status == "fail"
    assert all(path.name in found.detail for path in files[:3])
    dataset = open_dataset(tmp_path)
    assert [dataset.image(row, 0) is None for row in (0, 8, 16, 17, 32)] == [1, 1, 1, 0, 1]
    assert generate(tmp_path, PACKED, samples=52, workers=1).made == 44
    assert contents(tmp_path) == whole
    assert files[5].stat().st_mtime_ns == intact


def test_a_full_disk_leaves_the_shard_that_was_being_extended(tmp_path, packed_file):
    generate(tmp_path, PACKED, samples=2)
    shard = (tmp_path / "shards/shard_000000.h5").read_bytes()

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(shard), len(shard)))

    options = "--out", tmp_path, "--config", packed_file, "--workers", 1
    assert_refused(parol6("generate", *options, preexec_fn=fill), "shard_000000.h5", "free space")
    assert [path.read_bytes() for path in tmp_path.glob("shards/*")] == [shard]
    assert len(rows(tmp_path)) == 2


def test_jpeg_files_resume_and_a_cut_one_is_found(tmp_path, packed):
    config = SMALL | {"color": "JPEG", "samples": 5}
    generate(tmp_path, config, samples=3)
    (tmp_path / "cam1/sample_00001.jpg").unlink()
    assert generate(tmp_path, config).made == 3
    assert [check.status for check in findings(tmp_path).values()] == ["pass"]
    ours, theirs = open_dataset(tmp_path), open_dataset(packed)
    assert all(ours.encoded(1, stream) == theirs.encoded(1, stream) for stream in ours.streams)
    path = tmp_path / "cam3/sample_00004.jpg"
    path.write_bytes(path.read_bytes()[:-40])
    assert "cam3/sample_00004.jpg is damaged" in findings(tmp_path)["Files"].detail
    assert ours.image(4, 2) is None


def test_a_jpeg_cut_anywhere_is_told_from_a_whole_one():
    image, theirs = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8), io.BytesIO()
    Image.fromarray(image).save(theirs, "JPEG", progressive=True)
    for content in (JpegEncoder(80).encode(image), theirs.getvalue()):
        assert inspect_jpeg(content) == (24, 16, 8, 2)
        assert not any(inspect_jpeg(content[:end]) for end in range(len(content)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"store": "files"}, "store hdf5, not files"),
        ({"color": "png"}, "color jpeg, not png"),
        ({"jpeg_quality": 50}, "jpeg_quality 95, not 50"),
        ({"store": "zip"}, "'files' or 'hdf5'"),
    ],
)
def test_another_storage_is_refused(packed, change, words):
    with pytest.raises(Refusal, match=words):
        generate(packed, PACKED | change)


def test_too_little_disk_for_shards_is_refused(tmp_path, monkeypatch):
    real = os.statvfs(tmp_path)
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result((*real[:4], 500, *real[5:])))
    with pytest.raises(Refusal, match="600 more need about"):
        generate(tmp_path / "out", PACKED)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("module", "options"), [("h5py", {"store": "hdf5"}), ("distributed", {"scheduler": ""})]
)
def test_an_absent_extra_is_refused_with_its_command(tmp_path, monkeypatch, module, options):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Refusal, match=f"pip install {module}"):
        generate(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("setting", [{"store": "hdf5"}, {"color": "jpeg"}])
def test_the_nodes_refuse_other_storage(setting):
    with pytest.raises(Refusal, match="only PNG files"):
        Studio(prepare(load_config(setting)))


@pytest.fixture(scope="module")
def cluster(private_home, tmp_path_factory):
    with closing(LoopbackCluster(tmp_path_factory.mktemp("dask"))) as cluster:
        cluster.workers = [cluster.add_worker(), cluster.add_worker(threads=3)]
        cluster.addresses = [worker.stdout.readline().strip() for worker in cluster.workers]
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        yield client


def test_a_cluster_gives_the_local_bytes_and_keeps_few_tasks(cluster, client, tmp_path, packed):
    def count_tasks(*_):
        tasks.append(client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))

    tasks = []
    generate(tmp_path, PACKED, samples=21)
    (tmp_path / "shards/shard_000008.h5").unlink()
    assert generate(tmp_path, PACKED, scheduler=cluster.address, progress=count_tasks).made == 587
    assert contents(tmp_path) == contents(packed)
    assert max(tasks) < 20 < len(tasks)


def test_a_cluster_follows_relative_paths_and_randomises_alike(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    Image.effect_mandelbrot((80, 60), (-2, -1, 1, 1), 30).save("photos/a.png")
    config = {"preset": "randomized", "camera": SMALL["camera"], "photos": "photos", "samples": 70}
    generate("local", config, workers=1)
    generate("remote", config, scheduler=cluster.address)
    assert contents(Path("remote")) == contents(Path("local"))


def test_ctrl_c_stops_a_cluster_run_for_good(cluster, client, tmp_path, packed_file):
    options = "--config", packed_file, "--samples", 20_000, "--scheduler", cluster.address
    run = start("generate", "--out", tmp_path, *options)
    wait_until(lambda: rows(tmp_path) or run.poll() is not None)
    run.send_signal(signal.SIGINT)
    assert run.communicate(timeout=60)[1] == "Stopped. The same command resumes.\n"
    assert run.returncode == 130
    left = contents(tmp_path)
    wait_until(
        lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values())
    )
    assert contents(tmp_path) == left
    assert [check.status for check in findings(tmp_path).values()] == ["pass"]


def test_a_worker_killed_midway_changes_no_byte(cluster, client, tmp_path, plain):
    def kill_while_writing():
        encode, calls = png.PngEncoder.encode, itertools.count()

        def fatal(*arguments):
            if next(calls) == 100:
                os.kill(os.getpid(), signal.SIGKILL)
            return encode(*arguments)

        png.PngEncoder.encode = fatal

    client.run(kill_while_writing, workers=[cluster.addresses[0]])
    generate(tmp_path, SMALL, scheduler=cluster.address)
    assert cluster.workers[0].wait(60) == -signal.SIGKILL
    assert contents(tmp_path) == contents(plain)
    assert not list(tmp_path.glob(".*"))


def test_a_lost_scheduler_is_refused_and_the_work_kept(cluster, tmp_path):
    """It ends the cluster, so it comes after the others that use it."""

    def kill(done, _):
        if done:
            cluster.scheduler.kill()

    with pytest.raises(Refusal, match="Lost the scheduler"):
        generate(tmp_path, PACKED, scheduler=cluster.address, wait=3, progress=kill)
    assert [check.status for check in findings(tmp_path).values()] == ["pass"]


def test_no_scheduler_and_no_workers_are_refused_before_any_writing(tmp_path):
    out = tmp_path / "out"
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*silent.getsockname())
        result = parol6("generate", "--out", out, "--scheduler", address, "--wait", 0.2)
    assert_refused(result, "No Dask scheduler", address)
    with closing(LoopbackCluster(tmp_path)) as empty, pytest.raises(Refusal, match="no workers"):
        generate(out, SMALL, scheduler=empty.address, wait=3)
    assert not out.exists()


@pytest.mark.parametrize("config", [SMALL, PACKED])
def test_a_worker_that_wakes_after_its_run_or_lacks_the_folder_writes_nothing(tmp_path, config):
    generate(tmp_path, config, samples=8, seed=1)
    whole, staging = contents(tmp_path), Staging(tmp_path).open()
    recipe = prepare(load_config(config))
    order, late = remote.order_of(recipe, staging), Maker(recipe, tmp_path, staging)
    generate(tmp_path, config, samples=8, seed=1)
    for work in (late, lambda job: remote.work(order, job)):
        with pytest.raises(Refusal, match="every worker sees"):
            work(Job(range(8), 0))
    assert contents(tmp_path) == whole


def test_a_worker_with_other_versions_or_photographs_is_refused(tmp_path, monkeypatch):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    recipe = prepare(load_config(SMALL | {"randomize": ["surroundings"], "photos": tmp_path}))
    order = remote.order_of(recipe, Staging(tmp_path))
    Image.new("RGB", (8, 8)).save(tmp_path / "b.png")
    with pytest.raises(Refusal, match="another dataset, with photos_sha256"):
        remote.rehearse(order)
    monkeypatch.setattr(np, "__version__", "1.0")
    with pytest.raises(Refusal, match=r"runs numpy 1\.0"):
        remote.rehearse(order)
