// The panels that show one input being read.
#pragma once

#include "rnnscope/data/corpus.h"
#include "ui/view.h"

// One traced input and a place in it.
typedef struct {
    Explorer *explorer;
    Grid *grid;
    const Session *session;
    const Layer *layer;
    Trace *trace;
    const Trace *unpoked; // NULL without pokes
    Dataset *source;
    size_t position;
    Place cursor;
    Tokens tokens;       // none unless the input came from text
    bool no_unit;        // the view shows no unit, so the input is not tinted by one
    bool all_read;       // a picture or a series looks the same before, at and after the cursor
    Range steps, marked; // of the cursor's layer: those in sight, and the marked span
    const Trace *beside; // if not NULL, one of as many steps whose read-out is drawn on the same scale
} DrawContext;

DrawContext draw_context(Explorer *explorer, Grid *grid);
// Whether the input is drawn as tokens: ids, or text that the model gets as one-hot rows.
bool context_has_tokens(const DrawContext *context);
// The same with the cursor on another recurrent layer, at its last real step.
DrawContext context_at_layer(const DrawContext *context, size_t rnn);
// Where the steps of the cursor's layer come from: 0 for the main input, else a value such as a decoder's input.
static inline size_t context_axis(const DrawContext *context) {
    return rnn_axis(context->trace->model, context->cursor.rnn);
}
// Between the cursor's layer and the input, which a convolution or a pool may set apart. A layer with steps of its own
// has the whole input behind it.
size_t context_input_step(const DrawContext *context, size_t step);
size_t context_layer_step(const DrawContext *context, size_t input_step);
Range context_input_steps(const DrawContext *context, Range steps);
// How many of `total` the zoom leaves in sight, and at least `least`.
size_t context_zoomed(const DrawContext *context, size_t total, size_t least);
// The steps that it leaves in sight. *window is those of the last draw, and follows the cursor.
Range context_window(const DrawContext *context, Range *window, size_t least);
Shade context_shade(const DrawContext *context, Quantity quantity);
// One unit's values at every step. The caller frees them.
float *context_history(const DrawContext *context, Quantity quantity, size_t unit);

Phrase context_token(const DrawContext *context, size_t input_step);
// A token as it reads within a text: safe to draw, with a space as it is and a line break as an arrow.
Phrase token_in_text(const char *token);
// As context_token, for the steps of any axis, and for a step of the cursor's layer.
bool context_axis_has_tokens(const DrawContext *context, size_t axis);
Phrase context_step_token(const DrawContext *context, size_t step);
// The output row whose label is the truth at the cursor, or NOT_FOUND where there is none.
size_t context_labelled_row(const DrawContext *context);
Style class_style(const DrawContext *context, size_t class);

// What the input is coloured by. `steps` is NULL when it is not.
typedef struct {
    float *steps;        // one for each step of the input
    const float *values; // one for each value of the input, or NULL
    Shade step_shade, value_shade;
    Phrase label;
    bool pending; // it is being worked out
} Tint;

Tint context_tint(const DrawContext *context);
void tint_free(Tint *tint);

// Columns and rows inside its frame that the input would like, given this much room.
Rect input_wish(const DrawContext *context, Rect room);
void draw_input_panel(const DrawContext *context, Rect area);
// The rows of that panel which a text would leave blank in the area.
int rows_left_by_text(const DrawContext *context, Rect area);
// What a layer reads whose steps are not the main input's.
void draw_other_steps_panel(const DrawContext *context, Rect area, size_t rnn);
// What the cursor's layer reads, along a Map's axis of steps.
void draw_input_strip(const DrawContext *context, Rect area, Axis axis, const Tint *tint);
int input_strip_rows(const DrawContext *context, Axis axis, int most);

// The parts of those, for each kind of data. Axes count the input's steps.
void draw_picture(const DrawContext *context, Rect area, const Tint *tint);
// Returns whether it took each feature's mean off.
bool draw_features_as_heat(const DrawContext *context, Rect area, Axis axis, const Tint *tint);
void draw_series(const DrawContext *context, Rect area, const Tint *tint);
void draw_series_lines(const DrawContext *context, Rect area, Axis axis);
int token_rows(const DrawContext *context, int width);
void draw_tokens(const DrawContext *context, Rect area, const Tint *tint);
// Explains the marks on tokens that the model does not get as written.
void write_token_key(const DrawContext *context, Pen *pen);
// Their steps are the input's, or the layer's if it has steps of its own.
Phrase column_token(const DrawContext *context, size_t step);
void draw_token_columns(const DrawContext *context, Rect area, Axis axis, const Tint *tint);

// These two are for a layer with steps of its own, and `axis` counts those.
void draw_other_steps_as_heat(const DrawContext *context, Rect area, Axis axis);
size_t other_steps_width(const DrawContext *context);

// Whether the answer is a sequence with steps of its own, as a translation is.
bool writes_sequence(const DrawContext *context);
// The class of each real row of the output, or with `truth` of the labels, as text. The caller frees it.
char *whole_answer(const DrawContext *context, bool truth);
// Whether the answer forms on other steps than those of the cursor's layer.
bool answers_elsewhere(const DrawContext *context);
void draw_readout_panel(const DrawContext *context, Rect area);
// One row: the answer so far at each step.
void draw_readout_strip(const DrawContext *context, Rect area, Axis axis);
// A picture, upright, averaged down to the area.
void draw_thumbnail(Grid *grid, Rect area, const Dataset *data, size_t position);
// Any input in one row: its text, or a sparkline.
void draw_input_row(Grid *grid, Rect area, const Dataset *data, size_t position);
