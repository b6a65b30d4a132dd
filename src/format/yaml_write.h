/* JSON values as YAML text. The caller frees each result. */
#pragma once

#include "base/json.h"

/* One scalar, in quotes only if it needs them, whether in brackets or not. */
char *tv_yaml_quote(const char *text);
/* On one line, in brackets. */
char *tv_yaml_write_flow(const json_t *json);
/* Whole lines, each `indent` spaces in. Short lists and maps of scalars stay in brackets. */
char *tv_yaml_write(const json_t *json, unsigned indent);
