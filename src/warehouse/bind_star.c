/* A star's fields, their types, and the expressions over them. */
#include "warehouse/bind.h"

int tv_star_find_field(const TvStar *star, TvWord name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < star->lead_count + star->attribute_count; i++) {
        if (tv_names_alike(star->fields[i].name, name.text))
            return (int)i;
        g_ptr_array_add(names, (char *)star->fields[i].name);
    }
    tv_fail_at(error, name.at, "there is no field \"%s\"", name.text);
    tv_error_suggest(error, name.text, (const char *const *)names->pdata, names->len);
    return -1;
}

int tv_star_find_feed(const TvStar *star, TvWord name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int by_table = -1;
    for (unsigned i = 0; i < star->feeds->len; i++) {
        const TvFeed *feed = star->feeds->pdata[i];
        if (tv_names_alike(feed->name, name.text))
            return (int)i;
        if (by_table < 0 && feed->spec->table.text && !strcmp(feed->spec->table.text, name.text))
            by_table = (int)i;
        g_ptr_array_add(names, feed->name);
    }
    if (by_table >= 0)
        return by_table;
    tv_fail_at(error, name.at, "\"%s\" has no feed \"%s\"", star->name, name.text);
    tv_error_suggest(error, name.text, (const char *const *)names->pdata, names->len);
    return -1;
}

static TvEtlField *add_field(TvStar *star, TvWord name, TvFieldRole role, GError **error)
{
    if (role != TV_ROLE_TIME && tv_star_find_field(star, name, NULL) >= 0) {
        tv_fail_at(error, name.at, "\"%s\" is declared twice", name.text);
        return NULL;
    }
    star->lead_count += role == TV_ROLE_IDENTITY || role == TV_ROLE_REFERENCE;
    star->attribute_count +=
        role == TV_ROLE_ATTRIBUTE || role == TV_ROLE_KEPT || role == TV_ROLE_MEASURE;
    star->fields = g_renew(TvEtlField, star->fields, star->field_count + 1);
    TvEtlField *field = &star->fields[star->field_count++];
    *field = (TvEtlField){.name = name.text,
                          .role = role,
                          .required = role == TV_ROLE_IDENTITY,
                          .column = -1,
                          .previous_column = -1};
    return field;
}

static bool add_fields(TvStar *star, const GArray *names, TvFieldRole role, GError **error)
{
    for (unsigned i = 0; i < names->len; i++)
        if (add_field(star, g_array_index(names, TvWord, i), role, error) == NULL)
            return false;
    return true;
}

static void add_time_field(TvStar *star, const char *name)
{
    star->time_field = (int)star->field_count;
    add_field(star, (TvWord){(char *)name}, TV_ROLE_TIME, NULL);
}

static bool list_dimension_fields(TvStar *star, GError **error)
{
    if (!add_fields(star, star->spec->identity, TV_ROLE_IDENTITY, error))
        return false;
    for (unsigned i = 0; i < star->spec->attributes->len; i++) {
        const TvPair *attribute = &g_array_index(star->spec->attributes, TvPair, i);
        TvEtlField *field = add_field(star, attribute->name, TV_ROLE_ATTRIBUTE, error);
        if (field == NULL)
            return false;
        field->change_type = (unsigned)(*attribute->value.text - '0');
        star->is_versioned |= field->change_type == 2;
    }
    add_time_field(star, "(changed_at)");
    return true;
}

static bool find_dimension(const TvEtl *etl, TvWord name, const TvStar **dimension, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < etl->stars->len; i++) {
        const TvStar *star = etl->stars->pdata[i];
        if (star->is_fact)
            continue;
        if (tv_names_alike(star->name, name.text))
            *dimension = star;
        g_ptr_array_add(names, (char *)star->name);
    }
    if (*dimension != NULL || tv_names_alike(name.text, "date"))
        return true;
    g_ptr_array_add(names, "date");
    tv_fail_at(error, name.at, "there is no dimension \"%s\"", name.text);
    return tv_error_suggest(error, name.text, (const char *const *)names->pdata, names->len);
}

/* `as_of` names a field, or else is an expression over each feed's columns. */
static bool choose_date(TvStar *star, GError **error)
{
    TvWord as_of = star->spec->as_of;
    if (as_of.text != NULL) {
        star->time_field = tv_star_find_field(star, as_of, NULL);
        if (star->time_field < 0)
            add_time_field(star, "(as_of)");
        return star->fields[star->time_field].dimension == NULL ||
               tv_fail_at(error, as_of.at, "\"as_of\" must be a date, but \"%s\" is not",
                          as_of.text);
    }
    unsigned dates = 0;
    const TvStar *versioned = NULL;
    for (unsigned i = 0; i < star->lead_count; i++) {
        const TvStar *dimension = star->fields[i].dimension;
        if (dimension == NULL)
            star->time_field = ++dates == 1 ? (int)i : -1;
        else if (dimension->is_versioned)
            versioned = dimension;
    }
    if (versioned == NULL || dates == 1)
        return true;
    tv_fail_at(error, star->spec->name.at, "\"%s\" keeps versions, and %s to choose one by",
               versioned->name, dates == 0 ? "there is no date" : "there are several dates");
    return tv_error_hint(error, "name the fact's date with \"as_of\"");
}

static bool list_fact_fields(TvStar *star, const TvEtl *etl, GError **error)
{
    for (unsigned i = 0; i < star->spec->references->len; i++) {
        const TvReferenceSpec *reference = star->spec->references->pdata[i];
        TvEtlField *field = add_field(star, reference->name, TV_ROLE_REFERENCE, error);
        if (field == NULL || !find_dimension(etl, reference->dimension, &field->dimension, error))
            return false;
    }
    return add_fields(star, star->spec->keep, TV_ROLE_KEPT, error) &&
           add_fields(star, star->spec->measures, TV_ROLE_MEASURE, error) &&
           choose_date(star, error);
}

bool tv_star_list_fields(TvStar *star, const TvEtl *etl, GError **error)
{
    if (star->is_fact ? !list_fact_fields(star, etl, error) : !list_dimension_fields(star, error))
        return false;
    for (unsigned i = 0; i < star->spec->require->len; i++) {
        int field = tv_star_find_field(star, g_array_index(star->spec->require, TvWord, i), error);
        if (field < 0)
            return false;
        star->fields[field].required = true;
    }
    return true;
}

/* The narrowest kind that holds both. */
static TvKind common_kind(TvKind left, TvKind right)
{
    TvKind low = MIN(left, right);
    TvKind high = MAX(left, right);
    bool are_numbers = (low == TV_BOOLEAN || tv_kind_is_number(low)) && tv_kind_is_number(high);
    bool are_moments = tv_kind_is_moment(low) && tv_kind_is_moment(high);
    return low == high || low == TV_NULL || are_numbers || are_moments ? high : TV_TEXT;
}

/* Returns whether any feed gives the field. Digits are not bounded, since a later feed may have
 * more. */
static bool settle_type(TvStar *star, unsigned position)
{
    TvEtlField *field = &star->fields[position];
    TvKind kind = TV_NULL;
    bool is_given = false;
    for (unsigned i = 0; i < star->feeds->len; i++) {
        const TvFeed *feed = star->feeds->pdata[i];
        const TvFeedField *given = &feed->fields[position];
        is_given |= given->parts->len > 0 || given->clean != NULL;
        kind = common_kind(kind, given->clean ? tv_formula_type(given->clean).kind
                                              : feed->mapped->columns[position].type.kind);
    }
    bool is_date = field->role == TV_ROLE_REFERENCE && field->dimension == NULL;
    if ((is_date || (int)position == star->time_field) && !tv_kind_is_moment(kind))
        kind = TV_TIMESTAMP;
    /* One stray word in a file must not turn a column of amounts into text for good. */
    if (field->role == TV_ROLE_MEASURE && kind == TV_TEXT)
        kind = TV_DECIMAL;
    field->type = (TvType){kind};
    tv_table_add_column(star->shape, field->name, field->type);
    return is_given;
}

static int find_attribute(const TvStar *star, TvWord name, GError **error)
{
    int field = tv_star_find_field(star, name, error);
    if (field < 0 || star->fields[field].role == TV_ROLE_ATTRIBUTE)
        return field;
    tv_fail_at(error, name.at, "\"%s\" is part of the identity, and not an attribute", name.text);
    return -1;
}

static bool bind_defaults(TvStar *star, GError **error)
{
    for (unsigned i = 0; i < star->spec->defaults->len; i++) {
        const TvPair *pair = &g_array_index(star->spec->defaults, TvPair, i);
        int position = find_attribute(star, pair->name, error);
        if (position < 0)
            return false;
        TvEtlField *field = &star->fields[position];
        g_clear_pointer(&field->fallback, tv_formula_free);
        field->fallback = tv_formula_new(pair->value.text, pair->value.at, star->shape, error);
        if (field->fallback == NULL)
            return tv_error_hint(error, "a default is SQL, so text is written \"'like this'\"");
        if (field->type.kind == TV_NULL)
            field->type.kind = tv_formula_type(field->fallback).kind;
    }
    return true;
}

static bool bind_preferences(TvStar *star, GError **error)
{
    for (unsigned i = 0; i < star->spec->prefer->len; i++) {
        const TvPair *pair = &g_array_index(star->spec->prefer, TvPair, i);
        int field = find_attribute(star, pair->name, error);
        int feed = field < 0 ? -1 : tv_star_find_feed(star, pair->value, error);
        if (feed < 0)
            return false;
        tv_columns_add(&star->fields[field].preferred, (unsigned)feed);
    }
    return true;
}

static bool bind_tests(TvStar *star, GError **error)
{
    star->rules = g_new(TvRule, star->spec->rules->len);
    for (unsigned i = 0; i < star->spec->rules->len; i++) {
        const TvPair *pair = &g_array_index(star->spec->rules, TvPair, i);
        TvFormula *test = tv_formula_new(pair->value.text, pair->value.at, star->shape, error);
        if (test != NULL)
            star->rules[star->rule_count++] = (TvRule){pair->name.text, test};
        if (test == NULL || !tv_formula_check_condition(test, error))
            return tv_error_prefix(error, "in rule \"%s\"", pair->name.text);
    }
    return true;
}

bool tv_star_bind_rules(TvStar *star, GError **error)
{
    g_auto(TvColumns) not_given = {0};
    for (unsigned i = 0; i < star->field_count; i++)
        if (!settle_type(star, i) && star->fields[i].role != TV_ROLE_TIME)
            tv_columns_add(&not_given, i);
    if (!bind_defaults(star, error))
        return false;
    for (unsigned i = 0; i < not_given.count; i++) {
        const TvEtlField *field = &star->fields[not_given.at[i]];
        if (field->fallback != NULL)
            continue;
        tv_fail_at(error, star->spec->name.at, "no feed has a column \"%s\"", field->name);
        return tv_error_hint(error, "say where it comes from in a feed's \"fields\"");
    }
    return bind_preferences(star, error) && bind_tests(star, error);
}
