"""The settings of a model and of a study, and the two papers' presets."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from glimpsejax import limits, options
from glimpsejax.audio import STEREO_CHOICES
from glimpsejax.errors import InputError
from glimpsejax.hearing import Audiogram, parse_audiogram, parse_level
from glimpsejax.maskers.names import masker_names

INTERMEDIATES = ("steps", "masks", "paths", "likelihoods")
SPLITS = ("folds", "holdout", "none")


@dataclass(frozen=True)
class ModelSettings:
    """All that decides a trained model, besides its recordings. See docs/studies.md."""

    preset: str = "barker2007"
    channels: int = 64
    low_hz: float = 50.0
    high_hz: float | None = None  # None is the preset's, or Nyquist if that is lower
    deltas: bool = True
    trim: bool = True
    stereo: str | None = None
    silence: bool = True  # optional silence and pause models
    states: int | None = None  # in every word; None gives two a phoneme
    phonemes: int | None = None  # in every word; None takes the lexicon's, or judges by duration
    lexicon: str | None = None
    components: int = 5
    iterations: int = 3  # of EM after each split
    variance_floor: float | None = None  # share of the global variance; None suits the corpus
    slots: tuple[str, ...] | None = None
    keywords: tuple[str, ...] | None = None
    speakers: tuple[str, ...] | None = None


@dataclass(frozen=True)
class StudySettings:
    """How models are tested. See docs/studies.md."""

    trials: str | None = None  # a listeners' table, whose rows take the place of `snr`
    pooled: bool = False
    split: str = "folds"
    folds: int = 5
    seed: int = 0
    masker: tuple[str, ...] = ("ssn",)
    talkers: str | None = None
    noise_spectrum: str | None = None
    snr: tuple[float, ...] = (math.inf, *map(float, range(6, -15, -2)))
    repeats: int = 1
    threshold: tuple[float, ...] = (3.0,)
    min_area: tuple[int, ...] = (5,)
    variant: tuple[str, ...] = ("background",)
    audiogram: Audiogram | None = None
    level: float | None = None  # of the speech in dB SPL; with no audiogram either, all is audible
    keep: tuple[str, ...] = ("steps", "masks", "paths")


class Preset(NamedTuple):
    """A paper's design."""

    model: ModelSettings
    study: StudySettings
    high_hz: float
    best_fit: Mapping[str, Any]


PRESETS = {
    "barker2007": Preset(
        ModelSettings(),
        StudySettings(),
        8000.0,
        {"threshold": 3.0, "min_area": 5, "variant": "background"},
    ),
    "cooke2006": Preset(
        ModelSettings(
            "cooke2006",
            channels=40,
            deltas=False,
            trim=False,
            silence=False,
            states=6,
            components=4,
            iterations=12,
        ),
        StudySettings(
            pooled=True,
            split="holdout",
            masker=(*(f"modulated:{n}" for n in (1, 2, 3, 4, 6, 8, 16, 32, 64, 128, 512)), "ssn"),
            snr=(-6.0,),
            threshold=(-5.0, 3.0, 6.0),
            min_area=(0, 75),
            variant=options.VARIANTS,
        ),
        7500.0,
        {"threshold": -5.0, "min_area": 75, "variant": "background"},
    ),
}


def _flag(value: Any, name: str) -> bool:
    return options.choice(value, name, ("true", "false", "1", "0")) in ("true", "1")


def _absolute(value: Any, name: str) -> str:
    if not Path(value).exists():
        raise InputError(f"{value}: no such file or folder (for {name})")
    return str(Path(value).absolute())


def _share(value: Any, name: str) -> float:
    if not 0 < (share := options.number(value, name)) <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, not {share:g}")
    return share


def kept_kinds(values: Any, name: str) -> tuple[str, ...]:
    """The intermediates that a `keep` option asks for."""
    # Models and results are always stored, so naming them asks for nothing more.
    allowed = (*INTERMEDIATES, "all", "none", "models", "results")
    chosen = options.listed(values or "none", name, lambda x: options.choice(x, name, allowed))
    return tuple(kind for kind in INTERMEDIATES if kind in chosen or "all" in chosen)


_PARSERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("deltas", "trim", "silence", "pooled"), _flag),
    **dict.fromkeys(("low_hz", "high_hz"), options.number),
    **dict.fromkeys(("lexicon", "talkers", "noise_spectrum", "trials"), _absolute),
    **dict.fromkeys(("slots", "keywords", "speakers"), partial(options.listed, parse=str)),
    **dict.fromkeys(
        ("states", "phonemes", "iterations", "repeats"),
        partial(options.whole, least=1, most=limits.LIST_LENGTH),
    ),
    "channels": partial(options.whole, least=1, most=limits.CHANNELS),
    "components": partial(options.whole, least=1, most=limits.COMPONENTS),
    "folds": partial(options.whole, least=2, most=limits.LIST_LENGTH),
    "seed": partial(options.whole, most=2**53),
    "stereo": partial(options.choice, allowed=STEREO_CHOICES),
    "split": partial(options.choice, allowed=SPLITS),
    "variance_floor": _share,
    "keep": kept_kinds,
    "audiogram": parse_audiogram,
    "level": parse_level,
    "masker": lambda values, _: masker_names(values),
    "snr": lambda values, _: options.snrs(values),
    "threshold": lambda values, _: options.thresholds(values),
    "min_area": lambda values, _: options.min_areas(values),
    "variant": lambda values, _: options.variants(values),
}


def resolve(preset: str, given: Mapping[str, Any]) -> tuple[ModelSettings, StudySettings]:
    """A preset with the user's options checked and applied. None means the preset's value."""
    model, study, *_ = PRESETS[options.choice(preset, "preset", tuple(PRESETS))]
    for name in given.keys() - _PARSERS.keys():
        raise InputError(f"unknown option '{name}': choose from {', '.join(sorted(_PARSERS))}")
    parsed = {name: _PARSERS[name](x, name) for name, x in given.items() if x is not None}
    if len(sizes := parsed.keys() & {"states", "phonemes", "lexicon"}) > 1:
        raise InputError(f"{' and '.join(sorted(sizes))} each set the size of words; give one")
    if sizes:
        parsed.setdefault("states", None)
    of_model = {field.name for field in fields(model)}
    return (
        replace(model, **{name: x for name, x in parsed.items() if name in of_model}),
        replace(study, **{name: x for name, x in parsed.items() if name not in of_model}),
    )


def as_dict(model: ModelSettings, study: StudySettings) -> dict[str, Any]:
    """Settings for storing. JSON has no infinity, so clean is spelled out."""
    snrs = ["clean" if math.isinf(snr) else snr for snr in study.snr]
    return asdict(model) | asdict(study) | {"snr": snrs}
