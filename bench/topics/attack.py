"""How many digits attack fools, by how small a change, and how quickly."""

import json
import resource
import subprocess
from collections.abc import Iterator

from harness import Command, Failed, Figure, Setting, best_seconds


def measure(setting: Setting) -> Iterator[Figure]:
    """Test digits 0:200 in L2, then one digit alone."""
    model = setting.shared_file("testrnn/mnist_lstm.h5")
    digits = setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz")
    attack: Command = [setting.program, "attack", model, digits, "--json", "--range"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([*attack, "0:200"], capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise Failed(done.stderr.strip())
    result = json.loads(done.stdout)
    yield Figure("attack on 200 digits, not fooled", result["count"] - result["found"], "", 2)
    yield Figure("attack on 200 digits, median L2 in hundredths", 100 * result["median_distance"], "", 90)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    yield Figure("attack on 200 digits, processor time", seconds, "s")
    yield Figure("attack on one digit, from start to end", 1000 * best_seconds([[*attack, "0:1"]])[0], "ms", 1000)
