// Vocabularies, splitting and framing. The ids in fixtures/tokenizers are Keras's own.
#include "data/text/vocabulary.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/corpus.h"
#include "tests/support/program.h"

static Tokenizer *try_open(const char *content, const char *tokens, Error *error) {
    Strings assumptions = {0};
    Tokenizer *tokenizer = tokenizer_open(scratch_text("vocabulary", content), tokens, &assumptions, error);
    strings_free(&assumptions);
    return tokenizer;
}

static Tokenizer *opened(const char *content, const char *tokens) {
    Error error;
    Tokenizer *tokenizer = try_open(content, tokens, &error);
    REQUIRE_OK(tokenizer, error);
    return tokenizer;
}

// "film=2 zzz=-", for a token with an id and one that is dropped.
static const char *spelled(const Tokenizer *tokenizer, const char *text) {
    Tokens tokens = tokenizer_encode(tokenizer, text, (PadOptions){100});
    Text out = {0};
    for (size_t k = 0; k < tokens.count; k++)
        text_add(&out, "%s%s=%s", k ? " " : "", tokens.items[k].text,
                 tokens.items[k].id == NOT_FOUND ? "-" : phrase("%zu", tokens.items[k].id).text);
    tokens_free(&tokens);
    return kept(text_take(&out));
}

TEST(ids_equal_those_of_keras) {
    static const char *const names[] = {"plain", "oov", "chars"};
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        size_t count;
        const float *want =
            read_floats(source_path(phrase("tests/fixtures/tokenizers/%s.ids.npy", names[n]).text), "x", &count);
        DataOptions options = {source_path("tests/fixtures/tokenizers/sentences.txt"), .range = WHOLE_RANGE,
                               .vocabulary = source_path(phrase("tests/fixtures/tokenizers/%s.json", names[n]).text),
                               .length = 12};
        Error error;
        Dataset *data = dataset_open(&options, NULL, &error);
        REQUIRE_OK(data, error);
        REQUIRE(data->count * 12 == count);
        for (size_t k = 0; k < data->count; k++) {
            float x[12];
            dataset_read(data, k, x);
            REQUIRE_ALL_NEAR(x, want + k * 12, 12, 0);
        }
        dataset_release(data);
    }
}

#define KERAS(settings, index) "{\"config\": {" settings "\"word_index\": \"{" index "}\"}}"

TEST(reads_vocabularies_as_people_save_them) {
    static const struct {
        const char *content, *tokens, *text, *want;
    } cases[] = {
        {"<pad>\n<unk>\nfine\nfilm\n", NULL, "A FINE film!", "a=1 fine=2 film=3"},
        {"\xEF\xBB\xBF[PAD]\r\n[UNK]\r\nfine \r\nfilm\r\n\r\n", NULL, "fine\tfilm [UNK]", "fine=2 film=3 [UNK]=1"},
        {"\n[UNK]\nfine\n", NULL, "so fine", "so=1 fine=2"},
        {"pad\nunknown\nFine\n", NULL, "Fine fine", "Fine=2 fine=-"},
        {"<pad>\nwell-made\n,\nu.s.\n", NULL, "(well-made), u.s.", "(=- well-made=1 )=- ,=2 u.s.=3"},
        {"<pad>\nit's\ncafé\n", NULL, "It’s cafe\u0301", "it's=1 café=2"},
        {"<pad>\nit's\nit’s\n", NULL, "it’s", "it’s=2"},
        {"a\n \nb\n", NULL, "A b", "a=0  =1 b=2"},
        {"<pad>\nc\n1\n", "smiles", " Cc1 name", "C=- c=1 1=2"},
        {"fine\nfilm\nfine\n", NULL, "fine", "fine=0"},
        {"[\"<OOV>\", \"café\"]", NULL, "CAFÉ au", "café=1 au=0"},
        {"{\"film\": 7, \"vocab\": 2}", NULL, "vocab film", "vocab=2 film=7"},
        {"{\"3\": \"film\", \"1\": \"UNK\"}", NULL, "a film", "a=1 film=3"},
        {"{\"stoi\": {\"film\": 4}}", NULL, "film", "film=4"},
        {"\"{\\\"film\\\": 4}\"", NULL, "film", "film=4"},
        {KERAS("\"lower\": false, \"split\": \"|\", \"filters\": \"é\",", "\\\"A b\\\": 1"), NULL, "A bécd|e",
         "A b=1 cd=- e=-"},
        {KERAS("\"filters\": [\",\", \"é\"],", "\\\"a?\\\": 1"), NULL, "a?,béc", "a?=1 b=- c=-"},
        {KERAS("\"oov_token\": true,", "\\\"true\\\": 1, \\\"true\\\": 2"), NULL, "so true", "so=1 true=2"},
        {KERAS("\"oov_token\": \"x\", \"num_words\": 3,", "\\\"x\\\": 4, \\\"a\\\": 2"), NULL, "a b", "a=2 b=4"},
        {KERAS("\"lower\": 0, \"analyzer\": null,", "\\\"A\\\": 1"), NULL, "A a", "A=1 a=-"},
        {"{\"char_level\": false, \"num_words\": 2, \"word_index\": {\"a\": 1, \"b\": 2}}", NULL, "a b", "a=1 b=-"},
        {"\n[UNK]\nÜber\ndont\nus\n", NULL, "ÜBER über Don't U.S. a\u00a0b don’t",
         "Über=2 über=1 dont=3 us=4 a\u00a0b=1 don’t=1"},
        {"[\"\", \"[UNK]\", \"Fine\", \"end.\"]", NULL, "Fine Fine, end.", "Fine=2 Fine,=1 end.=3"},
        {"[\"\", \"[UNK]\", \"[start]\", \"go\"]", NULL, "[start] Go!", "[start]=2 go=3"},
        {"\n[UNK]\na\n \n", NULL, "A, É", "a=2  =3 É=1"},
        {"token\n<pad>\nfine\n", NULL, "token fine", "token=- fine=1"},
        {"word\nfine\n", NULL, "word fine", "word=0 fine=1"},
        {KERAS("\"num_words\": 2,", "\\\"οδος\\\": 1, \\\"b\\\": 2"), NULL, "ΟΔΟΣ b İ", "οδος=1 b=- i\u0307=-"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Tokenizer *tokenizer = opened(cases[k].content, cases[k].tokens);
        assert_string_equal(spelled(tokenizer, cases[k].text), cases[k].want);
        tokenizer_release(tokenizer);
    }
}

TEST(refuses_what_is_no_vocabulary) {
    static const struct {
        const char *content, *tokens, *part;
    } cases[] = {
        {"the\t10\nfilm\t4\n", NULL, "number beside"},
        {"{\"film\": -1}", NULL, "\"film\" has no id"},
        {"{\"film\": 1e12}", NULL, "\"film\" has no id"},
        {"{\"film\": 1", NULL, "not valid JSON"},
        {"[\"a\", 1]", NULL, "item 1"},
        {"{}", NULL, "0 tokens"},
        {"\x80\x04pickle", NULL, "to_json()"},
        {"{\"model\": {\"vocab\": {}}}", NULL, "Hugging Face"},
        {KERAS("\"stem\": true,", "\\\"a\\\": 1"), NULL, "has \"stem\""},
        {KERAS("\"lower\": \"no\",", "\\\"a\\\": 1"), NULL, "\"lower\" must be"},
        {KERAS("\"filters\": [\"ab\"],", "\\\"a\\\": 1"), NULL, "\"filters\" must be"},
        {"{\"class_name\": \"TextVectorization\", \"config\": {}}", NULL, "get_vocabulary()"},
        {"{\"config\": {}}", NULL, "word_index"},
        {KERAS("", "\\\"a\\\": 1"), "char", "leave out --tokens"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Error error;
        REQUIRE(!try_open(cases[k].content, cases[k].tokens, &error));
        REQUIRE_CONTAINS(error.message, cases[k].part);
    }
}

// As pandas writes Series(tokens).to_csv(index=False).
TEST(a_csv_vocabulary_has_a_heading_and_quotes) {
    Strings notes = {0};
    Error error;
    Tokenizer *tokenizer = tokenizer_open(scratch_text("v.csv", "0\na\n\",\"\n\"\"\"\"\n"), NULL, &notes, &error);
    REQUIRE_OK(tokenizer, error);
    assert_string_equal(spelled(tokenizer, "a,\""), "a=0 ,=1 \"=2");
    REQUIRE_CONTAINS(notes.items[0], "'0', is taken for a heading");
    tokenizer_release(tokenizer);
    strings_free(&notes);
}

TEST(drops_before_it_cuts) {
    Tokenizer *tokenizer = opened("<pad>\na\nb\nc\n", NULL);
    static const struct {
        PadOptions framing;
        size_t steps[4];
    } cases[] = {{{2}, {NOT_FOUND, 0, NOT_FOUND, 1}},
                 {{2, .cut_after = true}, {0, 1, NOT_FOUND, NOT_FOUND}},
                 {{5}, {2, 3, NOT_FOUND, 4}},
                 {{5, .pad_after = true}, {0, 1, NOT_FOUND, 2}}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Tokens tokens = tokenizer_encode(tokenizer, "ab?c", cases[k].framing);
        for (size_t t = 0; t < 4; t++) {
            TokenStatus status = t == 2 ? TOKEN_DROPPED : cases[k].steps[t] == NOT_FOUND ? TOKEN_CUT : TOKEN_KEPT;
            REQUIRE(tokens.items[t].step == cases[k].steps[t] && tokens.items[t].status == status);
        }
        tokens_free(&tokens);
    }
    tokenizer_release(tokenizer);
}

TEST(a_fitted_vocabulary_opens_again_with_the_same_ids) {
    static const char *const pieces[] = {"a",     "B", "é",  " ",  " ", ",",  "\"",  "[",
                                         "<unk>", "7", "\n", "\t", "-", "\f", "1,0", "\u00a0"};
    static const char *const modes[] = {"word", "char", "smiles"};
    for (uint64_t seed = 0; seed < 150; seed++) {
        Random random = random_stream(seed, 0);
        Text text = {0};
        for (size_t k = 1 + random_below(&random, 40); k > 0; k--)
            text_add(&text, "%s", pieces[random_below(&random, COUNT_OF(pieces))]);
        Strings notes = {0};
        Error error;
        const char *path = scratch_path("fitted.txt"), *mode = modes[seed % COUNT_OF(modes)];
        Tokenizer *fitted = vocabulary_fit(&text.bytes, 1, mode, 3 + random_below(&random, 12), false, &notes, &error);
        REQUIRE_OK(fitted && tokenizer_save(fitted, path, &error), error);
        Tokenizer *reopened = tokenizer_open(path, mode, &notes, &error);
        REQUIRE_OK(reopened, error);
        assert_string_equal(spelled(reopened, text.bytes), spelled(fitted, text.bytes));
        tokenizer_release(fitted);
        tokenizer_release(reopened);
        strings_free(&notes);
        text_free(&text);
    }
}

// Short keys of two letters, so that many repeat and many begin one another. A plain search is the reference.
TEST(the_index_finds_what_a_search_does) {
    Random random = random_stream(1, 0);
    Strings keys = {0};
    StringIndex index = {0};
    for (size_t k = 0; k < 1000; k++) {
        char key[12] = {0};
        size_t length = random_below(&random, sizeof key - 1);
        for (size_t at = 0; at <= length; at++)
            key[at] = "ab"[random_below(&random, 2)];
        size_t found = string_index_find(&index, key, length);
        key[length] = '\0';
        REQUIRE(found == strings_find(&keys, key));
        strings_add(&keys, "%s", key);
        string_index_add(&index, keys.items[k], k);
    }
    string_index_free(&index);
    strings_free(&keys);
}

TEST(blank_lines_at_the_end_are_no_tokens_but_one_space_is) {
    static const char *const files[] = {"a\nb\n\n   \n", "a\nb\n \n"};
    for (size_t k = 0; k < COUNT_OF(files); k++) {
        Tokenizer *tokenizer = opened(files[k], NULL);
        REQUIRE(tokenizer_size(tokenizer) == 2 + k);
        tokenizer_release(tokenizer);
    }
}

RUN_TESTS(CASE(blank_lines_at_the_end_are_no_tokens_but_one_space_is), CASE(a_csv_vocabulary_has_a_heading_and_quotes),
          CASE(the_index_finds_what_a_search_does), CASE(ids_equal_those_of_keras),
          CASE(reads_vocabularies_as_people_save_them), CASE(refuses_what_is_no_vocabulary), CASE(drops_before_it_cuts),
          CASE(a_fitted_vocabulary_opens_again_with_the_same_ids))
