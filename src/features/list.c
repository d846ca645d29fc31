// Every feature, in the order in which help lists their commands, settings and keys. Those that come first also have
// the first claim on the background, when several want to measure something.
#include "app/feature.h"

#define FEATURES(EACH)                                                                                                 \
    EACH(cursor)                                                                                                       \
    EACH(debug)                                                                                                        \
    EACH(start)                                                                                                        \
    EACH(files)                                                                                                        \
    EACH(step)                                                                                                         \
    EACH(map)                                                                                                          \
    EACH(inputs)                                                                                                       \
    EACH(predict)                                                                                                      \
    EACH(diagnose)                                                                                                     \
    EACH(find)                                                                                                         \
    EACH(memory)                                                                                                       \
    EACH(gradients)                                                                                                    \
    EACH(probe)                                                                                                        \
    EACH(compare)                                                                                                      \
    EACH(explain)                                                                                                      \
    EACH(attention)                                                                                                    \
    EACH(trigger)                                                                                                      \
    EACH(diff)                                                                                                         \
    EACH(decode)                                                                                                       \
    EACH(attack)                                                                                                       \
    EACH(perturb)                                                                                                      \
    EACH(rank)                                                                                                         \
    EACH(estimate)                                                                                                     \
    EACH(audit)                                                                                                        \
    EACH(coverage)                                                                                                     \
    EACH(fuzz)                                                                                                         \
    EACH(mutants)                                                                                                      \
    EACH(train)                                                                                                        \
    EACH(retrain)                                                                                                      \
    EACH(lessons)                                                                                                      \
    EACH(overview)                                                                                                     \
    EACH(screen)                                                                                                       \
    EACH(export)                                                                                                       \
    EACH(record)

#define DECLARE(name) extern const Feature name##_feature;
#define ADDRESS(name) &name##_feature,

FEATURES(DECLARE)
const Feature *const all_features[MOST_FEATURES + 1] = {FEATURES(ADDRESS)};

const char START_VIEW[] = "start", HOME_VIEW[] = "step";
