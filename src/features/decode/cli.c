#include "app/feature.h"

const Feature decode_feature = {0};
