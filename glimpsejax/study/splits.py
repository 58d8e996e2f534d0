"""Which recordings train each model, and which test it."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimpsejax.corpora import Corpus
from glimpsejax.errors import InputError
from glimpsejax.grammar import Grammar
from glimpsejax.settings import StudySettings
from glimpsejax.store import fingerprint

UNTESTED = -1


class Split(NamedTuple):
    """Each is (recording,)."""

    fold: NDArray[np.int64]  # the fold that tests it, or UNTESTED
    always_trains: NDArray[np.bool_]  # even the model that tests it, which users must ask for

    def trains(self, fold: int) -> NDArray[np.bool_]:
        """The recordings that may train a fold's model."""
        return np.asarray((self.fold != fold) | self.always_trains)


def split_corpus(corpus: Corpus, grammar: Grammar, settings: StudySettings) -> Split:
    """Follow the corpus's `split` column, or deal each talker's recordings into folds."""
    recordings = corpus.recordings
    if recordings[0].split or settings.split == "none":
        roles = np.array([recording.split or "both" for recording in recordings])
        if (roles == "train").all():
            raise InputError(f"{corpus.path}: no row has the split 'test' or 'both'")
        return Split(np.where(roles == "train", UNTESTED, 0), roles == "both")

    # Dealing word by word spreads the rarest words, those of the widest slot, evenly.
    widest = int(np.argmax([len(words) for words in grammar.choices]))

    def place(index: int) -> tuple[str, str]:
        one = recordings[index]
        return one.words[widest], fingerprint(settings.seed, "fold", one.speaker, one.name)

    folds = np.empty(len(recordings), np.int64)
    for _, own in groupby(range(len(recordings)), lambda index: recordings[index].speaker):
        order = sorted(own, key=place)
        folds[order] = _deal([recordings[index].words for index in order], settings.folds)
    if settings.split == "holdout" and not settings.trials:
        folds[folds > 0] = UNTESTED
    return Split(folds, np.zeros(len(recordings), bool))


def _deal(sentences: list[tuple[str, ...]], folds: int) -> list[int]:
    """One sentence to each fold a round, each to the fold that has had least of its words."""
    totals = Counter(word for words in sentences for word in words)
    held: list[Counter[str]] = [Counter() for _ in range(folds)]
    dealt: list[int] = []
    for words in sentences:
        taken = dealt[len(dealt) - len(dealt) % folds :]
        shares = [
            (sum(held[fold][word] / totals[word] for word in words), fold)
            for fold in range(folds)
            if fold not in taken
        ]
        dealt.append(min(shares)[1])
        held[dealt[-1]].update(words)
    return dealt
