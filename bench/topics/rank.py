"""What DeepVec costs beside prediction, in time and memory."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, Setting, best_seconds, peak_megabytes

from topics.coverage import write_copies


def measure(setting: Setting) -> Iterator[Figure]:
    """Time against predict, and memory on 100,000 inputs."""
    model = setting.shared_file("testrnn/mnist_lstm.h5")
    digits = setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz")
    deepvec: list[str | Path] = [setting.program, "rank", "--method", "deepvec", "--json", model]
    rank, predict = best_seconds([[*deepvec, digits], [setting.program, "predict", model, digits]])
    yield Figure("deepvec on 10,000 digits, as a share of predict", 100 * rank / predict, "%", 130)
    with tempfile.TemporaryDirectory() as scratch:
        data_size = write_copies(digits, many := Path(scratch) / "many.idx")
        peak = peak_megabytes([*deepvec, many])
        yield Figure("deepvec on 100,000 digits, memory beyond the data", peak - data_size, "MB", 300)
