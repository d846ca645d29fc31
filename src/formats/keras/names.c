// The names of a layer's arrays, for the containers that keep them by name rather than in order.
#include "formats/keras/import.h"

static void add_names(Strings *names, const char *prefix, const char *first, const char *second, bool has_second) {
    if (first)
        strings_add(names, "%s%s", prefix, first);
    if (has_second)
        strings_add(names, "%s%s", prefix, second);
}

static void name_cell(Strings *names, const char *prefix, const cJSON *cell) {
    add_names(names, prefix, "kernel", "recurrent_kernel", true);
    add_names(names, prefix, NULL, "bias", has_bias(cell));
}

static void name_recurrent(Strings *names, const char *direction, const cJSON *entry) {
    const cJSON *cell = keras_is(entry, "RNN") ? keras_option(entry, "cell") : entry, *inner = NULL;
    size_t count = 0;
    if (!keras_is(cell, "StackedRNNCells"))
        name_cell(names, phrase("%s%s", direction, string_starts(keras_class(cell), "CuDNN") ? "" : "cell/").text,
                  cell);
    cJSON_ArrayForEach(inner, keras_option(cell, "cells"))
        if (count < MAX_RNNS)
            name_cell(names, phrase("%scell/cells/%zu/", direction, count++).text, inner);
}

Strings keras_name_arrays(const cJSON *entry) {
    static const char *const projections[] = {"_query_dense/", "_key_dense/", "_value_dense/", "_output_dense/"};
    const char *class = keras_class(entry);
    KerasCounts counts = keras_count_arrays(entry);
    Strings names = {0};
    if (!counts.trained && !counts.fixed)
        return names;
    if (words_include(KERAS_RECURRENT, class)) {
        name_recurrent(&names, "", entry);
    } else if (keras_is(entry, "Bidirectional")) {
        name_recurrent(&names, "forward_layer/", keras_option(entry, "layer"));
        name_recurrent(&names, "backward_layer/", backward_of(entry));
    } else if (words_include(KERAS_BATCH_NORM " LayerNormalization", class)) {
        add_names(&names, "", keras_flag(entry, "scale", true) ? "gamma" : NULL, "beta",
                  keras_flag(entry, "center", true));
        add_names(&names, "", counts.fixed ? "moving_mean" : NULL, "moving_variance", counts.fixed > 0);
    } else if (keras_is(entry, "Normalization")) {
        add_names(&names, "", "mean", "variance", true);
        strings_add(&names, "count");
    } else if (keras_is(entry, "MultiHeadAttention")) {
        for (size_t k = 0; k < COUNT_OF(projections); k++)
            add_names(&names, projections[k], "kernel", "bias", has_bias(entry));
    } else {
        const char *first = keras_is(entry, "Embedding")            ? "embeddings"
                            : keras_is(entry, "PReLU")              ? "alpha"
                            : words_include(KERAS_ATTENTION, class) ? "scale"
                                                                    : "kernel";
        add_names(&names, "", first, "bias", counts.trained > 1 && !words_include(KERAS_ATTENTION, class));
    }
    return names;
}
