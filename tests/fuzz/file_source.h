/* Reads bytes as a file through the whole driver, in one part and in tiny ones. The two must give
 * the same values. */
#pragma once

#include "connect/files/files.h"
#include "model/value_text.h"

#include <glib/gstdio.h>
#include <unistd.h>

static inline bool describe_rows(void *data, TvBatch *batch, G_GNUC_UNUSED size_t part,
                                 G_GNUC_UNUSED unsigned worker, G_GNUC_UNUSED GError **error)
{
    for (const TvValue *value = batch->values; value < tv_batch_row(batch, batch->rows); value++) {
        g_assert_true(value->kind != TV_TEXT || tv_is_utf8(value->bytes, value->length));
        g_assert_true(value->kind != TV_DECIMAL || tv_is_decimal(value->bytes, value->length));
        tv_buffer_append_byte(data, (char)value->kind);
        tv_value_append_text(data, value);
    }
    return true;
}

static inline bool describe_file(const char *path, const char *part_bytes, TvBuffer *values)
{
    g_setenv("TRANSVASE_PART_BYTES", part_bytes, TRUE);
    g_autoptr(TvContext) context = tv_context_new(1, 1 << 30);
    g_autoptr(TvSource) source =
        tv_files_driver.open(&(TvSourceSpec){.place = path}, context, NULL);
    if (source == NULL || !tv_table_settle_types(source->tables->pdata[0], NULL))
        return false;
    g_autoptr(TvScan) scan = tv_table_scan(source->tables->pdata[0], NULL, NULL);
    return scan != NULL && tv_scan_visit(scan, context, describe_rows, values, NULL);
}

/* With `same_verdict`, a file that is read one way must be read the other way too. */
static inline void fuzz_file(const char *extension, const uint8_t *data, size_t size,
                             bool same_verdict)
{
    g_autofree char *path =
        g_strdup_printf("%s/transvase-fuzz-%d.%s", g_get_tmp_dir(), (int)getpid(), extension);
    g_assert_true(g_file_set_contents_full(path, (const char *)data, (gssize)size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_auto(TvBuffer) whole = {0};
    g_auto(TvBuffer) pieces = {0};
    bool read_whole = describe_file(path, "1000000", &whole);
    bool read_pieces = describe_file(path, "23", &pieces);
    g_unlink(path);
    g_assert_true(read_whole == read_pieces || !same_verdict);
    if (read_whole && read_pieces)
        g_assert_cmpmem(whole.data, whole.length, pieces.data, pieces.length);
}
