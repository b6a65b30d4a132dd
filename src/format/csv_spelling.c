#include "format/csv_spelling.h"

#include "model/digits.h"
#include "model/value_text.h"

typedef struct {
    const char *at;
    const char *end;
} Cursor;

static bool take(Cursor *cursor, const char *text)
{
    const char *at = cursor->at;
    for (; *text != '\0'; text++, at++)
        if (at == cursor->end || g_ascii_tolower(*at) != *text)
            return false;
    cursor->at = at;
    return true;
}

static size_t count_digits(Cursor cursor)
{
    const char *at = cursor.at;
    while (at < cursor.end && g_ascii_isdigit(*at))
        at++;
    return (size_t)(at - cursor.at);
}

static size_t copy_digits(Cursor *cursor, TvCsvNumber *number)
{
    size_t count = count_digits(*cursor);
    memcpy(number->plain + number->length, cursor->at, count);
    number->length += count;
    cursor->at += count;
    return count;
}

static bool take_grouping(Cursor *cursor, char mark)
{
    return cursor->at < cursor->end &&
           (take(cursor, mark == '.' ? "," : ".") || take(cursor, " ") || take(cursor, "'") ||
            take(cursor, "\u00a0") || take(cursor, "\u202f") || take(cursor, "\u2019"));
}

/* The groups after the first. In India all but the last have two digits. */
static bool copy_groups(Cursor *cursor, char mark, TvCsvNumber *number)
{
    size_t size = 3;
    unsigned octets = 0;
    while (take_grouping(cursor, mark)) {
        if (number->grouping != 0 && number->grouping != cursor->at[-1])
            return false;
        number->grouping = cursor->at[-1];
        const char *group = cursor->at;
        size = copy_digits(cursor, number);
        if (size != 3 && (size != 2 || number->grouping != ','))
            return false;
        octets += number->grouping == '.' && *group != '0' && memcmp(group, "256", 3) < 0;
    }
    number->like_code |= octets == 3 && cursor->at == cursor->end;
    return size == 3;
}

/* Programs write 1.5E+03 and 1e-05; any other exponent may be part of a code. */
static bool copy_exponent(Cursor *cursor, TvCsvNumber *number)
{
    number->plain[number->length++] = 'e';
    bool negative = take(cursor, "-");
    if (negative)
        number->plain[number->length++] = '-';
    bool positive = !negative && take(cursor, "+");
    size_t digits = copy_digits(cursor, number);
    number->like_code |=
        !(negative || (positive && number->has_fraction)) || digits < 2 || digits > 3;
    return digits > 0;
}

/* Accountants write (17.50), and SAP writes 17.50-. */
static bool take_late_minus(Cursor *cursor)
{
    bool bracketed = cursor->at[0] == '(' && cursor->end[-1] == ')';
    if (!bracketed && cursor->end[-1] != '-')
        return false;
    cursor->at += bracketed;
    cursor->end--;
    return true;
}

bool tv_csv_read_number(TvCsvField field, char mark, TvCsvNumber *number)
{
    if (field.length == 0 || field.length > TV_CSV_LONGEST_NUMBER)
        return false;
    Cursor cursor = {field.bytes, field.bytes + field.length};
    number->length = 0;
    number->grouping = 0;
    number->like_code = take(&cursor, "+");
    bool negative = !number->like_code && (take(&cursor, "-") || take(&cursor, "\u2212"));
    bool late_minus = !number->like_code && !negative && take_late_minus(&cursor);
    if (negative || late_minus)
        number->plain[number->length++] = '-';
    bool zero_first = cursor.at < cursor.end && *cursor.at == '0';
    size_t whole = copy_digits(&cursor, number);
    if (whole >= 1 && whole <= 3 && !zero_first && !copy_groups(&cursor, mark, number))
        return false;
    number->has_fraction = take(&cursor, (char[]){mark, '\0'});
    number->like_code |= (zero_first && whole > 1) || (late_minus && !number->has_fraction);
    if (number->has_fraction)
        number->plain[number->length++] = '.';
    if ((number->has_fraction ? copy_digits(&cursor, number) : whole) == 0)
        return false;
    if (take(&cursor, "e") && !copy_exponent(&cursor, number))
        return false;
    return cursor.at == cursor.end;
}

/* One of a date's three parts. */
typedef struct {
    int value;
    size_t digits; /* 0 for a month's name */
} Part;

static bool take_month(Cursor *cursor, Part *part)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    const char *start = cursor->at;
    while (cursor->at < cursor->end && g_ascii_isalpha(*cursor->at))
        cursor->at++;
    size_t length = (size_t)(cursor->at - start);
    for (int i = 0; i < 12 && length >= 3; i++) {
        *part = (Part){i + 1, 0};
        if (g_ascii_strncasecmp(start, months[i], length) == 0)
            return true;
    }
    return false;
}

static bool take_part(Cursor *cursor, Part *part)
{
    *part = (Part){0, count_digits(*cursor)};
    if (part->digits == 0)
        return take_month(cursor, part);
    if (part->digits == 3 || part->digits > 4)
        return false;
    for (size_t i = 0; i < part->digits; i++)
        part->value = part->value * 10 + (*cursor->at++ - '0');
    return true;
}

/* What stands between two parts, or 0. */
static char take_gap(Cursor *cursor)
{
    if (take(cursor, ", ") || take(cursor, ". "))
        return cursor->at[-2];
    if (take(cursor, "-") || take(cursor, "/") || take(cursor, ".") || take(cursor, " "))
        return cursor->at[-1];
    return 0;
}

static bool take_date(Cursor *cursor, TvDateOrder order, TvCivilDate *date, TvCsvMoment *moment)
{
    Part parts[3];
    char gaps[2] = {0};
    for (int i = 0; i < 3; i++) {
        if (!take_part(cursor, &parts[i]))
            return false;
        if (i < 2 && (gaps[i] = take_gap(cursor)) == 0)
            return false;
    }
    bool named = parts[0].digits == 0 || parts[1].digits == 0;
    bool year_first = parts[0].digits == 4;
    if (!named && (gaps[0] != gaps[1] || gaps[0] == ' ' || gaps[0] == ','))
        return false;
    moment->ordered = !named && !year_first;
    moment->dotted = moment->ordered && gaps[0] == '.';
    bool month_first = parts[0].digits == 0 || (moment->ordered && order == TV_ORDER_MDY);
    Part year = parts[year_first ? 0 : 2];
    Part month = parts[month_first ? 0 : 1];
    Part day = parts[year_first ? 2 : month_first];
    moment->short_year = year.digits == 2;
    int century = !moment->short_year ? 0 : year.value < 69 ? 2000 : 1900;
    *date = (TvCivilDate){century + year.value, month.value, day.value};
    return year.digits >= 2 && day.digits >= 1 && day.digits <= 2 && month.digits <= 2 &&
           tv_civil_is_valid(*date) && (!moment->ordered || order != TV_ORDER_UNKNOWN);
}

/* Writes the rest, a time of day, as ISO 8601 has it. Returns the end, or NULL. */
static char *respell_clock(Cursor cursor, char *out)
{
    Part hour;
    if (!(take(&cursor, "t") || take(&cursor, ", ") || take(&cursor, " ")) ||
        !take_part(&cursor, &hour) || hour.digits < 1 || hour.digits > 2)
        return NULL;
    Cursor suffix = {MAX(cursor.at, cursor.end - 2), cursor.end};
    bool afternoon = take(&suffix, "pm");
    if (afternoon || take(&suffix, "am")) {
        if (hour.value < 1 || hour.value > 12)
            return NULL;
        hour.value = hour.value % 12 + (afternoon ? 12 : 0);
        cursor.end -= 2;
    }
    TvCsvField rest = tv_csv_trim((TvCsvField){cursor.at, (size_t)(cursor.end - cursor.at)});
    *out++ = 'T';
    *out++ = (char)('0' + hour.value / 10);
    *out++ = (char)('0' + hour.value % 10);
    return mempcpy(out, rest.bytes, rest.length);
}

bool tv_csv_read_moment(TvCsvField field, TvDateOrder order, TvCsvMoment *moment)
{
    enum { SHORTEST = 6, LONGEST = 60 };
    *moment = (TvCsvMoment){.has_clock = field.length > 10};
    if (tv_read_timestamp(field.bytes, field.length, &moment->micros, &moment->zoned))
        return true;
    Cursor cursor = {field.bytes, field.bytes + field.length};
    TvCivilDate date;
    if (field.length < SHORTEST || field.length > LONGEST ||
        !take_date(&cursor, order, &date, moment))
        return false;
    char standard[LONGEST + TV_SCALAR_TEXT_SIZE];
    char *end = tv_digits_date(standard, tv_days_from_civil(date));
    moment->has_clock = cursor.at < cursor.end;
    if (moment->has_clock)
        end = respell_clock(cursor, end);
    return end != NULL &&
           tv_read_timestamp(standard, (size_t)(end - standard), &moment->micros, &moment->zoned);
}
