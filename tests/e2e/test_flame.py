"""Stacks: their frames, their weights, and the graph that is drawn of them."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import viewers
from harness.browser import evaluate
from harness.machine import Machine
from harness.result import MS
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

PROGRAMS = Path(__file__).with_name("programs")
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
DD = "dd if=/dev/zero of=/dev/null bs=4k count=300000 status=none"

BUILD_CALLER = f"""
    g++ -O2 -g -shared -fPIC -o libshop.so {PROGRAMS}/library.cc
    objcopy --only-keep-debug libshop.so libshop.debug
    objcopy --strip-all --add-gnu-debuglink=libshop.debug libshop.so
    g++ -O2 -o caller {PROGRAMS}/caller.cc -L. -lshop -Wl,-rpath,'$ORIGIN'
"""
RENDER = "for f in folded svg html; do syscall-split report out/result.json -o out/r.$f; done"


def stacks(run: Run) -> list[tuple[list[str], int]]:
    return [(stack["frames"], stack["ns"]) for stack in run.result.data["stacks"]]


def weight(run: Run, *frames: str) -> int:
    """Of the stacks that hold these frames next to one another."""
    return sum(ns for names, ns in stacks(run) if "\n".join(["", *frames, ""]) in lined(names))


def lined(names: list[str]) -> str:
    return "\n".join(["", *names, ""])


@pytest.fixture(scope="module")
def caller(host_tracer: Tracer) -> Run:
    """A child, which has exited by the time that its last stacks are named."""
    options = f"{SAVE_JSON} --wait -- sh -c './caller; true'"
    return succeeded(host_tracer.run(options, before=BUILD_CALLER, after=RENDER))


def test_a_stripped_library_is_named_from_its_debug_file(caller: Run) -> None:
    named = weight(caller, "main", "exported", "shop::Till::hidden(int)", "syscall", "getuid")
    assert named > 0.95 * weight(caller, "getuid", "[entry]") > 0


def test_generated_code_is_named_from_its_perf_map(caller: Run) -> None:
    assert weight(caller, "main", "<script>;jitted 12", "getgid") > 0


def test_a_sleep_is_under_wait(caller: Run) -> None:
    waited = caller.result.row("clock_nanosleep")["sum_ns"]["wait"]
    assert weight(caller, "clock_nanosleep", "[wait]") == pytest.approx(waited, abs=MS)
    assert weight(caller, "main", "usleep") >= 199 * MS


def test_no_frame_is_ours(caller: Run) -> None:
    frames = {frame for names, _ in stacks(caller) for frame in names}
    assert [frame for frame in frames if "bpf_trace" in frame or "traceiter" in frame] == []


@pytest.mark.viewer
def test_flamegraph_pl_reads_every_folded_line(caller: Run) -> None:
    folded = caller.files["r.folded"]
    total = sum(int(line.rpartition(" ")[2]) for line in folded.splitlines())
    done = subprocess.run(["perl", FLAMEGRAPH], input=folded, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"all ({total:,} samples" in done.stdout
    assert ";<script>:jitted 12;getgid;" in folded


def test_the_svg_is_well_formed_and_names_stay_text(caller: Run) -> None:
    groups = ElementTree.fromstring(caller.files["r.svg"]).iter("{http://www.w3.org/2000/svg}g")
    colours = {(group.get("data-name"), group.get("class")) for group in groups}
    assert {("<script>;jitted 12", "user"), ("[entry]", "entry"), ("[wait]", "wait")} <= colours


@pytest.mark.viewer
def test_the_page_does_not_break_the_name_of_a_call(caller: Run) -> None:
    script = "return [...document.querySelectorAll('td b')].map(b => b.getClientRects().length);"
    assert set(evaluate(caller.files["r.html"], script)) == {1}


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.viewer
def test_the_page_zooms_searches_and_is_readable(caller: Run, dark: bool) -> None:
    seen = evaluate(
        caller.files["r.html"],
        """
        const frame = [...document.querySelectorAll('g')].find(g => g.dataset.name == 'exported');
        const width = () => +frame.querySelector('rect').getAttribute('width');
        const light = colour => +colour.match(/\\d+/)[0] > 128;
        const before = width();
        frame.dispatchEvent(new Event('click'));
        const after = width();
        window.prompt = () => '::TILL::h.*n';
        document.querySelector('.search').dispatchEvent(new Event('click'));
        const {top} = document.querySelector('.chosen').getBoundingClientRect();
        return {
            before, after,
            chosen: document.querySelector('.chosen').dataset.name,
            on_screen: top >= 0 && top < innerHeight,
            hits: [...new Set([...document.querySelectorAll('.hit')].map(g => g.dataset.name))],
            scripts: document.querySelectorAll('script').length,
            fetched: performance.getEntriesByType('resource').length,
            light_text: light(getComputedStyle(document.body).color),
            bars: document.querySelector('.bar i').getBoundingClientRect().width > 0,
            bins: document.querySelectorAll('.bins i').length > 0,
        };
        """,
        dark=dark,
    )
    assert seen.pop("before") < seen.pop("after") == pytest.approx(1200, abs=1)
    assert seen == {
        "hits": ["shop::Till::hidden(int)"],
        "chosen": "shop::Till::hidden(int)",
        "on_screen": True,
        "scripts": 4,  # the rows' data and code, the graph's and this test's
        "fetched": 0,
        "light_text": dark,
        "bars": True,
        "bins": True,
    }


@pytest.mark.viewer
def test_the_graph_has_a_title_and_works_by_keyboard(caller: Run) -> None:
    seen = evaluate(
        caller.files["r.html"],
        """
        const svg = document.getElementById('flame');
        const press = key => svg.dispatchEvent(new KeyboardEvent('keydown', {key}));
        const width = () => +svg.querySelector('.chosen rect').getAttribute('width');
        svg.focus();
        const names = [];
        while (names.length < 99 && (!names.length || width() > svg.viewBox.baseVal.width - 20)) {
            press('ArrowUp');
            names.push(svg.querySelector('.chosen').dataset.name);
        }
        const widths = [width()];
        for (const key of ['Enter', 'Escape']) { press(key); widths.push(width()); }
        press('ArrowDown');
        const below = [svg.querySelector('.chosen').dataset.name, names.at(-2) ?? 'all'];
        window.prompt = () => 'getuid';
        press('/');
        return {
            focused: document.activeElement == svg, widths, whole: svg.viewBox.baseVal.width,
            below,
            found: svg.querySelector('.search').textContent,
            title: svg.querySelector('.heading').textContent,
            legend: [...svg.querySelectorAll('.key + text')].map(text => text.textContent),
        };
        """,
        width=800,
    )
    before, zoomed, reset = seen["widths"]
    assert before == reset < zoomed == pytest.approx(seen["whole"])
    assert seen["focused"]
    assert seen["whole"] <= 800
    assert seen["below"][0] == seen["below"][1]
    assert re.fullmatch(r"Matched [1-9]?\d\.\d%", seen["found"])
    assert re.fullmatch(r"System calls of sh, \d{4}-.* UTC", seen["title"])
    assert {"program", "entry", "op", "wait"} <= set(seen["legend"])


@pytest.mark.viewer
def test_speedscope_reads_the_folded_stacks(caller: Run) -> None:
    rows = viewers.speedscope(caller.files["r.folded"])
    totals = {name: int(total.split()[0].replace(",", "")) for total, _, name in rows}
    assert len(totals) >= 5
    for name, total in totals.items():
        assert total == pytest.approx(weight(caller, name.replace(">:", ">;")), abs=1000), name


@pytest.mark.viewer
def test_go_tool_pprof_reads_the_profile(caller: Run, host: Machine, tmp_path: Path) -> None:
    (tmp_path / "r.json").write_text(caller.files["result.json"])
    outcome = host.run(
        f"""syscall-split report {tmp_path}/r.json -o r.pb.gz
        export HOME=$PWD
        pprof() {{ /usr/bin/go tool pprof -unit ns "$@" r.pb.gz; }}
        pprof -top -nodefraction 0 -tagfocus syscall=getuid
        pprof -top -nodefraction 0 -sample_index wait -tagfocus reason=timer
        pprof -raw"""
    )
    assert (outcome.status, outcome.stderr) == (0, "")
    cpu, wait = (int(ns) for ns in re.findall(r"accounting for (\d+)ns", outcome.stdout))
    waited = sum(ns for names, ns in stacks(caller) if "getuid" in names and "[wait]" in names)
    assert cpu == pytest.approx(weight(caller, "getuid") - waited, rel=1e-4)
    assert wait == pytest.approx(weight(caller, "[wait]", "[timer]"), rel=1e-4)
    assert "cpu/nanoseconds[dflt] wait/nanoseconds stall/nanoseconds" in outcome.stdout
    assert {"syscall", "column", "part", "reason"} <= set(re.findall(r"(\w+):\[", outcome.stdout))


def test_pprof_is_not_written_among_a_commands_output(host: Machine) -> None:
    outcome = host.run("syscall-split --format pprof -- true")
    assert (outcome.status, "give -o FILE.pb.gz" in outcome.stderr) == (2, True)


def test_debians_programs_are_unwound_and_weights_match_the_columns(host_tracer: Tracer) -> None:
    run = succeeded(host_tracer.run(f"{SAVE_JSON} --stacks -- {DD}"))
    reads = weight(run, "read", "[op]")
    whole = [ns for names, ns in stacks(run) if "__libc_start_main" in names and "[op]" in names]
    assert sum(whole) > 0.9 * reads > 0
    assert weight(run, "vfs_read", "read_zero") > 0
    assert weight(run, "[wait]") == 0
    op = run.result.row("read")["sum_ns"]["op"]
    assert op / 2 < reads < 2 * op


def test_frame_pointers_give_a_hint_and_flame_writes_its_file(host_tracer: Tracer) -> None:
    run = succeeded(host_tracer.run(f"flame --unwind fp -- {DD}", after="mv flame.svg out"))
    assert "flame.svg" in run.stderr
    assert "leave out --unwind fp" in run.files["flame.svg"]
    assert 'data-name="[op]"' in run.files["flame.svg"]


def test_a_program_in_a_container_is_named(host_tracer: Tracer) -> None:
    inside = "mount -t tmpfs none box && cp caller lib* box && box/caller; true"
    run = host_tracer.run(
        f"{SAVE_JSON} --unwind dwarf -- unshare -mpf sh -c '{inside}'",
        before=f"{BUILD_CALLER} mkdir box",
    )
    assert weight(succeeded(run), "main", "<script>;jitted 12", "getgid") > 0


def test_a_wait_that_began_earlier_shows(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --wait -d 0.3 -p $!",
        before="sleep 60 & await grep -q '^State:.S' /proc/$!/status",
    )
    assert weight(succeeded(run), "[stack not seen]", "clock_nanosleep", "[wait]") >= 290 * MS


def test_stacks_come_on_older_kernels(guest: Machine) -> None:
    options = "--wait -- scenario sleeps"
    run = succeeded(Tracer(guest).run(f"{SAVE_JSON} {options}"))
    assert weight(run, "clock_nanosleep", "[wait]") >= 190 * MS
    assert weight(run, "do_nanosleep", "schedule") >= 190 * MS


@pytest.mark.viewer
def test_idle_time_is_folded_away_until_asked_for(host_tracer: Tracer) -> None:
    work = "sh -c 'sleep 0.5; scenario hot-read /dev/zero 1 100'"
    run = succeeded(host_tracer.run(f"--wait -o out/r.html -- {work}"))
    folded, shown = evaluate(
        run.files["r.html"],
        """
        const width = name => [...document.querySelectorAll(`g[data-name=${name}] rect`)]
            .reduce((sum, box) => sum + box.getBoundingClientRect().width, 0) / 1200;
        const widths = () => [width('clock_nanosleep'), width('read')];
        const folded = widths();
        document.querySelector('.idle').dispatchEvent(new Event('click'));
        return [folded, widths()];
        """,
    )
    assert folded[0] < 0.2 < shown[0]
    assert folded[1] > 3 * shown[1]
