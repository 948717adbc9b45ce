"""The program's frames on a stack: unwinding, and names from files that are not trusted."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness.guests import GuestMachine
from harness.result import Json
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded
from rig.machine import Config

PROGRAMS = Path(__file__).with_name("programs")
AUTO = f"{SAVE_JSON} --wait"
FP = f"{AUTO} --unwind fp"
DWARF = f"{AUTO} --unwind dwarf"
CUT = "[stack cut]"

BUILD = f"""
    compile() {{ gcc -O1 -fno-omit-frame-pointer -pthread {PROGRAMS}/stacks.c "$@"; }}
    split() {{
        objcopy --only-keep-debug $1 $1.debug
        objcopy --strip-all --add-gnu-debuglink=$1.debug $1
    }}
    compile -o stacks
    compile -o other -DWORK=play
    compile -o linked && split linked
    compile -o summed -Wl,--build-id=none && split summed
    compile -o wrong -DWORK=play -Wl,--build-id=none && split wrong
    compile -o numbered -Wl,--build-id=0x5ca1ab1e01234567 && split numbered
    compile -o framed -g -gz -fno-asynchronous-unwind-tables -fomit-frame-pointer && split framed
    objcopy --strip-all stacks packed
    objcopy --only-keep-debug stacks symbols && xz symbols
    objcopy --add-section .gnu_debugdata=symbols.xz packed
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("programs")
    subprocess.run(["sh", "-ec", BUILD], cwd=folder, check=True)
    return folder


def sleeps(run: Run, thread: str, call: str = "nanosleep") -> set[tuple[str, ...]]:
    """The program's frames, the outermost first, of each stack on which this thread slept."""
    stacks = [stack["frames"] for stack in succeeded(run).result.data["stacks"]]
    return {
        tuple(frames[1 : frames.index("[wait]") - 1])
        for frames in stacks
        if frames[0] == thread and "[wait]" in frames and frames[frames.index("[wait]") - 1] == call
    }


def lined(stack: Json) -> str:
    return "\n".join(["", *stack["frames"], ""])


def innermost(run: Run, thread: str, count: int = 2) -> set[tuple[str, ...]]:
    return {frames[-count:] for frames in sleeps(run, thread)}


def notes_on_cuts(run: Run) -> list[str]:
    return [note for note in run.result.data["notes"] if CUT in note]


def attach(
    tracer: Tracer,
    command: str,
    programs: int,
    *,
    before: str,
    ready: str = "",
    after: str = "",
    options: str = AUTO,
) -> Run:
    """Traces the programs that a command starts, from their gate until their work is done."""
    return tracer.run(
        f"{options} -p $target",
        before=f"""gate_has() {{ [ "$(wc -c <gate)" = "$1" ]; }}
            touch gate
            {before}
            {command} &
            target=$!
            await gate_has {programs}
            {ready}""",
        meanwhile=f"chmod +x gate; await gate_has {2 * programs}; stop",
        after=after,
    )


def together(*commands: str) -> str:
    return " & ".join([*commands, "wait"])


# ---- A process whose first thread has ended ----


def test_a_worker_is_named_after_the_main_thread_has_exited(
    host_tracer: Tracer, built: Path
) -> None:
    """The program is deleted and in a container, so every way to it leads through the worker."""
    inside = f"mount -t tmpfs none box; cp {built}/linked* box; exec box/linked orphan"
    run = attach(
        host_tracer,
        f"unshare -m sh -ec '{inside}'",
        1,
        before="mkdir box",
        ready="rm /proc/$(ls /proc/$target/task | grep -vx $target)/cwd/box/linked",
        options=DWARF,
    )
    assert innermost(run, "linked") == {("worker", "work")}


def test_names_last_long_after_the_main_thread_has_exited(host_tracer: Tracer, built: Path) -> None:
    run = host_tracer.run(f"{FP} -- env PAUSE_S=6 {built}/stacks orphan")
    assert innermost(run, "stacks") == {("worker", "work"), ("late_work", "work")}


# ---- Which file ----


@pytest.mark.parametrize("copy", ["cp", "cp -p"])
def test_a_program_that_is_overwritten_has_its_own_names(
    host_tracer: Tracer, built: Path, copy: str
) -> None:
    """The two have one size and one time of modification. A link gives each run its own name."""
    run = host_tracer.run(
        f"{FP} -- sh -c './first; {copy} other program; ./second'",
        before=f"""cp {built}/stacks program; cp {built}/other .; touch -r program other
            ln -s program first; ln -s program second""",
    )
    # A run that is over before the tool has read its file can have no names, but no wrong ones.
    assert innermost(run, "first", 1) in ({("work",)}, {("[in program]",)})
    assert innermost(run, "second") == {("main", "play")}


def test_containers_with_one_path_and_inode_have_their_own_names(
    host_tracer: Tracer, built: Path
) -> None:
    box = f"""mount -t tmpfs none box; cp {built}/$1 box/program; ln -s program box/$1
        stat -c %i box/program >>out/inodes; exec box/$1"""
    script = together("unshare -m sh box.sh stacks", "unshare -m sh box.sh other")
    run = attach(host_tracer, f"sh -c '{script}'", 2, before=f"mkdir box; echo '{box}' >box.sh")
    assert len(set(run.files["inodes"].split())) == 1
    assert innermost(run, "stacks") == {("main", "work")}
    assert innermost(run, "other") == {("main", "play")}


def test_a_program_that_is_overwritten_in_an_overlay_is_named(
    boot_guest: Callable[[Config], GuestMachine], built: Path
) -> None:
    config = Config("6.1", programs=(f"{built}/stacks", f"{built}/other"), module=False)
    run = attach(
        Tracer(boot_guest(config), engine="sample"),
        "merged/program",
        1,
        before="""insmod /lib/modules/overlay.ko; mkdir lower upper work merged
            cp "$(command -v stacks)" lower/program
            mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged
            cat "$(command -v other)" >merged/program""",
        after="kill $target; wait $target || umount merged",
    )
    assert innermost(run, "program") == {("main", "play")}


# ---- Debug files ----

ID_FOLDER = "/usr/lib/debug/.build-id/5c"
ID_FILE = f"{ID_FOLDER}/a1ab1e01234567.debug"

# Each program's name says where its debug file is, or what is there in its place.
FOUND = {
    "beside": "cp $B/linked.debug $D",
    "in-dot-debug": "mkdir $D/.debug; cp $B/linked.debug $D/.debug",
    "in-debug-folder": "mkdir -p /usr/lib/debug$D; cp $B/linked.debug /usr/lib/debug$D",
    "by-inner-link": "cp $B/linked.debug box/kept; ln -s $PWD/box/kept $D/linked.debug",
    "by-build-id": f"cp $B/numbered $P; mkdir -p {ID_FOLDER}; cp $B/numbered.debug {ID_FILE}",
    "by-checksum": "cp $B/summed $P; cp $B/summed.debug $D",
    "embedded": "cp $B/packed $P",
}
REFUSED = {
    "other-build-id": "cp $B/other $D/linked.debug",
    "other-checksum": "cp $B/summed $P; cp $B/wrong.debug $D/summed.debug",
    "fifo": "mkfifo $D/linked.debug",
    "device": "cp $B/summed $P; mknod $D/summed.debug c 1 5",
    "huge": "cp $B/linked.debug $D; truncate -s 1T $D/linked.debug",
    "huge-to-sum": "cp $B/summed $P; cp $B/summed.debug $D; truncate -s 15G $D/summed.debug",
    "link-out": "ln -s $PWD/hidden/linked.debug $D",
    "dots-out": "ln -s ../../../../../../../..$PWD/hidden/linked.debug $D",
    "proc-link-out": "ln -s /proc/$OUTSIDE/root$PWD/hidden/linked.debug $D",
}


@pytest.fixture(scope="module")
def container(host_tracer: Tracer, built: Path) -> Run:
    """Only outside it does the folder `hidden` hold a debug file."""
    cases = FOUND | REFUSED
    places = "\n".join(
        f"D=$PWD/box/{name}; P=$D/{name}; mkdir $D; cp $B/linked $P; {setup}"
        for name, setup in cases.items()
    )
    inside = f"""for folder in box hidden /usr/lib/debug; do mount -t tmpfs none $folder; done
        {places}
        {together(*(f"box/{name}/{name}" for name in cases))}"""
    return attach(
        host_tracer,
        f"B={built} OUTSIDE=$$ unshare -m sh -ec '{inside}'",
        len(cases),
        before=f"mkdir box hidden; cp {built}/linked.debug hidden",
    )


@pytest.mark.parametrize("case", FOUND)
def test_a_debug_file_is_found_in_a_container(container: Run, case: str) -> None:
    assert innermost(container, case) == {("main", "work")}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_not_the_debug_file_is_not_read(container: Run, case: str) -> None:
    assert innermost(container, case, 1) == {(f"[in {case}]",)}


def test_a_debug_files_tables_unwind_a_program_without_any(
    host_tracer: Tracer, built: Path
) -> None:
    run = host_tracer.run(f"{DWARF} -- {built}/framed recurse 2 8")
    assert innermost(run, "framed", 4) == {("main", "recurse", "recurse", "work")}


# ---- Perf maps ----

LINE = "echo 10000000 d named"
MAPS = {
    "plain": f"{LINE} >$M",
    "fifo": "mkfifo $M",
    "device": "mknod $M c 1 5",
    "huge": f"{LINE} >$M; truncate -s 1T $M",
    "link": f"{LINE} >/tmp/kept; ln -s /tmp/kept $M",
}


def test_only_a_plain_perf_map_is_read(host_tracer: Tracer, built: Path) -> None:
    """In the jail, /tmp is a link to a folder that has a map only outside the jail."""
    scripts = {
        name: f"M=/tmp/perf-$$.map; {setup}; exec ./{name} generate" for name, setup in MAPS.items()
    }
    scripts["folder-out"] = (
        f"ln -s $OUTSIDE jail/tmp; {LINE} >outside/perf-$$.map\n"
        "exec chroot jail /folder-out generate"
    )
    files = "".join(
        f"cp {built}/stacks {name}; echo '{script}' >{name}.sh\n"
        for name, script in scripts.items()
    )
    inside = f"""mount -t tmpfs none /tmp
        {together(*(f"sh -e {name}.sh" for name in scripts))}"""
    jail = """mkdir jail outside; ln gate jail
        cp --parents folder-out $(ldd folder-out | grep -o '/[^ ]*') jail/.
    """
    command = f"OUTSIDE=$PWD/outside unshare -m sh -ec '{inside}'"
    run = attach(host_tracer, command, len(scripts), before=files + jail)
    assert {name: innermost(run, name, 1) for name in scripts} == {
        name: {("named" if name == "plain" else "[unknown]",)} for name in scripts
    }


def test_a_perf_map_is_read_anew_after_exec(host_tracer: Tracer, built: Path) -> None:
    """Both programs have one pid, one map of one length, and their code at one address."""
    both = "./first generate $M old ./second generate $M new"
    run = host_tracer.run(
        f"{FP} -- sh -c 'M=/tmp/perf-$$.map; echo $M >map; exec {both}'",
        before=f"ln -s {built}/stacks first; ln -s {built}/stacks second",
        after="rm $(cat map)",
    )
    assert innermost(run, "second", 1) == {("new",)}


def test_perf_maps_are_read_however_many_processes_came_before(
    host_tracer: Tracer, built: Path
) -> None:
    """The tool keeps 128 maps, and each of these processes gets a place, with or without a file."""
    many = "for j in 1 2 3; do for i in $(seq 50); do ./early generate & done; wait; done"
    last = "M=/tmp/perf-$$.map; echo $M >map; exec ./last generate $M named"
    run = host_tracer.run(
        f"{FP} -- sh -c '{many}; {last}'",
        before=f"ln -s {built}/stacks early; ln -s {built}/stacks last",
        after="rm $(cat map)",
    )
    assert innermost(run, "last", 1) == {("named",)}


# ---- Rust and Go ----


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("", "<shop::Till<T> as shop::Sell>::sell"),
        ("-C symbol-mangling-version=v0", "<shop::Till<u8> as shop::Sell>::sell"),
    ],
    ids=["legacy", "v0"],
)
def test_rust_names_are_demangled(host_tracer: Tracer, flags: str, name: str) -> None:
    run = host_tracer.run(f"{DWARF} -- ./shop", before=f"/usr/bin/rustc {flags} {PROGRAMS}/shop.rs")
    (frames,) = sleeps(run, "shop", "clock_nanosleep")
    assert frames[frames.index("shop::main") + 1] == name
    assert [frame for frame in frames if frame.startswith(("_R", "_Z")) or "$" in frame] == []


GO_BUILDS = {
    "plain": "-ldflags='-s -w'",
    "pie": "-buildmode=pie -ldflags='-s -w'",
    "c-linker": "-ldflags='-s -w -linkmode=external'",
    "c-linker-pie": "-buildmode=pie -ldflags='-s -w -linkmode=external'",
}


def test_stripped_go_programs_are_named(host_tracer: Tracer) -> None:
    builds = "".join(
        f"GOCACHE=$PWD/cache /usr/bin/go build {flags} -o {name} {PROGRAMS}/shop.go\n"
        for name, flags in GO_BUILDS.items()
    )
    run = host_tracer.run(f"{FP} -- sh -c './{'; ./'.join(GO_BUILDS)}'", before=builds)
    for name in GO_BUILDS:
        (frames,) = (frames for frames in sleeps(run, name) if "main.main" in frames)
        at = frames.index("runtime.main")
        assert frames[at + 1 : at + 4] == ("main.main", "main.(*Till).Sell", "syscall.Nanosleep")


# ---- Limits, and signals ----


@pytest.mark.parametrize(
    ("options", "depth", "frames"), [(FP, 200, 127), (DWARF, 400, 256)], ids=["fp", "dwarf"]
)
def test_a_stack_of_too_many_frames_is_marked(
    host_tracer: Tracer, built: Path, options: str, depth: int, frames: int
) -> None:
    run = host_tracer.run(f"{options} -- {built}/stacks recurse {depth} 8")
    assert sleeps(run, "stacks") == {(CUT, *["recurse"] * (frames - 1), "work")}
    (note,) = notes_on_cuts(run)
    assert f"{frames} frames" in note


def test_frame_pointers_lead_beyond_the_copy(host_tracer: Tracer, built: Path) -> None:
    run = host_tracer.run(f"{AUTO} -- {built}/stacks recurse 20 4096")
    assert innermost(run, "stacks", 22) == {("main", *["recurse"] * 20, "work")}


def test_a_stack_that_leaves_the_copy_is_marked(host_tracer: Tracer, built: Path) -> None:
    run = host_tracer.run(f"{DWARF} -- {built}/stacks recurse 20 4096")
    assert {(frames[0], frames[-1]) for frames in sleeps(run, "stacks")} == {(CUT, "work")}
    (note,) = notes_on_cuts(run)
    assert "32 KiB" in note


@pytest.mark.parametrize(("options", "depth"), [(FP, 120), (DWARF, 245)], ids=["fp", "dwarf"])
def test_a_stack_within_the_limit_is_whole(
    host_tracer: Tracer, built: Path, options: str, depth: int
) -> None:
    run = host_tracer.run(f"{options} -- {built}/stacks recurse {depth} 8")
    assert innermost(run, "stacks", depth + 2) == {("main", *["recurse"] * depth, "work")}
    assert notes_on_cuts(run) == []


def test_pages_that_were_never_touched_do_not_end_a_stack(host_tracer: Tracer, built: Path) -> None:
    run = host_tracer.run(f"{DWARF} -- {built}/stacks recurse 1 24000")
    (frames,) = sleeps(run, "stacks")
    assert (frames[0], *frames[-3:]) == ("_start", "main", "recurse", "work")


def test_a_lowered_sysctl_is_the_limit_that_is_named(
    boot_guest: Callable[[Config], GuestMachine], built: Path
) -> None:
    run = Tracer(boot_guest(Config("6.1", programs=(f"{built}/stacks",), module=False))).run(
        f"{FP} --engine sample -- stacks recurse 100 8",
        before="echo 40 >/proc/sys/kernel/perf_event_max_stack",
    )
    assert sleeps(run, "stacks") == {(CUT, *["recurse"] * 39, "work")}
    (note,) = notes_on_cuts(run)
    assert "40 frames that sysctl kernel.perf_event_max_stack" in note


@pytest.mark.parametrize(
    ("shape", "tail"),
    [
        ("signal", ("[signal]", "handler", "work")),
        ("other-stack", ("[signal]", "handler", "work")),
        ("nested-signals", ("[signal]", "outer_handler", "faulty", "[signal]", "handler", "work")),
    ],
    ids=["one", "other-stack", "nested"],
)
def test_a_stack_goes_on_through_a_signal_handler(
    host_tracer: Tracer, built: Path, shape: str, tail: tuple[str, ...]
) -> None:
    run = host_tracer.run(f"{AUTO} -- {built}/stacks {shape}")
    (frames,) = sleeps(run, "stacks")
    assert (frames[0], frames[frames.index("main") + 1]) == ("_start", "raise")
    assert frames[-len(tail) :] == tail
    assert notes_on_cuts(run) == []


@pytest.mark.parametrize("flags", ["-m32", "-m32 -static", ""])
def test_calls_through_the_c_library_have_whole_stacks(host_tracer: Tracer, flags: str) -> None:
    build = f"gcc -O2 {flags} -I/usr/include/x86_64-linux-gnu -pthread -o gates {PROGRAMS}/gates.c"
    run = succeeded(host_tracer.run(f"{AUTO} -- ./gates", before=build))
    for call in (
        "clock_nanosleep",
        "vfork",
        "clone3",
        "clock_gettime64" if flags else "clock_gettime",
    ):
        stacks = [one for one in run.result.data["stacks"] if f"\n{call}\n[" in lined(one)]
        whole = sum(one["ns"] for one in stacks if "\nmain\nouter\ninner\n" in lined(one))
        assert whole > 0.95 * sum(one["ns"] for one in stacks if "not seen" not in lined(one)) > 0
