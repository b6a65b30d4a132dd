#include "project/comments.h"

#include <string.h>

/* A key or a scalar, in the order of the text. */
typedef struct {
    const TvYaml *node;
    const char *key; /* the nearest one above it; empty for a key itself */
} Leaf;

typedef struct {
    size_t at;
    char *text;
} Insertion;

typedef struct {
    const char *before;
    const char *after;
    GArray *old;        /* Leaf */
    GArray *fresh;      /* Leaf */
    GArray *insertions; /* Insertion, into `after` */
} Carriage;

static void add_leaves(GArray *leaves, const TvYaml *node, const char *key)
{
    if (node->key != NULL && !node->key->is_borrowed)
        g_array_append_val(leaves, ((Leaf){node->key, ""}));
    key = node->key != NULL ? node->key->text : key;
    if (node->is_borrowed)
        return;
    if (node->kind == TV_YAML_SCALAR)
        g_array_append_val(leaves, ((Leaf){node, key}));
    for (unsigned i = 0; i < node->count; i++)
        add_leaves(leaves, node->items[i], key);
}

static const TvYaml *find(const TvYaml *node, const char *const *keys)
{
    for (; *keys != NULL; keys++)
        node = tv_yaml_find(node, *keys);
    return node;
}

static Leaf leaf_at(const GArray *leaves, unsigned position)
{
    return g_array_index(leaves, Leaf, position);
}

static bool are_alike(Leaf one, Leaf other)
{
    return g_str_equal(one.key, other.key) && g_str_equal(one.node->text, other.node->text);
}

/* Of several that are alike, the second old one is the second new one. */
static const TvYaml *counterpart(const Carriage *carriage, unsigned position)
{
    Leaf leaf = leaf_at(carriage->old, position);
    unsigned earlier = 0;
    for (unsigned i = 0; i < position; i++)
        earlier += are_alike(leaf, leaf_at(carriage->old, i));
    for (unsigned i = 0; i < carriage->fresh->len; i++)
        if (are_alike(leaf, leaf_at(carriage->fresh, i)) && earlier-- == 0)
            return leaf_at(carriage->fresh, i).node;
    return NULL;
}

static size_t line_start(const char *text, size_t at)
{
    while (at > 0 && text[at - 1] != '\n')
        at--;
    return at;
}

static void insert(Carriage *carriage, size_t at, char *text)
{
    g_array_append_val(carriage->insertions, ((Insertion){at, text}));
}

/* The comment at `at` follows the leaf at `position`, on its line or on a line of its own. */
static void carry(Carriage *carriage, unsigned position, size_t at, int length)
{
    const char *comment = carriage->before + at;
    const char *after = carriage->after;
    bool trails = line_start(carriage->before, at) <= leaf_at(carriage->old, position).node->end;
    unsigned anchor = trails ? position : MIN(position + 1, carriage->old->len - 1);
    while (!trails && anchor + 1 < carriage->old->len && *leaf_at(carriage->old, anchor).key == 0)
        anchor++;
    const TvYaml *node = counterpart(carriage, anchor);
    if (node != NULL && trails) {
        insert(carriage, node->end + strcspn(after + node->end, "\r\n"),
               g_strdup_printf("  %.*s", length, comment));
        return;
    }
    size_t start = line_start(after, (node ? node : leaf_at(carriage->fresh, 0).node)->start);
    insert(carriage, start,
           g_strdup_printf("%*s%.*s%s", (int)strspn(after + start, " "), "", length, comment,
                           strstr(after, "\r\n") != NULL ? "\r\n" : "\n"));
}

static void carry_between(Carriage *carriage, unsigned position, size_t start, size_t end)
{
    for (size_t at = start; at < end; at++) {
        size_t length = carriage->before[at] == '#' ? strcspn(carriage->before + at, "\r\n") : 0;
        if (length > 0)
            carry(carriage, position, at, (int)length);
        at += length;
    }
}

/* Between two scalars, and on the first line of a block of text, only a comment can hold a "#". */
static void carry_all(Carriage *carriage, size_t end)
{
    for (unsigned i = 0; i < carriage->old->len; i++) {
        size_t next = i + 1 < carriage->old->len ? leaf_at(carriage->old, i + 1).node->start : end;
        const TvYaml *node = leaf_at(carriage->old, i).node;
        const char *head = carriage->before + node->start;
        if (*head == '|' || *head == '>')
            carry_between(carriage, i, node->start, node->start + strcspn(head, "\r\n"));
        carry_between(carriage, i, node->end, next);
    }
}

static int by_position(const void *left, const void *right)
{
    size_t one = ((const Insertion *)left)->at;
    size_t other = ((const Insertion *)right)->at;
    return (one > other) - (one < other);
}

/* The length of the comment on a block's last line, which lies outside the block but is its own. */
static size_t tail_length(const char *text, const TvYaml *node)
{
    const char *tail = text + node->end;
    bool has_tail = node->count > 0 && !node->is_flow && tail[strspn(tail, " \t")] == '#';
    return has_tail ? strcspn(tail, "\r\n") : 0;
}

char *tv_comments_carry(const char *before, const TvYaml *document, const char *const *keys,
                        const char *after)
{
    const TvYaml *old = find(document, keys);
    g_autoptr(TvYaml) edited = old ? tv_yaml_parse(after, strlen(after), "", NULL) : NULL;
    const TvYaml *fresh = find(edited, keys);
    if (fresh == NULL || old->key->is_borrowed)
        return g_strdup(after);
    size_t tail = tail_length(before, old);
    GString *text = g_string_new(after);
    g_string_erase(text, (gssize)(text->len - strlen(before + old->end)), (gssize)tail);
    g_autoptr(GArray) old_leaves = g_array_new(FALSE, FALSE, sizeof(Leaf));
    g_autoptr(GArray) fresh_leaves = g_array_new(FALSE, FALSE, sizeof(Leaf));
    g_autoptr(GArray) insertions = g_array_new(FALSE, FALSE, sizeof(Insertion));
    add_leaves(old_leaves, old, "");
    add_leaves(fresh_leaves, fresh, "");
    carry_all(&(Carriage){before, text->str, old_leaves, fresh_leaves, insertions},
              old->end + tail);
    g_array_sort(insertions, by_position);
    for (unsigned i = insertions->len; i-- > 0;) {
        Insertion insertion = g_array_index(insertions, Insertion, i);
        g_string_insert(text, (gssize)insertion.at, insertion.text);
        g_free(insertion.text);
    }
    return g_string_free(text, FALSE);
}
