#include "format/json_nested.h"

#include "base/hash.h"
#include "format/json_syntax.h"
#include "format/json_write.h"
#include "model/digits.h"
#include "model/value_text.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

enum { MOST_LEVELS = 100 };

typedef struct {
    bool is_array;
    size_t start; /* of its BSON length */
    size_t members;
    size_t first_key; /* in `key_hashes` */
} Container;

typedef struct {
    TvBuffer *out;
    bool as_ejson;
    unsigned levels;
    unsigned depth;
    Container open[MOST_LEVELS];
    size_t type_at; /* the type byte of the member being written */
    TvBsonType outer_type;
    TvBuffer key_hashes;
    TvArena arena;
} Nester;

static void begin_member(Nester *nester, const char *name, size_t length)
{
    Container *container = &nester->open[nester->depth - 1];
    if (!nester->as_ejson) {
        nester->type_at = nester->out->length;
        tv_buffer_append_byte(nester->out, 0);
        tv_buffer_append(nester->out, name, length);
        tv_buffer_append_byte(nester->out, 0);
    } else {
        tv_buffer_append_text(nester->out, container->members > 0 ? "," : "");
        if (!container->is_array) {
            tv_json_append_string(nester->out, name, length);
            tv_buffer_append_byte(nester->out, ':');
        }
    }
    container->members++;
}

static void begin_value(Nester *nester)
{
    if (nester->depth == 0 || !nester->open[nester->depth - 1].is_array)
        return;
    char position[TV_SCALAR_TEXT_SIZE];
    char *end = tv_digits_unsigned(position, nester->open[nester->depth - 1].members);
    begin_member(nester, position, (size_t)(end - position));
}

static void set_type(Nester *nester, TvBsonType type)
{
    if (nester->depth == 0)
        nester->outer_type = type;
    else if (!nester->as_ejson)
        nester->out->data[nester->type_at] = (char)type;
}

static int add_scalar(Nester *nester, TvValue value)
{
    TvBsonStyle style = {.narrow = true};
    begin_value(nester);
    if (nester->as_ejson)
        tv_ejson_append_value(nester->out, &value, &style);
    else
        set_type(nester, tv_bson_append_value(nester->out, &value, &style));
    return !style.fell_back;
}

static int on_null(void *nester)
{
    return add_scalar(nester, tv_null());
}

static int on_boolean(void *nester, int truth)
{
    return add_scalar(nester, tv_boolean(truth));
}

static int on_string(void *nester, const unsigned char *text, size_t length)
{
    return add_scalar(nester, tv_bytes(TV_TEXT, text, length));
}

static int on_number(void *data, const char *text, size_t length)
{
    Nester *nester = data;
    int64_t integer = 0;
    if (tv_read_integer(text, length, &integer))
        return add_scalar(nester, tv_integer(integer));
    tv_arena_reset(&nester->arena);
    TvValue number = tv_bytes(TV_TEXT, text, length);
    if (!tv_value_convert(&number, TV_DECIMAL, &nester->arena, &number))
        return false;
    /* It stays a decimal where a double would round it. */
    tv_value_convert(&number, TV_FLOAT, &nester->arena, &number);
    return add_scalar(nester, number);
}

static int on_key(void *data, const unsigned char *name, size_t length)
{
    Nester *nester = data;
    if (length > 0 && (*name == '$' || memchr(name, 0, length) != NULL))
        return false;
    tv_buffer_append(&nester->key_hashes, &(uint64_t){tv_hash_bytes(name, length, 0)},
                     sizeof(uint64_t));
    begin_member(nester, (const char *)name, length);
    return true;
}

static int open_container(Nester *nester, bool is_array)
{
    if (nester->depth >= nester->levels)
        return false;
    begin_value(nester);
    set_type(nester, is_array ? TV_BSON_ARRAY : TV_BSON_DOCUMENT);
    nester->open[nester->depth++] =
        (Container){is_array, nester->out->length, 0, nester->key_hashes.length};
    if (nester->as_ejson)
        tv_buffer_append_byte(nester->out, is_array ? '[' : '{');
    else
        tv_buffer_extend(nester->out, sizeof(int32_t));
    return true;
}

static int on_object(void *nester)
{
    return open_container(nester, false);
}

static int on_array(void *nester)
{
    return open_container(nester, true);
}

static int compare_hashes(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

static bool keys_repeat(Nester *nester, const Container *object)
{
    nester->key_hashes.length = object->first_key;
    if (object->members < 2)
        return false;
    uint64_t *hashes = (void *)(nester->key_hashes.data + object->first_key);
    qsort(hashes, object->members, sizeof *hashes, compare_hashes);
    for (size_t i = 1; i < object->members; i++)
        if (hashes[i] == hashes[i - 1])
            return true;
    return false;
}

static int on_close(void *data)
{
    Nester *nester = data;
    const Container *container = &nester->open[--nester->depth];
    if (nester->as_ejson) {
        tv_buffer_append_byte(nester->out, container->is_array ? ']' : '}');
    } else {
        tv_buffer_append_byte(nester->out, 0);
        int32_t length = (int32_t)(nester->out->length - container->start);
        memcpy(nester->out->data + container->start, &length, sizeof length);
    }
    return container->is_array || !keys_repeat(nester, container);
}

bool tv_json_nest(TvBuffer *out, const TvValue *json, unsigned levels, bool as_ejson,
                  TvBsonType *type)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    if (tv_json_has_half_pair(json->bytes, json->bytes + json->length))
        return false;
    size_t start = out->length;
    Nester nester = {.out = out, .as_ejson = as_ejson, .levels = MIN(levels, MOST_LEVELS)};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &nester);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    bool nested =
        yajl_parse(parser, (const unsigned char *)json->bytes, json->length) == yajl_status_ok &&
        yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    tv_buffer_clear(&nester.key_hashes);
    tv_arena_clear(&nester.arena);
    out->length = nested ? out->length : start;
    *type = nester.outer_type;
    return nested;
}
