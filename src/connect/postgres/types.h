/* PostgreSQL's types: what each becomes, and how to ask for it in a form that we decode. */
#pragma once

#include "connect/postgres/connection.h"
#include "model/catalog.h"

/* The binary forms that decode.h reads. */
typedef enum {
    TV_WIRE_TEXT,
    TV_WIRE_BOOLEAN,
    TV_WIRE_INT2,
    TV_WIRE_INT4,
    TV_WIRE_INT8,
    TV_WIRE_FLOAT4,
    TV_WIRE_FLOAT8,
    TV_WIRE_NUMERIC,
    TV_WIRE_DATE,
    TV_WIRE_TIMESTAMP,
    TV_WIRE_TIME,
    TV_WIRE_JSONB,
    TV_WIRE_BYTES,
} TvPostgresWire;

/* A domain counts as its base type. For an array, all but `is_array` describe an element. */
typedef struct {
    TvType type;
    TvPostgresWire wire;
    const char *cast; /* the type to ask for where its own form has no decoder; or NULL */
    const char *rule; /* "bpchar" or "citext" where equal does not mean the same text; or NULL */
    bool is_array;
} TvPostgresType;

/* May ask the server, so the connection must be idle. `modifier` is atttypmod. */
bool tv_postgres_type(TvPostgres *postgres, Oid oid, int modifier, TvPostgresType *type,
                      GError **error);
/* The name of a column may be any bytes. */
TvColumn *tv_postgres_add_column(TvTable *table, const char *name, const TvPostgresType *type);
/* Appends SQL that gives `expression` in the type's wire form. */
void tv_postgres_append_read(GString *sql, const TvPostgresType *type, const char *expression);
/* The type as which a parameter of this kind is sent; 0 lets the server decide. */
Oid tv_postgres_parameter_type(TvKind kind);
