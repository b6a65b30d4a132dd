#include "cluster/decimals.h"

#include "connect/sqlite/database.h"
#include "model/digits.h"
#include "model/value_text.h"
#include "sql/decimal.h"
#include "sql/sum.h"

#include <math.h>

#define MOST_UNITS 1e15

enum { MOST_PLACES = 9 };

typedef struct {
    const char *name;
    TvFunction function;
    bool is_strict; /* the source would have kept every digit, so losing one is an error */
} Function;

static const Function functions[] = {
    {"transvase_add", TV_FN_ADD},
    {"transvase_subtract", TV_FN_SUBTRACT},
    {"transvase_multiply", TV_FN_MULTIPLY},
    {"transvase_sum", TV_FN_SUM},
    {"transvase_exact_sum", TV_FN_SUM, true},
};

const char *tv_decimals_function(const TvExpr *expr)
{
    bool has_decimal = false;
    for (unsigned i = 0; i < expr->arg_count; i++) {
        TvKind kind = expr->args[i]->type.kind;
        if (kind != TV_DECIMAL && kind != TV_INTEGER)
            return NULL;
        has_decimal |= kind == TV_DECIMAL;
    }
    bool is_strict = expr->function == TV_FN_SUM && expr->dialect != TV_DIALECT_SQLITE;
    for (size_t i = 0; has_decimal && expr->window == NULL && i < G_N_ELEMENTS(functions); i++)
        if (functions[i].function == expr->function && functions[i].is_strict == is_strict)
            return functions[i].name;
    return NULL;
}

/* False for a float that stands for no short decimal, such as a quotient. */
static bool read_fixed(sqlite3_value *value, TvFixed *fixed)
{
    if (sqlite3_value_type(value) == SQLITE_INTEGER) {
        *fixed = (TvFixed){sqlite3_value_int64(value), 0};
        return true;
    }
    double real = sqlite3_value_double(value);
    for (unsigned places = 2; places <= MOST_PLACES + 1; places += 2) {
        double unit = (double)tv_powers_of_ten[MIN(places, MOST_PLACES)];
        if (!(fabs(real * unit) < MOST_UNITS))
            return false;
        *fixed = (TvFixed){llrint(real * unit), MIN(places, MOST_PLACES)};
        if ((double)fixed->units / unit == real)
            return true;
    }
    return false;
}

static void compute(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    TvFunction function = ((const Function *)sqlite3_user_data(call))->function;
    int sign = function == TV_FN_SUBTRACT ? -1 : 1;
    TvFixed left;
    TvFixed right;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL ||
        sqlite3_value_type(values[1]) == SQLITE_NULL)
        return;
    if (!read_fixed(values[0], &left) || !read_fixed(values[1], &right)) {
        double one = sqlite3_value_double(values[0]);
        double other = sqlite3_value_double(values[1]);
        sqlite3_result_double(call, function == TV_FN_MULTIPLY ? one * other : one + sign * other);
        return;
    }
    unsigned scale =
        function == TV_FN_MULTIPLY ? left.scale + right.scale : MAX(left.scale, right.scale);
    __int128 units = function == TV_FN_MULTIPLY
                         ? (__int128)left.units * right.units
                         : (__int128)left.units * tv_powers_of_ten[scale - left.scale] +
                               (__int128)right.units * sign * tv_powers_of_ten[scale - right.scale];
    if (scale == 0 && units == (int64_t)units)
        sqlite3_result_int64(call, (int64_t)units);
    else
        sqlite3_result_double(call,
                              (units == (int64_t)units ? (double)(int64_t)units : (double)units) /
                                  (double)tv_powers_of_ten[scale]);
}

static void add_to_sum(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    TvSum *sum = sqlite3_aggregate_context(call, sizeof *sum);
    TvFixed fixed;
    if (sum == NULL || sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    if (read_fixed(values[0], &fixed)) {
        tv_sum_add_fixed(sum, fixed, fixed.scale > 0 ? TV_DECIMAL : TV_INTEGER);
    } else {
        TvValue real = tv_float(sqlite3_value_double(values[0]));
        tv_sum_add(sum, &real, NULL);
    }
}

static void finish_sum(sqlite3_context *call)
{
    TvSum *sum = sqlite3_aggregate_context(call, 0);
    if (sum == NULL)
        return;
    g_auto(TvArena) arena = {0};
    TvValue total = tv_sum_total(sum, &arena);
    tv_sum_clear(sum);
    if (total.kind == TV_DECIMAL && !tv_value_convert(&total, TV_FLOAT, &arena, &total)) {
        if (((const Function *)sqlite3_user_data(call))->is_strict) {
            sqlite3_result_error(call, "a sum has more digits than SQLite nodes hold (15)", -1);
            return;
        }
        double real = 0;
        tv_read_float(total.bytes, total.length, &real);
        total = tv_float(real);
    }
    if (total.kind == TV_INTEGER)
        sqlite3_result_int64(call, total.integer);
    else if (total.kind == TV_FLOAT)
        sqlite3_result_double(call, total.real);
}

bool tv_decimals_define(TvDatabase *database, GError **error)
{
    sqlite3 *handle = tv_sqlite_database_handle(database);
    for (const Function *each = functions; each < functions + G_N_ELEMENTS(functions); each++) {
        bool sums = each->function == TV_FN_SUM;
        if (sqlite3_create_function(handle, each->name, sums ? 1 : 2,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, (void *)each,
                                    sums ? NULL : compute, sums ? add_to_sum : NULL,
                                    sums ? finish_sum : NULL) != SQLITE_OK)
            return tv_sqlite_fail(handle, error);
    }
    return true;
}
