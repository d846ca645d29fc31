"""Usage: call_cycles.py BUILD

Checks that no files of src/app, src/ui and src/features call each other in a cycle. It reads the objects in BUILD.
"""

import graphlib
import subprocess
import sys
from pathlib import Path


def symbols(path: Path, kind: str) -> set[str]:
    listing = subprocess.check_output(["nm", "-P", path], text=True)
    return {fields[0] for fields in map(str.split, listing.splitlines()) if fields[1] == kind}


def main() -> None:
    objects = {source: Path(sys.argv[1]) / source.with_suffix(".o")
               for row in ("app", "ui", "features") for source in Path("src", row).rglob("*.c")}
    home = {name: str(source) for source, built in objects.items() for name in symbols(built, "T")}
    calls = {str(source): {home[name] for name in symbols(built, "U") if name in home}
             for source, built in objects.items()}
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as cycle:
        sys.exit("these files call each other: " + " < ".join(cycle.args[1]))


if __name__ == "__main__":
    main()
