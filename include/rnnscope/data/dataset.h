// A set of inputs for one model, with their labels where known. Immutable, and shared by reference count.
#pragma once

#include "rnnscope/formats/array.h"
#include "rnnscope/model/model.h"

typedef enum {
    DATA_NUMBERS,    // a line for each feature
    DATA_IMAGE,      // a row of pixels a step
    DATA_IDS,        // one token id a step
    DATA_WORDS,      // ids, with the text that they came from
    DATA_CHARACTERS, //
    DATA_MOLECULES,  // characters of SMILES
} DataKind;

// What the user said about the data. {0} with a path and WHOLE_RANGE says nothing.
typedef struct {
    const char *path;
    const char *labels;         // a file, or columns of the table; an .npz with y needs none
    Range range;                //
    const char *scale, *offset; // one number, or one for each feature with commas between
    const char *kind;           // "image" or "numbers"; NULL to tell from the values
    const Strings *classes;     // the order of labels that are names; NULL to sort them
    const char *input;          // columns, with commas between
    const char *task;     // --task, if given: it settles whether labels are forecasts, and whether text is running text
    bool secondary;       // the options were given for other data, so those that do not apply here are passed over
    const Strings *sides; // NAME=COLUMN,... for each side input that a table feeds; or NULL
    Model *binds;         // the model itself, if it has no engine yet and this data is to fix its open lengths

    const Model *model; // dataset_open fills it in

    // Series. Input k is rows k:k+window, and its target is `horizon` rows after the last of them.
    size_t window, horizon; // 0 when not given
    const char *time;       // a column
    const char *group;      // a column
    bool skips_gaps;
    size_t stride; // 0 when not given
    bool carries;  // state goes on from one input to the next, so windows do not overlap unless `stride` says so
    const char *normalise, *scaler;
    const char *fit_path; // the data to fit `normalise` on, with its range; NULL for this data
    Range fit_range;

    // Text.
    const Strings *texts;                // typed, in the place of `path`; or NULL
    const char *vocabulary;              // a file
    const char *tokens, *pad, *truncate; // "word", "char" or "smiles"; "pre" or "post"
    size_t length;                       // 0 when not given
    // With no file, as in training: another data set's tokenizer, or else the size of one to make from the text.
    struct Tokenizer *tokenizer;
    size_t vocabulary_size;
    const char *output_vocabulary; // a file that numbers the targets of running text, if `vocabulary` does not
} DataOptions;

// Among labels for each step: this step has none. It is the default ignore_index of PyTorch's losses.
enum { IGNORED_LABEL = -100 };

typedef struct Dataset {
    _Atomic int references;
    char *path;
    DataKind kind;
    // Functions take positions from 0 to count. The user sees the file's indices: see dataset_index.
    size_t first, count, total;
    size_t steps, features;
    Array values;          // the whole file
    float *scale, *offset; // [features]: input = value × scale + offset
    bool clips;            // and is then held from `lowest` to `highest`
    float lowest, highest; //
    // [count][label_width], or NULL. As the file had them: see task.h for what they mean. NaN for an unlabelled input.
    float *labels;
    size_t label_width;
    Strings label_names;   // of the classes, when the labels were names
    Strings feature_names; // none, or one for each feature
    Strings assumptions;
    bool masks; // the model skips a step whose features all equal:
    float mask_value;
    struct Series *series; // NULL unless the inputs are windows on a table
    struct Corpus *corpus; // NULL unless there is a vocabulary
    struct Sides *sides;   // NULL unless the model has other inputs than the main one; see sides.h
    // NULL unless state is carried or there are side inputs. It belongs to the data set, which frees it with
    // `free_carried`.
    struct CarriedStates *carried;
    void (*free_carried)(struct CarriedStates *carried);
    // Of a suite, by position; see suite.h. Otherwise NULL.
    size_t *seeds;
    bool *adversarial;
    Range *real;
    struct cJSON *stored;
    bool is_derived; // made here rather than read from DATA, whose indices its seeds then are
    // Of a subset, the data that it borrows from and its inputs' indices in the file, rising. Otherwise NULL.
    struct Dataset *whole;
    size_t *indices;
} Dataset;

// The index in the file of the input at a position, and back: NOT_FOUND if the data lacks that input.
static inline size_t dataset_index(const Dataset *data, size_t position) {
    return data->indices ? data->indices[position] : data->first + position;
}
size_t dataset_position(const Dataset *data, size_t index);
static inline const Dataset *dataset_whole(const Dataset *data) {
    return data->whole ? data->whole : data;
}
// The inputs at these positions, which rise. Each starts in the state that it has in `whole`.
Dataset *dataset_subset(Dataset *whole, const size_t *positions, size_t count);

// With a model, the data must fit it and the error gives both shapes. Without one, as for training, the file decides.
Dataset *dataset_open(const DataOptions *options, const Model *model, Error *error);
// Copies x, [count][steps][features], as the model is to receive it.
Dataset *dataset_of_floats(const char *name, DataKind kind, const float *x, size_t count, size_t steps,
                           size_t features);
// Whether a reference or a test set has its columns in the order of `data`'s, and numbers its classes alike.
bool dataset_check_alike(const Dataset *data, const Dataset *other, Error *error);
// A copy that borrows everything, to change a field of. Plain assignment would race with another thread's retain.
Dataset dataset_borrow(const Dataset *data);
Dataset *dataset_retain(Dataset *data);
void dataset_release(Dataset *data);

bool dataset_has_label(const Dataset *data, size_t position);
// How many inputs have one.
size_t dataset_labelled(const Dataset *data);

// The steps between the padding, whether we added it or the model masks it. Empty for a text with no token left.
Range dataset_real_steps(const Dataset *data, size_t position);
// The same for one step, which may also be masked in the middle of an input.
bool dataset_step_is_real(const Dataset *data, size_t position, size_t step);

// Whether the input with this index in the file follows on from the one before: it is not the first of its series, and
// no window between them was left out.
bool dataset_continues(const Dataset *data, size_t index);

// Fills [steps][features] as the model receives it. `first + position` may be any index of the file, by wrapping round.
void dataset_read(const Dataset *data, size_t position, float *x);
