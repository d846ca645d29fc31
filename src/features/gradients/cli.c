#include "app/feature.h"

const Feature gradients_feature = {0};
