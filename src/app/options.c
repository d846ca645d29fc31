// The options of every command.
#include "app/command.h"

const Option setup_options[] = {
    {"labels", OPTION_SOURCE, "FILE|COLUMN", "true classes or values; an .npz with y needs none"},
    {"range", OPTION_RANGE, "A:B", "only these inputs; indices in results stay those of the file"},
    {"where", OPTION_TEXT, "EXPRESSION",
     "only the inputs for which it holds, as in 'prediction != label and loss > 2'"},
    {"reference", OPTION_FILE, "FILE", "data like the training set"},
    {"reference-labels", OPTION_SOURCE, "FILE|COLUMN", "its labels"},
    {"reference-range", OPTION_RANGE, "A:B", "only these of its inputs"},
    {"layer", OPTION_TEXT, "NAME", "the layer under study; default the last recurrent one"},
    {"scale", OPTION_NAMES, "X", "input = value * scale + offset; one number, or one a feature"},
    {"offset", OPTION_NAMES, "X", "see --scale"},
    {"input", OPTION_NAMES, "COLUMN,...", "the columns of a table that feed the model"},
    {"main-input", OPTION_TEXT, "NAME", "of a model with several inputs, the one that is drawn and changed"},
    {"side", OPTION_TEXT, "NAME=COLUMN,...", "the columns of a table that feed another input", .repeats = true},
    {"output", OPTION_TEXT, "NAME|N", "of a model with several outputs, the one under study (default the first)"},
    {"window", OPTION_COUNT, "N",
     "the rows of a series, or tokens of running text, in an input; default the model's own length"},
    {"horizon", OPTION_COUNT, "H", "its target is H rows after its last (default 1)"},
    {"time", OPTION_TEXT, "COLUMN", "the column that names inputs and steps"},
    {"group", OPTION_TEXT, "COLUMN", "the column that tells several series in one table apart"},
    {"gaps", OPTION_CHOICE, "refuse|skip",
     "at an empty cell, stop or leave out the windows that read it (default refuse)"},
    {"stride", OPTION_COUNT, "S",
     "window k starts at row or token k*S (default 1, or end to end where the model needs it)"},
    {"state", OPTION_CHOICE, "carry|reset", "carry: an input starts in the state that the one before ended in"},
    {"normalise", OPTION_TEXT, "minmax[:LO:HI]|zscore", "scale each feature, fitted on the reference"},
    {"scaler", OPTION_FILE, "FILE", "scale as in JSON with scikit-learn's scale_, and min_ or mean_"},
    {"text", OPTION_TEXT, "'A SENTENCE'", "typed input, in the place of DATA", .repeats = true},
    {"vocab", OPTION_FILE, "FILE", "a token a line, a JSON map, or a Keras tokenizer's JSON"},
    {"output-vocab", OPTION_FILE, "FILE", "names for the output classes, such as tags; for language, default --vocab"},
    {"tokens", OPTION_CHOICE, "word|char|smiles", "how text is split"},
    {"length", OPTION_COUNT, "N", "pad or cut text to this many tokens"},
    {"pad", OPTION_CHOICE, "pre|post", "where padding goes (default pre)"},
    {"truncate", OPTION_CHOICE, "pre|post", "which end of a long text is cut (default pre)"},
    {"synonyms", OPTION_FILE, "FILE", "a word and its synonyms on each line; default WordNet, else near embeddings"},
    {"kind", OPTION_CHOICE, "image|numbers", "draw inputs as pictures or as lines"},
    {"task", OPTION_CHOICE, "classify|regress|language",
     "default from the labels, else the last activation; language: the next token"},
    {"output-scale", OPTION_NAMES, "X", "value in the data's units = output * scale + offset"},
    {"output-offset", OPTION_NAMES, "X", "see --output-scale"},
    {"classes", OPTION_NAMES, "NAME,...", "names for the classes"},
    {"features", OPTION_NAMES, "NAME,...", "names for the features"},
    {"head", OPTION_NAMES, "SPEC",
     "for weights with no graph: last|final|mean|max|attention|flatten|all or as mean+max, then linear and "
     "activations"},
    {"architecture", OPTION_FILE, "FILE", "the JSON for a Keras weights-only file"},
    {"seed", OPTION_WHOLE, "N", "for all that is random (default 0)"},
    {0},
};

const Option run_options[] = {
    {"sample", OPTION_TEXT, "NAME", "a sample, in the place of MODEL and DATA"},
    {"set", OPTION_TEXT, "KEY=VALUE", "change a setting", .repeats = true},
    {"preset", OPTION_TEXT, "NAME", "testrnn: the thresholds and spans of testRNN's MNIST experiment"},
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
