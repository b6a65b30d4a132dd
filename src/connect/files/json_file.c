#include "connect/files/json_file.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { STEP = 64 << 10, LINE_STEP = 4 << 10, BLOCK = 64 };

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

#ifdef __SSE2__
static inline uint64_t find_in_block(const char *block, char wanted, char ignored_bits)
{
    uint64_t found = 0;
#pragma GCC unroll 4
    for (int i = 0; i < BLOCK; i += (int)sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const void *)(block + i)) | _mm_set1_epi8(ignored_bits);
        found |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted))) << i;
    }
    return found;
}
#endif

/* As `step` for a whole block, where that is quicker; or false. */
static bool leap(G_GNUC_UNUSED Nesting *nesting, G_GNUC_UNUSED const char *block)
{
#ifdef __SSE2__
    if (nesting->escaped || find_in_block(block, '\\', 0) != 0)
        return false;
    uint64_t strings = find_in_block(block, '"', 0) ^ nesting->in_string;
    for (int shift = 1; shift < BLOCK; shift *= 2)
        strings ^= strings << shift;
    nesting->in_string = strings >> (BLOCK - 1);
    /* One bit tells a square bracket from a brace. */
    for (uint64_t bits = find_in_block(block, '{', 0x20) & ~strings; bits != 0; bits &= bits - 1)
        nesting->depth++;
    for (uint64_t bits = find_in_block(block, '}', 0x20) & ~strings; bits != 0; bits &= bits - 1)
        nesting->depth -= nesting->depth > 0;
    return true;
#else
    return false;
#endif
}

static void cut_text(TvJsonFile *file, Nesting *nesting, const TvBuffer *text, uint64_t offset,
                     size_t part_size)
{
    for (size_t i = 0; i < text->length;) {
        size_t end = MIN(i + BLOCK, text->length);
        if (end == i + BLOCK && offset + end <= last_cut(file) + part_size &&
            leap(nesting, text->data + i))
            i = end;
        for (; i < end; i++)
            if (step(nesting, text->data[i], file->is_array) &&
                offset + i >= last_cut(file) + part_size)
                g_array_append_vals(file->cuts, &(uint64_t){offset + i}, 1);
    }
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
        cut_text(file, &nesting, &text, offset, part_size);
        offset += text.length;
    }
    return true;
}

/* A line break between "}" and "{" can stand only between two records, so a record may still span
 * lines. `last` is the last byte that is no space, and a line feed for such a "}" and break. */
static size_t find_line_start(const TvBuffer *text, char *last)
{
    for (size_t i = 0; i < text->length; i++) {
        char byte = text->data[i];
        if (byte == '{' && *last == '\n')
            return i;
        if (!g_ascii_isspace(byte))
            *last = byte;
        else if (*last == '}' && (byte == '\n' || byte == '\r'))
            *last = '\n';
    }
    return text->length;
}

static bool cut_lines(TvJsonFile *file, GError **error)
{
    size_t part_size = tv_data_file_part_size();
    g_auto(TvBuffer) text = {0};
    char last = '\0';
    for (uint64_t offset = part_size; offset < file->data.size; text.length = 0) {
        if (!check_length(file, offset, part_size, error) ||
            !tv_data_file_read(&file->data, offset, LINE_STEP, &text, error))
            return false;
        size_t start = find_line_start(&text, &last);
        offset += start;
        if (start < text.length) {
            g_array_append_val(file->cuts, offset);
            offset += part_size;
            last = '\0';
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
    char last = '\0';
    for (; *at != '\0' && *at != '\n' && *at != '\r'; at++) {
        step(&nesting, *at, false);
        if (!g_ascii_isspace(*at))
            last = *at;
    }
    file->is_lines &= nesting.depth == 0 && last == '}';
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
    text->length = 0;
    if (!tv_data_file_read(&file->data, cut[0], cut[1] - cut[0], text, error) ||
        !tv_data_file_check_text(&file->data, cut[0], text->data, text->length, error))
        return false;
    tv_json_records_start(&part->records, text->data, text->length, cut[0],
                          file->is_array && number > 0,
                          file->is_array && number + 1 < tv_json_file_parts(file));
    return true;
}

bool tv_json_part_check(const TvJsonPart *part, const TvJsonFile *file, GError **error)
{
    const TvJsonRecords *records = &part->records;
    if (records->fault == NULL)
        return true;
    /* A line that is cut short shows only on the next. */
    const char *at = file->is_lines ? records->record : records->at;
    return tv_data_file_fail(&file->data, tv_json_records_offset(records, at), error, "%s",
                             records->fault);
}

void tv_json_part_clear(TvJsonPart *part)
{
    tv_buffer_clear(&part->text);
    tv_json_records_clear(&part->records);
}
