#include "translate/flatten.h"

#include "model/value_text.h"

typedef struct {
    const TvTranslation *translation;
    GArray *values;
    TvArena *arena;
    bson_t *documents; /* the present one at each level; its `len` is 0 where there is none */
} Flattener;

static TvValue decimal_of(const bson_iter_t *field, TvArena *arena)
{
    bson_decimal128_t decimal;
    char digits[BSON_DECIMAL128_STRING];
    bson_iter_decimal128(field, &decimal);
    bson_decimal128_to_string(&decimal, digits);
    TvValue text = tv_value_copy(tv_text(digits), arena);
    TvValue value = text;
    return tv_value_convert(&text, TV_DECIMAL, arena, &value) ? value : text;
}

static TvValue json_of(const bson_iter_t *field, TvArena *arena)
{
    g_autoptr(bson_t) holder = bson_new();
    bson_append_iter(holder, "0", 1, field);
    size_t length = 0;
    char *json = bson_as_relaxed_extended_json(holder, &length);
    size_t start = strlen("{ \"0\" : ");
    TvValue value = tv_value_copy(tv_bytes(TV_JSON, json + start, length - start - 2), arena);
    bson_free(json);
    return value;
}

static TvValue value_of(const bson_iter_t *field, TvArena *arena)
{
    const bson_value_t *value = bson_iter_value((bson_iter_t *)field);
    switch (value->value_type) {
    case BSON_TYPE_NULL:
        return tv_null();
    case BSON_TYPE_BOOL:
        return tv_boolean(value->value.v_bool);
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
        return tv_integer(bson_iter_as_int64(field));
    case BSON_TYPE_DOUBLE:
        return tv_float(value->value.v_double);
    case BSON_TYPE_DECIMAL128:
        return decimal_of(field, arena);
    case BSON_TYPE_DATE_TIME:
        return tv_scalar(TV_TIMESTAMP, (int64_t)((uint64_t)value->value.v_datetime * 1000));
    case BSON_TYPE_UTF8:
        return tv_value_copy(tv_bytes(TV_TEXT, value->value.v_utf8.str, value->value.v_utf8.len),
                             arena);
    case BSON_TYPE_BINARY:
        return tv_value_copy(
            tv_bytes(value->value.v_binary.subtype == BSON_SUBTYPE_UUID ? TV_UUID : TV_BINARY,
                     value->value.v_binary.data, value->value.v_binary.data_len),
            arena);
    default:
        return json_of(field, arena);
    }
}

static void add_row(const Flattener *flattener)
{
    const GArray *fields = flattener->translation->fields;
    for (unsigned i = 0; i < fields->len; i++) {
        const TvResultField *field = &g_array_index(fields, TvResultField, i);
        const bson_t *document = &flattener->documents[field->level];
        bson_iter_t found;
        TvValue value = document->len == 0 ? tv_null()
                        : bson_iter_init_find(&found, document, field->name)
                            ? value_of(&found, flattener->arena)
                            : tv_text("(no such field)");
        if (value.kind == TV_TIMESTAMP && field->micros_name != NULL)
            value.integer += tv_bson_integer(document, field->micros_name);
        g_array_append_val(flattener->values, value);
    }
}

static void enter(const bson_iter_t *field, bson_t *document)
{
    uint32_t length = 0;
    const uint8_t *bytes = NULL;
    document->len = 0;
    if (!BSON_ITER_HOLDS_DOCUMENT(field))
        return;
    bson_iter_document(field, &length, &bytes);
    bson_init_static(document, bytes, length);
}

/* Takes each document of a level in turn, with every combination of the later levels. */
static void combine(const Flattener *flattener, unsigned level)
{
    const GArray *levels = flattener->translation->levels;
    if (level == levels->len) {
        add_row(flattener);
        return;
    }
    const TvResultLevel *place = &g_array_index(levels, TvResultLevel, level);
    const bson_t *parent = &flattener->documents[place->parent];
    bson_t *document = &flattener->documents[level];
    bson_iter_t field;
    bson_iter_t element;
    document->len = 0;
    if (parent->len > 0 && bson_iter_init_find(&field, parent, place->name)) {
        enter(&field, document);
        bool has_elements = false;
        if (BSON_ITER_HOLDS_ARRAY(&field) && bson_iter_recurse(&field, &element))
            for (; bson_iter_next(&element); has_elements = true) {
                enter(&element, document);
                combine(flattener, level + 1);
            }
        if (has_elements)
            return;
    }
    combine(flattener, level + 1);
}

void tv_flatten_document(const TvTranslation *translation, const bson_t *document, GArray *values,
                         TvArena *arena)
{
    bson_t *documents = aligned_alloc(_Alignof(bson_t), translation->levels->len * sizeof(bson_t));
    bson_init_static(documents, bson_get_data(document), document->len);
    combine(&(Flattener){translation, values, arena, documents}, 1);
    free(documents);
}
