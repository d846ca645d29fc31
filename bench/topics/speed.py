"""Prediction, gradients and training beside ONNX Runtime and PyTorch. peers.py runs the races."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import Failed, Figure, Setting, Skipped

# The least that rnnscope's speed should be, as a multiple of a peer's.
TARGETS = {("predict", "ONNX Runtime"): 1, ("single", "ONNX Runtime"): 1.3, ("gradient", "PyTorch"): 1,
           ("train", "PyTorch"): 1}
TESTRNN_TARGET = 1.15


def measure(setting: Setting) -> Iterator[Figure]:
    """Each race's speed as a multiple of each peer's, and the share of the processor's limit."""
    python = Path(os.environ.get("PEERS", ""))
    if not python.is_file():
        raise Skipped("run make bench-peers first, or give PEERS=PYTHON, one with onnxruntime, onnx and torch")
    command = [python, Path(__file__).parent.parent / "peers.py", setting.program.parent / "bench/stopwatch"]
    fastest = 0.0
    with subprocess.Popen([*command, setting.shared or Path()], stdout=subprocess.PIPE, text=True) as races:
        for race in map(json.loads, races.stdout or []):
            ours = race["rates"].pop("rnnscope")
            yield Figure(race["name"], ours, "/s")
            for peer, rate in race["rates"].items():
                least = TARGETS.get((race["job"], peer))
                if least and race["name"].startswith("testRNN"):
                    least = max(least, TESTRNN_TARGET)
                yield Figure(f"    against {peer}, {rate:,.0f} /s", ours / rate, "x", least=least)
            if race["share"]:
                yield Figure("    share of the limit of multiply-adds", 100 * race["share"], "%")
            fastest = max(fastest, race["limit"])
    if races.returncode:
        raise Failed("the races did not finish")
    yield Figure("limit of one core", 2e-9 * fastest, "GFLOP/s")
