#include "app/feature.h"

const Feature diff_feature = {0};
