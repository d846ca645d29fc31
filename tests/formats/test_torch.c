// What the PyTorch reader assumes, offers and refuses. test_zoo.c compares its outputs with PyTorch's.
#include "rnnscope/base/file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/damage.h"
#include "tests/support/support.h"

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
    require_offers("bidirectional", NULL, "final,linear", "flatten,linear");
    require_offers("safetensors", NULL, "last,linear,relu,linear", "last,linear,linear");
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
    require_refused(fixture("refuse-script"), NULL, STATUS_FAILED, "torch.jit.load(PATH).state_dict()");
    require_refused(fixture("refuse-initial-state"), NULL, STATUS_FAILED, "h0 is a learned initial state");
    require_refused(scratch_text("scaler.pkl", "\x80\x02"
                                               "csklearn.preprocessing._data\nMinMaxScaler\n)\x81."),
                    NULL, STATUS_FAILED, "is a pickled scaler (MinMaxScaler)");
}

// A legacy file has no checksum, so one of its bytes can be changed: here the number of rows of the first tensor.
TEST(refuses_a_view_past_its_storage) {
    Error error;
    Blob *blob = blob_open(fixture("one-storage"), &error);
    REQUIRE_OK(blob, error);
    uint8_t *bytes = duplicate(blob->bytes, blob->size, 1);
    size_t at = 0;
    while (at + 8 < blob->size && memcmp(bytes + at, "QK\x03K\x10K\x03", 7) != 0)
        at++;
    bytes[at + 4] = 0xff; // 255 rows of 3, in a storage of 400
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
    static const char *const names[] = {"gru", "one-storage", "legacy-module", "pickle-dump", "tied"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        require_survives_damage(fixture(names[k]), opens);
}

RUN_TESTS(CASE(states_what_the_file_cannot_say), CASE(drops_the_prefixes_of_wrappers),
          CASE(refuses_heads_that_do_not_fit), CASE(every_other_head_opens), CASE(refusals_give_the_way_out),
          CASE(refuses_a_view_past_its_storage), CASE(survives_damage))
