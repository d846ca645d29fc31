"""How often the 95% interval of `estimate` holds the whole pool's figure, on the samples."""

from collections.abc import Iterator

from harness import Figure, Setting, report_of

SEEDS, BUDGET = 200, 100


def measure(setting: Setting) -> Iterator[Figure]:
    """Each seed chooses other inputs."""
    for sample in ("digits", "reviews", "sensor", "molecules"):
        for method in ("random", "ces"):
            command = [str(setting.program), *f"estimate --sample={sample} --method={method} --budget={BUDGET}".split()]
            reports = [report_of([*command, f"--seed={seed}"]) for seed in range(SEEDS)]
            held = sum(report["interval"][0] <= report["truth"] <= report["interval"][1] for report in reports)
            yield Figure(f"intervals that hold the truth, {sample}, {method}", 100 * held / SEEDS, "%")
