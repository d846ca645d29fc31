#include "app/feature.h"

const Feature trigger_feature = {0};
