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
AGAINST_ONNX_RUNTIME = {"testRNN": 1.15, "review classifier": 3, "sliding windows": 2}
LEAST_SHARES = {"LSTM, 32 units": 70}
# The most that a race should take, as a multiple of the time of an earlier one.
COSTS = {"text, three quarters padding in front": ("text, full", 0.4),
         "text, three quarters masked": ("text, full", 0.4),
         "text, embedding 256 wide": ("text, embedding 8 wide", 1.3)}


def measure(setting: Setting) -> Iterator[Figure]:
    """Each race's speed as a multiple of each peer's, and the share of the processor's limit."""
    python = Path(os.environ.get("PEERS", ""))
    if not python.is_file():
        raise Skipped("run make bench-peers first, or give PEERS=PYTHON, one with onnxruntime, onnx and torch")
    command = [python, Path(__file__).parent.parent / "peers.py", setting.program.parent / "bench/stopwatch"]
    fastest = 0.0
    rates = {}
    with subprocess.Popen([*command, setting.shared or Path()], stdout=subprocess.PIPE, text=True) as races:
        for race in map(json.loads, races.stdout or []):
            ours = rates[race["name"]] = race["rates"].pop("rnnscope")
            yield Figure(race["name"], ours, "/s")
            if race["name"] in COSTS:
                other, most = COSTS[race["name"]]
                yield Figure(f"    its time, against {other}", rates[other] / ours, "x", limit=most)
            for peer, rate in race["rates"].items():
                least = TARGETS.get((race["job"], peer))
                for name, target in AGAINST_ONNX_RUNTIME.items():
                    least = max(least, target) if least and race["name"].startswith(name) else least
                yield Figure(f"    against {peer}, {rate:,.0f} /s", ours / rate, "x", least=least)
            if race["share"]:
                yield Figure("    share of the limit of multiply-adds", 100 * race["share"], "%",
                             least=LEAST_SHARES.get(race["name"]))
            fastest = max(fastest, race["limit"])
    if races.returncode:
        raise Failed("the races did not finish")
    yield Figure("limit of one core", 2e-9 * fastest, "GFLOP/s")
