// Theme files, the contrast of the themes that ship, and the SVG that a grid becomes.
#include "tests/support/program.h"
#include "ui/grid.h"

#include <math.h>

static const char *fixture(void) {
    return source_path("tests/fixtures/themes/version-1.json");
}

static Theme load(const char *name) {
    Theme theme;
    Error error;
    REQUIRE_OK(theme_load(&theme, name, &error), error);
    return theme;
}

TEST(a_version_1_theme_opens) {
    Theme theme = load(fixture());
    assert_int_equal(colour_rgb(theme.inks[INK_TITLE]), 0x5f87af);
    assert_int_equal(theme.inks[INK_TITLE].index, 16 + 36 * 1 + 6 * 2 + 3); // its place in xterm's cube
    assert_int_equal(theme.inks[INK_DIM].index, 250);
    assert_int_equal(colour_rgb(theme_ramp(&theme, RAMP_GATE, 0.5)), 0x006432);
    assert_int_equal(colour_rgb(theme_ramp(&theme, RAMP_SIGNED, -3)), 0x0000ff);
    assert_int_equal(theme_ramp(&theme, RAMP_SIGNED, INFINITY).index, 196);
    assert_int_equal(theme_ramp(&theme, RAMP_SIGNED, NAN).index, 16);
    assert_int_equal(colour_rgb(theme.series[4]), 0xff8700);
    assert_int_equal(colour_rgb(theme_text_on(&theme, theme.inks[INK_ACCENT])), 0x000000);
}

TEST(a_users_theme_comes_before_ours) {
    scratch_text("own/rnnscope/themes/dark.json", read_text(fixture()));
    setenv("XDG_CONFIG_HOME", scratch_path("own"), true);
    assert_int_equal(colour_rgb(load("dark").inks[INK_TITLE]), 0x5f87af);
}

TEST(a_broken_theme_names_its_file_and_the_place) {
    static const struct {
        const char *from, *to, *complaint;
    } edits[] = {
        {"theme\": 1", "theme\": 2", "upgrade rnnscope"},
        {"rnnscope-theme", "other", "no format version"},
        {"\"inks\": {", "\"inks\": {{", "line 3"},
        {"\"inks\"", "\"monochrome\": \"yes\", \"inks\"", "monochrome: needs true or false"},
        {"\"accent\"", "\"acent\"", "inks.accent: needs a colour"},
        {"#5f87af", "#5f87ag", "inks.title: needs a colour"},
        {"250", "256", "inks.dim: an index must be from 0 to 255"},
        {"\"#000000\", \"#00c864\"", "\"#000000\"", "ramps.gate: stops: needs a list of 2 to 64"},
        {"196", "-1", "ramps.signed: 256: an index"},
        {"[21, 16, 196]", "21", "ramps.signed: 256: needs a list"},
        {"[\"#00ffff\", \"#ff8700\", \"#87ff87\"]", "[]", "series: needs a list of 1 to 8"},
    };
    const char *good = read_text(fixture());
    Theme theme = load(fixture());
    Error error;
    for (size_t k = 0; k < COUNT_OF(edits); k++) {
        const char *at = strstr(good, edits[k].from);
        REQUIRE(at);
        const char *text =
            kept(string_format("%.*s%s%s", (int)(at - good), good, edits[k].to, at + strlen(edits[k].from)));
        REQUIRE(!theme_load(&theme, scratch_text("broken.json", text), &error));
        REQUIRE_CONTAINS(error.message, "broken.json");
        REQUIRE_CONTAINS(error.message, edits[k].complaint);
        assert_int_equal(colour_rgb(theme.series[0]), 0x00ffff);
    }
    REQUIRE(!theme_load(&theme, "ligth", &error));
    REQUIRE_CONTAINS(error.message, "light");
}

TEST(contrast_follows_wcag) {
    Colour white = {255, 255, 255};
    REQUIRE_NEAR(colour_contrast((Colour){0}, white), 21, 1e-9);
    REQUIRE_NEAR(colour_contrast(white, (Colour){0x76, 0x76, 0x76}), 4.54, 0.005);
    REQUIRE_NEAR(colour_contrast(white, (Colour){0, 0, 255}), 1.05 / (0.0722 + 0.05), 1e-9);
}

static void require_readable(const char *theme, Colour fore, Colour back) {
    REQUIRE(fore.index >= 16 && back.index >= 16);
    double full = colour_contrast(fore, back);
    double indexed = colour_contrast(colour_of_index(fore.index), colour_of_index(back.index));
    if (full < 4.5 || indexed < 4.5)
        test_fail(__FILE__, __LINE__, "%s: #%06x on #%06x has contrast %.2f, and %.2f in 256 colours", theme,
                  colour_rgb(fore), colour_rgb(back), full, indexed);
}

TEST(text_is_readable_in_every_theme) {
    setenv("XDG_CONFIG_HOME", scratch_path("empty"), true);
    Strings names = theme_names();
    REQUIRE(names.count >= 5);
    for (size_t k = 0; k < names.count; k++) {
        Theme theme = load(names.items[k]);
        for (Ink which = 0; which < INKS; which++) {
            if (which == INK_BACKGROUND || which == INK_BAND || which == INK_BORDER)
                continue;
            require_readable(names.items[k], theme.inks[which], theme.inks[INK_BACKGROUND]);
            require_readable(names.items[k], theme.inks[which], theme.inks[INK_BAND]);
        }
        for (int series = 0; series < SERIES_COLOURS; series++)
            require_readable(names.items[k], theme.series[series], theme.inks[INK_BACKGROUND]);
    }
    strings_free(&names);
}

static const char *exported(Grid *grid, void (*export)(const Grid *, Text *)) {
    Text text = {0};
    export(grid, &text);
    return kept(text_take(&text));
}

// The numbers are worked out from cells of 9×18 pixels.
TEST(a_small_grid_becomes_this_svg) {
    Theme theme = load(fixture());
    Grid grid = {.theme = &theme};
    grid_reset(&grid, 8, 2);
    Pen pen = pen_at(&grid, (Rect){0, 0, 8, 2}, 0);
    pen_write(&pen, with(ink(&grid, INK_TEXT), BOLD), "<&> ");
    pen_write(&pen, with(ink(&grid, INK_ACCENT), REVERSE), "a");
    grid_put(&grid, 6, 0, L'é', with(ink(&grid, INK_TEXT), UNDERLINE));
    grid_fill(&grid, (Rect){0, 1, 2, 1}, L'▄', ink(&grid, INK_GOOD));
    grid_fill(&grid, (Rect){2, 1, 3, 1}, L'─', ink(&grid, INK_BORDER));
    grid_put(&grid, 5, 1, L'⠁', ink(&grid, INK_GOOD));
    assert_string_equal(exported(&grid, grid_to_text), "<&> a é\n▄▄───⠁\n");
    assert_string_equal(
        exported(&grid, grid_to_svg),
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"72\" height=\"36\" viewBox=\"0 0 72 36\" "
        "shape-rendering=\"crispEdges\" font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" "
        "font-size=\"15\">\n"
        "<rect width=\"72\" height=\"36\" fill=\"#000000\"/>\n"
        "<path fill=\"#ffff00\" d=\"M36 0h9v18h-9z\"/>\n"
        "<path fill=\"#00ff00\" d=\"M0 27h18v9h-18zM46 19h2.5v2.5h-2.5z\"/>\n"
        "<path fill=\"#444444\" d=\"M18 26h27v1h-27z\"/>\n"
        "<text x=\"0\" y=\"14\" fill=\"#ffffff\" font-weight=\"bold\" textLength=\"27\">&lt;&amp;&gt;</text>\n"
        "<text x=\"36\" y=\"14\" fill=\"#000000\">a</text>\n"
        "<text x=\"54\" y=\"14\" fill=\"#ffffff\" text-decoration=\"underline\">é</text>\n"
        "</svg>\n");
    grid_free(&grid);
}

TEST(svg_is_well_formed_whatever_the_text) {
    Theme theme = load(fixture());
    Grid grid = {.theme = &theme};
    grid_reset(&grid, 80, 1);
    Pen pen = pen_at(&grid, (Rect){0, 0, 80, 1}, 0);
    pen_write(&pen, ink(&grid, INK_TEXT), "</text> ]]> &x; \"' \033 \xff 漢 e\u0301 \xef\xbf\xbe \xef\xbf\xbf");
    grid_put(&grid, 79, 0, 0xffff, ink(&grid, INK_TEXT));
    setenv("PICTURE", scratch_text("picture.svg", exported(&grid, grid_to_svg)), true);
    grid_free(&grid);
    // NOLINTBEGIN(cert-env33-c): fixed commands
    if (system("command -v xmllint >/dev/null") != 0)
        skip();
    assert_int_equal(system("xmllint --nonet --noout \"$PICTURE\""), 0);
    // NOLINTEND(cert-env33-c)
}

RUN_TESTS(CASE(a_version_1_theme_opens), CASE(a_users_theme_comes_before_ours),
          CASE(a_broken_theme_names_its_file_and_the_place), CASE(contrast_follows_wcag),
          CASE(text_is_readable_in_every_theme), CASE(a_small_grid_becomes_this_svg),
          CASE(svg_is_well_formed_whatever_the_text))
