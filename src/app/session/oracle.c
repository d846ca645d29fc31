#include "app/session/session.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

enum { INPUTS_FOR_DELTA = 256 };

bool session_oracle(const Session *session, const Settings *settings, Oracle *oracle, Error *error) {
    *oracle = (Oracle){&session->task, INFINITY, setting_number(settings, "oracle.delta")};
    if (session->task.kind == TASK_CLASSIFY || !isnan(oracle->delta))
        return true;
    const Dataset *data = profiled_data(session);
    Predictions predictions = {0};
    if (data && !predict(session->engine, inputs_spread(data, divide_up(data->count, INPUTS_FOR_DELTA)), (Workers){1},
                         &predictions, error))
        return false;
    oracle->delta =
        usual_delta(&session->task, &predictions, data, data ? divide_up(data->count, INPUTS_FOR_DELTA) : 1);
    bool finite = all_finite(predictions.values, predictions.count * predictions.shape.steps * predictions.shape.width);
    predictions_free(&predictions);
    if (!finite && !(oracle->delta > 0))
        return FAIL(error, "the outputs are not finite, so how far one must move cannot be told");
    return oracle->delta > 0 || FAIL_USAGE(error, "the outputs do not vary, so how far one must move cannot be told; "
                                                  "set oracle.delta, or give a --reference");
}

Oracle session_oracle_or_any(const Session *session, const Settings *settings) {
    Oracle oracle;
    if (!session_oracle(session, settings, &oracle, &(Error){0}))
        oracle.delta = 0;
    return oracle;
}

bool session_domain(const Session *session, const Dataset *data, Domain *domain, Strings *notes, Error *error) {
    const Dataset *other = session->reference ? session->reference : session->data;
    return domain_init(domain, session->engine, &session->task, data, other == data ? NULL : other,
                       argument(&session->setup.options, "synonyms"), notes, error);
}
