#include "connect/postgres/types.h"

/* Built-in types have the same numbers on every server. The first of a kind is the widest. */
static const struct {
    Oid oid;
    TvPostgresType type;
} built_in[] = {
    {16, {{TV_BOOLEAN}, TV_WIRE_BOOLEAN}},
    {17, {{TV_BINARY}, TV_WIRE_BYTES}},
    {20, {{TV_INTEGER}, TV_WIRE_INT8}},
    {21, {{TV_INTEGER, .narrow = true}, TV_WIRE_INT2}},
    {23, {{TV_INTEGER, .narrow = true}, TV_WIRE_INT4}},
    {26 /* oid */, {{TV_INTEGER}, TV_WIRE_INT8, "int8"}},
    {25, {{TV_TEXT}, TV_WIRE_TEXT}},
    {19 /* name */, {{TV_TEXT}, TV_WIRE_TEXT}},
    {1042, {{TV_TEXT}, TV_WIRE_TEXT, .rule = "bpchar"}},
    {1043 /* varchar */, {{TV_TEXT}, TV_WIRE_TEXT}},
    {3802, {{TV_JSON}, TV_WIRE_JSONB}},
    {114 /* json */, {{TV_JSON}, TV_WIRE_TEXT}},
    {701, {{TV_FLOAT}, TV_WIRE_FLOAT8}},
    {700, {{TV_FLOAT}, TV_WIRE_FLOAT4}},
    {1700, {{TV_DECIMAL}, TV_WIRE_NUMERIC}},
    {790 /* money */, {{TV_DECIMAL}, TV_WIRE_NUMERIC, "numeric"}},
    {1082, {{TV_DATE}, TV_WIRE_DATE}},
    {1083, {{TV_TIME}, TV_WIRE_TIME}},
    {1266 /* timetz */, {{TV_TIME}, TV_WIRE_TIME}},
    {1114, {{TV_TIMESTAMP}, TV_WIRE_TIMESTAMP}},
    {1184, {{TV_TIMESTAMPTZ}, TV_WIRE_TIMESTAMP}},
    {1186, {{TV_INTERVAL}, TV_WIRE_TEXT, "text"}},
    {2950, {{TV_UUID}, TV_WIRE_BYTES}},
};

static const TvPostgresType undecoded = {{TV_TEXT}, TV_WIRE_TEXT, "text"};

static const TvPostgresType *find_known(const TvPostgres *postgres, Oid oid)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
        if (built_in[i].oid == oid)
            return &built_in[i].type;
    return g_hash_table_lookup(postgres->types, GUINT_TO_POINTER(oid));
}

/* The scale is 11 bits with a sign, and one outside the precision has no place in our type. */
static void apply_modifier(TvType *type, int modifier)
{
    int precision = (modifier - 4) >> 16;
    int scale = (modifier - 4) & 0x7ff;
    if (type->kind == TV_DECIMAL && modifier >= 4 && scale <= precision) {
        type->precision = (uint16_t)precision;
        type->scale = (uint16_t)scale;
    }
}

static bool look_up(TvPostgres *postgres, Oid oid, TvPostgresType *type, GError **error)
{
    enum { BASE, MODIFIER, ELEMENT, IS_ENUM, IS_CITEXT };
    g_autofree char *sql = g_strdup_printf(
        "SELECT typbasetype, typtypmod, CASE WHEN typoutput = 'pg_catalog.array_out'::regproc"
        " THEN typelem END, typtype = 'e', typname = 'citext' AND typtype = 'b'"
        " FROM pg_catalog.pg_type WHERE oid = %u",
        oid);
    g_autoptr(PGresult) row = tv_postgres_ask(postgres, sql, error);
    *type = undecoded;
    if (row == NULL || PQntuples(row) == 0)
        return row != NULL;
    Oid base = (Oid)tv_postgres_integer(row, 0, BASE);
    Oid element = (Oid)tv_postgres_integer(row, 0, ELEMENT);
    if (base != 0)
        return tv_postgres_type(postgres, base, (int)tv_postgres_integer(row, 0, MODIFIER), type,
                                error);
    if (element != 0) {
        if (!tv_postgres_type(postgres, element, -1, type, error))
            return false;
        *type = type->is_array ? undecoded : *type;
        type->is_array = true;
    } else if (tv_postgres_truth(row, 0, IS_ENUM) || tv_postgres_truth(row, 0, IS_CITEXT)) {
        type->cast = NULL;
        type->rule = tv_postgres_truth(row, 0, IS_CITEXT) ? "citext" : NULL;
    }
    return true;
}

bool tv_postgres_type(TvPostgres *postgres, Oid oid, int modifier, TvPostgresType *type,
                      GError **error)
{
    const TvPostgresType *known = find_known(postgres, oid);
    if (known != NULL)
        *type = *known;
    else if (look_up(postgres, oid, type, error))
        g_hash_table_insert(postgres->types, GUINT_TO_POINTER(oid), g_memdup2(type, sizeof *type));
    else
        return false;
    apply_modifier(&type->type, modifier);
    return true;
}

TvColumn *tv_postgres_add_column(TvTable *table, const char *name, const TvPostgresType *type)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    TvColumn *column =
        tv_table_add_column(table, valid, type->is_array ? (TvType){.kind = TV_JSON} : type->type);
    column->collation = type->is_array ? NULL : g_strdup(type->rule);
    return column;
}

void tv_postgres_append_read(GString *sql, const TvPostgresType *type, const char *expression)
{
    if (type->cast == NULL)
        g_string_append(sql, expression);
    else if (type->is_array || type->type.kind != TV_TEXT)
        g_string_append_printf(sql, "%s::pg_catalog.%s%s", expression, type->cast,
                               type->is_array ? "[]" : "");
    else /* A cast may differ from the type's own text, and IS NULL is true of a row of NULLs. */
        g_string_append_printf(
            sql, "CASE WHEN pg_catalog.num_nulls(%s) = 0 THEN pg_catalog.concat(%s) END",
            expression, expression);
}

Oid tv_postgres_parameter_type(TvKind kind)
{
    bool server_decides = kind == TV_TEXT || kind == TV_JSON || kind == TV_TIME;
    for (size_t i = 0; i < G_N_ELEMENTS(built_in) && !server_decides; i++)
        if (built_in[i].type.type.kind == kind)
            return built_in[i].oid;
    return 0;
}
