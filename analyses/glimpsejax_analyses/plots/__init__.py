"""Figures. Each function takes an analysis's Dataset and, optionally, the axes to draw on."""

from glimpsejax_analyses.plots.glimpses import plot_glimpses
from glimpsejax_analyses.plots.scores import plot_scores
from glimpsejax_analyses.plots.style import save_figure

__all__ = ["plot_glimpses", "plot_scores", "save_figure"]
