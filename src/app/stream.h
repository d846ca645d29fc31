// Moving past the end of a layer's steps: into the next input with carried state, or from an encoder into its decoder.
#pragma once

#include "app/workspace.h"

// The position of the input that goes on from the one under the cursor, or that this goes on from; else NOT_FOUND.
size_t workspace_neighbour(const Workspace *workspace, bool forward);
// Whether a step on from the last one leads anywhere.
bool workspace_goes_on(const Workspace *workspace);
// Moves the cursor by some steps, on into other layers and the neighbours where there are any. A poked input is not
// left, since its pokes would be lost.
bool workspace_move_steps(Workspace *workspace, size_t by, bool forward, Error *error);
// As workspace_set_input on DATA. An input that the state has yet to reach is gone to by a job.
bool workspace_go_to_input(Workspace *workspace, size_t position, Error *error);
