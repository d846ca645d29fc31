// `compare` without a screen.
#include "features/compare/compare.h"

// I is of DATA, and J of --with if that is given. A test of a suite needs no I.
static bool choose_pair(const Request *request, Dataset *others, SampleRef *original, SampleRef *other, Error *error) {
    const Session *session = request->session;
    const char *given = argument(request->options, "pair");
    bool apart = others != session->data;
    Strings names = strings_split(given ? given : apart ? (others->count == 1 ? "0" : "") : "", ',');
    *original = (SampleRef){session->data};
    *other = (SampleRef){others, !apart};
    bool ok = names.count == 2 || (names.count == 1 && (apart || others->seeds)) ||
              (!names.count && !apart && others->count == 2) ||
              FAIL_USAGE(error, "say which two inputs with --pair I,J, or give DATA that holds just two");
    if (ok && names.count) {
        const char *last = names.items[names.count - 1];
        ok = apart ? (parse_size(last, &other->position) && other->position < others->count) ||
                         FAIL_USAGE(error, "%s has no input '%s'", others->path, last)
                   : session_find_input(session, last, &other->position, error);
    }
    if (ok && names.count == 2)
        ok = session_find_input(session, names.items[0], &original->position, error);
    else if (ok && others->seeds && names.count)
        *original = session_original(session, *other);
    strings_free(&names);
    return ok && (original->source ||
                  FAIL_USAGE(error, "the input that this test came from is not in DATA; give --pair I,J"));
}

bool run_compare(const Request *request, Report *report, Error *error) {
    const char *beside = argument(request->options, "with");
    Dataset *others =
        beside ? session_open_beside(request->session, beside, error) : dataset_retain(request->session->data);
    SampleRef original, other;
    Explorer *explorer =
        others && choose_pair(request, others, &original, &other, error) ? case_open(request, error) : NULL;
    Workspace *workspace = explorer ? &explorer->workspace : NULL;
    if (workspace)
        comparison_of(workspace)->workers = &request->workers;
    bool ok = workspace && compare_pair(workspace, original, other, error) &&
              (!argument(request->options, "shrink") || workspace_run_to_end(workspace, "shrink", error)) &&
              comparison_require(workspace, error) && (!request->out || case_write(explorer, request->out, error));
    if (ok)
        comparison_report(workspace, report);
    explorer_free(explorer);
    dataset_release(others);
    return ok;
}

const Option compare_options[] = {
    {"pair", OPTION_NAMES, "I,J", "the original and the other; a test of a suite needs only J"},
    {"with", OPTION_FILE, "FILE", "take J from this file"},
    {"shrink", OPTION_FLAG, NULL, "first take back every edit that the wrong answer can do without"},
    {0},
};
