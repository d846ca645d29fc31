#include "formats/torchscript/source.h"

#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 1000 };

typedef struct {
    Source *source;
    const char *module; // as "__torch__.models"
    const uint8_t *at, *end;
    char *texts; // room for those of the tokens to come
    StringIndex names;
    const char *class; // that the lines belong to, or NULL
} Lexer;

static int peek(const Lexer *lexer, size_t ahead) {
    return lexer->at + ahead < lexer->end ? lexer->at[ahead] : '\0';
}

static bool continues(const Lexer *lexer, char kind, size_t length) {
    int next = peek(lexer, length);
    if (kind == TOKEN_NAME)
        return isalnum(next) || next == '_' || next > 0x7f;
    return isalnum(next) || next == '.' || ((next == '-' || next == '+') && peek(lexer, length - 1) == 'e');
}

// Escapes stay as they are: texts are only compared with each other, and with plain words.
static Token next_token(Lexer *lexer) {
    int first = peek(lexer, 0);
    Token token = {lexer->texts, .kind = (char)first};
    size_t length = 1, quotes = first == '"';
    if (quotes) {
        while (peek(lexer, length) && peek(lexer, length) != '"')
            length += peek(lexer, length) == '\\' && peek(lexer, length + 1) ? 2 : 1;
    } else if (isdigit(first) || (first == '-' && isalnum(peek(lexer, 1)))) {
        token.kind = TOKEN_NUMBER;
    } else if (continues(lexer, TOKEN_NAME, 0)) {
        token.kind = TOKEN_NAME;
    }
    while ((token.kind == TOKEN_NAME || token.kind == TOKEN_NUMBER) && continues(lexer, token.kind, length))
        length++;
    memcpy(lexer->texts, lexer->at + quotes, length - quotes);
    lexer->texts += length + 1;
    lexer->at += length + (quotes && peek(lexer, length));
    return token;
}

static void define(Lexer *lexer, const Line *line) {
    Source *source = lexer->source;
    const Token *word = &source->tokens[line->first];
    if (!line->indent)
        lexer->class = NULL;
    if ((!token_is(word, "def") && !token_is(word, "class")) || word[1].kind != TOKEN_NAME)
        return;
    Definition definition = {string_format("%.*s.%.*s", LONGEST_NAME, lexer->class ? lexer->class : lexer->module,
                                           LONGEST_NAME, word[1].text),
                             source->line_count};
    if (token_is(word, "class"))
        lexer->class = definition.name;
    string_index_add(&source->index, definition.name, source->definition_count);
    APPEND(source->definitions, source->definition_count, definition);
    string_index_free(&lexer->names);
}

static void number_names(Lexer *lexer, const Line *line) {
    Source *source = lexer->source;
    for (Token *token = &source->tokens[line->first]; token->kind; token++) {
        if (token->kind != TOKEN_NAME)
            continue;
        string_index_add(&lexer->names, token->text, lexer->names.count);
        token->slot = (uint32_t)string_index_find(&lexer->names, token->text, strlen(token->text));
    }
    if (source->definition_count) {
        size_t *slots = &source->definitions[source->definition_count - 1].slot_count;
        *slots = MAX(*slots, lexer->names.count);
    }
}

static void read_line(Lexer *lexer) {
    Source *source = lexer->source;
    Line line = {.first = source->token_count};
    for (; peek(lexer, 0) == ' '; lexer->at++)
        line.indent++;
    for (long depth = 0; lexer->at < lexer->end && (depth > 0 || *lexer->at != '\n');) {
        if (*lexer->at <= ' ') {
            lexer->at++;
            continue;
        }
        Token token = next_token(lexer);
        depth += (strchr("([{", token.kind) != NULL) - (strchr(")]}", token.kind) != NULL);
        if (token.kind == '=' && !depth && !line.equals)
            line.equals = source->token_count;
        APPEND(source->tokens, source->token_count, token);
    }
    lexer->at += lexer->at < lexer->end;
    if (source->token_count == line.first)
        return;
    APPEND(source->tokens, source->token_count, (Token){""});
    define(lexer, &line);
    number_names(lexer, &line);
    APPEND(source->lines, source->line_count, line);
}

static void read_module(Source *source, const char *path, Slice code) {
    char *module = string_format("%.*s", (int)(strlen(path) - strlen(".py")), path);
    for (char *slash = module; (slash = strchr(slash, '/'));)
        *slash = '.';
    Lexer lexer = {source, module, code.bytes, code.bytes + code.size, NEW(char, 2 * code.size + 1)};
    APPEND(source->texts.items, source->texts.count, lexer.texts);
    size_t first = source->line_count;
    while (lexer.at < lexer.end)
        read_line(&lexer);
    for (size_t k = source->line_count; k-- > first;) {
        Line *line = &source->lines[k];
        for (line->after = k + 1; line->after < source->line_count && source->lines[line->after].indent > line->indent;)
            line->after = source->lines[line->after].after;
    }
    string_index_free(&lexer.names);
    free(module);
}

bool source_read(TorchFile *file, Source *source, Error *error) {
    *source = (Source){0};
    const Strings *names = archive_names(file->archive);
    char *folder = string_format("%scode/", file->folder);
    bool ok = true;
    for (size_t k = 0, size = 0; ok && k < names->count; k++) {
        Slice code;
        if (!string_starts(names->items[k], folder) || !string_ends(names->items[k], ".py"))
            continue;
        ok = torch_file_entry(file, k, &code, error) &&
             within_limit(size += code.size, MAX_SCRIPT_BYTES, "bytes of code", "script it rather than trace its steps",
                          error);
        if (ok)
            read_module(source, names->items[k] + strlen(folder), code);
    }
    free(folder);
    return ok;
}

void source_free(Source *source) {
    for (size_t k = 0; k < source->definition_count; k++)
        free(source->definitions[k].name);
    free(source->definitions);
    free(source->lines);
    free(source->tokens);
    string_index_free(&source->index);
    strings_free(&source->texts);
}

const Definition *source_find(const Source *source, const char *name) {
    size_t found = string_index_find(&source->index, name, strlen(name));
    return found == NOT_FOUND ? NULL : &source->definitions[found];
}

const Token *token_skip(const Token *token) {
    for (long depth = 0; token->kind && (depth || !strchr(",=)]}", token->kind)); token++)
        depth += (strchr("([{", token->kind) != NULL) - (strchr(")]}", token->kind) != NULL);
    return token;
}
