"""Pure JAX functions on arrays, for use under the caller's own `jit` and `vmap`.

Everything is float32. See docs/kernels.md for a batched example.
"""

from glimpsejax.kernels.binaural import binaural_unmasking, convolve, interaural_powers
from glimpsejax.kernels.deltas import append_deltas
from glimpsejax.kernels.em import Distinct, expected_statistics, fit_mixture
from glimpsejax.kernels.emissions import Emissions, prepare_emissions
from glimpsejax.kernels.filterbank import (
    FLOOR_DB,
    Filterbank,
    centre_frequencies,
    design_filterbank,
    step,
)
from glimpsejax.kernels.gaussians import Gaussians
from glimpsejax.kernels.inferred import (
    Inference,
    InferredCells,
    inferred_cells,
    inferred_log_likelihoods,
    prepare_inference,
)
from glimpsejax.kernels.likelihoods import state_log_likelihoods
from glimpsejax.kernels.masks import Glimpses, glimpse_mask, label_regions
from glimpsejax.kernels.networks import Network, Transitions
from glimpsejax.kernels.posteriors import Posteriors, forward_backward
from glimpsejax.kernels.readout import answer_probabilities
from glimpsejax.kernels.reestimation import Statistics, reestimate, split_heaviest
from glimpsejax.kernels.soft import soft_mask, step_by_fft
from glimpsejax.kernels.spread import detection_threshold, masker_spread
from glimpsejax.kernels.tree import Tree, word_scores
from glimpsejax.kernels.trellis import BestPath, viterbi, viterbi_with_rivals

__all__ = [
    "FLOOR_DB",
    "BestPath",
    "Distinct",
    "Emissions",
    "Filterbank",
    "Gaussians",
    "Glimpses",
    "Inference",
    "InferredCells",
    "Network",
    "Posteriors",
    "Statistics",
    "Transitions",
    "Tree",
    "answer_probabilities",
    "append_deltas",
    "binaural_unmasking",
    "centre_frequencies",
    "convolve",
    "design_filterbank",
    "detection_threshold",
    "expected_statistics",
    "fit_mixture",
    "forward_backward",
    "glimpse_mask",
    "inferred_cells",
    "inferred_log_likelihoods",
    "interaural_powers",
    "label_regions",
    "masker_spread",
    "prepare_emissions",
    "prepare_inference",
    "reestimate",
    "soft_mask",
    "split_heaviest",
    "state_log_likelihoods",
    "step",
    "step_by_fft",
    "viterbi",
    "viterbi_with_rivals",
    "word_scores",
]
