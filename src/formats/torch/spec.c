// The words of --head.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

#define REPEAT_EXAMPLE "rnn,repeat:30,rnn,all"

static const char *const head_names[HEAD_KINDS] = {"last", "final", "mean",   "max",       "flatten",
                                                   "all",  "sum",   "states", "attention", "joined"};

static const struct {
    const char *name;
    ModuleKind kind;
    Reduction reduction;
} layer_words[] = {
    {"linear", MODULE_LINEAR},
    {"conv", MODULE_CONV},
    {"rnn", MODULE_RECURRENT},
    {"norm", MODULE_LAYER_NORM},
    {"maxpool", MODULE_POOL, REDUCE_MAX},
    {"avgpool", MODULE_POOL, REDUCE_MEAN},
    {"repeat", MODULE_REPEAT},
};

const char *head_name(HeadKind head) {
    return head_names[head];
}

static bool parse_stem(const char *stem, Module *module) {
    module->window = (Window){.dilation = 1};
    for (size_t k = 0; k < COUNT_OF(layer_words); k++) {
        if (string_equal(stem, layer_words[k].name)) {
            module->kind = layer_words[k].kind;
            module->reduction = layer_words[k].reduction;
            return true;
        }
    }
    module->kind = MODULE_ACTIVATION;
    if (!activation_named(stem, &module->activation))
        return false;
    if (module->activation.kind == ACTIVATION_HARD_SIGMOID)
        module->activation.alpha = 1.0F / 6;
    return true;
}

static bool parse_setting(const char *detail, const char *key, size_t least, size_t *value) {
    return string_starts(detail, key) && parse_size(detail + strlen(key), value) && *value >= least;
}

static bool parse_window(const char *detail, HeadWord *word) {
    Window *window = &word->module.window;
    bool is_conv = word->module.kind == MODULE_CONV;
    if (is_conv && string_equal(detail, "padding=same"))
        return word->sets_padding = window->pad_same = true;
    if (parse_setting(detail, "padding=", 0, &window->pad_before)) {
        window->pad_after = window->pad_before;
        return word->sets_padding = is_conv || word->module.reduction == REDUCE_MAX;
    }
    if (parse_setting(detail, "stride=", 1, &window->stride))
        return word->sets_stride = true;
    if (is_conv)
        return word->sets_dilation = parse_setting(detail, "dilation=", 1, &window->dilation);
    return parse_setting(detail, "", 1, &window->size);
}

// What follows a colon.
static bool parse_detail(const char *detail, HeadWord *word) {
    Module *module = &word->module;
    if (module->kind == MODULE_REPEAT)
        return parse_setting(detail, "", 1, &module->window.size) && module->window.size <= MAX_STEPS;
    if (module->kind == MODULE_POOL || (module->kind == MODULE_CONV && strchr(detail, '=')))
        return parse_window(detail, word);
    if (module->kind == MODULE_RECURRENT && (string_equal(detail, "relu") || string_equal(detail, "tanh")))
        return word->sets_activation = activation_named(detail, &module->activation);
    if (module_is_chained(module) && !module->name)
        return (module->name = string_copy(detail));
    double alpha = 0;
    word->sets_activation = module->activation.alpha != 0 && parse_number(detail, &alpha);
    module->activation.alpha = (float)alpha;
    return word->sets_activation;
}

static HeadKind head_named(const char *name) {
    HeadKind head = 0;
    while (head < HEAD_JOINED && !string_equal(name, head_names[head]))
        head++;
    return head < HEAD_JOINED ? head : HEAD_KINDS;
}

static bool starts_with_head(const char *text) {
    return head_named(phrase("%.*s", (int)strcspn(text, ":+"), text).text) != HEAD_KINDS;
}

static bool parse_part(const char *text, bool is_joined, HeadSpec *spec, Module *module) {
    Strings details = strings_split(text, ':');
    HeadKind head = details.count ? head_named(details.items[0]) : HEAD_KINDS;
    bool ok = head != HEAD_KINDS && module->part_count < MOST_PARTS &&
              (head == HEAD_ATTENTION ? !spec->attends : details.count == 1) &&
              !(is_joined && (head == HEAD_FLATTEN || head == HEAD_ALL));
    if (ok)
        module->parts[module->part_count++] = head;
    if (ok && head == HEAD_ATTENTION) {
        HeadKind query = details.count == 2 ? head_named(details.items[1]) : HEAD_KINDS;
        spec->attends = true;
        spec->query = query <= HEAD_MAX ? query : HEAD_KINDS;
        strings_remove(&details, 0);
        strings_add_all(&spec->scorer, &details);
    }
    strings_free(&details);
    return ok;
}

static bool parse_head(const char *text, HeadSpec *spec, Module *module, Error *error) {
    Strings parts = strings_split(text, '+');
    bool ok = true;
    for (size_t k = 0; ok && k < parts.count; k++)
        ok = parse_part(parts.items[k], parts.count > 1, spec, module);
    strings_free(&parts);
    module->kind = MODULE_HEAD;
    module->head = module->part_count > 1 ? HEAD_JOINED : module->parts[0];
    module->word = text;
    return ok || FAIL_USAGE(error,
                            "--head does not know '%s'; + joins up to %d of last, final, states, mean, max, sum and "
                            "one attention, as in mean+max,linear",
                            text, MOST_PARTS);
}

static bool parse_word(const char *text, HeadWord *word, Error *error) {
    Strings parts = strings_split(text, ':');
    Window *window = &word->module.window;
    bool ok = parts.count && parse_stem(parts.items[0], &word->module);
    for (size_t k = 1; ok && k < parts.count; k++)
        ok = parse_detail(parts.items[k], word);
    strings_free(&parts);
    if (word->module.kind == MODULE_POOL) {
        window->stride = word->sets_stride ? window->stride : window->size;
        ok = ok && window->size;
    }
    if (word->module.kind == MODULE_REPEAT && (!ok || !window->size))
        return FAIL_USAGE(error, "in --head, repeat takes the number of steps, as in " REPEAT_EXAMPLE);
    return ok || FAIL_USAGE(error,
                            "--head does not know '%s'; give last, final, mean, max, attention, flatten or all, then "
                            "linear and activations in order, as in last,linear,relu,linear",
                            text);
}

static bool check_places(const HeadSpec *spec, Error *error) {
    size_t heads = 0;
    for (size_t k = 0; k < spec->count; k++) {
        const Module *module = &spec->words[k].module;
        if (module->kind == MODULE_HEAD && (heads++ || k < spec->encoder_words))
            return FAIL_USAGE(
                error,
                "--head takes one of last, final, mean, max and the like, after any rnn; + joins them, as in mean+max");
        if ((module->kind == MODULE_CONV || module->kind == MODULE_POOL) && k >= spec->encoder_words)
            return FAIL_USAGE(error, "in --head, conv and pools go before rnn, as in conv,relu,maxpool:2,rnn,last");
        if (module->kind == MODULE_REPEAT &&
            (!k || k >= spec->encoder_words || spec->words[k - 1].module.kind != MODULE_RECURRENT))
            return FAIL_USAGE(
                error, "in --head, repeat goes straight after one rnn and before another, as in " REPEAT_EXAMPLE);
    }
    return spec->count <= MAX_LAYERS || FAIL_USAGE(error, "--head has more than %d words, the limit", MAX_LAYERS);
}

bool spec_parse(const char *text, HeadSpec *spec, Error *error) {
    Strings pieces = strings_split(text ? text : "", ',');
    *spec = (HeadSpec){.query = HEAD_KINDS, .pieces = pieces};
    bool ok = true;
    for (size_t k = 0; ok && k < pieces.count; k++) {
        if (string_equal(pieces.items[k], "packed")) {
            spec->packed = true;
            continue;
        }
        HeadWord word = {0};
        ok = starts_with_head(pieces.items[k]) ? parse_head(pieces.items[k], spec, &word.module, error)
                                               : parse_word(pieces.items[k], &word, error);
        APPEND(spec->words, spec->count, word);
        spec->encoder_words = word.module.kind == MODULE_RECURRENT ? spec->count : spec->encoder_words;
        spec->gives_order = spec->gives_order || spec->encoder_words || word.module.name;
    }
    return ok && check_places(spec, error);
}

void spec_free(HeadSpec *spec) {
    for (size_t k = 0; k < spec->count; k++)
        free(spec->words[k].module.name);
    free(spec->words);
    strings_free(&spec->scorer);
    strings_free(&spec->pieces);
    *spec = (HeadSpec){0};
}

bool spec_names(const HeadSpec *spec, const char *name) {
    for (size_t k = 0; k < spec->count; k++)
        if (string_equal(spec->words[k].module.name, name))
            return true;
    return false;
}

bool spec_spells_tail(const HeadSpec *spec) {
    for (size_t k = spec->encoder_words; k < spec->count; k++)
        if (spec->words[k].module.kind == MODULE_LINEAR)
            return true;
    return false;
}

static void add_window(Text *word, const Module *step) {
    const Window *window = &step->window;
    if (step->kind == MODULE_POOL)
        text_add(word, ":%zu", window->size);
    if (window->pad_same)
        text_add(word, ":padding=same");
    else if (window->pad_before)
        text_add(word, ":padding=%zu", window->pad_before);
    if (window->stride != (step->kind == MODULE_POOL ? window->size : 1))
        text_add(word, ":stride=%zu", window->stride);
    if (window->dilation != 1)
        text_add(word, ":dilation=%zu", window->dilation);
}

void spec_add_word(Strings *words, const Module *step) {
    Text word = {0};
    Module usual = {0};
    for (size_t k = 0; k < COUNT_OF(layer_words); k++)
        if (layer_words[k].kind == (module_is_norm(step) ? MODULE_LAYER_NORM : step->kind) &&
            layer_words[k].reduction == step->reduction)
            text_add(&word, "%s", layer_words[k].name);
    if (step->is_named)
        text_add(&word, ":%s", step->name);
    if (step->kind == MODULE_CONV || step->kind == MODULE_POOL)
        add_window(&word, step);
    if (step->kind == MODULE_REPEAT)
        text_add(&word, ":%zu", step->window.size);
    if (step->kind == MODULE_RECURRENT && step->activation.kind == ACTIVATION_RELU)
        text_add(&word, ":relu");
    if (step->kind == MODULE_HEAD)
        text_add(&word, "%s", step->word ? step->word : head_names[step->head]);
    if (step->kind == MODULE_ACTIVATION) {
        text_add(&word, "%s", activation_name(step->activation.kind));
        if (parse_stem(text_string(&word), &usual) && usual.activation.alpha != step->activation.alpha)
            text_add(&word, ":%.7g", step->activation.alpha);
    }
    if (word.length)
        strings_add(words, "%s", text_string(&word));
    text_free(&word);
}

char *plan_words(const Plan *plan, size_t first, size_t end) {
    Strings words = {0};
    for (size_t k = first; k < end; k++)
        spec_add_word(&words, &plan->steps[k]);
    char *joined = strings_join(&words, ",");
    strings_free(&words);
    return joined;
}
