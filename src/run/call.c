#include "run/call.h"

#include "model/value_text.h"

#include <math.h>

void tv_call_free(TvCall *call)
{
    g_free(call->path);
    g_strfreev(call->words);
    g_ptr_array_unref(call->arguments);
    g_hash_table_unref(call->options);
    g_free(call);
}

const TvCommand *tv_command_find(const TvCommand *const *commands, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; *commands != NULL; commands++) {
        if (strcmp((*commands)->name, name) == 0)
            return *commands;
        g_ptr_array_add(names, (char *)(*commands)->name);
    }
    tv_fail(error, TV_ERROR_INPUT, "unknown command \"%s\"", name);
    tv_error_suggest(error, name, (const char *const *)names->pdata, names->len);
    return NULL;
}

static void add_options(GPtrArray *all, const TvOption *options)
{
    for (; options != NULL && options->name != NULL; options++)
        if (!g_ptr_array_find(all, options, NULL))
            g_ptr_array_add(all, (void *)options);
}

GPtrArray *tv_command_options(const char *path)
{
    GPtrArray *options = g_ptr_array_new();
    g_auto(GStrv) names = g_strsplit(path, " ", -1);
    const TvCommand *const *commands = tv_commands;
    bool reads_sources = false;
    for (GStrv name = names; *name != NULL; name++) {
        const TvCommand *command = tv_command_find(commands, *name, NULL);
        add_options(options, command->options);
        reads_sources |= command->reads_sources;
        commands = command->subcommands;
    }
    add_options(options, reads_sources ? tv_source_options : NULL);
    return options;
}

static void add_every_option(GPtrArray *all, const TvCommand *const *commands)
{
    for (; commands != NULL && *commands != NULL; commands++) {
        add_options(all, (*commands)->options);
        add_every_option(all, (*commands)->subcommands);
    }
}

/* A negative number is not an option, nor is SQL that starts with a comment. */
static bool is_option(const char *word)
{
    if (word[0] != '-' || !g_ascii_isalpha(word[word[1] == '-' ? 2 : 1]))
        return false;
    return strcspn(word, " \t\n") >= strcspn(word, "=") || word[1] != '-';
}

/* `attached` is the value in "--name=value" or "-nvalue", or NULL. */
static const TvOption *find_option(const GPtrArray *options, const char *word,
                                   const char **attached)
{
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    *attached = word[length] == '\0' ? NULL : word + length + (word[length] == '=');
    for (unsigned i = 0; i < options->len; i++) {
        const TvOption *option = options->pdata[i];
        if (word[1] != '-' ? option->letter == word[1]
                           : strlen(option->name) == length - 2 &&
                                 strncmp(option->name, word + 2, length - 2) == 0)
            return option;
    }
    return NULL;
}

static const TvCommand *const *next_commands(const TvCall *call)
{
    return call->command == NULL ? tv_commands : call->command->subcommands;
}

static bool takes_next_word(const TvCall *call, const char *word)
{
    g_autoptr(GPtrArray) options = tv_command_options(call->path);
    add_options(options, tv_common_options);
    add_every_option(options, next_commands(call));
    add_options(options, tv_source_options);
    const char *attached = NULL;
    const TvOption *option = find_option(options, word, &attached);
    return option != NULL && option->value != NULL && attached == NULL;
}

/* Moves the command's names out of `words`; options may stand before and between them. */
static bool take_command(TvCall *call, GPtrArray *words, GError **error)
{
    for (unsigned i = 0; i < words->len && next_commands(call) != NULL;) {
        const char *word = words->pdata[i];
        if (is_option(word)) {
            i += takes_next_word(call, word) ? 2 : 1;
            continue;
        }
        call->command = tv_command_find(next_commands(call), word, error);
        if (call->command == NULL)
            return false;
        g_autofree char *above = call->path;
        call->path = g_strconcat(above, above[0] != '\0' ? " " : "", word, NULL);
        g_ptr_array_remove_index(words, i);
    }
    return true;
}

static bool fail_option(const GPtrArray *options, const char *word, GError **error)
{
    g_autofree char *wrong = g_strndup(word, strcspn(word, "="));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < options->len; i++)
        g_ptr_array_add(names, g_strconcat("--", ((TvOption *)options->pdata[i])->name, NULL));
    tv_fail(error, TV_ERROR_INPUT, "unknown option \"%s\"", wrong);
    return tv_error_suggest(error, wrong, (const char *const *)names->pdata, names->len);
}

static bool set_option(TvCall *call, const TvOption *option, const char *value, GError **error)
{
    if (option->value == NULL && value != NULL)
        return tv_fail(error, TV_ERROR_INPUT, "--%s takes no value", option->name);
    if (option->value != NULL && value == NULL)
        return tv_fail(error, TV_ERROR_INPUT, "--%s needs a value: --%s %s", option->name,
                       option->name, option->value);
    GPtrArray *values = g_hash_table_lookup(call->options, option->name);
    if (values != NULL && value != NULL && !option->repeats)
        return strcmp(values->pdata[0], value) == 0 ||
               tv_fail(error, TV_ERROR_INPUT, "--%s is given twice", option->name);
    if (values == NULL) {
        values = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(values, NULL);
        g_hash_table_insert(call->options, (char *)option->name, values);
    }
    g_ptr_array_insert(values, (int)values->len - 1, g_strdup(value != NULL ? value : ""));
    return true;
}

static bool take_rest(TvCall *call, const GPtrArray *words, GError **error)
{
    g_autoptr(GPtrArray) options = tv_command_options(call->path);
    add_options(options, tv_common_options);
    bool options_ended = false;
    for (unsigned i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
            continue;
        }
        if (options_ended || !is_option(word)) {
            g_ptr_array_add(call->arguments, g_strdup(word));
            continue;
        }
        const char *value = NULL;
        const char *next = i + 1 < words->len ? words->pdata[i + 1] : NULL;
        const TvOption *option = find_option(options, word, &value);
        if (option == NULL)
            return fail_option(options, word, error);
        if (option->value != NULL && value == NULL && next != NULL && !is_option(next))
            value = words->pdata[++i];
        if (!set_option(call, option, value, error))
            return false;
    }
    return true;
}

static bool fail_without_command(const TvCall *call, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const TvCommand *const *command = next_commands(call); *command != NULL; command++)
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", (*command)->name);
    const char *space = call->command != NULL ? " " : "";
    tv_fail(error, TV_ERROR_INPUT, "\"transvase%s%s\" needs a command: %s", space, call->path,
            names->str);
    return tv_error_hint(error, "see \"transvase%s%s --help\"", space, call->path);
}

static bool check_complete(const TvCall *call, GError **error)
{
    const TvCommand *command = call->command;
    if (tv_call_flag(call, "help") || tv_call_flag(call, "version"))
        return true;
    if (command == NULL || command->run == NULL)
        return fail_without_command(call, error);
    if (call->arguments->len < command->least_arguments)
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" needs more arguments", call->path);
    else if (call->arguments->len > command->most_arguments)
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" is one argument too many for \"%s\"",
                tv_call_argument(call, command->most_arguments), call->path);
    else
        return true;
    return tv_error_hint(error, "usage: transvase %s%s%s", call->path,
                         command->usage != NULL ? " " : "",
                         command->usage != NULL ? command->usage : "");
}

TvCall *tv_call_parse(const char *const *words, GError **error)
{
    g_autoptr(TvCall) call = g_new0(TvCall, 1);
    call->path = g_strdup("");
    call->words = g_strdupv((GStrv)words);
    call->arguments = g_ptr_array_new_with_free_func(g_free);
    call->options =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    for (; *words != NULL; words++)
        g_ptr_array_add(rest, (char *)*words);
    bool ok = take_command(call, rest, error) && take_rest(call, rest, error) &&
              check_complete(call, error);
    return ok ? g_steal_pointer(&call) : NULL;
}

const char *tv_call_argument(const TvCall *call, unsigned position)
{
    return position < call->arguments->len ? call->arguments->pdata[position] : NULL;
}

const char *const *tv_call_values(const TvCall *call, const char *name)
{
    static const char *const none[] = {NULL};
    const GPtrArray *values = g_hash_table_lookup(call->options, name);
    return values != NULL ? (const char *const *)values->pdata : none;
}

const char *tv_call_option(const TvCall *call, const char *name)
{
    return tv_call_values(call, name)[0];
}

bool tv_call_flag(const TvCall *call, const char *name)
{
    return tv_call_option(call, name) != NULL;
}

bool tv_call_integer(const TvCall *call, const char *name, int64_t least, int64_t most,
                     int64_t *integer, GError **error)
{
    const char *text = tv_call_option(call, name);
    return text == NULL || g_ascii_string_to_signed(text, 10, least, most, integer, NULL) ||
           tv_fail(error, TV_ERROR_INPUT,
                   "--%s must be a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
                   ", not \"%s\"",
                   name, least, most, text);
}

bool tv_call_number(const TvCall *call, const char *name, double *number, GError **error)
{
    const char *text = tv_call_option(call, name);
    return text == NULL || (tv_read_float(text, strlen(text), number) && isfinite(*number)) ||
           tv_fail(error, TV_ERROR_INPUT, "--%s must be a number, not \"%s\"", name, text);
}

bool tv_call_choice(const TvCall *call, const char *name, const char *const *choices, int *choice,
                    GError **error)
{
    const char *text = tv_call_option(call, name);
    g_autofree char *option = g_strconcat("--", name, NULL);
    return text == NULL || tv_choose(option, text, choices, choice, error);
}
