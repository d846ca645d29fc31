#include "app/feature.h"

const Feature diagnose_feature = {0};
