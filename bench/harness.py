"""What a topic is given, and what it gives back."""

import json
import math
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class Skipped(Exception):
    """The topic cannot run here; the message says what it needs."""


class Failed(Exception):
    """The program did not do what was to be measured."""


@dataclass(frozen=True)
class Setting:
    """The program to measure, and the folder of models and data that do not ship with it."""

    program: Path
    shared: Path | None

    def shared_file(self, relative: str) -> Path:
        """A file under RNNSCOPE_SHARED. Skips the topic when it is absent."""
        if self.shared is None or not (self.shared / relative).exists():
            raise Skipped(f"set RNNSCOPE_SHARED to a folder that holds {relative}")
        return self.shared / relative


@dataclass(frozen=True)
class Figure:
    """One measurement, and the most or the least that it should be."""

    name: str
    value: float
    unit: str
    limit: float | None = None
    least: float | None = None

    @property
    def missed(self) -> bool:
        """Whether it is on the wrong side of its target."""
        return (self.limit is not None and self.value > self.limit) or self.value < (self.least or -math.inf)

    def __str__(self) -> str:
        target = self.limit if self.least is None else self.least
        verdict = "" if target is None else f"target {target:g}: {'MISSED' if self.missed else 'met'}"
        return f"{self.name:<60}{self.value:9.{2 if self.unit == 'x' else 1}f} {self.unit:<3} {verdict}".rstrip()


Command = Sequence[str | Path]


def report_of(command: Command) -> Any:
    """Runs one of the program's commands, which must succeed, and gives what it reports with --json."""
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failed(done.stderr.strip())
    return json.loads(done.stdout)


def peak_megabytes(command: Command) -> float:
    """Runs a command, which must succeed, and gives its peak resident memory."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise Failed(f"{' '.join(map(str, command))} failed")
    return int(usage.ru_maxrss) * 1024 / 1e6


def best_seconds(commands: Sequence[Command], rounds: int = 5) -> list[float]:
    """The quickest run of each command, taken turn about so that they meet the same load."""
    best = [float("inf")] * len(commands)
    for _ in range(rounds):
        for index, command in enumerate(commands):
            start = time.perf_counter()
            peak_megabytes(command)
            best[index] = min(best[index], time.perf_counter() - start)
    return best
