// TorchScript is the same zip as torch.save writes, with code in it.
#pragma once

#include "formats/torch/file.h"
#include "rnnscope/formats/model_file.h"

bool is_torchscript(const TorchFile *file);
bool torchscript_read(TorchFile *file, const ModelOptions *options, Model *model, Error *error);
