"""Writes measured figures as tables into build/peers.md, and draws the chart of docs/figures.md."""

import math
from collections.abc import Callable, Iterable
from itertools import groupby

from benchmarks import chart, guest
from benchmarks.figures import Figure
from benchmarks.programs import BUILD, ROOT

PAGE = BUILD / "peers.md"
CHART = ROOT / "docs/peers.svg"
MINUS = "\N{MINUS SIGN}"


def number(value: float, unit: str) -> str:
    if unit == "%":
        digits = 1 if abs(value) < 10 else 0
    else:
        digits = 2 if abs(value) < 10 and unit in ("", "times") and value % 1 else 0
    # Adding zero turns a negative zero into a plain one.
    return f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", MINUS)


def cell(figure: Figure | None) -> str:
    if figure is None or math.isnan(figure.median):
        return "-"
    low, median, high = (number(value, figure.unit) for value in figure.spread)
    return median if low == high else f"{median} <sub>{low} to {high}</sub>"


def heading(name: str, unit: str) -> str:
    return f"{name}, {unit}" if unit else name


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def against_targets(figures: list[Figure]) -> str:
    def row(figure: Figure) -> list[str]:
        verdict = "met" if figure.met else "**missed**"
        target = f"{figure.target.text}: {verdict}" if figure.target else ""
        return [figure.group, heading(figure.name, figure.unit), cell(figure), target]

    return table(["workload", "figure", "measured", "target"], map(row, figures))


def by_tracer(title: str, figures: list[Figure]) -> str:
    """A figure named `TRACER: COLUMN` is a cell, and any other goes above the table."""
    cells = {tuple(f.name.split(": ")): f for f in figures if ": " in f.name}
    tracers = dict.fromkeys(tracer for tracer, _ in cells)
    # The order of a tracer that has the most columns.
    fullest = sorted(tracers, key=lambda name: -sum(tracer == name for tracer, _ in cells))
    columns = {c: f.unit for name in fullest for (tracer, c), f in cells.items() if tracer == name}
    above = [f"{f.name}: {cell(f)} {f.unit}".strip() for f in figures if ": " not in f.name]
    grid = table(
        ["tracer", *(heading(*column) for column in columns.items())],
        (
            [f"`{name}`", *(cell(cells.get((name, column))) for column in columns)]
            for name in tracers
        ),
    )
    return f"### {title}\n\n{'; '.join(above).capitalize()}.\n\n{grid}"


def comparison(figures: list[Figure]) -> str:
    groups = groupby(figures, lambda figure: figure.group)
    return "\n\n".join(by_tracer(title, list(members)) for title, members in groups)


SECTIONS: dict[str, Callable[[list[Figure]], str]] = {
    "cost": against_targets,
    "startup": against_targets,
    "light": against_targets,
    "peers": comparison,
}


def write(measured: dict[str, list[Figure]], caption: str) -> None:
    tables = (f"## {n}\n\n{show(measured[n])}\n" for n, show in SECTIONS.items() if n in measured)
    PAGE.write_text("\n".join([f"{caption}\n", *tables]))
    if "peers" in measured:
        on_hardware = [figure for figure in measured["peers"] if figure.group != guest.TITLE]
        CHART.write_text(chart.draw(on_hardware, caption))
