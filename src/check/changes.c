#include "check/changes.h"

/* The row that is being changed, and what is left for it and for those after it. */
typedef struct {
    const TvChanges *changes;
    unsigned input; /* a position among those that vary */
    unsigned row;
    unsigned rows_left;
} Place;

static const TvInput *input_at(const TvChanges *changes, unsigned position)
{
    return changes->model->inputs->pdata[changes->part->varied.at[position]];
}

static bool agree(const TvInput *input, TvColumns key, const uint8_t *left, const uint8_t *right)
{
    for (unsigned i = 0; i < key.count; i++) {
        const GArray *values = input->domains[key.at[i]].values;
        uint8_t cell = left[1 + key.at[i]];
        if (values->len == 0 || cell != right[1 + key.at[i]] ||
            g_array_index(values, TvValue, cell).kind == TV_NULL)
            return false;
    }
    return key.count > 0;
}

static bool may_coexist(const TvInput *input, const uint8_t *left, const uint8_t *right)
{
    const TvTable *table = input->table;
    if (!*left || !*right)
        return true;
    for (unsigned i = 0; i < table->unique_keys->len; i++)
        if (agree(input, g_array_index(table->unique_keys, TvColumns, i), left, right))
            return false;
    return !table->key_enforced || !agree(input, table->key, left, right);
}

static bool is_possible(const TvChanges *changes)
{
    for (unsigned number = 0; number < changes->part->varied.count; number++) {
        const TvInput *input = input_at(changes, number);
        for (unsigned row = 1; row < changes->model->scope.keys; row++)
            for (unsigned other = 0; other < row; other++)
                if (!may_coexist(input, changes->sources + tv_input_row(input, row),
                                 changes->sources + tv_input_row(input, other)))
                    return false;
    }
    return true;
}

/* The highest ordinary value that any row now has for this field. */
static unsigned highest_in_use(const TvChanges *changes, const TvEtlField *field)
{
    unsigned highest = 0;
    for (unsigned number = 0; number < changes->part->varied.count; number++) {
        const TvInput *input = input_at(changes, number);
        for (unsigned column = 0; column < input->table->column_count; column++) {
            const TvDomain *domain = &input->domains[column];
            for (unsigned row = 0; domain->symmetry == field && row < changes->model->scope.keys;
                 row++) {
                unsigned cell = changes->sources[tv_input_row(input, row) + 1 + column];
                highest = cell < domain->ordinary ? MAX(highest, cell) : highest;
            }
        }
    }
    return highest;
}

/* Values that are interchangeable enter in their order. That is known for sure only in the first
 * load, since later a value may have come and gone. */
static bool is_worth_trying(const TvChanges *changes, const TvDomain *domain, unsigned value)
{
    if (domain->is_clock)
        return value > changes->model->scope.loads;
    return !changes->part->uses_symmetry || domain->symmetry == NULL || changes->load > 1 ||
           value < 2 || value >= domain->ordinary ||
           value <= highest_in_use(changes, domain->symmetry) + 1;
}

static bool change_from(Place place, unsigned cells);

static bool go_on(Place place, unsigned cells)
{
    place.row++;
    place.rows_left--;
    return change_from(place, cells);
}

/* Alters one cell or more, from `first` on, and goes on with the rows after this one. */
static bool alter_cells(Place place, unsigned first, unsigned cells)
{
    const TvChanges *changes = place.changes;
    const TvInput *input = input_at(changes, place.input);
    const uint8_t *limits = changes->part->limits[changes->part->varied.at[place.input]];
    uint8_t *row = changes->sources + tv_input_row(input, place.row) + 1;
    for (unsigned column = first; cells > 0 && column < input->table->column_count; column++) {
        uint8_t kept = row[column];
        for (unsigned value = 0; value < limits[column]; value++) {
            row[column] = kept;
            if (value == kept || !is_worth_trying(changes, &input->domains[column], value))
                continue;
            row[column] = (uint8_t)value;
            if (!go_on(place, cells - 1) || !alter_cells(place, column + 1, cells - 1))
                return false;
        }
        row[column] = kept;
    }
    return true;
}

static bool change_row(Place place, unsigned cells)
{
    const TvChanges *changes = place.changes;
    const TvInput *input = input_at(changes, place.input);
    uint8_t *row = changes->sources + tv_input_row(input, place.row);
    size_t size = tv_input_row_size(input);
    uint8_t *kept = memcpy(g_alloca(size), row, size);
    if (*kept)
        memset(row, 0, size);
    else
        tv_input_plain_row(input, place.row, changes->load, row);
    bool goes_on = go_on(place, cells);
    for (size_t i = 0; *kept && i < size; i++)
        row[i] = i > 0 && input->domains[i - 1].is_clock ? (uint8_t)changes->load : kept[i];
    goes_on = goes_on && alter_cells(place, 0, cells);
    memcpy(row, kept, size);
    return goes_on;
}

static bool change_from(Place place, unsigned cells)
{
    const TvChanges *changes = place.changes;
    if (place.rows_left == 0)
        return !is_possible(changes) || changes->visit(changes->data, cells);
    for (; place.input < changes->part->varied.count; place.input++, place.row = 0) {

        for (; place.row < (changes->part->is_narrow ? 1 : changes->model->scope.keys); place.row++)
            if (!change_row(place, cells))
                return false;
    }
    return true;
}

bool tv_changes_each(const TvChanges *changes, unsigned rows, unsigned cells)
{
    return change_from((Place){changes, 0, 0, rows}, cells);
}
