// A layer's options as JSON, for our own model files. One table of fields serves both directions.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/model/graph.h"

void native_describe_layer(const Layer *layer, cJSON *description);
// Adds the layer, without its weights.
Layer *native_add_layer(Model *model, const cJSON *description, Error *error);
