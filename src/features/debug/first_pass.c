#include "features/debug/first_pass.h"

#include <signal.h>

static void *carry_to_the_end(void *argument) {
    FirstPass *pass = argument;
    carried_prepare(pass->data, pass->data->count, &pass->progress, false);
    return NULL;
}

void first_pass_start(FirstPass *pass, const Workspace *workspace) {
    const Dataset *data = workspace->session ? workspace->session->data : NULL;
    if (pass->data || !data || !dataset_is_stream(data) || workspace->program.unwatched)
        return;
    // Signals belong to the explorer's thread, but for the one that a mapped file raises.
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pass->data = data;
    if (pthread_create(&pass->thread, NULL, carry_to_the_end, pass) != 0)
        pass->data = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void first_pass_stop(FirstPass *pass) {
    pass->progress.cancelled = true;
    if (pass->data)
        pthread_join(pass->thread, NULL);
    pass->data = NULL;
}
