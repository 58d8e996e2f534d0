"""A whole study on the small corpora of synthetic speech that ship with the package."""

from pathlib import Path
from typing import Any

import xarray as xr

from glimpsejax.audio import PathName
from glimpsejax.corpora import DEMO_DATA
from glimpsejax.options import choice
from glimpsejax.study.runner import run

_CORPORA = {"barker2007": "sentences", "cooke2006": "vcv/corpus.csv"}


def demo_corpus(preset: str = "barker2007") -> Path:
    """The synthetic corpus for a preset: Grid-like sentences, or vowel-consonant-vowel tokens."""
    return DEMO_DATA / _CORPORA[choice(preset, "preset", tuple(_CORPORA))]


def demo(out: PathName, *, preset: str = "barker2007", **options: Any) -> xr.Dataset:
    """Run a preset's study on synthetic speech, with no download. Takes the options of `run`."""
    return run(demo_corpus(preset), out, preset=preset, **options)
