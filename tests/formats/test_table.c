// Tables as people save them, and dates as people spell them.
#include "rnnscope/base/json.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/datetime.h"
#include "rnnscope/formats/table.h"
#include "rnnscope/formats/text_file.h"
#include "tests/support/support.h"

#include <csv.h>

static Table *opened(const char *text) {
    Error error;
    Table *table = table_open(scratch_text("table", text), &error);
    REQUIRE_OK(table, error);
    return table;
}

static double number_in(const Table *table, size_t row, const char *name) {
    Error error;
    size_t column;
    double value;
    REQUIRE_OK(table_find_column(table, name, &column, &error) && table_number(table, row, column, &value, &error),
               error);
    return value;
}

TEST(reads_the_same_values_from_every_spelling) {
    static const char *const files[] = {
        "t,load\n1,1234.5\n2,-2\n",
        "\xef\xbb\xbft, Load \r\n1,1234.5\r\n\r\n2,-2\r\n",
        "t\tload\r1\t1234.5\r2\t\u22122",
        "t;load;;\n1;1.234,5;;\n2;-2;;\n;;;\n",
        "sep=;\nt;load\n1;1234,5\n2;-2\n",
        "t|load\n1|1 234.5\n2|-2\n",
        "t,load\n1,\"1,234.5\"\n2,-2\nTotal,1232.5\n",
        "Station 4,,\nExported by me,,\n\nt,load,temp \xb0\x43\n[s],[kW],-\n1,1234.5,3\n# checked\n2,-2,4\n",
        "Station,North\nt,load\n1,1234.5\nt,load\n2,-2\n",
        ",load\n0,1234.5\n1,-2\n",
        "\"t\",\"load\"\n\"1\",5,1234.5\n\"2\",6,-2\n",
        "# t load\n1   1.2345e3\n2  -2\n",
        "load\n1234,5\n-2,0\n",
        "note,load\n\"two\nlines, \"\"quoted\"\"\",1234.5\n,-2\n",
        "note\tload\n\"open quote\t1234.5\nsaid \"no\"\t-2\n",
        "{\"t\": 1, \"load\": 1234.5}\n// note\n{\"load\": -2, \"note\": \"}\"}\n",
        "[\n {\"load\": 1234.5},\n {\"load\": \"-2\"}\n]\n",
    };
    for (size_t k = 0; k < COUNT_OF(files); k++) {
        Table *table = opened(files[k]);
        if (table->rows != 2 || number_in(table, 0, "load") != 1234.5 || number_in(table, 1, " LOAD") != -2)
            test_fail(__FILE__, __LINE__, "misread %s", files[k]);
        table_free(table);
    }
}

TEST(tells_a_header_from_data) {
    static const struct {
        const char *text;
        size_t names, rows, columns;
    } cases[] = {
        {"1,2\n3,4\n", 0, 2, 2},
        {"0,1\n0.5,4\n", 2, 1, 2},
        {"1,2,\n3,4,5\n6,7,8\n", 0, 3, 3},
        {"# molecules\nC#N,23.79\nCCO,20.23\n", 0, 2, 2},
        {"text,label\ngood,pos\nbad,neg\n", 2, 2, 2},
        {"good,pos\nbad,neg\nfine,pos\n", 0, 3, 2},
        {"text,label\ngood,\nbad,0\nfine,1\n", 2, 3, 2},
        {"text\nwell, no\nyes\nmaybe so\n", 1, 3, 1},
        {"value\nNaN\n1\n2\n", 1, 3, 1},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Table *table = opened(cases[k].text);
        if (table->header.count != cases[k].names || table->rows != cases[k].rows || table->columns != cases[k].columns)
            test_fail(__FILE__, __LINE__, "misread %s", cases[k].text);
        table_free(table);
    }
}

TEST(names_the_line_and_the_column_of_a_bad_cell) {
    static const char *const cases[][2] = {
        {"a,b\n\"x\ny\",1\n\nz,\nw,2\n", "line 5, column b: is empty"},
        {"a,b\n1,2\n2,n/a\n", "line 3, column b: 'n/a' is not a number"},
        {"a;b\n1;2\n2;1.234\n", "may have decimals or thousands"},
        {"a\tb\n1\t2\n2\t1,234\n", "may have decimals or thousands"},
        {"a;b\n1;2,5\n2;1.5\n3;4,5\n", "another decimal mark"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Table *table = opened(cases[k][0]);
        Error error;
        double value;
        REQUIRE(!table_number(table, 1, 1, &value, &error));
        REQUIRE_CONTAINS(error.message, cases[k][1]);
        table_free(table);
    }
    Error error;
    REQUIRE(!table_open(scratch_text("table", "a,b\n1,2\n\"x,3\n4,5\n"), &error));
    REQUIRE_CONTAINS(error.message, "line 3 has a quote");
}

TEST(a_bad_number_in_the_first_row_keeps_the_header) {
    static const char *const cases[][2] = {
        {"smiles,area\nCCO,2O.23\nC#N,23.79\nCC,0\n", "line 2, column area: '2O.23' is not a number"},
        {"smiles,area\nCCO,oops\nC#N,23.79\nCC,0\n", "line 2, column area: 'oops' is not a number"},
        {"Molecules\nsmiles,area\nCCO,<5\nC#N,23.79\nCC,0\n", "line 3, column area: '<5' is not a number"},
        {"smiles,area,mass\nCCO,oops,46\nC#N,23.79,27\nCC,0,30\n", "line 2, column area: 'oops' is not a number"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Table *table = opened(cases[k][0]);
        Error error;
        double value;
        REQUIRE(table->rows == 3 && !table_number(table, 0, 1, &value, &error));
        REQUIRE_CONTAINS(error.message, cases[k][1]);
        table_free(table);
    }
}

TEST(a_title_as_wide_as_a_table_of_text_is_not_its_header) {
    static const char *const titles[] = {"Source,lab\n\n", "Source:,lab\n", "Source,lab\nOwner,me\n"};
    for (size_t k = 0; k < COUNT_OF(titles); k++) {
        Table *table = opened(kept(string_format("%ssmiles,area\nCCO,20.23\nC#N,23.79\nCC,0\n", titles[k])));
        REQUIRE(table->rows == 3 && number_in(table, 0, "area") == 20.23);
        table_free(table);
    }
}

TEST(a_total_below_texts_is_left_out_and_said) {
    static const struct {
        const char *last;
        bool is_total;
    } cases[] = {{"Total,44.02", true},
                 {"TOTALS:,44.02", true},
                 {"Mean,22.01", true},
                 {"Total rubbish,0", false},
                 {"summer,1", false}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Table *table = opened(kept(string_format("smiles,area\nCCO,20.23\nC#N,23.79\n%s\n", cases[k].last)));
        REQUIRE(table->rows == (cases[k].is_total ? 2 : 3) && table->assumptions.count == cases[k].is_total);
        if (cases[k].is_total)
            REQUIRE_CONTAINS(table->assumptions.items[0], "totals or notes below the data, at line 4");
        table_free(table);
    }
}

#define BYTES(literal) literal, sizeof(literal) - 1

// The bytes are those of Python's str.encode, but for 0x81, which Windows-1252 leaves undefined.
TEST(decodes_windows_text) {
    static const struct {
        const char *bytes;
        size_t size;
        const char *text;
        bool is_guess;
    } cases[] = {{BYTES("\xef\xbb\xbfé\r\n"), "é\n"},
                 {BYTES("\xff\xfe\xe9\0\r\0\n\0"), "é\n"},
                 {BYTES("\xfe\xff\xd8\x3d\xde\x01\0\r"), "😁\n"},
                 {BYTES("\xe9\0\n\0"), "é\n", true},
                 {BYTES("\0\xe9\0\n"), "é\n", true},
                 {BYTES("\xe9\x80\r\n\x81\x1a"), "é€\n\xc2\x81", true}};
    Error error;
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Strings assumptions = {0};
        char *text = text_file_read(scratch_file("text", cases[k].bytes, cases[k].size), &assumptions, &error);
        REQUIRE(string_equal(kept(text), cases[k].text) && assumptions.count == cases[k].is_guess);
        strings_free(&assumptions);
    }
    REQUIRE(!text_file_read(scratch_file("text", BYTES("\xff\xfez\0\x3d\xd8")), NULL, &error));
    REQUIRE_CONTAINS(error.message, "not valid UTF-16LE at byte 4");
    REQUIRE(!text_file_read(scratch_file("text", BYTES("\xef\xbb\xbfz\xe9z")), NULL, &error));
    REQUIRE_CONTAINS(error.message, "not valid UTF-8 at byte 4");
}

TEST(a_nul_byte_is_refused_by_its_line) {
    Error error;
    REQUIRE(!table_open(scratch_file("table", "a,b\n1,2\n3,\0\n", 12), &error));
    REQUIRE_CONTAINS(error.message, "NUL byte out of line 3");
}

TEST(reads_dates_in_their_usual_spellings) {
    static const char *const spellings[] = {"2024-03-05T14:00", "2024-03-05 14:00:00.000Z", "2024/3/5 14:00",
                                            "20240305T1400",    "05.03.2024 14:00",         "3/5/24 2:00 PM",
                                            "5-Mar-2024 14:00", "Tue, March 5, 2024 14:00", "2024-03-05T15:30+01:30"};
    DateTime datetime;
    for (size_t k = 0; k < COUNT_OF(spellings); k++) {
        REQUIRE(datetime_parse(spellings[k], false, &datetime));
        REQUIRE_NEAR(datetime.clock - datetime.zone, 1709647200, 0); // date -u -d '2024-03-05 14:00' +%s
    }
    REQUIRE(!datetime_parse("2023-02-29", true, &datetime) && !datetime_parse("12.5", true, &datetime));
}

static const char *random_text(Random *random) {
    static const char *const pieces[] = {"a", "b c", "\"", ",", "\n", "\\", "é", "😁", "}", "\x01", "/"};
    Text text = {0};
    text_add(&text, "x");
    for (size_t k = random_below(random, 5); k; k--)
        text_add(&text, "%s", pieces[random_below(random, COUNT_OF(pieces))]);
    text_add(&text, "y");
    return kept(text_take(&text));
}

// cJSON writes the JSON and libcsv the CSV. Rows are wider than the distance between a row's anchors.
TEST(gives_back_the_cells_that_were_written) {
    enum { ROWS = 5, MOST_COLUMNS = 20 };
    for (uint64_t seed = 0; seed < 200; seed++) {
        Random random = random_stream(seed, 0);
        size_t columns = 2 + seed % (MOST_COLUMNS - 1);
        const char *cells[ROWS][MOST_COLUMNS];
        Text files[2] = {0};
        for (size_t column = 0; column < columns; column++)
            text_add(&files[0], "c%zu%c", column, column + 1 < columns ? ',' : '\n');
        for (size_t row = 0; row < ROWS; row++) {
            cJSON *object = cJSON_CreateObject();
            for (size_t column = 0; column < columns; column++) {
                const char *cell = cells[row][column] = column ? random_text(&random) : "1.5";
                char quoted[64];
                int length = (int)csv_write(quoted, sizeof quoted, cell, strlen(cell));
                text_add(&files[0], "%.*s%c", length, quoted, column + 1 < columns ? ',' : '\n');
                cJSON_AddStringToObject(object, phrase("c%zu", column).text, cell);
            }
            text_add(&files[1], "%s\n", kept(seed % 2 ? cJSON_Print(object) : cJSON_PrintUnformatted(object)));
            cJSON_Delete(object);
        }
        for (size_t k = 0; k < COUNT_OF(files); k++) {
            Table *table = opened(files[k].bytes);
            REQUIRE(table->rows == ROWS && table->columns == columns);
            for (size_t at = 0; at < ROWS * columns; at++)
                REQUIRE(string_equal(table_cell(table, at / columns, at % columns), cells[at / columns][at % columns]));
            table_free(table);
            text_free(&files[k]);
        }
    }
}

// The cells are those of Python's csv module, given the separator.
TEST(another_separator_inside_a_text_is_text) {
    static const char *const cases[][2] = {
        {"text,n\na| b,1\n\"c, d\",2\ne,3\n", "a| b"},
        {"text,n\na; b,1\n\"c, d\",2\ne,3\n", "a; b"},
        {"text,n\na|b,1\nc|d,2\ne|f,3\n", "a|b"},
        {"text,n\n\"a;b\",1\n\"c;d\",2\n\"e;f\",3\n", "a;b"},
        {"text;n\n\"a\tb\";1\n\"c\td\";2\n\"e\tf\";3\n", "a\tb"},
        {"n;text\n1;\"a\tb\"\n2;\"c\td\"\n3;\"e\tf\"\n", "a\tb"},
        {"text\tn\na, \"b\"\t1\nc, d\t2\ne, f\t3\n", "a, \"b\""},
        {"text,n\n\"  a \",1\nb,2\nc,3\n", "  a "},
        {"text,n\n a\u00a0,\"1\"\nb,2\nc,3\n", " a\u00a0"},
        {"{\"text\": \" a\\t\", \"n\": 1}\n{\"n\": 2}\n{\"n\": 3}\n", " a\t"},
        {"n, text\n1, a\n2, \"b, c\"\n3, d\n", "a"}, // with skipinitialspace
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Table *table = opened(cases[k][0]);
        size_t column;
        Error error;
        REQUIRE_OK(table_find_column(table, "text", &column, &error), error);
        REQUIRE(table->rows == 3 && number_in(table, 2, "n") == 3);
        assert_string_equal(table_text(table, 0, column), cases[k][1]);
        table_free(table);
    }
}

TEST(names_binary_formats_that_it_does_not_read) {
    Error error;
    REQUIRE(!table_open(scratch_file("table", BYTES("PAR1\x15\0\0\0PAR1")), &error));
    REQUIRE_CONTAINS(error.message, "a Parquet file");
    REQUIRE(!table_open(scratch_file("table", BYTES("\x80\x04\x95\x01\0\0")), &error));
    REQUIRE_CONTAINS(error.message, "a pickle");
    table_free(opened("PAR1,PAR2\n1,2\n"));
}

TEST(reads_json_values_as_they_are_written) {
    static const char *const cases[][2] = {{"\"\\u00e9\\ud83d\\ude01\\/\"", "é😁/"},
                                           {"-1.50E+3", "-1.50E+3"},
                                           {"null", ""},
                                           {"NaN", ""},
                                           {"-Infinity", ""},
                                           {"true", "true"},
                                           {"[1, {\"b\": \"] \\u00e9\\\"\"}, []]", "[1,{\"b\":\"] é\\\"\"},[]]"},
                                           {"\"a\\u0000b\"", "a"},
                                           {"\"\\u00g9\""},
                                           {"\"\\ud83d\""},
                                           {"\"\\ude01\""},
                                           {"\"\\x\""},
                                           {"[1,]"},
                                           {"[1}"},
                                           {"{\"b\"}"},
                                           {"1 2"},
                                           {"1e"},
                                           {"-"},
                                           {"nul"},
                                           {"1,"},
                                           {""}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Error error;
        Table *table = table_open(scratch_text("table", phrase("{}\n{\"a\": %s}", cases[k][0]).text), &error);
        if (cases[k][1] ? !table || !string_equal(table_cell(table, 1, 0), cases[k][1])
                        : table || !strstr(error.message, "line 2 does not start a valid JSON object"))
            test_fail(__FILE__, __LINE__, "misread %s", cases[k][0]);
        table_free(table);
    }
}

// A peek ends at 16 MB, here inside a quoted cell.
TEST(a_long_table_is_whole_to_its_last_row) {
    enum { ROWS = 4000, LENGTH = 2500 };
    char *half = memset(NEW(char, LENGTH + 1), 'a', LENGTH);
    for (int json = 0; json < 2; json++) {
        Text text = {0};
        text_add(&text, "%s", json ? "" : "n,text\n");
        for (int row = 0; row < ROWS; row++)
            text_add(&text, json ? "{\"n\": %d,\n\"text\": \"%s\\n%s\"}\n" : "%d,\"%s\n%s\"\n", row, half, half);
        Error error;
        Table *table = opened(text.bytes), *start = table_peek(scratch_path("table"), &error);
        REQUIRE_OK(start, error);
        REQUIRE(start->columns == 2 && start->rows > ROWS / 2 && start->rows < ROWS && table->rows == ROWS);
        for (size_t row = 0; row < ROWS; row++)
            REQUIRE(number_in(table, row, "n") == (double)row && strlen(table_cell(table, row, 1)) == 2 * LENGTH + 1 &&
                    table_line(table, row) == 2 * row + 2 - (size_t)json);
        table_free(table);
        table_free(start);
        text_free(&text);
    }
    free(half);
}

TEST(opens_or_refuses_any_text) {
    static const char *const pieces[] = {",",   ",", ";", "\t", "\n", "\n", "\r",   "\"",    "1",
                                         "2.5", "a", " ", "#",  "{",  "}",  "\xe9", "1/2/24"};
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Random random = random_stream(seed, 0);
        Text text = {0};
        for (size_t k = 0; k <= seed % 40; k++)
            text_add(&text, "%s", pieces[random_below(&random, COUNT_OF(pieces))]);
        Error error;
        Table *table = table_open(scratch_text("table", text.bytes), &error);
        double value;
        for (size_t k = 0; table && k < table->rows * table->columns; k++)
            REQUIRE(table_number(table, k / table->columns, k % table->columns, &value, &error) ||
                    strstr(error.message, "line"));
        table_free(table);
        text_free(&text);
    }
}

TEST(a_failed_formula_is_a_bad_cell_and_no_comment) {
    static const struct {
        const char *text, *says;
        size_t row;
    } cases[] = {
        {"#DIV/0!,2\n3,4\n5,6\n", "line 1, column 0: '#DIV/0!' is not a number", 0},
        {"price\n#NAME?\n3\n5\n", "line 2, column price: '#NAME?' is not a number", 0},
        {"a,b\n1,2\n#WERT!,4\n#TODO check!\n5,6\n", "line 3, column a: '#WERT!' is not a number", 1},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Table *table = opened(cases[k].text);
        Error error;
        double value;
        REQUIRE(table->rows == 3 && !table_number(table, cases[k].row, 0, &value, &error));
        REQUIRE_CONTAINS(error.message, cases[k].says);
        table_free(table);
    }
}

RUN_TESTS(CASE(a_failed_formula_is_a_bad_cell_and_no_comment), CASE(reads_the_same_values_from_every_spelling),
          CASE(tells_a_header_from_data), CASE(names_the_line_and_the_column_of_a_bad_cell),
          CASE(a_bad_number_in_the_first_row_keeps_the_header),
          CASE(a_title_as_wide_as_a_table_of_text_is_not_its_header), CASE(a_total_below_texts_is_left_out_and_said),
          CASE(decodes_windows_text), CASE(a_nul_byte_is_refused_by_its_line),
          CASE(reads_dates_in_their_usual_spellings), CASE(gives_back_the_cells_that_were_written),
          CASE(reads_json_values_as_they_are_written), CASE(a_long_table_is_whole_to_its_last_row),
          CASE(opens_or_refuses_any_text), CASE(another_separator_inside_a_text_is_text),
          CASE(names_binary_formats_that_it_does_not_read))
