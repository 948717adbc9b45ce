"""What a section gives back: figures with a value from each run, some of them with a target."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    runs: int
    soak_s: float


@dataclass(frozen=True)
class Target:
    text: str
    low: float
    high: float


def within(limit: float) -> Target:
    return Target(f"within {limit:.3g}", -limit, limit)


def at_most(limit: float) -> Target:
    return Target(f"at most {limit:g}", -math.inf, limit)


def at_least(limit: float) -> Target:
    return Target(f"at least {limit:g}", limit, math.inf)


def under(limit: float) -> Target:
    return Target(f"under {limit:g}", -math.inf, math.nextafter(limit, -math.inf))


@dataclass(frozen=True)
class Figure:
    group: str
    name: str
    unit: str
    values: list[float]  # NaN for a run that did not give the figure
    target: Target | None = None

    @property
    def median(self) -> float:
        """NaN if any run lacks the figure, since leaving that run out would flatter us."""
        return math.nan if any(map(math.isnan, self.values)) else statistics.median(self.values)

    @property
    def spread(self) -> tuple[float, float, float]:
        """The least, the median and the greatest."""
        return min(self.values), self.median, max(self.values)

    @property
    def met(self) -> bool | None:
        return self.target.low <= self.median <= self.target.high if self.target else None

    def to_json(self) -> dict[str, object]:
        return {
            "group": self.group,
            "name": self.name,
            "unit": self.unit,
            "median": None if math.isnan(self.median) else self.median,
            "values": [None if math.isnan(value) else value for value in self.values],
            "target": self.target.text if self.target else None,
            "met": self.met,
        }


def error_percent(figure: float, reference: float) -> float:
    return 100 * (figure / reference - 1)


def rotated(items: Sequence[T], run: int) -> list[T]:
    """A different order for each run, so that no contender always goes first."""
    first = run % len(items)
    return [*items[first:], *items[:first]]


def render_figure(figure: Figure) -> str:
    digits = 2 if figure.unit in ("", "times") else 1
    median, spread = "-", ""
    if not math.isnan(figure.median):
        median = f"{figure.median:.{digits}f}"
        spread = f"{min(figure.values):.{digits}f} to {max(figure.values):.{digits}f}"
    line = f"  {figure.name:36}{median:>9} {figure.unit:6}{spread:22}"
    if figure.target:
        line += f"{figure.target.text:13}{'met' if figure.met else 'MISSED'}"
    return line.rstrip()


def render(figures: Iterable[Figure]) -> str:
    lines = []
    for group, members in groupby(figures, lambda figure: figure.group):
        lines += ["", group, *map(render_figure, members)]
    return "\n".join(lines)
