"""Checks that each folder includes only from the rows below it, and from its own row without a cycle.

Only the top row may reach the terminal, print or exit; no row under the features names one; and no folder has more than
40 files. Run it from the root of the tree.
"""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

# From the bottom up, as docs/internals/architecture.md draws them.
ROWS = ["base", "model linalg", "formats data", "engine", "methods", "app", "ui", "features", "tui cli"]
LEVEL = {name: level for level, row in enumerate(ROWS) for name in row.split()}
MOST_FILES = 40
TOP_ROW_ONLY = re.compile(r"#include <(\w*curses\w*[./]|readline/|term\.h)|(?<![\w.>\"])(printf|puts|perror|exit)\(")
HEADERS = Path("include/rnnscope")


def row_of(path: Path) -> str:
    return path.parts[2 if path.is_relative_to(HEADERS) else 1]


def unit_of(path: Path) -> str:
    """What may not be in a cycle: one feature, one method, or a whole folder of any other row."""
    if path.is_relative_to(HEADERS / "methods"):
        return "the methods' headers"  # any method may use another through these
    return "/".join(path.parts[1:3]) if row_of(path) in ("features", "methods") else row_of(path)


def faults() -> Iterator[str]:
    """One line for each breach."""
    features = "|".join(folder.name for folder in Path("src/features").iterdir() if folder.is_dir())
    names_feature = re.compile(rf"\b({features})_(feature|view|commands)\b")
    uses: defaultdict[str, set[str]] = defaultdict(set)
    for path in sorted([*Path("src").rglob("*.[ch]"), *HEADERS.rglob("*.h")]):
        if row_of(path) not in LEVEL:
            yield f"{path}: is in no row; move it, or add its folder to ROWS"
            continue
        level = LEVEL[row_of(path)]
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if level < len(ROWS) - 1 and TOP_ROW_ONLY.search(line.partition("//")[0]):
                yield f"{path}:{number}: only src/tui and src/cli may reach the terminal, print or exit"
            if level < LEVEL["features"] and names_feature.search(line):
                yield f"{path}:{number}: names a feature; give Feature or View a hook instead"
            for name in re.findall(r'^\s*#\s*include "(.+)"', line):
                other = Path("include" if name.startswith("rnnscope/") else "src", name)
                if name.startswith("generated/"):
                    continue
                if ".." in name or not other.exists():
                    yield f"{path}:{number}: spell {name} from src/ or include/"
                elif LEVEL.get(row_of(other), 0) > level:
                    yield f"{path}:{number}: {row_of(path)} may not include {name}, which is above it"
                elif unit_of(other) != unit_of(path):
                    uses[unit_of(path)].add(unit_of(other))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield "these include each other: " + " < ".join(cycle.args[1])
    tops = ("src", "include", "tests", "docs", "bench")
    for folder, count in Counter(p.parent for top in tops for p in Path(top).rglob("*") if p.is_file()).items():
        if count > MOST_FILES:
            yield f"{folder}: has {count} files; split it into folders of at most {MOST_FILES}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
