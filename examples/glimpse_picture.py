"""Draw the README's picture: one sentence's glimpses in three maskers, at the same SNR.

python examples/glimpse_picture.py GRID_FOLDER TALKERS_FOLDER OUT.png
"""

import sys

from matplotlib.figure import Figure

import glimpsejax as gj
from glimpsejax_analyses.plots import plot_glimpses

MASKERS = {"babble:1": "One talker", "babble:8": "Eight talkers", "ssn": "Speech-shaped noise"}

grid, talkers, out = sys.argv[1:]
files = [recording.path for recording in gj.read_corpus(grid).recordings]
speech, rate = gj.read_audio(files[0])
spectrum = gj.long_term_spectrum(files[::10])
figure = Figure((12, 3), layout="constrained")
for ax, (masker, name) in zip(figure.subplots(1, 3, sharey=True), MASKERS.items(), strict=True):
    noise = gj.make_masker(masker, 10, rate, spectrum=spectrum, talkers=talkers)
    glimpses = gj.glimpse(speech, noise, rate, snr=-6)
    plot_glimpses(glimpses, ax)
    ax.set_title(f"{name}: {float(glimpses['glimpse_proportion']):.0%} glimpsed")
    ax.label_outer()
    if masker != "ssn":
        ax.images[-1].colorbar.remove()
figure.savefig(out, dpi=90)
