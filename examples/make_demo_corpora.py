"""Synthesise the sentence and VCV corpora that `glimpsejax demo` uses.

    pip install piper-tts huggingface_hub soundfile soxr
    python examples/make_demo_corpora.py glimpsejax/demo_data

The Piper voices are downloaded from Hugging Face on the first run.
"""

import argparse
import csv
import json
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

RATE = 16_000
FRAME = RATE // 100
SENTENCES = 150
TAKES = 15
COMPRESSION = 0.881  # about as high a bit rate as keeps the two corpora under 7 MB in all

# All three voices were trained on British phonemes, so the Americans say "ɑː" as "ar".
# Their plain /ɑ/ is spelt "ɒ".
TALKERS = {  # voice, sex, spelling of /ɑ/
    "ljspeech": ("en/en_US/ljspeech/medium/en_US-ljspeech-medium", "female", "ɒ"),
    "john": ("en/en_US/john/medium/en_US-john-medium", "male", "ɒ"),
    "cori": ("en/en_GB/cori/high/en_GB-cori-high", "female", "ɑː"),
}
# Grid's code characters and the phonemes of their words, slot by slot.
SLOTS = [
    dict(zip(codes, words.split(), strict=True))
    for codes, words in [
        ("blps", "bˈɪn lˈeɪ plˈeɪs sˈɛt"),
        ("bgrw", "blˈuː ɡɹˈiːn ɹˈɛd wˈaɪt"),
        ("abiw", "at baɪ ɪn wɪð"),
        ("bdefmnorsx", "bˈiː dˈiː ˈiː ˈɛf ˈɛm ˈɛn ˈəʊ ˈɑː ˈɛs ˈɛks"),
        ("z123456789", "zˈiəɹəʊ wˈɒn tˈuː θɹˈiː fˈɔː fˈaɪv sˈɪks sˈɛvən ˈeɪt nˈaɪn"),
        ("anps", "ɐɡˈɛn nˈaʊ plˈiːz sˈuːn"),
    ]
]
CONSONANTS = {c: c for c in "bpdtgkmnlrfvsz"} | {"g": "ɡ", "r": "ɹ", "sh": "ʃ", "ch": "tʃ"}


def load_voice(name: str) -> PiperVoice:
    model = hf_hub_download("rhasspy/piper-voices", f"{name}.onnx")
    config = Path(hf_hub_download("rhasspy/piper-voices", f"{name}.onnx.json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # so that rounding does not depend on the core count
    return PiperVoice(
        onnxruntime.InferenceSession(model, options),
        PiperConfig.from_dict(json.loads(config.read_bytes())),
    )


def draw_codes(rng: np.random.Generator) -> list[str]:
    """Distinct sentences, with each slot balanced and shuffled on its own."""
    while True:
        columns = [rng.permutation(np.resize(list(slot), SENTENCES)) for slot in SLOTS]
        codes = {"".join(row) for row in zip(*columns, strict=True)}
        if len(codes) == SENTENCES:
            return sorted(codes)


def speak(voice: PiperVoice, phonemes: str, rng: np.random.Generator) -> np.ndarray:
    """One trimmed token with a random rate and prosody, and no long pause inside it."""
    while True:
        style = SynthesisConfig(
            length_scale=rng.uniform(0.95, 1.25),
            noise_scale=rng.uniform(0.25, 0.55),
            noise_w_scale=rng.uniform(0.2, 0.55),
        )
        ids = voice.phonemes_to_ids([*phonemes, rng.choice(list(".,!?"))])
        audio = voice.phoneme_ids_to_audio(ids, style)
        audio = soxr.resample(audio, voice.config.sample_rate, RATE)
        power = np.mean(audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME) ** 2, axis=1)
        speech = np.flatnonzero(power > power.max() * 10 ** (-35 / 10))
        if np.diff(speech).max() * FRAME < 0.2 * RATE:
            audio = audio[max(speech[0] - 1, 0) * FRAME : (speech[-1] + 2) * FRAME]
            return 0.7 * audio / np.abs(audio).max()  # headroom, as Opus overshoots


def record(
    voice: PiperVoice, prompts: dict[str, str], folder: Path, rng: np.random.Generator
) -> None:
    """Write a token for each prompt, redrawing those far from the median duration."""
    tokens = {name: speak(voice, phonemes, rng) for name, phonemes in prompts.items()}
    median = np.median([len(audio) for audio in tokens.values()])
    folder.mkdir(parents=True, exist_ok=True)
    for name, audio in tokens.items():
        # Piper now and then swallows a syllable or adds a breath.
        while not 0.75 < len(audio) / median < 1.3:
            audio = speak(voice, prompts[name], rng)
        path = folder / f"{name}.opus"
        soundfile.write(path, audio, RATE, "OPUS", format="OGG", compression_level=COMPRESSION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="folder to hold sentences/ and vcv/")
    out = parser.parse_args().out

    rows = [("file", "speaker", "transcript", "sex")]
    for seed, (talker, (model, sex, vowel)) in enumerate(TALKERS.items()):
        rng = np.random.default_rng(seed)
        onnxruntime.set_seed(seed)  # Piper draws its noise inside the ONNX graph
        voice = load_voice(model)
        sentences = {
            code: " ".join(slot[c] for slot, c in zip(SLOTS, code, strict=True))
            for code in draw_codes(rng)
        }
        record(voice, sentences, out / "sentences" / talker, rng)
        for label, consonant in CONSONANTS.items():
            # Starting a stressed word keeps the consonant clear, and /t d/ unflapped.
            takes = {f"a{label}a_{n:02}": f"ˈ{vowel} {consonant}ˈ{vowel}" for n in range(TAKES)}
            record(voice, takes, out / "vcv" / talker, rng)
            rows += [(f"{talker}/{name}.opus", talker, label, sex) for name in takes]

    with (out / "vcv" / "corpus.csv").open("w", newline="") as table:
        csv.writer(table, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
