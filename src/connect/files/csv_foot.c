#include "connect/files/csv_foot.h"

enum { FOOT_SIZE = 64 << 10 };

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

void tv_csv_find_line_end(TvCsvFile *file, const TvBuffer *start)
{
    size_t at = file->body > 0 ? file->body - 1 : 0;
    while (at < start->length && !ends_line(start->data[at]))
        at++;
    bool ends_header = at + 1 == file->body;
    while (at < start->length && start->data[at] == '\r')
        at++;
    file->line_end =
        at < MIN(start->length, file->data.size) && start->data[at] == '\n' ? '\n' : '\r';
    if (ends_header && file->line_end == '\n')
        file->body = at + 1;
}

static bool starts_with_total(const char *line, const char *end, char separator)
{
    static const char *const labels[] = {"total", "totals", "grand total", "sum"};
    const char *stop = memchr(line, separator, (size_t)(end - line));
    size_t quotes = 0;
    for (const char *at = line; at < end; at++)
        quotes += *at == '"';
    /* With a quote left over, the line only ends a field that began above it. */
    if (stop == NULL || quotes % 2 == 1)
        return false;
    g_autofree char *cell = g_strndup(line, (size_t)(stop - line));
    g_strstrip(g_strdelimit(cell, "\":", ' '));
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (g_ascii_strcasecmp(cell, labels[i]) == 0)
            return true;
    return false;
}

/* Blank lines at the very end are mostly an editor's, so they are rows only on request. */
static void place_nulls(TvCsvFile *file, uint64_t last_value, const char *rest, const char *end)
{
    const TvCsvOptions *options = &file->dialect.options;
    bool keeps_all = options->blank_rows == TV_BLANKS_KEEP || options->ragged == TV_RAGGED_PAD;
    if (options->ragged == TV_RAGGED_SKIP && !keeps_all)
        return;
    file->nulls_end = keeps_all ? file->data.size : last_value;
    size_t lines = last_value == file->body;
    for (; rest < end; rest++)
        lines += *rest == file->line_end;
    if (lines > 1 && !keeps_all)
        tv_context_note(file->context,
                        "%s: blank lines at its end (%zu) were left out; if they are NULLs, use "
                        "--blank-rows keep",
                        file->data.path, lines - 1);
}

bool tv_csv_read_foot(TvCsvFile *file, bool may_be_null, GError **error)
{
    g_auto(TvBuffer) foot = {0};
    uint64_t offset = file->data.size - MIN(FOOT_SIZE, file->data.size - file->body);
    if (!tv_data_file_read(&file->data, offset, FOOT_SIZE, &foot, error))
        return false;
    const char *text = tv_buffer_text(&foot);
    size_t end = foot.length;
    while (end > 0 && ends_line(text[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && !ends_line(text[start - 1]))
        start--;
    if (file->dialect.width == 1 && may_be_null)
        place_nulls(file, offset + end, text + end, text + foot.length);
    if (file->dialect.width > 1 && start > 0 &&
        starts_with_total(text + start, text + end, file->dialect.options.separator))
        file->total_row = offset + start;
    return true;
}
