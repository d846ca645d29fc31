"""check_torchscript.py PROGRAM FOLDER [MODEL...]: compares rnnscope with PyTorch on each form of TorchScript.

Each case stays in FOLDER, laid out as those in tests/fixtures/zoo are.
"""

import copy
import inspect
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch_models import MODELS


def trace(net, inputs, path):
    torch.jit.trace(net, inputs, strict=False, check_trace=False).save(path)


def drop_entries(path, part):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist() if part not in name}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def without_examples(net, inputs, path):
    """As PyTorch saved a trace before it kept the example inputs."""
    trace(net, inputs, path)
    drop_entries(path, "traced_inputs")


def quantised(net, _, path):
    """Also rounds the weights of `net` itself, since rnnscope runs them as float32."""
    small = torch.ao.quantization.quantize_dynamic(net, {nn.Linear, nn.LSTM, nn.GRU, nn.LSTMCell, nn.GRUCell})
    for name, module in small.named_modules():
        if ".dynamic." in type(module).__module__ and not name.count("_all_weight"):
            weights = module.get_weight() if hasattr(module, "get_weight") else {"weight": module.weight()}
            for part, weight in weights.items():
                net.get_parameter(f"{name}.{part}").data = weight.dequantize()
    torch.jit.script(small).save(path)


FORMS = {
    "scripted": lambda net, inputs, path: torch.jit.script(net).save(path),
    "traced": trace,
    "bare": without_examples,
    "frozen": lambda net, inputs, path: torch.jit.freeze(torch.jit.script(net)).save(path),
    "int8": quantised,
}


def write_case(folder, net, inputs, save):
    folder.mkdir(parents=True, exist_ok=True)
    save(net, inputs, str(folder / "model.pt"))
    outputs = net(*inputs)
    outputs = list(outputs.values()) if isinstance(outputs, dict) else outputs
    np.save(folder / "y.npy", (outputs if torch.is_tensor(outputs) else outputs[0]).detach().numpy())
    if len(inputs) == 1:
        np.save(folder / "x.npy", inputs[0].numpy())
    else:
        names = inspect.signature(net.forward).parameters
        np.savez(folder / "x.npz", **{name: x.numpy() for name, x in zip(names, inputs)})


def fault(program, folder):
    out = folder / "out.npy"
    done = subprocess.run([program, "predict", folder / "model.pt", *folder.glob("x.np?"), "--out", out],
                          capture_output=True, text=True)
    if done.returncode:
        return done.stderr.strip().split("model.pt: ")[-1]
    got, want = np.load(out).squeeze(), np.load(folder / "y.npy").squeeze()
    out.unlink()
    if got.shape != want.shape:
        return f"has the shape {got.shape}, not {want.shape}"
    return None if np.allclose(got, want, atol=1e-4) else f"is off by {abs(got - want).max():.2g}"


def main(program, root, *names):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    faults = cases = 0
    for name in names or MODELS:
        torch.manual_seed(0)
        net, inputs = MODELS[name]()
        for form, save in FORMS.items():
            folder = Path(root) / f"{name}-{form}"
            write_case(folder, copy.deepcopy(net), inputs, save)
            problem = fault(program, folder)
            cases += 1
            faults += problem is not None
            if problem:
                print(f"{folder.name}: {problem}")
    print(f"{cases - faults} of {cases} TorchScript files agree with PyTorch {torch.__version__}")
    return faults > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
