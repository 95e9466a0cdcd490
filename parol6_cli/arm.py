"""`parol6 arm`"""

from typing import Annotated

from typer import Option, Typer, confirm

from parol6_core.errors import Refusal

app = Typer(help="Look at the physical arm, or home it.", no_args_is_help=True)

Address = Annotated[str, Option("--arm", metavar="HOST:PORT", help="Where parol6-server listens.")]
Simulator = Annotated[
    bool, Option("--simulator", help="The server runs the maker's simulator, with no board.")
]


@app.command()
def status(address: Address, simulator: Simulator = False) -> None:
    """Show the server's version, the angles, and whether the arm is ready. It only reads."""
    from contextlib import closing

    import numpy as np

    from parol6_driver.controller import open_stream, require_fresh
    from parol6_driver.link import Link

    link = Link(address)
    with closing(open_stream(link, None, simulator)) as stream:
        now = require_fresh(stream).status
    angles = (f"J{j} {angle:.2f}°" for j, angle in enumerate(np.degrees(now.q).round(2) + 0.0, 1))
    print(f"parol6-server ({link.version.value}) at {address}, with the tool {now.tool}.")
    print(f"Angles, as /joint_states has them: {', '.join(angles)}")
    if fault := now.fault():
        raise Refusal(fault)
    print("The arm is homed, and the e-stop is released.")


@app.command()
def home(address: Address, simulator: Simulator = False) -> None:
    """Drive every joint to its switch, after a warning and a question."""
    from contextlib import closing

    from typer import Abort

    from parol6_driver.arm import HOMING_WARNING
    from parol6_driver.controller import Controller

    with closing(Controller(address, simulator)) as controller:
        controller.require_homeable()
        print(HOMING_WARNING)
        try:
            agreed = confirm("Home the arm now?")
        except Abort:
            agreed = False
        if not agreed:
            raise Refusal("The arm was not homed. Run this again, and answer y when it is clear.")
        controller.confirm()
        controller.home()
    print("The arm is homed.")
