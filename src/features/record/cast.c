// The screen as an asciicast, version 2: a line of JSON for the size, then one for each change.
#include "app/job.h"
#include "features/record/record.h"
#include "rnnscope/base/memory.h"

// Between frames where there is no terminal, and so no time worth keeping.
static const double PACE_SECONDS = 1.5;

// Takes over the value.
static void add_line(Text *text, cJSON *value) {
    char *line = cJSON_PrintUnformatted(value);
    text_add(text, "%s\n", line);
    cJSON_free(line);
    cJSON_Delete(value);
}

void cast_begin(Explorer *explorer, Recording *recording) {
    cJSON *header = cJSON_CreateObject();
    cJSON_AddNumberToObject(header, "version", 2);
    cJSON_AddNumberToObject(header, "width", explorer->screen.width);
    cJSON_AddNumberToObject(header, "height", explorer->screen.height);
    cJSON_AddNumberToObject(header, "idle_time_limit", 3);
    add_line(&recording->text, header);
    recording->frame = (Grid){explorer->screen.width, explorer->screen.height};
    recording->began = clock_seconds();
}

void cast_add_frame(Explorer *explorer, Recording *recording) {
    Workspace *workspace = &explorer->workspace;
    bool live = workspace->program.wake >= 0;
    if (!live && workspace->job)
        return;
    while (!live && workspace->for_view)
        job_finish_for_view(workspace);
    while (!live && workspace->background)
        job_finish_background(workspace);
    Grid next = {0};
    Text changes = {0};
    recording->drawing = true;
    explorer_draw_into(explorer, &next, recording->frame.width, recording->frame.height);
    recording->drawing = false;
    grid_to_ansi(&next, recording->frame.glyphs ? &recording->frame : NULL, &changes);
    grid_free(&recording->frame);
    recording->frame = next;
    if (changes.length) {
        double seconds = live ? clock_seconds() - recording->began : PACE_SECONDS * (double)recording->count;
        cJSON *event = cJSON_CreateArray();
        cJSON_AddItemToArray(event, cJSON_CreateNumber(round(1000 * seconds) / 1000));
        cJSON_AddItemToArray(event, cJSON_CreateString("o"));
        cJSON_AddItemToArray(event, cJSON_CreateString(changes.bytes));
        add_line(&recording->text, event);
        recording->count++;
    }
    text_free(&changes);
}
