#include "model/value.h"

#include <stdlib.h>

static const char *const kind_names[] = {
    [TV_NULL] = "any",      [TV_BOOLEAN] = "boolean",     [TV_INTEGER] = "integer",
    [TV_DATE] = "date",     [TV_TIMESTAMP] = "timestamp", [TV_TIMESTAMPTZ] = "timestamptz",
    [TV_FLOAT] = "float",   [TV_DECIMAL] = "decimal",     [TV_TEXT] = "text",
    [TV_TIME] = "time",     [TV_INTERVAL] = "interval",   [TV_JSON] = "json",
    [TV_BINARY] = "binary", [TV_UUID] = "uuid",
};

static const struct {
    TvType type;
    const char *names;
} spellings[] = {
    {{.kind = TV_NULL}, "|any|"},
    {{.kind = TV_BOOLEAN}, "|boolean|bool|"},
    {{.kind = TV_INTEGER, .narrow = true},
     "|int|integer|int2|int4|smallint|tinyint|mediumint|serial|smallserial|year|"
     "tinyint unsigned|smallint unsigned|mediumint unsigned|"},
    {{.kind = TV_INTEGER}, "|bigint|int8|bigserial|long|int unsigned|integer unsigned|"},
    {{.kind = TV_DATE}, "|date|"},
    {{.kind = TV_TIMESTAMP}, "|timestamp|datetime|timestamp without time zone|"},
    {{.kind = TV_TIMESTAMPTZ}, "|timestamptz|timestamp with time zone|"},
    {{.kind = TV_FLOAT}, "|float|float4|float8|real|double|double precision|"},
    {{.kind = TV_DECIMAL}, "|decimal|numeric|number|dec|money|bigint unsigned|"},
    {{.kind = TV_TEXT},
     "|text|string|varchar|char|bpchar|character|character varying|nvarchar|nchar|varchar2|clob|"
     "ntext|tinytext|mediumtext|longtext|enum|set|citext|"},
    {{.kind = TV_TIME}, "|time|timetz|time with time zone|time without time zone|"},
    {{.kind = TV_INTERVAL}, "|interval|"},
    {{.kind = TV_JSON}, "|json|jsonb|"},
    {{.kind = TV_BINARY}, "|binary|varbinary|bytea|blob|tinyblob|mediumblob|longblob|"},
    {{.kind = TV_UUID}, "|uuid|"},
};

const char *tv_kind_name(TvKind kind)
{
    return kind_names[kind];
}

/* "|timestamp with time zone|" for "TIMESTAMP(3)  with time zone". */
static char *bare_words(const char *name)
{
    GString *words = g_string_new("|");
    bool bracketed = false;
    bool gap = false;
    for (; *name != '\0'; name++) {
        bracketed = bracketed || *name == '(';
        if (bracketed || g_ascii_isspace(*name)) {
            bracketed = bracketed && *name != ')';
            gap = words->len > 1;
            continue;
        }
        g_string_append_printf(words, "%s%c", gap ? " " : "", g_ascii_tolower(*name));
        gap = false;
    }
    return g_string_free(g_string_append_c(words, '|'), FALSE);
}

bool tv_type_parse(const char *name, TvType *type)
{
    g_autofree char *words = bare_words(name);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings) && strchr(name, '|') == NULL; i++) {
        if (strstr(spellings[i].names, words) == NULL)
            continue;
        *type = spellings[i].type;
        const char *bracket = strchr(name, '(');
        if (type->kind == TV_DECIMAL && bracket != NULL && !strstr(words, "bigint")) {
            const char *comma = strchr(bracket, ',');
            type->precision = (uint16_t)strtoul(bracket + 1, NULL, 10);
            type->scale = comma ? (uint16_t)strtoul(comma + 1, NULL, 10) : 0;
        }
        return true;
    }
    return false;
}

char *tv_type_name(TvType type)
{
    if (type.kind == TV_DECIMAL && type.precision > 0)
        return g_strdup_printf("decimal(%u,%u)", type.precision, type.scale);
    return g_strdup(type.kind == TV_INTEGER && !type.narrow ? "bigint" : kind_names[type.kind]);
}
