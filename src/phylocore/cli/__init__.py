"""The command line. Each public module here is one command, a function named `command`.

Those modules import heavy packages inside the function, so that `--help` answers at once.
"""

import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from phylocore.cli._groups import with_groups_spread
from phylocore.errors import InputError, PhylocoreError

app = typer.Typer(
    help="An open accelerator for the phylogenetic likelihood function.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"phylocore {version('phylocore')}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    context.call_on_close(sys.stdout.flush)  # at exit it would be too late to report a full disk


def _register(name: str, command: Callable[..., None]) -> None:
    """Left to itself, Click cuts the summary short, and wraps the example so that it cannot be pasted."""
    text = inspect.getdoc(command) or ""
    summary = " ".join(re.split(r"(?<=\.)\s", text)[0].split())
    unwrapped = text.replace("\n\nExample", "\n\n\b\nExample")
    app.command(name, help=unwrapped, short_help=summary)(with_groups_spread(command))


for found in pkgutil.iter_modules(__path__):
    if not found.name.startswith("_"):
        _register(found.name.replace("_", "-"), importlib.import_module(f"{__name__}.{found.name}").command)


def _drop_unwritable_output() -> None:
    """Or it is tried again at exit, with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


def main() -> None:
    try:
        app(prog_name="phylocore")
    except PhylocoreError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError as error:
        print(f"Error: this job needs more memory than is free. {error}".rstrip(), file=sys.stderr)
        sys.exit(InputError.exit_status)
    except OSError as error:
        _drop_unwritable_output()
        where = f"{error.filename}: " if error.filename else ""
        print(f"Error: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(InputError.exit_status)
