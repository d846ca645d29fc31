// The pickle reader, on pickles written out by hand from Python's pickletools notation.
#include "formats/torch/pickle.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/support.h"

#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

static bool reads(const uint8_t *bytes, size_t size, Pickle *pickle, Error *error) {
    return pickle_read(&(Slice){NULL, bytes, size}, pickle, error);
}

static void require_damaged(const uint8_t *bytes, size_t size) {
    Pickle pickle;
    Error error;
    REQUIRE(!reads(bytes, size, &pickle, &error));
    REQUIRE_CONTAINS(error.message, "damaged or cut short at byte");
    pickle_free(&pickle);
}

TEST(reads_plain_values) {
    // {"n": [-2, 258, 1.5, True, None, -129], "t": ("é", b"ab")}
    Pickle pickle;
    Error error;
    REQUIRE_OK(reads(BYTES("\x80\x04}(\x8c\x01n](J\xfe\xff\xff\xffM\x02\x01G\x3f\xf8\0\0\0\0\0\0\x88N\x8a\x02\x7f\xff"
                           "e\x8c\x01t\x8c\x02\xc3\xa9"
                           "C\x02"
                           "ab\x86u."),
                     &pickle, &error),
               error);
    const double numbers[] = {-2, 258, 1.5, 1, 99, -129};
    for (size_t k = 0; k < COUNT_OF(numbers); k++)
        REQUIRE(pickled_number(pickled_item(pickled_get(pickle.root, "n"), k), 99) == numbers[k]);
    assert_string_equal(pickled_text(pickled_item(pickled_get(pickle.root, "t"), 0)), "é");
    REQUIRE(pickled_is(pickled_item(pickled_get(pickle.root, "t"), 1), PICKLE_BYTES));
    pickle_free(&pickle);
}

TEST(reads_python_2_ordered_dicts) {
    Pickle pickle;
    Error error;
    REQUIRE_OK(reads(BYTES("\x80\x02"
                           "ccollections\nOrderedDict\n]](U\x01kI7\nea\x85R."),
                     &pickle, &error),
               error);
    REQUIRE(pickled_number(pickled_get(pickle.root, "k"), 0) == 7);
    pickle_free(&pickle);
}

TEST(a_call_is_recorded_and_not_made) {
    const char *marker = scratch_path("marker"), *command = kept(string_format("touch %s", marker));
    Text text = {0};
    text_add(&text, "\x80\x02%s", "cos\nsystem\nT");
    text_add_bytes(&text, &(uint32_t){(uint32_t)strlen(command)}, sizeof(uint32_t));
    text_add(&text, "%s\x85R.", command);
    Error error;
    REQUIRE(!model_open(&(ModelOptions){scratch_file("call.pt", text.bytes, text.length)}, &error));
    REQUIRE_CONTAINS(error.message, "is a pickle (os.system) with no PyTorch weights");
    REQUIRE(!file_exists(marker));
    text_free(&text);
}

TEST(refuses_broken_pickles) {
    require_damaged(BYTES("."));
    require_damaged(BYTES("\x80\x06N."));
    require_damaged(BYTES("h\x01."));                                // an empty memo slot
    require_damaged(BYTES("Nr\xff\xff\xff\x7f."));                   // a slot far past the others
    require_damaged(BYTES("\x8d\xff\xff\xff\xff\xff\xff\xff\xff.")); // text longer than the file
    require_damaged(BYTES("Nt."));                                   // no mark
    require_damaged(BYTES("](a."));                                  // reaches under a mark
    require_damaged(BYTES("NNa."));                                  // appends to None
    require_damaged(BYTES("NN\x93."));                               // a global with no name
}

static void require_no_model(const Text *text, const char *part) {
    Error error;
    REQUIRE(!model_open(&(ModelOptions){scratch_file("odd.pt", text->bytes, text->length)}, &error));
    REQUIRE_CONTAINS(error.message, part);
}

TEST(depth_sharing_and_cycles_are_bounded) {
    Text text = {0};
    text_add(&text, "\x80\x02N");
    for (size_t k = 0; k < 50000; k++)
        text_add(&text, "2\x86"); // (x, x), which doubles the tree each time
    text_add(&text, ".");
    require_no_model(&text, "no PyTorch weights");
    text_free(&text);
    text_add(&text, "\x80\x02%s", "cm\nNet\n)\x81q\x01}U\x08_modules}U\x01mh\x01ssb."); // its own child
    require_no_model(&text, "hold each other");
    text_free(&text);
}

TEST(random_programs_end_cleanly) {
    static const char codes[] = "(((012N)]}}\x85\x86taesuRR\x81\x92obQ\x94\x94hK\x01\x01\x88\x93\x8c\x91.";
    for (size_t trial = 0; trial < 20000; trial++) {
        Random random = random_stream(2, trial);
        uint8_t bytes[32] = "N]}]}]";
        for (size_t k = strlen((const char *)bytes); k < sizeof bytes; k++)
            bytes[k] = (uint8_t)codes[random_below(&random, sizeof codes - 1)];
        Pickle pickle;
        Error error;
        REQUIRE(!reads(bytes, sizeof bytes, &pickle, &error) || pickle.root);
        pickle_free(&pickle);
    }
}

RUN_TESTS(CASE(reads_plain_values), CASE(reads_python_2_ordered_dicts), CASE(a_call_is_recorded_and_not_made),
          CASE(refuses_broken_pickles), CASE(depth_sharing_and_cycles_are_bounded), CASE(random_programs_end_cleanly))
