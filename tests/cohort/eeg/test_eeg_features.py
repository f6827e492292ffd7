import mne
import numpy as np
import pandas as pd
import pytest
import scipy.signal

from mcnnrf.cohort.eeg import EegOptions, raw_features
from mcnnrf.cohort.eeg.channels import CHANNELS
from mcnnrf.cohort.eeg.features import epoch_features, fourier, in_blocks, wpli


def epochs_of(signal):
    return signal.reshape(19, -1, 256).swapaxes(0, 1)


def features_of(raw):
    return epoch_features(epochs_of(raw.get_data() * 1e6))


def family_means(features):
    return features.groupby(features.index.str.replace("_[A-Z].*", "", regex=True)).mean()


@pytest.mark.parametrize(("hz", "band"), [(6.7, "prealpha"), (10, "alpha"), (11.3, "alpha")])
def test_a_sine_wave_has_its_power_frequency_and_no_complexity(hz, band):
    noise = np.random.default_rng(0).normal(scale=0.01, size=(19, 2560))
    found = epoch_features(epochs_of(20 * np.sin(2 * np.pi * hz * np.arange(2560) / 128) + noise))
    assert 10 ** found[f"logpower_{band}_O1"] == pytest.approx(20**2 / 2, rel=0.01)
    assert 10 ** found["hjorth_activity_O1"] == pytest.approx(20**2 / 2, rel=0.01)
    assert found[f"relpower_{band}_O1"] == pytest.approx(0, abs=0.01)
    assert found["dominant_frequency_posterior"] == pytest.approx(hz, abs=0.02)
    assert found["dominant_frequency_variability_O1"] < 0.01
    assert found["hjorth_mobility_O1"] == pytest.approx(hz, rel=0.01)
    assert found["hjorth_complexity_O1"] == pytest.approx(1, abs=0.06)
    assert found["spectral_entropy_O1"] < 0.25


def test_power_and_coherence_match_scipy(recording):
    raw = recording(20)
    found, (o1, o2) = features_of(raw), raw.get_data(["O1", "O2"]) * 1e6
    settings = {"fs": 128, "window": "hamming", "nperseg": 256, "noverlap": 0}
    hz, power = scipy.signal.welch(o1, **settings)
    alpha, theta = (hz >= 8) & (hz < 13), (hz >= 4) & (hz < 8)
    assert 10 ** found["logpower_alpha_O1"] == pytest.approx(power[alpha].sum() / 2)
    assert 10 ** found["ratio_theta_alpha_O1"] == pytest.approx(
        power[theta].sum() / power[alpha].sum()
    )
    coherence = scipy.signal.coherence(o1, o2, **settings)[1][alpha].mean()
    assert found["coherence_alpha_O1_O2"] == pytest.approx((10 * coherence - 1) / 9)


def test_a_rhythm_that_alternates_has_that_variability():
    hz = np.tile([7.0, 9.0], 5)
    waves = np.sin(2 * np.pi * hz[:, None, None] * np.arange(256) / 128)
    found = epoch_features(waves + np.random.default_rng(0).normal(0, 0.01, (10, 19, 256)))
    assert found["dominant_frequency_variability_posterior"] == pytest.approx(hz.std(ddof=1), 0.01)


@pytest.mark.parametrize("slope", [0, -1, -2])
@pytest.mark.parametrize("alpha_hz", [6, 10])
def test_the_aperiodic_fit_sees_past_a_peak(recording, slope, alpha_hz):
    found = features_of(recording(200, slope=slope, alpha_hz=alpha_hz))
    assert found[["aperiodic_slope_O1", "aperiodic_slope_O2"]].mean() == pytest.approx(
        slope, abs=0.1
    )
    offset = found[["aperiodic_offset_O1", "aperiodic_offset_O2"]].mean()
    assert offset == pytest.approx(np.log10(20), abs=0.12)


def test_coherence_sees_any_coupling_and_wpli_only_a_lagged_one():
    signal = np.random.default_rng(0).normal(size=(19, 256 * 400))
    fp1, fp2, f7 = range(3)
    signal[fp2] += signal[fp1]  # half its power is shared, with no lag
    signal[f7] = scipy.signal.hilbert(signal[fp1]).imag
    found = epoch_features(epochs_of(signal))
    assert found["coherence_beta_Fp1_Fp2"] == pytest.approx(0.5, abs=0.05)
    pairs = wpli(in_blocks(fourier(epochs_of(signal), 40)))
    assert pairs[:2] == pytest.approx([0, 1], abs=0.02)  # Fp1 with Fp2, and with F7
    # Of the 21 frontal pairs, F7 lags Fp1 wholly and Fp2 in part.
    assert found["wpli_alpha_frontal_frontal"] == pytest.approx(pairs[[1, 18]].sum() / 21, abs=0.01)
    assert found.filter(regex="coherence.*_P._").mean() == pytest.approx(0, abs=0.005)
    assert found.filter(regex="wpli.*_posterior").mean() == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("rate", [95, 200, 256, 499.9, 1000])
def test_the_sampling_rate_does_not_shift_features(recording, rate):
    shift = raw_features(recording(40, rate)) - raw_features(recording(40, 128))
    assert family_means(shift).filter(regex="^(?!.*variability)").abs().max() < 0.02
    assert abs(shift.filter(like="variability").mean()) < 0.05
    assert shift.filter(regex="power|hjorth|entropy|coherence").abs().max() < 0.03


@pytest.mark.parametrize("seconds", [20, 34])
def test_the_length_does_not_shift_features(recording, seconds):
    raw = recording(seconds * 16)
    cuts = [raw.copy().crop(i * seconds, (i + 1) * seconds - 1 / 128) for i in range(16)]
    short = pd.concat(map(raw_features, cuts), axis=1).mean(axis=1)
    shift = family_means(short - raw_features(raw)).abs()
    assert shift.filter(regex="coherence|entropy").max() < 0.004
    assert shift.filter(like="wpli").mean() < 0.004
    assert shift.filter(regex="power|ratio|aperiodic|hjorth").max() < 0.02
    assert shift.filter(like="dominant").max() < 0.06


def test_extra_channels_their_order_and_the_reference_do_not_shift_features(recording):
    raw = recording()
    extra = np.random.default_rng(1).normal(scale=1e-3, size=(3, raw.n_times))
    info = mne.create_info(["ECG", "Oz", "FC5", *CHANNELS[::-1]], 128, "eeg")
    other = mne.io.RawArray(np.vstack([extra, raw.get_data()[::-1] - extra[1] / 10]), info)
    pd.testing.assert_series_equal(raw_features(other), raw_features(raw), atol=1e-6)


def test_a_scalp_reference_is_recovered_as_a_channel(recording):
    raw = recording()
    against_cz = raw.copy().set_eeg_reference(["Cz"]).drop_channels("Cz")
    against_cz.rename_channels(lambda name: f"{name}-Cz")
    pd.testing.assert_series_equal(raw_features(against_cz), raw_features(raw), atol=1e-6)


def test_mains_and_an_offset_are_filtered_out(recording):
    raw = recording(60, 250)
    hum = np.linspace(0, 1, 19)[:, None] * (0.02 + 1e-4 * np.sin(2 * np.pi * 50 * raw.times))
    shift = raw_features(mne.io.RawArray(raw.get_data() + hum, raw.info)) - raw_features(raw)
    assert shift.filter(like="power").abs().max() < 0.02


def test_a_narrower_spectrum_has_no_gamma(recording):
    names = raw_features(recording(rate=80), EegOptions(max_hz=30)).index
    assert "logpower_beta_O1" in names
    assert not names.str.contains("gamma").any()
