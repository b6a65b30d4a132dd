#include "connect/files/json_file.h"

enum { STEP = 64 << 10, LINE_STEP = 4 << 10 };

/* Follows brackets and strings only: the parser finds whatever is wrong. */
typedef struct {
    size_t depth;
    bool in_string;
    bool escaped;
} Nesting;

static uint64_t last_cut(const TvJsonFile *file)
{
    return g_array_index(file->cuts, uint64_t, file->cuts->len - 1);
}

/* Whether a part may start at `byte`. */
static bool step(Nesting *nesting, char byte, bool is_array)
{
    if (nesting->in_string) {
        nesting->in_string = nesting->escaped || byte != '"';
        nesting->escaped = !nesting->escaped && byte == '\\';
        return false;
    }
    nesting->in_string = byte == '"';
    nesting->depth += byte == '{' || byte == '[';
    nesting->depth -= (byte == '}' || byte == ']') && nesting->depth > 0;
    return nesting->depth == 1 && byte == (is_array ? ',' : '{');
}

static bool check_length(const TvJsonFile *file, uint64_t offset, size_t part_size, GError **error)
{
    return offset - last_cut(file) <= TV_MOST_ROW_BYTES + part_size ||
           tv_data_file_fail(&file->data, last_cut(file), error,
                             "a row from here on is longer than the limit of %zu MiB",
                             TV_MOST_ROW_BYTES >> 20);
}

static bool cut_values(TvJsonFile *file, TvContext *context, GError **error)
{
    size_t part_size = tv_data_file_part_size();
    g_auto(TvBuffer) text = {0};
    Nesting nesting = {0};
    for (uint64_t offset = 0; offset < file->data.size; text.length = 0) {
        if (!tv_context_check(context, error) || !check_length(file, offset, part_size, error) ||
            !tv_data_file_read(&file->data, offset, STEP, &text, error))
            return false;
        for (size_t i = 0; i < text.length; i++, offset++)
            if (step(&nesting, text.data[i], file->is_array) &&
                offset - last_cut(file) >= part_size)
                g_array_append_val(file->cuts, offset);
    }
    return true;
}

static bool cut_lines(TvJsonFile *file, GError **error)
{
    size_t part_size = tv_data_file_part_size();
    g_auto(TvBuffer) text = {0};
    for (uint64_t offset = part_size; offset < file->data.size; text.length = 0) {
        if (!check_length(file, offset, part_size, error) ||
            !tv_data_file_read(&file->data, offset, LINE_STEP, &text, error))
            return false;
        size_t rest = strcspn(text.data, "\r\n");
        offset += MIN(rest + 1, text.length);
        if (rest < text.length) {
            g_array_append_val(file->cuts, offset);
            offset += part_size;
        }
    }
    return true;
}

/* The first line tells the form, whatever the file is called: mongoexport writes lines to .json. */
static bool find_form(TvJsonFile *file, GError **error)
{
    g_auto(TvBuffer) text = {0};
    if (!tv_data_file_read(&file->data, 0, STEP, &text, error))
        return false;
    const char *at = text.data + strspn(text.data, " \t\r\n");
    file->is_array = *at == '[';
    file->is_lines = *at == '{';
    Nesting nesting = {0};
    for (; *at != '\0' && *at != '\n' && *at != '\r'; at++)
        step(&nesting, *at, false);
    file->is_lines &= nesting.depth == 0;
    return true;
}

bool tv_json_file_open(TvJsonFile *file, const char *path, const char *encoding, TvContext *context,
                       GError **error)
{
    *file = (TvJsonFile){.cuts = g_array_new(FALSE, TRUE, sizeof(uint64_t))};
    g_array_set_size(file->cuts, 1);
    if (!tv_data_file_open(&file->data, path, encoding, error) || !find_form(file, error) ||
        !(file->is_lines ? cut_lines(file, error) : cut_values(file, context, error)))
        return false;
    g_array_append_val(file->cuts, file->data.size);
    return true;
}

void tv_json_file_clear(TvJsonFile *file)
{
    tv_data_file_clear(&file->data);
    g_clear_pointer(&file->cuts, g_array_unref);
}

bool tv_json_part_read(TvJsonPart *part, const TvJsonFile *file, size_t number, GError **error)
{
    const uint64_t *cut = &g_array_index(file->cuts, uint64_t, number);
    TvBuffer *text = &part->text;
    part->offset = cut[0];
    text->length = 0;
    if (!tv_data_file_read(&file->data, cut[0], cut[1] - cut[0], text, error) ||
        !tv_data_file_check_text(&file->data, cut[0], text->data, text->length, error))
        return false;
    /* A stretch of an array is made an array of its own. */
    if (file->is_array && number > 0)
        *text->data = '[';
    if (file->is_array && number + 1 < tv_json_file_parts(file))
        tv_buffer_append_byte(text, ']');
    g_autoptr(GError) cause = NULL;
    if (tv_json_records_parse(&part->records, text->data, text->length, &cause))
        return true;
    size_t fault = file->is_lines ? part->records.faulty_record : part->records.fault;
    return tv_data_file_fail(&file->data, part->offset + fault, error, "%s", cause->message);
}

void tv_json_part_clear(TvJsonPart *part)
{
    tv_buffer_clear(&part->text);
    tv_json_records_clear(&part->records);
}
