#include "connect/index_spec.h"

#include <string.h>

/* A comparison matches only its own type, so "at least the least value" exempts NULL. Unlike a
 * filter on $type, it is one that the planner can prove for a query, and so use the index. */
static json_t *present_filter(TvKind kind)
{
    switch (kind) {
    case TV_BOOLEAN:
        return json_pack("{s:b}", "$gte", false);
    case TV_INTEGER:
    case TV_FLOAT:
    case TV_DECIMAL:
        return json_pack("{s:{s:s}}", "$gte", "$numberDouble", "-Infinity");
    case TV_DATE:
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ:
        /* The year 1, since drivers fail to list an index with a date that they cannot hold. */
        return json_pack("{s:{s:{s:s}}}", "$gte", "$date", "$numberLong", "-62135596800000");
    case TV_BINARY:
    case TV_UUID:
        return json_pack("{s:{s:{s:s, s:s}}}", "$gte", "$binary", "base64", "", "subType", "00");
    case TV_JSON:
        return json_pack("{s:s}", "$type", "object");
    default:
        return json_pack("{s:s}", "$gte", "");
    }
}

static json_t *index_spec(const TvIndex *index)
{
    json_t *key = json_object();
    g_autoptr(json_t) filter = json_object();
    g_autoptr(GString) name = g_string_new(NULL);
    for (unsigned i = 0; i < index->paths->len; i++) {
        const char *path = index->paths->pdata[i];
        json_object_set_new(key, path, json_integer(1));
        g_string_append_printf(name, "%s%s_1", i > 0 ? "_" : "", path);
        if (index->unique)
            json_object_set_new(filter, path, present_filter(index->types[i].kind));
    }
    if (!index->unique)
        return json_pack("{s:o, s:s}", "key", key, "name", name->str);
    return json_pack("{s:o, s:s+, s:b, s:O}", "key", key, "name", name->str, "_unique", "unique",
                     true, "partialFilterExpression", filter);
}

json_t *tv_index_specs(const TvCollection *collection)
{
    json_t *specs = json_array();
    for (unsigned i = 0; i < collection->indexes->len; i++) {
        const TvIndex *index = &g_array_index(collection->indexes, TvIndex, i);
        if (index->paths->len > 1 || strcmp(index->paths->pdata[0], "_id") != 0)
            json_array_append_new(specs, index_spec(index));
    }
    return specs;
}
