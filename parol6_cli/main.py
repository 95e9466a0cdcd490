"""The entry point: here, and only here, refusals and signals become exit statuses."""

import atexit
import gc
import io
import logging
import os
import signal
import sys

import typer

from parol6_cli import (
    arm,
    calibrate,
    doctor,
    export,
    extract,
    gap,
    generate,
    grasp,
    ik,
    leader,
    meshes,
    pick,
    record,
    teleop,
    verify,
)
from parol6_core.errors import Refusal

app = typer.Typer(
    help="Exactly labelled datasets, capture and calibration for the PAROL6 arm.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(generate.generate)
app.command()(verify.verify)
app.command()(export.export)
app.command()(extract.extract)
app.command()(record.record)
app.command()(gap.gap)
app.command()(grasp.grasp)
app.command()(pick.pick)
app.command()(teleop.teleop)
app.command()(doctor.doctor)
app.add_typer(arm.app, name="arm")
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(ik.app, name="ik")
app.add_typer(leader.app, name="leader")
app.add_typer(meshes.app, name="meshes")


def main() -> None:
    # Our matrices are tiny, and idle BLAS threads would spin on the cores that workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # The imports alone would set off 0.1 s of futile collections.
    atexit.register(gc.freeze)  # And so would the exit.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    log = logging.getLogger("parol6")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler(sys.stdout))
    try:
        app(prog_name="parol6")
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(1)
