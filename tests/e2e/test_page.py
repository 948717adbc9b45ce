"""The HTML pages of a trace and of a comparison, as a browser lays them out."""

import re

import pytest

from harness.browser import evaluate
from harness.result import cpu_time
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

pytestmark = pytest.mark.viewer

LONG_NAME = "a-file-with-a-long-name-" * 8
WORK = f"habits reopen 100000 bad; habits journal 300 bad; touch {LONG_NAME}; rings single 100000"
LAYOUT = """
    for (const part of document.querySelectorAll('details')) part.open = true;
    const edge = document.documentElement.clientWidth;
    return {
        beyond: [...document.querySelectorAll('td, figure, p, svg')]
            .filter(one => one.getBoundingClientRect().right > edge).length,
        spilt: [...document.querySelectorAll('td')]
            .filter(cell => cell.scrollWidth > cell.clientWidth + 1).map(cell => cell.textContent),
        scrolls: document.documentElement.scrollWidth > edge,
        fetched: performance.getEntriesByType('resource').length,
    };
"""


@pytest.fixture(scope="module")
def run(host_tracer: Tracer) -> Run:
    after = f"""
        syscall-split --stacks -o 'fixed <1>.json' -- sh -ec '{WORK.replace("0 bad", "0 good", 1)}'
        syscall-split report out/result.json -o out/trace.html
        syscall-split diff out/result.json 'fixed <1>.json' -o out/diff.html
        syscall-split --by path --slowest 5 -o out/paths.html -- sh -ec '{WORK}'
    """
    options = f"{SAVE_JSON} --stacks --keep-arguments -- sh -ec '{WORK}'"
    return succeeded(host_tracer.run(options, after=after))


@pytest.mark.parametrize("width", [800, 1300])
@pytest.mark.parametrize("page", ["trace.html", "paths.html", "diff.html"])
def test_nothing_is_off_the_screen(run: Run, page: str, width: int) -> None:
    seen = evaluate(run.files[page], LAYOUT, width=width, dark=width == 800)
    assert seen == {"beyond": 0, "spilt": [], "scrolls": False, "fetched": 0}


def test_the_page_names_its_trace_and_draws_it_to_scale(run: Run) -> None:
    seen = evaluate(
        run.files["trace.html"],
        """
        const all = (selector, within = document) => [...within.querySelectorAll(selector)];
        const sum = (list, side) => list.reduce((n, e) => n + e.getBoundingClientRect()[side], 0);
        const links = all('.cpu a[href]');
        links[0].focus();
        return {
            head: document.querySelector('h1').textContent + '|' +
                document.querySelector('h1 + p').textContent,
            first: document.querySelector('figure, table, svg').className,
            boxes: Object.fromEntries(links.map(a => [a.hash.slice(6), sum([a], 'height')])),
            bars: Object.fromEntries(links.map(a =>
                [a.hash.slice(6), sum(all('.bar i', document.querySelector(a.hash)), 'width')])),
            parts: all('.cpu .box .box .box > a').length,
            focused: document.activeElement == links[0],
            ticks: all('.axis span', document.querySelector('.histograms figure'))
                .map(tick => tick.textContent),
        };
        """,
    )
    assert re.fullmatch(
        r"System calls of sh\|sh -ec 'habits .*'\d{4}-.* UTC, Linux .*", seen["head"]
    )
    assert (seen["first"], seen["focused"]) == ("overview", True)
    assert seen["parts"] > 3
    assert len(seen["ticks"]) >= 2
    assert all(re.fullmatch(r"(1\.0|10|100)[num]?s", tick) for tick in seen["ticks"])
    times = {call: cpu_time(run.result.row(call)["sum_ns"]) for call in seen["boxes"]}
    assert len(times) >= 2
    for sizes in (seen["boxes"], seen["bars"]):
        scale = max(sizes.values()) / max(times.values())
        assert sizes == pytest.approx({call: ns * scale for call, ns in times.items()}, abs=2)


def test_the_diff_shows_what_changed_largest_first(run: Run) -> None:
    seen = evaluate(
        run.files["diff.html"],
        """
        const rows = [...document.querySelectorAll('.changes .whole')];
        const frame = [...document.querySelectorAll('g[data-name=openat]')]
            .sort((a, b) => b.dataset.w - a.dataset.w)[0];
        return {
            heading: document.querySelector('h1').textContent,
            bars: rows.map(row =>
                [row.querySelector('b').textContent, row.querySelector('i').className]),
            frame: frame.getAttribute('class'),
        };
        """,
    )
    assert seen["heading"] == "From out/result.json to fixed <1>.json"
    assert ["openat", "less-3"] in seen["bars"]
    assert "set_tid_address" not in [call for call, _ in seen["bars"]]
    assert seen["frame"] == "less-3"
