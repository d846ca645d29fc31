// The order in which an .h5 lists the arrays of one layer of the top model: those that training changes, then the
// fixed ones, wherever in the layer they sit.
#include "formats/keras/import.h"
#include "rnnscope/base/memory.h"

typedef struct {
    KerasOrder *order;
    bool is_keras3;
    size_t visits;
} Listing;

static void put_fixed_last(KerasOrder *order, size_t first) {
    for (size_t k = first, trained = first; k < order->count; k++) {
        KerasSlot slot = order->slots[k];
        if (slot.is_fixed)
            continue;
        for (size_t at = k; at > trained; at--)
            order->slots[at] = order->slots[at - 1];
        order->slots[trained++] = slot;
    }
}

static void add_arrays(KerasOrder *order, KerasCounts counts, bool is_frozen) {
    for (size_t k = 0; k < counts.trained + counts.fixed; k++)
        APPEND(order->slots, order->count, (KerasSlot){order->count, is_frozen || k >= counts.trained});
}

// Keras 3 goes by each array's own layer, and sorts once, at the top, unless that is frozen. Keras 2 sorts at every
// level, and a frozen level fixes all that is below it. A model in a frozen wrapper keeps the order of its layers.
static void list_entry(Listing *listing, const cJSON *entry, bool is_top, bool keeps_order) {
    KerasOrder *order = listing->order;
    if (listing->visits++ > MOST_ARRAYS)
        return;
    const cJSON *config = json_get(entry, "config"), *cells = keras_option(entry, "cells");
    const cJSON *layers = cJSON_IsArray(config) ? config : keras_option(entry, "layers");
    const cJSON *wrapped = keras_option(entry, keras_is(entry, "RNN") ? "cell" : "layer");
    bool is_frozen = !keras_flag(entry, "trainable", true);
    size_t first = order->count;
    if (layers || cells) {
        for (const cJSON *inner = (layers ? layers : cells)->child; inner; inner = inner->next)
            list_entry(listing, inner, false, keeps_order);
    } else if (wrapped) {
        list_entry(listing, wrapped, false, is_frozen);
        if (keras_is(entry, "Bidirectional"))
            list_entry(listing, backward_of(entry), false, is_frozen);
    } else {
        add_arrays(order, string_ends(keras_class(entry), "Cell") ? count_recurrent(entry) : keras_count_arrays(entry),
                   is_frozen);
    }
    if (listing->is_keras3 ? is_top && !is_frozen : !(layers && keeps_order) && !(is_frozen && !layers))
        put_fixed_last(order, first);
    for (size_t k = first; !listing->is_keras3 && is_frozen && k < order->count; k++)
        order->slots[k].is_fixed = true;
}

KerasOrder keras_order_arrays(const cJSON *entry, KerasWriter writer) {
    KerasOrder order = {0};
    list_entry(&(Listing){&order, writer.release >= KERAS_RELEASE(3, 0)}, entry, true, false);
    return order;
}
