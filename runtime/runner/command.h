/* What the command line asks for, and the steps that carry it out. */
#pragma once

#include "runner/files.h"

typedef struct {
    const dsl_module *module;
    const dsl_entry *entry; /* with --help, NULL for all */
    const char **words;     /* the arguments of the entry */
    int word_count;
    const char *output; /* or NULL */
    int threads;        /* or 0 */
    int bench_runs;     /* or 0 */
    bool wants_help, wants_profile;
} Command;

/* An entry with its arguments, and then its results. */
typedef struct {
    const dsl_entry *entry;
    const dsl_variant *variant;
    dsl_array *values;    /* the parameters, then the results */
    const char **origins; /* the file of each parameter, or NULL */
    /* For a ufunc, the shape that the leading axis of each value stands for. */
    int outer_rank;
    int64_t outer_shape[MAX_ARRAY_RANK];
} Call;

Command runner_parse_command(Session *session, const dsl_module *module, int argc, char **argv);
void runner_write_help(Session *session, const Command *command, FILE *out);

/* Reads the arguments, chooses the variant and converts them to its types. */
Call runner_read_arguments(Session *session, const Command *command);

/* Broadcasts a ufunc's arguments against each other, onto the one axis that its variants map. */
void runner_broadcast(Session *session, Call *call);
/* Gives the values their broadcast shape again. */
void runner_unflatten(Session *session, Call *call);

typedef struct {
    double median, least; /* in seconds */
} Timing;

/* Makes the call, and with --bench or --profile repeats and times it. Leaves the results in `call`.
 */
Timing runner_execute(Session *session, const Command *command, Call *call);

/* Fails if the results cannot be written where the command says. */
void runner_check_output(Session *session, const Command *command, const Call *call);
/* Prints the results and updated parameters, or writes them to the command's file. */
void runner_write_results(Session *session, const Command *command, const Call *call);
