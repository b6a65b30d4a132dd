#include "format/csv_guess.h"

#include "model/value_text.h"

/* Ways to read a cell. */
enum {
    AS_BOOLEAN = 1 << 0,
    AS_POINT = 1 << 1,
    AS_COMMA = 1 << 2,
    AS_DMY = 1 << 3,
    AS_MDY = 1 << 4,
    AS_NUMBER = AS_POINT | AS_COMMA,
    AS_MOMENT = AS_DMY | AS_MDY,
    AS_ANY = AS_BOOLEAN | AS_NUMBER | AS_MOMENT,
};

/* What a cell shows. */
enum {
    SAW_VALUE = 1 << 0,
    SAW_POINT_FRACTION = 1 << 1,
    SAW_COMMA_FRACTION = 1 << 2,
    SAW_SPACED_GROUPS = 1 << 3, /* 555 123 456 may be a telephone number */
    SAW_EXPONENT = 1 << 4,
    SAW_WIDE = 1 << 5,      /* beyond 32 bits */
    SAW_NOT_INT64 = 1 << 6, /* whole, but beyond 64 bits or -0 */
    SAW_DOTTED_GROUPS = 1 << 7,
    SAW_CLOCK = 1 << 8,
    SAW_ZONE = 1 << 9,
    SAW_NO_ZONE = 1 << 10,
    SAW_ORDERED = 1 << 11,
    SAW_UNDOTTED_SWAP = 1 << 12, /* another day if the order is the other */
    SAW_FRACTION = SAW_POINT_FRACTION | SAW_COMMA_FRACTION,
};

typedef struct {
    unsigned fits;
    unsigned shows;
} Traits;

static unsigned whole_number_shows(const TvCsvNumber *number)
{
    int64_t integer = 0;
    if (memchr(number->plain, 'e', number->length) != NULL)
        return SAW_EXPONENT;
    if (!tv_read_integer(number->plain, number->length, &integer) ||
        (integer == 0 && *number->plain == '-'))
        return SAW_NOT_INT64;
    return integer != (int32_t)integer ? SAW_WIDE : 0;
}

static void try_number(TvCsvField cell, char mark, bool declared, Traits *traits)
{
    TvCsvNumber number;
    if (!tv_csv_read_number(cell, mark, &number) || (number.like_code && !declared))
        return;
    traits->fits |= mark == '.' ? AS_POINT : AS_COMMA;
    traits->shows |= number.grouping == ' ' ? SAW_SPACED_GROUPS : 0;
    traits->shows |= number.grouping == '.' ? SAW_DOTTED_GROUPS : 0;
    if (number.has_fraction)
        traits->shows |= mark == '.' ? SAW_POINT_FRACTION : SAW_COMMA_FRACTION;
    else
        traits->shows |= whole_number_shows(&number);
}

static void try_moment(TvCsvField cell, bool allow_short_year, Traits *traits)
{
    TvCsvMoment day_first;
    TvCsvMoment month_first;
    bool dmy = tv_csv_read_moment(cell, TV_ORDER_DMY, &day_first);
    bool mdy = tv_csv_read_moment(cell, TV_ORDER_MDY, &month_first);
    const TvCsvMoment *moment = dmy ? &day_first : &month_first;
    if (!(dmy || mdy) || (moment->short_year && !allow_short_year))
        return;
    traits->fits |= (dmy ? AS_DMY : 0) | (mdy ? AS_MDY : 0);
    traits->shows |= (moment->has_clock ? SAW_CLOCK : 0) | (moment->ordered ? SAW_ORDERED : 0) |
                     (moment->zoned ? SAW_ZONE : SAW_NO_ZONE);
    if (dmy && mdy && day_first.micros != month_first.micros && !moment->dotted)
        traits->shows |= SAW_UNDOTTED_SWAP;
}

static bool is_boolean(TvCsvField cell)
{
    return (cell.length == 4 && g_ascii_strncasecmp(cell.bytes, "true", 4) == 0) ||
           (cell.length == 5 && g_ascii_strncasecmp(cell.bytes, "false", 5) == 0);
}

static Traits find_traits(TvCsvField cell, unsigned ways, bool declared, bool allow_short_year)
{
    Traits traits = {.shows = SAW_VALUE};
    cell = tv_csv_trim(cell);
    if (ways & AS_POINT)
        try_number(cell, '.', declared, &traits);
    if (ways & AS_COMMA)
        try_number(cell, ',', declared, &traits);
    if (traits.fits == 0 && (ways & AS_MOMENT))
        try_moment(cell, allow_short_year, &traits);
    if (traits.fits == 0 && is_boolean(cell))
        traits.fits = AS_BOOLEAN;
    traits.fits &= ways;
    return traits;
}

static unsigned ways_of_kind(TvKind kind)
{
    if (kind == TV_NULL)
        return AS_ANY;
    if (kind == TV_BOOLEAN)
        return AS_BOOLEAN;
    return tv_kind_is_number(kind) ? AS_NUMBER : tv_kind_is_moment(kind) ? AS_MOMENT : 0;
}

static unsigned open_ways(const TvCsvEvidence *evidence, const TvCsvOptions *options)
{
    unsigned barred = (options->decimal == '.' ? AS_COMMA : 0) |
                      (options->decimal == ',' ? AS_POINT : 0) |
                      (options->date_order == TV_ORDER_DMY ? AS_MDY : 0) |
                      (options->date_order == TV_ORDER_MDY ? AS_DMY : 0);
    return ways_of_kind(evidence->declared.kind) & ~evidence->ruled_out & ~barred;
}

static bool add_evidence(TvCsvEvidence *evidence, unsigned ruled_out, unsigned seen)
{
    bool is_new = (ruled_out & ~evidence->ruled_out) != 0 || (seen & ~evidence->seen) != 0;
    evidence->ruled_out |= ruled_out;
    evidence->seen |= seen;
    return is_new;
}

bool tv_csv_observe(TvCsvEvidence *evidence, TvCsvField cell, const TvCsvOptions *options)
{
    unsigned ways = open_ways(evidence, options);
    bool declared = evidence->declared.kind != TV_NULL;
    if (ways == 0)
        return false;
    Traits traits =
        find_traits(cell, ways, declared, declared || options->date_order != TV_ORDER_UNKNOWN);
    /* A misfit says nothing about its column. */
    if (declared && traits.fits == 0)
        return false;
    return add_evidence(evidence, AS_ANY & ~traits.fits, traits.shows);
}

bool tv_csv_evidence_merge(TvCsvEvidence *evidence, const TvCsvEvidence *other)
{
    TvKind kind = other->declared.kind;
    if (evidence->declared.kind != TV_NULL)
        return false;
    if (kind == TV_NULL)
        return add_evidence(evidence, other->ruled_out, other->seen);
    if (ways_of_kind(kind) != 0 && kind != TV_INTEGER && kind != TV_DATE) {
        evidence->declared = other->declared;
        evidence->ruled_out &= ~ways_of_kind(kind);
        return true;
    }
    return add_evidence(evidence, AS_ANY & ~ways_of_kind(kind), SAW_VALUE);
}

/* The ways that the columns prove for the file, where they agree. */
static unsigned proven_ways(const TvCsvEvidence *evidence, size_t count,
                            const TvCsvOptions *options)
{
    unsigned proven = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned ways = open_ways(&evidence[i], options);
        unsigned seen = evidence[i].seen;
        if ((ways == AS_POINT && (seen & SAW_POINT_FRACTION)) ||
            (ways == AS_COMMA && (seen & SAW_COMMA_FRACTION)) ||
            ((ways == AS_DMY || ways == AS_MDY) && (seen & SAW_ORDERED)))
            proven |= ways;
    }
    return proven;
}

/* Among numbers that could have either mark, "1.234" is the standard spelling, except beside
 * semicolons, which come from where it means a thousand and more. */
static void choose_mark(unsigned ways, unsigned seen, unsigned proven, char separator,
                        TvCsvReading *reading)
{
    if (ways == AS_NUMBER && (seen & SAW_FRACTION)) {
        proven &= AS_NUMBER;
        if (proven != AS_COMMA && separator != ';' && !(seen & SAW_COMMA_FRACTION)) {
            ways = AS_POINT;
        } else {
            ways = proven == AS_COMMA ? AS_COMMA : AS_POINT;
            reading->borrowed = true;
            reading->doubt = ways == proven ? TV_CSV_SURE : TV_CSV_WHICH_MARK;
        }
    }
    reading->decimal = *(ways == AS_NUMBER ? "" : ways == AS_POINT ? "." : ",");
}

static TvKind number_kind(unsigned seen, unsigned proven, const TvCsvOptions *options, char mark)
{
    bool comma_likely = options->decimal == ',' || options->separator == ';';
    /* Beside decimal points, "1,2" is a list; and 123.456.789 needs a reason to be a number. */
    if (mark == ',' && !comma_likely &&
        ((proven & AS_POINT) || ((seen & SAW_DOTTED_GROUPS) && !(proven & AS_COMMA))))
        return TV_TEXT;
    if (seen & (mark == ',' ? SAW_COMMA_FRACTION : SAW_POINT_FRACTION))
        return TV_DECIMAL;
    return seen & (SAW_SPACED_GROUPS | SAW_NOT_INT64 | SAW_EXPONENT) ? TV_TEXT : TV_INTEGER;
}

static void choose_order(unsigned ways, unsigned seen, unsigned proven, TvCsvReading *reading)
{
    if (ways == AS_MOMENT && (seen & SAW_ORDERED)) {
        proven &= AS_MOMENT;
        ways = proven == AS_MDY ? AS_MDY : AS_DMY;
        reading->borrowed = true;
        if (ways != proven && (seen & SAW_UNDOTTED_SWAP))
            reading->doubt = TV_CSV_WHICH_ORDER;
    }
    reading->date_order = ways == AS_MOMENT ? TV_ORDER_UNKNOWN
                          : ways == AS_DMY  ? TV_ORDER_DMY
                                            : TV_ORDER_MDY;
}

static TvKind moment_kind(unsigned seen)
{
    if (seen & SAW_ZONE)
        return seen & SAW_NO_ZONE ? TV_TEXT : TV_TIMESTAMPTZ;
    return seen & SAW_CLOCK ? TV_TIMESTAMP : TV_DATE;
}

static TvCsvReading decide_column(const TvCsvEvidence *evidence, unsigned proven,
                                  const TvCsvOptions *options)
{
    unsigned ways = open_ways(evidence, options);
    unsigned seen = evidence->seen;
    TvCsvReading reading = {.type = {TV_TEXT}, .declared = evidence->declared.kind != TV_NULL};
    if (!reading.declared && !(seen & SAW_VALUE)) {
        reading.empty = true;
    } else if (ways & AS_NUMBER) {
        choose_mark(ways & AS_NUMBER, seen, proven, options->separator, &reading);
        reading.type.kind = number_kind(seen, proven, options, reading.decimal);
    } else if (ways & AS_MOMENT) {
        choose_order(ways, seen, proven, &reading);
        reading.type.kind = moment_kind(seen);
    } else if (ways & AS_BOOLEAN) {
        reading.type.kind = TV_BOOLEAN;
    }
    if (reading.declared) {
        reading.type = evidence->declared;
        reading.type.narrow &= !(seen & SAW_WIDE);
    }
    if (reading.type.kind == TV_TEXT)
        reading.doubt = TV_CSV_SURE;
    /* Text that later rows could still make a number or a date. */
    reading.borrowed |= reading.type.kind == TV_TEXT && !reading.empty && ways != 0;
    reading.covers = !reading.borrowed && !reading.empty &&
                     ((ways & AS_NUMBER) != AS_NUMBER || reading.type.kind == TV_INTEGER);
    return reading;
}

void tv_csv_decide(const TvCsvEvidence *evidence, size_t count, const TvCsvOptions *options,
                   TvCsvReading *readings)
{
    unsigned proven = proven_ways(evidence, count, options);
    for (size_t i = 0; i < count; i++)
        readings[i] = decide_column(&evidence[i], proven, options);
}

bool tv_csv_is_doubtful(TvCsvField cell, TvCsvDoubt doubt)
{
    return find_traits(cell, AS_ANY, true, true).shows &
           (doubt == TV_CSV_WHICH_MARK ? SAW_FRACTION : SAW_UNDOTTED_SWAP);
}
