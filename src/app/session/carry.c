#include "app/session/carry.h"

bool setup_carries(const Setup *setup, UNUSED const Model *model) {
    return string_equal(argument(&setup->options, "state"), "carry");
}

bool session_carry_state(Session *session, Error *error) {
    return !setup_carries(&session->setup, session->model) || FAIL_USAGE(error, "state cannot be carried yet");
}
