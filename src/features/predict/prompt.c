#include "app/run_audit.h"
#include "features/attack/attack.h"
#include "features/predict/predict.h"
#include "features/rank/run.h"
#include "features/rank/state.h"

const Command model_commands[] = {
    {"info", "", "list the layers, and what was assumed", NEEDS_MODEL, .run = run_info},
    {"predict", "", "run the model on every input", NEEDS_MODEL | NEEDS_DATA, .run = run_predict,
     .options = predict_options, .outputs = ".npy|.csv"},
    {"errors", "", "list the inputs by their error, worst first", NEEDS_MODEL | NEEDS_DATA, .run = run_errors,
     .options = errors_options},
    {"trace", "", "write a layer's gates and states at every step", NEEDS_MODEL | NEEDS_DATA, .run = run_trace,
     .outputs = ".npz|.csv|.json"},
    {"find", "", "search the data for where units fire most, or act as in a span", NEEDS_MODEL | NEEDS_DATA, act_find,
     .run = run_find, .options = find_options, .outputs = ".csv"},
    {"audit", "", "generate inputs that mislead a ranking, and show how far each method falls",
     NEEDS_MODEL | NEEDS_DATA, .run = run_audit, .options = audit_options, .outputs = ".npz|.csv"},
    {"attack", "", "find the smallest change to an input that alters the answer", NEEDS_MODEL | NEEDS_DATA | ON_CURSOR,
     act_attack, .run = run_attack, .options = attack_options, .outputs = ".npz|.csv"},
    {"rank", "[METHOD|all]", "order the inputs by which to label first", NEEDS_MODEL | NEEDS_DATA, act_rank,
     complete_rank, .run = run_rank, .options = rank_options, .outputs = ".csv|.npz"},
    {"train", "", "train a new model on DATA, or fine-tune MODEL on it", NEEDS_MODEL | OPENS_FILES | DATA_ALONE,
     .run = run_train, .options = train_options, .outputs = ".safetensors"},
    {"retrain", "", "add the inputs that a method chooses to the reference, and train again", NEEDS_MODEL | NEEDS_DATA,
     .run = run_retrain, .options = retrain_options, .outputs = ".safetensors"},
    {0},
};
