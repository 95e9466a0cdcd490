"""`parol6 ik`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

app = Typer(help="Learn the inverse kinematics of any chain, for position.", no_args_is_help=True)

_TEST_TARGETS = 5000


@app.command()
def train(
    chain: Annotated[
        Path, Argument(metavar="CHAIN_YAML", help="A Denavit-Hartenberg table, with limits.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The weights and the chain, as .npz.")],
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="Of gradient descent. [default: 20000]")
    ] = None,
    seed: Annotated[int, Option(metavar="S", min=0)] = 0,
) -> None:
    """Train a network, and test it on unseen targets."""
    from parol6_cli.progress import progress_display
    from parol6_tasks.teleop.chain import Chain
    from parol6_tasks.teleop.ik_figures import NEAR_M, measure, unseen_targets
    from parol6_tasks.teleop.ik_network import STEPS
    from parol6_tasks.teleop.learned_ik import TOLERANCE_M, LearnedIK

    with progress_display("steps") as progress:
        solver = LearnedIK.train(Chain.load(chain), steps or STEPS, seed, progress)
    solver.save(out)
    figures = measure(solver, unseen_targets(solver.chain, _TEST_TARGETS))
    print(
        f"Wrote {out}. Of {figures.targets:,} unseen targets, the network alone puts "
        f"{figures.near:.2%} within {1000 * NEAR_M:g} mm on every axis. After the Newton steps, "
        f"{figures.reached:.2%} are within {1000 * TOLERANCE_M:g} mm."
    )


@app.command()
def solve(
    network: Annotated[Path, Argument(metavar="FILE", help="From `parol6 ik train`.")],
    target_mm: Annotated[str, Option(metavar="X,Y,Z", help="The tip, in the chain's base.")],
) -> None:
    """Print the angles, in degrees, of the joints that move."""
    import numpy as np

    from parol6_tasks.teleop.learned_ik import LearnedIK

    try:
        x, y, z = (float(part) / 1000 for part in target_mm.split(","))
    except ValueError as error:
        raise BadParameter(
            "give three numbers, such as 250,-80,120.", param_hint="--target-mm"
        ) from error
    q = LearnedIK.load(network).solve([x, y, z])
    print(" ".join(f"{angle:.4f}" for angle in np.degrees(q)))
