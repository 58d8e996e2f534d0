"""The units and meaning of every variable that is returned or stored. See docs/files.md."""

VARIABLES = {
    # Conditions
    "snr": ("dB", "signal-to-noise ratio; inf is clean"),
    "threshold": ("dB", "local SNR that a glimpsed cell exceeds (T)"),
    "min_area": ("cells", "area that a glimpse exceeds (N)"),
    "variant": ("1", "likelihood variant"),
    "masker": ("1", "masker"),
    "repeat": ("1", "draw of the noise"),
    # Recordings
    "speaker": ("1", "talker"),
    "sex": ("1", "talker's sex"),
    "token": ("1", "recording"),
    "file": ("1", "recording's path within the corpus"),
    "fold": ("1", "fold that tests the recording; -1 if none does"),
    "slot": ("1", "word position"),
    "keyword": ("1", "whether the slot is scored"),
    "target": ("1", "word spoken"),
    "cut_start": ("s", "start of the analysed part, from the start of the file"),
    "cut_end": ("s", "end of the analysed part, from the start of the file"),
    "masker_start": ("s", "start of the segment within the masker"),
    # Patterns and glimpses
    "channel": ("Hz", "centre frequency"),
    "frame": ("1", "frame of 10 ms"),
    "time": ("s", "start of the frame, from the start of the analysed part"),
    "frames": ("1", "frames before padding"),
    "step": ("dB", "excitation pattern"),
    "speech_step": ("dB", "excitation pattern of the speech"),
    "masker_step": ("dB", "excitation pattern of the masker"),
    "mixture_step": ("dB", "excitation pattern of the mixture"),
    "mask": ("1", "whether the cell is glimpsed"),
    "glimpse_proportion": ("1", "share of cells glimpsed"),
    "glimpse_count": ("1", "number of glimpses"),
    "frequency": ("Hz", "frequency"),
    "power": ("1/Hz", "long-term power spectral density at an RMS of 0.05"),
    # Models
    "state": ("1", "HMM state"),
    "state_word": ("1", "word that the state belongs to"),
    "state_phoneme": ("1", "phoneme that the state belongs to"),
    "state_position": ("1", "place of the state's phoneme within its word"),
    "word": ("1", "word"),
    "allowed": ("1", "whether the word can fill the slot"),
    "feature_hz": ("Hz", "centre frequency of the feature's channel"),
    "feature_is_delta": ("1", "whether the feature is a slope, in dB a frame"),
    "weight": ("1", "mixture weight"),
    "mean": ("dB", "mean"),
    "variance": ("dB^2", "variance"),
    "stay": ("1", "probability of repeating the state"),
    "visit": ("1", "probability of taking the silence or pause that the state begins"),
    "em_log_likelihood": ("nats/frame", "training log likelihood at the start of the iteration"),
    "em_components": ("1", "components during the iteration"),
    "training_file": ("1", "recording that the model was trained on"),
    # Answers
    "response": ("1", "word heard"),
    "word_index": ("1", "word heard, as an index along word"),
    "correct": ("1", "1 if the word was heard correctly, 0 if not"),
    "path": ("1", "state of the best path; -1 on padding"),
    "score": ("nats", "log probability of the best path"),
    "word_start": ("s", "start of the word, from the start of the file"),
    "word_end": ("s", "end of the word, from the start of the file"),
    "phoneme": ("1", "phoneme"),
    "phoneme_start": ("s", "start of the phoneme, from the start of the file"),
    "phoneme_end": ("s", "end of the phoneme, from the start of the file"),
    "log_likelihood": ("nats", "state log likelihood"),
    # Listeners
    "trial": ("1", "trial"),
    "row": ("1", "row of the listeners' table"),
    "listener": ("1", "listener"),
    "scored_slot": ("1", "slot that the row scores"),
    "listener_score": ("1", "share of keywords that listeners heard correctly"),
}


def attributes(name: str) -> dict[str, str]:
    """The netCDF attributes of a variable; none for a column of the user's own."""
    return dict(zip(("units", "long_name"), VARIABLES.get(name, ()), strict=False))
