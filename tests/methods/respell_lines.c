// For check_respelling.py. Usage: respell_lines FILE VOCABULARY LENGTH COPIES
// Prints a line for each molecule of FILE: what `respell` made of it, with tabs between.
#include "methods/generate/tokens.h"

#include <stdio.h>

static void print_respellings(const Dataset *data, size_t position, size_t copies) {
    Random random = random_stream(1, position);
    for (size_t copy = 0; copy < copies; copy++) {
        Sample sample = sample_of(data, position);
        if (respell(&(Domain){.data = data}, (Strength){1, WHOLE_RANGE, &random}, &sample))
            printf("%s\t", sample.text);
        sample_free(&sample);
    }
    putchar('\n');
}

int main(int count, char **words) {
    DataOptions options = {.range = WHOLE_RANGE, .tokens = "smiles"};
    size_t copies;
    if (count != 5 || !parse_size(words[3], &options.length) || !parse_size(words[4], &copies))
        return STATUS_USAGE;
    options.path = words[1];
    options.vocabulary = words[2];
    Error error;
    Dataset *data = dataset_open(&options, NULL, &error);
    bool valid = data && molecules_check(data, &data->assumptions, &error);
    for (size_t position = 0; valid && position < data->count; position++)
        print_respellings(data, position, copies);
    if (!valid)
        fprintf(stderr, "%s\n", error.message);
    dataset_release(data);
    return valid ? STATUS_DONE : STATUS_FAILED;
}
