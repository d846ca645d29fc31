// The options of every command.
#include "app/command.h"

const Option setup_options[] = {
    {"labels", OPTION_SOURCE, "FILE", "true classes or values; an .npz with y needs none"},
    {"range", OPTION_RANGE, "A:B", "only these inputs; indices in results stay those of the file"},
    {"reference", OPTION_FILE, "FILE", "data like the training set"},
    {"reference-labels", OPTION_SOURCE, "FILE", "its labels"},
    {"reference-range", OPTION_RANGE, "A:B", "only these of its inputs"},
    {"layer", OPTION_TEXT, "NAME", "the layer under study; default the last recurrent one"},
    {"scale", OPTION_NAMES, "X", "input = value * scale + offset; one number, or one a feature"},
    {"offset", OPTION_NAMES, "X", "see --scale"},
    {"kind", OPTION_CHOICE, "image|numbers", "draw inputs as pictures or as lines"},
    {"task", OPTION_CHOICE, "classify|regress", "default from the labels, else from the last activation"},
    {"output-scale", OPTION_NAMES, "X", "value in the data's units = output * scale + offset"},
    {"output-offset", OPTION_NAMES, "X", "see --output-scale"},
    {"classes", OPTION_NAMES, "NAME,...", "names for the classes"},
    {"features", OPTION_NAMES, "NAME,...", "names for the features"},
    {"architecture", OPTION_FILE, "FILE", "the JSON for a Keras weights-only file"},
    {"seed", OPTION_WHOLE, "N", "for all that is random (default 0)"},
    {0},
};

const Option run_options[] = {
    {"sample", OPTION_TEXT, "NAME", "a sample, in the place of MODEL and DATA"},
    {"set", OPTION_TEXT, "KEY=VALUE", "change a setting", .repeats = true},
    {"threads", OPTION_COUNT, "N", "default one for each processor; results do not depend on it"},
    {"json", OPTION_FLAG, NULL, "print the result as one JSON object"},
    {"out", OPTION_FILE, "FILE", "write the full result; the extension picks the format"},
    {"help", OPTION_FLAG, NULL, "describe the command"},
    {0},
};

const Option prompt_options[] = {
    {"out", OPTION_FILE, "FILE", "write the full result"},
    {"seed", OPTION_WHOLE, "N", "for all that is random"},
    {0},
};

const Option script_options[] = {SCRIPT_OPTIONS, {0}};
