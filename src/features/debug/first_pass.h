// Carries the state along all of DATA while the user looks at its start, so that a later jump finds a state near.
#pragma once

#include "app/workspace.h"

#include <pthread.h>

// It has a thread of its own: as the workspace's background job, it would hold up the work that views wait for.
typedef struct {
    const Dataset *data; // NULL until it is started
    Progress progress;
    pthread_t thread;
} FirstPass;

// Nothing, unless DATA carries state and there is a screen.
void first_pass_start(FirstPass *pass, const Workspace *workspace);
// Before the session is released.
void first_pass_stop(FirstPass *pass);
