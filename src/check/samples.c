#include "check/samples.h"

#include "model/key.h"
#include "model/value_text.h"
#include "sql/formula.h"

enum { MOST_TEXT = 5000, LETTERS = 26 };

int tv_samples_add(TvSamples *samples, TvValue value)
{
    if (samples->kind != TV_NULL && value.kind != TV_NULL &&
        !tv_value_cast(&value, (TvType){samples->kind}, samples->arena, &value, NULL))
        return -1;
    for (unsigned i = 0; i < samples->values->len; i++)
        if (tv_value_compare(&g_array_index(samples->values, TvValue, i), &value) == 0)
            return (int)i;
    value = tv_value_copy(value, samples->arena);
    g_array_append_val(samples->values, value);
    return (int)samples->values->len - 1;
}

/* Takes over `text`. */
static void add_text(TvSamples *samples, char *text)
{
    tv_samples_add(samples, tv_text(text));
    g_free(text);
}

static bool holds_text(const TvSamples *samples)
{
    return samples->kind == TV_TEXT || samples->kind == TV_NULL;
}

static char letter(unsigned number)
{
    return (char)('a' + number % LETTERS);
}

static char digit(unsigned number)
{
    return (char)('0' + (number + 1) % 10);
}

static char *fresh_text(TvKind kind, unsigned number)
{
    switch (kind) {
    case TV_BOOLEAN:
        return g_strdup(number == 0 ? "true" : "false");
    case TV_TIME:
        return g_strdup_printf("00:%02u:00", number);
    case TV_INTERVAL:
        return g_strdup_printf("P%uD", number + 1);
    case TV_UUID:
        return g_strdup_printf("00000000-0000-0000-0000-%012u", number + 1);
    case TV_TEXT:
    case TV_BINARY:
    case TV_NULL:
        return g_strnfill(1 + number / LETTERS, letter(number));
    default:
        return g_strdup_printf("%u", number + 1);
    }
}

static TvValue fresh_day(unsigned number)
{
    return tv_scalar(TV_DATE, tv_load_time((int)number + 1) / TV_MICROS_A_DAY);
}

void tv_samples_add_fresh(TvSamples *samples, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (tv_kind_is_moment(samples->kind))
            tv_samples_add(samples, fresh_day(i));
        else
            add_text(samples, fresh_text(samples->kind, i));
    }
}

void tv_samples_add_spelled(TvSamples *samples, unsigned count)
{
    for (unsigned i = 0; i < 2 * count && holds_text(samples); i++)
        tv_samples_add(samples, i < count ? tv_integer(i + 1) : fresh_day(i - count));
}

/* A number's neighbours are one unit of its last digit away, and a moment's one day. */
static void add_neighbour(TvSamples *samples, TvValue value, int steps)
{
    TvValue real;
    if (value.kind == TV_INTEGER && value.integer > INT64_MIN / 2 &&
        value.integer < INT64_MAX / 2) {
        tv_samples_add(samples, tv_integer(value.integer + steps));
    } else if (tv_kind_is_moment(value.kind)) {
        value.integer += steps * (value.kind == TV_DATE ? 1 : TV_MICROS_A_DAY);
        tv_samples_add(samples, value);
    } else if (tv_kind_is_number(value.kind) &&
               tv_value_cast(&value, (TvType){TV_FLOAT}, samples->arena, &real, NULL)) {
        const char *point =
            value.kind == TV_DECIMAL ? memchr(value.bytes, '.', value.length) : NULL;
        int places = point != NULL ? (int)(value.bytes + value.length - point) - 1 : 2;
        double unit = 1;
        for (int i = 0; i < places; i++)
            unit /= 10;
        char format[TV_SCALAR_TEXT_SIZE];
        char text[TV_PLAIN_FLOAT_SIZE];
        g_snprintf(format, sizeof format, "%%.%df", MIN(places, 20));
        g_ascii_formatd(text, sizeof text, format, real.real + steps * unit);
        tv_samples_add(samples, tv_bytes(TV_DECIMAL, text, strlen(text)));
    }
}

static void add_literal(TvSamples *samples, TvValue literal, unsigned count)
{
    int position = tv_samples_add(samples, literal);
    if (literal.kind == TV_TEXT && position >= 0)
        literal = g_array_index(samples->values, TvValue, position);
    if (literal.kind == TV_TEXT)
        tv_value_convert(&literal, TV_DATE, samples->arena, &literal);
    for (int steps = 1; steps <= (int)count; steps++) {
        add_neighbour(samples, literal, steps);
        add_neighbour(samples, literal, -steps);
    }
}

/* The first wildcard of any length is stretched towards `length`. */
static char *match_like(const char *pattern, char filler, size_t length)
{
    GString *text = g_string_new(NULL);
    gssize stretch = -1;
    for (const char *at = pattern; *at != '\0'; at++) {
        if ((*at == '%' || *at == '*') && stretch < 0)
            stretch = (gssize)text->len;
        if (*at == '\\' && at[1] != '\0')
            g_string_append_c(text, *++at);
        else
            g_string_append_c(text, strchr("%*_?", *at) != NULL ? filler : *at);
    }
    while (stretch >= 0 && text->len < length)
        g_string_insert_c(text, stretch, filler);
    return g_string_free(text, FALSE);
}

/* The length of the first item of a regular expression: a group, a class, an escape or a letter. */
static size_t item_length(const char *pattern)
{
    const char *at = g_utf8_next_char(pattern);
    if (*pattern == '\\' && *at != '\0')
        return (size_t)(g_utf8_next_char(at) - pattern);
    if (*pattern != '(' && *pattern != '[')
        return (size_t)(at - pattern);
    while (*at != '\0' && *at != (*pattern == '(' ? ')' : ']'))
        at += *pattern == '(' || *at == '\\' || g_str_has_prefix(at, "[:") ? item_length(at) : 1;
    return (size_t)(at - pattern) + (*at != '\0');
}

/* Appends the `choice`-th common character that a class, a dot or an escape matches. */
static void match_class(GString *text, const char *item, unsigned choice)
{
    static const char common[] = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 " -_.@+/:,;()[]{}#$%&*!?^|\\'\"<>=~";
    g_autoptr(GRegex) regex = g_regex_new(item, 0, G_REGEX_MATCH_NOTEMPTY, NULL);
    g_autoptr(GString) matching = g_string_new(NULL);
    for (const char *at = common; regex != NULL && *at != '\0'; at++)
        if (g_regex_match(regex, (char[]){*at, '\0'}, 0, NULL))
            g_string_append_c(matching, *at);
    if (matching->len > 0)
        g_string_append_c(text, matching->str[choice % matching->len]);
}

/* Follows the first alternative, and repeats each item as seldom as it may. */
static void match_regexp(GString *text, const char *pattern, unsigned choice)
{
    for (const char *at = pattern; *at != '\0' && *at != '|' && *at != ')';) {
        g_autofree char *item = g_strndup(at, item_length(at));
        at += strlen(item);
        uint64_t times = *at == '{' ? g_ascii_strtoull(at + 1, NULL, 10) : *at != '?' && *at != '*';
        at += *at == '{' ? strcspn(at, "}") : 0;
        at += strspn(at, "}?*+");
        for (uint64_t i = 0; i < MIN(times, MOST_TEXT) && text->len < MOST_TEXT; i++) {
            size_t before = text->len;
            if (*item == '(')
                match_regexp(text, item + (g_str_has_prefix(item, "(?:") ? 3 : 1), choice);
            else if (strchr("[\\.^$", *item) != NULL)
                match_class(text, item, choice);
            else
                g_string_append(text, item);
            if (text->len == before)
                break;
        }
    }
}

static bool is_length(const TvHint *hint)
{
    return hint->use == TV_HINT_LENGTH && hint->literal.integer >= 0 &&
           hint->literal.integer < MOST_TEXT;
}

static void add_like(TvSamples *samples, const char *pattern, const GArray *hints, unsigned choice)
{
    add_text(samples, match_like(pattern, letter(choice), 0));
    for (unsigned i = 0; i < hints->len; i++) {
        const TvHint *hint = &g_array_index(hints, TvHint, i);
        if (is_length(hint))
            add_text(samples, match_like(pattern, digit(choice), (size_t)hint->literal.integer));
    }
}

static void add_length(TvSamples *samples, size_t length, unsigned choice)
{
    char filler = holds_text(samples) ? letter(choice) : digit(choice);
    add_text(samples, g_strnfill(length, filler));
    add_text(samples, g_strnfill(length + 1, filler));
    if (length > 0)
        add_text(samples, g_strnfill(length - 1, filler));
}

static void add_hinted(TvSamples *samples, const TvHint *hint, const GArray *hints, unsigned choice)
{
    if (is_length(hint))
        add_length(samples, (size_t)hint->literal.integer, choice);
    if (hint->use == TV_HINT_EXACT)
        tv_samples_add(samples, hint->literal);
    if (hint->literal.kind != TV_TEXT || hint->use == TV_HINT_VALUE)
        return;
    g_autofree char *literal = g_strndup(hint->literal.bytes, hint->literal.length);
    if (hint->use == TV_HINT_LIKE) {
        add_like(samples, literal, hints, choice);
    } else if (hint->use == TV_HINT_BOUND) {
        add_text(samples, g_strdup_printf("%s%c", literal, letter(choice)));
        add_text(samples, g_utf8_substring(literal, 0, MAX(g_utf8_strlen(literal, -1) - 1, 0)));
    } else if (hint->use == TV_HINT_PIECE) {
        add_text(samples, g_strdup_printf("%c%s%c", letter(choice), literal, letter(choice)));
        add_text(samples, g_strdup_printf("%s%c", literal, letter(choice)));
    } else {
        GString *text = g_string_new(NULL);
        match_regexp(text, literal, choice);
        add_text(samples, g_string_free(text, FALSE));
    }
}

void tv_samples_add_hinted(TvSamples *samples, const GArray *hints, unsigned count)
{
    for (unsigned i = 0; i < hints->len; i++) {
        const TvHint *hint = &g_array_index(hints, TvHint, i);
        if (hint->use == TV_HINT_VALUE)
            add_literal(samples, hint->literal, count);
        for (unsigned choice = 0; choice < count; choice++)
            add_hinted(samples, hint, hints, choice);
    }
}

void tv_samples_add_variants(TvSamples *samples, TvValue text, const GArray *hints)
{
    g_autofree char *plain = g_strndup(text.bytes, text.length);
    add_text(samples, g_utf8_strup(plain, -1));
    add_text(samples, g_utf8_strdown(plain, -1));
    add_text(samples, g_strconcat(" ", plain, NULL));
    add_text(samples, g_strconcat(plain, " ", NULL));
    add_text(samples, g_strdup(" "));
    for (unsigned i = 0; i < hints->len; i++) {
        const TvHint *hint = &g_array_index(hints, TvHint, i);
        if (hint->use == TV_HINT_PIECE)
            add_text(samples, g_strdup_printf("%s%.*s", plain, (int)hint->literal.length,
                                              hint->literal.bytes));
        else if (hint->use == TV_HINT_REGEXP)
            add_text(samples, g_strconcat(plain, "-", NULL));
    }
}
