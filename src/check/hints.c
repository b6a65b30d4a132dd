/* Reads from an expression which values may change its result. */
#include "check/samples.h"
#include "model/calendar.h"
#include "sql/formula.h"
#include "sql/walk.h"

/* One comparison, or one computed value. */
typedef struct {
    GHashTable *seen; /* expressions and outputs, since CTEs are shared and may be recursive */
    GPtrArray *columns;
    GPtrArray *literals;
    unsigned text_use;
    bool measures;
    bool respells;
    bool orders;
    bool calculates;
    bool minds_zero;
    bool rounds;
    bool takes_date_apart;
    bool spans_time; /* it may measure from the present, which SQLite writes as date('now') */
} Atom;

static void clear_atom(Atom *atom)
{
    g_hash_table_unref(atom->seen);
    g_ptr_array_unref(atom->columns);
    g_ptr_array_unref(atom->literals);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Atom, clear_atom)

static void note_function(Atom *atom, TvFunction function)
{
    switch (function) {
    case TV_FN_LENGTH:
    case TV_FN_OCTET_LENGTH:
    case TV_FN_LEFT:
    case TV_FN_RIGHT:
    case TV_FN_SUBSTRING:
        atom->measures = true;
        break;
    case TV_FN_LIKE:
    case TV_FN_ILIKE:
    case TV_FN_GLOB:
        atom->text_use = TV_HINT_LIKE;
        break;
    case TV_FN_REGEXP:
    case TV_FN_IREGEXP:
    case TV_FN_REGEXP_REPLACE:
    case TV_FN_REGEXP_SUBSTR:
        atom->text_use = TV_HINT_REGEXP;
        break;
    case TV_FN_REPLACE:
    case TV_FN_TRANSLATE:
    case TV_FN_POSITION:
    case TV_FN_STARTS_WITH:
    case TV_FN_SPLIT_PART:
    case TV_FN_SUBSTRING_INDEX:
        atom->text_use = MAX(atom->text_use, TV_HINT_PIECE);
        break;
    case TV_FN_LOWER:
    case TV_FN_UPPER:
    case TV_FN_INITCAP:
    case TV_FN_TRIM:
    case TV_FN_LTRIM:
    case TV_FN_RTRIM:
    case TV_FN_COLLATE:
        atom->respells = true;
        break;
    case TV_FN_LESS:
    case TV_FN_LESS_EQUAL:
    case TV_FN_GREATER:
    case TV_FN_GREATER_EQUAL:
    case TV_FN_BETWEEN:
        atom->orders = true;
        break;
    case TV_FN_ADD:
    case TV_FN_SUBTRACT:
    case TV_FN_MULTIPLY:
    case TV_FN_NEGATE:
        atom->calculates = true;
        break;
    case TV_FN_DIVIDE:
    case TV_FN_INTEGER_DIVIDE:
    case TV_FN_MODULO:
    case TV_FN_ABS:
    case TV_FN_SIGN:
    case TV_FN_SQRT:
    case TV_FN_LN:
        atom->calculates = atom->minds_zero = true;
        break;
    case TV_FN_ROUND:
    case TV_FN_TRUNC:
    case TV_FN_FLOOR:
    case TV_FN_CEIL:
        atom->rounds = true;
        break;
    case TV_FN_EXTRACT:
    case TV_FN_STRFTIME:
    case TV_FN_DATE_FORMAT:
    case TV_FN_TO_CHAR:
        atom->takes_date_apart = true;
        break;
    case TV_FN_NOW:
    case TV_FN_CURRENT_DATE:
    case TV_FN_AGE:
    case TV_FN_DATEDIFF:
    case TV_FN_TIMESTAMPDIFF:
    case TV_FN_JULIANDAY:
    case TV_FN_UNIXEPOCH:
    case TV_FN_DATE:
    case TV_FN_DATETIME:
        atom->spans_time = true;
        break;
    default:
        break;
    }
}

static bool survey(const TvExpr *expr, void *data);

static void survey_output(Atom *atom, const TvSelect *select, unsigned position)
{
    const TvOutput *output = select->outputs->pdata[position];
    if (!g_hash_table_add(atom->seen, (void *)output))
        return;
    tv_expr_walk(output->expr, survey, atom);
    if (select->kind == TV_SELECT_VALUES) {
        for (unsigned i = 0; i < select->rows->len; i++)
            tv_expr_walk(((GPtrArray *)select->rows->pdata[i])->pdata[position], survey, atom);
    } else if (select->kind != TV_SELECT_PLAIN) {
        survey_output(atom, select->left, position);
        survey_output(atom, select->right, position);
    }
}

static bool survey(const TvExpr *expr, void *data)
{
    Atom *atom = data;
    if (!g_hash_table_add(atom->seen, (void *)expr))
        return false;
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table == NULL)
        survey_output(atom, expr->relation->select, expr->column);
    else if (expr->kind == TV_EXPR_COLUMN)
        g_ptr_array_add(atom->columns, (void *)expr);
    else if (expr->kind == TV_EXPR_LITERAL && expr->value.kind != TV_NULL)
        g_ptr_array_add(atom->literals, (void *)expr);
    else if (expr->select != NULL && expr->kind != TV_EXPR_EXISTS)
        for (unsigned i = 0; i < expr->select->outputs->len; i++)
            survey_output(atom, expr->select, i);
    atom->rounds |= tv_expr_is_call(expr, TV_FN_CAST) && expr->type.kind == TV_INTEGER &&
                    expr->args[0]->type.kind != TV_TEXT;
    if (expr->kind == TV_EXPR_CALL || expr->kind == TV_EXPR_ANY || expr->kind == TV_EXPR_ALL)
        note_function(atom, expr->function);
    return true;
}

static Atom read_atom(const TvExpr *expr)
{
    Atom atom = {g_hash_table_new(NULL, NULL), g_ptr_array_new(), g_ptr_array_new(), TV_HINT_VALUE};
    tv_expr_walk(expr, survey, &atom);
    return atom;
}

/* A number that outweighs any sum, product or quotient of the literals; 1 if there are none. */
static int64_t outweigh(const GPtrArray *literals)
{
    const double most = 1e9;
    g_auto(TvArena) arena = {0};
    double product = 1;
    for (unsigned i = 0; i < literals->len; i++) {
        TvValue value = ((const TvExpr *)literals->pdata[i])->value;
        if (tv_kind_is_number(value.kind) &&
            tv_value_cast(&value, (TvType){TV_FLOAT}, &arena, &value, NULL) && value.real != 0)
            product *= 1 + MAX(ABS(value.real), 1 / ABS(value.real));
    }
    return (int64_t)MIN(product, most);
}

static void hint_number(const Atom *atom, const TvExpr *column, TvHintVisitor visit, void *data)
{
    int64_t far = atom->calculates && atom->orders ? outweigh(atom->literals) : 1;
    for (int sign = -1; far > 1 && sign <= 1; sign += 2)
        visit(column, (TvHint){TV_HINT_EXACT, tv_integer(sign * far)}, data);
    for (int number = 0; atom->minds_zero && number >= -1; number--)
        visit(column, (TvHint){TV_HINT_EXACT, tv_integer(number)}, data);
    if (atom->rounds)
        visit(column, (TvHint){TV_HINT_EXACT, tv_bytes(TV_DECIMAL, "1.5", strlen("1.5"))}, data);
}

static void hint_day(TvCivilDate day, const TvExpr *column, TvHintVisitor visit, void *data)
{
    if (tv_civil_is_valid(day))
        visit(column, (TvHint){TV_HINT_EXACT, tv_scalar(TV_DATE, tv_days_from_civil(day))}, data);
}

/* A number that a part of a date is compared with may be a year, a month or a day. */
static void hint_moment(const Atom *atom, const TvExpr *column, TvHintVisitor visit, void *data)
{
    enum { LONG_AGO = 1800, FAR_AHEAD = 2999, LAST_YEAR = 9999, LAST_DAY = 31 };
    if (atom->spans_time) {
        hint_day((TvCivilDate){LONG_AGO, 1, 1}, column, visit, data);
        hint_day((TvCivilDate){FAR_AHEAD, 1, 1}, column, visit, data);
    }
    g_auto(TvArena) arena = {0};
    int year = tv_civil_from_days(tv_load_time(1) / TV_MICROS_A_DAY).year;
    for (unsigned i = 0; atom->takes_date_apart && i < atom->literals->len; i++) {
        TvValue value = ((const TvExpr *)atom->literals->pdata[i])->value;
        if (!tv_value_cast(&value, (TvType){TV_INTEGER}, &arena, &value, NULL))
            continue;
        int number = (int)CLAMP(value.integer, 0, LAST_YEAR);
        for (int near = number - 1; near <= number + 1; near++) {
            hint_day(
                (TvCivilDate){number > LAST_DAY ? near : year, 1, number > LAST_DAY ? 1 : near},
                column, visit, data);
            hint_day((TvCivilDate){year, near, 1}, column, visit, data);
        }
    }
}

static void hint_column(const Atom *atom, const TvExpr *column, TvHintVisitor visit, void *data)
{
    for (unsigned i = 0; i < atom->literals->len; i++) {
        TvHint hint = {TV_HINT_VALUE, ((const TvExpr *)atom->literals->pdata[i])->value};
        if (hint.literal.kind == TV_TEXT)
            hint.use = atom->text_use;
        else if (hint.literal.kind == TV_INTEGER && atom->measures)
            hint.use = TV_HINT_LENGTH;
        visit(column, hint, data);
        if (hint.literal.kind == TV_TEXT && atom->orders && column->type.kind == TV_TEXT)
            visit(column, (TvHint){TV_HINT_BOUND, hint.literal}, data);
    }
    if (atom->respells)
        visit(column, (TvHint){TV_HINT_SPELLING, tv_null()}, data);
    if (column->type.kind == TV_NULL || tv_kind_is_number(column->type.kind))
        hint_number(atom, column, visit, data);
    if (!tv_kind_is_number(column->type.kind))
        hint_moment(atom, column, visit, data);
}

void tv_expr_hints(const TvExpr *expr, TvHintVisitor visit, void *data)
{
    if (tv_expr_is_call(expr, TV_FN_AND) || tv_expr_is_call(expr, TV_FN_OR) ||
        tv_expr_is_call(expr, TV_FN_NOT) || tv_expr_is_call(expr, TV_FN_CASE)) {
        for (unsigned i = 0; i < expr->arg_count; i++)
            tv_expr_hints(expr->args[i], visit, data);
        return;
    }
    g_auto(Atom) atom = read_atom(expr);
    for (unsigned i = 0; i < atom.columns->len; i++)
        hint_column(&atom, atom.columns->pdata[i], visit, data);
}

void tv_expr_hints_to_pass(const TvExpr *expr, TvValue bound, TvHintVisitor visit, void *data)
{
    g_auto(Atom) atom = read_atom(expr);
    if (!atom.calculates || atom.literals->len == 0)
        return;
    TvExpr literal = {.kind = TV_EXPR_LITERAL, .value = bound};
    g_ptr_array_add(atom.literals, &literal);
    atom.orders = true;
    for (unsigned i = 0; i < atom.columns->len; i++)
        hint_number(&atom, atom.columns->pdata[i], visit, data);
}
