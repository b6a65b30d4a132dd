#include "format/csv_dialect.h"

#include "format/csv_spelling.h"

enum { MOST_ROWS = 100, MOST_TITLES = 30 };

/* The first rows that are not blank, as one separator splits them. */
typedef struct {
    TvCsvOptions options;
    TvCsvSplit split;
    TvCsvRow rows[MOST_ROWS];
    size_t count;
    size_t header;
    double score;
} Trial;

TvCsvField tv_csv_unquote(TvCsvField field, char quote, TvArena *arena)
{
    if (field.length < 2 || *field.bytes != quote)
        return field;
    TvCsvField inner = {field.bytes + 1, field.length - 2};
    if (memchr(inner.bytes, quote, inner.length) == NULL)
        return inner;
    char *start = tv_arena_alloc(arena, inner.length);
    char *out = start;
    for (size_t done = 0; done < inner.length;) {
        const char *doubled = memchr(inner.bytes + done, quote, inner.length - done);
        size_t end = doubled ? (size_t)(doubled + 1 - inner.bytes) : inner.length;
        out = mempcpy(out, inner.bytes + done, end - done);
        done = end + 1;
    }
    return (TvCsvField){start, (size_t)(out - start)};
}

/* Good enough to judge a field by: doubled quotes stay. */
static TvCsvField bare_field(const Trial *trial, TvCsvRow row, size_t column)
{
    TvCsvField field = tv_csv_trim(tv_csv_field(row, column));
    if (field.length >= 2 && *field.bytes == trial->options.quote)
        field = tv_csv_trim((TvCsvField){field.bytes + 1, field.length - 2});
    return field;
}

static size_t filled_fields(const Trial *trial, TvCsvRow row)
{
    size_t filled = 0;
    for (size_t i = 0; i < row.width; i++)
        filled += bare_field(trial, row, i).length > 0;
    return filled;
}

static size_t filled_width(const Trial *trial, TvCsvRow row)
{
    size_t width = row.width;
    while (width > 0 && bare_field(trial, row, width - 1).length == 0)
        width--;
    return width;
}

/* A number or a date, but not a year, which often names a column. */
static bool is_figure(TvCsvField field)
{
    TvCsvNumber number;
    TvCsvMoment moment;
    if (tv_csv_read_number(field, '.', &number) || tv_csv_read_number(field, ',', &number))
        return field.length != 4 ||
               (memcmp(field.bytes, "19", 2) != 0 && memcmp(field.bytes, "20", 2) != 0);
    return tv_csv_read_moment(field, TV_ORDER_DMY, &moment) ||
           tv_csv_read_moment(field, TV_ORDER_MDY, &moment);
}

static bool has_figure(const Trial *trial, size_t row)
{
    for (size_t i = 0; i < trial->rows[row].width; i++)
        if (is_figure(bare_field(trial, trial->rows[row], i)))
            return true;
    return false;
}

static size_t usual_width(const Trial *trial)
{
    size_t usual = 0;
    size_t most = 0;
    for (size_t i = 0; i < trial->count && most <= trial->count - i; i++) {
        size_t same = 0;
        for (size_t j = i; j < trial->count; j++)
            same += trial->rows[j].width == trial->rows[i].width;
        if (same > most || (same == most && usual == 1)) {
            most = same;
            usual = trial->rows[i].width;
        }
    }
    return usual;
}

/* How many columns the rows of the usual width fill. */
static size_t table_width(const Trial *trial)
{
    size_t usual = usual_width(trial);
    size_t width = 0;
    for (size_t i = 0; i < trial->count; i++)
        if (trial->rows[i].width == usual)
            width = MAX(width, filled_width(trial, trial->rows[i]));
    return width;
}

static bool follows_gap(const Trial *trial, size_t row)
{
    TvCsvRow above = trial->rows[row - 1];
    uint32_t end = above.ends[above.width];
    size_t line_end = memcmp(above.text + end, "\r\n", 2) == 0 ? 2 : 1;
    return tv_csv_row_start(trial->rows[row]) - end > line_end;
}

/* Titles are short rows above a row of names. Where they have several fields they could be a
 * header that lacks some names, so there must be a gap below them or figures below the names. */
static size_t find_header(const Trial *trial)
{
    size_t width = table_width(trial);
    size_t row = 0;
    bool lone_fields = true;
    for (; row < MIN(trial->count, MOST_TITLES); row++) {
        size_t filled = filled_fields(trial, trial->rows[row]);
        if (trial->rows[row].width >= width && filled * 2 > width)
            break;
        lone_fields = lone_fields && filled == 1 && bare_field(trial, trial->rows[row], 0).length;
    }
    if (row == 0 || row == MIN(trial->count, MOST_TITLES) || has_figure(trial, row))
        return 0;
    bool figures_below = row + 1 < trial->count && has_figure(trial, row + 1);
    /* "a," may be two names, and "Smith, Al" a value of a single column. */
    lone_fields = lone_fields && (width > 2 || trial->rows[0].width == 1) &&
                  *tv_csv_field(trial->rows[row], trial->rows[row].width - 1).bytes != ' ';
    return lone_fields || figures_below || follows_gap(trial, row) ? row : 0;
}

/* The share of the rows that are as wide as the header, and well quoted. */
static double score_trial(const Trial *trial)
{
    if (trial->count == 0 || trial->rows[trial->header].width < 2)
        return 0;
    TvCsvRow header = trial->rows[trial->header];
    size_t width = filled_width(trial, header);
    double agreeing = 0.5;
    for (size_t i = trial->header; i < trial->count; i++) {
        TvCsvRow row = trial->rows[i];
        bool misquoted =
            tv_csv_next_misquote(&trial->split, tv_csv_row_start(row)) < row.ends[row.width];
        agreeing += !misquoted && (row.width == header.width ||
                                   (row.width >= width && tv_csv_used_width(row) <= width));
    }
    return agreeing / ((double)trial->count + 0.5);
}

static bool is_padded(const Trial *trial)
{
    for (size_t i = trial->header; i < trial->count; i++)
        for (size_t column = 1; column < trial->rows[i].width; column++) {
            TvCsvField field = tv_csv_field(trial->rows[i], column);
            bool quoted_value = i > trial->header && *field.bytes == trial->options.quote;
            if (field.length > 0 && *field.bytes != ' ' && !quoted_value)
                return false;
        }
    return trial->count > 0 && tv_csv_used_width(trial->rows[trial->header]) > 1;
}

static void split_rows(Trial *trial, const char *text, size_t length)
{
    trial->count = 0;
    tv_csv_split_reset(&trial->split, TV_CSV_AT_FIELD);
    tv_csv_split(&trial->split, tv_csv_syntax(&trial->options), text, 0, length);
    for (size_t i = 0; i < tv_csv_row_count(&trial->split) && trial->count < MOST_ROWS; i++) {
        TvCsvRow row = tv_csv_row(&trial->split, text, i);
        if (filled_width(trial, row) > 0)
            trial->rows[trial->count++] = row;
    }
    trial->header = trial->options.header_line == TV_CSV_FIND_HEADER ? find_header(trial) : 0;
}

static void run_trial(Trial *trial, const char *text, size_t length, char separator)
{
    trial->options.separator = separator;
    trial->options.padded =
        separator != ' ' && memmem(text, length, (char[]){separator, ' '}, 2) != NULL;
    split_rows(trial, text, length);
    if (trial->options.padded && !is_padded(trial)) {
        trial->options.padded = false;
        split_rows(trial, text, length);
    }
    trial->score = score_trial(trial);
}

/* Of two that do equally well, the one that is rarer in text wins. A file of one column has none,
 * so that the commas in its values are text. */
static char find_separator(Trial *trial, const char *text, size_t length)
{
    char best = TV_CSV_NONE;
    double best_score = 0;
    size_t best_width = 0;
    for (const char *separator = "\t;,|"; *separator != '\0'; separator++) {
        if (memchr(text, *separator, length) == NULL || *separator == trial->options.quote)
            continue;
        run_trial(trial, text, length, *separator);
        size_t width = trial->score > 0 ? trial->rows[trial->header].width : 0;
        bool wider = width > best_width && trial->options.header_line != 0;
        if (trial->score > best_score || (trial->score == best_score && wider)) {
            best = *separator;
            best_score = trial->score;
            best_width = width;
        }
    }
    return best;
}

static size_t skip_line(const char *text, size_t length, size_t at)
{
    while (at < length && text[at] != '\n' && text[at] != '\r')
        at++;
    return MIN(length, at + (at + 1 < length && memcmp(text + at, "\r\n", 2) == 0 ? 2 : 1));
}

/* Passes over Excel's "sep=;" line and the lines above a header that the user pointed out. */
static size_t skip_preamble(const char *text, size_t length, TvCsvOptions *options)
{
    size_t at = 0;
    const char *word = text + (length > 0 && *text == '"');
    if (length >= 6 && g_ascii_strncasecmp(word, "sep=", 4) == 0 && !g_ascii_isalnum(word[4]) &&
        (uint8_t)word[4] < 0x80 && word[4] != '\r' && word[4] != options->quote) {
        if (options->separator == 0)
            options->separator = word[4];
        at = skip_line(text, length, 0);
    }
    for (int line = at > 0 ? 2 : 1; line < options->header_line && at < length; line++)
        at = skip_line(text, length, at);
    return at;
}

static void measure_rows(const Trial *trial, size_t first_row, TvCsvDialect *dialect)
{
    TvCsvRow header = trial->rows[trial->header];
    size_t narrowest = first_row < trial->count ? SIZE_MAX : 0;
    dialect->width = first_row > trial->header ? filled_width(trial, header) : header.width;
    dialect->quotes_all = first_row < trial->count;
    for (size_t i = first_row; i < trial->count; i++) {
        TvCsvRow row = trial->rows[i];
        narrowest = MIN(narrowest, row.width);
        dialect->width = MAX(dialect->width, MIN(header.width, filled_width(trial, row)));
        for (size_t column = 0; column < MIN(row.width, dialect->width); column++)
            dialect->quotes_all &= *tv_csv_field(row, column).bytes == trial->options.quote;
    }
    dialect->widest = MAX(header.width, narrowest);
}

static char *clean_name(TvCsvField field, char quote)
{
    g_auto(TvArena) arena = {0};
    field = tv_csv_unquote(tv_csv_trim(field), quote, &arena);
    g_autofree char *valid = g_utf8_make_valid(field.bytes, (gssize)field.length);
    const char *start = valid;
    const char *end = valid + strlen(valid);
    while (start < end && g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    while (start < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    return g_strndup(start, (size_t)(end - start));
}

/* A missing name is "column3", and a repeated one "name_2", unless the header has that too. */
static void name_columns(const Trial *trial, bool has_header, size_t width, GPtrArray *names)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < width; i++) {
        char *name = has_header ? clean_name(tv_csv_field(trial->rows[trial->header], i),
                                             trial->options.quote)
                                : g_strdup("");
        g_ptr_array_add(names, name);
        if (*name != '\0' && !g_hash_table_contains(owners, name))
            g_hash_table_add(owners, name);
    }
    for (size_t i = 0; i < width; i++) {
        char *given = names->pdata[i];
        if (g_hash_table_lookup(owners, given) == given)
            continue;
        g_autofree char *stem = *given ? g_strdup(given) : g_strdup_printf("column%zu", i + 1);
        char *name = g_strdup(stem);
        for (size_t copy = 2; g_hash_table_contains(owners, name); copy++) {
            g_free(name);
            name = g_strdup_printf("%s_%zu", stem, copy);
        }
        g_hash_table_add(owners, name);
        names->pdata[i] = name;
        g_free(given);
    }
}

void tv_csv_read_head(const char *text, size_t length, const TvCsvOptions *options, TvCsvHead *head)
{
    Trial trial = {.options = *options};
    size_t start = skip_preamble(text, length, &trial.options);
    char separator = trial.options.separator;
    if (separator == 0)
        separator = find_separator(&trial, text + start, length - start);
    run_trial(&trial, text + start, length - start, separator);
    *head = (TvCsvHead){.dialect = {trial.options},
                        .names = g_ptr_array_new_with_free_func(g_free),
                        .header = start,
                        .body = start,
                        .header_misquoted = trial.split.state == TV_CSV_IN_QUOTES};
    if (trial.count > 0) {
        bool has_header = options->header_line != 0;
        TvCsvRow header = trial.rows[trial.header];
        measure_rows(&trial, trial.header + has_header, &head->dialect);
        name_columns(&trial, has_header, head->dialect.width, head->names);
        head->header += has_header ? tv_csv_row_start(header) : 0;
        head->body = has_header ? start + header.ends[header.width] + 1 : start;
        head->has_title = trial.header > 0;
        head->header_is_data =
            options->header_line == TV_CSV_FIND_HEADER && is_figure(bare_field(&trial, header, 0));
        head->header_misquoted = tv_csv_next_misquote(&trial.split, tv_csv_row_start(header)) <
                                 header.ends[header.width];
    }
    tv_csv_split_clear(&trial.split);
}

void tv_csv_head_clear(TvCsvHead *head)
{
    g_clear_pointer(&head->names, g_ptr_array_unref);
}
