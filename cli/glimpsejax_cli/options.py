"""Options that several commands share. Values stay text: the library parses and checks them."""

import inspect
from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def text(metavar: str, help: str) -> Any:
    """An optional value."""
    return typer.Option(metavar=metavar, help=help, show_default=False)


def value(metavar: str, help: str) -> Any:
    """The annotation of an optional value, for `with_options`."""
    return Annotated[str | None, text(metavar, help)]


def _switch(name: str, help: str) -> Any:
    return Annotated[
        bool | None, typer.Option(f"--{name}/--no-{name}", help=help, show_default=False)
    ]


Corpus = Annotated[
    Path,
    typer.Argument(
        metavar="CORPUS", help="A Grid folder, or a table of file, speaker and transcript."
    ),
]
Study = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that run wrote.")]
Speech = Annotated[Path, typer.Argument(metavar="SPEECH", help="An audio file.")]
Model = Annotated[
    Path, typer.Argument(metavar="MODEL", help="From train, or in a study's models/.")
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The netCDF file to write.")]
MaybeOutFile = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Also write netCDF.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out already holds.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Preset = Annotated[str, typer.Option(metavar="NAME", help="barker2007 or cooke2006.")]

STEREO = {"stereo": value("SIDE", "left, right or mean, for files whose two sides differ.")}
FRONT_END = STEREO | {
    "channels": value("N", "Gammatone filters."),
    "low_hz": value("HZ", "The lowest centre frequency."),
    "high_hz": value("HZ", "The highest centre frequency."),
}
GLIMPSES = {
    "snr": value("LIST", "SNRs in dB, such as clean,0,-8 or -14:6:2."),
    "threshold": value("LIST", "T: the local SNRs in dB that a glimpsed cell exceeds."),
    "min_area": value("LIST", "N: the areas in cells that a glimpse exceeds."),
}
HEARING = {
    "audiogram": value("HZ:DB,...", "A listener's losses in dB HL, or a table of them."),
    "level": value("DB", "The level of the speech in dB SPL. With an audiogram, 65 by default."),
}
SWEEP = (
    GLIMPSES
    | HEARING
    | {"variant": value("LIST", "only (the glimpses), background (and what masks them).")}
)
MODEL = FRONT_END | {
    "speakers": value("LIST", "Use only these talkers."),
    "trim": _switch("trim", "Cut each recording to within 40 dB of its loudest frame."),
    "deltas": _switch("deltas", "Add temporal derivatives to the features."),
    "silence": _switch("silence", "Allow silence at the ends and pauses between words."),
    "states": value("N", "States in every word."),
    "phonemes": value("N", "Phonemes in every word, at two states each."),
    "lexicon": value("TABLE", "Each word's phonemes, at two states each."),
    "components": value("N", "The most Gaussians in a state."),
    "iterations": value("N", "EM iterations after each split."),
    "variance_floor": value("SHARE", "The least variance, as a share of the global one."),
    "slots": value("LIST", "Names for the word positions."),
    "keywords": value("LIST", "The slots that are scored, by name or number."),
}
STUDY = SWEEP | {
    "masker": value("LIST", "ssn, babble:N, modulated:N, sinusoidal:HZ or audio files."),
    "talkers": value("DIR", "The speech that babble is made from."),
    "noise_spectrum": value("PATH", "Shape noise to the spectrum that another study stored."),
    "repeats": value("N", "Noise segments for each token."),
    "trials": value("TABLE", "Present these listeners' trials, each at its own SNR."),
    "pooled": _switch("pooled", "Train one model for all talkers."),
    "split": value("KIND", "folds (test every token), holdout (one fold) or none (train on all)."),
    "folds": value("N", "Folds to deal the tokens into."),
    "seed": value("N", "Decides the folds and the noise."),
    "keep": value(
        "LIST", "steps, masks, paths, likelihoods, all or none. Default: the first three."
    ),
}


def with_options(group: dict[str, Any]) -> Callable[[Command], Command]:
    """Give a command these options. Its `**options` receives those that the user gave."""

    def decorate(command: Command) -> Command:
        def given_only(**arguments: Any) -> None:
            command(**{k: v for k, v in arguments.items() if v is not None or k not in group})

        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in group.items()
        ]
        update_wrapper(given_only, command)
        given_only.__annotations__ = command.__annotations__ | group
        given_only.__dict__["__signature__"] = signature.replace(parameters=[*own, *shared])
        return given_only

    return decorate
