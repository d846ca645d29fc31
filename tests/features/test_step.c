// The Step view: the cell, its numbers and its clicks.
#include "features/step/panels.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"

#include <ctype.h>

static Explorer *open_hand(const char *options) {
    return open_explorer("%s %s %s", hand_model(), hand_data(), options);
}

static void click_on(Explorer *explorer, const char *text) {
    int x, y;
    find_text(explorer, text, &x, &y);
    explorer_click(explorer, x, y);
}

TEST(the_signals_are_a_key_away_and_show_a_units_arithmetic) {
    Explorer *explorer = open_hand("--classes up,down --features push");
    enter(explorer, "goto 2; unit 0");
    const char *screen = screen_text(explorer, 140, 40);
    REQUIRE_CONTAINS(screen, "0.50×2.00 + ");
    REQUIRE_CONTAINS(screen, "It kept 50% of its memory and added −2.00.");
    REQUIRE_CONTAINS(screen, "g pushed by push −2.00");
    REQUIRE_CONTAINS(screen, "true up ✓");
    REQUIRE_CONTAINS(screen, "says up from step 4");
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "Δh"));
    enter(explorer, "press d");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "f 0.50×2.00 + i 1.00×g −2.00 = −1.00");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "Δh");
    enter(explorer, "input 2");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "true down ✗ says up");
}

static const char *diagram_text(Explorer *explorer, int width, int height) {
    Grid grid = {.theme = &explorer->theme};
    grid_reset(&grid, width + 2, height);
    DrawContext context = draw_context(explorer, &grid);
    draw_diagram(&context, (Rect){1, 0, width, height});
    Text text = {0};
    grid_to_text(&grid, &text);
    grid_free(&grid);
    return kept(text_take(&text));
}

// The first number that follows `label` after spaces alone, to the digits that it is written with.
static void require_number(const char *text, const char *label, double want) {
    for (const char *at = text; (at = strstr(at, label)); at++) {
        const char *digits = at + strlen(label) + strspn(at + strlen(label), " ");
        bool negative = string_starts(digits, "−");
        digits += negative ? strlen("−") : 0;
        if (!isdigit((unsigned char)*digits))
            continue;
        REQUIRE_NEAR(strtod(digits, NULL) * (negative ? -1 : 1), want, 0.0051 * MAX(fabs(want), 1));
        return;
    }
    test_fail(__FILE__, __LINE__, "no number after '%s' in\n%s", label, text);
}

static double signal_of(const Reference *reference, Signal signal, Place at) {
    return reference_signal(reference, at.rnn, signal, at.step)[at.unit];
}

static void require_diagram(Explorer *explorer, const Reference *reference, Place at, int width, int height) {
    const Layer *layer = rnn_layer(reference->model, at.rnn);
    const char *text = diagram_text(explorer, width, height);
    Signal memory = layer_memory(layer);
    Place earlier = at;
    earlier.step += rnn_direction(reference->model, at.rnn)->reads_backwards ? 1 : SIZE_MAX;
    double before = earlier.step < workspace_steps(&explorer->workspace) ? signal_of(reference, memory, earlier) : 0,
           after = signal_of(reference, memory, at);
    require_number(text, phrase("memory %s′", signal_info(memory)->name).text, before);
    require_number(text, phrase("memory %s", signal_info(memory)->name).text, after);
    for (Signal signal = 0; signal < SIGNAL_C; signal++) {
        if (!layer_has_signal(layer, signal))
            continue;
        REQUIRE_CONTAINS(text, signal_info(signal)->title);
        require_number(strstr(text, "candidate"), phrase("%s ", signal_info(signal)->name).text,
                       signal_of(reference, signal, at));
    }
    if (layer->kind == LAYER_LSTM)
        require_number(text, "hidden h", signal_of(reference, SIGNAL_H, at));
    if (layer->kind != LAYER_RNN && width > 70) {
        double held = before * signal_of(reference, layer->kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z, at);
        require_number(text, "kept", held);
        require_number(text, "added", after - held);
    }
}

// What is drawn between the signals must lead to the next signal, by the cell's own equations.
static void require_inner_values(const Trace *trace, const Reference *reference, Place at) {
    const Layer *layer = rnn_layer(trace->model, at.rnn);
    UnitFlow flow = unit_flow(trace, at);
    if (trace_masked(trace, at.rnn, at.step))
        return;
    if (layer->kind == LAYER_RNN) {
        REQUIRE_NEAR(activation_value(layer->activation, flow.recurrent + flow.written),
                     signal_of(reference, SIGNAL_H, at), 1e-3);
    } else if (layer->kind == LAYER_LSTM) {
        REQUIRE_NEAR(flow.squashed * signal_of(reference, SIGNAL_O, at), signal_of(reference, SIGNAL_H, at), 1e-3);
    } else if (layer->reset_after) {
        const Tensor *weights = rnn_direction(trace->model, at.rnn)->weights, *kernel = &weights[WEIGHT_KERNEL];
        const double *x = reference_row(&reference->activations[rnn_source(trace->model, at.rnn)], at.step);
        size_t column = 2 * layer->units + at.unit;
        double sum = weights[WEIGHT_BIAS].values[column] + flow.passed;
        for (size_t k = 0; k < kernel->rows; k++)
            sum += x[k] * kernel->values[k * kernel->columns + column];
        REQUIRE_NEAR(activation_value(layer->activation, sum), signal_of(reference, SIGNAL_N, at), 1e-3);
    }
}

TEST(the_numbers_on_the_cell_are_those_of_the_reference) {
    size_t seen[LAYER_RNN + 1] = {0};
    for (uint64_t seed = 0; seed < 60; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        Error error;
        REQUIRE_OK(model_save(model, scratch_path("random.safetensors"), &error), error);
        Explorer *explorer = open_explorer("%s", scratch_path("random.safetensors"));
        Workspace *workspace = &explorer->workspace;
        Reference *reference = reference_of(model, workspace->trace->x, workspace->trace->steps, NULL);
        Random random = random_stream(seed, 1);
        for (int round = 0; round < 8; round++) {
            Place at = {random_below(&random, model->rnn_count)};
            at.step = random_below(&random, trace_rnn_steps(workspace->trace, at.rnn));
            at.unit = random_below(&random, rnn_layer(model, at.rnn)->units);
            workspace->state.cursor = at;
            require_diagram(explorer, reference, at, DIAGRAM_WIDTH + (int)random_below(&random, 50),
                            DIAGRAM_LEAST + (int)random_below(&random, 8));
            require_inner_values(workspace->trace, reference, at);
            seen[rnn_layer(model, at.rnn)->kind]++;
        }
        reference_free(reference);
        model_release(model);
    }
    REQUIRE(seen[LAYER_LSTM] && seen[LAYER_GRU] && seen[LAYER_RNN]);
}

TEST(the_cell_is_labelled_in_unicode_and_ascii) {
    Explorer *explorer = open_explorer("--sample latch");
    for (int ascii = 0; ascii < 2; ascii++) {
        const char *screen = screen_text(explorer, 80, 24);
        static const char *const words[] = {"forget", "input", "candidate", "output", "tanh", "(+)"};
        for (size_t k = 0; k < COUNT_OF(words); k++)
            REQUIRE_CONTAINS(strstr(screen, "memory c"), words[k]);
        REQUIRE_CONTAINS(screen, ascii ? "..(*).." : "╌(×)╌");
        enter(explorer, "set ascii on");
    }
    enter(explorer, "goto 9");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "==(*)==");
}

TEST(a_click_pokes_a_gate_or_a_wire_and_another_takes_it_back) {
    Explorer *explorer = open_hand("");
    enter(explorer, "goto 2; unit 0");
    click_on(explorer, "forget");
    REQUIRE(value_of(explorer, "c[0]") == -2 && value_of(explorer, "f[1]") == 1);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "f 0.00*");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "It dropped 100% of its memory");
    click_on(explorer, "forget");
    REQUIRE(value_of(explorer, "c[0]") == -1 && value_of(explorer, "pokes") == 0);
    click_on(explorer, "memory c′");
    REQUIRE(value_of(explorer, "at(1, c[0])") == 0 && value_of(explorer, "c[0]") == -2);
    enter(explorer, "undo");
    click_on(explorer, "┳▶");
    REQUIRE(value_of(explorer, "c[0]") == 0);
    // The gates' account would be false here.
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "A poke set its memory to 0.00");
    enter(explorer, "poke clear; poke o[0] = 0.1");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "the output gate hides it");
    enter(explorer, "poke clear; poke o = 0.1; flip o");
    REQUIRE(value_of(explorer, "o[0]") == 1);
    REQUIRE(!strstr(screen_text(explorer, 140, 40), "hides"));
    REQUIRE_CONTAINS(refuse(explorer, "flip z"), "no signal 'z'");
}

TEST(the_cell_can_be_built_up_a_part_at_a_time) {
    Explorer *explorer = open_hand("");
    enter(explorer, "set step.parts memory");
    REQUIRE(!strchr(diagram_text(explorer, 60, 12), '('));
    enter(explorer, "set step.parts candidate,input");
    const char *text = diagram_text(explorer, 60, 12);
    REQUIRE(strstr(text, "candidate") && !strstr(text, "forget") && !strstr(text, "output") && !strstr(text, "hidden"));
    REQUIRE_CONTAINS(refuse(explorer, "set step.parts input,forgot"), "no part 'forgot'");
}

static void require_tiling(Rect area, StepLayout layout) {
    const Rect panels[] = {layout.input, layout.cell, layout.gates, layout.unit, layout.readout, layout.notes};
    int covered = 0;
    for (size_t a = 0; a < COUNT_OF(panels); a++) {
        Rect one = panels[a];
        covered += one.width * one.height;
        REQUIRE(is_empty(one) || (one.x >= area.x && one.y >= area.y && one.x + one.width <= area.x + area.width &&
                                  one.y + one.height <= area.y + area.height));
        for (size_t b = 0; b < a; b++) {
            Rect other = panels[b];
            REQUIRE(MIN(one.x + one.width, other.x + other.width) <= MAX(one.x, other.x) ||
                    MIN(one.y + one.height, other.y + other.height) <= MAX(one.y, other.y));
        }
    }
    REQUIRE(covered == area.width * area.height);
}

TEST(the_layout_tiles_every_size) {
    for (int width = LEAST_WIDTH; width <= 300; width++) {
        for (int height = LEAST_HEIGHT; height <= 100; height++) {
            for (int kind = 0; kind < 16; kind++) {
                Rect area = {0, 1, width, height - 3}, room = step_input_room(area, kind & 1);
                StepLayout layout = step_layout(area, (StepNeeds){kind & 1, room.width + 2, room.height + 2,
                                                                  MAX_QUANTITIES, kind & 2, kind & 4, kind & 8});
                require_tiling(area, layout);
                REQUIRE(layout.readout.height >= 4 && layout.input.height >= 3);
                if (is_empty(layout.cell))
                    REQUIRE(layout.gates.height >= MAX_QUANTITIES + 2 && layout.unit.height >= 4 &&
                            (!(kind & 4) || width < 80));
                else
                    REQUIRE(layout.cell.width >= DIAGRAM_WIDTH + 4 && layout.cell.height > DIAGRAM_LEAST + 2);
            }
        }
    }
}

RUN_TESTS(CASE(the_signals_are_a_key_away_and_show_a_units_arithmetic),
          CASE(the_numbers_on_the_cell_are_those_of_the_reference), CASE(the_cell_is_labelled_in_unicode_and_ascii),
          CASE(a_click_pokes_a_gate_or_a_wire_and_another_takes_it_back),
          CASE(the_cell_can_be_built_up_a_part_at_a_time), CASE(the_layout_tiles_every_size))
