// Ridge regression, against values worked by hand.
#include "rnnscope/linalg/ridge.h"
#include "tests/support/support.h"

#include <math.h>

static Error error;

// Two columns are the same z = ±1 once standardised, and the third is constant. With a penalty of 1 the equations
// for a target c·z are 2a + b = c and a + 2b = c, so each of the two gets c/3.
TEST(equal_columns_share_the_weight_whatever_their_scale) {
    enum { ROWS = 600 };
    float x[ROWS][3], y[ROWS][2];
    for (size_t row = 0; row < ROWS; row++) {
        float z = row < ROWS / 2 ? 1 : -1;
        memcpy(x[row], (float[]){50 + 1000 * z, 4000 * z, 7}, sizeof x[row]);
        memcpy(y[row], (float[]){10 + 3 * z, -6 * z}, sizeof y[row]);
    }
    Ridge ridge;
    REQUIRE_OK(ridge_fit(&ridge, (Matrix){x[0], ROWS, 3, 3}, (Matrix){y[0], ROWS, 2, 2}, 1, &error), error);
    float asked[] = {1050, 4000, 7, 1050, 0, 7, 50, -4000, 99}, got[6], want[] = {12, -4, 11, -2, 9, 2};
    ridge_predict(&ridge, (Matrix){asked, 3, 3, 3}, (Matrix){got, 3, 2, 2});
    REQUIRE_ALL_NEAR(got, want, 6, 1e-4);
    ridge_free(&ridge);
}

TEST(values_that_are_not_finite_are_refused) {
    float good[] = {1, 2}, bad[] = {1, NAN};
    Ridge ridge;
    REQUIRE(!ridge_fit(&ridge, (Matrix){bad, 2, 1, 1}, (Matrix){good, 2, 1, 1}, 1, &error));
    REQUIRE(!ridge_fit(&ridge, (Matrix){good, 2, 1, 1}, (Matrix){bad, 2, 1, 1}, 1, &error));
    REQUIRE_CONTAINS(error.message, "not finite");
}

RUN_TESTS(CASE(equal_columns_share_the_weight_whatever_their_scale), CASE(values_that_are_not_finite_are_refused))
