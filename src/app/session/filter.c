#include "app/session/filter.h"

#include "app/report.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/data/series.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

// NOLINTBEGIN(misc-no-recursion): the number of terms is bounded

enum { MOST_TERMS = 200, INPUTS_AT_ONCE = 4096 };

// The binary ones by precedence, lowest first. Where one sign begins another, the longer comes first.
typedef enum {
    OR,
    AND,
    AT_MOST,
    AT_LEAST,
    EQUAL,
    UNEQUAL,
    LESS,
    MORE,
    PLUS,
    MINUS,
    TIMES,
    OVER,
    NOT,
    ABSOLUTE,
    NUMBER,
    COLUMN,
    QUOTED, // words to look for, unless they are compared with a class
    NAME,   // a class, or a mistake
} Kind;

static const char *const signs[] = {"or", "and", "<=", ">=", "==", "!=", "<", ">", "+", "-", "*", "/"};
static const Kind levels[] = {OR, AND, AT_MOST, PLUS, TIMES, NOT};

typedef struct Node {
    Kind kind;
    struct Node *left, *right;
    double number;
    InputColumn column;
    char *text; // as typed
} Node;

struct Filter {
    char *text;
    Node nodes[MOST_TERMS], *root;
    size_t count;
};

typedef struct {
    Filter *filter;
    const InputTable *table;
    const char *at;
    size_t depth;
    bool failed;
    Error *error;
} Reader;

#define COMPLAIN(reader, ...) ((reader)->failed = (reader)->failed || !FAIL_USAGE((reader)->error, __VA_ARGS__))

static bool in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static bool accept(Reader *reader, const char *token) {
    reader->at += strspn(reader->at, " \t");
    size_t length = strlen(token);
    if (reader->failed || !string_starts(reader->at, token) || (in_word(*token) && in_word(reader->at[length])))
        return false;
    reader->at += length;
    return true;
}

static Node *add(Reader *reader, Node node) {
    Filter *filter = reader->filter;
    if (filter->count < MOST_TERMS) {
        filter->nodes[filter->count++] = node;
    } else {
        COMPLAIN(reader, "a filter can have %d terms at most", MOST_TERMS);
        free(node.text);
    }
    return &filter->nodes[filter->count - 1];
}

static Node *add_text(Reader *reader, Kind kind, const char *text, size_t length) {
    return add(reader, (Node){kind, .text = string_format("%.*s", (int)length, text)});
}

static Node *read_level(Reader *reader, size_t level);

static Node *read_enclosed(Reader *reader) {
    if (++reader->depth > MOST_TERMS / 4)
        COMPLAIN(reader, "brackets nest more than %d deep", MOST_TERMS / 4);
    Node *node = read_level(reader, 0);
    if (!accept(reader, ")"))
        COMPLAIN(reader, "a ')' is missing %s%s", *reader->at ? "before " : "at the end", reader->at);
    reader->depth--;
    return node;
}

static Node *read_word(Reader *reader) {
    const char *start = reader->at;
    char *end;
    double number = strtod(start, &end);
    if (isdigit((unsigned char)start[*start == '.']) && !in_word(*end)) {
        reader->at = end;
        Node *node = add_text(reader, NUMBER, start, (size_t)(end - start));
        node->number = number == floor(number) ? number : (float)number; // as the columns are held
        return node;
    }
    while (in_word(*reader->at))
        reader->at++;
    if (reader->at == start)
        COMPLAIN(reader, "a value is missing %s%s; try loss > 2", *start ? "before " : "at the end", start);
    Node *node = add_text(reader, NAME, start, (size_t)(reader->at - start));
    if (!reader->failed && (node->column = column_named(node->text)) != COLUMNS) {
        node->kind = COLUMN;
        reader->failed = !column_check(reader->table, node->column, reader->error);
    }
    return node;
}

static Node *read_term(Reader *reader) {
    if (accept(reader, "abs(") || accept(reader, "abs ("))
        return add(reader, (Node){ABSOLUTE, read_enclosed(reader)});
    if (accept(reader, "("))
        return read_enclosed(reader);
    const char *start = reader->at, *end = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    if (!end && (*start == '"' || *start == '\''))
        COMPLAIN(reader, "the quotation mark before %s is not closed", start + 1);
    if (!end)
        return read_word(reader);
    reader->at = end + 1;
    return add_text(reader, QUOTED, start + 1, (size_t)(end - start - 1));
}

// Against a class, a word is a class's name before it is a number or a column.
static void name_class(Reader *reader, const Node *column, Node *other, Kind sign) {
    const Task *task = reader->table->task;
    if (reader->failed || column->kind != COLUMN || !column_is_class(reader->table, column->column) || !other->text)
        return;
    size_t class = strings_find(&task->class_names, other->text);
    if (class == NOT_FOUND && (other->kind == COLUMN || (other->kind == NUMBER && sign != EQUAL && sign != UNEQUAL)))
        return;
    if (other->kind == COLUMN && column_is_class(reader->table, other->column))
        return;
    reader->failed = !find_class(task, other->text, &class, reader->error);
    other->kind = NUMBER;
    other->number = (double)class;
}

// `not` binds more loosely than a comparison, and a minus sign most tightly.
static Node *read_level(Reader *reader, size_t level) {
    Kind lowest = levels[level];
    bool negated = false;
    while (lowest == AT_MOST ? accept(reader, "not") : lowest == NOT && accept(reader, "-"))
        negated = !negated;
    if (lowest == NOT) {
        Node *term = read_term(reader);
        return negated ? add(reader, (Node){MINUS, add(reader, (Node){NUMBER}), term}) : term;
    }
    Node *left = read_level(reader, level + 1);
    for (Kind sign = lowest; sign < levels[level + 1];) {
        if (!accept(reader, signs[sign])) {
            sign++;
            continue;
        }
        Node *right = read_level(reader, level + 1);
        if (lowest == AT_MOST) {
            if (left->kind >= AT_MOST && left->kind <= MORE)
                COMPLAIN(reader, "comparisons cannot be chained; join them with and");
            name_class(reader, left, right, sign);
            name_class(reader, right, left, sign);
        }
        if (sign > AND && (left->kind == QUOTED || right->kind == QUOTED))
            COMPLAIN(reader, "words in quotes can only be looked for, or compared with a class");
        left = add(reader, (Node){sign, left, right});
        sign = lowest;
    }
    return negated ? add(reader, (Node){NOT, left}) : left;
}

static bool has_words(const Dataset *data) {
    return corpus_text(data, 0) || series_count(data) || series_time(data, 0, 0);
}

static bool is_keyword(const char *word) {
    return column_named(word) != COLUMNS || choice_index("and|or|not", word) != NOT_FOUND;
}

// Text with no sign, no quotes and no word of ours is words to look for.
static bool read_plain_words(Reader *reader) {
    Strings words = strings_split(reader->at, ' ');
    bool plain = has_words(reader->table->data) && !strpbrk(reader->at, "<>=!()\"") && *reader->at != '\'';
    for (size_t k = 0; k < words.count; k++)
        plain = plain && !is_keyword(words.items[k]);
    for (size_t k = 0; plain && k < words.count; k++) {
        Node **root = &reader->filter->root;
        Node *word = *words.items[k] ? add_text(reader, QUOTED, words.items[k], strlen(words.items[k])) : NULL;
        *root = *root && word ? add(reader, (Node){AND, *root, word}) : word ? word : *root;
    }
    strings_free(&words);
    return reader->filter->root != NULL;
}

static void check_names(Reader *reader) {
    for (const Node *node = reader->filter->nodes; node < reader->filter->nodes + reader->filter->count; node++) {
        if (node->kind == QUOTED && !has_words(reader->table->data))
            COMPLAIN(reader, "these inputs have no text to look for \"%s\" in; write an expression without quotes",
                     node->text);
        if (node->kind == NAME && !reader->failed)
            reader->failed = !fail_among(reader->error, "column", node->text, column_names(reader->table), NULL);
    }
}

Filter *filter_read(const char *text, const InputTable *table, Error *error) {
    Filter *filter = NEW(Filter, 1);
    Reader reader = {filter, table, text, .error = error};
    filter->text = string_copy(text);
    if (!read_plain_words(&reader)) {
        filter->root = read_level(&reader, 0);
        check_names(&reader);
        if (*reader.at)
            COMPLAIN(&reader, "cannot make sense of '%s'; %s", reader.at,
                     *reader.at == '=' ? "compare with ==" : "join conditions with and, or; put words in quotes");
    }
    if (!reader.failed)
        return filter;
    filter_free(filter);
    return NULL;
}

void filter_free(Filter *filter) {
    if (!filter)
        return;
    for (size_t k = 0; k < filter->count; k++)
        free(filter->nodes[k].text);
    free(filter->text);
    free(filter);
}

static bool has_node(const Filter *filter, Kind kind, InputColumn column) {
    for (size_t k = 0; k < filter->count; k++)
        if (filter->nodes[k].kind == kind && (kind != COLUMN || filter->nodes[k].column == column))
            return true;
    return false;
}

bool filter_uses(const Filter *filter, InputColumn column) {
    return has_node(filter, COLUMN, column);
}

bool filter_uses_words(const Filter *filter) {
    return has_node(filter, QUOTED, COLUMNS);
}

bool filter_needs_model(const Filter *filter, const InputTable *table) {
    for (InputColumn column = 0; column < COLUMNS; column++)
        if (filter_uses(filter, column) && column_needs_model(table, column))
            return true;
    return false;
}

// A molecule's letters count with their case, and anywhere. Other text is matched by whole words.
static bool holds_words(const Dataset *data, size_t position, const char *words) {
    const char *own = corpus_text(data, position);
    Phrase caption = own ? (Phrase){""} : session_caption(data, position);
    const char *text = own ? own : caption.text;
    if (data->kind == DATA_MOLECULES || !*words)
        return strstr(text, words) != NULL;
    size_t length = strlen(words);
    bool whole = data->kind != DATA_CHARACTERS;
    for (const char *at = text; *at; at++)
        if (strncasecmp(at, words, length) == 0 &&
            !(whole && at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)*at)) &&
            !(whole && isalnum((unsigned char)at[length]) && isalnum((unsigned char)at[length - 1])))
            return true;
    return false;
}

static bool is_true(double value) {
    return value != 0 && !isnan(value);
}

static double evaluate(const Node *node, const InputTable *table, size_t position) {
    if (node->kind >= NUMBER)
        return node->kind == NUMBER   ? node->number
               : node->kind == COLUMN ? input_value(table, node->column, position)
                                      : holds_words(table->data, position, node->text);
    double a = evaluate(node->left, table, position), b = node->right ? evaluate(node->right, table, position) : 0;
    if (node->kind == OR && (is_true(a) || is_true(b)))
        return 1;
    if (node->kind == AND && (a == 0 || b == 0))
        return 0;
    if (isnan(a) || isnan(b))
        return NAN;
    const double results[] = {0,     1,     a <= b, a >= b, a == b, a != b, a<b, a> b,
                              a + b, a - b, a * b,  a / b,  a == 0, fabs(a)};
    return results[node->kind];
}

// NOLINTEND(misc-no-recursion)

size_t *filter_select(const Filter *filter, InputTable *table, Workers workers, size_t *count, Error *error) {
    if (filter_needs_model(filter, table) && !input_table_fill(table, workers, error))
        return NULL;
    size_t total = table->data->count, *positions = NEW(size_t, total), position = 0;
    *count = 0;
    progress_begin(workers.progress, "filtering", total);
    for (; position < total && !progress_cancelled(workers.progress); position++) {
        if (is_true(evaluate(filter->root, table, position)))
            positions[(*count)++] = position;
        if ((position + 1) % INPUTS_AT_ONCE == 0)
            progress_advance(workers.progress, INPUTS_AT_ONCE);
    }
    if (position == total && *count)
        return positions;
    free(positions);
    if (position < total)
        FAIL(error, "cancelled after %zu of %zu inputs", position, total);
    else
        FAIL(error, "'%s' leaves 0 of %s", filter->text, counted(total, "input").text);
    return NULL;
}

Strings filter_words(const InputTable *table) {
    enum { MOST_CLASSES = 200 };
    Strings words = column_names(table), keywords = strings_split("and|or|not|abs", '|');
    strings_add_all(&words, &keywords);
    strings_free(&keywords);
    if (table->task->classes <= MOST_CLASSES)
        strings_add_all(&words, &table->task->class_names);
    return words;
}

size_t *select_where(const Engine *engine, const Task *task, const Dataset *data, const char *text, Workers workers,
                     size_t *count, Error *error) {
    InputTable *table = input_table_new(engine, task, data, true);
    Filter *filter = filter_read(text, table, error);
    table->reads_out = filter && filter_uses(filter, COLUMN_DECIDED);
    bool ok = filter && (engine || !filter_needs_model(filter, table) ||
                         FAIL_USAGE(error, "a new model has no answers yet; choose by input, label, length or words"));
    size_t *positions = ok ? filter_select(filter, table, workers, count, error) : NULL;
    filter_free(filter);
    input_table_release(table);
    return positions;
}

bool session_apply_where(Session **session, Progress *progress, Error *error) {
    Session *whole = *session;
    const char *text = whole ? argument(&whole->setup.options, "where") : NULL;
    if (!text)
        return true;
    if (!whole->data)
        return FAIL_USAGE(error, "--where chooses among the inputs of DATA, and none was given");
    Workers workers = {argument_size(&whole->setup.options, "threads", processor_count()), progress};
    size_t count, *positions = select_where(whole->engine, &whole->task, whole->data, text, workers, &count, error);
    if (!positions)
        return FAIL_WITHIN(error, "--where");
    *session = session_subset(whole, positions, count);
    session_release(whole);
    free(positions);
    return true;
}
