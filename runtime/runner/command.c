/* The options of a built program, and its --help. */
#include "runner/command.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Session *session;
    char **next, **end;
} Words;

/* If the next word is this option, takes it and gives its value: "--name VALUE", "--name=VALUE". */
static bool take_option(Words *words, const char *name, const char **value)
{
    const char *word = *words->next;
    size_t length = strlen(name);
    if (strncmp(word, name, length) != 0 || (word[length] && word[length] != '='))
        return false;
    words->next++;
    if (!word[length] && words->next == words->end)
        runner_fail(words->session, STATUS_USAGE, "%s needs a value", name);
    *value = word[length] ? word + length + 1 : *words->next++;
    return true;
}

static bool take_count(Words *words, const char *name, int *count)
{
    const char *text;
    if (!take_option(words, name, &text))
        return false;
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > INT_MAX)
        runner_fail(words->session, STATUS_USAGE, "%s needs a whole number of at least 1, not %s",
                    name, runner_quote(words->session, text, strlen(text)));
    *count = (int)number;
    return true;
}

static const dsl_entry *find_entry(Session *session, const dsl_module *module, const char *name)
{
    const char *names = NULL;
    for (int64_t i = 0; i < module->entry_count; i++) {
        if (strcmp(module->entries[i].name, name ? name : "main") == 0)
            return &module->entries[i];
        names = runner_list(session, names, module->entries[i].name);
    }
    if (!names)
        runner_fail(session, STATUS_USAGE, "the program has no entries");
    if (name)
        runner_fail(session, STATUS_USAGE, "there is no entry named %s; the entries are: %s",
                    runner_quote(session, name, strlen(name)), names);
    if (module->entry_count > 1)
        runner_fail(session, STATUS_USAGE, "there is no main; choose an entry with --entry: %s",
                    names);
    return &module->entries[0];
}

/* A negative number is no option, and nor is a file whose name starts with a dash. */
static bool looks_like_option(const char *word)
{
    return word[0] == '-' && !runner_is_number(word) &&
           (word[1] == '-' || runner_format_of(word) == FORMAT_UNKNOWN);
}

Command runner_parse_command(Session *session, const dsl_module *module, int argc, char **argv)
{
    Command command = {.module = module, .words = RUNNER_NEW(session, const char *, argc)};
    Words words = {session, argv + 1, argv + argc};
    const char *entry = NULL;
    bool takes_options = true;
    while (words.next < words.end) {
        if (takes_options &&
            (take_option(&words, "--entry", &entry) || take_option(&words, "-o", &command.output) ||
             take_option(&words, "--output", &command.output) ||
             take_count(&words, "--threads", &command.threads) ||
             take_count(&words, "--bench", &command.bench_runs)))
            continue;
        const char *word = *words.next++;
        if (!takes_options || !looks_like_option(word))
            command.words[command.word_count++] = word;
        else if (strcmp(word, "--") == 0)
            takes_options = false;
        else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            command.wants_help = true;
        else if (strcmp(word, "--profile") == 0)
            command.wants_profile = true;
        else
            runner_fail(session, STATUS_USAGE,
                        "unknown option %s\nhint: a parameter is given as name=VALUE; --help lists "
                        "the options",
                        runner_quote(session, word, strlen(word)));
    }
    if (entry || !command.wants_help)
        command.entry = find_entry(session, module, entry);
    return command;
}

static void write_doc(FILE *out, const char *doc, const char *indent)
{
    for (const char *line = doc; *line;) {
        size_t length = strcspn(line, "\n");
        fprintf(out, "%s%.*s\n", length ? indent : "", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

void runner_write_help(Session *session, const Command *command, FILE *out)
{
    const dsl_module *module = command->module;
    fprintf(
        out,
        "usage: %s [--entry NAME] ARG ... [-o FILE] [--threads N] [--bench RUNS] [--profile]\n\n",
        session->program);
    if (module->doc) {
        write_doc(out, module->doc, "");
        fputc('\n', out);
    }
    fputs("entries:\n", out);
    for (int64_t i = 0; i < module->entry_count; i++) {
        const dsl_entry *entry = &module->entries[i];
        if (command->entry && command->entry != entry)
            continue;
        fprintf(out, "  %s\n", entry->signature);
        if (entry->doc)
            write_doc(out, entry->doc, "      ");
    }
    fputs("\n"
          "arguments, in order or as name=ARG:\n"
          "  -2.5  nan  true  '[[1,2],[3,4]]'   a number or a nested list\n"
          "  x.npy  data.npz:x                  an array saved by NumPy\n"
          "  data.npz                           each parameter that it has an array for\n"
          "  data.csv  data.csv:x,y             a table (.csv, .tsv, .txt), or some columns\n"
          "\n"
          "options:\n"
          "  --entry NAME   the entry to call (default: main)\n"
          "  -o FILE        write the results to a .npz file, or one result to .npy or .csv\n"
          "  --threads N    use at most N threads (default: one for each processor)\n"
          "  --bench RUNS   time RUNS calls after a warm-up\n"
          "  --profile      time each kernel and source line, on standard error\n"
          "  --help         show this text\n",
          out);
}
