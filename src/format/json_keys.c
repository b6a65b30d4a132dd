#include "format/json_keys.h"

#include "base/hash.h"

static guint hash_name(const void *key)
{
    const TvValue *name = key;
    return (guint)tv_hash_bytes(name->bytes, name->length, 0);
}

static gboolean equal_names(const void *left, const void *right)
{
    return tv_value_is_identical(*(const TvValue *)left, *(const TvValue *)right);
}

TvJsonKeys tv_json_keys_new(void)
{
    return (TvJsonKeys){g_ptr_array_new_with_free_func(g_free),
                        g_hash_table_new(hash_name, equal_names)};
}

void tv_json_keys_clear(TvJsonKeys *keys)
{
    g_clear_pointer(&keys->list, g_ptr_array_unref);
    g_clear_pointer(&keys->index, g_hash_table_unref);
}

TvJsonKey *tv_json_keys_find(const TvJsonKeys *keys, TvValue name)
{
    return g_hash_table_lookup(keys->index, &name);
}

TvJsonKey *tv_json_keys_add(TvJsonKeys *keys, TvValue name, TvValue spelling)
{
    TvJsonKey *key = g_malloc0(sizeof *key + name.length + spelling.length + sizeof(uint64_t));
    char *texts = (char *)(key + 1);
    name.bytes = memcpy(texts, name.bytes, name.length);
    spelling.bytes = memcpy(texts + name.length, spelling.bytes, spelling.length);
    *key = (TvJsonKey){name, spelling, keys->list->len};
    g_ptr_array_add(keys->list, key);
    g_hash_table_insert(keys->index, &key->name, key);
    return key;
}
