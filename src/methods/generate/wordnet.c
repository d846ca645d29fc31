// The files are laid out in wndb(5). An index has a sorted line a word, ending in the offsets of its senses in the data
// file, commonest first.
#include "methods/generate/wordnet.h"

#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { NOUN, VERB, ADJECTIVE, ADVERB, PARTS };
enum { SENSES_USED = 3, SHORTEST_WORD = 3, LONGEST_LINE = 1 << 15, LONGEST_WORD = 48 };

struct WordNet {
    Blob *index[PARTS], *data[PARTS];
};

// WordNet lacks the usual senses of these, and would make "can" a tin.
static const char FUNCTION_WORDS[] = " all and any are been being but can did does down even had has have her his how"
                                     " its may might more most must nor not off one out over own she than that the"
                                     " then there was were who why will ";

// A regular inflection turns `ending` into `suffix`. Those of one `form` mean the same.
static const struct {
    int part;
    char form;
    const char *ending, *suffix;
} INFLECTIONS[] = {
    {NOUN, 's', "", "s"},   {NOUN, 's', "y", "ies"}, {NOUN, 's', "s", "ses"}, {NOUN, 's', "h", "hes"},
    {VERB, 'z', "", "s"},   {VERB, 'z', "y", "ies"}, {VERB, 'z', "s", "ses"}, {VERB, 'z', "h", "hes"},
    {VERB, 'd', "e", "ed"}, {VERB, 'd', "y", "ied"}, {VERB, 'd', "", "ed"},   {VERB, 'g', "e", "ing"},
    {VERB, 'g', "", "ing"},
};

WordNet *wordnet_open(const char *folder, Error *error) {
    static const char *const names[PARTS] = {"noun", "verb", "adj", "adv"};
    WordNet *wordnet = NEW(WordNet, 1);
    for (int part = 0; part < PARTS; part++) {
        char *index = string_format("%s/index.%s", folder, names[part]);
        char *data = string_format("%s/data.%s", folder, names[part]);
        wordnet->index[part] = blob_open(index, error);
        wordnet->data[part] = wordnet->index[part] ? blob_open(data, error) : NULL;
        free(index);
        free(data);
        if (!wordnet->data[part]) {
            wordnet_free(wordnet);
            return NULL;
        }
    }
    return wordnet;
}

void wordnet_free(WordNet *wordnet) {
    for (int part = 0; wordnet && part < PARTS; part++) {
        blob_release(wordnet->index[part]);
        blob_release(wordnet->data[part]);
    }
    free(wordnet);
}

// The fields of the line at this offset, without its gloss. None past the end of the file.
static Strings fields_at(const Blob *file, size_t offset) {
    Text line = {0};
    size_t end = offset;
    while (end < file->size && end - offset < LONGEST_LINE && file->bytes[end] != '\n' && file->bytes[end] != '|')
        end++;
    if (end > offset)
        text_add_bytes(&line, file->bytes + offset, end - offset);
    char *taken = text_take(&line);
    Strings fields = strings_split(string_trim(taken), ' ');
    free(taken);
    return fields;
}

static size_t number_in(const Strings *fields, size_t index, int base) {
    return index < fields->count ? strtoul(fields->items[index], NULL, base) : 0;
}

// The offset of a word's line, or NOT_FOUND. The licence at the top is indented, so it sorts first.
static size_t find_line(const Blob *index, const char *word) {
    Phrase key = phrase("%s ", word);
    size_t low = 0, high = index->size, length = strlen(key.text);
    while (low < high) {
        size_t middle = low + (high - low) / 2, line = middle;
        while (line > low && index->bytes[line - 1] != '\n')
            line--;
        int order = memcmp(index->bytes + line, key.text, MIN(length, index->size - line));
        if (order == 0)
            return line;
        const uint8_t *end = memchr(index->bytes + middle, '\n', index->size - middle);
        if (order > 0 || !end)
            high = line;
        else
            low = (size_t)(end - index->bytes) + 1;
    }
    return NOT_FOUND;
}

typedef struct {
    size_t offsets[SENSES_USED], count;
    size_t attested; // how many of all its senses were met in WordNet's tagged texts
} Senses;

// The attested senses, or the first if none is. A line: word, part, senses, ..., attested, then the offsets.
static Senses senses_of(const WordNet *wordnet, int part, const char *word) {
    Senses senses = {0};
    Strings fields = fields_at(wordnet->index[part], find_line(wordnet->index[part], word));
    size_t count = number_in(&fields, 2, 10);
    if (count && count < fields.count) {
        senses.attested = number_in(&fields, fields.count - count - 1, 10);
        senses.count = CLAMP(senses.attested, 1, MIN(count, SENSES_USED));
        for (size_t k = 0; k < senses.count; k++)
            senses.offsets[k] = number_in(&fields, fields.count - count + k, 10);
    }
    strings_free(&fields);
    return senses;
}

// A line: offset, file, part, the number of words in hex, then each word and a digit. Names, and senses with a usage
// note (slang, slurs, trade names), are left out. `word`, unless NULL, must be among them as it is spelled.
static void add_sense(Strings *found, const Blob *data, size_t offset, const char *word) {
    Strings fields = fields_at(data, offset), words = {0};
    for (size_t k = 0; k < number_in(&fields, 3, 16) && 4 + 2 * k < fields.count; k++) {
        const char *written = fields.items[4 + 2 * k];
        if (*written >= 'a' && *written <= 'z')
            strings_add(&words, "%.*s", (int)strcspn(written, "("), written);
    }
    if (strings_find(&fields, ";u") == NOT_FOUND && (!word || strings_find(&words, word) != NOT_FOUND))
        strings_add_all(found, &words);
    strings_free(&fields);
    strings_free(&words);
}

// A plain adjective such as "good" stands alone in its sense, and points with & to those that are like it.
static void add_similar(Strings *found, const Blob *data, size_t offset) {
    Strings fields = fields_at(data, offset);
    for (size_t k = 0; k < fields.count; k++)
        if (string_equal(fields.items[k], "&"))
            add_sense(found, data, number_in(&fields, k + 1, 10), NULL);
    strings_free(&fields);
}

// In the part of speech that has most attested senses; adjectives win a tie.
static void add_uninflected(Strings *found, const WordNet *wordnet, const char *word) {
    static const int preferred[PARTS] = {ADJECTIVE, ADVERB, NOUN, VERB};
    Senses best = {0};
    int part = NOUN;
    for (int k = 0; k < PARTS; k++) {
        Senses senses = senses_of(wordnet, preferred[k], word);
        if (senses.count && (!best.count || senses.attested > best.attested)) {
            best = senses;
            part = preferred[k];
        }
    }
    for (size_t k = 0; k < best.count; k++)
        add_sense(found, wordnet->data[part], best.offsets[k], word);
    if (part == ADJECTIVE)
        add_similar(found, wordnet->data[part], best.offsets[0]);
}

static Phrase with_end(const char *word, const char *old, const char *new) {
    return phrase("%.*s%s", (int)(strlen(word) - strlen(old)), word, new);
}

// "films" gives "movies", by way of "film" and "movie".
static void add_inflected(Strings *found, const WordNet *wordnet, const char *word, size_t rule) {
    Phrase stem = with_end(word, INFLECTIONS[rule].suffix, INFLECTIONS[rule].ending);
    Senses senses = senses_of(wordnet, INFLECTIONS[rule].part, stem.text);
    Strings stems = {0};
    for (size_t k = 0; strlen(stem.text) >= SHORTEST_WORD && k < senses.count; k++)
        add_sense(&stems, wordnet->data[INFLECTIONS[rule].part], senses.offsets[k], stem.text);
    for (size_t k = 0; k < stems.count; k++)
        for (size_t way = 0; way < COUNT_OF(INFLECTIONS); way++)
            if (INFLECTIONS[way].form == INFLECTIONS[rule].form && string_ends(stems.items[k], INFLECTIONS[way].ending))
                strings_add(found, "%s",
                            with_end(stems.items[k], INFLECTIONS[way].ending, INFLECTIONS[way].suffix).text);
    strings_free(&stems);
}

Strings wordnet_synonyms(const WordNet *wordnet, const char *word) {
    Strings found = {0};
    if (strlen(word) < SHORTEST_WORD || strlen(word) > LONGEST_WORD ||
        strstr(FUNCTION_WORDS, phrase(" %s ", word).text))
        return found;
    add_uninflected(&found, wordnet, word);
    for (size_t rule = 0; !found.count && rule < COUNT_OF(INFLECTIONS); rule++)
        if (string_ends(word, INFLECTIONS[rule].suffix))
            add_inflected(&found, wordnet, word, rule);
    return found;
}
