#include "format/report_value.h"

#include "format/json_write.h"
#include "model/value_text.h"

json_t *tv_value_to_json(const TvValue *value)
{
    if (value->kind == TV_NULL)
        return json_null();
    if (value->kind == TV_INTEGER)
        return json_integer(value->integer);
    g_auto(TvBuffer) text = {0};
    tv_json_append_value(&text, value);
    return tv_json_raw(text.data, text.length);
}

void tv_grid_add_value(TvGrid *grid, const TvValue *value)
{
    g_auto(TvBuffer) text = {0};
    if (value->kind == TV_TEXT && value->length > 0 && memchr(value->bytes, 0, value->length))
        tv_json_append_value(&text, value);
    else
        tv_value_append_text(&text, value);
    tv_grid_add(grid, "%s", value->kind == TV_NULL ? "NULL" : tv_buffer_text(&text));
}
