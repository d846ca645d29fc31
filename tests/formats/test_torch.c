// What the PyTorch reader assumes, offers and refuses. test_zoo.c compares its outputs with PyTorch's.
#include "rnnscope/base/file.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/damage.h"
#include "tests/support/program.h"

static const char *fixture(const char *name) {
    const char *folder = source_path(phrase("tests/fixtures/zoo/pytorch-%s", name).text);
    const char *path = kept(string_format("%s/model.pt", folder));
    return file_exists(path) ? path : kept(string_format("%s/model.safetensors", folder));
}

static Model *opened(const char *path, const char *head) {
    Error error;
    Model *model = model_open(&(ModelOptions){path, .head = head}, &error);
    REQUIRE_OK(model, error);
    return model;
}

static void require_refused(const char *path, const char *head, Status status, const char *part) {
    Error error;
    REQUIRE(!model_open(&(ModelOptions){path, .head = head}, &error));
    REQUIRE_CONTAINS(error.message, part);
    REQUIRE(error.status == status);
}

static const char *assumptions(const char *name, const char *head) {
    Model *model = opened(fixture(name), head);
    const char *all = kept(strings_join(&model->assumptions, "\n"));
    model_release(model);
    return all;
}

TEST(states_what_the_file_cannot_say) {
    REQUIRE_CONTAINS(assumptions("gru", NULL), "the head is last,linear");
    REQUIRE_CONTAINS(assumptions("bidirectional", NULL), "not the final states");
    REQUIRE_CONTAINS(assumptions("safetensors", NULL), "no activation runs between the Linear layers (--head");
    REQUIRE_CONTAINS(assumptions("rnn-relu-words", NULL), "is tanh (--head rnn:relu");
    REQUIRE_CONTAINS(assumptions("conv-words", NULL), "with no padding, stride or dilation (--head");
    REQUIRE_CONTAINS(assumptions("batch-norm", NULL), "eps 1e-5");
    REQUIRE_CONTAINS(assumptions("cells", NULL), "starts from zeros");
    REQUIRE_CONTAINS(assumptions("ema-protocol-5", NULL), "under 'run.weights', not 'ema'");
    REQUIRE_CONTAINS(assumptions("lightning", NULL), "model_ema.rnn belongs to an averaged copy");
    REQUIRE_CONTAINS(assumptions("norm-before-mean", "mean,linear"), "norm runs after the mean over the steps");
    REQUIRE(!strstr(assumptions("norm-before-mean", "mean,norm,linear"), "runs after"));
    assert_string_equal(assumptions("gru", "mean,linear"), "");
    REQUIRE(!strstr(assumptions("rnn-relu-module", NULL), "tanh"));
}

TEST(a_head_settles_only_what_it_says) {
    REQUIRE_CONTAINS(assumptions("autoencoder", "rnn,repeat:3,rnn,all"), "starts from zeros");
    REQUIRE(!strstr(assumptions("autoencoder", "rnn,repeat:3,rnn,all"), "reads every step"));
    REQUIRE_CONTAINS(assumptions("rnn-relu-words", "rnn,last"), "is tanh");
    REQUIRE(!strstr(assumptions("rnn-relu-words", "rnn:tanh,last"), "is tanh"));
    REQUIRE_CONTAINS(assumptions("conv-words", "conv,rnn,last"), "has no padding");
    REQUIRE(!strstr(assumptions("conv-words", "conv:padding=0,rnn,last"), "no padding"));
}

TEST(a_head_says_what_a_state_dict_cannot) {
    require_refused(fixture("unused-module"), "last,linear", STATUS_FAILED, "linear:NAME");
    assert_string_equal(assumptions("unused-module", "last,linear:fc"),
                        "aux is not run, since --head does not name it");
    assert_string_equal(assumptions("refuse-two-heads", "last,linear:mean"),
                        "spread is not run, since --head does not name it");
    require_refused(fixture("layernorm-no-bias"), NULL, STATUS_FAILED, "norm:NAME");
    REQUIRE_CONTAINS(assumptions("layernorm-no-bias", "last,norm,linear"), "not an RMSNorm");
}

TEST(warns_of_what_may_be_another_graph) {
    static const char *const cases[][3] = {
        {"square", "value takes and gives 4 values", "last,linear,linear"},
        {"named-order", "a takes and gives 4 values", "max,linear:b,tanh,linear:a"},
        {"autoencoder", "decoder reads the outputs of encoder", "rnn,repeat:9,rnn,all"},
        {"idle-pool", "the module pool is not run", "max"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *all = assumptions(cases[k][0], NULL);
        REQUIRE(string_starts(all, "warning: ") && !strstr(all, "dropout"));
        REQUIRE_CONTAINS(all, cases[k][1]);
        REQUIRE_CONTAINS(all, "torch.onnx.export(");
        REQUIRE(!strstr(assumptions(cases[k][0], cases[k][2]), "warning"));
    }
    REQUIRE_CONTAINS(assumptions("alike-parts", NULL), "graph: the weights under 'decoder' are not run");
    static const char *const chains[] = {"ema-protocol-5", "parts",   "lightning",  "gru",         "tied",
                                         "conv-words",     "flatten", "batch-norm", "whole-module"};
    for (size_t k = 0; k < COUNT_OF(chains); k++)
        REQUIRE(!strstr(assumptions(chains[k], NULL), "warning"));
}

TEST(a_branch_needs_its_words) {
    require_refused(fixture("attention"), NULL, STATUS_FAILED, "add --head attention. For any model, export the");
    require_refused(fixture("joined"), NULL, STATUS_FAILED, "last+mean+max or flatten");
    require_refused(fixture("states"), NULL, STATUS_FAILED, "mean+max, states or flatten");
    REQUIRE_CONTAINS(assumptions("attention", "attention"), "attention:attention.0:tanh:attention.2 ");
    REQUIRE(!strstr(assumptions("attention", "attention:attention.0:tanh:attention.2"), "scored"));
    REQUIRE_CONTAINS(assumptions("attention-parameters", "last+attention"), "attention:w_omega:tanh:u_omega ");
    REQUIRE_CONTAINS(assumptions("attention-parameters", "last+attention"), "x @ w_omega, not transposed");
    Model *model = opened(fixture("attention"), "attention");
    REQUIRE(model->attention_count == 1 && model->attentions[0].is_pooling);
    model_release(model);
}

TEST(says_what_quantised_weights_leave_out) {
    REQUIRE_CONTAINS(assumptions("int8-module", NULL), "quantised to int8 run as float32; the file's own runtime also");
    REQUIRE_CONTAINS(assumptions("int8-text", NULL), "the two cells of rnn are its two directions");
    REQUIRE(!strstr(assumptions("int8-module", NULL), "two cells"));
    REQUIRE_CONTAINS(assumptions("packed-float16", NULL), "float16 run as float32, as in");
    REQUIRE(!strstr(assumptions("bfloat16", NULL), "quantised"));
}

// A copy with the first `from` changed. A zip loses its checksums, and must keep its length.
#define EDITED(name, from, to) edited(name, from, sizeof(from) - 1, to, sizeof(to) - 1)
static const char *edited(const char *name, const char *from, size_t from_size, const char *to, size_t to_size) {
    enum { CHECKSUM_AT = 16, CHECKSUM_SIZE = 4 };
    Error error;
    Blob *blob = blob_open(fixture(name), &error);
    REQUIRE_OK(blob, error);
    Text copy = {0};
    size_t at = 0;
    while (at + from_size <= blob->size && memcmp(blob->bytes + at, from, from_size) != 0)
        at++;
    REQUIRE(at + from_size <= blob->size);
    text_add_bytes(&copy, blob->bytes, at);
    text_add_bytes(&copy, to, to_size);
    text_add_bytes(&copy, blob->bytes + at + from_size, blob->size - at - from_size);
    for (at = 0; at + CHECKSUM_AT + CHECKSUM_SIZE <= copy.length; at++)
        if (memcmp(copy.bytes + at, "PK\1\2", 4) == 0)
            memset(copy.bytes + at + CHECKSUM_AT, 0, CHECKSUM_SIZE);
    const char *path = scratch_file("edited.pt", copy.bytes, copy.length);
    text_free(&copy);
    blob_release(blob);
    return path;
}

static void require_assumes(const char *path, const char *head, const char *part) {
    Model *model = opened(path, head);
    REQUIRE_CONTAINS(kept(strings_join(&model->assumptions, "\n")), part);
    model_release(model);
}

TEST(no_attribute_is_passed_over_in_silence) {
    require_refused(EDITED("conv-module", "padding_mode", "padding_side"), NULL, STATUS_FAILED,
                    "the attribute 'padding_side' of Conv1d");
    require_refused(EDITED("legacy-module", "X\x0b\0\0\0batch_first", "X\x0a\0\0\0skip_input"), NULL, STATUS_FAILED,
                    "'skip_input' of LSTM");
    require_refused(EDITED("conv-softmax-channels", "training", "residual"), NULL, STATUS_FAILED,
                    "'residual' of Sequential");
    require_refused(EDITED("softplus-threshold", "G?\xf0", "G@\0"), NULL, STATUS_FAILED, "this beta");
    require_refused(EDITED("neg-bit", "\3\0\0\0neg", "\3\0\0\0inv"), NULL, STATUS_FAILED, "its flag 'inv'");
    require_assumes(EDITED("legacy-module", "X\x1a\0\0\0_forward_hooks_with", "K\1NsX\x1a\0\0\0_forward_hooks_with"),
                    NULL, "the forward hooks of the model");
    require_assumes(EDITED("legacy-module", "ctorch.nn.modules.linear\n", "c__main__\n"), NULL,
                    "(Linear), whose code is not in the file");
    assert_string_equal(assumptions("legacy-module", "last,linear"), "");
}

// The empty name that starts a state_dict's _metadata becomes that of a module without weights.
TEST(a_pooling_word_does_not_settle_a_loose_softmax) {
    require_assumes(EDITED("legacy", "X\0\0\0\0q", "X\7\0\0\0softmaxq"), "mean", "softmax, and it is not run");
}

TEST(packed_goes_by_the_length_of_each_input) {
    enum { STEPS = 7, LENGTH = 4, FEATURES = 9, OUTPUTS = 5 };
    float x[STEPS * FEATURES] = {0};
    for (size_t k = 0; k < (size_t)LENGTH * FEATURES; k++)
        x[k] = (float)(k % 5) - 1.5F;
    static const char *const heads[] = {"mean", "last"};
    const char *data = scratch_path("x.npy"), *out = scratch_path("y.npy");
    for (size_t k = 0; k < COUNT_OF(heads); k++) {
        const float *outputs[2];
        for (size_t padded = 0, count = 0; padded < 2; padded++) {
            Array array = array_of(TYPE_F32, x, 3, (size_t[]){1, padded ? STEPS : LENGTH, FEATURES});
            Error error;
            REQUIRE_OK(npy_write(data, &array, &error), error);
            run_json("predict %s %s --out %s --head %s%s", fixture("gru"), data, out, padded ? "packed," : "",
                     heads[k]);
            outputs[padded] = read_floats(out, NULL, &count);
        }
        REQUIRE_ALL_NEAR(outputs[1], outputs[0], OUTPUTS, 1e-6);
    }
}

TEST(drops_the_prefixes_of_wrappers) {
    Model *model = opened(fixture("lightning"), NULL);
    assert_string_equal(model->rnns[0].name, "rnn");
    assert_string_equal(model->format, "pytorch-zip");
    model_release(model);
    model = opened(fixture("safetensors"), NULL);
    assert_string_equal(model->format, "pytorch-safetensors");
    model_release(model);
}

TEST(refuses_heads_that_do_not_fit) {
    static const char *const cases[][3] = {
        {"gru", "lats", "does not know 'lats'"},
        {"gru", "last,mean", "takes one of"},
        {"gru", "last,linear,linear", "more layers than there are; one that fits is last,linear"},
        {"gru", "flatten", "flatten needs a Linear"},
        {"gru", "linear,final", "straight after"},
        {"gru", "rnn:relu", "only a plain RNN"},
        {"gru", "last,linear:other", "another layer where"},
        {"gru", "last,conv", "go before rnn"},
        {"gru", "mean+all", "+ joins"},
        {"gru", "mean+max", "mean+max gives 14 values, and fc takes 7"},
        {"gru", "attention", "end in one score"},
        {"attention", "attention:other", "'other', which is no Linear"},
        {"gru", "relu:2", "does not know"},
        {"safetensors", "last,linear", "leaves out classifier"},
        {"flatten", "mean", "needs flatten"},
        {"autoencoder", "rnn,repeat,rnn,all", "takes the number of steps"},
        {"autoencoder", "rnn,rnn,repeat:3", "straight after one rnn"},
        {"packed-final", "packed,last", "takes final"},
        {"conv-words", "packed", "cannot follow the padding"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        require_refused(fixture(cases[k][0]), cases[k][1], STATUS_USAGE, cases[k][2]);
    require_refused(source_path("samples/latch/model.safetensors"), "last", STATUS_USAGE, "has its own");
}

static void require_offers(const char *name, const char *head, const char *wanted, const char *unwanted) {
    Model *model = opened(fixture(name), head), *copy = model_copy(model);
    model_release(model);
    Strings heads = model_other_heads(copy);
    REQUIRE(heads.count <= 60);
    REQUIRE(strings_find(&heads, wanted) != NOT_FOUND);
    REQUIRE(strings_find(&heads, unwanted) == NOT_FOUND);
    for (size_t k = 0; k < heads.count; k++)
        model_release(opened(fixture(name), heads.items[k]));
    strings_free(&heads);
    model_release(copy);
}

TEST(every_other_head_opens) {
    require_offers("gru", NULL, "mean,linear,softmax", "last,linear");
    require_offers("gru", "max,linear,softmax", "last,linear", "final,linear");
    require_offers("unused-module", "last,linear:fc", "mean,linear:fc", "mean,linear");
    require_offers("bidirectional", NULL, "final,linear", "flatten,linear");
    require_offers("safetensors", NULL, "last,linear,relu,linear", "last,linear,linear");
    require_offers("joined", "mean+max+last", "mean+max+last,linear,softmax", "flatten,linear");
    require_offers("flatten", NULL, "flatten,norm,linear,softmax", "last,norm,linear");
    require_offers("packed-final", NULL, "packed,final,linear", "final,linear,softmax");
    require_offers("rnn-relu-words", NULL, "rnn:relu,last,linear", "last,linear");
    require_offers("autoencoder", "rnn,repeat:3,rnn,all", "rnn,repeat:3,rnn,last,linear", "last,linear");
    require_offers("linear-first", NULL, "linear,relu,rnn,last,linear", "last,linear");
    require_offers("conv-words", NULL, "conv:padding=same,norm,relu,rnn,last,linear,relu,linear", "last,linear");
    Model *model = opened(source_path("samples/latch/model.safetensors"), NULL);
    REQUIRE(model_other_heads(model).count == 0);
    model_release(model);
}

TEST(refusals_give_the_way_out) {
    require_refused(fixture("refuse-two-heads"), NULL, STATUS_FAILED, "rnn (3 to 4), mean (4 to 3), spread (4 to 3)");
    require_refused(fixture("refuse-initial-state"), NULL, STATUS_FAILED, "h0 is a learned initial state");
    require_refused(scratch_text("scaler.pkl", "\x80\x02"
                                               "csklearn.preprocessing._data\nMinMaxScaler\n)\x81."),
                    NULL, STATUS_FAILED, "is a pickled scaler (MinMaxScaler)");
}

// A legacy file has no checksum, so one of its bytes can be changed: here the number of columns of the first tensor.
TEST(refuses_a_view_past_its_storage) {
    Error error;
    Blob *blob = blob_open(fixture("one-storage"), &error);
    REQUIRE_OK(blob, error);
    uint8_t *bytes = duplicate(blob->bytes, blob->size, 1);
    size_t at = 0;
    while (at + 8 < blob->size && memcmp(bytes + at, "QK\x03K\x10K\x03", 7) != 0)
        at++;
    bytes[at + 6] = 0xff; // 16 rows of 255, in a storage of 400
    const char *path = scratch_file("view.pt", bytes, blob->size);
    free(bytes);
    blob_release(blob);
    require_refused(path, NULL, STATUS_FAILED, "do not fit its storage");
}

static bool opens(const char *path, Error *error) {
    Model *model = model_open(&(ModelOptions){path}, error);
    model_release(model);
    return model;
}

TEST(survives_damage) {
    static const char *const names[] = {"gru", "one-storage", "legacy-module", "pickle-dump", "tied", "int8-text"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        require_survives_damage(fixture(names[k]), opens);
}

RUN_TESTS(CASE(states_what_the_file_cannot_say), CASE(a_head_settles_only_what_it_says),
          CASE(a_head_says_what_a_state_dict_cannot), CASE(no_attribute_is_passed_over_in_silence),
          CASE(a_pooling_word_does_not_settle_a_loose_softmax), CASE(packed_goes_by_the_length_of_each_input),
          CASE(drops_the_prefixes_of_wrappers), CASE(refuses_heads_that_do_not_fit), CASE(every_other_head_opens),
          CASE(refusals_give_the_way_out), CASE(refuses_a_view_past_its_storage), CASE(survives_damage),
          CASE(says_what_quantised_weights_leave_out), CASE(warns_of_what_may_be_another_graph),
          CASE(a_branch_needs_its_words))
