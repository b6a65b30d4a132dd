#include "sql/derive.h"

#include "model/value_text.h"
#include "sql/formula.h"

typedef struct {
    const TvTable *base;
    GPtrArray *formulas; /* TvFormula *: the fields, then `where` */
    bool filters;
} Derivation;

/* Where one requested column comes from. */
typedef struct {
    TvFormula *formula; /* NULL for a column of the base, and for `where` itself */
    int slot;           /* in the base's rows; -1 for the others */
    const char *name;
} Origin;

typedef struct {
    TvScan scan;
    const TvTable *base;
    TvScan *rows;
    GArray *reads; /* TvScanColumn */
    Origin *origins;
    size_t width;
    TvFormula *where;
} DerivedScan;

typedef struct {
    TvStream stream;
    const DerivedScan *scan;
    TvStream *rows;
    TvArena arena;
    uint64_t position; /* of the next row, in its part */
    bool is_first_part;
} DerivedStream;

static int find_read(const GArray *reads, TvScanColumn wanted)
{
    for (unsigned i = 0; i < reads->len; i++) {
        TvScanColumn read = g_array_index(reads, TvScanColumn, i);
        if (read.column == wanted.column && read.compare_as == wanted.compare_as)
            return (int)i;
    }
    return -1;
}

static int add_read(GArray *reads, TvScanColumn wanted)
{
    if (find_read(reads, wanted) < 0)
        g_array_append_val(reads, wanted);
    return find_read(reads, wanted);
}

static int slot_of(const TvExpr *expr, void *reads)
{
    return expr->kind == TV_EXPR_COLUMN ? add_read(reads, (TvScanColumn){expr->column}) : -1;
}

static bool name_row(const DerivedStream *stream, const TvValue *row, const char *field,
                     GError **error)
{
    const TvTable *base = stream->scan->base;
    g_autofree char *what = field ? g_strdup_printf("field \"%s\"", field) : g_strdup("\"where\"");
    if (base->key.count == 0 && stream->is_first_part)
        return tv_error_prefix(error, "cannot compute %s for row %" G_GUINT64_FORMAT " of \"%s\"",
                               what, stream->position + 1, base->name);
    if (base->key.count == 0)
        return tv_error_prefix(error, "cannot compute %s for a row of \"%s\"", what, base->name);
    g_autofree TvValue *key = g_new(TvValue, base->key.count);
    for (unsigned i = 0; i < base->key.count; i++)
        key[i] = row[find_read(stream->scan->reads, (TvScanColumn){base->key.at[i]})];
    g_autofree char *names = tv_table_column_names(base, base->key);
    g_autofree char *values = tv_values_describe(key, base->key.count);
    return tv_error_prefix(error, "cannot compute %s for the row of \"%s\" with %s = %s", what,
                           base->name, names, values);
}

static bool derive_row(DerivedStream *stream, const TvValue *row, TvValue *out, GError **error)
{
    const DerivedScan *scan = stream->scan;
    TvValue kept = tv_boolean(true);
    if (scan->where != NULL && !tv_formula_test(scan->where, row, &stream->arena, &kept, error))
        return name_row(stream, row, NULL, error);
    for (size_t i = 0; i < scan->width; i++) {
        const Origin *origin = &scan->origins[i];
        if (origin->slot >= 0)
            out[i] = row[origin->slot];
        else if (origin->formula == NULL)
            out[i] = kept;
        else if (!tv_value_is_true(kept))
            out[i] = tv_null();
        else if (!tv_formula_eval(origin->formula, row, &stream->arena, &out[i], error))
            return name_row(stream, row, origin->name, error);
    }
    return true;
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    DerivedStream *stream = (DerivedStream *)base;
    TvBatch read = {0};
    if (!tv_stream_next(stream->rows, &read, error))
        return false;
    size_t width = stream->scan->width;
    tv_arena_reset(&stream->arena);
    *batch = (TvBatch){tv_arena_alloc(&stream->arena, read.rows * width * sizeof(TvValue)),
                       read.rows, width};
    for (size_t row = 0; row < read.rows; row++, stream->position++)
        if (!derive_row(stream, tv_batch_row(&read, row), tv_batch_row(batch, row), error))
            return false;
    return true;
}

static void stream_free(TvStream *base)
{
    DerivedStream *stream = (DerivedStream *)base;
    tv_stream_free(stream->rows);
    tv_arena_clear(&stream->arena);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const DerivedScan *scan = (DerivedScan *)base;
    TvStream *rows = scan->rows->open(scan->rows, part, worker, error);
    if (rows == NULL)
        return NULL;
    DerivedStream *stream = g_new(DerivedStream, 1);
    *stream = (DerivedStream){{stream_next, stream_free}, scan, rows, .is_first_part = part == 0};
    return &stream->stream;
}

static void scan_free(TvScan *base)
{
    DerivedScan *scan = (DerivedScan *)base;
    g_clear_pointer(&scan->rows, tv_scan_free);
    g_clear_pointer(&scan->where, tv_formula_free);
    for (size_t i = 0; i < scan->width; i++)
        g_clear_pointer(&scan->origins[i].formula, tv_formula_free);
    g_free(scan->origins);
    g_array_unref(scan->reads);
    g_free(scan);
}

/* It compiled once already, over the base's own order of columns. */
static TvFormula *recompile(DerivedScan *scan, const TvFormula *formula)
{
    return tv_formula_compile(tv_formula_expr(formula), slot_of, scan->reads, NULL);
}

static void plan_reads(DerivedScan *scan, const TvTable *table, const Derivation *derivation,
                       const TvScanRequest *request)
{
    const GPtrArray *formulas = derivation->formulas;
    const TvTable *base = derivation->base;
    for (size_t i = 0; i < request->count; i++) {
        unsigned column = request->columns[i].column;
        Origin *origin = &scan->origins[i];
        origin->name = table->columns[column].name;
        origin->slot =
            column < base->column_count ? add_read(scan->reads, request->columns[i]) : -1;
        if (origin->slot < 0 && !(derivation->filters && column + 1 == table->column_count))
            origin->formula = recompile(scan, formulas->pdata[column - base->column_count]);
    }
    if (derivation->filters)
        scan->where = recompile(scan, formulas->pdata[formulas->len - 1]);
    for (unsigned i = 0; i < base->key.count; i++)
        add_read(scan->reads, (TvScanColumn){base->key.at[i]});
    if (scan->reads->len == 0)
        add_read(scan->reads, (TvScanColumn){0});
}

static TvScan *scan_table(const TvTable *table, void *state, const TvScanRequest *request,
                          GError **error)
{
    const Derivation *derivation = state;
    bool computes = false;
    for (size_t i = 0; i < request->count; i++)
        computes |= request->columns[i].column >= derivation->base->column_count;
    if (!computes)
        return tv_table_scan(derivation->base, request, error);
    DerivedScan *scan = g_new(DerivedScan, 1);
    *scan = (DerivedScan){.scan = {0, scan_open, scan_free},
                          .base = derivation->base,
                          .reads = g_array_new(FALSE, FALSE, sizeof(TvScanColumn)),
                          .origins = g_new0(Origin, request->count),
                          .width = request->count};
    plan_reads(scan, table, derivation, request);
    TvScanRequest reads = {&g_array_index(scan->reads, TvScanColumn, 0), scan->reads->len};
    scan->rows = tv_table_scan(scan->base, &reads, error);
    if (scan->rows == NULL) {
        scan_free(&scan->scan);
        return NULL;
    }
    scan->scan.parts = scan->rows->parts;
    return &scan->scan;
}

static void free_derivation(void *state)
{
    Derivation *derivation = state;
    g_ptr_array_unref(derivation->formulas);
    g_free(derivation);
}

static TvTable *copy_shape(const TvTable *table)
{
    TvTable *copy = tv_table_new(table->name);
    for (unsigned i = 0; i < table->column_count; i++) {
        const TvColumn *column = &table->columns[i];
        TvColumn *added = tv_table_add_column(copy, column->name, column->type);
        added->declared_type = g_strdup(column->declared_type);
        added->collation = g_strdup(column->collation);
        added->not_null = column->not_null;
    }
    copy->key = tv_columns_copy(table->key.at, table->key.count);
    copy->key_enforced = table->key_enforced;
    copy->is_overlaid = true;
    copy->estimated_rows = table->estimated_rows;
    copy->estimated_bytes = table->estimated_bytes;
    return copy;
}

static bool add_formulas(TvTable *derived, Derivation *derivation, const TvTree *tree,
                         GError **error)
{
    for (unsigned i = 0; i < tree->fields->len + derivation->filters; i++) {
        const TvPair *field =
            i < tree->fields->len ? &g_array_index(tree->fields, TvPair, i) : NULL;
        const TvWord *text = field ? &field->value : &tree->where;
        TvFormula *formula = tv_formula_new(text->text, text->at, derivation->base, error);
        if (formula == NULL)
            return field ? tv_error_prefix(error, "in field \"%s\"", field->name.text)
                         : tv_error_prefix(error, "in \"where\"");
        g_ptr_array_add(derivation->formulas, formula);
        if (field == NULL && !tv_formula_check_condition(formula, error))
            return false;
        tv_table_add_column(derived, field ? field->name.text : "where",
                            field ? tv_formula_type(formula) : (TvType){TV_BOOLEAN});
    }
    return true;
}

TvTable *tv_derive_table(TvTable *table, const TvTree *tree, GError **error)
{
    g_autoptr(TvTable) derived = copy_shape(table);
    Derivation *derivation = g_new(Derivation, 1);
    *derivation =
        (Derivation){table, g_ptr_array_new_with_free_func((GDestroyNotify)tv_formula_free),
                     tree->where.text != NULL};
    derived->reader = (TvReader){scan_table, derivation, free_derivation};
    return add_formulas(derived, derivation, tree, error) ? g_steal_pointer(&derived) : NULL;
}
