/* What a SQL script declares about tables. It need not be valid in any one dialect: the rest of
 * each column, constraint and statement is passed over. */
#pragma once

#include "base/error.h"

typedef enum { TV_DDL_COLUMN, TV_DDL_PRIMARY_KEY, TV_DDL_UNIQUE_KEY, TV_DDL_LINK } TvDdlKind;

/* Names are without their schema. */
typedef struct {
    TvDdlKind kind;
    unsigned line;
    char *table;
    GPtrArray *columns; /* char *; one for a column */
    char *type;         /* a column's, as it is spelt; may be empty */
    bool not_null;
    char *target;
    GPtrArray *target_columns; /* char *; none means the target's primary key */
} TvDdlFact;

/* TvDdlFact *, in the script's order. `file` is interned, and only for messages. */
GPtrArray *tv_ddl_read(const char *text, const char *file, GError **error);
