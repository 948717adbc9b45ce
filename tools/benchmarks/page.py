"""Writes docs/figures.md and its chart, from what the sections have measured."""

import math
import re
from collections.abc import Iterable

from benchmarks import chart, guest
from benchmarks.figures import Figure
from benchmarks.programs import ROOT, BenchError
from benchmarks.records import Record
from benchmarks.topics import INTRODUCTION, TOPICS, Grid, Line

PAGE = ROOT / "docs/figures.md"
CHART = ROOT / "docs/peers.svg"
MINUS = "\N{MINUS SIGN}"
MOST_NAMED = 3

SECTIONS = list(dict.fromkeys(name for topic in TOPICS for name in topic.sections))


def number(value: float, unit: str) -> str:
    if math.isnan(value):
        return "unknown"
    if unit in ("", "times"):
        digits = 2 if abs(value) < 10 and value % 1 else 0
    else:
        digits = 1 if unit == "%" and abs(value) < 10 else 0
    # Adding zero turns a negative zero into a plain one.
    return f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", MINUS)


def span(values: Iterable[float], unit: str) -> str:
    known = [value for value in values if not math.isnan(value)] or [math.nan]
    ends = dict.fromkeys(number(end(known), unit) for end in (min, max))
    return " to ".join(ends) + {"%": "%", "": "", "times": ""}.get(unit, f" {unit}")


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def verdict(figures: list[Figure]) -> str:
    targets = ", or ".join(dict.fromkeys(one.target.text for one in figures if one.target))
    missed = [one for one in figures if one.met is False]
    if not missed or len(missed) == len(figures):
        return f"**{targets}**" if missed else targets
    by_group = len({one.group for one in figures}) == len(figures)
    names = "; ".join(one.group if by_group else one.name for one in missed)
    who = names if len(missed) <= MOST_NAMED else f"{len(missed)} of {len(figures)}"
    return f"{targets}: **missed by {who}**"


def line_cells(line: Line, records: dict[str, Record]) -> list[str]:
    figures = [
        figure
        for figure in records[line.section].figures
        if re.fullmatch(line.name, figure.name) and re.search(line.group, figure.group)
    ]
    if not figures:
        raise BenchError(f"the section {line.section} has no figure for: {line.label}")
    medians = span((figure.median for figure in figures), figures[0].unit)
    runs = span((value for figure in figures for value in figure.values), figures[0].unit)
    return [line.label, medians if runs == medians else f"{medians} ({runs})", verdict(figures)]


def grid_cell(figure: Figure | None, with_runs: bool) -> str:
    if figure is None:
        return "-"
    median = span([figure.median], figure.unit)
    text = f"**{median}**" if figure.met is False else median
    return f"{text} ({span(figure.values, figure.unit)})" if with_runs else text


def grid_table(grid: Grid, records: dict[str, Record]) -> str:
    cells = {(one.group, one.name): one for one in records[grid.section].figures}
    first = next(iter(grid.columns.values()))
    rows = (
        [
            group.removeprefix(grid.prefix),
            *(grid_cell(cells.get((group, n)), n in grid.with_runs) for n in grid.columns.values()),
        ]
        for group, name in cells
        if name == first
    )
    return table([f"`{grid.section}`", *grid.columns], rows)


def caption(records: list[Record]) -> str:
    machines = " and ".join(dict.fromkeys(record.machine for record in records))
    commits = " and ".join(dict.fromkeys(record.commit for record in records))
    return f"{machines}; commit {commits}."


def write(records: dict[str, Record]) -> None:
    parts = [INTRODUCTION.format(caption=caption([records[name] for name in SECTIONS]))]
    for topic in TOPICS:
        if isinstance(topic.table, Grid):
            figures = grid_table(topic.table, records)
        else:
            sections = ", ".join(f"`{name}`" for name in dict.fromkeys(topic.sections))
            header = [sections, "median (single runs)", "target"]
            figures = table(header, (line_cells(line, records) for line in topic.table))
        parts += [f"## {topic.title}", topic.method.strip(), figures]
    PAGE.write_text("\n\n".join(parts) + "\n")
    on_hardware = [figure for figure in records["peers"].figures if figure.group != guest.TITLE]
    CHART.write_text(chart.draw(on_hardware, caption([records["peers"]])))
