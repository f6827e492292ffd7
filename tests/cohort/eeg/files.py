"""Recordings as other systems write them, from 19 channels of microvolts at RATE."""

import struct

import numpy as np

RATE = 200
NAMES = "Fp1 Fp2 F7 F3 Fz F4 F8 T3 C3 Cz C4 T4 T5 P3 Pz P4 T6 O1 O2".split()  # noqa: SIM905


def rhythm(seconds, hz=10.0, seed=0, size=20):
    """Noise, with a sine wave over O1 and O2."""
    signal = np.random.default_rng([seed, seconds]).normal(0, 5, (19, seconds * RATE))
    signal[-2:] += size * np.sin(2 * np.pi * hz * np.arange(seconds * RATE) / RATE)
    return signal


def edf(path, signal, names=NAMES, unit=b"uV", filters="", starts=None, notes=(), step=0.1):
    """With records of 1 s, which begin at `starts`. A note is (onset, duration, text)."""
    starts = range(signal.shape[1] // RATE) if starts is None else starts
    kind = "EDF+C" if starts[-1] == len(starts) - 1 else "EDF+D"

    def padded(values, width):
        return b"".join(
            (v if isinstance(v, bytes) else str(v).encode()).ljust(width) for v in values
        )

    def each(value, last, width):
        return padded([value] * len(names) + [last], width)

    parts = [padded([0], 8), padded(["X X X X", "Startdate X X X X"], 80)]
    parts += [padded(["02.03.21", "10.00.00", 256 * (len(names) + 2)], 8), padded([kind], 44)]
    parts += [padded([len(starts), 1], 8), padded([len(names) + 1], 4)]
    parts += [padded([*names, "EDF Annotations"], 16), each("", "", 80), each(unit, "", 8)]
    parts += [each(f"{sign * 30000 * step:g}", sign, 8) for sign in (-1, 1)]
    parts += [each(end, end, 8) for end in (-30000, 30000)]
    parts += [each(filters, "", 80), each(RATE, 60, 8), each("", "", 32)]
    for record, start in zip(np.split(signal, len(starts), axis=1), starts, strict=True):
        own = [f"+{t}\x15{d}\x14{text}\x14\0" for t, d, text in notes if 0 <= t - start < 1]
        text = "".join([f"+{start}\x14\x14\0", *own]).encode()
        parts += [(10 * record).round().astype("<i2").tobytes(), text.ljust(120, b"\0")]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(parts))


def persyst(path, signal):
    (10 * signal.T).round().astype("<i2").tofile(path.with_suffix(".dat"))
    about = f"File={path.stem}.dat\nFileType=Interleaved\nSamplingRate={RATE}\nHeaderLength=0"
    channels = "\n".join(f"{name}-Ref={number}" for number, name in enumerate(NAMES, 1))
    path.write_text(
        f"[FileInfo]\n{about}\nCalibration=0.1\nWaveformCount=19\nDataType=0\n"
        f"[ChannelMap]\n{channels}\n[Patient]\nSex=m\nHand=r\nBirthDate=01/02/50\n"
        "TestDate=03/02/2021\nTestTime=10:00:00\n"
    )


def nihon_kohden(path, signal):
    order = "Fp1 Fp2 F3 F4 C3 C4 P3 P4 O1 O2 F7 F8 T3 T4 T5 T6 Fz Cz Pz".split()  # noqa: SIM905
    head, control, data = bytearray(0x17FE + 0x27 + 10 * 19), 0x400, 0x17FE
    head[:16] = head[0x81:0x91] = b"EEG-1100A V01.00"
    head[0x91] = head[control + 17] = head[data] = 1
    struct.pack_into("<I", head, 0x92, control)
    struct.pack_into("<I", head, control + 18, data)
    struct.pack_into("<HI", head, data + 0x1A, RATE, signal.shape[1] * 10 // RATE)
    head[data + 0x26] = 19
    head[data + 0x27 :: 10] = bytes(order.index(name) for name in NAMES)
    samples = np.vstack([signal * 65535 / 6400 + 32768, np.zeros(signal.shape[1])])
    path.write_bytes(bytes(head) + samples.T.round().astype("<u2").tobytes())


def egi(path, net):
    """Simple binary, from all of a net's channels."""
    head = (4, 2021, 3, 2, 10, 0, 0, 0, RATE, len(net), 1, 0, 0, net.shape[1], 0)
    path.write_bytes(struct.pack(">i6hi5hih", *head) + net.T.astype(">f4").tobytes())


def bids(root, **tables):
    """Returns the path for the one recording. Each table is given as its text."""
    folder = root / "sub-1" / "eeg"
    folder.mkdir(parents=True)
    (root / "dataset_description.json").write_text("{}")
    for name, text in tables.items():
        (folder / f"sub-1_task-rest_{name}.{'json' if name == 'eeg' else 'tsv'}").write_text(text)
    return folder / "sub-1_task-rest_eeg.edf"
