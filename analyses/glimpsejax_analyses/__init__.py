"""Analyses of stored results. Each goes from Datasets to a Dataset, and never reruns the model.

Figures are in `glimpsejax_analyses.plots`, which imports matplotlib.
"""

from glimpsejax_analyses.comparison import compare
from glimpsejax_analyses.fitting import fit, fit_comparison
from glimpsejax_analyses.scores import keyword_scores
from glimpsejax_analyses.trials import as_trials, select_setting

__all__ = ["as_trials", "compare", "fit", "fit_comparison", "keyword_scores", "select_setting"]
