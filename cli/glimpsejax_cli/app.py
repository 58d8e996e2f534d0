"""The `glimpsejax` program: its commands, and how errors and notices reach the user."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from glimpsejax.errors import InputError, Notice
from glimpsejax.options import user_path
from glimpsejax_cli import design, measures, reports, stages, studies
from glimpsejax_cli.allocation import reuse_freed_memory
from glimpsejax_cli.interrupts import INTERRUPTED, leaving_promptly

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"glimpsejax {version('glimpsejax')}")
        raise typer.Exit


@app.callback()
def _program(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Predict what listeners hear in noise, with the glimpsing model."""


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Show bad input and notices as single lines on stderr."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", Notice)
                warnings.showwarning = lambda message, *_, **__: _say("notice", message)
                _call(command, arguments)
        except (InputError, OSError) as error:
            if isinstance(error, OSError) and error.filename:
                _say("error", f"{error.filename}: {error.strerror}")
            else:
                _say("error", error)
            sys.stderr.writelines(f"{note}\n" for note in getattr(error, "__notes__", ()))
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            then = "go on" if command in (studies.run, reports.demo) else "start over"
            _say("stopped", f"run the same command again to {then}")
            raise typer.Exit(INTERRUPTED) from None

    return run


def _call(command: Callable[..., None], arguments: dict[str, Any]) -> None:
    """Every command runs through this, so none can write over a file that it reads."""
    from glimpsejax import use_compilation_cache
    from glimpsejax.files import protecting_inputs

    use_compilation_cache()
    paths = {name: user_path(x) for name, x in arguments.items() if isinstance(x, Path)}
    with protecting_inputs():
        command(**arguments | paths)


for _command in (
    *studies.COMMANDS,
    *design.COMMANDS,
    *reports.COMMANDS,
    *measures.COMMANDS,
    *stages.COMMANDS,
):
    app.command()(_reporting(_command))


def main() -> None:
    """The entry point."""
    # Importing JAX makes many objects and no garbage. Searching them, then and at exit, is slow.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    reuse_freed_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows's code pages lack IPA
    with leaving_promptly():
        app(prog_name="glimpsejax")
