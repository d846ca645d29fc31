// The textbook picture of an LSTM, a GRU and a plain RNN, with one unit's values on its wires.
//
// The memory runs along the top from left to right. The gates stand in a row under it, fed from the bottom.
#include "features/step/panels.h"
#include "features/step/wiring.h"
#include "rnnscope/base/memory.h"

enum { FRAMED_HEIGHT = 10, ROOMY_WIDTH = 66, WIDEST = 88 };

typedef struct {
    const DrawContext *context;
    Grid *grid;
    UnitFlow flow;
    unsigned parts; // a bit for each Signal that is drawn
    int left, right;
    // Rows, from the top: the memory, two of operators, the boxes, what lies just under them, and what feeds them.
    int rail, upper, lower, boxes, under, feed;
    bool framed, roomy;
    bool tight; // no room for a margin inside the boxes
} Diagram;

static bool shows(const Diagram *diagram, Signal signal) {
    return diagram->parts >> signal & 1;
}

static Target flip_target(Signal signal, long step) {
    static const char *const commands[SIGNALS] = {"flip i", "flip f", "flip g", "flip o", "flip z",
                                                  "flip r", "flip n", "flip c", "flip h"};
    return (Target){commands[signal], step, -1};
}

static Wire signal_wire(const Diagram *diagram, Signal signal) {
    const DrawContext *context = diagram->context;
    return (Wire){trace_value(context->trace, (Quantity){signal}, context->cursor), signal_info(signal)->is_gate,
                  trace_is_poked(context->trace, signal, context->cursor), .target = flip_target(signal, -1)};
}

// What lies between signals cannot be poked, so a click goes to the signal that controls it.
static Wire inner_wire(float value, Signal control) {
    return (Wire){value, .target = flip_target(control, -1)};
}

// A state as the step before left it.
static Wire earlier_wire(const Diagram *diagram, Signal state) {
    const Trace *trace = diagram->context->trace;
    Place at = diagram->context->cursor;
    Wire wire = {run_signal_before(trace->run, at.rnn, state, at.step, 0)[at.unit]};
    at.step = rnn_direction(trace->model, at.rnn)->reads_backwards ? at.step + 1 : at.step - 1;
    if (at.step < trace_rnn_steps(trace, at.rnn)) {
        wire.is_poked = trace_is_poked(trace, state, at);
        wire.target = flip_target(state, (long)at.step);
    }
    return wire;
}

static const char *function_name(const Diagram *diagram, Activation activation) {
    if (activation.kind == ACTIVATION_SIGMOID)
        return diagram->grid->ascii ? "sigmoid" : "σ";
    if (activation.kind == ACTIVATION_HARD_SIGMOID)
        return diagram->grid->ascii ? "hard" : "hard σ";
    return activation_name(activation.kind);
}

typedef enum { FROM, ON_WIRE, UP_TO } Alignment;

// A wire's value, after its name if that is not empty.
static void label(const Diagram *diagram, Point at, Alignment alignment, const char *name, Wire wire) {
    Phrase number = phrase(alignment != ON_WIRE ? "%s" : *name ? "%s " : " %s ", wire_number(wire).text);
    Phrase lead = phrase(!*name ? "%s" : alignment == ON_WIRE ? " %s " : "%s ", name);
    int width = (int)(string_width(lead.text) + string_width(number.text));
    int x = alignment == FROM ? at.x : alignment == ON_WIRE ? at.x - width / 2 : at.x + 1 - width;
    Pen pen = {diagram->grid, CLAMP(x, diagram->left, diagram->right + 1 - width), at.y, diagram->right + 1};
    grid_target(diagram->grid, (Rect){pen.x, pen.y, width, 1}, wire.target);
    pen_write(&pen, ink(diagram->grid, INK_TEXT), "%s", lead.text);
    pen_write(&pen, with(wire_style(diagram->grid, wire), *name ? BOLD : 0), "%s", number.text);
}

static void arrow(const Diagram *diagram, Point at, int32_t head, Wire wire) {
    grid_put(diagram->grid, at.x, at.y, head, wire_style(diagram->grid, wire));
}

// Where a wire leaves a box.
static Point outlet(const Diagram *diagram, int x) {
    return (Point){x, diagram->boxes};
}

static int box_width(const Diagram *diagram, Signal signal) {
    int name = (int)string_width(signal_info(signal)->title);
    if (diagram->tight)
        return MAX(name + 2, 9);
    // As even or odd as the value in it, which then stands in the middle.
    bool narrow = signal == SIGNAL_I && diagram->right - diagram->left < DIAGRAM_WIDTH + 4;
    return !signal_info(signal)->is_gate ? 13 : diagram->roomy ? 12 : 10 - narrow;
}

// The box of a gate or a candidate, and its wire up and across to `end`.
static void draw_source(const Diagram *diagram, Signal signal, int x, Point end) {
    const Layer *layer = diagram->context->layer;
    const SignalInfo *info = signal_info(signal);
    Wire wire = signal_wire(diagram, signal);
    Box box = {outlet(diagram, x), box_width(diagram, signal),
               diagram->framed,    info->title,
               info->name,         function_name(diagram, info->is_gate ? layer->gate_activation : layer->activation)};
    // The wire joins a frame, but a bare name covers its end.
    if (box.framed)
        draw_box(diagram->grid, box, wire);
    DRAW_WIRE(diagram->grid, wire, box.top, {x, end.y}, end);
    if (!box.framed) {
        draw_box(diagram->grid, box, wire);
        draw_function(diagram->grid, (Point){x, diagram->feed}, box.activation);
    }
}

// From the left edge up into each of these columns. It is drawn before the boxes, which cover its ends.
static void draw_feed(const Diagram *diagram, const int *columns, const Signal *signals, size_t count,
                      const char *what) {
    bool any = false;
    for (size_t k = 0; k < count; k++) {
        if (signals && !shows(diagram, signals[k]))
            continue;
        any = true;
        DRAW_WIRE(diagram->grid, ((Wire){.is_bundle = true}), {diagram->left, diagram->feed},
                  {columns[k], diagram->feed}, {columns[k], diagram->under - 1});
    }
    Pen pen = {diagram->grid, diagram->left, diagram->feed + 1, diagram->right};
    pen_write(&pen, ink(diagram->grid, INK_DIM), "%s", any ? what : "");
}

// The memory: multiplied by `gate` at column `scaled`, and added to at column `summed`.
static void draw_rail(const Diagram *diagram, Signal gate, int scaled, int summed) {
    Signal memory = layer_memory(diagram->context->layer);
    Wire before = earlier_wire(diagram, memory), kept = inner_wire(diagram->flow.kept, gate),
         after = signal_wire(diagram, memory);
    const char *name = signal_info(memory)->name;
    int y = diagram->rail;
    DRAW_WIRE(diagram->grid, before, {diagram->left, y}, {scaled, y});
    DRAW_WIRE(diagram->grid, kept, {scaled, y}, {summed, y});
    DRAW_WIRE(diagram->grid, after, {summed, y}, {diagram->right, y});
    arrow(diagram, (Point){diagram->right, y}, L'▶', after);
    label(diagram, (Point){diagram->left, y - 1}, FROM, phrase("memory %s′", name).text, before);
    label(diagram, (Point){diagram->right, y - 1}, UP_TO, phrase("memory %s", name).text, after);
    if (shows(diagram, gate))
        label(diagram, (Point){(scaled + summed) / 2, y}, ON_WIRE, diagram->roomy ? "kept" : "", kept);
}

// What is written, from column `x` of the lower row up into the memory.
static void draw_written(const Diagram *diagram, int x, Signal control) {
    Wire written = inner_wire(diagram->flow.written, control);
    DRAW_WIRE(diagram->grid, written, {x, diagram->lower}, {x, diagram->rail});
    arrow(diagram, (Point){x, diagram->rail + 1}, L'▲', written);
    label(diagram, (Point){x + 2, diagram->rail + 1}, FROM, diagram->roomy ? "added" : "", written);
    draw_operator(diagram->grid, (Point){x, diagram->rail}, '+', written.target);
}

static void draw_product(const Diagram *diagram, Point at, Signal gate) {
    if (shows(diagram, gate))
        draw_operator(diagram->grid, at, L'×', flip_target(gate, -1));
}

// A gate that acts on the memory itself, from below.
static void draw_keeping_gate(const Diagram *diagram, Signal gate, int x) {
    draw_source(diagram, gate, x, (Point){x, diagram->rail});
    arrow(diagram, (Point){x, diagram->rail + 1}, L'▲', signal_wire(diagram, gate));
    draw_product(diagram, (Point){x, diagram->rail}, gate);
}

static void draw_lstm_output(const Diagram *diagram, int gate_x, int x) {
    Wire memory = signal_wire(diagram, SIGNAL_C), squashed = inner_wire(diagram->flow.squashed, SIGNAL_C),
         hidden = signal_wire(diagram, SIGNAL_H);

    DRAW_WIRE(diagram->grid, memory, {x, diagram->rail}, {x, diagram->upper});
    DRAW_WIRE(diagram->grid, squashed, {x, diagram->upper}, {x, diagram->lower});
    DRAW_WIRE(diagram->grid, hidden, {x, diagram->lower}, {x, diagram->feed}, {diagram->right, diagram->feed});
    draw_source(diagram, SIGNAL_O, gate_x, (Point){x, diagram->lower});
    // A long name gives way to the left, where there is room.
    const char *function = function_name(diagram, diagram->context->layer->activation);
    int reach = ((int)string_width(function) + 1) / 2;
    draw_function(diagram->grid, (Point){MIN(x, diagram->right + 1 - reach), diagram->upper}, function);
    if (diagram->lower - diagram->upper > 1)
        label(diagram, (Point){x - 2, diagram->upper + 1}, UP_TO, "", squashed);
    draw_product(diagram, (Point){x, diagram->lower}, SIGNAL_O);
    arrow(diagram, (Point){diagram->right, diagram->feed}, L'▶', hidden);
    label(diagram, (Point){diagram->right, diagram->feed + 1}, UP_TO, "hidden h", hidden);
}

static void draw_lstm(const Diagram *diagram) {
    static const Signal signals[] = {SIGNAL_F, SIGNAL_I, SIGNAL_G, SIGNAL_O};
    // The boxes stand evenly apart, and h comes down to the right of them all.
    int h = diagram->right - (diagram->roomy ? 5 : 1), spare = h - diagram->left, columns[4];
    for (int k = 0; k < 4; k++)
        spare -= box_width(diagram, signals[k]);
    for (int k = 0, x = diagram->left + diagram->roomy; k < 4; k++) {
        columns[k] = x + box_width(diagram, signals[k]) / 2;
        x += box_width(diagram, signals[k]) + (spare - diagram->roomy) / 4;
    }
    int f = columns[0], i = columns[1], g = columns[2], o = columns[3];
    draw_feed(diagram, columns, signals, 4, "input x and last h′");
    draw_rail(diagram, SIGNAL_F, f, g);
    if (shows(diagram, SIGNAL_F))
        draw_keeping_gate(diagram, SIGNAL_F, f);
    if (shows(diagram, SIGNAL_I))
        draw_source(diagram, SIGNAL_I, i, (Point){g, diagram->lower});
    if (shows(diagram, SIGNAL_G))
        draw_source(diagram, SIGNAL_G, g, (Point){g, diagram->lower});
    if (shows(diagram, SIGNAL_I) || shows(diagram, SIGNAL_G))
        draw_written(diagram, g, SIGNAL_I);
    draw_product(diagram, (Point){g, diagram->lower}, SIGNAL_I);
    if (shows(diagram, SIGNAL_O))
        draw_lstm_output(diagram, o, h);
}

// The memory is tapped at the left, scaled by the gate at column `x`, and goes round under the boxes to the candidate.
static void draw_reset(const Diagram *diagram, int x, int between, int candidate) {
    bool weighted = diagram->context->layer->reset_after;
    Wire before = earlier_wire(diagram, SIGNAL_H), passed = inner_wire(diagram->flow.passed, SIGNAL_R);
    DRAW_WIRE(diagram->grid, before, {x, diagram->rail}, {x, diagram->upper});
    DRAW_WIRE(diagram->grid, weighted ? inner_wire(diagram->flow.recurrent, SIGNAL_R) : before, {x, diagram->upper},
              {x, diagram->lower});
    DRAW_WIRE(diagram->grid, passed, {x, diagram->lower}, {between, diagram->lower}, {between, diagram->under},
              {candidate - 3, diagram->under}, {candidate - 3, diagram->under - 1});
    draw_source(diagram, SIGNAL_R, x, (Point){x, diagram->lower});
    if (weighted)
        draw_function(diagram->grid, (Point){x, diagram->upper}, "U");
    draw_product(diagram, (Point){x, diagram->lower}, SIGNAL_R);
    label(diagram, (Point){candidate - 8, diagram->under}, ON_WIRE, "", passed);
}

static void draw_gru(const Diagram *diagram) {
    static const Signal signals[] = {SIGNAL_R, SIGNAL_Z, SIGNAL_N};
    int width = diagram->right + 1 - diagram->left, pitch = (width - 4) / 3;
    int r = diagram->left + pitch / 2 - 1, z = r + pitch, n = z + pitch + 1;
    draw_feed(diagram, (int[]){r, z, n}, signals, 3, "input x and last h′");
    draw_rail(diagram, SIGNAL_Z, z, n);
    if (shows(diagram, SIGNAL_R))
        draw_reset(diagram, r, (r + z) / 2, n);
    if (shows(diagram, SIGNAL_N)) {
        draw_source(diagram, SIGNAL_N, n, (Point){n, diagram->lower});
        // The candidate gets the last state only through the reset gate.
        grid_put(diagram->grid, n + 2, diagram->under, 'x', ink(diagram->grid, INK_DIM));
    }
    if (shows(diagram, SIGNAL_Z)) {
        Wire gate = signal_wire(diagram, SIGNAL_Z), rest = gate;
        Point turn = {(z + n) / 2 - 1, diagram->lower};
        rest.value = 1 - gate.value;
        DRAW_WIRE(diagram->grid, rest, turn, {n, turn.y});
        DRAW_WIRE(diagram->grid, gate, {z, turn.y}, turn);
        draw_keeping_gate(diagram, SIGNAL_Z, z);
        draw_function(diagram->grid, turn, "1−z");
        // The reset gate's wire passes behind this one's feed.
        grid_put(diagram->grid, z, diagram->under, L'│', ink(diagram->grid, INK_DIM));
    }
    if (shows(diagram, SIGNAL_Z) || shows(diagram, SIGNAL_N))
        draw_written(diagram, n, SIGNAL_N);
    draw_product(diagram, (Point){n, diagram->lower}, SIGNAL_Z);
}

static void draw_plain_rnn(const Diagram *diagram) {
    Grid *grid = diagram->grid;
    int width = diagram->right + 1 - diagram->left, y = diagram->rail;
    int weights = diagram->left + width / 7, sum = diagram->left + width * 4 / 9,
        squash = diagram->left + width * 7 / 9;
    Wire before = earlier_wire(diagram, SIGNAL_H), after = signal_wire(diagram, SIGNAL_H);
    Wire recurrent = {diagram->flow.recurrent}, input = {diagram->flow.written},
         total = {recurrent.value + input.value};
    draw_feed(diagram, &sum, NULL, 1, "input x");
    DRAW_WIRE(grid, before, {diagram->left, y}, {weights, y});
    DRAW_WIRE(grid, recurrent, {weights, y}, {sum, y});
    DRAW_WIRE(grid, total, {sum, y}, {squash, y});
    DRAW_WIRE(grid, after, {squash, y}, {diagram->right, y});
    DRAW_WIRE(grid, input, {sum, diagram->boxes - 1}, {sum, y});
    draw_box(grid, (Box){outlet(diagram, sum), 17, diagram->framed, "input", "Wx + b", "linear"}, input);
    DRAW_WIRE(grid, input, {sum, diagram->boxes - 1}, {sum, diagram->boxes - !diagram->framed});
    arrow(diagram, (Point){sum, y + 1}, L'▲', input);
    arrow(diagram, (Point){diagram->right, y}, L'▶', after);
    draw_function(grid, (Point){weights, y}, "U");
    draw_operator(grid, (Point){sum, y}, '+', (Target){0});
    draw_function(grid, (Point){squash, y}, function_name(diagram, diagram->context->layer->activation));
    label(diagram, (Point){diagram->left, y - 1}, FROM, "memory h′", before);
    label(diagram, (Point){diagram->right, y - 1}, UP_TO, "memory h", after);
    label(diagram, (Point){(weights + sum) / 2, y}, ON_WIRE, diagram->roomy ? "Uh′" : "", recurrent);
    label(diagram, (Point){(sum + squash) / 2, y}, ON_WIRE, diagram->roomy ? "sum" : "", total);
}

bool parse_cell_parts(const char *text, unsigned *parts, Error *error) {
    Strings names = strings_split(text, ',');
    bool ok = true;
    *parts = 0;
    for (size_t k = 0; ok && k < names.count; k++) {
        const char *name = string_trim(names.items[k]);
        unsigned named = string_equal(name, "all") ? ~0U : string_equal(name, "memory") ? 1U << SIGNAL_C : 0;
        for (Signal signal = 0; signal < SIGNAL_C; signal++)
            named |= (unsigned)string_equal(name, signal_info(signal)->title) << signal;
        *parts |= named;
        ok = named || FAIL_USAGE(error,
                                 "a cell has no part '%s'; give all, or some of "
                                 "memory,candidate,input,forget,output,update,reset",
                                 name);
    }
    strings_free(&names);
    return ok;
}

void draw_diagram(const DrawContext *context, Rect area) {
    area = inset(area, MAX(area.width - WIDEST, 0) / 2, MAX(area.height - DIAGRAM_TALLEST, 0) / 2);
    Diagram diagram = {context,
                       context->grid,
                       unit_flow(context->trace, context->cursor),
                       .left = area.x,
                       .right = area.x + area.width - 1,
                       .roomy = area.width >= ROOMY_WIDTH,
                       .tight = area.width < DIAGRAM_WIDTH + 4};
    parse_cell_parts(setting(&context->explorer->workspace.state.settings, "step.parts"), &diagram.parts, &(Error){0});
    // A GRU has one row of operators less, and a wire that runs under its boxes.
    int gru = context->layer->kind == LAYER_GRU;
    diagram.framed = area.height >= FRAMED_HEIGHT + gru;
    int spare = area.height - (diagram.framed ? FRAMED_HEIGHT : DIAGRAM_LEAST - 1) - gru;
    diagram.rail = area.y + 1;
    diagram.upper = diagram.rail + 1 + (spare > 0);
    diagram.lower = diagram.upper + 1 + (spare > 1);
    diagram.boxes = diagram.lower + 1 + (spare > 2);
    diagram.under = diagram.boxes + (diagram.framed ? 4 : 2);
    diagram.feed = diagram.under + gru + (spare > 3 && !gru);
    (context->layer->kind == LAYER_LSTM ? draw_lstm : gru ? draw_gru : draw_plain_rnn)(&diagram);
    if (context->grid->ascii)
        wires_to_ascii(context->grid, area);
}
