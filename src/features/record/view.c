// The script that is being played back, and what the other views show of it and of a recording.
#include "features/record/record.h"
#include "rnnscope/base/memory.h"

static void draw_script(Explorer *explorer, Grid *grid, Rect area) {
    static const KeyHint ways_on[] = {{":record FILE", "keep what you do, until record off"},
                                      {":record FILE.cast", "the same as an asciicast"},
                                      {":replay FILE", "play a script back"},
                                      {0}};
    Page *script = &record_of(&explorer->workspace)->script;
    if (script->title)
        draw_list(grid, draw_panel(grid, area, script->title), script);
    else
        draw_key_hints(grid, area, "replay", "A demonstration can be kept, and played back a command at a time.",
                       ways_on);
}

static bool draw_next_command(Explorer *explorer, Grid *grid, Rect *area) {
    const Page *script = &record_of(&explorer->workspace)->script;
    if (!script->title)
        return false;
    Rect row = cut_bottom(area, 1);
    Style lit = with(ink(grid, INK_TITLE), REVERSE);
    grid_fill(grid, row, ' ', lit);
    grid_target(grid, row, (Target){"replay", -1, -1});
    Pen pen = pen_at(grid, inset(row, 1, 0), 0);
    bool ended = script->selected == script->lines.count;
    pen_write_right(&pen, lit, "  } %s", ended ? "closes it" : "runs it");
    pen_write(&pen, lit, "%zu of %zu done", script->selected, script->lines.count);
    if (!ended)
        pen_write(&pen, with(lit, BOLD), " · next: %s", script->lines.items[script->selected]);
    return false;
}

static bool write_recording_status(Explorer *explorer, Pen *pen) {
    const Recording *recording = &record_of(&explorer->workspace)->recording;
    if (!recording->path || recording->drawing)
        return false;
    pen_write(pen, ink(pen->grid, INK_BAD), "● recording ");
    pen_write_right(pen, ink(pen->grid, INK_DIM), "  :record off ends it");
    pen_write(pen, ink(pen->grid, INK_TEXT), "%s", recording->path);
    return true;
}

static const Binding keys[] = {{"}", "replay", "next command"}, {0}};

const View replay_view = {
    "replay",
    "Replay",
    0,
    "The script that is being played back. The lit command is the next to run.",
    draw_script,
    keys,
    .needs_no_model = true,
    .draw_beside = draw_next_command,
    .write_status = write_recording_status,
};
