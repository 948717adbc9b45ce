"""What docs/figures.md holds: for each topic, its method and one table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    """A row that sums up all of a section's figures whose name and group match these patterns."""

    label: str
    section: str
    name: str
    group: str = ""


@dataclass(frozen=True)
class Grid:
    """A row for each group of a section's figures."""

    section: str
    columns: dict[str, str]  # the name of each heading's figure
    with_runs: tuple[str, ...] = ()
    prefix: str = ""  # that every group's name has


@dataclass(frozen=True)
class Topic:
    title: str
    method: str
    table: tuple[Line, ...] | Grid

    @property
    def sections(self) -> list[str]:
        if isinstance(self.table, Grid):
            return [self.table.section]
        return [line.section for line in self.table]


INTRODUCTION = """# Figures

`sudo tools/bench --write-docs` makes this page in about 40 minutes. {caption}

That machine's speed drifts by 20% within seconds, so each figure is a ratio to untraced runs just
before and after, and single runs differ widely. A range of medians covers several programs.
**Bold** marks a missed target. Each table is headed by
[its benchmarks](../tools/benchmarks/README.md)."""

ACCURACY = (
    Line("nginx, redis, find and a ping-pong", "real", "error"),
    Line("each call of a request loop that times itself", "real", r"error of \w+"),
    Line("its 95% intervals that held", "real", "intervals that held.*"),
    Line("a 1-byte read and write", "accuracy", "error, with.*", "^1-byte"),
    Line("three larger reads", "accuracy", "error, with.*", "KiB|64-byte"),
    Line("the same five, by `syscount -L`", "accuracy", "error of syscount.*"),
    *(
        Line(f"dd's `{layer}`, less that of `bench read`", "accuracy", f"{layer}: ours.*")
        for layer in ("entry", "dispatch", "vfs", "op")
    ),
    Line("five kinds of page fault", "threads", ".*: CPU time"),
    Line("their counts", "threads", ".*: count"),
    Line("the parts of a thread's time, against its life", "threads", ".*", "lifetimes"),
)

COST = (
    Line("a read, above the floor, as a share of `syscount -L`'s", "cost", ".*above the floor"),
    Line("a ping-pong, floor and all, likewise", "cost", ".*in all"),
    Line("added to a read", "cost", "sample: added to the target", "read"),
    Line("with classic tracepoints", "cost", "classic: added to the target", "read"),
    Line("redis slowed under `--slowest 10`", "slow", "--slowest 10.*", "redis"),
    Line("and under a plain trace", "slow", "sample.*", "redis"),
    Line("a loop of page faults slowed", "threads", "sample: slower by"),
    Line("`--light`: reads, a ping-pong and redis slowed", "light", "slowdown"),
    Line("in its first second", "light", "slowdown, first second"),
    Line("their bystanders", "light", "a bystander's slowdown"),
    Line("its worst error of a count", "light", "worst error.*"),
    Line("its own share of a CPU, with 10,000 threads", "scale", "the tool's share.*"),
    Line("start-up", "startup", "to the Tracing line"),
    Line("memory", "startup", "peak.*"),
    Line("with 10,000 threads, 20,000 children or 200,000 files", "scale", "peak.*"),
    Line("calls miscounted there", "scale", "calls miscounted.*"),
)

PEERS = ("floor", "sample", "--light", "syscount -L", "bpftrace", "perf trace -s", "strace -c")

TOPICS = (
    Topic(
        "Accuracy",
        """
The error of the reported CPU time, with server and client on one CPU. `bench read` times single
calls between fences, and its `entry` is a whole call with an unknown number. So that holds the
return to user code, and a part of our `dispatch`.""",
        ACCURACY,
    ),
    Topic(
        "Unpinned servers",
        """
Server and client may use any CPU. Each trace lasts for a second, and `later` is one that has
run for 13 s. The **floor** is the two syscall tracepoints with programs that do nothing. The
error's target is 5%. The last column is our cost above the floor, as a share of `syscount
-L`'s; its target is 0.5. Where that peer costs little more than the floor, the share is mostly
noise.""",
        Grid(
            "unpinned",
            {
                "error": "error",
                "cost of the floor": "cost of floor",
                "`syscount -L`": "cost of syscount -L",
                "ours": "cost of ours, first second",
                "later": "cost of ours, later",
                "share": "of syscount's, above floor: first",
            },
            with_runs=("error",),
        ),
    ),
    Topic(
        "Where the cost goes",
        """
The time in our programs for a request, in a trace's first second, by the kernel's own account.
It holds the client's calls, and two clock readings for each run of a program. It lacks the
tracepoints and the samples' interrupts. Timed calls and patterns are in `entering` and
`leaving`, and the stacks of sleeps in `wakings`.""",
        Grid(
            "unpinned",
            {
                "a request, untraced": "untraced CPU time per request",
                "entering": "in on_enter, first",
                "leaving": "in on_exit, first",
                "switches": "in on_switch, first",
                "wakings": "in on_waking, first",
                "samples": "in on_sample, first",
            },
        ),
    ),
    Topic(
        "Peers",
        """
![Slowdown of the target and of a bystander, and the time reported, by tracer](peers.svg)

The factor by which each tracer slows its target; `sample` is ours. The peers do not claim to
take their own cost out. No packaged perf has `perf trace --bpf-summary`.""",
        Grid("peers", {f"`{name}`": f"{name}: target's slowdown" for name in PEERS}),
    ),
    Topic(
        "Cost",
        """
Classic tracepoints are those that a kernel which preempts programs needs. The noise is wider
than the targets for `--light`, so tests in instruction-counted guests hold those.""",
        COST,
    ),
    Topic(
        "Stacks",
        "With no flag, on Debian's nginx, PostgreSQL and redis.",
        (
            Line("the weight that reaches the first function", "stacks", "whole stacks"),
            Line("memory, without the reader's", "stacks", "peak.*"),
            Line("redis, slower than under a plain trace", "stacks", "slower.*"),
        ),
    ),
    Topic(
        "Parts and reasons",
        """
On nginx, redis, PostgreSQL, fio, find and a compiler. A known cost is one such as 500 firewall
rules.""",
        (
            Line("`other`, of `op`", "parts", "other"),
            Line("`op` of rows without parts", "parts", "op of rows without parts"),
            Line("`other`, of the wait", "waits", ".*", "reason is other"),
            Line("the share of a known cost that its part gets", "parts", "in .*"),
            Line("the most that another part gets", "parts", "most in another.*"),
        ),
    ),
    Topic(
        "io_uring",
        """
fio's cached reads of 4 KiB. The first error is against the kernel's share of its untraced time,
by timer ticks, which miss part of `entry`. All targets are 10%.""",
        Grid(
            "uring",
            {
                "error of a request's CPU time": "error of a request's CPU time",
                "with fio's own code": "the same, with fio's own code",
                "cost of tracing": "cost of tracing",
                "of empty programs": "cost of empty programs",
            },
            with_runs=("error of a request's CPU time",),
            prefix="fio, cached 4 KiB reads, ",
        ),
    ),
    Topic(
        "Advice",
        """
The rules were written beside these programs and incidents, so this says little of others. On
real hardware a request's own code also runs faster in a batch, which no trace of the slow form
can show.""",
        (
            Line("error of the saving, for habits", "advice", "error"),
            Line("for incidents", "incidents", "error of the saving"),
            Line("for rings", "uring", "error of .*saving"),
            Line("the share of runs that name the incident first", "incidents", "named first"),
            Line("runs that still advise it once cured", "incidents", "runs that advise.*"),
            Line("causes named for tuned programs", "healthy", ".*"),
            Line("the first cure's gain, against the best", "cures", "the first cure.*"),
        ),
    ),
    Topic(
        "The gate",
        "Verdicts of `diff --fail-above 10` on find and nginx, with five runs a side.",
        (
            Line("standard deviation of identical runs", "gate", "spread of runs"),
            Line(
                "the same, divided by `entry`, which `diff` does not do", "gate", "spread, corr.*"
            ),
            Line("identical runs fail", "gate", "identical: fails"),
            Line("25% more work fails", "gate", "25% more work: fails"),
            Line("a change has the right sign", "gate", ".*right sign"),
        ),
    ),
)
