"""Pairs of files, from folders or from a table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from glimpsejax import options
from glimpsejax.errors import InputError, notify, refuse
from glimpsejax.files.audio import Signals, audio_files
from glimpsejax.files.decoding import Length, audio_length, decoded_length
from glimpsejax.files.tables import clean_text, read_table
from glimpsejax.measures.pairs import Pairs, read_noise, require_noise_length
from glimpsejax.measures.presenting import Given, Presentation
from glimpsejax.measures.request import Request
from glimpsejax.options import Audio, PathName

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
_COLUMNS = {
    **dict.fromkeys(("speech_file", "clean", "file"), "speech"),
    **dict.fromkeys(("noise_file", "masker"), "noise"),
    **dict.fromkeys(("mixture_file", "noisy"), "mixture"),
    "snr_db": "snr",
}
_PAIRS_A_GROUP, _SECONDS_A_GROUP = 32, 160
# Within this, a lossy file must be decoded to tell which of two is the shorter.
_NEARLY_EQUAL_SECONDS = 0.5


def is_batch(speech: Any, noise: Any, mixture: Any = None) -> bool:
    """Whether these are for `list_pairs`, and are not simply audio."""
    noise = mixture if noise is None else noise
    if isinstance(speech, str | PathLike):
        folders = [x for x in (speech, noise) if isinstance(x, str | PathLike) and _is_folder(x)]
        return bool(folders) or noise is None or is_table(speech)
    return is_table(speech)


def _is_folder(path: PathName) -> bool:
    return options.user_path(path).is_dir()


def is_table(source: Any) -> bool:
    """Whether this is a DataFrame, or has the name of a table's file."""
    if isinstance(source, str | PathLike):
        return Path(source).suffix.lower() in _TABLE_SUFFIXES and not _is_folder(source)
    return isinstance(source, pd.DataFrame)


@dataclass(frozen=True)
class Listing:
    """Pairs of files whose lengths have been checked."""

    speech: list[Path]
    noise: list[Path]
    lengths: dict[Path, Length]
    snrs: list[float] | None  # from a table's own column
    others: dict[str, list[str]]  # a table's other columns
    name: str  # of the folder or table, for messages
    folder: Path | None  # that the speech was found in
    role: str  # of the files in `noise`: "noise", or "mixture"

    def options_for(self, index: int, given: Mapping[str, Any]) -> dict[str, Any]:
        """A caller's options, with the SNR that a table gives this pair."""
        if self.snrs and given.get("snr") is not None:
            raise InputError(f"{self.name}: has a column of SNRs, so leave out --snr")
        return dict(given) | ({"snr": self.snrs[index]} if self.snrs else {})

    def output_names(self, suffix: str) -> list[Path]:
        """A distinct relative path for each pair: its speech's, numbered if that is not enough."""
        names = [x.relative_to(self.folder or x.parent).with_suffix(suffix) for x in self.speech]
        if len({str(name).lower() for name in names}) == len(names):
            return names
        width = len(str(len(names)))
        return [name.with_name(f"{n:0{width}}-{name.name}") for n, name in enumerate(names, 1)]

    def labels(self) -> dict[str, list[str]]:
        """The columns that say which pair is which."""
        return {
            "speech": [*map(str, self.speech)],
            self.role: [*map(str, self.noise)],
        } | self.others

    @property
    def sample_rates(self) -> list[int]:
        """The distinct rates of the speech."""
        return sorted({self.lengths[file].sample_rate for file in self.speech})

    def narrow_noises(self) -> dict[str, int]:
        """The rates of the noises that were sampled more slowly than their speech."""
        rates = {path: length.sample_rate for path, length in self.lengths.items()}
        pairs = zip(self.speech, self.noise, strict=True)
        return {str(noise): rates[noise] for file, noise in pairs if rates[noise] < rates[file]}

    def in_one_band(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Options under which pairs that are taken apart get the band of the narrowest noise."""
        if not (narrow_noises := self.narrow_noises()):
            return dict(given)
        request = Request.checked({**given, "measures": "glimpse_proportion"})
        front_end = request.front_end(self.sample_rates[0], narrow_noises)
        return {**given, "high_hz": front_end.high_hz}

    def seconds(self, indices: Iterable[int] | None = None) -> float:
        """The duration of some of the speech, or of all."""
        files = self.speech if indices is None else [self.speech[n] for n in indices]
        return sum(self.lengths[file].seconds for file in files)

    def groups(self) -> Iterator[list[int]]:
        """Indices of pairs of one rate and like length, few enough to hold in memory."""
        group: list[int] = []
        lengths = [self.lengths[file] for file in self.speech]
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            rate, seconds = lengths[index]
            full = len(group) == _PAIRS_A_GROUP or (len(group) + 1) * seconds > _SECONDS_A_GROUP
            if group and (full or lengths[group[0]].sample_rate != rate):
                yield group
                group = []
            group.append(index)
        yield group

    def files(self, group: list[int]) -> tuple[list[Path], list[Path]]:
        """The speech and the noise of a group. A noise that all share is named, and read, once."""
        noises = [self.noise[n] for n in group]
        return [self.speech[n] for n in group], noises[:1] if len(set(noises)) == 1 else noises

    def audio(self, speech: Audio, noise: Audio) -> dict[str, Any]:
        """Files of this listing as the arguments of `glimpse`."""
        return {"speech": speech, "noise": None} | {self.role: noise}

    def load(self, group: list[int], presentation: Presentation) -> Pairs:
        """Read one of the `groups`."""
        given = Given(**self.audio(*self.files(group)))
        if self._has_one_noise:
            rate = self.lengths[self.speech[group[0]]].sample_rate
            given = given._replace(noise=self._shared_noise(rate, presentation.stereo))
        return presentation.pairs(given)

    @cached_property
    def _has_one_noise(self) -> bool:
        return self.role == "noise" and len(set(self.noise)) == 1

    @cached_property
    def _shared_noise(self) -> Callable[[int, str | None], Signals]:
        """Reads and resamples it for the first groups of a rate, and not again for the rest."""
        return lru_cache(1)(lambda rate, stereo: read_noise(self.noise[:1], rate, None, stereo))


def list_pairs(
    speech: PathName | pd.DataFrame, noise: PathName | None, mixture: PathName | None = None
) -> Listing:
    """Pair a folder, a table or a file of speech with a folder or a file of noise or of mixtures.

    A table has the column `speech`, and `noise` or `mixture` if none is given, and maybe `snr`.
    """
    if noise is not None and mixture is not None:
        raise InputError("the speech needs either a noise or a mixture, and not both")
    role, other = ("noise", noise) if mixture is None else ("mixture", mixture)
    if not isinstance(other, str | PathLike | None):
        raise InputError(f"for a folder or a table of speech, the {role} is a file or a folder")
    if isinstance(speech, pd.DataFrame) or is_table(speech):
        return _from_table(speech, other, role)
    if other is None:
        raise InputError(
            f"{speech}: needs a noise or a mixture; only a table of pairs names its own"
        )
    speech, other = options.user_path(speech), options.user_path(other)
    folder = speech if speech.is_dir() else None
    files = files_in(folder) if folder else [speech]
    if folder:
        # A noise that is kept inside the folder of speech is not speech.
        kept = other.resolve()
        if not folder.resolve().is_relative_to(kept):
            files = [file for file in files if not file.resolve().is_relative_to(kept)] or files
    noises = _noises_for(files, other, folder, role)
    lengths = _checked(files, noises, [""] * len(files), role)
    return Listing(files, noises, lengths, None, {}, str(speech), folder, role)


def files_in(folder: Path) -> list[Path]:
    """A folder's audio files, of which there must be some."""
    if not (files := audio_files(folder)):
        raise InputError(f"{folder}: holds no audio files")
    return files


def _from_table(source: PathName | pd.DataFrame, other: PathName | None, role: str) -> Listing:
    table = read_table(source, ["speech"] if other else ["speech", ("noise", "mixture")], _COLUMNS)
    cells = table.cells
    if other and role in cells:
        raise InputError(f"{table.name}: names its own {role}s, so leave out {other}")
    if not other and "noise" not in cells:
        role = "mixture"
    refuse(
        f"{table.where(row)}: {column} is empty"
        for column in (["speech"] if other else ["speech", role])
        for row in cells.index[cells[column] == ""]
    )
    files = [*map(table.path, cells["speech"])]
    if other:
        noises = _noises_for(files, options.user_path(other), None, role)
    else:
        noises = [*map(table.path, cells[role])]
    snrs = table.parsed("snr", options.snr_value) if "snr" in cells else None
    lengths = _checked(files, noises, [f"{table.where(row)}: " for row in cells.index], role)
    others = cells.drop(columns=["speech", role, "snr"], errors="ignore").to_dict("list")
    return Listing(files, noises, lengths, snrs, others, table.name, None, role)


def _noises_for(files: list[Path], noise: Path, folder: Path | None, role: str) -> list[Path]:
    """One file for all, or in a folder the file of the same name, whatever its ending."""
    if not noise.is_dir():
        return [noise] * len(files)
    by_name = defaultdict(list)
    for path in files_in(noise):
        by_name[clean_text(path.stem)].append(path)
    found, problems = [], []
    for file in files:
        named = by_name[clean_text(file.stem)]
        if folder:
            place = noise / file.parent.relative_to(folder)
            # A namesake in another talker's subfolder is not this file's noise.
            named = [path for path in named if path.parent == place] or [
                path for path in named if noise in (path.parent, place)
            ]
        if not named:
            problems.append(f"{file}: has no {role} of the same name in {noise}")
        elif len(named) > 1:
            problems.append(f"{file}: could be paired with either {named[0]} or {named[1]}")
        found += named
    refuse(problems)
    unused = sorted({path for paths in by_name.values() for path in paths} - set(found))
    if unused and folder:
        notify(f"{len(unused)} of the {role}s have no speech of the same name, such as {unused[0]}")
    return found


def _checked(
    files: list[Path], noises: list[Path], places: list[str], role: str
) -> dict[Path, Length]:
    """The lengths. Every missing, unreadable or short file is found at once."""
    lengths: dict[Path, Length] = {}
    problems: dict[str, str] = {}
    for file, noise, place in zip(files, noises, places, strict=True):
        try:
            lengths |= {path: audio_length(path) for path in (file, noise) if path not in lengths}
            if role == "mixture":
                continue  # it may have lost an end
            if 0 < lengths[file].seconds - lengths[noise].seconds < _NEARLY_EQUAL_SECONDS:
                lengths |= {path: decoded_length(path) for path in (file, noise)}
            rate = lengths[file].sample_rate
            needed, samples = (round(lengths[path].seconds * rate) for path in (file, noise))
            require_noise_length(str(noise), samples, str(file), needed, rate)
        except InputError as error:
            problems.setdefault(str(error), f"{place}{error}")
    refuse(problems.values())
    return lengths
