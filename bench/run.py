"""Run the benchmarks. Exits with status 1 when one fails or misses its target.

A topic is a module in topics/ with a function `measure(setting: Setting) -> Iterator[Figure]`.
"""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import platform
import sys
from pathlib import Path

import topics
from harness import Failed, Setting, Skipped


def run_topic(name: str, setting: Setting) -> bool:
    """Print a topic's figures as they come, and say whether all was well."""
    print(f"\n== {name}", flush=True)
    well = True
    try:
        for figure in importlib.import_module(f"topics.{name}").measure(setting):
            print(figure, flush=True)
            well = well and not figure.missed
    except Skipped as reason:
        print(f"skipped: {reason}", flush=True)
    except (Failed, OSError) as reason:
        print(f"failed: {reason}", flush=True)
        return False
    return well


def run_apart(name: str, setting: Setting) -> bool:
    """In a process of its own, since the program's peak memory is counted from the peak of whatever starts it."""
    with multiprocessing.Pool(1) as pool:
        return pool.apply(run_topic, (name, setting))


def main() -> int:
    """Run the topics named, or all of them."""
    known = [module.name for module in pkgutil.iter_modules(topics.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the rnnscope to measure")
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(known)}; default all")
    arguments = parser.parse_args()
    for name in arguments.topics:
        if name not in known:
            parser.error(f"no topic is called {name}; choose from {', '.join(known)}")
    shared = os.environ.get("RNNSCOPE_SHARED")
    setting = Setting(arguments.program.resolve(), Path(shared).resolve() if shared else None)
    print(f"{platform.machine()}, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}", flush=True)
    results = [run_apart(name, setting) for name in arguments.topics or known]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
