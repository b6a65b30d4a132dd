#include "format/json_schema.h"

typedef struct {
    const TvLayout *layout;
    GHashTable *odd_kinds;
    bool is_plain;
} Describer;

/* The types that a value of one kind can take, with a space between them. */
static const char *type_names(const Describer *describer, TvType type)
{
    bool is_plain = describer->is_plain;
    switch (type.kind) {
    case TV_NULL:
        return "null";
    case TV_BOOLEAN:
        return is_plain ? "boolean" : "bool";
    case TV_INTEGER:
        /* Clients choose an integer's width by its value, so both are allowed. */
        return is_plain ? "number" : "int long";
    case TV_DECIMAL:
        return is_plain ? "number" : "decimal";
    case TV_FLOAT:
        return is_plain ? "number string" : "double";
    case TV_DATE:
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ:
        return is_plain ? "string" : "date";
    case TV_BINARY:
    case TV_UUID:
        return is_plain ? "string" : "binData";
    default:
        return "string";
    }
}

static void add_types(json_t *types, const char *names)
{
    g_auto(GStrv) each = g_strsplit(names, " ", 0);
    for (char **name = each; *name != NULL; name++) {
        bool known = false;
        for (size_t i = 0; i < json_array_size(types); i++)
            known = known || strcmp(json_string_value(json_array_get(types, i)), *name) == 0;
        if (!known)
            json_array_append_new(types, json_string(*name));
    }
}

static json_t *of_types(const Describer *describer, const json_t *types)
{
    const json_t *type = json_array_size(types) == 1 ? json_array_get(types, 0) : types;
    return json_pack("{sO}", describer->is_plain ? "type" : "bsonType", type);
}

static json_t *of_names(const Describer *describer, const char *names)
{
    g_autoptr(json_t) types = json_array();
    add_types(types, names);
    return of_types(describer, types);
}

/* Only a database keeps its word that a column is NOT NULL. */
static bool may_be_null(const Describer *describer, const TvNode *node, const TvField *field)
{
    const TvTable *table = node->table;
    return field->column >= table->column_count || !table->columns[field->column].not_null ||
           !tv_table_keeps_constraints(table) || describer->layout->misfits == TV_MISFITS_NULL;
}

static json_t *of_field(const Describer *describer, const TvNode *node, const TvField *field,
                        bool nullable)
{
    unsigned odd = GPOINTER_TO_UINT(
        g_hash_table_lookup(describer->odd_kinds, &node->rows->columns[field->column]));
    /* Nothing is known of the misfits in a key whose column is excluded. */
    if (tv_node_field_of(node, field->column) == NULL || field->type.kind == TV_NULL ||
        field->type.kind == TV_JSON || odd & 1U << TV_JSON)
        return json_object();
    g_autoptr(json_t) types = json_array();
    add_types(types, type_names(describer, field->type));
    for (TvKind kind = TV_BOOLEAN; kind <= TV_UUID; kind++)
        if (odd & 1U << kind)
            add_types(types, type_names(describer, (TvType){.kind = kind}));
    if (nullable)
        add_types(types, "null");
    return of_types(describer, types);
}

static json_t *object_new(const Describer *describer, bool nullable)
{
    json_t *object = of_names(describer, nullable ? "object null" : "object");
    json_object_set_new(object, "properties", json_object());
    return object;
}

static void add_property(json_t *object, const char *name, json_t *schema, bool required)
{
    json_object_set_new(json_object_get(object, "properties"), name, schema);
    if (!required)
        return;
    /* MongoDB refuses an empty list. */
    if (json_object_get(object, "required") == NULL)
        json_object_set_new(object, "required", json_array());
    json_array_append_new(json_object_get(object, "required"), json_string(name));
}

static void add_field(const Describer *describer, json_t *object, const TvNode *node,
                      const TvField *field, bool nullable)
{
    add_property(object, field->name, of_field(describer, node, field, nullable), true);
    if (field->micros_name != NULL)
        add_property(object, field->micros_name, of_names(describer, "int"), false);
}

static json_t *of_id(const Describer *describer, const TvNode *root)
{
    if (root->key_count == 0)
        return of_names(describer, "string");
    if (root->key_count == 1 && root->key->micros_name == NULL)
        return of_field(describer, root, root->key, false);
    json_t *id = object_new(describer, false);
    for (unsigned i = 0; i < root->key_count; i++)
        add_field(describer, id, root, &root->key[i], false);
    return id;
}

static json_t *of_row(const Describer *describer, const TvNode *node, bool nullable);

static json_t *of_embedded(const Describer *describer, const TvNode *node)
{
    if (!node->is_array)
        return of_row(describer, node, true);
    json_t *array = of_names(describer, "array");
    json_object_set_new(array, "items", of_row(describer, node, false));
    return array;
}

static json_t *of_row(const Describer *describer, const TvNode *node, bool nullable)
{
    if (node->shape == TV_SHAPE_JUNCTION)
        return of_row(describer, node->children->pdata[0], false);
    if (node->shape == TV_SHAPE_VALUE)
        return of_field(describer, node, node->fields,
                        nullable || may_be_null(describer, node, node->fields));
    json_t *object = object_new(describer, nullable);
    if (node->parent == NULL)
        add_property(object, "_id", of_id(describer, node), true);
    for (const TvField *field = node->fields; field < node->fields + node->field_count; field++)
        add_field(describer, object, node, field, may_be_null(describer, node, field));
    for (unsigned i = 0; i < node->children->len; i++) {
        const TvNode *child = node->children->pdata[i];
        add_property(object, child->name, of_embedded(describer, child), true);
    }
    return object;
}

json_t *tv_json_schema_new(const TvLayout *layout, const TvCollection *collection,
                           GHashTable *odd_kinds)
{
    Describer describer = {layout, odd_kinds, layout->format == TV_FORMAT_JSONL};
    return of_row(&describer, collection->root, false);
}
