/* Builds a document's nodes from libyaml's events, within the stated limits. */
#include "format/yaml.h"

#include <string.h>
#include <yaml.h>

enum { BYTES_A_NODE = 64 }; /* a long scalar counts as several nodes */

typedef struct {
    yaml_parser_t yaml;
    yaml_event_t event;
    const char *text;
    const char *file;
    const char *cursor; /* libyaml counts characters, and this is character number `index` */
    size_t index;
    GHashTable *anchors; /* a name to its own copy of the node */
    size_t nodes;
} Parser;

void tv_yaml_free(TvYaml *node)
{
    for (unsigned i = 0; i < node->count; i++)
        tv_yaml_free(node->items[i]);
    g_clear_pointer(&node->key, tv_yaml_free);
    g_free((void *)node->items);
    g_free(node->text);
    g_free(node);
}

static void add_item(TvYaml *node, TvYaml *item)
{
    if ((node->count & (node->count - 1)) == 0)
        node->items = g_renew(TvYaml *, node->items, MAX(1, 2 * node->count));
    node->items[node->count++] = item;
}

static TvPosition position_of(const Parser *parser, yaml_mark_t mark)
{
    return (TvPosition){parser->file, (unsigned)mark.line + 1, (unsigned)mark.column + 1};
}

static size_t offset_of(Parser *parser, yaml_mark_t mark)
{
    parser->cursor =
        g_utf8_offset_to_pointer(parser->cursor, (long)mark.index - (long)parser->index);
    parser->index = mark.index;
    return (size_t)(parser->cursor - parser->text);
}

static TvPosition position_at(const char *file, const char *text, const char *place)
{
    TvPosition at = {file, 1, 1};
    for (; text < place; text = g_utf8_next_char(text))
        at = *text == '\n' ? (TvPosition){file, at.line + 1, 1}
                           : (TvPosition){file, at.line, at.column + 1};
    return at;
}

/* What comes along from a web page or another language, and may break a line far below it. */
static void hint_pasted_text(const Parser *parser, GError **error)
{
    static const char *const strays[][2] = {{"\u00a0", "a no-break space in place of a space"},
                                            {"```", "a Markdown fence"},
                                            {"// ", "a comment with // in place of #"}};
    for (size_t i = 0; i < G_N_ELEMENTS(strays); i++) {
        const char *stray = strstr(parser->text, strays[i][0]);
        if (stray != NULL)
            tv_error_hint(error, "line %u has %s", position_at(NULL, parser->text, stray).line,
                          strays[i][1]);
    }
}

static bool fail_syntax(Parser *parser, GError **error)
{
    const yaml_parser_t *yaml = &parser->yaml;
    if (yaml->error == YAML_READER_ERROR)
        return tv_fail_at(
            error, position_at(parser->file, parser->text, parser->text + yaml->problem_offset),
            "this is not valid YAML: %s", yaml->problem);
    tv_fail_at(error, position_of(parser, yaml->problem_mark), "this is not valid YAML: %s",
               yaml->problem);
    if (parser->text[offset_of(parser, yaml->problem_mark)] == '\t')
        return tv_error_hint(error, "indent with spaces, not tabs");
    hint_pasted_text(parser, error);
    if (yaml->context != NULL)
        tv_error_hint(error, "it was found %s that starts on line %zu", yaml->context,
                      yaml->context_mark.line + 1);
    return tv_error_hint(error, "check the indentation, and put quotes around text that holds "
                                "any of : # , [ ] { } or starts with a quote, * or &");
}

static bool advance(Parser *parser, GError **error)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) || fail_syntax(parser, error);
}

static bool count_node(Parser *parser, const char *text, unsigned depth, GError **error)
{
    TvPosition at = position_of(parser, parser->event.start_mark);
    parser->nodes += 1 + (text != NULL ? strlen(text) / BYTES_A_NODE : 0);
    if (depth > TV_MOST_YAML_DEPTH)
        return tv_fail_at(error, at, "the file is nested deeper than the limit of %d levels",
                          TV_MOST_YAML_DEPTH);
    return parser->nodes <= TV_MOST_YAML_NODES ||
           tv_fail_at(error, at,
                      "with its aliases written out, the file is over the limit of %d values",
                      TV_MOST_YAML_NODES);
}

static TvYaml *borrow(Parser *parser, const TvYaml *node, unsigned depth, GError **error)
{
    if (!count_node(parser, node->text, depth, error))
        return NULL;
    g_autoptr(TvYaml) copy = g_new(TvYaml, 1);
    *copy = (TvYaml){.kind = node->kind,
                     .at = node->at,
                     .text = g_strdup(node->text),
                     .is_plain = node->is_plain,
                     .is_borrowed = true};
    if (node->key != NULL && (copy->key = borrow(parser, node->key, depth, error)) == NULL)
        return NULL;
    for (unsigned i = 0; i < node->count; i++) {
        TvYaml *item = borrow(parser, node->items[i], depth + 1, error);
        if (item == NULL)
            return NULL;
        add_item(copy, item);
    }
    return g_steal_pointer(&copy);
}

static TvYaml *read_alias(Parser *parser, unsigned depth, GError **error)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    const TvYaml *anchored = g_hash_table_lookup(parser->anchors, name);
    if (anchored == NULL) {
        tv_fail_at(error, position_of(parser, parser->event.start_mark),
                   "the alias \"*%s\" has no complete anchor before it", name);
        tv_error_hint(error, "put quotes around text that starts with *");
        return NULL;
    }
    TvYaml *node = borrow(parser, anchored, depth, error);
    if (node != NULL) {
        node->start = offset_of(parser, parser->event.start_mark);
        node->end = offset_of(parser, parser->event.end_mark);
    }
    return node;
}

static bool read_scalar(Parser *parser, TvYaml *node, GError **error)
{
    const yaml_event_t *event = &parser->event;
    node->text = g_strdup((const char *)event->data.scalar.value);
    if (strlen(node->text) != event->data.scalar.length)
        return tv_fail_at(error, node->at, "text cannot hold a zero character");
    node->is_plain = event->data.scalar.plain_implicit;
    bool is_null =
        node->is_plain && g_strv_contains(TV_KEYS("", "~", "null", "Null", "NULL"), node->text);
    node->kind = is_null ? TV_YAML_NULL : TV_YAML_SCALAR;
    node->end = offset_of(parser, event->end_mark);
    while (node->end > node->start && g_ascii_isspace(parser->text[node->end - 1]))
        node->end--;
    return true;
}

static TvYaml *read_node(Parser *parser, unsigned depth, GError **error);

static TvYaml *read_entry(Parser *parser, unsigned depth, GError **error)
{
    g_autoptr(TvYaml) key = read_node(parser, depth, error);
    if (key == NULL)
        return NULL;
    if (key->text == NULL) {
        tv_fail_at(error, key->at, "a key must be a name, not a list or a map");
        return NULL;
    }
    key->kind = TV_YAML_SCALAR;
    TvYaml *value = advance(parser, error) ? read_node(parser, depth, error) : NULL;
    if (value != NULL)
        value->key = g_steal_pointer(&key);
    return value;
}

static bool read_items(Parser *parser, TvYaml *node, unsigned depth, GError **error)
{
    while (advance(parser, error)) {
        yaml_event_type_t type = parser->event.type;
        if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT) {
            if (node->is_flow)
                node->end = offset_of(parser, parser->event.end_mark);
            return true;
        }
        TvYaml *item = node->kind == TV_YAML_MAP ? read_entry(parser, depth + 1, error)
                                                 : read_node(parser, depth + 1, error);
        if (item == NULL)
            return false;
        add_item(node, item);
        node->end = item->end;
    }
    return false;
}

static bool merge(Parser *parser, TvYaml *map, const TvYaml *maps, GHashTable *seen, unsigned depth,
                  GError **error)
{
    for (unsigned i = 0; i < tv_yaml_length(maps); i++) {
        const TvYaml *other = tv_yaml_item(maps, i);
        if (!tv_yaml_check_map(other, NULL, error))
            return false;
        for (unsigned j = 0; j < other->count; j++) {
            if (g_hash_table_contains(seen, other->items[j]->key->text))
                continue;
            TvYaml *item = borrow(parser, other->items[j], depth + 1, error);
            if (item == NULL)
                return false;
            add_item(map, item);
            g_hash_table_insert(seen, item->key->text, item->key);
        }
    }
    return true;
}

static bool settle_keys(Parser *parser, TvYaml *map, unsigned depth, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned merged = map->count;
    for (unsigned i = 0; i < map->count; i++) {
        TvYaml *key = map->items[i]->key;
        const TvYaml *first = g_hash_table_lookup(seen, key->text);
        if (first != NULL) {
            tv_fail_at(error, key->at, "the key \"%s\" is repeated", key->text);
            return tv_error_hint(error, "it first stands on line %u; keep one", first->at.line);
        }
        g_hash_table_insert(seen, key->text, key);
        if (key->is_plain && strcmp(key->text, "<<") == 0)
            merged = i;
    }
    if (merged == map->count)
        return true;
    g_autoptr(TvYaml) maps = map->items[merged];
    for (map->count--; merged < map->count; merged++)
        map->items[merged] = map->items[merged + 1];
    return merge(parser, map, maps, seen, depth, error);
}

static bool read_content(Parser *parser, TvYaml *node, unsigned depth, GError **error)
{
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_SCALAR_EVENT)
        return read_scalar(parser, node, error);
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = TV_YAML_LIST;
        node->is_flow = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
        return read_items(parser, node, depth, error);
    }
    node->kind = TV_YAML_MAP;
    node->is_flow = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    return read_items(parser, node, depth, error) && settle_keys(parser, node, depth, error);
}

static const yaml_char_t *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return event->data.scalar.anchor;
    return event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                    : event->data.mapping_start.anchor;
}

static TvYaml *read_node(Parser *parser, unsigned depth, GError **error)
{
    if (parser->event.type == YAML_ALIAS_EVENT)
        return read_alias(parser, depth, error);
    g_autofree char *anchor = g_strdup((const char *)anchor_of(&parser->event));
    g_autoptr(TvYaml) node = g_new0(TvYaml, 1);
    node->at = position_of(parser, parser->event.start_mark);
    node->start = offset_of(parser, parser->event.start_mark);
    if (!count_node(parser, NULL, depth, error) || !read_content(parser, node, depth, error))
        return NULL;
    if (anchor != NULL) {
        TvYaml *copy = borrow(parser, node, depth, error);
        if (copy == NULL)
            return NULL;
        g_hash_table_replace(parser->anchors, g_steal_pointer(&anchor), copy);
    }
    return g_steal_pointer(&node);
}

/* Passes the event that closes or opens one thing, to that which opens the next. */
static bool advance_twice(Parser *parser, GError **error)
{
    if (!advance(parser, error))
        return false;
    return advance(parser, error);
}

static TvYaml *read_document(Parser *parser, GError **error)
{
    if (!advance_twice(parser, error))
        return NULL;
    if (parser->event.type == YAML_STREAM_END_EVENT)
        return g_memdup2(&(TvYaml){.at = {parser->file, 1, 1}}, sizeof(TvYaml));
    g_autoptr(TvYaml) root = advance(parser, error) ? read_node(parser, 0, error) : NULL;
    if (root == NULL || !advance_twice(parser, error))
        return NULL;
    if (parser->event.type == YAML_STREAM_END_EVENT)
        return g_steal_pointer(&root);
    tv_fail_at(error, position_of(parser, parser->event.start_mark),
               "the file holds a second YAML document");
    return NULL;
}

static bool check_text(const char *text, size_t length, const char *file, GError **error)
{
    const char *end = NULL;
    if (length > TV_MOST_YAML_BYTES)
        return tv_fail_at(error, (TvPosition){file}, "the file is over the limit of %d MiB",
                          TV_MOST_YAML_BYTES >> 20);
    if (g_utf8_validate_len(text, length, &end))
        return true;
    tv_fail_at(error, position_at(file, text, end), "the file is not UTF-8 text");
    return tv_error_hint(error, "save it again with the encoding UTF-8");
}

TvYaml *tv_yaml_parse(const char *text, size_t length, const char *file, GError **error)
{
    file = g_intern_string(file);
    if (!check_text(text, length, file, error))
        return NULL;
    g_autofree char *ended = g_strndup(text, length);
    g_autoptr(GHashTable) anchors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)tv_yaml_free);
    Parser parser = {.text = ended, .file = file, .cursor = ended, .anchors = anchors};
    if (g_str_has_prefix(ended, "\xef\xbb\xbf"))
        parser.cursor += 3;
    yaml_parser_initialize(&parser.yaml);
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)ended, length);
    TvYaml *root = read_document(&parser, error);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    return root;
}

TvYaml *tv_yaml_from_json(const json_t *json, TvPosition at)
{
    TvYaml *node = g_memdup2(&(TvYaml){.kind = TV_YAML_SCALAR, .at = at}, sizeof(TvYaml));
    if (json_is_array(json)) {
        node->kind = TV_YAML_LIST;
        for (size_t i = 0; i < json_array_size(json); i++)
            add_item(node, tv_yaml_from_json(json_array_get(json, i), at));
    } else if (json_is_object(json)) {
        node->kind = TV_YAML_MAP;
        const char *key = NULL;
        json_t *member = NULL;
        json_object_foreach((json_t *)json, key, member)
        {
            g_autoptr(json_t) name = json_string(key);
            TvYaml *item = tv_yaml_from_json(member, at);
            item->key = tv_yaml_from_json(name, at);
            add_item(node, item);
        }
    } else if (json == NULL || json_is_null(json)) {
        node->kind = TV_YAML_NULL;
    } else {
        node->is_plain = !json_is_string(json);
        node->text = node->is_plain ? tv_json_dump(json, false) : g_strdup(json_string_value(json));
    }
    return node;
}
