"""Scoring what listeners answered."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from glimpsejax import InputError
from glimpsejax.errors import notify
from glimpsejax.listeners.labels import match_labels

# Values of `scored_slots` that are not the place of a slot.
UNKNOWN, OVERALL = -1, -2
NOT_GIVEN = "?"


class Heard(NamedTuple):
    """The listeners' side of each row."""

    score: NDArray[np.float64]  # (row,)
    correct: NDArray[np.float64]  # (row, slot), NaN where the table does not tell
    words: NDArray[np.str_]  # (row, slot)
    reasons: NDArray[np.str_]  # (row,): why it cannot be scored, if it cannot


def scored_slots(rows: xr.Dataset, model: xr.Dataset) -> NDArray[np.int64]:
    """The slot that each row is about, where the table has a `slot` column."""
    if "scored_slot" not in rows:
        return np.full(rows.sizes["trial"], OVERALL)
    texts = rows["scored_slot"].values
    return np.where(texts == "", OVERALL, match_labels(texts, model["slot"].values.tolist()))


def score_responses(
    rows: xr.Dataset,
    model: xr.Dataset,
    target: NDArray[np.str_],
    scored: NDArray[np.int64],
    usable: NDArray[np.bool_],
) -> Heard:
    """Score the `usable` rows against their `target`, (row, slot). The table's own scores win."""
    keyword = model["keyword"].values
    words = np.full(target.shape, "", object)
    reasons = np.where(scored == UNKNOWN, "its slot is not in the results", "").astype(object)
    has_scores = "listener_score" in rows
    if "response" in rows and (target != "").any():
        spoken = model["target"].transpose("slot", "trial").values
        choices = [np.unique(slot).tolist() for slot in spoken]
        for row in np.flatnonzero(usable & (scored != UNKNOWN)):
            slots = np.flatnonzero(keyword) if scored[row] == OVERALL else scored[row : row + 1]
            placed = _placed(str(rows["response"].values[row]).split(), slots.tolist(), choices)
            if placed is not None:
                words[row] = placed
            elif not has_scores:
                reasons[row] = "its response has neither one word a slot nor one a keyword"
        _check_vocabulary(words, choices, rows.attrs["table"], strict=not has_scores)
    elif not has_scores:
        raise InputError(
            f"{rows.attrs['table']}: a response needs a file or target column beside it"
        )

    correct = np.where(words == "", np.nan, words == target)
    own = (scored[:, None] == np.arange(len(keyword))) | ((scored[:, None] == OVERALL) & keyword)
    if has_scores:
        score = rows["listener_score"].values
        agrees = np.isclose(np.nansum(correct * own, 1), score * own.sum(1), atol=0.02)
        correct[~agrees] = np.nan
        correct = np.where(own & (own.sum(1, keepdims=True) == 1), score[:, None], correct)
    else:
        score = np.where(own, correct, 0).sum(1) / np.maximum(own.sum(1), 1)
    reasons[(reasons == "") & np.isnan(score)] = "it has no answer"
    return Heard(score, correct, words.astype(str), reasons.astype(str))


def _placed(response: list[str], slots: list[int], choices: list[list[str]]) -> list[str] | None:
    """A response's word for each slot, or None where that is ambiguous."""
    placed = [""] * len(choices)
    if not response:
        return placed
    if len(response) == len(choices):
        slots = list(range(len(choices)))
    elif len(response) != len(slots):
        # In free recall words are left out. The rest can be placed if no two slots share a word.
        homes = [
            [n for n, own in enumerate(choices) if match_labels([w], own)[0] >= 0] for w in response
        ]
        found = [home[0] for home in homes if len(home) == 1]
        if len(set(found)) < len(response) and response != [NOT_GIVEN]:
            return None
        placed, slots = [NOT_GIVEN] * len(choices), found
    for slot, word in zip(slots, response, strict=False):
        known = word if word in choices[slot] else None
        place = -1 if known else match_labels([word], choices[slot])[0]
        placed[slot] = choices[slot][place] if place >= 0 else word
    return placed


def _check_vocabulary(
    words: NDArray[np.object_], choices: list[list[str]], table: str, strict: bool
) -> None:
    """Words outside the set are errors, unless there are so many that the spelling differs."""
    for answers, allowed in zip(words.T, choices, strict=True):
        given = [word for word in answers.tolist() if word not in ("", NOT_GIVEN)]
        if outside := [word for word in given if word not in allowed]:
            message = (
                f"{table}: {len(outside):,} of {len(given):,} responses, such as '{outside[0]}', "
                f"are not among the corpus's words, such as '{allowed[0]}'"
            )
            if strict and 2 * len(outside) > len(given):
                raise InputError(f"{message}; spell them as the transcripts do")
            notify(message + "; they count as errors" * strict)
