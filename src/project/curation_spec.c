#include "project/curation_spec.h"

#include "format/schema_text.h"

#define DEFAULT_LOG "corrections.db"

static const char *const integrations[] = {"auto", "manual", NULL};

static bool read_trust(const TvYaml *map, GArray *trust, GError **error)
{
    if (!tv_yaml_check_map(map, NULL, error))
        return false;
    for (unsigned i = 0; map != NULL && i < map->count; i++) {
        TvTrust entry = {0};
        if (!tv_yaml_number(map->items[i], &entry.weight, error))
            return false;
        entry.name = g_strdup(map->items[i]->key->text);
        g_array_append_val(trust, entry);
    }
    return true;
}

static bool check_sources(const TvProject *project, const TvYaml *map, GError **error)
{
    for (unsigned i = 0; map != NULL && project->path != NULL && i < map->count; i++)
        if (tv_project_find_source(project, map->items[i]->key->text, error) == NULL)
            return tv_error_locate(error, map->items[i]->key->at);
    return true;
}

static bool read_match(const TvYaml *node, GArray *matches, GError **error)
{
    TvMatchSpec match = {
        {g_strdup(node->key->text), node->key->at}, tv_words_new(), tv_words_new()};
    g_array_append_val(matches, match);
    if (!tv_yaml_check_map(node, TV_KEYS("tables", "by"), error) ||
        !tv_yaml_words(tv_yaml_get(node, "tables"), match.tables, error) ||
        !tv_yaml_words(tv_yaml_get(node, "by"), match.by, error))
        return false;
    if (match.tables->len >= 2 && match.by->len > 0)
        return true;
    tv_fail_at(error, node->at,
               "a match needs two or more \"tables\", and the columns to match \"by\"");
    return tv_error_hint(error, "write it as {tables: [shop.book, legacy.books], by: isbn}");
}

/* Maps may nest, so "book.isbn: ..." and "book: {isbn: ...}" are the same. */
static bool read_rules(const TvYaml *map, const char *owner, GArray *rules, GError **error)
{
    if (!tv_yaml_check_map(map, NULL, error))
        return false;
    for (unsigned i = 0; map != NULL && i < map->count; i++) {
        const TvYaml *node = map->items[i];
        g_autofree char *path = g_strconcat(owner, *owner ? "." : "", node->key->text, NULL);
        if (node->kind == TV_YAML_MAP && !read_rules(node, path, rules, error))
            return false;
        for (unsigned item = 0; node->kind != TV_YAML_MAP && item < tv_yaml_length(node); item++) {
            g_array_append_vals(rules, &(TvPair){{g_strdup(path), node->key->at}}, 1);
            if (!tv_yaml_word(tv_yaml_item(node, item),
                              &g_array_index(rules, TvPair, rules->len - 1).value, error))
                return false;
        }
    }
    return true;
}

TvPlace *tv_log_place(TvPlace *place, GError **error)
{
    g_autoptr(TvPlace) owned = place;
    if (place == NULL)
        return NULL;
    if (place->kind == TV_PLACE_FILES && !g_file_test(place->text, G_FILE_TEST_IS_DIR))
        place->kind = TV_PLACE_SQLITE;
    if (place->kind == TV_PLACE_SQLITE || place->kind == TV_PLACE_POSTGRESQL)
        return g_steal_pointer(&owned);
    tv_fail(error, TV_ERROR_INPUT, "%s cannot hold a log of corrections", place->shown);
    tv_error_hint(error, "use a SQLite file, such as " DEFAULT_LOG ", or a postgresql:// place");
    return NULL;
}

static bool read_log(const TvProject *project, const TvYaml *node, const char *option,
                     TvCurationSpec *spec, GError **error)
{
    const char *written = DEFAULT_LOG;
    if (!tv_yaml_text(node, &written, error))
        return false;
    if (option == NULL && project->path == NULL)
        return true;
    TvWord word = {(char *)written, node != NULL ? node->at : (TvPosition){0}};
    spec->log = tv_log_place(
        option ? tv_place_new(option, NULL, error) : tv_project_place(project, word, error), error);
    return spec->log != NULL || (option == NULL && tv_error_locate(error, word.at));
}

static bool read_user(const TvYaml *node, const char *option, TvCurationSpec *spec, GError **error)
{
    const char *user = NULL;
    if (!tv_yaml_text(node, &user, error))
        return false;
    const char *variable = g_getenv("TRANSVASE_USER");
    if (option != NULL || (variable != NULL && *variable != '\0'))
        user = option != NULL ? option : variable;
    spec->user = g_utf8_make_valid(user != NULL ? user : g_get_user_name(), -1);
    return *spec->user != '\0' || tv_fail(error, TV_ERROR_INPUT, "the user's name is empty");
}

static bool read_section(const TvYaml *section, TvCurationSpec *spec, GError **error)
{
    const TvYaml *trust = tv_yaml_get(section, "trust");
    const TvYaml *matches = tv_yaml_get(section, "match");
    int policy = TV_POLICY_TIMESTAMP;
    int integration = 0;
    if (!tv_yaml_check_map(section,
                           TV_KEYS("log", "user", "policy", "integrate", "trust", "match", "rules"),
                           error) ||
        !tv_yaml_choice(tv_yaml_get(section, "policy"), tv_policies, &policy, error) ||
        !tv_yaml_choice(tv_yaml_get(section, "integrate"), integrations, &integration, error) ||
        !tv_yaml_check_map(trust, TV_KEYS("users", "sources"), error) ||
        !read_trust(tv_yaml_get(trust, "users"), spec->user_trust, error) ||
        !read_trust(tv_yaml_get(trust, "sources"), spec->source_trust, error) ||
        !read_rules(tv_yaml_get(section, "rules"), "", spec->rules, error) ||
        !tv_yaml_check_map(matches, NULL, error))
        return false;
    for (unsigned i = 0; matches != NULL && i < matches->count; i++)
        if (!read_match(matches->items[i], spec->matches, error))
            return false;
    spec->policy = (TvPolicyKind)policy;
    spec->integrates_manually = integration == 1;
    return true;
}

TvCurationSpec *tv_project_curation(const TvProject *project, const TvYaml *section,
                                    const TvCurationOptions *options, GError **error)
{
    g_autoptr(TvCurationSpec) spec = tv_curation_spec_new();
    if (!read_section(section, spec, error) ||
        !check_sources(project, tv_yaml_get(tv_yaml_get(section, "trust"), "sources"), error) ||
        !read_log(project, tv_yaml_get(section, "log"), options->log, spec, error) ||
        (spec->log != NULL && !read_user(tv_yaml_get(section, "user"), options->user, spec, error)))
        return NULL;
    int policy = (int)spec->policy;
    if (options->policy && !tv_choose("--policy", options->policy, tv_policies, &policy, error))
        return NULL;
    spec->policy = (TvPolicyKind)policy;
    return g_steal_pointer(&spec);
}

static json_t *trust_json(const GArray *trust)
{
    json_t *map = json_object();
    for (unsigned i = 0; i < trust->len; i++)
        json_object_set_new(map, g_array_index(trust, TvTrust, i).name,
                            json_real(g_array_index(trust, TvTrust, i).weight));
    return map;
}

json_t *tv_curation_settings(const TvCurationSpec *spec)
{
    json_t *matches = json_object();
    for (unsigned i = 0; i < spec->matches->len; i++) {
        const TvMatchSpec *match = &g_array_index(spec->matches, TvMatchSpec, i);
        json_object_set_new(matches, match->name.text,
                            json_pack("{soso}", "tables", tv_words_to_json(match->tables), "by",
                                      tv_words_to_json(match->by)));
    }
    json_t *rules = json_object();
    for (unsigned i = 0; i < spec->rules->len; i++) {
        const TvPair *rule = &g_array_index(spec->rules, TvPair, i);
        if (json_object_get(rules, rule->name.text) == NULL)
            json_object_set_new(rules, rule->name.text, json_array());
        json_array_append_new(json_object_get(rules, rule->name.text),
                              tv_json_text(rule->value.text));
    }
    return json_pack("{ss ss s{soso} so so}", "policy", tv_policies[spec->policy], "integrate",
                     integrations[spec->integrates_manually], "trust", "users",
                     trust_json(spec->user_trust), "sources", trust_json(spec->source_trust),
                     "match", matches, "rules", rules);
}
