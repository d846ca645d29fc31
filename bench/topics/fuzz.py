"""The three guides at equal time, on testRNN's digits model: what each leaves uncovered, and unfooled."""

import json
import subprocess
from collections.abc import Iterator

from harness import Failed, Figure, Setting

SECONDS = 20
SEEDS = 100
FOOLED = 90
# What the gradient guide has to cover.
REQUIRED = {
    "cell": 26,
    "gate": 24,
    "stepwise": 20,
    "boundary": 18,
    "temporal": 235,
    "sequence-pos": 28,
    "sequence-neg": 28,
}


def measure(setting: Setting) -> Iterator[Figure]:
    """Open conditions and seeds without an adversarial test, so that fewer is better throughout."""
    command = [
        str(setting.program),
        "fuzz",
        str(setting.shared_file("testrnn/mnist_lstm.h5")),
        str(setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz")),
        f"--reference={setting.shared_file('data/mnist/train-images-idx3-ubyte.gz')}",
        *f"--reference-range 0:5000 --range 0:{SEEDS} --radius 2 --seconds {SECONDS} --preset testrnn --json".split(),
    ]
    for guide in ("random", "genetic", "gradient"):
        done = subprocess.run([*command, "--guide", guide], capture_output=True, text=True, check=False)
        if done.returncode:
            raise Failed(done.stderr.strip())
        report = json.loads(done.stdout)
        judged = guide == "gradient"
        yield Figure(f"{guide}: tests in {SECONDS} s", report["tests"], "")
        for name, metric in report["metrics"].items():
            total = metric["total"]
            limit = total - REQUIRED[name] if judged and name in REQUIRED else None
            yield Figure(f"{guide}: {name} left open, of {total}", total - metric["covered"], "", limit)
        unfooled = SEEDS - report["seeds_fooled"]
        yield Figure(f"{guide}: seeds not fooled, of {SEEDS}", unfooled, "", SEEDS - FOOLED if judged else None)
        if report["adversarial"]:
            share = 100 * report["mean_distance"] / report["radius"]
            yield Figure(f"{guide}: mean distance, as a share of the radius", share, "%")
