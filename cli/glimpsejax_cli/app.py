"""The `glimpsejax` program: its commands, and how errors and notices reach the user."""

import atexit
import gc
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Annotated, Any

import typer

from glimpsejax_cli import measures, reports, stages, studies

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
        import glimpsejax as gj

        gj.use_compilation_cache()
        with warnings.catch_warnings():
            warnings.simplefilter("default", gj.Notice)
            warnings.showwarning = lambda message, *_, **__: _say("notice", message)
            try:
                command(**arguments)
            except (gj.InputError, OSError) as error:
                _say("error", error)
                raise typer.Exit(1) from None
            except KeyboardInterrupt:
                resumes = command in (studies.run, reports.demo)
                _say(
                    "stopped",
                    "run the same command again to " + ("go on" if resumes else "start over"),
                )
                raise typer.Exit(130) from None

    return run


for _command in (*studies.COMMANDS, *reports.COMMANDS, *measures.COMMANDS, *stages.COMMANDS):
    app.command()(_reporting(_command))


def main() -> None:
    """The entry point."""
    # Importing JAX makes many objects and no garbage. Searching them, then and at exit, is slow.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="glimpsejax")
