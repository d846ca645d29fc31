// Files past each limit, and sizes that must stay within them. Large files here are holes, which take no disk.
#include "formats/compressed.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/formats/table.h"
#include "tests/support/program.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// `head`, then `unit` that many times.
static const char *repeated(const char *name, const char *head, const char *unit, size_t times) {
    size_t start = strlen(head), length = strlen(unit), size = start + length * times;
    char *bytes = memcpy(NEW(char, size + 1), head, start);
    for (size_t at = start; at < size; at++)
        bytes[at] = unit[(at - start) % length];
    const char *path = scratch_file(name, bytes, size);
    free(bytes);
    return path;
}

static const char *lengthened(const char *path, size_t size) {
    REQUIRE(truncate(path, (off_t)size) == 0);
    return path;
}

static const char *zeros_npy(size_t inputs, size_t steps, size_t features) {
    enum { HEADER = 128 };
    char *bytes = string_format("\x93NUMPY\x01-v-%-117s\n",
                                kept(string_format("{'descr': '|i1', 'fortran_order': False, 'shape': (%zu, %zu, %zu)}",
                                                   inputs, steps, features)));
    bytes[7] = bytes[9] = 0;
    return lengthened(scratch_file("zeros.npy", kept(bytes), HEADER), HEADER + inputs * steps * features);
}

// A PyTorch state_dict of zeros: a stack of simple RNNs, after an embedding if `ids` is not 0, which comes last in it.
static const char *zeros_stack(size_t ids, size_t width, size_t units, size_t depth) {
    Text header = {0};
    size_t end = 0;
    text_add_bytes(&header, &end, sizeof end);
    for (size_t k = 0; k < 2 * depth + (ids > 0); k++) {
        Phrase name = k == 2 * depth ? phrase("embedding.weight") : phrase("rnn.weight_%ch_l%zu", "ih"[k % 2], k / 2);
        size_t rows = k == 2 * depth ? ids : units, columns = k % (2 * depth) ? units : width, begin = end;
        end += rows * columns * sizeof(float);
        text_add(&header, "%s\"%s\": {\"dtype\": \"F32\", \"shape\": [%zu, %zu], \"data_offsets\": [%zu, %zu]}",
                 k ? "," : "{", name.text, rows, columns, begin, end);
    }
    text_add(&header, "}");
    memcpy(header.bytes, &(size_t){header.length - sizeof end}, sizeof end);
    const char *path = lengthened(scratch_file("zeros.safetensors", header.bytes, header.length), header.length + end);
    text_free(&header);
    return path;
}

static const char *zeros_model(size_t ids, size_t width, size_t units) {
    return zeros_stack(ids, width, units, 1);
}

static void require_children_small(void) {
    struct rusage children;
    REQUIRE(getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_maxrss < 1000 * 1000); // kilobytes
}

static void require_past(const char *command, const char *path, const char *limit) {
    Outcome outcome = run_program("%s %s", command, path);
    REQUIRE_REFUSAL(outcome, 1, limit);
    REQUIRE_CONTAINS(outcome.err, path);
    REQUIRE_CONTAINS(outcome.err, ", the limit; ");
    require_children_small();
}

// With 5 s of processor time and 400 MB to allocate, which is less than reading any of these files takes. The cap is on
// data, since a mapped file counts as address space, and a sanitizer's shadow memory fits under neither.
static void require_past_at_once(const char *command, const char *path, const char *limit) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    const char *caps = "ulimit -t 5";
#else
    const char *caps = "ulimit -t 5 && ulimit -d 400000";
#endif
    const char *given = getenv("RNNSCOPE_PROGRAM"), *program = kept(string_copy(given ? given : "build/rnnscope"));
    const char *capped = scratch_text(
        "capped", kept(string_format("#!/bin/sh\n%s && OPENBLAS_NUM_THREADS=1 exec '%s' \"$@\"\n", caps, program)));
    REQUIRE(chmod(capped, S_IRWXU) == 0 && setenv("RNNSCOPE_PROGRAM", capped, true) == 0);
    require_past(command, path, limit);
    REQUIRE(setenv("RNNSCOPE_PROGRAM", program, true) == 0);
}

static const char *with_latch(void) {
    return kept(string_format("predict %s", source_path("samples/latch/model.safetensors")));
}

static const char *fixture(const char *name) {
    return source_path(kept(string_format("tests/fixtures/limits/%s", name)));
}

TEST(large_files_are_refused_unread) {
    require_past_at_once(with_latch(), lengthened(scratch_text("large.csv", "1,2\n"), 500000001), "500,000,000 bytes");
    require_past_at_once("info", lengthened(scratch_text("large.pt", "\x80\x02"), 16000000001), "16,000,000,000 bytes");
    require_past_at_once("info", lengthened(scratch_text("large.onnx", "\x08\x07\x12"), 3000000000),
                         "2,147,483,647 bytes");
    REQUIRE_REFUSAL(run_program("info /dev/zero"), 1, "is a pipe or a device");
    REQUIRE_REFUSAL(run_program("%s /dev/zero", with_latch()), 1, "is a pipe or a device");
}

TEST(packed_data_may_not_grow_without_end) {
    require_past_at_once(with_latch(), fixture("claims-800-mb.npz"), "700,000,000 bytes once unpacked");
    require_past_at_once("info", fixture("claims-800-mb.h5"), "700,000,000 bytes of weights");
    REQUIRE(unpacked_limit(1000) == 700000000 && unpacked_limit(5000000) == 1000000000 &&
            unpacked_limit(SIZE_MAX) == 2000000000);
    Error error;
    Blob *packed = blob_open(fixture("zeros-100-kb.gz"), &error), *plain = NULL;
    REQUIRE_OK(packed && (plain = gzip_unpack(packed, 100000, &error)), error);
    REQUIRE(plain->size == 100000 && !gzip_unpack(packed, 99999, &error));
    REQUIRE_CONTAINS(error.message, "99,999 bytes once unpacked");
    blob_release(plain);
    blob_release(packed);
}

TEST(json_and_pickles_are_bounded) {
    require_past("info", repeated("deep.json", "{\"rnnscope-setup\": ", "[", 256), "256 levels");
    require_past("info", repeated("long.json", "{\"rnnscope-setup\": [", "0,", 4000000), "4,000,000 JSON values");
    require_past(with_latch(), repeated("deep.jsonl", "{\"a\": ", "[", 256), "256 levels");
    require_past("info", repeated("deep.pt", "\x80\x02", "(", 1001), "1,000 levels");
    require_past("info", lengthened(scratch_text("text.pt", "\x80\x02X\x01\x01\x01\x06"), 200000000),
                 "100,000,000 bytes of text");
    // Brackets and commas inside a string are not structure.
    Error error;
    const char *text = read_text(repeated("string.json", "\"\\\"", "[", 300));
    text = kept(string_format("%s\"", text));
    cJSON *string = json_parse(text, strlen(text), &error);
    REQUIRE_OK(cJSON_IsString(string), error);
    cJSON_Delete(string);
}

TEST(tables_are_bounded) {
    require_past(with_latch(), repeated("wide.csv", "", "1,", 1048576), "1,048,576 columns");
    require_past(with_latch(), repeated("cell.csv", "", "1234567890", 5000001), "50,000,000 bytes");
    require_past(with_latch(), repeated("long.csv", "1", "\n", 20000001), "20,000,000 lines");
    const char *row = read_text(repeated("row.csv", "", "1,", 50000));
    require_past(with_latch(), repeated("ragged.csv", kept(string_format("%s\n", row)), "#\n", 4000),
                 "200,000,000 cells");
    require_past("predict --sample reviews", repeated("book.txt", "", "film ", 2000001), "10,000,000 bytes");
    require_past("predict --sample reviews --vocab", repeated("words.txt", "a", "\n", 16777217), "16,777,216 tokens");
    require_past("predict --sample reviews --vocab", repeated("words.txt", "a", "\na", 16777216), "16,777,216 tokens");
}

// Counting each row's empty cells again for every column would take minutes.
TEST(a_row_may_end_in_many_empty_cells) {
    Error error;
    const char *row = read_text(repeated("row.csv", "", "1,", 100000));
    Table *table = table_open(repeated("trailing.csv", row, ",", 900000), &error);
    REQUIRE_OK(table, error);
    REQUIRE(table->rows == 1 && table->columns == 100000);
    table_free(table);
}

TEST(models_are_refused_before_their_weights_are_copied) {
    require_past_at_once("info", zeros_model(0, 1, 16385), "16,384 units");
    require_past_at_once("info", zeros_model(16777217, 30, 2), "16,777,216 ids");
    require_past_at_once("info", zeros_model(10000000, 300, 2), "2,000,000,000 weights");
    require_past_at_once("info", zeros_stack(5000000, 100, 2, 65), "64 recurrent layers");
    require_past("info", source_path("tests/fixtures/onnx/huge.onnx"), "100,000,000 elements");
}

// Protobuf joins a second graph to the first: here one with a tensor of 2^30 bytes, which no node reads.
TEST(unused_onnx_weights_are_never_read) {
    static const char more[] = "\x3a\x8c\x80\x80\x80\x04"
                               "\x2a\x86\x80\x80\x80\x04"
                               "\x4a\x80\x80\x80\x80\x04";
    Error error;
    Blob *blob = blob_open(source_path("tests/fixtures/zoo/onnx-gru/model.onnx"), &error);
    REQUIRE_OK(blob, error);
    Text bytes = {0};
    text_add_bytes(&bytes, blob->bytes, blob->size);
    text_add_bytes(&bytes, more, strlen(more));
    const char *path = lengthened(scratch_file("padded.onnx", bytes.bytes, bytes.length), bytes.length + (1 << 30));
    REQUIRE(json_number(run_json("info %s", path), "parameters", 0) > 0);
    require_children_small();
    REQUIRE_REFUSAL(run_program("info %s", lengthened(path, bytes.length + (1 << 30) - 1)), 1, "damaged or incomplete");
    text_free(&bytes);
    blob_release(blob);
}

// Only the header is there, so a reader that unpacked it first would call it cut short.
TEST(a_compressed_array_is_refused_by_its_header) {
    Error error;
    const char *path = scratch_path("zeros.gz");
    Blob *plain = blob_open(zeros_npy(1000, 800000, 1), &error);
    gzFile file = gzopen(path, "wb");
    REQUIRE(plain && file && gzwrite(file, plain->bytes, 128) == 128 && gzclose(file) == Z_OK);
    blob_release(plain);
    require_past_at_once(with_latch(), path, "700,000,000 bytes once unpacked");
}

// 10,001 texts of 50,001 steps.
TEST(the_text_that_sets_too_great_a_length_is_named) {
    const char *book = read_text(repeated("book.txt", "", "a ", 50001));
    const char *path = repeated("many.txt", kept(string_format("a\n%s\n", book)), "a\n", 9999);
    const char *vocabulary = scratch_text("a.txt", "<pad>\na\n");
    require_past(kept(string_format("predict %s --vocab %s --tokens word", zeros_model(2, 1, 2), vocabulary)), path,
                 "input 1 has 50,001 tokens: has more than 500,000,000 ids");
}

TEST(inputs_are_bounded) {
    const char *predict = kept(string_format("predict %s", zeros_model(0, 1, 512)));
    require_past_at_once(predict, zeros_npy(1, 1000001, 1), "1,000,000 steps");
    require_past_at_once(predict, zeros_npy(1, 1000000, 1), "1,000,000,000 values");
    require_past_at_once(predict, zeros_npy(100000001, 2, 1), "100,000,000 inputs");
    REQUIRE_REFUSAL(run_program("train absent.npy --layers lstm:16385,dense:2 --out %s", scratch_path("m.safetensors")),
                    2, "from 1 to 16384");
    REQUIRE_REFUSAL(run_program("predict --sample reviews --length 1000000"), 1, "500,000,000 ids");
}

TEST(real_use_is_well_within_them) {
    const size_t sizes[][3] = {{0, 2, 512}, {100000, 8, 1024}};
    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        Error error;
        Shape shapes[MAX_LAYERS + 1];
        Model *model = model_open(&(ModelOptions){zeros_model(sizes[k][0], sizes[k][1], sizes[k][2])}, &error);
        REQUIRE_OK(model && model_shapes(model, 100000, shapes, &error), error);
        model_release(model);
    }
    const cJSON *result = run_json("%s %s --range 49999998:", with_latch(), zeros_npy(50000000, 20, 2));
    REQUIRE(json_number(result, "count", 0) == 2);
}

RUN_TESTS(CASE(large_files_are_refused_unread), CASE(packed_data_may_not_grow_without_end),
          CASE(json_and_pickles_are_bounded), CASE(tables_are_bounded), CASE(a_row_may_end_in_many_empty_cells),
          CASE(models_are_refused_before_their_weights_are_copied),

          CASE(unused_onnx_weights_are_never_read), CASE(a_compressed_array_is_refused_by_its_header),
          CASE(the_text_that_sets_too_great_a_length_is_named), CASE(inputs_are_bounded),
          CASE(real_use_is_well_within_them))
