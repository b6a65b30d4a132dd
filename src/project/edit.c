#include "project/edit.h"

#include "format/yaml_write.h"
#include "project/comments.h"
#include "project/project.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The bytes from `start` to `end` give way to `text`. */
typedef struct {
    size_t start;
    size_t end;
    char *text;
} Splice;

static json_t *wrap(const char *const *keys, const json_t *value)
{
    return *keys == NULL ? json_deep_copy(value) : json_pack("{so}", *keys, wrap(keys + 1, value));
}

/* "key: value", whose first line is not indented and whose last has no line end. */
static char *write_entry(const json_t *entry, bool in_brackets, unsigned indent)
{
    g_autofree char *text = in_brackets ? tv_json_dump(entry, false) : tv_yaml_write(entry, indent);
    size_t skipped = in_brackets ? 1 : indent;
    return g_strndup(text + skipped, strlen(text) - skipped - 1);
}

static Splice add_in_brackets(const TvYaml *map, const json_t *entry)
{
    g_autofree char *written = write_entry(entry, true, 0);
    for (unsigned i = map->count; i-- > 0;)
        if (!map->items[i]->key->is_borrowed)
            return (Splice){map->items[i]->end, map->items[i]->end,
                            g_strconcat(", ", written, NULL)};
    return (Splice){map->end - 1, map->end - 1, g_strconcat(map->count ? ", " : "", written, NULL)};
}

static Splice add_entry(const char *text, const TvYaml *map, const json_t *entry)
{
    if (map->is_flow)
        return add_in_brackets(map, entry);
    bool has_own_key = map->count > 0 && !map->items[0]->key->is_borrowed;
    unsigned indent = (has_own_key ? map->items[0]->key : map)->at.column - 1;
    g_autofree char *written = write_entry(entry, false, indent);
    size_t line_end = map->end + strcspn(text + map->end, "\r\n");
    return (Splice){line_end, line_end, g_strdup_printf("\n%*s%s", (int)indent, "", written)};
}

static bool plan(const char *text, const TvYaml *map, const char *const *keys, const json_t *value,
                 Splice *splice, GError **error)
{
    if (map->kind != TV_YAML_MAP || map->is_borrowed)
        return tv_fail_at(error, map->at, "cannot add \"%s\" here: this is %s", keys[0],
                          map->is_borrowed ? "shared through an alias" : "not a map");
    const TvYaml *old = tv_yaml_find(map, keys[0]);
    if (old != NULL && old->kind != TV_YAML_NULL && keys[1] != NULL)
        return plan(text, old, keys + 1, value, splice, error);
    g_autoptr(json_t) entry = wrap(keys, value);
    if (old == NULL || old->key->is_borrowed)
        *splice = add_entry(text, map, entry);
    else
        *splice = (Splice){old->key->start, old->end,
                           write_entry(entry, map->is_flow, old->key->at.column - 1)};
    return true;
}

/* Frees the splice's text. */
static char *apply(const char *text, Splice splice)
{
    g_autoptr(GString) added = g_string_new(splice.text);
    g_free(splice.text);
    if (strstr(text, "\r\n") != NULL)
        g_string_replace(added, "\n", "\r\n", 0);
    return g_strdup_printf("%.*s%s%s", (int)splice.start, text, added->str, text + splice.end);
}

static const TvYaml *follow(const TvYaml *node, const char *const *keys)
{
    return *keys == NULL ? node : follow(tv_yaml_get(node, *keys), keys + 1);
}

static bool has_scalar(const TvYaml *node, const TvYaml *wanted)
{
    if (node->kind == TV_YAML_SCALAR && node->start == wanted->start)
        return g_str_equal(node->text, wanted->text);
    for (unsigned i = 0; i < node->count; i++)
        if (has_scalar(node->items[i], wanted))
            return true;
    return false;
}

/* Turns a quoted value into a "|" block, provided that it then reads back the same. */
static void try_block(char **text, const TvYaml *value)
{
    const char *tail = *text + value->end;
    size_t tail_length = strcspn(tail, "\r\n");
    bool ends_line = g_str_has_suffix(value->text, "\n");
    g_autofree char *body = g_strndup(value->text, strlen(value->text) - ends_line);
    g_auto(GStrv) lines = g_strsplit(body, "\n", -1);
    GString *block = g_string_new(ends_line ? "|" : "|-");
    g_string_append_len(block, tail, (gssize)tail_length);
    for (char **line = lines; *line != NULL; line++)
        g_string_append_printf(block, "\n%*s%s", **line ? (int)value->key->at.column + 1 : 0, "",
                               *line);
    g_autofree char *tried =
        apply(*text, (Splice){value->start, value->end + tail_length, g_string_free(block, FALSE)});
    g_autoptr(TvYaml) document = tv_yaml_parse(tried, strlen(tried), "", NULL);
    if (document == NULL || !has_scalar(document, value))
        return;
    g_free(*text);
    *text = g_steal_pointer(&tried);
}

/* From the last to the first, so that each still stands where it was parsed. */
static void try_blocks(char **text, const TvYaml *node)
{
    if (node->kind == TV_YAML_SCALAR && node->key != NULL && strchr(node->text, '\n') != NULL)
        try_block(text, node);
    for (unsigned i = node->count; i-- > 0;)
        try_blocks(text, node->items[i]);
}

char *tv_project_edit_text(const char *text, const char *file, const char *const *keys,
                           const json_t *value, GError **error)
{
    g_autoptr(TvYaml) document = tv_yaml_parse(text, strlen(text), file, error);
    Splice splice = {0};
    if (document == NULL || !plan(text, document, keys, value, &splice, error))
        return NULL;
    g_autofree char *edited = apply(text, splice);
    g_autofree char *result = tv_comments_carry(text, document, keys, edited);
    g_autoptr(GError) cause = NULL;
    g_autoptr(TvYaml) fresh = tv_yaml_parse(result, strlen(result), file, &cause);
    if (fresh == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "this change would break another part of \"%s\": %s", file,
                cause->message);
        tv_error_hint(error, "make the change in the file itself");
        return NULL;
    }
    if (follow(fresh, keys) != NULL)
        try_blocks(&result, follow(fresh, keys));
    return g_steal_pointer(&result);
}

static Splice add_item(const char *text, const TvYaml *list, const json_t *value)
{
    g_autofree char *written = tv_json_dump(value, false);
    if (list->is_flow)
        return (Splice){list->items[list->count - 1]->end, list->items[list->count - 1]->end,
                        g_strconcat(", ", written, NULL)};
    size_t line_end = list->end + strcspn(text + list->end, "\r\n");
    return (Splice){line_end, line_end,
                    g_strdup_printf("\n%*s- %s", (int)list->at.column - 1, "", written)};
}

char *tv_project_append_text(const char *text, const char *file, const char *const *keys,
                             const json_t *value, GError **error)
{
    g_autoptr(TvYaml) document = tv_yaml_parse(text, strlen(text), file, error);
    if (document == NULL)
        return NULL;
    const TvYaml *list = follow(document, keys);
    if (tv_yaml_length(list) > 0 && list->kind == TV_YAML_LIST && !list->is_borrowed &&
        !list->items[list->count - 1]->is_borrowed)
        return apply(text, add_item(text, list, value));
    g_autoptr(json_t) items = json_array();
    for (unsigned i = 0; i < tv_yaml_length(list); i++)
        json_array_append_new(items, tv_json_text(tv_yaml_item(list, i)->text));
    json_array_append_new(items, json_deep_copy(value));
    return tv_project_edit_text(text, file, keys, items, error);
}

bool tv_project_replace_file(const char *path, const char *text, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    struct stat old = {.st_mode = 0666};
    if (real != NULL && (stat(real, &old) != 0 || access(real, W_OK) != 0))
        return tv_fail_errno(error, "cannot write \"%s\"", path);
    g_autoptr(GError) cause = NULL;
    if (!g_file_set_contents_full(real != NULL ? real : path, text, -1,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  (int)(old.st_mode & 0777), &cause))
        return tv_fail(error, TV_ERROR_SYSTEM, "cannot write \"%s\": %s", path, cause->message);
    /* The umask may have taken some permissions away. */
    return real == NULL || chmod(real, old.st_mode & 0777) == 0 ||
           tv_fail_errno(error, "cannot restore the permissions of \"%s\"", path);
}

bool tv_project_save(const char *path, const char *text, GError **error)
{
    g_autoptr(TvProject) valid = tv_project_parse(text, strlen(text), path, error);
    return valid != NULL && tv_project_replace_file(path, text, error);
}

bool tv_project_edit(const char *path, const char *const *keys, const json_t *value, GError **error)
{
    g_autoptr(GString) text = tv_project_read_text(path, error);
    g_autofree char *edited =
        text ? tv_project_edit_text(text->str, path, keys, value, error) : NULL;
    return edited != NULL && tv_project_save(path, edited, error);
}
