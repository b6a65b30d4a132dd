#include "cluster/float_steps.h"

#include "connect/sqlite/connection.h"
#include "model/value_text.h"

#include <float.h>
#include <math.h>

const char *const tv_float_steps[] = {"_widened",   "_as_real",   "_half_to_even", "_6_digits",
                                      "_15_digits", "_real_text", "_double_text"};

static char *write_digits(char text[G_ASCII_DTOSTR_BUF_SIZE], double real, int places, char style)
{
    char format[16];
    g_snprintf(format, sizeof format, "%%.%d%c", places, style);
    return g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, format, real);
}

/* The shortest digits, with an exponent from 10 to the power of `plain` on. */
static const char *write_float(char text[G_ASCII_DTOSTR_BUF_SIZE], double real, int plain)
{
    if (isinf(real))
        return real < 0 ? "-Infinity" : "Infinity";
    int places = 0;
    while (g_ascii_strtod(write_digits(text, real, places, 'e'), NULL) != real)
        places++;
    int exponent = (int)g_ascii_strtoll(strchr(text, 'e') + 1, NULL, 10);
    return exponent < -4 || exponent >= plain
               ? text
               : write_digits(text, real, MAX(places - exponent, 0), 'f');
}

/* NaN is held as text, and stays as it is. */
static void take_step(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **stored)
{
    TvFloatStep step = (TvFloatStep)((const char *const *)sqlite3_user_data(call) - tv_float_steps);
    int class = sqlite3_value_type(*stored);
    if (class != SQLITE_FLOAT && class != SQLITE_INTEGER) {
        sqlite3_result_value(call, *stored);
        return;
    }
    double real = sqlite3_value_double(*stored);
    int digits = step == TV_STEP_SINGLE_DIGITS || step == TV_STEP_SINGLE_TEXT ? FLT_DIG : DBL_DIG;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (step >= TV_STEP_SINGLE_TEXT)
        sqlite3_result_text(call, write_float(text, real, digits), -1, SQLITE_TRANSIENT);
    else if (step >= TV_STEP_SINGLE_DIGITS)
        sqlite3_result_double(
            call,
            g_ascii_strtod(
                write_digits(text, step == TV_STEP_SINGLE_DIGITS ? (float)real : real, digits, 'g'),
                NULL));
    else
        sqlite3_result_double(call, step == TV_STEP_WIDEN    ? (float)real
                                    : step == TV_STEP_NARROW ? tv_float_widen((float)real)
                                                             : rint(real));
}

bool tv_float_steps_define(sqlite3 *handle, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tv_float_steps); i++)
        if (sqlite3_create_function(handle, tv_float_steps[i], 1,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, (void *)&tv_float_steps[i],
                                    take_step, NULL, NULL) != SQLITE_OK)
            return tv_sqlite_fail(handle, error);
    return true;
}
