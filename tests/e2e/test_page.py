"""The HTML pages of a trace and of a comparison, as a browser lays them out."""

import re

import pytest

from harness.browser import evaluate
from harness.result import Result, cpu_time
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

pytestmark = pytest.mark.viewer

LONG_NAME = "a-file-with-a-long-name-" * 8
WORK = f"habits reopen 100000 bad; habits journal 300 bad; touch {LONG_NAME}; rings single 100000"
SEARCH = 'for n in $(seq 70); do test -e "/none/</script><b>$n" || :; done'
LAYOUT = """
    for (const part of document.querySelectorAll('details')) part.open = true;
    for (const row of [...document.querySelectorAll('.line')].slice(0, 3)) row.click();
    const edge = document.documentElement.clientWidth;
    return {
        beyond: [...document.querySelectorAll('td, figure, p, .wide')]
            .filter(one => one.getBoundingClientRect().right > edge).length,
        spilt: [...document.querySelectorAll('td')]
            .filter(cell => cell.scrollWidth > cell.clientWidth + 1).map(cell => cell.textContent),
        squeezed: [...document.querySelectorAll('td.name, td.text')]
            .filter(cell => cell.textContent.length > 20 && cell.clientWidth < 100).length,
        bars: [...document.querySelectorAll('.bar')].every(bar => bar.clientWidth > 100),
        answer: [...document.querySelectorAll('.answer')]
            .every(sentence => sentence.getBoundingClientRect().bottom < 700),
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
        syscall-split --by path --slowest 5 -o out/paths.json -- sh -ec '{WORK}; {SEARCH}'
        syscall-split report out/paths.json -o out/paths.html
        syscall-split --by file -e fcntl -o out/large.html -- scenario many-files 10000
    """
    options = f"{SAVE_JSON} --stacks --keep-arguments -- sh -ec '{WORK}'"
    return succeeded(host_tracer.run(options, after=after))


@pytest.mark.parametrize("width", [390, 800, 1300])
@pytest.mark.parametrize("page", ["trace.html", "paths.html", "diff.html"])
def test_nothing_is_off_the_screen(run: Run, page: str, width: int) -> None:
    """Each width is seen in both light and dark, on one page or another."""
    seen = evaluate(run.files[page], LAYOUT, width=width, dark=page == "paths.html")
    faults = {"beyond": 0, "spilt": [], "squeezed": 0, "scrolls": False, "fetched": 0}
    assert seen == faults | {"bars": True, "answer": True}


def nanoseconds(text: str) -> float:
    figure, unit = re.findall(r"([\d.]+)([num]?s)", text)[0]
    return float(figure) * {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]


def test_each_figure_of_the_picture_is_in_its_row_and_in_the_json(run: Run) -> None:
    boxes = evaluate(
        run.files["paths.html"],
        """
        document.querySelector('input').value = 'no such row';
        return [...document.querySelectorAll('.overview a[href]')].map(link => {
            link.click();
            const row = document.querySelector('.found'), side = link.closest('.cpu, .stalls');
            const name = link.title.split(' ')[0], isCall = link.className == 'call';
            const lists = [...row.nextElementSibling.querySelectorAll('dt')];
            const cell = isCall
                ? row.querySelector(side.className == 'cpu' ? '.of-cpu' : '.of-stall')
                : lists.find(term => term.textContent == name).nextElementSibling;
            return [row.querySelector('b').textContent, side.className, link.className, name,
                link.title.split(/,? /)[1], cell.firstChild.textContent.split(',')[0]];
        });
        """,
    )
    result = Result.parse(run.files["paths.json"])
    assert len(boxes) > 8
    for call, side, colour, name, in_picture, in_row in boxes:
        rows = result.rows(call)
        stalls = [part for row in rows for part in row["wait_parts"] if part["stall"]]
        if side == "stalls":
            ns = sum(part["sum_ns"] for part in stalls if name in (call, part["reason"]))
        elif colour.startswith("op-"):
            ns = sum(
                part["sum_ns"]
                if row["op_parts"]
                else (row["sum_ns"]["op"] or 0) * (name == "other")
                for row in rows
                for part in row["op_parts"] or [{"part": name}]
                if part["part"] == name
            )
        else:
            ns = sum(
                cpu_time(r["sum_ns"]) if name == call else r["sum_ns"][name] or 0 for r in rows
            )
        assert in_picture == in_row, (call, name)
        assert nanoseconds(in_row) == pytest.approx(ns, rel=0.051), (call, name)


def test_rows_are_filtered_sorted_and_opened_by_keyboard(run: Run) -> None:
    seen = evaluate(
        run.files["paths.html"],
        """
        const names = () => [...document.querySelectorAll('#calls .line b')].map(b => b.innerText);
        const set = (selector, value, event) => Object.assign(
            document.querySelector(selector), {value}).dispatchEvent(new Event(event));
        const press = key => document.activeElement.dispatchEvent(
            new KeyboardEvent('keydown', {key, bubbles: true}));
        set('input', 'enoent NONE', 'input');
        const status = document.querySelector('output').textContent;
        document.querySelector('th button').click();
        const byName = names().slice(0, 2);
        set('select', 'folder', 'change');
        const folders = names();
        document.querySelector('.line button').focus();
        press('ArrowRight');
        press('ArrowDown');
        const focused = document.activeElement.textContent;
        document.querySelector('.more button').click();
        const opened = names().length;
        document.querySelector('.line button').focus();
        press('ArrowLeft');
        return {status, byName, folders, focused, opened, closed: names().length,
            sticky: getComputedStyle(document.querySelector('thead')).position};
        """,
    )
    assert re.fullmatch(r"70 of \d+ rows: 70 calls, 70 errors, .*", seen.pop("status"))
    assert seen.pop("focused").endswith("<b>1 ")
    assert seen == {
        "byName": ["/none/</script><b>1", "/none/</script><b>10"],
        "folders": ["/none/</"],
        "opened": 71,
        "closed": 1,
        "sticky": "sticky",
    }


def test_10000_rows_are_all_there_and_few_are_laid_out(run: Run) -> None:
    script = """return [document.querySelector('output').textContent,
        document.querySelectorAll('#calls tr').length]"""
    status, lines = evaluate(run.files["large.html"], script)
    assert status.startswith("10000 of 10000 rows")
    assert lines < 30
    assert len(run.files["large.html"]) < 2_000_000


def test_the_page_names_its_trace_and_draws_it_to_scale(run: Run) -> None:
    seen = evaluate(
        run.files["trace.html"],
        """
        const all = (selector, within = document) => [...within.querySelectorAll(selector)];
        const sum = (list, side) => list.reduce((n, e) => n + e.getBoundingClientRect()[side], 0);
        const links = all('.cpu a.call[href]');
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
