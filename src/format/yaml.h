/* A YAML or JSON document whose nodes know their places, with getters that check them. */
#pragma once

#include "base/json.h"
#include "model/tree.h"

enum {
    TV_MOST_YAML_BYTES = 8 << 20,
    TV_MOST_YAML_DEPTH = 128,
    TV_MOST_YAML_NODES = 1000000, /* with every alias written out */
};

typedef enum { TV_YAML_NULL, TV_YAML_SCALAR, TV_YAML_LIST, TV_YAML_MAP } TvYamlKind;

/* Read-only. Aliases and "<<" are already resolved, and no map repeats a key. */
typedef struct TvYaml TvYaml;
struct TvYaml {
    TvYamlKind kind;
    TvPosition at;
    char *text;       /* of a scalar */
    bool is_plain;    /* a scalar with no quotes */
    bool is_flow;     /* a list or a map in brackets */
    bool is_borrowed; /* through an alias, so its text stands elsewhere */
    TvYaml *key;      /* the scalar that names it, in a map */
    TvYaml **items;   /* of a list, or the values of a map */
    unsigned count;
    size_t start; /* bytes of the parsed text */
    size_t end;
};

/* `file` is for messages. An empty document is a null node. */
TvYaml *tv_yaml_parse(const char *text, size_t length, const char *file, GError **error);
/* The nodes of a JSON value, all placed at `at`. */
TvYaml *tv_yaml_from_json(const json_t *json, TvPosition at);
void tv_yaml_free(TvYaml *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvYaml, tv_yaml_free)

/* The value of a key, even a null one; NULL if `map` is NULL, is no map or lacks the key. */
const TvYaml *tv_yaml_find(const TvYaml *map, const char *key);
/* The same, but NULL for a null value too. */
const TvYaml *tv_yaml_get(const TvYaml *map, const char *key);
/* The same, but an error where there is none. */
const TvYaml *tv_yaml_require(const TvYaml *map, const char *key, GError **error);

/* For a list, or for one value that stands for a list of one; 0 for NULL or a null node. */
unsigned tv_yaml_length(const TvYaml *node);
const TvYaml *tv_yaml_item(const TvYaml *node, unsigned position);

/* Every getter below accepts NULL for `node`, and then succeeds and leaves its result as it is. */

/* A map (or a null node, which has no items) with only the `keys` given, which end with NULL.
 * NULL for `keys` allows any. */
bool tv_yaml_check_map(const TvYaml *node, const char *const *keys, GError **error);
#define TV_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `text` is borrowed from the node. */
bool tv_yaml_text(const TvYaml *node, const char **text, GError **error);
/* `word` gets its own copy. */
bool tv_yaml_word(const TvYaml *node, TvWord *word, GError **error);
bool tv_yaml_boolean(const TvYaml *node, bool *truth, GError **error);
bool tv_yaml_integer(const TvYaml *node, int64_t least, int64_t most, int64_t *integer,
                     GError **error);
bool tv_yaml_number(const TvYaml *node, double *number, GError **error);
/* `choices` ends with NULL, and `choice` is a position in it. */
bool tv_yaml_choice(const TvYaml *node, const char *const *choices, int *choice, GError **error);
/* Appends a list of scalars, or one, to an array from `tv_words_new`. */
bool tv_yaml_words(const TvYaml *node, GArray *words, GError **error);
/* Appends a map of scalars to an array from `tv_pairs_new`. */
bool tv_yaml_pairs(const TvYaml *node, GArray *pairs, GError **error);
