// How the layers of a model that branches are joined, as JSON, for our own model files.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/model/graph.h"

// Adds "inputs" and "outputs" to an architecture, and "from" and "shares" to its layers.
void native_describe_graph(const Model *model, cJSON *architecture);
// Joins the layers, which have all been added.
bool native_read_graph(const cJSON *architecture, Model *model);
