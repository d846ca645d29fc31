#include "app/feature.h"
#include "app/session/carry.h"
#include "app/session/filter.h"
#include "app/session/forecast.h"
#include "app/session/row_scores.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/methods/train.h"

#include <string.h>

enum { USUAL_VOCABULARY = 10000 };

static const Option train_options[] = {
    {"layers", OPTION_TEXT, "LIST", "a new model, such as lstm:64,dense:10; also gru, rnn, embedding:16[:unmasked]"},
    {"epochs", OPTION_COUNT, "N", "passes over the data (default 10)"},
    {"batch", OPTION_COUNT, "N", "inputs to each update (default 64)"},
    {"rate", OPTION_NUMBER, "X", "Adam's first step size (default 0.005; fine-tuning 0.0005)"},
    {"clip", OPTION_NUMBER, "X", "the largest norm of a gradient (default 1)"},
    {"decay", OPTION_NUMBER, "X", "weight decay (default 0)"},
    {"dropout", OPTION_NUMBER, "X", "the share of tokens or input values left out at random (default 0)"},
    {"vocab-size", OPTION_COUNT, "N", "without --vocab, the most ids to make from the text (default 10000)"},
    {"test", OPTION_FILE, "FILE", "report the score on this data rather than on DATA"},
    {"test-labels", OPTION_SOURCE, "FILE", "its labels"},
    {"test-range", OPTION_RANGE, "A:B", "only these of its inputs"},
    {0},
};

typedef struct {
    Model *model;
    Dataset *data, *test;
    Task task;
    bool made_vocabulary;
} Training;

static bool check_labelled(const Dataset *data, const char *option, Error *error) {
    return data->labels ||
           FAIL_USAGE(error, "%s: has no labels; give --%s, or an .npz with x and y", data->path, option);
}

// A new model for text needs no --vocab: one is made from DATA.
static bool open_training_data(Training *training, const Request *request, Error *error) {
    const Arguments *given = request->options, *options = &request->setup->options;
    const char *layers = argument(given, "layers");
    bool makes = layers && !argument(options, "vocab") &&
                 (strstr(layers, "embedding") || argument(options, "tokens") ||
                  string_equal(argument(options, "task"), "language"));
    DataOptions data = {.vocabulary_size = makes ? argument_size(given, "vocab-size", USUAL_VOCABULARY) : 0,
                        .binds = training->model};
    if (!(training->data = setup_open_data_from(request->setup, NULL, data, training->model, error)))
        return false;
    training->made_vocabulary = makes && corpus_tokenizer(training->data);
    if (argument(given, "vocab-size") && !training->made_vocabulary)
        return FAIL_USAGE(error, "--vocab-size is for a new model on text with no --vocab; leave it out");
    return check_labelled(training->data, "labels", error);
}

static bool keep_where(Training *training, const Request *request, Error *error) {
    if (setup_carries(request->setup, training->model))
        return FAIL_USAGE(error, "carried state needs every input; use --range, or --state reset");
    Engine *engine = engine_new(training->model, KERNEL_BEST);
    size_t count,
        *positions = select_where(argument(request->options, "layers") ? NULL : engine, &training->task, training->data,
                                  argument(request->options, "where"), request->workers, &count, error);
    engine_free(engine);
    if (!positions)
        return false;
    Dataset *whole = training->data;
    training->data = dataset_subset(whole, positions, count);
    dataset_release(whole);
    free(positions);
    return true;
}

static bool open_training(Training *training, const Request *request, Error *error) {
    const Setup *setup = request->setup;
    const char *layers = argument(request->options, "layers"), *task = argument(&setup->options, "task");
    if (!setup->data || (!layers && !setup->model))
        return FAIL_USAGE(error, "give DATA and --layers, such as lstm:64,dense:10, or MODEL and DATA to fine-tune");
    if (layers && setup->model && !setup->file && !request->session)
        return FAIL_USAGE(error, "--layers makes a new model; leave it out to fine-tune %s, or give DATA alone",
                          setup->model);
    if (layers ? !train_check_layers(layers, task, error) : !(training->model = setup_open_model(setup, error)))
        return false;
    if (!open_training_data(training, request, error))
        return false;
    if (layers && !(training->model = train_new_model(layers, training->data, task, request->seed, error)))
        return false;
    if (!setup_open_task(setup, training->model, training->data, &training->task, error))
        return false;
    if (argument(request->options, "where") && !keep_where(training, request, error))
        return FAIL_WITHIN(error, "--where");
    if (!argument(request->options, "test"))
        return true;
    Task check = {0};
    DataOptions alike = {.tokenizer = corpus_tokenizer(training->data)};
    bool ok = (training->test = setup_open_data_from(setup, "test", alike, training->model, error)) &&
              check_labelled(training->test, "test-labels", error) &&
              dataset_check_alike(training->data, training->test, error) &&
              setup_open_task(setup, training->model, training->test, &check, error);
    task_free(&check);
    return ok;
}

// The model is marked as it is trained, so that it opens that way.
static bool settle_state(Training *training, const Request *request, Strings *notes, Error *error) {
    const Setup *setup = request->setup;
    Model *model = training->model;
    if (!setup_carry_model_state(setup, model, training->data, error) ||
        !setup_carry_model_state(setup, model, training->test, error))
        return false;
    describe_state(setup, model, training->data, notes);
    bool carries = setup_carries(setup, model);
    for (size_t rnn = 0, changes = carries != model_is_stateful(model); changes && rnn < model->rnn_count; rnn++)
        model->layers[model->rnns[rnn].layer].stateful = carries;
    if (dataset_is_stream(training->data) && model->batch > 1 && argument(request->options, "batch"))
        strings_add(notes, "--batch is passed over: the model carries a state for each of %zu inputs", model->batch);
    return true;
}

static bool report_score(const Training *training, Workers workers, Report *report, Error *error) {
    const Dataset *data = training->test ? training->test : training->data;
    Engine *engine = engine_new(training->model, KERNEL_BEST);
    Predictions predictions;
    RowScores scores;
    bool streams = training->task.is_language || outputs_are_too_many(training->model, &training->task, data);
    bool ok = streams ? score_rows(engine, &training->task, data, NULL, workers, &scores, error)
                      : predict_all(engine, data, workers, &predictions, error);
    if (ok && streams) {
        report_row_scores(report, &scores, &training->task, data);
        row_scores_free(&scores);
    } else if (ok) {
        report_number(report, score_name(&training->task),
                      predictions_score(&predictions, &training->task, data, NULL));
        report_last_value(report, &predictions, &training->task, data);
        predictions_free(&predictions);
    }
    if (ok)
        report_string(report, "measured_on", training->test ? "test" : "training");
    engine_free(engine);
    return ok;
}

// Beside the model: model.safetensors gets model.vocab.txt, or model.vocab.json if a line break is a token.
static bool save_vocabulary(const Training *training, const Request *request, Report *report, Error *error) {
    const Tokenizer *tokenizer = corpus_tokenizer(training->data);
    const char *out = request->out;
    char *path = string_format("%.*s.vocab.%s", (int)(strlen(out) - strlen(path_extension(out))), out,
                               tokenizer_id(tokenizer, "\n") == NOT_FOUND ? "txt" : "json");
    bool ok = tokenizer_save(tokenizer, path, error);
    if (ok) {
        const char *tokens = argument(&request->setup->options, "tokens");
        cJSON_AddStringToObject(report->json, "vocab", path);
        strings_add(&report->notes, "wrote the vocabulary of %s; open the model with --vocab %s --tokens %s",
                    counted(tokenizer_size(tokenizer), "token").text, path, tokens ? tokens : "word");
    }
    free(path);
    return ok;
}

static bool save(const Training *training, const Request *request, Report *report, Error *error) {
    output_group_begin();
    bool ok = model_save(training->model, request->out, error) &&
              (!training->made_vocabulary || save_vocabulary(training, request, report, error));
    return output_group_end(ok, error);
}

static bool train_and_save(Training *training, const Request *request, Report *report, Error *error) {
    const Arguments *given = request->options;
    TrainOptions options = {
        .epochs = argument_size(given, "epochs", 10),
        .batch = argument_size(given, "batch", 64),
        .rate = argument_number(given, "rate", argument(given, "layers") ? 0.005 : 0.0005),
        .clip = argument_number(given, "clip", 1),
        .decay = argument_number(given, "decay", 0),
        .seed = request->seed,
        .dropout = argument_number(given, "dropout", 0),
        .standardise = argument(given, "layers") != NULL,
    };
    TrainResult result = {0};
    bool ok = train(training->model, &training->task, training->data, &options, request->workers, &result, error) &&
              (result.epochs > 0 || FAIL(error, "cancelled in the first epoch; nothing was written")) &&
              (!request->out || save(training, request, report, error));
    if (ok) {
        cJSON_AddItemToObject(report->json, "losses", cJSON_CreateDoubleArray(result.losses, (int)result.epochs));
        report_number(report, "epochs", (double)result.epochs);
        report_number(report, "loss", result.losses[result.epochs - 1]);
        if (result.standardised)
            strings_add(&report->notes, "the loss is of standardised targets; the model answers in their own units");
        bool cancelled = progress_cancelled(request->workers.progress);
        if (cancelled)
            strings_add(&report->notes, "cancelled; the model is as far as it got");
        if (!request->out)
            strings_add(&report->notes, "the model was not kept; --out FILE.safetensors saves it");
        ok = report_score(training, cancelled ? (Workers){request->workers.threads} : request->workers, report, error);
    }
    free(result.losses);
    return ok;
}

static bool run_train(const Request *request, Report *report, Error *error) {
    Training training = {0};
    bool ok = open_training(&training, request, error);
    if (ok) {
        strings_add_all(&report->notes, &training.data->assumptions);
        ok = settle_state(&training, request, &report->notes, error) &&
             train_and_save(&training, request, report, error);
    }
    model_release(training.model);
    dataset_release(training.data);
    dataset_release(training.test);
    task_free(&training.task);
    return ok;
}

static const Command commands[] = {
    {"train", "", "train a new model on DATA, or fine-tune MODEL on it",
     NEEDS_MODEL | OPENS_FILES | DATA_ALONE | CARRIES_STATE, .run = run_train, .options = train_options,
     .outputs = ".safetensors"},
    {0},
};

const Feature train_feature = {.commands = {commands}};
