// Opening and saving, and what the screen says of files that have changed.
#pragma once

#include "ui/view.h"

extern const View files_view;
