import mne
import numpy as np
import pytest
import scipy.signal

from mcnnrf.cohort.eeg.channels import CHANNELS


def simulate(seconds=24, rate=128, *, seed=0, alpha_hz=10, slope=-1.0, names=CHANNELS):
    """1/f noise of 20 µV²/Hz at 1 Hz, plus a rhythm that travels from O1 to O2.

    The same seed gives the same continuous signal at any rate.
    """
    rng = np.random.default_rng(seed)
    hz = np.fft.rfftfreq(seconds * 128, 1 / 128)
    white = np.fft.rfft(rng.normal(size=(len(CHANNELS) + 1, seconds * 128))) * np.sqrt(64)
    spectrum = white[1:] * np.sqrt(20 * np.maximum(hz, 0.5) ** slope) * (hz < 46)
    if alpha_hz:
        rhythm = white[0] * 10 * np.exp(-(((hz - alpha_hz) / 0.7) ** 2))
        spectrum[CHANNELS.index("O1")] += rhythm
        spectrum[CHANNELS.index("O2")] += rhythm * 1j
    signal = scipy.signal.resample(np.fft.irfft(spectrum), round(seconds * rate), axis=1)
    info = mne.create_info(list(names), rate, "eeg")
    return mne.io.RawArray(signal * 1e-6, info, verbose="error")


@pytest.fixture(scope="session")
def recording():
    return simulate


@pytest.fixture(scope="session")
def save():
    def write(raw, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".fif":
            raw.save(path, verbose="error")
        else:
            mne.export.export_raw(path, raw, verbose="error")
        return path

    return write
