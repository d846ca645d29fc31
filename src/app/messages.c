// The status line, the page over the view, and which view is up.
#include "app/workspace.h"

#include <stdlib.h>
#include <string.h>

void workspace_say(Workspace *workspace, MessageKind kind, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    free(workspace->message);
    workspace->message = text_take(&text);
    workspace->message_kind = kind;
}

void page_close(Page *page) {
    free(page->title);
    free(page->query);
    strings_free(&page->lines);
    strings_free(&page->actions);
    *page = (Page){0};
}

void workspace_dismiss_page(Workspace *workspace) {
    Page *page = &workspace->page;
    const char *action = page->selected < page->actions.count ? page->actions.items[page->selected] : "";
    const Command *command = command_find(phrase("%.*s", (int)strcspn(action, " "), action).text);
    if (!page->query && command && command->flags & PICKS_INPUT) {
        page_close(&workspace->results);
        workspace->results = *page;
        *page = (Page){0};
    }
    page_close(page);
}

void workspace_show(Workspace *workspace, const char *title, Report *report) {
    workspace_dismiss_page(workspace);
    page_take(&workspace->page, title, report);
}

void page_take(Page *page, const char *title, Report *report) {
    report_end_table(report);
    for (size_t k = 0; k < report->notes.count; k++)
        report_row(report, "%s", report->notes.items[k]);
    report_end_table(report);

    page_close(page);
    *page = (Page){string_copy(title), report->lines, report->actions};
    report->lines = report->actions = (Strings){0};
    report_free(report);
    while (page->selected < page->actions.count && !*page->actions.items[page->selected])
        page->selected++;
}

void workspace_set_view(Workspace *workspace, const char *view) {
    if (string_equal(view, workspace->view))
        return;
    char *next = string_copy(view);
    free(workspace->earlier_view);
    workspace->earlier_view = workspace->view;
    workspace->view = next;
}
