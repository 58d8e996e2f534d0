"""The model's side of a listening test: feeding the pipeline, and gathering what is kept."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from glimpsejax.auditory.audibility import Hearing
from glimpsejax.recogniser import pipeline
from glimpsejax.recogniser.heard import CONDITION, DIMS, Heard
from glimpsejax.recogniser.masker_model import stacked_models
from glimpsejax.recogniser.mixing import Mixture, Presentation, mix
from glimpsejax.recogniser.model import Recogniser
from glimpsejax.recogniser.pipeline import Patterns
from glimpsejax.recogniser.variants import VARIANTS
from glimpsejax.runtime.batching import Padding, batch_scale, compiled, row_lengths, stack_padded
from glimpsejax.settings import StudySettings

_ROWS = 32
_BATCHES_A_GROUP = 6
_BYTES_A_GROUP = 2**27


class Sweep(NamedTuple):
    """The model's free parameters. Every combination is run."""

    threshold: tuple[float, ...]
    min_area: tuple[int, ...]
    variant: tuple[str, ...]

    @classmethod
    def of(cls, study: StudySettings) -> "Sweep":
        """That of a study."""
        return cls(study.threshold, study.min_area, study.variant)

    @property
    def infers_glimpses(self) -> bool:
        """Whether any variant needs a model of the masker."""
        return not all(VARIANTS[name].knows_glimpses for name in self.variant)

    def coords(self) -> dict[str, list[Any]]:
        """Labels for the three dimensions."""
        return {name: list(values) for name, values in self._asdict().items()}


@dataclass(frozen=True)
class Decoder:
    """Hears tokens with a model at every setting of a sweep. `wanted` names fields of `Heard`."""

    model: Recogniser
    sweep: Sweep
    wanted: Collection[str]
    padding: Padding
    mixtures: int  # in all, so that a few are not padded to a full batch
    hearing: Hearing | None = None

    def __post_init__(self) -> None:
        # Made now, and not by several threads at once.
        for name in self.sweep.variant:
            self.model.variant(name)

    @property
    def _rows(self) -> int:
        return 1 if self.mixtures <= 4 else _ROWS * batch_scale()

    def group_size(self, mixtures_a_token: int, frames: int) -> int:
        """How many tokens to `hear` at once: enough to fill batches, if their output fits."""
        bytes_a_frame = 8 + self.model.front_end.channels
        if "log_likelihood" in self.wanted:
            bytes_a_frame += 4 * len(self.model.grammar.states)
        affordable = _BYTES_A_GROUP // (frames * bytes_a_frame * math.prod(map(len, self.sweep)))
        return max(1, min(_BATCHES_A_GROUP * self._rows, affordable) // mixtures_a_token)

    def hear(self, presentations: Sequence[Presentation]) -> list[Heard]:
        """Mix, filter and decode. Each presentation's results come without padding."""
        mixtures, tokens = mix(self.model.front_end, presentations)
        decoded = self.decode(mixtures)
        return [
            self.of_token(decoded, mixtures, token.rows, one.start)._replace(
                **self._kept(speech_step=token.speech_step, masker_step=token.masker_step)
            )
            for token, one in zip(tokens, presentations, strict=True)
        ]

    def of_token(
        self, decoded: Heard, mixtures: Sequence[Mixture], rows: NDArray[np.int64], start: float
    ) -> Heard:
        """One token's `rows` of what `decode` gave, without padding and with the file's times."""
        arrays, steps = {}, [mixtures[row].mixture for row in rows.ravel().tolist()]
        frames = len(steps[0])
        if "mixture_step" in self.wanted:
            arrays["mixture_step"] = np.reshape(steps, (*rows.shape, frames, -1))
        for name, values in decoded.arrays().items():
            dims = DIMS[name][len(CONDITION) :]
            arrays[name] = values[(rows, *(slice(frames if x == "frame" else None) for x in dims))]
            if name in ("word_start", "word_end"):
                arrays[name] = arrays[name] * self.model.front_end.frame_seconds + start
        return Heard(**arrays)

    def decode(self, mixtures: Sequence[Mixture]) -> Heard:
        """Results with a row for each mixture in place of its condition, and padded frames."""
        length = self.padding(max(len(one.mixture) for one in mixtures))
        # A batch costs what its largest masker model does, so like ones go together.
        sizes = [len(x.masker_model.weights) if x.masker_model else 0 for x in mixtures]
        order = np.argsort(sizes, kind="stable")
        batches = [
            self._decode_batch([mixtures[n] for n in order[start : start + self._rows]], length)
            for start in range(0, len(mixtures), self._rows)
        ]
        places = np.argsort(order) if len(set(sizes)) > 1 else slice(len(order))
        decoded: Heard = jax.tree.map(lambda *parts: np.concatenate(parts)[places], *batches)
        return decoded

    def patterns(self, mixtures: Sequence[Mixture], length: int) -> Patterns:
        """One batch on the device, as the listener hears it."""
        rows, spare = self._rows, self._rows - len(mixtures)
        speech, masker, gains, mixture, models, spans, *_ = zip(*mixtures, strict=True)
        masker_model = None
        if self.sweep.infers_glimpses:
            masker_model = stacked_models([*models, *models[:1] * spare])
        # A token's rows share their speech, and often their masker, so each is sent once.
        sources = {id(levels): levels for levels in (*speech, *masker)}
        numbers = {key: number for number, key in enumerate(sources)}
        places = [(numbers[id(one.speech)], numbers[id(one.masker)]) for one in mixtures]
        room = rows // 2 if len(sources) <= rows // 2 else 2 * rows
        separate = compiled(pipeline.picked_sources)(
            stack_padded([*sources.values()], room, length),
            np.array(places + places[:1] * spare, np.int32),
            np.array(gains + gains[:1] * spare, np.float32),
        )
        span = np.array(spans + spans[:1] * spare, np.int32)
        mixed = stack_padded(mixture, rows, length), row_lengths(mixture, rows), span, masker_model
        patterns = Patterns(*separate, *jax.device_put(mixed))
        if self.hearing:
            threshold = self.hearing.threshold(self.model.front_end.centres)
            patterns = compiled(pipeline.as_audible)(patterns, threshold)
        return patterns

    def _decode_batch(self, mixtures: Sequence[Mixture], length: int) -> Heard:
        sweep, patterns = self.sweep, self.patterns(mixtures, length)
        areas = np.array(sweep.min_area)
        glimpses = [
            at_setting
            for threshold in sweep.threshold
            for at_setting in compiled(pipeline.find_glimpses)(patterns, threshold, areas)
        ]
        masks = [one.mask for one in glimpses]
        by_variant, cells = zip(
            *(self._answers(name, patterns, masks, mixtures) for name in sweep.variant), strict=True
        )

        span_cells = np.diff(patterns.span)[:, 0] * self.model.front_end.channels
        by_mask = [
            self._kept(
                mask=one.mask,
                glimpse_count=one.regions,
                glimpse_proportion=np.asarray(one.cells_in_span) / span_cells,
            )
            for one in glimpses
        ]
        shape = len(sweep.threshold), len(sweep.min_area)
        by_answer = [answer for answers in zip(*by_variant, strict=True) for answer in answers]
        arrays = _gathered(by_mask, shape) | _gathered(by_answer, (*shape, len(sweep.variant)))
        for probabilities in filter(None, cells):
            arrays |= jax.device_get(probabilities)
        return Heard(**arrays)

    def _answers(
        self, name: str, patterns: Patterns, masks: list[Array], mixtures: Sequence[Mixture]
    ) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """A variant's answers for each mask; and where it infers them, its glimpses."""
        variant, grammar, answers = self.model.variant(name), self.model.grammar, []
        targets = np.full((self._rows, len(grammar.slots)), -1, np.int32)
        for row, one in zip(targets, mixtures, strict=False):
            row[: len(one.words)] = [grammar.word_indices[word] for word in one.words]
        for scores in variant.scores(patterns, masks):
            paths = compiled(pipeline.find_paths)(
                scores, self.model.trellis, patterns.frames, targets
            )
            answers.append(self._kept(log_likelihood=scores, **paths._asdict()))
        if variant.knows_glimpses:
            return answers, {}
        inferred = {}
        if "glimpse_probability" in self.wanted:
            cells = variant.cells(patterns, masks[0], paths.path)
            inferred["glimpse_probability"] = cells.glimpse_probability
        return answers * len(masks), inferred

    def _kept(self, **arrays: Any) -> dict[str, Any]:
        return {name: values for name, values in arrays.items() if name in self.wanted}


def _gathered(settings: list[dict[str, Any]], shape: tuple[int, ...]) -> dict[str, NDArray[Any]]:
    """Bring each setting's arrays, (row, ...), from the device as (row, *shape, ...)."""

    def stacked(*parts: Array) -> NDArray[Any]:
        joined = np.stack(parts, axis=1) if parts[1:] else np.asarray(parts[0])
        return joined.reshape(len(joined), *shape, *parts[0].shape[1:])

    return dict(jax.tree.map(stacked, *settings))
