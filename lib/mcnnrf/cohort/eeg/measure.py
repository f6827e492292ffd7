"""One recording's way from its samples to its features, with a record of all that was decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mcnnrf.cohort.eeg import cleaning, filtering, states
from mcnnrf.cohort.eeg.bad_channels import (
    MUSCLE,
    bad_channels,
    flat_channels,
    silent_reference,
)
from mcnnrf.cohort.eeg.channels import (
    CHANNELS,
    MIN_CHANNELS,
    average_reference,
    match_channels,
    rows_of,
)
from mcnnrf.cohort.eeg.features import (
    EPOCH_SECONDS,
    alpha_reactivity,
    epoch_features,
    fourier,
    frequencies,
)
from mcnnrf.cohort.eeg.filtering import FLAT_UV, Epochs
from mcnnrf.cohort.eeg.markers import PAUSE, Mark, Span
from mcnnrf.cohort.eeg.options import EegOptions, volts_in
from mcnnrf.cohort.eeg.reading import Opened
from mcnnrf.cohort.eeg.spans import Selection, merged, select
from mcnnrf.errors import InputError

KEPT = "kept"
MIN_WITHOUT_MUSCLE = 12  # muscle is too common in patients to count as a broken channel does
PLAUSIBLE_UV = (0.5, 5000)  # the usual channel's spread, drift included
TRACE_EPOCHS = 2


@dataclass
class Findings:
    """Filled in step by step, so that a refused recording keeps what was learnt."""

    quality: dict[str, Any] = field(default_factory=dict)
    bad: dict[str, str] = field(default_factory=dict)
    seconds: float = 0
    marks: list[Mark] = field(default_factory=list)
    timeline: dict[str, list[Span]] = field(default_factory=dict)
    """By what became of them, the stretches of the recording."""
    spectra: np.ndarray | None = None
    """19 channels × frequencies, in µV²/Hz."""
    trace: np.ndarray | None = None
    """19 channels × a few seconds, in µV."""


def measure(
    opened: Opened, chosen: Sequence[Span], options: EegOptions, found: Findings
) -> pd.Series:
    """The features; or an InputError that says why there are none."""
    quality, rate = found.quality, opened.raw.info["sfreq"]
    quality.update(recorded_seconds=round(opened.recorded_seconds, 1), sampling_hz=rate)
    quality.update(highpass_hz=round(opened.highpass, 3), lowpass_hz=round(opened.lowpass, 3))
    found.seconds, found.marks = opened.clock_seconds, opened.marks
    labels, reference = _electrodes(opened, options)
    filtering.check_bandwidth(rate, opened.highpass, opened.lowpass, options.max_hz)
    selection = select(opened.marks, opened.clock_seconds, options, chosen, opened.pauses)
    found.timeline = dict(selection.left_out)
    _settle_unit(opened, list(labels.values()), selection, options)
    rest = filtering.filtered_epochs(opened, labels, selection.rest, options.max_hz)
    quality["selected_seconds"] = len(rest.starts) * EPOCH_SECONDS
    _require_seconds(len(rest.starts), options, _why_so_little(selection))

    marked = [name for name, label in labels.items() if label in opened.raw.info["bads"]]
    dropouts = np.ptp(rest.signal, axis=2) < FLAT_UV
    reference, live = _judge_channels(rest.signal, list(labels), marked, reference, options, found)
    good = [name for name in CHANNELS if name not in found.bad]
    recorded = rows_of(name for name in good if name != reference)
    signal, power, fate = _cleaned(rest.signal, dropouts[:, recorded], good, options)
    _note_epochs(found, rest, fate)
    _require_seconds((fate == "").sum(), options, "are free of artefacts")

    clean = np.flatnonzero(fate == "")
    level = states.levels(power[clean], good, frequencies(options.max_hz))
    if not (options.whole or options.annotation or chosen):
        states.refuse_unknown_states(opened.marks, rest.starts[clean], level)
    fall = states.drowsiness(level)
    if not options.keep_drowsy:
        fate[clean[states.drowsy(fall, options.min_seconds)]] = states.DROWSY
    _note_epochs(found, rest, fate)
    quality["drowsy_seconds"] = int((fate == states.DROWSY).sum()) * EPOCH_SECONDS
    quality["drowsiness"] = round(float(fall.mean()), 3)
    shown = np.flatnonzero(fate == "")
    _picture(found, rest.signal, shown, good, options)

    with np.errstate(divide="ignore", invalid="ignore"):
        features = epoch_features(signal[fate == ""], found.bad, options.max_hz)
        eyes_open = filtering.filtered_epochs(opened, labels, selection.eyes_open, options.max_hz)
        if len(eyes_open.starts) >= states.FEWEST_EPOCHS:
            dropouts = np.ptp(eyes_open.signal[:, recorded], axis=2) < FLAT_UV
            cleaning.remove_blinks(eyes_open.signal, live)
            _, open_power, open_fate = _cleaned(eyes_open.signal, dropouts, good, options)
            if len(usable := open_power[open_fate == ""]) >= states.FEWEST_EPOCHS:
                reactivity = alpha_reactivity(power[fate == ""], usable, good, options.max_hz)
                features = pd.concat([features, reactivity])
    return features.where(np.isfinite(features))


def _electrodes(opened: Opened, options: EegOptions) -> tuple[dict[str, str], str | None]:
    """Each electrode's channel; and the electrode that their names give as the reference."""
    if len(opened.names) < MIN_CHANNELS:  # so that the message shows what there is
        names = {label: opened.names.get(label, label) for label in opened.raw.ch_names}
    else:
        names = opened.names
    labels, reference = match_channels(
        list(names.values()), allow_mixed_reference=options.allow_mixed_reference
    )
    by_name = {name: label for label, name in names.items()}
    return {electrode: by_name[name] for electrode, name in labels.items()}, reference


def _settle_unit(opened: Opened, labels: list[str], chosen: Selection, options: EegOptions) -> None:
    """--unit is for files whose own unit cannot be right, so it spoils none of the others."""
    if options.unit and chosen.rest:
        start, stop = max(chosen.rest, key=lambda span: span[1] - span[0])
        spread = np.nanmedian(opened.microvolts(labels, start, min(stop - start, 20)).std(axis=1))
        if not PLAUSIBLE_UV[0] < spread < PLAUSIBLE_UV[1]:
            opened.units = dict.fromkeys(labels, volts_in(options.unit) or 1)


def _judge_channels(
    epochs: np.ndarray,
    present: list[str],
    marked: list[str],
    reference: str | None,
    options: EegOptions,
    found: Findings,
) -> tuple[str | None, list[str]]:
    """Also removes blinks. Returns the reference, and the channels that carry any signal."""
    bad = {name: "absent" for name in CHANNELS if name not in present}
    bad |= dict.fromkeys(marked, "marked") | dict.fromkeys(flat_channels(epochs, present), "flat")
    live = [name for name in CHANNELS if name not in bad]
    silent = [name for name in bad if bad[name] != "marked"]
    reference = reference or silent_reference(epochs, silent, live)
    bad.pop(reference or "", None)
    found.quality["blinks"] = cleaning.remove_blinks(epochs, live)
    found.bad = bad | bad_channels(epochs, live, options.reject_uv, options.max_hz)

    _picture(
        found, epochs, np.arange(len(epochs)), [n for n in CHANNELS if n not in found.bad], options
    )
    listed = ", ".join(f"{name} ({found.bad[name]})" for name in CHANNELS if name in found.bad)
    good = len(CHANNELS) - len(found.bad)
    found.quality.update(channels=good, bad_channels=listed)
    if good + list(found.bad.values()).count(MUSCLE) < MIN_CHANNELS or good < MIN_WITHOUT_MUSCLE:
        raise InputError(
            f"Only {good} of the 19 channels are usable, and {MIN_CHANNELS} are needed "
            f"({MIN_WITHOUT_MUSCLE} if the rest only have muscle). Bad: {listed}. If all are flat "
            "or noisy, check the file's units, and state them with --unit."
        )
    usual = rows_of(name for name in live if name not in found.bad)
    spectrum = np.median(
        np.abs(fourier(epochs[:: len(epochs) // 60 + 1, usual], options.max_hz)) ** 2, axis=(0, 1)
    )
    if lowpass := filtering.seen_lowpass(spectrum, options.max_hz):
        found.quality["lowpass_hz"] = lowpass
        try:
            filtering.check_bandwidth(found.quality["sampling_hz"], 0, lowpass, options.max_hz)
        except InputError as error:
            raise InputError(
                f"Its spectrum shows a filter that it does not state. {error}"
            ) from None
    return reference, live


def _cleaned(
    epochs: np.ndarray, dropouts: np.ndarray, good: list[str], options: EegOptions
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Against the average: the epochs, the good channels' power, and what spoils each epoch."""
    signal = average_reference(frozenset(CHANNELS) - set(good)) @ epochs
    own = signal[:, rows_of(good)]
    power = np.abs(fourier(own, options.max_hz)) ** 2
    return signal, power, cleaning.artefacts(dropouts, own, power, options)


def _note_epochs(found: Findings, epochs: Epochs, fate: np.ndarray) -> None:
    found.quality["usable_seconds"] = int((fate == "").sum()) * EPOCH_SECONDS
    for name in sorted(set(fate)):
        starts = epochs.starts[fate == name].round(3).tolist()
        found.timeline[name or KEPT] = merged(
            (start, start + EPOCH_SECONDS + 0.001) for start in starts
        )


def _picture(
    found: Findings, epochs: np.ndarray, shown: np.ndarray, good: list[str], options: EegOptions
) -> None:
    """Against the good channels' mean. No bad one is filled in, so that its fault can be seen."""
    some = epochs[[*shown[len(shown) // 2 - 1 :][:TRACE_EPOCHS], *shown[:: len(shown) // 40 + 1]]]
    flat = ~some.any(axis=2, keepdims=True) & ~np.isin(CHANNELS, good)[:, None]
    some = np.where(flat, 0, some - some[:, rows_of(good or CHANNELS)].mean(axis=1, keepdims=True))
    found.spectra = (np.abs(fourier(some, options.max_hz)) ** 2).mean(axis=0).astype(np.float32)
    found.trace = np.hstack(list(some[:TRACE_EPOCHS])).clip(-6e4, 6e4).astype(np.float16)


def _why_so_little(selection: Selection) -> str:
    lost = {why: sum(b - a for a, b in spans) for why, spans in selection.left_out.items()}
    parts = [f"{why}, {seconds:.0f} s" for why, seconds in lost.items() if why != PAUSE]
    return "were recorded at rest" + (
        f" (left out: {'; '.join(parts)}; see --whole)" if parts else ""
    )


def _require_seconds(count: int, options: EegOptions, which: str) -> None:
    if (seconds := count * EPOCH_SECONDS) < options.min_seconds:
        raise InputError(
            f"Only {seconds} s {which}, and {options.min_seconds:g} s are needed (--min-seconds)."
        )
