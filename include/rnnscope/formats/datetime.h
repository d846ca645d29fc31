// Dates and times in their usual spellings.
#pragma once

#include <stdbool.h>

typedef struct {
    double clock;     // seconds from 1970 as written, whatever the zone; from midnight when there is no date
    double zone;      // seconds ahead of UTC
    bool has_zone;    //
    bool needs_order; // day and month are both numbers before the year, as in 03/05/2024
} DateTime;

// 2024-03-05T14:00:00+01:00, 2024/3/5, 20240305, 2024-03, 05.03.2024, 3/5/24 2:00 PM, 5 Mar 2024, March 5, 2024 or
// 14:00. `day_first` settles 03/05/2024; with points, the day is always first.
bool datetime_parse(const char *text, bool day_first, DateTime *datetime);
