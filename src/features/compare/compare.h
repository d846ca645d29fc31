// What the commands on pairs and single inputs share with the room that draws their reports.
#pragma once

#include "app/workspace.h"

// Moves the cursor to where the two runs part, if they do.
void workspace_go_to_parting(Workspace *workspace);
// Goes to Compare, with the cursor where the two part.
void workspace_show_comparison(Workspace *workspace);
// The same for this pair. `original.source` may be NULL.
bool workspace_compare(Workspace *workspace, SampleRef original, SampleRef other, Error *error);
// Another file, read as DATA is.
Dataset *session_open_beside(const Session *session, const char *path, Error *error);

bool act_compare(Workspace *workspace, const Call *call, Error *error);
bool act_shrink(Workspace *workspace, const Call *call, Error *error);
// Explains the input under the cursor as a job, then tints it by the effects and makes the partner its original.
bool act_explain(Workspace *workspace, const Call *call, Error *error);
// Of the explanation in the workspace, which must be that of the input under the cursor.
void explanation_report(const Workspace *workspace, Report *report);
