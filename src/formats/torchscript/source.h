// The code in a TorchScript archive, as lines of tokens. PyTorch prints it from its own graphs, so it is a small part
// of Python: every operator is a call, and there are no comments.
#pragma once

#include "formats/torch/file.h"
#include "rnnscope/base/string_index.h"

// The code, and the work of reading it, in which 16 bytes of memory are a step.
#define MAX_SCRIPT_BYTES MEGABYTES(10)
enum { MAX_SCRIPT_STEPS = MAX_ONNX_ELEMENTS / 2 + 2000000, MAX_SCRIPT_DEPTH = 200 };

// Any other kind is a punctuation mark itself.
enum { TOKEN_END, TOKEN_NAME = 'a', TOKEN_NUMBER = '0', TOKEN_TEXT = '"' };

typedef struct {
    const char *text;
    uint32_t slot; // of a name, among those of its function
    char kind;
} Token;

typedef struct {
    size_t indent;
    size_t first, equals; // tokens; `equals` is 0 unless the line assigns
    size_t after;         // the next line that is indented no deeper
} Line;

// A function, a method or a class.
typedef struct {
    char *name; // in full, as "__torch__.models.Net.forward"
    size_t line, slot_count;
} Definition;

typedef struct {
    Token *tokens; // each line ends in a TOKEN_END
    Line *lines;
    Definition *definitions;
    size_t token_count, line_count, definition_count;
    StringIndex index;
    Strings texts; // where the tokens' texts lie
} Source;

// Call source_free whatever the result.
bool source_read(TorchFile *file, Source *source, Error *error);
void source_free(Source *source);
// NULL if there is none.
const Definition *source_find(const Source *source, const char *name);

static inline bool token_is(const Token *token, const char *name) {
    return token->kind == TOKEN_NAME && string_equal(token->text, name);
}
// Past a type or an expression: the first comma, equals sign or closing bracket outside its own brackets.
const Token *token_skip(const Token *token);
