"""Resting EEG recordings in, one row of features per person out."""

from mcnnrf.cohort.eeg.extract import eeg_features, raw_features
from mcnnrf.cohort.eeg.options import EegOptions

__all__ = ["EegOptions", "eeg_features", "raw_features"]
