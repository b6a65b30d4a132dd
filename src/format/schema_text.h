/* Schemas as the project file spells them, in YAML or in JSON: a list of trees. */
#pragma once

#include "format/yaml.h"

TvSchema *tv_schema_from_yaml(const char *name, const TvYaml *trees, GError **error);
/* `file` is for messages, and may be NULL. */
TvSchema *tv_schema_from_json(const char *name, const json_t *trees, const char *file,
                              GError **error);

json_t *tv_tree_to_json(const TvTree *tree);
json_t *tv_schema_to_json(const TvSchema *schema);
/* Whole lines, each `indent` spaces in. The caller frees them. */
char *tv_schema_to_yaml(const TvSchema *schema, unsigned indent);
/* A list of the texts of `words` (TvWord). */
json_t *tv_words_to_json(const GArray *words);
