"""Writes some of the TorchScript cases into the folder that it is given, which is tests/fixtures/zoo for the tests.

They lose their debugging entries, which quote PyTorch's source and its paths.
"""

import sys
from pathlib import Path

import torch
from check_torchscript import FORMS, drop_entries, write_case
from torch_models import MODELS

CASES = """ZeroState-scripted Sentiment-int8 DeepHead-frozen Flattened-scripted Tagger-traced Convolved-scripted
    Scaled-frozen Listed-scripted CellLoop-bare CellFilling-frozen CellUnbound-int8 Viewed-bare OptionalState-scripted
    Autoencoder-traced ConcatPooling-bare AttentionEinsum-traced MultiHead-scripted PackedMean-frozen
    StepAtATime-frozen CausalAttention-frozen Gated-frozen Restored-scripted"""

if __name__ == "__main__":
    for case in CASES.split():
        name, form = case.split("-")
        folder = Path(sys.argv[1]) / f"torchscript-{case}"
        torch.manual_seed(0)
        write_case(folder, *MODELS[name](), FORMS[form])
        drop_entries(folder / "model.pt", "debug_pkl")
