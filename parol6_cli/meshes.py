"""`parol6 meshes`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer(help="Install the maker's CAD meshes.", no_args_is_help=True)


@app.command()
def fetch(
    source: Annotated[
        str | None, Option(metavar="URL", help="A mirror of the maker's folder of meshes.")
    ] = None,
) -> None:
    """Download the maker's meshes (9 MB), check their SHA-256, and make them the default."""
    from parol6_core.arm import cad

    _announce(cad.fetch_meshes(source or cad.SOURCE))


@app.command()
def add(
    folder: Annotated[Path, Argument(metavar="DIR", help="Has base_link.STL..L6.STL.")],
) -> None:
    """Make the meshes in a folder the default."""
    from parol6_core.arm import cad

    _announce(cad.add_meshes(folder))


def _announce(folder: Path) -> None:
    from parol6_core.arm.body import GEOMETRIES, load_body

    print(f"Installed {GEOMETRIES[load_body(folder).geometry]} in {folder}.")
    print("They are now the default. --meshes builtin selects the built-in body.")
