"""The one front of `glimpse`, `snr_for_proportion` and `srt`: from audio to what the ears get."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glimpsejax.auditory.space import Ears, Space, is_sofa
from glimpsejax.errors import InputError, notify
from glimpsejax.files.audio import BOTH_SIDES, Signals, Waveform, gain, load_speech, require_sound
from glimpsejax.files.streams import streamed
from glimpsejax.measures.mixtures import unmixed
from glimpsejax.measures.options import Azimuths, azimuths_label
from glimpsejax.measures.pairs import (
    Pair,
    Pairs,
    as_ears,
    noise_by_token,
    paired,
    require_held_whole,
)
from glimpsejax.options import BINAURAL, SPHERE, Audio
from glimpsejax.runtime.batching import ordered_map

_SAMPLE_SECONDS = 30


class Given(NamedTuple):
    """A caller's audio."""

    speech: Audio
    noise: Audio | Signals | None
    mixture: Audio | None = None
    sample_rate: float | None = None
    noise_rate: float | None = None


@dataclass(frozen=True)
class Presentation:
    """How audio is read, and how it reaches the listener."""

    stereo: str | None  # as the readers take it
    trim: bool
    space: Space | None
    ear: str
    azimuth: float
    noise_azimuths: tuple[Azimuths, ...]  # each is one condition
    noise_sample: Audio | None
    settings: dict[str, Any]  # for the record in a Dataset

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> "Presentation":
        """From the parsed values of `SceneOptions`. Heads and rooms are read here."""
        ears, room, ear = values["ears"], values["room"] or None, values["ear"]
        binaural, conditions = values["stereo"] == BINAURAL, values["noise_azimuth"]
        directions = [values["azimuth"], *(x for condition in conditions for x in condition)]
        directed = any(directions) or max(map(len, conditions)) > 1
        if binaural and (ears or room or directed):
            raise InputError("a binaural recording has its own ears, room and directions")
        by_default = directed and not ears and not is_sofa(room)
        ears = SPHERE if by_default else ears
        space = Space.read(ears, room) if ears or room else None
        if by_default:
            notify("no --ears are given, so the head is a plain sphere, with no pinnae or torso")
        if space and space.head:
            for direction in directions:
                space.head.require(direction)
        if ear != "both" and not binaural and (space is None or space.ears == 1):
            raise InputError(f"--ear={ear} needs two ears: give --ears, or --stereo=binaural")
        settings = {"trim": values["trim"], "noise_sample": values["noise_sample"] is not None}
        if space or binaural:
            settings |= {"ears": BINAURAL if binaural else ears, "room": room, "ear": ear}
            settings |= {
                "azimuth": directions[0],
                "noise_azimuth": [*map(azimuths_label, conditions)],
            }
        stereo = BOTH_SIDES if binaural else values["stereo"]
        return cls(
            stereo,
            values["trim"],
            space,
            ear,
            directions[0],
            conditions,
            values["noise_sample"],
            settings,
        )

    @property
    def source_rates(self) -> dict[str, int]:
        """The sample rates of measured heads and rooms, which pass nothing above their band."""
        return self.space.source_rates if self.space else {}

    def reference(self) -> "Presentation":
        """The same head and ears, with no room and everything from the front."""
        space = self.space and self.space.without_room()
        return replace(self, space=space, azimuth=0, noise_azimuths=((0,),), noise_sample=None)

    def pairs(self, given: Given) -> Pairs:
        """Read speech and its noise or mixture. Long files stay on disk where they can."""
        if (given.noise is None) == (given.mixture is None):
            raise InputError("the speech needs either a noise or a mixture, and not both")
        whole = bool(self.space) or self.stereo == BOTH_SIDES or given.mixture is not None
        if whole:
            require_held_whole(given.speech)
        speech = None if whole else streamed(given.speech, given.sample_rate, self.stereo)
        speech = speech or load_speech(given.speech, given.sample_rate, self.stereo)
        (azimuths,), rate = self.noise_azimuths, speech.sample_rate
        if given.mixture is not None:
            shares = [self.from_mixtures(speech, given.mixture, given.noise_rate)]
        else:
            noises = noise_by_token(speech, given.noise, given.noise_rate, self.stereo)
            self.require_two_sides(x.ndim for x in (*speech.waveforms, *noises.waveforms))
            shares = [paired(speech, x, self.trim).pairs for x in _shares(speech, noises, azimuths)]

        def heard(own: Sequence[Pair]) -> Pair:
            return self.speech_at_ears(own[0], rate)._replace(
                noise=self.noise_at_ears(own, azimuths, rate)
            )

        pairs = list((ordered_map if self.space else map)(heard, zip(*shares, strict=True)))
        return Pairs(
            pairs, rate, speech.batched, self.sample_at_ears(rate, given.noise_rate, azimuths)
        )

    def from_mixtures(self, speech: Signals, mixture: Audio, rate: float | None) -> list[Pair]:
        """Each token, as it is found in its mixture."""
        if self.space:
            raise InputError("a mixture is already as it was heard, so it takes no ears or room")
        require_held_whole(mixture)
        mixtures = noise_by_token(speech, mixture, rate, self.stereo, "mixture")
        self.require_two_sides(x.ndim for x in (*speech.waveforms, *mixtures.waveforms))
        return unmixed(speech, mixtures, self.trim)

    def require_two_sides(self, sides: Iterable[int]) -> None:
        """Refuse to call audio binaural when no signal has more than one side."""
        if self.stereo == BOTH_SIDES and max(sides) == 1:
            raise InputError("--stereo=binaural needs stereo files, or arrays of (sample, 2)")

    def _used(self, ears: Ears) -> Ears:
        if self.stereo == BOTH_SIDES and len(ears) == 1:
            ears *= 2
        return {"left": ears[:1], "right": ears[-1:], "both": ears}[self.ear]

    def speech_at_ears(self, pair: Pair, rate: int) -> Pair:
        """The pair with its speech at the ears, and any reverberation apart."""
        early, late = pair.speech, pair.reverberation
        if self.space:
            early, late = self.space.speech(pair.speech[0], self.azimuth, rate)
        return pair._replace(speech=self._used(early), reverberation=self._used(late))

    def noise_at_ears(self, shares: Sequence[Pair], azimuths: Azimuths, rate: int) -> Ears:
        """Equal maskers, one from each pair. Before the head, their sum has the first's level."""
        if self.space is None:
            return self._used(shares[0].noise)
        noises = [x.noise[0] * np.float32(gain(shares[0].noise_db - x.noise_db)) for x in shares]
        scale = noises[0][shares[0].span].std() / np.sum(noises, axis=0)[shares[0].span].std()
        return self._summed_at_ears([noise * scale for noise in noises], azimuths, rate)

    def _summed_at_ears(self, noises: Sequence[Waveform], azimuths: Azimuths, rate: int) -> Ears:
        assert self.space is not None
        arriving = [self.space.masker(*x, rate) for x in zip(noises, azimuths, strict=True)]
        return self._used(tuple(np.sum(arriving, axis=0)))

    def sample_at_ears(self, rate: int, noise_rate: float | None, azimuths: Azimuths) -> Ears:
        """The start of `noise_sample`, as the noise would arrive; empty if there is none."""
        if self.noise_sample is None:
            return ()
        one_token = Signals([np.zeros(0, np.float32)], [""], rate, False)
        loaded = noise_by_token(
            one_token, self.noise_sample, noise_rate, self.stereo, "noise_sample"
        )
        sample = loaded.waveforms[0][: _SAMPLE_SECONDS * rate]
        require_sound(sample, loaded.names[0])
        sample = sample - sample.mean(0)
        if self.space is None:
            return self._used(as_ears(sample))
        noises = independent_parts(sample, len(azimuths), len(sample))
        return self._summed_at_ears(noises, azimuths, rate)


def independent_parts(noise: Waveform, count: int, needed: int) -> list[Waveform]:
    """One noise as several: its parts or, if those would be too short, loops from their starts."""
    size = len(noise) // count
    if size >= needed or count == 1:
        return [noise[n * size : (n + 1) * size] for n in range(count)]
    return [np.roll(noise, -n * size)[:needed] for n in range(count)]


def _shares(speech: Signals, noises: Signals, azimuths: Azimuths) -> list[Signals]:
    """The noises of each of the maskers that sound at once."""
    if (count := len(azimuths)) == 1:
        return [noises]
    parts = [
        independent_parts(noise[: count * len(token)], count, len(token))
        for token, noise in zip(speech.waveforms, noises.waveforms, strict=True)
    ]
    return [noises._replace(waveforms=list(share)) for share in zip(*parts, strict=True)]
