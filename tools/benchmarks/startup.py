"""How soon the tool is counting, and how much memory it takes."""

from benchmarks.figures import Figure, Settings, at_most, under
from benchmarks.tracers import SAMPLE
from benchmarks.trial import start_pair, try_each
from benchmarks.workloads import READ, scratch


def measure(settings: Settings) -> list[Figure]:
    """time to the Tracing line, and peak memory"""
    with scratch() as folder, start_pair(READ, folder) as pair:
        runs = [try_each(pair, [SAMPLE])[SAMPLE.name] for _ in range(settings.runs)]
    title = f"sample, on the {READ.title}"
    return [
        Figure(title, "to the Tracing line", "ms", [run.startup_ms for run in runs], at_most(150)),
        Figure(title, "peak resident set and maps", "MiB", [run.mib for run in runs], under(30)),
    ]
