/* Moments to and from text, by the formats of the three dialects. */
#include "sql/step.h"

#include "model/digits.h"

typedef enum {
    YEAR,
    MONTH,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    MICROSECOND,
    MILLISECOND,
    SHORT_YEAR,
    HOUR_OF_12,
    MERIDIEM,
    MONTH_NAME,
    DAY_NAME,
    DAY_OF_YEAR,
    DAYS_SINCE_SUNDAY,
    DAY_FROM_SUNDAY,
    DAY_FROM_MONDAY,
    QUARTER,
    ISO_WEEK,
    ISO_YEAR,
    WEEK_FROM_MONDAY,
    WEEK_OF_YEAR,
    EPOCH,
    FIELD_COUNT,
} Field;

/* `width` pads a number with zeros. It cuts a name if it is 3, and else pads it with spaces. */
typedef struct {
    const char *code;
    Field field;
    unsigned width;
    const char *stands_for; /* other codes; NULL for a field */
} Code;

static const Code sqlite_codes[] = {
    {"%Y", YEAR, 4},
    {"%m", MONTH, 2},
    {"%d", DAY, 2},
    {"%H", HOUR, 2},
    {"%M", MINUTE, 2},
    {"%S", SECOND, 2},
    {"%j", DAY_OF_YEAR, 3},
    {"%w", DAYS_SINCE_SUNDAY},
    {"%s", EPOCH},
    {"%W", WEEK_FROM_MONDAY, 2},
    {"%u", DAY_FROM_MONDAY},
    {"%I", HOUR_OF_12, 2},
    {"%p", MERIDIEM},
    {"%V", ISO_WEEK, 2},
    {"%G", ISO_YEAR, 4},
    {"%y", SHORT_YEAR, 2},
    {"%B", MONTH_NAME},
    {"%b", MONTH_NAME, 3},
    {"%A", DAY_NAME},
    {"%a", DAY_NAME, 3},
    {"%g", MILLISECOND, 3},
    {"%f", .stands_for = "%S.%g"},
    {"%F", .stands_for = "%Y-%m-%d"},
    {"%T", .stands_for = "%H:%M:%S"},
    {"%R", .stands_for = "%H:%M"},
    {NULL},
};

static const Code mysql_codes[] = {
    {"%Y", YEAR, 4},
    {"%m", MONTH, 2},
    {"%d", DAY, 2},
    {"%H", HOUR, 2},
    {"%i", MINUTE, 2},
    {"%s", SECOND, 2},
    {"%S", SECOND, 2},
    {"%y", SHORT_YEAR, 2},
    {"%c", MONTH},
    {"%e", DAY},
    {"%k", HOUR},
    {"%h", HOUR_OF_12, 2},
    {"%I", HOUR_OF_12, 2},
    {"%l", HOUR_OF_12},
    {"%p", MERIDIEM},
    {"%f", MICROSECOND, 6},
    {"%M", MONTH_NAME},
    {"%b", MONTH_NAME, 3},
    {"%W", DAY_NAME},
    {"%a", DAY_NAME, 3},
    {"%j", DAY_OF_YEAR, 3},
    {"%w", DAYS_SINCE_SUNDAY},
    {"%v", ISO_WEEK, 2},
    {"%x", ISO_YEAR, 4},
    {"%T", .stands_for = "%H:%i:%s"},
    {"%r", .stands_for = "%h:%i:%s %p"},
    {NULL},
};

/* In any case, which a name then follows. */
static const Code postgres_codes[] = {
    {"YYYY", YEAR, 4},
    {"MM", MONTH, 2},
    {"DDD", DAY_OF_YEAR, 3},
    {"DD", DAY, 2},
    {"HH24", HOUR, 2},
    {"MI", MINUTE, 2},
    {"SS", SECOND, 2},
    {"YY", SHORT_YEAR, 2},
    {"HH12", HOUR_OF_12, 2},
    {"HH", HOUR_OF_12, 2},
    {"MS", MILLISECOND, 3},
    {"US", MICROSECOND, 6},
    {"AM", MERIDIEM},
    {"PM", MERIDIEM},
    {"MONTH", MONTH_NAME, 9},
    {"MON", MONTH_NAME, 3},
    {"DAY", DAY_NAME, 9},
    {"DY", DAY_NAME, 3},
    {"D", DAY_FROM_SUNDAY},
    {"ID", DAY_FROM_MONDAY},
    {"IW", ISO_WEEK, 2},
    {"IYYY", ISO_YEAR, 4},
    {"WW", WEEK_OF_YEAR, 2},
    {"Q", QUARTER},
    {NULL},
};

static const char *const month_names[] = {"January",  "February", "March",  "April",     "May",
                                          "June",     "July",     "August", "September", "October",
                                          "November", "December", NULL};
static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday",    NULL};
static const char *const meridiems[] = {"AM", "PM", NULL};

enum { MOST_BYTES_A_CODE_BYTE = 12, SHORT_YEAR_PIVOT = 70 };

static const char *const *names_of(Field field)
{
    return field == MONTH_NAME ? month_names
           : field == DAY_NAME ? day_names
           : field == MERIDIEM ? meridiems
                               : NULL;
}

/* Steps through a format. */
typedef struct {
    const Code *codes;
    const char *at;
    const char *end;
    bool quoted;
    bool unpadded;       /* FM stood before the code */
    const char *written; /* the code, or the literal byte */
} Format;

static Format open_format(const Code *codes, TvValue text)
{
    return (Format){codes, text.bytes, text.bytes + text.length};
}

static bool take(Format *format, const char *text)
{
    size_t length = 0;
    for (; text[length] != '\0'; length++) {
        if (format->at + length == format->end)
            return false;
        char byte = format->at[length];
        if (byte != text[length] &&
            (format->codes != postgres_codes || byte != (text[length] | ' ') || text[length] < 'A'))
            return false;
    }
    format->at += length;
    return true;
}

/* The next code; or NULL, with the literal byte, if there is one, at `written`. */
static const Code *next_code(Format *format, TvRun *run)
{
    bool postgres = format->codes == postgres_codes;
    format->written = NULL;
    if (postgres && take(format, "\"")) {
        format->quoted = !format->quoted;
        return NULL;
    }
    format->unpadded =
        postgres && !format->quoted && format->end - format->at > 2 && take(format, "FM");
    format->written = format->at;
    if (postgres ? format->quoted || !g_ascii_isalpha(*format->at) : *format->at != '%') {
        format->at++;
        return NULL;
    }
    for (const Code *code = format->codes; code->code != NULL; code++)
        if (take(format, code->code))
            return code;
    if (!postgres && take(format, "%%"))
        return NULL;
    if (!postgres || *format->at != 'T')
        tv_run_reject(run, tv_bytes(TV_TEXT, format->at, (size_t)(format->end - format->at)),
                      "starts with a part of a format that is not supported");
    format->at++;
    return NULL;
}

static int64_t field_value(Field field, int64_t micros)
{
    int64_t days = tv_floor_divide(micros, TV_MICROS_A_DAY);
    int64_t clock = micros - days * TV_MICROS_A_DAY;
    int64_t hour = clock / G_TIME_SPAN_HOUR;
    TvCivilDate date = tv_civil_from_days(days);
    if (field <= MONTH_NAME) {
        int64_t plain[] = {date.year,
                           date.month,
                           date.day,
                           hour,
                           clock / G_TIME_SPAN_MINUTE % 60,
                           clock / G_USEC_PER_SEC % 60,
                           clock % G_USEC_PER_SEC,
                           clock % G_USEC_PER_SEC / 1000,
                           date.year % 100,
                           (hour + 11) % 12 + 1,
                           hour / 12,
                           date.month - 1};
        return plain[field];
    }
    int iso_year = 0;
    int iso_week = tv_iso_week(days, &iso_year);
    int64_t weekday = tv_days_since_monday(days);
    int64_t in_year = days - tv_days_from_civil((TvCivilDate){date.year, 1, 1});
    int64_t derived[] = {weekday,
                         in_year + 1,
                         (weekday + 1) % 7,
                         (weekday + 1) % 7 + 1,
                         weekday + 1,
                         (date.month + 2) / 3,
                         iso_week,
                         iso_year,
                         (in_year + 7 - weekday) / 7,
                         in_year / 7 + 1,
                         tv_floor_divide(micros, G_USEC_PER_SEC)};
    return derived[field - DAY_NAME];
}

static char *write_name(char *out, const Format *format, const Code *code, const char *name)
{
    size_t length = code->width == 3 ? 3 : strlen(name);
    for (size_t i = 0; i < length; i++) {
        bool upper = format->codes == postgres_codes ? g_ascii_isupper(format->written[i > 0])
                                                     : g_ascii_isupper(name[i]);
        *out++ = (char)(upper ? g_ascii_toupper(name[i]) : g_ascii_tolower(name[i]));
    }
    for (; length < code->width && !format->unpadded; length++)
        *out++ = ' ';
    return out;
}

static char *write_format(char *out, Format format, TvRun *run, int64_t micros)
{
    while (format.at < format.end) {
        const Code *code = next_code(&format, run);
        if (code == NULL) {
            out = format.written ? mempcpy(out, format.written, 1) : out;
            continue;
        }
        int64_t value = field_value(code->field, micros);
        if (code->stands_for != NULL) {
            out = write_format(out, open_format(format.codes, tv_text(code->stands_for)), run,
                               micros);
        } else if (names_of(code->field) != NULL) {
            out = write_name(out, &format, code, names_of(code->field)[value]);
        } else {
            for (unsigned width = code->width;
                 !format.unpadded && width > 1 && (uint64_t)value < tv_powers_of_ten[width - 1];
                 width--)
                *out++ = '0';
            out = tv_digits_signed(out, value);
        }
    }
    return out;
}

static TvValue format_moment(TvRun *run, const Code *codes, TvValue format, int64_t micros)
{
    char *start = tv_run_reserve(run, (uint64_t)format.length * MOST_BYTES_A_CODE_BYTE + 8);
    return start ? tv_run_text(run, start,
                               write_format(start, open_format(codes, format), run, micros))
                 : tv_null();
}

TvValue tv_run_strftime(TvRun *run, TvValue format, int64_t micros)
{
    return format_moment(run, sqlite_codes, format, micros);
}

TV_COMPUTE(tv_fn_format_moment)
{
    if (step->function == TV_FN_STRFTIME) {
        TvValue moment = tv_run_modified_moment(run, args + 1, step->count - 1);
        return moment.kind == TV_NULL ? moment : tv_run_strftime(run, args[0], moment.integer);
    }
    TvValue moment = tv_run_convert(run, args[0], 'm');
    return format_moment(run, step->function == TV_FN_TO_CHAR ? postgres_codes : mysql_codes,
                         args[1], moment.integer);
}

TV_COMPUTE(tv_fn_moment_name)
{
    Field field = step->function == TV_FN_MONTHNAME ? MONTH_NAME : DAY_NAME;
    return tv_text(names_of(field)[field_value(field, tv_moment_micros(args[0]))]);
}

typedef struct {
    const char *at;
    const char *end;
    int64_t fields[FIELD_COUNT]; /* -1 for those not read */
} Reading;

static void skip_spaces(Reading *reading)
{
    while (reading->at < reading->end && g_ascii_isspace(*reading->at))
        reading->at++;
}

static bool read_name(Reading *reading, const Code *code)
{
    const char *const *names = names_of(code->field);
    for (int i = 0; names[i] != NULL; i++) {
        size_t length = code->width == 3 ? 3 : strlen(names[i]);
        if ((size_t)(reading->end - reading->at) >= length &&
            g_ascii_strncasecmp(reading->at, names[i], length) == 0) {
            reading->at += length;
            reading->fields[code->field] = i;
            return true;
        }
    }
    return false;
}

static bool read_number(Reading *reading, const Code *code)
{
    unsigned count = 0;
    int64_t value = 0;
    for (;
         count < MAX(code->width, 2) && reading->at < reading->end && g_ascii_isdigit(*reading->at);
         count++)
        value = value * 10 + *reading->at++ - '0';
    if (code->field == MICROSECOND || code->field == MILLISECOND)
        value *= (int64_t)tv_powers_of_ten[code->width - count];
    reading->fields[code->field] = value;
    return count > 0 && code->field <= HOUR_OF_12 && (code->field != YEAR || count == 4);
}

static bool read_format(Reading *reading, Format format, TvRun *run)
{
    bool fits = true;
    while (fits && format.at < format.end) {
        const Code *code = next_code(&format, run);
        skip_spaces(reading);
        if (code == NULL)
            fits = format.written == NULL || *format.written == ' ' ||
                   (reading->at < reading->end && *reading->at++ == *format.written);
        else if (code->stands_for != NULL)
            fits = read_format(reading, open_format(format.codes, tv_text(code->stands_for)), run);
        else
            fits = names_of(code->field) ? read_name(reading, code) : read_number(reading, code);
    }
    skip_spaces(reading);
    return fits;
}

static bool assemble(const int64_t *fields, int64_t *micros)
{
    int64_t short_year = fields[SHORT_YEAR] + (fields[SHORT_YEAR] < SHORT_YEAR_PIVOT ? 2000 : 1900);
    TvCivilDate date = {
        (int)(fields[SHORT_YEAR] >= 0 ? short_year : fields[YEAR]),
        (int)(fields[MONTH_NAME] >= 0 ? fields[MONTH_NAME] + 1 : ABS(fields[MONTH])),
        (int)ABS(fields[DAY])};
    int64_t hour = fields[HOUR_OF_12] >= 0
                       ? fields[HOUR_OF_12] % 12 + (fields[MERIDIEM] == 1 ? 12 : 0)
                       : MAX(fields[HOUR], 0);
    if (!tv_civil_is_valid(date) || hour > 23 || fields[HOUR_OF_12] > 12 || fields[MINUTE] > 59 ||
        fields[SECOND] > 59)
        return false;
    int64_t seconds = (hour * 60 + MAX(fields[MINUTE], 0)) * 60 + MAX(fields[SECOND], 0);
    *micros = tv_days_from_civil(date) * TV_MICROS_A_DAY + seconds * G_USEC_PER_SEC +
              MAX(fields[MILLISECOND] * 1000, MAX(fields[MICROSECOND], 0));
    return true;
}

TV_COMPUTE(tv_fn_read_moment)
{
    if (step->count == 1)
        return tv_run_from_epoch(run, step->type.kind, tv_run_convert(run, args[0], 'f').real);
    TvValue text = tv_run_convert(run, args[0], 't');
    if (text.kind == TV_NULL)
        return text;
    Reading reading = {text.bytes, text.bytes + text.length};
    memset(reading.fields, -1, sizeof reading.fields);
    int64_t micros = 0;
    Format format =
        open_format(step->function == TV_FN_STR_TO_DATE ? mysql_codes : postgres_codes, args[1]);
    if (!read_format(&reading, format, run) || reading.at != reading.end ||
        !assemble(reading.fields, &micros))
        return tv_run_reject(run, text, "is not a date in the format given");
    return tv_run_cast(run, tv_scalar(TV_TIMESTAMP, micros), step->type);
}
