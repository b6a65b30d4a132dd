#include "run/rows_report.h"

#include "base/text.h"
#include "format/json_write.h"
#include "format/report_value.h"

static void add_row(TvBuffer *json, TvGrid *grid, const TvValue *row, size_t width)
{
    tv_buffer_append_text(json, json->length > 0 ? ",[" : "[[");
    for (size_t i = 0; i < width; i++) {
        tv_json_append_value(json, &row[i]);
        tv_buffer_append_byte(json, i + 1 < width ? ',' : ']');
        if (grid != NULL)
            tv_grid_add_value(grid, &row[i]);
    }
}

bool tv_report_rows(TvReport *report, json_t *object, const TvResult *result, uint64_t limit,
                    const TvCall *call, GError **error)
{
    TvGrid *grid = tv_call_flag(call, "json") ? NULL : tv_report_table(report, NULL, NULL);
    json_t *names = json_array();
    json_object_set_new(object, "columns", names);
    for (unsigned i = 0; i < result->shape->column_count; i++) {
        const TvColumn *column = &result->shape->columns[i];
        json_array_append_new(names, tv_json_text(column->name));
        if (grid != NULL)
            tv_grid_add_column(grid, column->name, tv_kind_is_number(column->type.kind));
    }
    g_auto(TvBuffer) json = {0};
    uint64_t count = 0;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0 && count < limit;) {
        if (!tv_context_check(call->context, error) || !tv_stream_next(result->rows, &batch, error))
            return false;
        for (size_t row = 0; row < batch.rows && count < limit; row++, count++)
            add_row(&json, grid, tv_batch_row(&batch, row), batch.width);
        if (json.length > call->context->memory / 8 + (1 << 20)) {
            tv_fail(error, TV_ERROR_INPUT, "the result is too large to show within --memory");
            return tv_error_hint(error, "add --limit, or write it to a file with a transform");
        }
    }
    tv_buffer_append_text(&json, count > 0 ? "]" : "[]");
    json_object_set_new(object, "rows", tv_json_raw(json.data, json.length));
    g_autofree char *shown = tv_text_count(count);
    if (count == limit && count == 1)
        tv_report_text(report, "The first row");
    else
        tv_report_text(report, "%s%s row%s", count == limit ? "The first " : "", shown,
                       count == 1 ? "" : "s");
    return true;
}
