/* A built program from start to finish. */
#include "runner/runner.h"
#include "runner/command.h"

#include <errno.h>
#include <string.h>

typedef struct {
    const dsl_module *module;
    int argc;
    char **argv;
} Invocation;

static void call_entry(Session *session, const Command *command)
{
    Call call = runner_read_arguments(session, command);
    runner_check_output(session, command, &call);
    if (call.entry->ufunc_signature)
        runner_broadcast(session, &call);
    Timing timing = runner_execute(session, command, &call);
    if (call.entry->ufunc_signature)
        runner_unflatten(session, &call);
    runner_write_results(session, command, &call);
    if (command->bench_runs)
        printf("{\"runs\": %d, \"median_s\": %.6g, \"min_s\": %.6g}\n", command->bench_runs,
               timing.median, timing.least);
}

static void run(Session *session, void *state)
{
    const Invocation *invocation = state;
    Command command =
        runner_parse_command(session, invocation->module, invocation->argc, invocation->argv);
    if (command.wants_help)
        runner_write_help(session, &command, stdout);
    else
        call_entry(session, &command);
    if (fflush(stdout) != 0 || ferror(stdout))
        runner_fail(session, STATUS_FAULT, "cannot write to standard output: %s", strerror(errno));
}

int dsl_run(const dsl_module *module, int argc, char **argv)
{
    const char *program = argc > 0 ? basename(argv[0]) : module->name;
    return runner_guard(program, stderr, run, &(Invocation){module, argc, argv});
}
