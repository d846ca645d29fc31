#include "rnnscope/formats/datetime.h"

#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, CENTURY_TURN = 69 };

static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                     "july",    "august",   "september", "october", "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

typedef struct {
    int value, digits; // no digits: a month's name
} Part;

static Part take_digits(const char **at, int most) {
    Part part = {0};
    for (; part.digits < most && isdigit((unsigned char)**at); part.digits++)
        part.value = part.value * 10 + *(*at)++ - '0';
    return part;
}

static bool take_word(const char **at, const char *word) {
    bool found = strncasecmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

// The number from 1 of a name, whole or cut to three letters or more; 0 if none is here.
static int take_name(const char **at, const char *const *names, size_t count) {
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (size_t k = 0; length >= 3 && k < count; k++) {
        if (strncasecmp(*at, names[k], length) == 0) {
            *at += length;
            return (int)k + 1;
        }
    }
    return 0;
}

static bool at_clock(const char *at) {
    size_t digits = strspn(at, "0123456789");
    return digits >= 1 && digits <= 2 && at[digits] == ':';
}

static bool set_day(Part year, Part month, Part day, DateTime *datetime) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if ((year.digits != 2 && year.digits != 4) || month.value < 1 || month.value > 12 || !day.digits)
        return false;
    int y = year.digits == 4 ? year.value : year.value + (year.value < CENTURY_TURN ? 2000 : 1900);
    bool leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0);
    if (day.value < 1 || day.value > lengths[month.value - 1] + (leap && month.value == 2))
        return false;
    int days = (y - 1970) * 365 + (y - 1) / 4 - (y - 1) / 100 + (y - 1) / 400 - 477; // 477 leap days precede 1970
    for (int m = 1; m < month.value; m++)
        days += lengths[m - 1] + (leap && m == 2);
    datetime->clock = (double)(days + day.value - 1) * DAY;
    return true;
}

static bool take_date(const char **at, bool day_first, DateTime *datetime) {
    if (strspn(*at, "0123456789") == 8) {
        Part year = take_digits(at, 4), month = take_digits(at, 2);
        return set_day(year, month, take_digits(at, 2), datetime);
    }
    Part parts[3];
    size_t count = 0;
    char mark = 0;
    for (; count < 3; count++) {
        const char *next = *at + (count ? strspn(*at, "-/., ") : 0);
        int month = take_name(&next, months, COUNT_OF(months));
        if (!month && (!isdigit((unsigned char)*next) || at_clock(next) || (count && next == *at)))
            break;
        mark = count == 1 ? **at : mark;
        parts[count] = month ? (Part){month, 0} : take_digits(&next, 4);
        *at = next;
    }
    if (count == 2 && (mark == '-' || mark == '/' || !parts[0].digits)) {
        bool year_first = parts[0].digits == 4;
        return (year_first || parts[1].digits == 4 || !parts[0].digits) &&
               set_day(parts[!year_first], parts[year_first], (Part){1, 1}, datetime);
    }
    if (count < 3)
        return false;
    if (parts[0].digits == 4)
        return set_day(parts[0], parts[1], parts[2], datetime);
    datetime->needs_order = parts[0].digits && parts[1].digits && mark != '.';
    bool month_first = !parts[0].digits || (datetime->needs_order && !day_first);
    return set_day(parts[2], parts[!month_first], parts[month_first], datetime);
}

static bool take_clock(const char **at, DateTime *datetime) {
    Part hour = take_digits(at, 2);
    take_word(at, ":");
    Part minute = take_digits(at, 2);
    take_word(at, ":");
    double seconds = take_digits(at, 2).value, unit = 1;
    if (take_word(at, ".") || take_word(at, ","))
        while (isdigit((unsigned char)**at))
            seconds += take_digits(at, 1).value * (unit /= 10);
    *at += strspn(*at, " ");
    take_word(at, "\u202f");
    bool afternoon = take_word(at, "pm");
    if (afternoon || take_word(at, "am"))
        hour.value = hour.value % 12 + (afternoon ? 12 : 0);
    datetime->clock += hour.value * HOUR + minute.value * MINUTE + seconds;
    return hour.digits && minute.digits == 2 && hour.value <= 24 && minute.value < 60 && seconds < 61;
}

static void take_zone(const char **at, DateTime *datetime) {
    *at += strspn(*at, " ");
    datetime->has_zone = take_word(at, "z") || take_word(at, "utc") || take_word(at, "gmt");
    bool behind = take_word(at, "-");
    if (!behind && !take_word(at, "+"))
        return;
    int ahead = take_digits(at, 2).value * HOUR;
    take_word(at, ":");
    ahead += take_digits(at, 2).value * MINUTE;
    datetime->zone = behind ? -ahead : ahead;
    datetime->has_zone = true;
}

bool datetime_parse(const char *text, bool day_first, DateTime *datetime) {
    *datetime = (DateTime){0};
    const char *at = text + strspn(text, " ");
    if (take_name(&at, weekdays, COUNT_OF(weekdays)))
        at += strspn(at, ", ");
    if (!at_clock(at)) {
        if (!take_date(&at, day_first, datetime))
            return false;
        at += strspn(at, "Tt_, ");
        if (!*at)
            return true;
    }
    if (!take_clock(&at, datetime))
        return false;
    take_zone(&at, datetime);
    return !*at;
}
