"""Accuracy after labelling 15% of a drifted pool, beside a random choice and training with nothing added."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean, stdev

from harness import Command, Figure, Setting, report_of

DIGITS = Path(__file__).resolve().parents[2] / "samples" / "digits"
SEEDS = 5


def measure(setting: Setting) -> Iterator[Figure]:
    """Fine-tunes the digits sample with inputs from one part of the pool, and tests it on another."""
    pool = setting.shared_file("data/mnist/pool.npz")
    retrain: Command = [setting.program, "retrain", DIGITS / "model.safetensors", pool, "--range", "0:2000",
                        "--reference", DIGITS / "reference.npz", "--test", pool, "--test-range", "3000:6000",
                        "--budget", "15%"]
    reports = [report_of([*retrain, "--seed", str(seed)]) for seed in range(SEEDS)]
    yield Figure("accuracy before", 100 * reports[0]["before"], "%")
    for key, name in (("after", "stability's 15%"), ("random", "a random 15%"), ("nothing_added", "nothing")):
        scores = [100 * report[key] for report in reports]
        yield Figure(f"accuracy with {name} added, mean of {SEEDS} seeds", mean(scores), "%")
        yield Figure(f"  its standard deviation (from {min(scores):.1f} to {max(scores):.1f})", stdev(scores), "%")
