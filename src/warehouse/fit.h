/* Whether a value fits its field's type, and the database that will hold it. */
#pragma once

#include "warehouse/etl.h"

/* Whether a column of kind `old` may become one of kind `wider`, and keep all its values. */
bool tv_kind_widens(TvKind old, TvKind wider);

/* `tv_value_retype`, except that a code such as 007 does not become a number. */
bool tv_fit_kind(TvValue *value, TvKind kind, TvArena *arena);
/* Gives a value the type of its field. False, with the value as it was, if it would lose anything.
 */
bool tv_fit_field(TvValue *value, const TvEtlField *field, TvArena *arena);

/* Whether the warehouse's database stores the value exactly. */
bool tv_fits_database(const TvValue *value, TvDialect dialect, TvArena *arena);
/* Whether it can store a fact's key, and find the fact by it. */
bool tv_key_fits_database(const TvValue *key, TvDialect dialect, TvArena *arena);
