"""The stories of tests/workloads/incidents, and the cause of each. The tests use them too."""

from dataclasses import dataclass

from rig.host import TOP

FOLDER = TOP / "tests/incidents"


@dataclass(frozen=True)
class Story:
    name: str
    count: int  # 0 for one that needs a guest's settings
    in_guest: int  # the count there
    kind: str
    evidence: str  # that the advice must name

    def script(self, how: str, tool: str = "", count: int = 0) -> str:
        """Runs it in a new folder under the current one. `tool` goes before the command."""
        story = f"incidents {self.name} {count or self.count} {how}"
        return f"""(
            cd "$(mktemp -d story.XXXXXX)"
            beside=$({story} beside)
            trap 'kill $beside' EXIT
            {tool} {story}
        )"""


def read_stories() -> list[Story]:
    lines = [line.split("\t") for line in (FOLDER / "stories.tsv").read_text().splitlines()[1:]]
    return [Story(name, int(count), int(few), *rest) for name, count, few, *rest in lines]


STORIES = read_stories()
