"""Boxes and arrows on a matplotlib Figure, placed in inches from its top left corner."""

from itertools import pairwise
from typing import NamedTuple

from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from mcnnrf.report.style import GREY

LINE_HEIGHT, PADDING = 0.14, 0.055
INK = "#333333"


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def top(self) -> float:
        return self.y - self.height / 2

    @property
    def bottom(self) -> float:
        return self.y + self.height / 2

    def side(self, towards: float) -> float:
        return self.x + (self.width if towards > self.x else -self.width) / 2


def height_of(text: str) -> float:
    return LINE_HEIGHT * (text.count("\n") + 1) + 2 * PADDING


class Sketch:
    def __init__(self, width: float, height: float, margin: float = 0.0) -> None:
        """`margin` stays free at the foot of the figure."""
        self.figure = Figure(figsize=(width, height + margin))
        self.ax = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height + margin, 0))
        self.ax.set_axis_off()

    def box(self, x: float, y: float, text: str, tint: str = GREY, width: float = 1.45) -> Box:
        """A box centred on (x, y), as high as its text."""
        box = Box(x, y, width, height_of(text))
        outline = BoxStyle("round", pad=0, rounding_size=0.04)
        self.ax.add_patch(
            FancyBboxPatch(
                (x - width / 2, box.top),
                width,
                box.height,
                boxstyle=outline,
                facecolor=to_rgba(tint, 0.12),
                edgecolor=tint,
                linewidth=0.8,
            )
        )
        self.ax.text(x, y, text, ha="center", va="center", fontsize=8, linespacing=1.25)
        return box

    def note(self, x: float, y: float, text: str) -> None:
        self.ax.text(x, y, text, ha="center", va="center", fontsize=7.5, color=INK, style="italic")

    def line(self, *points: tuple[float, float]) -> None:
        """An arrow through the points."""
        self.ax.add_patch(
            FancyArrowPatch(
                path=Path(points), arrowstyle="-|>", mutation_scale=7, color=INK, linewidth=0.7
            )
        )

    def chain(self, *boxes: Box) -> None:
        """Arrows from each box to the next: sideways within a row, otherwise downwards."""
        for start, end in pairwise(boxes):
            if start.y == end.y:
                self.line((start.side(end.x), start.y), (end.side(start.x), end.y))
            elif abs(start.x - end.x) < end.width / 2 - PADDING:
                self.line((start.x, start.bottom), (start.x, end.top))
            else:
                turn = min((start.bottom + end.top) / 2, end.top - 0.13)
                self.line((start.x, start.bottom), (start.x, turn), (end.x, turn), (end.x, end.top))

    def bypass(self, start: Box, end: Box, x: float) -> None:
        """An arrow that runs down at `x`, and enters `end` from the side."""
        below = abs(x - start.x) < start.width / 2
        leaving = [(x, start.bottom)] if below else [(start.side(x), start.y), (x, start.y)]
        self.line(*leaving, (x, end.y), (end.side(x), end.y))
