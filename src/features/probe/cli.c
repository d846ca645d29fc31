#include "app/feature.h"

const Feature probe_feature = {0};
