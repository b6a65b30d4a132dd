/* Every operator and function, under one name whatever a dialect calls it. */
#pragma once

#include "model/source.h"

/* Arguments stand in the order shown; [x] may be absent. A negated form (NOT IN, IS NOT NULL,
 * NOT LIKE, <=>) is TV_FN_NOT over the plain one. Where dialects give one function different
 * meanings, the expression's `dialect` decides, as noted. */
typedef enum {
    TV_FN_AND, /* two or more */
    TV_FN_OR,  /* two or more */
    TV_FN_NOT,
    TV_FN_EQUAL,
    TV_FN_NOT_EQUAL,
    TV_FN_LESS,
    TV_FN_LESS_EQUAL,
    TV_FN_GREATER,
    TV_FN_GREATER_EQUAL,
    TV_FN_IS_DISTINCT,
    TV_FN_IS_NULL,
    TV_FN_IS_TRUE,
    TV_FN_IS_FALSE,
    TV_FN_IN,      /* value, candidates... */
    TV_FN_BETWEEN, /* value, low, high */
    /* text, pattern, [escape]. SQLite ignores ASCII case and has no default escape; MySQL follows
     * the column's collation. */
    TV_FN_LIKE,
    TV_FN_ILIKE,
    TV_FN_GLOB,    /* text, pattern */
    TV_FN_REGEXP,  /* text, pattern, [flags] */
    TV_FN_IREGEXP, /* text, pattern */
    TV_FN_CASE,    /* condition, result, ..., else. Always odd. Also CASE x WHEN, IF and IIF. */
    TV_FN_CAST,    /* to the expression's `type`; `name` is the type as it was spelt */
    TV_FN_COLLATE, /* `name` is the collation */
    TV_FN_ROW,     /* only as the value that IN (SELECT ...) looks for */
    TV_FN_COALESCE,
    TV_FN_NULLIF,
    TV_FN_GREATEST, /* PostgreSQL skips NULLs; the others give NULL */
    TV_FN_LEAST,

    TV_FN_ADD, /* also a moment and an interval, or a date and days; so DATE_ADD */
    TV_FN_SUBTRACT,
    TV_FN_MULTIPLY,
    /* Two integers give an integer, except in MySQL. By zero: an error in PostgreSQL, else NULL. */
    TV_FN_DIVIDE,
    TV_FN_INTEGER_DIVIDE,
    TV_FN_MODULO,
    TV_FN_NEGATE,
    TV_FN_BIT_AND,
    TV_FN_BIT_OR,
    TV_FN_ABS,
    TV_FN_SIGN,
    TV_FN_ROUND, /* number, [places] */
    TV_FN_TRUNC, /* number, [places] */
    TV_FN_FLOOR,
    TV_FN_CEIL,
    TV_FN_POWER,
    TV_FN_SQRT,
    TV_FN_EXP,
    TV_FN_LN,
    TV_FN_LOG10,
    TV_FN_LOG, /* base, number */
    TV_FN_SIN,
    TV_FN_COS,
    TV_FN_TAN,
    TV_FN_ASIN,
    TV_FN_ACOS,
    TV_FN_ATAN,
    TV_FN_ATAN2,
    TV_FN_RADIANS,
    TV_FN_DEGREES,
    TV_FN_PI,
    TV_FN_RANDOM,

    TV_FN_CONCAT,         /* ||, and MySQL's CONCAT: two or more; NULL if any is */
    TV_FN_CONCAT_PRESENT, /* CONCAT elsewhere: skips NULLs */
    TV_FN_CONCAT_WS,
    TV_FN_LENGTH, /* in characters */
    TV_FN_OCTET_LENGTH,
    TV_FN_LOWER, /* ASCII only in SQLite */
    TV_FN_UPPER,
    TV_FN_INITCAP,
    TV_FN_UNACCENT,
    TV_FN_TRIM, /* text, [characters] */
    TV_FN_LTRIM,
    TV_FN_RTRIM,
    TV_FN_SUBSTRING, /* text, start, [length]. A negative start is from the end, but in PostgreSQL.
                      */
    TV_FN_LEFT,
    TV_FN_RIGHT,
    TV_FN_POSITION, /* text, sought */
    TV_FN_STARTS_WITH,
    TV_FN_REPLACE,
    TV_FN_TRANSLATE,
    TV_FN_REVERSE,
    TV_FN_REPEAT,
    TV_FN_LPAD, /* text, length, [filler] */
    TV_FN_RPAD,
    TV_FN_SPLIT_PART,
    TV_FN_SUBSTRING_INDEX,
    TV_FN_ASCII,
    TV_FN_CHR,
    TV_FN_MD5,
    TV_FN_HEX,
    TV_FN_REGEXP_REPLACE, /* text, pattern, replacement, [flags] */
    TV_FN_REGEXP_SUBSTR,
    TV_FN_PRINTF, /* format, values... */
    TV_FN_TYPEOF,

    TV_FN_NOW,
    TV_FN_CURRENT_DATE,
    TV_FN_MAKE_DATE,
    TV_FN_MAKE_TIMESTAMP,
    TV_FN_INTERVAL,   /* amount, unit: INTERVAL n DAY. INTERVAL '1 day' is a literal. */
    TV_FN_EXTRACT,    /* unit, moment. Also DATE_PART, YEAR(), MONTH(), ... */
    TV_FN_DATE_TRUNC, /* unit, moment */
    TV_FN_DATE,       /* moment, [SQLite's modifiers...]; the next four likewise */
    TV_FN_DATETIME,
    TV_FN_TIME,
    TV_FN_JULIANDAY,
    TV_FN_UNIXEPOCH,
    TV_FN_STRFTIME,    /* format, moment, [modifiers...] */
    TV_FN_DATE_FORMAT, /* moment, format */
    TV_FN_TO_CHAR,     /* moment, format */
    TV_FN_TO_DATE,     /* text, format */
    TV_FN_TO_TIMESTAMP,
    TV_FN_STR_TO_DATE,
    TV_FN_DATEDIFF,      /* later, earlier: in days */
    TV_FN_TIMESTAMPDIFF, /* unit, earlier, later */
    TV_FN_AGE,           /* later, [earlier] */
    TV_FN_LAST_DAY,
    TV_FN_MONTHNAME,
    TV_FN_DAYNAME,
    TV_FN_DAYOFWEEK, /* Sunday is 1 */
    TV_FN_WEEKDAY,   /* Monday is 0 */

    /* Aggregates, which may also stand over a window. */
    TV_FN_COUNT, /* COUNT(*) has no arguments */
    TV_FN_SUM,
    TV_FN_TOTAL,
    TV_FN_AVG,
    TV_FN_MIN,
    TV_FN_MAX,
    TV_FN_STRING_AGG, /* value, separator. Also GROUP_CONCAT. */
    TV_FN_ARRAY_AGG,
    TV_FN_BOOL_AND,
    TV_FN_BOOL_OR,
    TV_FN_STDDEV_SAMP,
    TV_FN_STDDEV_POP,
    TV_FN_VAR_SAMP,
    TV_FN_VAR_POP,
    TV_FN_ANY_VALUE,

    /* Only over a window. */
    TV_FN_ROW_NUMBER,
    TV_FN_RANK,
    TV_FN_DENSE_RANK,
    TV_FN_PERCENT_RANK,
    TV_FN_CUME_DIST,
    TV_FN_NTILE,
    TV_FN_LAG, /* value, [offset], [default] */
    TV_FN_LEAD,
    TV_FN_FIRST_VALUE,
    TV_FN_LAST_VALUE,
    TV_FN_NTH_VALUE,

    /* One that we do not know, which a database may: `name` is its name, and its type is open. A
     * workload can be scored with it and it can be printed, but not evaluated. */
    TV_FN_OTHER,
} TvFunction;

/* For messages: "upper", "+", "LIKE". */
const char *tv_function_name(TvFunction function);
/* The text of `transvase help functions`. The caller frees it. */
char *tv_functions_help(void);

/* "postgresql" (or "postgres"), "mysql" (or "mariadb"), "sqlite"; in any case. */
bool tv_dialect_parse(const char *name, TvDialect *dialect, GError **error);
const char *tv_dialect_name(TvDialect dialect);
