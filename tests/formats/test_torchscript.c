// What the TorchScript reader learns, says and refuses. test_zoo.c compares its outputs with PyTorch's.
#include "rnnscope/base/file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/damage.h"
#include "tests/support/program.h"

#include <zip.h>

static const char *fixture(const char *name) {
    return source_path(kept(string_format("tests/fixtures/zoo/torchscript-%s/model.pt", name)));
}

static Model *opened(const char *path) {
    Error error;
    Model *model = model_open(&(ModelOptions){path}, &error);
    REQUIRE_OK(model, error);
    return model;
}

static void require_refused(const char *path, const char *part) {
    Error error;
    REQUIRE(!model_open(&(ModelOptions){path}, &error));
    REQUIRE_CONTAINS(error.message, part);
    REQUIRE_CONTAINS(error.message, "torch.jit.load(PATH).state_dict()");
}

static const char *assumptions(const char *path) {
    Model *model = opened(path);
    const char *all = kept(strings_join(&model->assumptions, "\n"));
    model_release(model);
    return all;
}

// The module has `rnn`, an LSTM from 5 features to 6 units, and `fc`. The lines get the last step's output as `h`.
static const char *with_lines(const char *lines) {
    Error error;
    Blob *blob = blob_open(fixture("ZeroState-scripted"), &error);
    REQUIRE_OK(blob, error);
    const char *path = scratch_file("edited.pt", blob->bytes, blob->size);
    blob_release(blob);
    const char *code = kept(string_format("class ZeroState(Module):\n"
                                          "  def forward(self: Any,\n    x: Tensor) -> Tensor:\n"
                                          "    out, _0, = (self.rnn).forward__0(x, None, )\n"
                                          "    h = torch.select(out, 1, -1)\n    %s\n",
                                          lines));
    zip_t *zip = zip_open(path, 0, NULL);
    REQUIRE(zip && zip_file_add(zip, "model/code/__torch__/torch_models.py",
                                zip_source_buffer(zip, code, strlen(code), 0), ZIP_FL_OVERWRITE) >= 0);
    REQUIRE(zip_close(zip) == 0);
    return path;
}

TEST(the_code_leaves_nothing_to_assume) {
    Model *model = opened(fixture("ZeroState-scripted"));
    assert_string_equal(model->format, "torchscript");
    assert_string_equal(model->rnns[1].name, "rnn_l1");
    REQUIRE(model->assumptions.count == 0 && model->other_heads.count == 0);
    model_release(model);
    Error error;
    REQUIRE(!model_open(&(ModelOptions){fixture("ZeroState-scripted"), .head = "mean"}, &error));
    REQUIRE(error.status == STATUS_USAGE);
}

TEST(its_outputs_are_taken_for_logits_as_a_state_dicts_are) {
    REQUIRE_CONTAINS(run_program("info %s", fixture("ZeroState-scripted")).out, "the task is to classify");
}

TEST(the_length_is_fixed_only_where_the_code_fixes_it) {
    static const struct {
        const char *name;
        size_t steps, features;
    } cases[] = {{"ZeroState-scripted", 0, 5}, {"Tagger-traced", 0, 1},      {"CellFilling-frozen", 0, 5},
                 {"CellLoop-bare", 8, 5},      {"Flattened-scripted", 8, 5}, {"Viewed-bare", 8, 5}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Model *model = opened(fixture(cases[k].name));
        assert_int_equal(model->steps, cases[k].steps);
        assert_int_equal(model->features, cases[k].features);
        model_release(model);
    }
}

TEST(says_what_it_leaves_out) {
    REQUIRE_CONTAINS(assumptions(fixture("Sentiment-int8")), "quantised to int8 run as float32");
    REQUIRE_CONTAINS(assumptions(fixture("OptionalState-scripted")), "with None for state");
    REQUIRE_CONTAINS(assumptions(fixture("OptionalState-scripted")), "with the default of scale");
    REQUIRE_CONTAINS(assumptions(with_lines("return torch.dropout(h, 0.5, True)")), "dropout, as in training");
    assert_string_equal(assumptions(with_lines("return torch.dropout(h, 0.5, self.training)")), "");
    REQUIRE_CONTAINS(assumptions(with_lines("return (h, torch.argmax(h, 1))")), "output.1 is left out");
    REQUIRE_CONTAINS(assumptions(with_lines("self.last = h\n    return h")), "keeps last from call to call");
    REQUIRE_CONTAINS(
        assumptions(with_lines("torch.copy_(self.fc.bias, torch.select((self.fc).forward(h, ), 0, 0))\n    return h")),
        "keeps fc.bias from call");
    assert_string_equal(assumptions(with_lines("return torch.relu_(h)")), "");
}

TEST(what_is_not_known_matters_only_if_the_output_depends_on_it) {
    assert_string_equal(assumptions(with_lines("print(torch.cumsum(h, 1))\n    return h")), "");
    require_refused(with_lines("return torch.tanh(torch.cumsum(h, 1))"), "forward(): cumsum is not supported");
    require_refused(with_lines("torch.cumsum_(h, 1)\n    return h"), "cumsum is not supported");
    require_refused(with_lines("return ops.mine.extension(h)"), "mine.extension is not supported");
    require_refused(with_lines("return torch.add(h, torch.randn_like(h))"), "other numbers in every run");
    require_refused(with_lines("torch.relu_(out)\n    return h"), "changed in place");
    require_refused(with_lines("torch.relu_(torch.transpose(out, 0, 1))\n    return out"), "through a view");
    require_refused(
        with_lines("if torch.gt(torch.size(x, 1), 9):\n      h = torch.relu(h)\n    else:\n      pass\n    return h"),
        "a choice by the size of the input");
    require_refused(with_lines("if bool(torch.gt(torch.sum(h), 0)):\n      torch.relu_(h)\n    return h"),
                    "under a condition on the input");
}

TEST(code_that_never_ends_meets_a_limit) {
    require_refused(with_lines("while True:\n      pass"), "steps to read, the limit");
    require_refused(with_lines("return (self).forward(x, )"), "deep, the limit");
    require_refused(with_lines("return h + h"), "not understood at '+'");
    require_refused(with_lines("import os"), "not understood at 'os'");
}

static bool opens(const char *path, Error *error) {
    Model *model = model_open(&(ModelOptions){path}, error);
    model_release(model);
    return model;
}

TEST(survives_damage) {
    require_survives_damage(fixture("Scaled-frozen"), opens);
    require_survives_damage(fixture("Tagger-traced"), opens);
}

RUN_TESTS(CASE(the_code_leaves_nothing_to_assume), CASE(its_outputs_are_taken_for_logits_as_a_state_dicts_are),
          CASE(the_length_is_fixed_only_where_the_code_fixes_it), CASE(says_what_it_leaves_out),
          CASE(what_is_not_known_matters_only_if_the_output_depends_on_it), CASE(code_that_never_ends_meets_a_limit),
          CASE(survives_damage))
