"""Run `parol6` as users do, and look at what it leaves."""

import csv
import hashlib
import subprocess
import sys
import time

PAROL6 = [sys.executable, "-m", "parol6_cli"]


def parol6(*arguments, **options):
    command = [*PAROL6, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def start(*arguments, **options):
    command = [*PAROL6, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes, **options)


def assert_refused(result, *words):
    assert result.returncode == 1, result.stderr
    assert len(result.stderr.strip().splitlines()) == 1, result.stderr
    for word in words:
        assert word in result.stderr


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return result


def contents(folder):
    """A digest of each file."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): hashlib.sha256(p.read_bytes()).hexdigest() for p in files}


def rows(folder):
    table = folder / "datos_completos.csv"
    return list(csv.DictReader(table.read_text().splitlines())) if table.exists() else []
