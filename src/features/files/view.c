// What stands on the screen from when an open file changes until it is reloaded.
#include "features/files/files.h"

static const KeyHint ways_on[] = {
    {"F5", "reload the files, and come back to the same place"},
    {"o", "open others"},
    {0},
};

static void draw_files(Explorer *explorer, Grid *grid, Rect area) {
    const Watch *watch = &explorer->workspace.watch;
    draw_key_hints(grid, area, "files",
                   watch->why_closed    ? watch->why_closed
                   : watch->changed     ? "A file has changed on disk. The views still show it as it was opened."
                   : watch->paths.count ? "No file has changed since it was opened."
                                        : "No files of yours are open.",
                   ways_on + !watch->paths.count);
}

static bool draw_notice(Explorer *explorer, Grid *grid, Rect *area) {
    const Watch *watch = &explorer->workspace.watch;
    if (watch->why_closed ? current_view(explorer) == &files_view : !watch->changed)
        return false;
    Style style = with(ink(grid, INK_WARNING), REVERSE | BOLD);
    Rect row = cut_top(area, 1);
    grid_fill(grid, row, ' ', style);
    grid_target(grid, row, (Target){"reload", -1, -1});
    Pen pen = pen_at(grid, inset(row, 1, 0), 0);
    pen_write_right(&pen, style, "  F5 reloads");
    if (watch->why_closed)
        pen_write(&pen, style, "A file changed while it was in use, and was closed.");
    else
        pen_write(&pen, style, "%s has changed on disk; this is the old one.", path_name(watch->changed));
    return false;
}

static const Binding keys[] = {
    {"F5", "reload", "reload"},
    {0},
};

const View files_view = {
    FILES_VIEW,
    "Files",
    0,
    "Whether the open files have changed on disk. Arrays are read in place, so when one is written over, everything is "
    "closed until you reload. After any other change the views go on showing what was opened.",
    draw_files,
    keys,
    .needs_no_model = true,
    .draw_beside = draw_notice,
};
