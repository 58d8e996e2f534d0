"""Synthetic speech and noises at 16 kHz, which all share the same compiled kernels."""

import numpy as np
import pytest
import soundfile

import glimpsejax as gj

RATE = 16000


@pytest.fixture(scope="package")
def tokens(sentences):
    return [gj.read_audio(path)[0] for path in sentences[:90:18]]


@pytest.fixture(scope="package")
def speech(tokens):
    return tokens[0]


@pytest.fixture(scope="package")
def noises(tokens):
    spectrum = gj.long_term_spectrum(tokens, RATE)
    return {
        name: gj.make_masker(name, 6, RATE, spectrum=spectrum, talkers=gj.demo_corpus())
        for name in ("ssn", "sinusoidal:8", "babble:3")
    }


@pytest.fixture(scope="package")
def noise(noises):
    return noises["ssn"]


@pytest.fixture
def write(tmp_path):
    """Stores samples without rounding them, and returns the path."""

    def write(name, samples, rate=RATE):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.asarray(samples), rate, "FLOAT" if ".wav" in name else None)
        return path

    return write
