"""The chart of the peer comparison: a band for each workload, and a panel for each measure.

Every measure is a ratio on a logarithmic scale, since strace costs a hundred times what we do.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from benchmarks import peers, tracers
from benchmarks.figures import Figure

LABELS_PX, PANEL_GAP_PX, TOP_PX, ROW_PX, BAND_HEAD_PX, BOTTOM_PX = 120, 28, 66, 16, 28, 68
VALUE_PX = 46  # room for the number after the last mark
TICKS = (0.1, 0.2, 0.5, 1, 1.5, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
TICK_GAP_PX = 26

STYLE = """
text { font: 11px sans-serif; fill: #24292f; stroke: #fff; stroke-width: 3px; paint-order: stroke }
.head { font-size: 12px; font-weight: bold }
.note { fill: #57606a }
.grid { stroke: #e1e4e8 }
.one { stroke: #6e7781 }
"""
OURS, PEER, NEUTRAL = "#0969da", "#bc4c00", "#6e7781"
COLOURS = {tracers.FLOOR: NEUTRAL, tracers.SAMPLE: OURS, tracers.LIGHT: OURS}


@dataclass(frozen=True)
class Measure:
    title: str
    columns: tuple[str, ...]  # the first that a tracer has
    width_px: int


MEASURES = (
    Measure("The target's time", (peers.TARGET_SLOWDOWN,), 320),
    Measure("A bystander's time", (peers.BYSTANDER_SLOWDOWN,), 190),
    Measure("The time reported", (peers.ELAPSED_ERROR, peers.CPU_ERROR), 260),
)

Spread = tuple[float, ...]


def ratios(figures: list[Figure], measure: Measure) -> dict[tuple[str, str], Spread]:
    """By workload and tracer."""
    found = {}
    for column in reversed(measure.columns):
        for figure in figures:
            tracer, _, name = figure.name.partition(": ")
            if name == column and not math.isnan(figure.median):
                spread = (1 + v / 100 if figure.unit == "%" else v for v in figure.spread)
                found[figure.group, tracer] = tuple(max(ratio, TICKS[0]) for ratio in spread)
    return found


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    attributes = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return (
        f"<text {attributes}" + (f' class="{style}"' if style else "") + f">{escape(words)}</text>"
    )


def line(x1: float, y1: float, x2: float, y2: float, attributes: str) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" {attributes}/>'


def band_top(band: int) -> int:
    return TOP_PX + band * (BAND_HEAD_PX + len(tracers.ALL) * ROW_PX)


def row_middle(band: int, row: int) -> float:
    return band_top(band) + BAND_HEAD_PX + (row + 0.5) * ROW_PX


def panel(measure: Measure, left: int, groups: list[str], figures: list[Figure]) -> Iterator[str]:
    spreads = ratios(figures, measure)
    everything = [1.0, 1.5, *(ratio for spread in spreads.values() for ratio in spread)]
    low, high = min(everything) / 1.05, max(everything)

    def x(ratio: float) -> float:
        return left + (measure.width_px - VALUE_PX) * math.log(ratio / low, high / low)

    yield text(left, TOP_PX - 24, measure.title, "head")
    ticks: list[float] = []
    # The roundest first, so that those are the ones left where there is little room.
    for tick in sorted(TICKS, key=lambda tick: (tick != 1, math.log10(tick) % 1 > 0, tick == 1.5)):
        if low <= tick <= high and all(abs(x(tick) - x(other)) >= TICK_GAP_PX for other in ticks):
            ticks.append(tick)
    for tick in ticks:
        for axis_y in (TOP_PX - 4, band_top(len(groups)) + 16):
            yield text(x(tick), axis_y, f"{tick:g}\N{MULTIPLICATION SIGN}", "note", "middle")
        for band in range(len(groups)):
            style = 'class="one"' if tick == 1 else 'class="grid"'
            yield line(x(tick), band_top(band) + BAND_HEAD_PX, x(tick), band_top(band + 1), style)
    for band, group in enumerate(groups):
        for row, tracer in enumerate(tracers.ALL):
            if (group, tracer.name) not in spreads:
                continue
            least, median, greatest = spreads[group, tracer.name]
            y, colour = row_middle(band, row), COLOURS.get(tracer, PEER)
            yield line(x(least), y, x(greatest), y, f'stroke="{colour}" stroke-width="1.5"')
            yield f'<circle cx="{x(median):.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>'
            label = f"{median:.2f}" if median < 10 else f"{median:.0f}"
            yield text(x(greatest) + 8, y + 4, label)


def draw(figures: list[Figure], caption: str) -> str:
    groups = list(dict.fromkeys(figure.group for figure in figures))
    title = "As a multiple of the untraced time, on logarithmic scales. Nearer to 1 is better."
    parts = [text(8, 18, title)]
    for band, group in enumerate(groups):
        parts.append(text(8, band_top(band) + BAND_HEAD_PX - 7, group.rpartition(",")[0], "head"))
        for row, tracer in enumerate(tracers.ALL):
            parts.append(text(LABELS_PX - 12, row_middle(band, row) + 4, tracer.name, anchor="end"))
    left = LABELS_PX
    for measure in MEASURES:
        parts += panel(measure, left, groups, figures)
        left += measure.width_px + PANEL_GAP_PX
    width, height = left - PANEL_GAP_PX, band_top(len(groups)) + BOTTOM_PX
    key = "Blue is syscall-split. A line runs from the least run to the greatest."
    parts += [text(8, height - 26, key, "note"), text(8, height - 10, caption, "note")]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" role="img">',
            "<title>syscall-split beside its peers</title>",
            f"<style>{STYLE}</style>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
