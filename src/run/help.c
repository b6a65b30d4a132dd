#include "run/help.h"

#include "run/call.h"
#include "sql/function.h"

static const TvCommand program = {
    .summary = "pour relational data into a new shape, and prove that none was spilt",
    .example = "transvase migrate shop.db out/",
    .subcommands = tv_commands,
};

static const char *const statuses[] = {
    "done",
    "it found a difference, a counterexample or a failed proof",
    "the call, the project file or the data is wrong; nothing changed",
    "a source, a target or the machine failed; a rerun may work",
};

static void append_entry(GString *out, const char *name, const char *meaning)
{
    g_string_append_printf(out, "  %-21s %s\n", name, meaning);
}

static void append_option(GString *out, json_t *list, const TvOption *option, const char *group)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (option->letter != 0)
        g_string_printf(name, "-%c, ", option->letter);
    g_string_append_printf(name, "--%s", option->name);
    if (option->value != NULL)
        g_string_append_printf(name, " %s", option->value);
    append_entry(out, name->str, option->help);
    char letter[] = {option->letter, '\0'};
    json_array_append_new(list, json_pack("{ss ss? ss? sb ss ss}", "name", option->name, "letter",
                                          option->letter != 0 ? letter : NULL, "value",
                                          option->value, "repeats", option->repeats, "group", group,
                                          "help", option->help));
}

static json_t *append_options(GString *out, const char *path)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) own = tv_command_options(path);
    const char *group = "own";
    for (unsigned i = 0; i < own->len; i++) {
        if (own->pdata[i] == tv_source_options) {
            g_string_append(out, "\nOptions for sources:\n");
            group = "sources";
        } else if (i == 0) {
            g_string_append(out, "\nOptions:\n");
        }
        append_option(out, list, own->pdata[i], group);
    }
    g_string_append(out, "\nOptions of every command:\n");
    for (const TvOption *option = tv_common_options; option->name != NULL; option++)
        append_option(out, list, option, "common");
    return list;
}

static json_t *append_commands(GString *out, const TvCommand *const *commands)
{
    json_t *summaries = json_object();
    g_string_append(out, commands != NULL ? "\nCommands:\n" : "");
    for (; commands != NULL && *commands != NULL; commands++) {
        append_entry(out, (*commands)->name, (*commands)->summary);
        json_object_set_new(summaries, (*commands)->name, json_string((*commands)->summary));
    }
    return summaries;
}

static json_t *append_topics(GString *out)
{
    json_t *summaries = json_object();
    g_string_append(out, "\nMore help, with \"transvase help TOPIC\":\n");
    for (const TvTopic *topic = tv_topics; topic->name != NULL; topic++) {
        append_entry(out, topic->name, topic->summary);
        json_object_set_new(summaries, topic->name, json_string(topic->summary));
    }
    return summaries;
}

static json_t *append_statuses(GString *out)
{
    json_t *meanings = json_array();
    g_string_append(out, "\nExit status:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        g_string_append_printf(out, "  %zu  %s\n", i, statuses[i]);
        json_array_append_new(meanings, json_string(statuses[i]));
    }
    return meanings;
}

static void append_example(GString *out, const char *example)
{
    g_auto(GStrv) lines = g_strsplit(example, "\n", -1);
    g_string_append(out, "\nExample:\n");
    for (GStrv line = lines; *line != NULL; line++)
        if (**line != '\0')
            g_string_append_printf(out, "  %s\n", *line);
}

TvReport *tv_help_report(const TvCommand *command, const char *path)
{
    command = command != NULL ? command : &program;
    const char *operands = command->subcommands != NULL ? "COMMAND" : "";
    g_autofree char *usage =
        g_strchomp(g_strconcat("transvase ", path, *path != '\0' ? " " : "",
                               command->usage ? command->usage : operands, NULL));
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "Usage: %s [OPTIONS]\n\n%c%s.\n", usage,
                    g_ascii_toupper(command->summary[0]), command->summary + 1);
    if (command->description != NULL)
        g_string_append_printf(out, "\n%s\n", command->description);
    TvReport *report = tv_report_new();
    tv_report_set(report, "usage", json_string(usage));
    tv_report_set(report, "summary", json_string(command->summary));
    tv_report_set(report, "description",
                  command->description ? json_string(command->description) : json_null());
    tv_report_set(report, "commands", append_commands(out, command->subcommands));
    tv_report_set(report, "options", append_options(out, path));
    tv_report_set(report, "example", json_string(command->example));
    if (command == &program) {
        tv_report_set(report, "topics", append_topics(out));
        tv_report_set(report, "statuses", append_statuses(out));
    }
    append_example(out, command->example);
    tv_report_raw(report, out->str);
    return report;
}

void tv_help_functions(TvReport *report)
{
    g_autofree char *text = tv_functions_help();
    tv_report_raw(report, text);
}

void tv_help_places(TvReport *report)
{
    tv_report_raw(report,
                  "Sources:\n"
                  "  shop.db                            SQLite (.db, .sqlite, .sqlite3)\n"
                  "  postgresql://user@host:5432/shop   PostgreSQL\n"
                  "  mysql://user@host:3306/shop        MySQL or MariaDB\n"
                  "  odbc:DSN=erp                       anything with an ODBC driver\n"
                  "  exports/ or orders.csv             .csv, .tsv, .json and .jsonl files\n"
                  "\nTargets:\n"
                  "  out/                               a folder, in the --format given\n"
                  "  mongodb://host:27017/shop          MongoDB (also mongodb+srv://)\n"
                  "  hbase+http://host:8080/namespace   HBase REST (also hbase+https://)\n"
                  "\n${NAME} in a place comes from the environment. A password is never printed\n"
                  "or written to a file.\n");
}

static TvReport *explain_topic(const TvTopic *topic)
{
    TvReport *report = tv_report_new();
    topic->write(report);
    g_autofree char *text = tv_report_render(report, false);
    tv_report_set(report, "text", tv_json_text(text));
    return report;
}

static TvReport *run(const TvCall *call, GError **error)
{
    for (const TvTopic *topic = tv_topics; topic->name != NULL; topic++)
        if (g_strcmp0(topic->name, tv_call_argument(call, 0)) == 0)
            return explain_topic(topic);
    const char *words[] = {"--help", tv_call_argument(call, 0), tv_call_argument(call, 1), NULL};
    g_autoptr(TvCall) asked = tv_call_parse(words, error);
    return asked != NULL ? tv_help_report(asked->command, asked->path) : NULL;
}

const TvCommand tv_help_command = {
    .name = "help",
    .summary = "explain a command or a topic",
    .usage = "[TOPIC]",
    .example = "transvase help migrate",
    .most_arguments = 2,
    .run = run,
};
