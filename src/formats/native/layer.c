#include "formats/native/layer.h"

#include "rnnscope/base/memory.h"

#include <limits.h>
#include <math.h>

typedef enum { FIELD_FLAG, FIELD_SIZE, FIELD_INDEX, FIELD_NUMBER, FIELD_CHOICE } FieldType;

typedef struct {
    const char *key;
    uint64_t kinds; // the layer kinds that have it, a bit each
    size_t offset;  // in Layer
    FieldType type;
    const char *(*choice)(unsigned value); // an enum's name for a value, and NULL past its last
    bool is_optional;                      // one that older files lack
} Field;

_Static_assert(sizeof(ActivationKind) == sizeof(unsigned) && sizeof(Merge) == sizeof(unsigned) &&
                   sizeof(Reduction) == sizeof(unsigned) && sizeof(Signal) == sizeof(unsigned),
               "choices are read and written as unsigned");

static const char *activation_choice(unsigned value) {
    return value < ACTIVATION_KINDS ? activation_name((ActivationKind)value) : NULL;
}

static const char *reduction_choice(unsigned value) {
    return value <= REDUCE_FLATTEN ? reduction_name((Reduction)value) : NULL;
}

static const char *merge_choice(unsigned value) {
    static const char *const names[] = {
        [MERGE_CONCAT] = "concat", [MERGE_SUM] = "sum", [MERGE_PRODUCT] = "product", [MERGE_MEAN] = "mean"};
    return value < COUNT_OF(names) ? names[value] : NULL;
}

static const char *arithmetic_choice(unsigned value) {
    return value < ARITHMETIC_KINDS ? arithmetic_name((Arithmetic)value) : NULL;
}

static const char *mask_choice(unsigned value) {
    static const char *const names[] = {[MASKS_ANY] = "any", [MASKS_ALL] = "all", [MASKS_NONE] = "none"};
    return value < COUNT_OF(names) ? names[value] : NULL;
}

static const char *signal_choice(unsigned value) {
    return value < SIGNALS ? signal_info((Signal)value)->name : NULL;
}

static const char *kind_choice(unsigned value) {
    return value < LAYER_KINDS ? layer_kind_name((LayerKind)value) : NULL;
}

#define KIND(name) ((uint64_t)1 << LAYER_##name)
#define RECURRENT (KIND(LSTM) | KIND(GRU) | KIND(RNN))
#define FRAMED (KIND(CONV2D) | KIND(POOL2D))
#define WINDOWED (KIND(CONV1D) | KIND(POOL) | FRAMED)
#define SHAPED (KIND(INPUT) | KIND(RESHAPE))
#define AT(member) offsetof(Layer, member)

static const Field fields[] = {
    {"implicit", UINT64_MAX, AT(implicit), FIELD_FLAG},
    {"directions", RECURRENT, AT(direction_count), FIELD_SIZE},
    {"reads_backwards", RECURRENT, AT(directions[0].reads_backwards), FIELD_FLAG},
    {"writes_backwards", RECURRENT, AT(directions[0].writes_backwards), FIELD_FLAG},
    {"second_reads_backwards", RECURRENT, AT(directions[1].reads_backwards), FIELD_FLAG},
    {"second_writes_backwards", RECURRENT, AT(directions[1].writes_backwards), FIELD_FLAG},
    {"merge", RECURRENT, AT(merge), FIELD_CHOICE, merge_choice},
    {"activation", RECURRENT | KIND(ACTIVATION), AT(activation.kind), FIELD_CHOICE, activation_choice},
    {"alpha", RECURRENT | KIND(ACTIVATION), AT(activation.alpha), FIELD_NUMBER},
    {"gate_activation", RECURRENT, AT(gate_activation.kind), FIELD_CHOICE, activation_choice},
    {"gate_alpha", RECURRENT, AT(gate_activation.alpha), FIELD_NUMBER},
    {"zero_masked", RECURRENT | KIND(ATTENTION) | KIND(SET_MASK), AT(zero_masked), FIELD_FLAG},
    {"stateful", RECURRENT, AT(stateful), FIELD_FLAG, .is_optional = true},
    {"reset_after", KIND(GRU), AT(reset_after), FIELD_FLAG},
    {"mask_zero", KIND(EMBEDDING), AT(mask_zero), FIELD_FLAG},
    {"mask_value", KIND(MASKING) | KIND(SET_MASK), AT(mask_value), FIELD_NUMBER},
    {"rescales", KIND(BATCH_NORM), AT(rescales), FIELD_FLAG, .is_optional = true},
    {"epsilon", KIND(LAYER_NORM), AT(epsilon), FIELD_NUMBER},
    {"size", WINDOWED, AT(window.size), FIELD_SIZE},
    {"stride", WINDOWED, AT(window.stride), FIELD_SIZE},
    {"dilation", WINDOWED, AT(window.dilation), FIELD_SIZE},
    {"pad_before", WINDOWED, AT(window.pad_before), FIELD_SIZE},
    {"pad_after", WINDOWED, AT(window.pad_after), FIELD_SIZE},
    {"pad_same", WINDOWED, AT(window.pad_same), FIELD_FLAG},
    {"pad_odd_before", WINDOWED, AT(window.pad_odd_before), FIELD_FLAG, .is_optional = true},
    {"reduction", KIND(POOL) | KIND(POOL2D) | KIND(REDUCE), AT(reduction), FIELD_CHOICE, reduction_choice},
    {"repeats", KIND(REPEAT), AT(repeats), FIELD_SIZE},
    {"starts_silent", RECURRENT, AT(starts_silent), FIELD_FLAG, .is_optional = true},
    {"cell_clip", KIND(LSTM), AT(cell_clip), FIELD_NUMBER, .is_optional = true},
    {"frame_rows", FRAMED, AT(frame.rows), FIELD_SIZE},
    {"frame_columns", FRAMED, AT(frame.columns), FIELD_SIZE},
    {"frame_channels", FRAMED, AT(frame.channels), FIELD_SIZE},
    {"size_across", FRAMED, AT(across.size), FIELD_SIZE},
    {"stride_across", FRAMED, AT(across.stride), FIELD_SIZE},
    {"dilation_across", FRAMED, AT(across.dilation), FIELD_SIZE},
    {"pad_before_across", FRAMED, AT(across.pad_before), FIELD_SIZE},
    {"pad_after_across", FRAMED, AT(across.pad_after), FIELD_SIZE},
    {"pad_same_across", FRAMED, AT(across.pad_same), FIELD_FLAG},
    {"pad_odd_before_across", FRAMED, AT(across.pad_odd_before), FIELD_FLAG},
    {"steps", SHAPED, AT(shape.steps), FIELD_SIZE},
    {"width", SHAPED, AT(shape.width), FIELD_SIZE},
    {"is_sequence", SHAPED, AT(shape.is_sequence), FIELD_FLAG},
    {"along_steps", KIND(CONCATENATE), AT(along_steps), FIELD_FLAG},
    {"operation", KIND(ELEMENTWISE), AT(operation), FIELD_CHOICE, arithmetic_choice},
    {"masks", KIND(CONCATENATE) | KIND(ELEMENTWISE), AT(mask_rule), FIELD_CHOICE, mask_choice},
    {"row_start", KIND(SELECT) | KIND(PICK_STEP), AT(rows.start), FIELD_INDEX},
    {"row_stop", KIND(SELECT), AT(rows.stop), FIELD_INDEX},
    {"row_stride", KIND(SELECT), AT(rows.stride), FIELD_INDEX},
    {"single_row", KIND(SELECT), AT(rows.single), FIELD_FLAG},
    {"column_start", KIND(SELECT), AT(columns.start), FIELD_INDEX},
    {"column_stop", KIND(SELECT), AT(columns.stop), FIELD_INDEX},
    {"column_stride", KIND(SELECT), AT(columns.stride), FIELD_INDEX},
    {"signal", KIND(FINAL_STATE), AT(signal), FIELD_CHOICE, signal_choice},
    {"direction", KIND(FINAL_STATE), AT(direction), FIELD_SIZE},
    {"first_sums_steps", KIND(DOT), AT(sums_steps[0]), FIELD_FLAG},
    {"second_sums_steps", KIND(DOT), AT(sums_steps[1]), FIELD_FLAG},
    {"cosine", KIND(DOT), AT(cosine), FIELD_FLAG},
    {"heads", KIND(ATTENTION) | KIND(WEIGHTED_SUM), AT(heads), FIELD_SIZE},
    {"scale", KIND(ATTENTION), AT(scale), FIELD_NUMBER},
    {"additive", KIND(ATTENTION), AT(additive), FIELD_FLAG},
    {"causal", KIND(ATTENTION), AT(causal), FIELD_FLAG},
};

// JSON has no infinity, so it is written as a word. NaN is null.
static cJSON *number_value(float number) {
    return isinf(number) ? cJSON_CreateString(number > 0 ? "inf" : "-inf") : json_float(number);
}

static bool read_number(const cJSON *value, float *number) {
    const char *word = cJSON_GetStringValue(value);
    *number = string_equal(word, "inf")    ? INFINITY
              : string_equal(word, "-inf") ? -INFINITY
                                           : (float)cJSON_GetNumberValue(value);
    return !isnan(*number) || cJSON_IsNull(value);
}

static cJSON *field_value(const Field *field, const void *member) {
    switch (field->type) {
    case FIELD_FLAG:
        return cJSON_CreateBool(*(const bool *)member);
    case FIELD_SIZE:
        return cJSON_CreateNumber((double)*(const size_t *)member);
    case FIELD_INDEX:
        return cJSON_CreateNumber((double)CLAMP(*(const long *)member, -INT_MAX, INT_MAX));
    case FIELD_NUMBER:
        return number_value(*(const float *)member);
    default:
        return cJSON_CreateString(field->choice(*(const unsigned *)member));
    }
}

void native_describe_layer(const Layer *layer, cJSON *description) {
    cJSON_AddStringToObject(description, "type", layer_kind_name(layer->kind));
    cJSON_AddStringToObject(description, "name", layer->name);
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->kinds >> layer->kind & 1U)
            cJSON_AddItemToObject(description, field->key, field_value(field, (const char *)layer + field->offset));
}

static bool read_choice(const char *(*choice)(unsigned), const cJSON *value, unsigned *chosen) {
    for (*chosen = 0; choice(*chosen); ++*chosen)
        if (string_equal(choice(*chosen), cJSON_GetStringValue(value)))
            return true;
    return false;
}

static bool read_field(const Field *field, const cJSON *value, void *member) {
    switch (field->type) {
    case FIELD_FLAG:
        *(bool *)member = cJSON_IsTrue(value);
        return cJSON_IsBool(value) || (!value && field->is_optional);
    case FIELD_SIZE:
        return json_size(value, member);
    case FIELD_INDEX:
        *(long *)member = cJSON_IsNumber(value) ? value->valueint : 0;
        return cJSON_IsNumber(value);
    case FIELD_NUMBER:
        return (!value && field->is_optional) || read_number(value, member);
    default:
        return read_choice(field->choice, value, member);
    }
}

static bool read_fields(Layer *layer, const cJSON *description, Error *error) {
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->kinds >> layer->kind & 1U &&
            !read_field(field, json_get(description, field->key), (char *)layer + field->offset))
            return FAIL(error, "its \"%s\" is missing or not understood; save the model again", field->key);
    if (layer->direction_count > COUNT_OF(layer->directions)) {
        layer->direction_count = 1;
        return FAIL(error, "has more than two directions; save the model again");
    }
    return (layer->kind != LAYER_POOL && layer->kind != LAYER_POOL2D) || layer->reduction == REDUCE_MAX ||
           layer->reduction == REDUCE_MEAN || FAIL(error, "pools by neither max nor mean; save the model again");
}

Layer *native_add_layer(Model *model, const cJSON *description, Error *error) {
    unsigned kind = 0;
    if (!read_choice(kind_choice, json_get(description, "type"), &kind)) {
        FAIL(error, "its type %s is not known; upgrade rnnscope", json_string(description, "type", "(none)"));
        return NULL;
    }
    Layer *layer = model_add(model, (LayerKind)kind, json_string(description, "name", "unnamed"));
    return read_fields(layer, description, error) ? layer : NULL;
}
