"""Checks that each room includes only from the rows below it, and from its own row without a cycle.

Only the top row may reach the terminal, print or exit. Run it from the root of the tree.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up, as docs/internals/architecture.md draws them.
ROWS = ["base", "model", "formats data", "engine", "inspect coverage generate select mutants train", "app", "view",
        "tui cli"]
LEVEL = {room: level for level, row in enumerate(ROWS) for room in row.split()}
TOP_ROW_ONLY = re.compile(r"#include <(\w*curses\w*[./]|readline/|term\.h)|(?<![\w.>\"])(printf|puts|perror|exit)\(")


def rooms_of_files() -> dict[Path, str]:
    """A public header belongs to the room whose local.mk lists it."""
    rooms = {path: path.parts[1] for path in Path("src").rglob("*.[ch]")}
    rooms |= {path: "" for path in Path("include/rnnscope").rglob("*.h")}
    for listing in Path("src").rglob("local.mk"):
        rooms |= {Path(header): listing.parts[1] for header in re.findall(r"include/\S+\.h", listing.read_text())}
    return rooms


def faults(rooms: dict[Path, str]) -> Iterator[str]:
    """One line for each breach."""
    uses: dict[str, set[str]] = {room: set() for room in LEVEL}
    for path, room in sorted(rooms.items()):
        if room not in LEVEL:
            yield f"{path}: is in no room; list it in a local.mk, or add its room to ROWS"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if LEVEL[room] < len(ROWS) - 1 and TOP_ROW_ONLY.search(line.partition("//")[0]):
                yield f"{path}:{number}: only src/tui and src/cli may reach the terminal, print or exit"
            for name in re.findall(r'^\s*#\s*include "(.+)"', line):
                folders = (path.parent, Path("include"), Path("src"))
                found = ((folder / name).resolve().relative_to(Path.cwd()) for folder in folders)
                other = next((rooms[place] for place in found if place in rooms), room)
                if LEVEL.get(other, 0) > LEVEL[room]:
                    yield f"{path}:{number}: {room} may not include {name} from {other}, which is above it"
                elif other != room:
                    uses[room].add(other)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield "these rooms include each other: " + " < ".join(cycle.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(faults(rooms_of_files())) or None)
