/* From the words of a command line to the arguments of a variant.
 *
 * Arrays saved by NumPy are loaded first, because their element types choose the variant. Text is
 * then read straight into the chosen types, so no digit of a long integer is lost on the way. */
#include "runner/command.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where one argument comes from. */
typedef struct {
    const char *word; /* NULL until the argument is given */
    Format format;    /* FORMAT_UNKNOWN for a literal */
    const char *path;
    const char *selector; /* what follows the colon in data.csv:x,y; or NULL */
    Npz *npz;             /* set if the parameter was found by its name in a whole archive */
} Source;

typedef struct {
    Session *session;
    const dsl_entry *entry;
    const dsl_parameter *parameters; /* of any variant */
    int64_t count;
    Source *sources;
} Reader;

static Source source_of(Session *session, const char *word)
{
    Source source = {word, runner_format_of(word), word, NULL, NULL};
    for (const char *colon = word; !source.format && (colon = strchr(colon, ':')); colon++) {
        source.path = runner_string(session, "%.*s", (int)(colon - word), word);
        source.format = runner_format_of(source.path);
        source.selector = colon + 1;
    }
    return source;
}

static _Noreturn void refuse_usage(Reader *r, const char *problem)
{
    runner_fail(r->session, STATUS_USAGE, "%s\nhint: the entry is %s", problem,
                r->entry->signature);
}

/* The parameter that "name=ARG" names, or -1 if the word has no such form. */
static int64_t named_parameter(Reader *r, const char *word)
{
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_' || word[length] & 0x80)
        length++;
    if (length == 0 || word[length] != '=')
        return -1;
    for (int64_t i = 0; i < r->count; i++)
        if (strncmp(r->parameters[i].name, word, length) == 0 && !r->parameters[i].name[length])
            return i;
    if (access(source_of(r->session, word).path, F_OK) != 0)
        refuse_usage(
            r, runner_string(r->session, "there is no parameter named '%.*s'", (int)length, word));
    return -1;
}

/* An archive supplies each parameter that it has an array for and that has no argument yet. */
static void offer_archive(Reader *r, Source archive)
{
    r->session->subject = archive.path;
    archive.npz = runner_open_npz(r->session, archive.path);
    bool is_useful = false;
    for (int64_t i = 0; i < r->count; i++) {
        if (!runner_npz_has(r->session, archive.npz, r->parameters[i].name))
            continue;
        is_useful = true;
        archive.selector = r->parameters[i].name;
        if (!r->sources[i].word)
            r->sources[i] = archive;
    }
    const char *only;
    if (!is_useful)
        runner_fail(r->session, STATUS_FAULT,
                    "no array is named after a parameter of %s; the file holds %s\n"
                    "hint: pick an array for each parameter, as in %s:NAME",
                    r->entry->signature, runner_npz_names(r->session, archive.npz, &only),
                    archive.path);
    r->session->subject = NULL;
}

static void assign_word(Reader *r, const char *word)
{
    int64_t index = named_parameter(r, word);
    Source source = source_of(r->session, index < 0 ? word : strchr(word, '=') + 1);
    if (index < 0 && source.format == FORMAT_NPZ && !source.selector) {
        offer_archive(r, source);
        return;
    }
    if (index >= 0 && r->sources[index].word && !r->sources[index].npz)
        refuse_usage(r, runner_string(r->session, "argument '%s' is given twice",
                                      r->parameters[index].name));
    if (index < 0)
        for (index = 0; index < r->count && r->sources[index].word;)
            index++;
    if (index == r->count)
        refuse_usage(r,
                     runner_string(r->session, "too many arguments: %s has no parameter to go to",
                                   runner_quote(r->session, word, strlen(word))));
    r->sources[index] = source;
}

static void assign_defaults(Reader *r)
{
    const char *missing = NULL;
    int missing_count = 0;
    const Source *archive = NULL;
    for (int64_t i = 0; i < r->count; i++) {
        if (!r->sources[i].word)
            r->sources[i].word = r->parameters[i].default_text;
        if (r->sources[i].npz)
            archive = &r->sources[i];
        if (!r->sources[i].word) {
            missing = runner_list(r->session, missing,
                                  runner_string(r->session, "'%s'", r->parameters[i].name));
            missing_count++;
        }
    }
    if (!missing)
        return;
    const char *problem =
        runner_string(r->session, "missing argument%s %s", missing_count > 1 ? "s" : "", missing);
    const char *only;
    if (archive)
        problem = runner_string(r->session, "%s; %s holds %s", problem, archive->path,
                                runner_npz_names(r->session, archive->npz, &only));
    refuse_usage(r, problem);
}

static void focus_on(Reader *r, int64_t index)
{
    const Source *source = &r->sources[index];
    const char *name = r->parameters[index].name;
    r->session->subject = source->format
                              ? runner_string(r->session, "argument '%s' (%s)", name, source->word)
                              : runner_string(r->session, "argument '%s'", name);
}

/* Without a selector: the array named after the parameter, or else the only one. */
static dsl_array load_member(Session *session, const Source *source, const char *parameter)
{
    Npz *npz = source->npz ? source->npz : runner_open_npz(session, source->path);
    const char *name = source->selector ? source->selector : parameter, *only;
    if (!runner_npz_has(session, npz, name)) {
        const char *names = runner_npz_names(session, npz, &only);
        if (source->selector || !only)
            runner_fail(session, STATUS_FAULT, "there is no array named %s; the file holds %s",
                        runner_quote(session, name, strlen(name)), names);
        name = only;
    }
    return runner_read_npz(session, npz, name);
}

static dsl_array load_typed(Session *session, const Source *source, const char *parameter)
{
    if (source->format == FORMAT_NPZ)
        return load_member(session, source, parameter);
    if (source->format != FORMAT_NPY)
        return (dsl_array){.dtype = DSL_UNTYPED};
    if (source->selector)
        runner_fail(session, STATUS_USAGE, "a .npy file has no named parts to pick");
    return runner_parse_npy(session, runner_read_file(session, source->path));
}

/* [] is an empty array of any rank. The axes that it does not spell out have their fixed length,
 * if they have one. */
static void complete_empty_list(Session *session, dsl_array *array, const dsl_parameter *parameter)
{
    int64_t *shape = RUNNER_NEW(session, int64_t, parameter->rank);
    for (int axis = 0; axis < parameter->rank; axis++) {
        const dsl_dimension *dimension = &parameter->dimensions[axis];
        if (axis < array->rank)
            shape[axis] = array->shape[axis];
        else if (!dimension->uses)
            shape[axis] = strtoll(dimension->text, NULL, 10);
    }
    array->shape = shape;
    array->rank = (int32_t)parameter->rank;
}

static dsl_array load_literal(Reader *r, const char *word, const dsl_parameter *parameter)
{
    Session *session = r->session;
    if (word[strspn(word, " \t\r\n")] != '[' && !runner_is_number(word))
        runner_fail(session, access(word, F_OK) == 0 ? STATUS_FAULT : STATUS_USAGE,
                    "%s is not a number, a list, or a .npy, .npz, .csv, .tsv or .txt file",
                    runner_quote(session, word, strlen(word)));
    dsl_array array = runner_parse_literal(session, word, parameter->dtype);
    if (!r->entry->ufunc_signature && array.rank < parameter->rank && dsl_array_bytes(&array) == 0)
        complete_empty_list(session, &array, parameter);
    return array;
}

/* One column or one row can be a vector, and one cell a number. */
static dsl_array load_table(Reader *r, const Source *source, const dsl_parameter *parameter)
{
    Session *session = r->session;
    dsl_array table = runner_parse_table(session, runner_read_file(session, source->path),
                                         source->selector, parameter->dtype);
    int64_t height = table.shape[0], width = table.shape[1];
    bool is_ufunc = r->entry->ufunc_signature;
    int64_t rank = parameter->rank - is_ufunc;
    if (rank > 1 || (is_ufunc && width > 1))
        return table;
    if (height > 1 && width > 1 && rank == 1)
        runner_fail(session, STATUS_FAULT,
                    "the table has %" PRId64 " rows and %" PRId64 " columns, but the parameter "
                    "takes one column\nhint: pick it by its header, as in %s:NAME; add a header if "
                    "there is none",
                    height, width, source->path);
    if (height == 1 || width == 1) {
        table.rank = rank == 1 || height * width > 1;
        table.shape += height == 1;
    }
    return table;
}

Call runner_read_arguments(Session *session, const Command *command)
{
    const dsl_entry *entry = command->entry;
    int64_t count = entry->variants->parameter_count;
    Reader r = {session, entry, entry->variants->parameters, count,
                RUNNER_NEW(session, Source, count)};
    for (int i = 0; i < command->word_count; i++)
        assign_word(&r, command->words[i]);
    assign_defaults(&r);

    dsl_array *typed = RUNNER_NEW(session, dsl_array, count);
    for (int64_t i = 0; i < count; i++) {
        focus_on(&r, i);
        typed[i] = load_typed(session, &r.sources[i], r.parameters[i].name);
    }
    Call call = {.entry = entry, .variant = dsl_choose_variant(entry, typed)};
    call.values = RUNNER_NEW(session, dsl_array, count + call.variant->result_count);
    call.origins = RUNNER_NEW(session, const char *, count);
    for (int64_t i = 0; i < count; i++) {
        const dsl_parameter *parameter = &call.variant->parameters[i];
        const Source *source = &r.sources[i];
        focus_on(&r, i);
        if (typed[i].dtype != DSL_UNTYPED)
            call.values[i] = runner_convert(session, &typed[i], parameter->dtype);
        else if (source->format)
            call.values[i] = load_table(&r, source, parameter);
        else
            call.values[i] = load_literal(&r, source->word, parameter);
        call.origins[i] = source->format ? source->word : NULL;
    }
    session->subject = NULL;
    return call;
}
