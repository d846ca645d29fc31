// Finds the network in whatever was saved: a state_dict, a module, or a checkpoint that holds several of either.
#include "formats/torch/file.h"
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { DEEPEST = 24, MOST_SOURCES = 64, LONGEST_KEY = 200, MOST_VISITS = 100000 };
static const char COPY_WORDS[] =
    "ema swa avg average averaged shadow teacher target best old prev previous init initial "
    "optim optimizer optimizers optimiser opt grad grads";
static const char MODEL_WORDS[] = "model net network state weights params";

// A state_dict or a module, and where it lies.
typedef struct {
    char *path;
    const char *key; // the end of the path
    const Pickled *value, *parent;
    Net net;
} Source;

typedef struct {
    bool *seen;
    Source *sources;
    size_t count;
} Search;

typedef struct {
    Net *net;
    size_t visits, sequences;
    Error *error;
} Walk;

static const char *key_at(const Pickled *dict, size_t k) {
    return dict->items[k]->length <= LONGEST_KEY ? pickled_text(dict->items[k]) : NULL;
}

static size_t pairs_end(const Pickled *dict) {
    return dict && dict->kind != PICKLE_LIST ? dict->count / 2 * 2 : 0;
}

static bool is_module(const Pickled *value) {
    return pickled_is(value, PICKLE_OBJECT) && pickled_attribute(value, "_modules");
}

static bool is_state_dict(const Pickled *value) {
    for (size_t k = 0; k < pairs_end(value); k += 2) {
        const char *leaf = key_at(value, k) ? name_leaf(key_at(value, k)) : "";
        if ((torch_is_tensor(value->items[k + 1]) &&
             (string_equal(leaf, "weight") || string_starts(leaf, "weight_"))) ||
            (*leaf && key_is_packed(key_at(value, k))))
            return true;
    }
    return false;
}

static void find_sources(Search *search, const Pickled *value, const Pickled *parent, const char *path, const char *key,
                         size_t depth) {
    if (!value || search->seen[value->index] || depth > DEEPEST || search->count == MOST_SOURCES ||
        (!value->count && !value->state))
        return;
    search->seen[value->index] = true;
    char *own = name_joined(path, key);
    if (is_module(value) || is_state_dict(value)) {
        APPEND(search->sources, search->count, (Source){own, own + strlen(own) - strlen(key), value, parent});
        return;
    }
    for (size_t k = 0; pickled_item(value, k); k++)
        find_sources(search, value->items[k], value, own, phrase("%zu", k).text, depth + 1);
    for (size_t k = 0; k < pairs_end(value); k += 2) {
        Phrase number = phrase("%g", pickled_number(value->items[k], (double)k / 2));
        find_sources(search, value->items[k + 1], value, own, key_at(value, k) ? key_at(value, k) : number.text,
                     depth + 1);
    }
    if (value->kind == PICKLE_OBJECT)
        find_sources(search, pickled_attributes(value), parent, path, key, depth + 1);
    free(own);
}

static bool visit(Walk *walk, size_t depth) {
    return (walk->visits++ < MOST_VISITS && depth <= DEEPEST) ||
           FAIL(walk->error, "is not a chain: its modules are too many, or hold each other");
}

static bool add_tensors(Walk *walk, const Pickled *dict, const char *path) {
    bool ok = true;
    for (size_t k = 0; ok && k < pairs_end(dict); k += 2) {
        const char *key = pickled_text(dict->items[k]);
        if (!(ok = visit(walk, 0)) || !key || !(key_is_packed(key) || torch_is_tensor(dict->items[k + 1])))
            continue;
        char *name = name_joined(path, key);
        ok = key_is_packed(key) ? quantised_add(walk->net, name, dict->items[k + 1], walk->error)
                                : net_add_tensor(walk->net, name, dict->items[k + 1], NULL, walk->error);
        free(name);
    }
    return ok;
}

// A quantised module keeps its weights in attributes, of its own or of the modules inside it.
static bool add_packed(Walk *walk, const Pickled *object, const char *path, size_t depth) {
    const Pickled *attributes = pickled_attributes(object), *children = pickled_attribute(object, "_modules");
    bool ok = true;
    for (size_t k = 0; ok && k < pairs_end(attributes); k += 2) {
        char *name = name_joined(path, key_at(attributes, k) ? key_at(attributes, k) : "");
        ok = visit(walk, depth) &&
             (!key_is_packed(name) || quantised_add(walk->net, name, attributes->items[k + 1], walk->error));
        free(name);
    }
    for (size_t k = 0; ok && k < pairs_end(children); k += 2) {
        char *name = name_joined(path, key_at(children, k) ? key_at(children, k) : "unnamed");
        ok = visit(walk, depth) && add_packed(walk, children->items[k + 1], name, depth + 1);
        free(name);
    }
    return ok;
}

static bool add_module(Walk *walk, const Pickled *object, const char *path, size_t sequence, size_t depth) {
    const Pickled *children = pickled_attribute(object, "_modules");
    bool is_quantised = class_is_quantised(pickled_class(object));
    if (!pairs_end(children) || is_quantised) {
        Module *module = net_module(walk->net, path, walk->error);
        if (!module)
            return false;
        module->object = object;
        module->sequence = sequence;
        if (is_quantised)
            return add_packed(walk, object, path, depth);
    } else if (!torch_check_attributes(object, *path ? path : "model", walk->error)) {
        return false;
    }
    if (pairs_end(pickled_attribute(object, "_forward_hooks")) ||
        pairs_end(pickled_attribute(object, "_forward_pre_hooks")))
        strings_add(&walk->net->notes, "the forward hooks of %s, whose code is not in the file, change nothing",
                    *path ? path : "the model");
    bool ok = add_tensors(walk, pickled_attribute(object, "_parameters"), path) &&
              add_tensors(walk, pickled_attribute(object, "_buffers"), path);
    bool is_sequential = string_equal(pickled_class(object), "torch.nn.modules.container.Sequential");
    sequence = !is_sequential ? 0 : sequence ? sequence : ++walk->sequences;
    for (size_t k = 0; ok && k < pairs_end(children); k += 2) {
        if (!(ok = visit(walk, depth)) || !is_module(children->items[k + 1]))
            continue;
        char *name = name_joined(path, key_at(children, k) ? key_at(children, k) : "unnamed");
        ok = add_module(walk, children->items[k + 1], name, sequence, depth + 1);
        free(name);
    }
    return ok;
}

// A state_dict's _metadata names every module in order, those without weights too.
static bool add_declared_modules(Walk *walk, const Pickled *metadata, const char *path) {
    bool ok = true;
    for (size_t k = 0; ok && k < pairs_end(metadata); k += 2) {
        char *name = name_joined(path, key_at(metadata, k) ? key_at(metadata, k) : "");
        ok = visit(walk, 0) && (strstr(name, "_packed_params") || strstr(name, "_all_weight_values") ||
                                net_module(walk->net, name, walk->error));
        free(name);
    }
    return ok;
}

static bool add_source(Walk *walk, const Pickled *value, const char *path) {
    walk->net->ordered = true;
    if (is_module(value))
        return add_module(walk, value, path, 0, 0);
    return add_declared_modules(walk, pickled_attribute(value, "_metadata"), path) && add_tensors(walk, value, path);
}

// Two whole networks of one design, rather than two parts of one network.
static bool are_alike(const Net *a, const Net *b) {
    size_t same = 0;
    for (size_t k = 0; a->count == b->count && k < a->count; k++) {
        if (!string_equal(a->modules[k].name, b->modules[k].name))
            return false;
        same += a->modules[k].parameter_count > 0;
    }
    return same > 1;
}

static int preference(const Source *source) {
    return 4 * net_is_recurrent(&source->net) + 2 * !name_has(source->path, COPY_WORDS) +
           name_has(source->path, MODEL_WORDS);
}

// As in {"encoder": ..., "classifier": ...}. A key such as "model" already stands for the whole.
static bool is_part(const Source *source, const Source *chosen) {
    bool is_whole = name_has(chosen->key, "model net network weights params") ||
                    string_equal(chosen->key, "state_dict") || string_equal(chosen->key, "state");
    return source == chosen || (source->parent == chosen->parent && !is_whole && !name_has(source->key, COPY_WORDS) &&
                                !name_has(source->key, "loss criterion") && !are_alike(&source->net, &chosen->net));
}

static void note_choice(Net *net, const Strings *taken, const Strings *left) {
    char *taken_list = strings_join(taken, "' and '"), *left_list = strings_join(left, "' or '");
    if (left->count)
        strings_add(&net->notes, "the weights are those under '%s', not '%s' (save those alone to open them)",
                    taken_list, left_list);
    else if (*taken_list)
        strings_add(&net->notes, "the weights are those under '%s'", taken_list);
    for (size_t k = 0; k < left->count; k++)
        if (!name_has(left->items[k], COPY_WORDS) && !name_has(left->items[k], "loss criterion"))
            strings_add(&net->doubts, "the weights under '%s' are not run", left->items[k]);
    free(taken_list);
    free(left_list);
}

static bool take_sources(const Search *search, Net *net, Error *error) {
    const Source *sources = search->sources, *chosen = sources;
    for (size_t k = 0; k < search->count; k++) {
        if (!add_source(&(Walk){&search->sources[k].net, .error = error}, sources[k].value, ""))
            return false;
        chosen = preference(&sources[k]) > preference(chosen) ? &sources[k] : chosen;
    }
    Strings taken = {0}, left = {0};
    for (size_t k = 0; k < search->count; k++)
        strings_add(is_part(&sources[k], chosen) ? &taken : &left, "%s", sources[k].path);
    Walk walk = {net, .error = error};
    bool ok = true;
    for (size_t k = 0; ok && k < search->count; k++)
        if (is_part(&sources[k], chosen))
            ok = add_source(&walk, sources[k].value, taken.count > 1 ? sources[k].key : "");
    note_choice(net, &taken, &left);
    strings_free(&taken);
    strings_free(&left);
    return ok;
}

bool torch_gather(const Pickle *pickle, Net *net, Error *error) {
    Search search = {NEW(bool, pickle->count)};
    find_sources(&search, pickle->root, NULL, "", "", 0);
    const char *class = pickled_class(pickle->root);
    bool ok = search.count ? take_sources(&search, net, error)
                           : FAIL(error,
                                  "is a pickle %s%s%swith no PyTorch weights in it; save a model with "
                                  "torch.save(model.state_dict(), PATH), and data with numpy.save",
                                  *class ? "(" : "", class, *class ? ") " : "");
    for (size_t k = 0; k < search.count; k++) {
        free(search.sources[k].path);
        net_free(&search.sources[k].net);
    }
    free(search.sources);
    free(search.seen);
    return ok;
}
