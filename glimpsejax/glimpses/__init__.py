"""Where speech stands above a noise, and the measures that follow from it."""

from glimpsejax.glimpses.labelled import as_given, glimpse
from glimpsejax.glimpses.rows import glimpse_table, save_measures
from glimpsejax.glimpses.soft import soft_glimpse_proportion
from glimpsejax.glimpses.solver import snr_for_proportion

__all__ = [
    "as_given",
    "glimpse",
    "glimpse_table",
    "save_measures",
    "snr_for_proportion",
    "soft_glimpse_proportion",
]
