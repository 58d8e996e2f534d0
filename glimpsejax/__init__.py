"""The glimpsing model of speech perception in noise (Cooke, 2006; Barker and Cooke, 2007)."""

from glimpsejax import kernels
from glimpsejax.alignment import align
from glimpsejax.audio import read_audio
from glimpsejax.compile_cache import use_compilation_cache
from glimpsejax.corpora import read_corpus
from glimpsejax.corpora.fetch import fetch_grid
from glimpsejax.demos import demo, demo_corpus
from glimpsejax.enhancement.files import enhance_files
from glimpsejax.enhancement.labelled import enhance
from glimpsejax.errors import InputError, Notice
from glimpsejax.glimpses import (
    glimpse,
    glimpse_table,
    save_measures,
    snr_for_proportion,
    soft_glimpse_proportion,
)
from glimpsejax.inspection import inspect
from glimpsejax.listeners.table import read_listeners
from glimpsejax.maskers.signals import make_masker
from glimpsejax.maskers.spectrum import long_term_spectrum
from glimpsejax.models import load_recogniser
from glimpsejax.patterns import step
from glimpsejax.recognition import recognise
from glimpsejax.settings import ModelSettings, StudySettings
from glimpsejax.store import PACKAGE_VERSION as __version__
from glimpsejax.store import load, save, settings_of
from glimpsejax.study.checking import check
from glimpsejax.study.runner import run
from glimpsejax.study.stimuli import stimuli
from glimpsejax.study.stored import load_results, open_intermediate
from glimpsejax.training import train
from glimpsejax.voices import acoustics

__all__ = [
    "InputError",
    "ModelSettings",
    "Notice",
    "StudySettings",
    "__version__",
    "acoustics",
    "align",
    "check",
    "demo",
    "demo_corpus",
    "enhance",
    "enhance_files",
    "fetch_grid",
    "glimpse",
    "glimpse_table",
    "inspect",
    "kernels",
    "load",
    "load_recogniser",
    "load_results",
    "long_term_spectrum",
    "make_masker",
    "open_intermediate",
    "read_audio",
    "read_corpus",
    "read_listeners",
    "recognise",
    "run",
    "save",
    "save_measures",
    "settings_of",
    "snr_for_proportion",
    "soft_glimpse_proportion",
    "step",
    "stimuli",
    "train",
    "use_compilation_cache",
]
