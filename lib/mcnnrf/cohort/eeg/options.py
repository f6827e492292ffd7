"""What a user can choose about the recordings and their cleaning."""

from dataclasses import dataclass
from pathlib import Path

from mcnnrf.errors import InputError


@dataclass(frozen=True)
class EegOptions:
    # BIDS entities; each is needed only where the folder offers a choice.
    task: str | None = None
    session: str | None = None
    run: str | None = None
    acquisition: str | None = None
    # A table with the columns file, participant_id and, optionally, start and stop.
    sheet: str | Path | None = None
    # Use only the spans with this annotation; `until` is the marker that ends them.
    annotation: str | None = None
    until: str | None = None
    # Use all of a recording, although it marks both eyes open and eyes closed.
    whole: bool = False
    # Accept, say, left channels against A1 and right channels against A2.
    allow_mixed_reference: bool = False
    # An epoch is rejected when a channel spans more than this, peak to peak.
    reject_uv: float = 150
    # A person with less clean signal is left out.
    min_seconds: float = 20
    # The upper edge of the spectrum that all features use.
    max_hz: float = 40

    @property
    def shaping(self) -> dict[str, str]:
        """Those that change what the features mean, by their names on the command line."""
        numbers = {"max-hz": self.max_hz, "reject-uv": self.reject_uv}
        numbers["min-seconds"] = min(self.min_seconds, 20)  # asking for more changes no value
        switches = {"whole": self.whole, "allow-mixed-reference": self.allow_mixed_reference}
        words = {"task": self.task, "annotation": self.annotation or "none", "until": self.until}
        return (
            {name: f"{value:g}" for name, value in numbers.items()}
            | {name: "on" if value else "off" for name, value in switches.items()}
            | {name: "".join(filter(str.isalnum, v.casefold())) for name, v in words.items() if v}
        )

    def __post_init__(self) -> None:
        if self.until and not self.annotation:
            raise InputError("--until ends the spans that --annotation starts: give both.")
        if self.whole and self.annotation:
            raise InputError("--whole and --annotation contradict each other: give one.")
        if not self.reject_uv > 0:
            raise InputError(f"--reject-uv must be above 0, not {self.reject_uv:g}.")
        if not self.min_seconds >= 10:
            raise InputError(f"--min-seconds must be at least 10, not {self.min_seconds:g}.")
        if not 20 <= self.max_hz <= 40:
            raise InputError(f"--max-hz must be from 20 to 40, not {self.max_hz:g}.")
