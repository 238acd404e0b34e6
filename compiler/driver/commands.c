/* A command computes all of its outputs in memory, and only then replaces any file. */
#include "driver/commands.h"

#include "driver/files.h"
#include "driver/header.h"
#include "driver/inspect.h"
#include "driver/interpret.h"
#include "driver/library.h"
#include "driver/link.h"
#include "driver/pipeline.h"
#include "driver/python.h"
#include "driver/scratch.h"
#include "support/report.h"
#include "support/words.h"

#include <fcntl.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Context *cx;
    Strings words;
    const sigset_t *signal_mask;
    Options options;
    Program *program;
    Outputs outputs;
    int status;
} Session;

static void add_output(Session *s, const char *path, Text contents)
{
    vec_push(s->cx, &s->outputs, (Output){path, contents, false});
}

static void add_linked_output(Session *s, const char *path, const char *product)
{
    vec_push(s->cx, &s->outputs, (Output){path, file_read(s->cx, product), true});
}

static void say(Session *s, const char *words)
{
    add_output(s, NULL, (Text){(char *)words, strlen(words), 0});
}

static void compile(Session *s)
{
    s->program = pipeline_stage(s->cx, &s->options);
    pipeline_optimize(s->cx, &s->options, s->program);
}

static Objects objects(Session *s, Interface interface)
{
    return pipeline_objects(s->cx, &s->options, s->program, interface);
}

static const char *executable(Session *s)
{
    return link_executable(s->cx, &s->options, objects(s, THROUGH_RUNNER));
}

/* A native program takes over the process, from a file that has already been removed. */
static void run(Session *s)
{
    compile(s);
    Strings words = STRINGS(s->options.subject);
    strings_append(s->cx, &words, s->options.program_words);
    if (s->options.interpret) {
        pthread_sigmask(SIG_SETMASK, s->signal_mask, NULL);
        s->status = interpret_program(s->cx, s->program, words);
        return;
    }
    const char *path = executable(s);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    scratch_clear();
    vec_push(s->cx, &words, NULL);
    pthread_sigmask(SIG_SETMASK, s->signal_mask, NULL);
    fexecve(file, (char **)words.at, environ);
    file_fail(s->cx, "run", path);
}

/* "out/libmodel.h" for "out/libmodel.so". */
static const char *header_path(Context *cx, const char *output)
{
    const char *name = basename(output), *ending = strrchr(name, '.');
    if (!ending || ending == name || string_equal(ending, ".h"))
        ending = name + strlen(name);
    return string_printf(cx, "%.*s.h", (int)(ending - output), output);
}

static void build_for_c(Session *s)
{
    Context *cx = s->cx;
    const Options *options = &s->options;
    if (!file_is_stream(options->output))
        add_output(s, header_path(cx, options->output),
                   header_text(cx, s->program, options->target == TARGET_CUDA));
    if (options->emit == EMIT_SHARED) {
        add_linked_output(s, options->output,
                          link_shared_library(cx, options, objects(s, THROUGH_C_FUNCTIONS)));
        return;
    }
    Text object = pipeline_generate(cx, options, s->program, BACKEND_OBJECT);
    if (options->emit == EMIT_STATIC)
        add_output(s, options->output, file_read(cx, link_static_library(cx, options, object)));
    else
        add_output(s, options->output, object);
}

static void build_kernels(Session *s)
{
    Text code = pipeline_generate(s->cx, &s->options, s->program, BACKEND_PTX);
    if (s->options.emit == EMIT_CUBIN)
        code = file_read(s->cx, link_cubin(s->cx, &s->options, code));
    add_output(s, s->options.output, code);
}

static void build(Session *s)
{
    compile(s);
    switch (s->options.emit) {
    case EMIT_EXE: add_linked_output(s, s->options.output, executable(s)); break;
    case EMIT_OBJ:
    case EMIT_STATIC:
    case EMIT_SHARED: build_for_c(s); break;
    case EMIT_PYTHON: s->outputs = python_outputs(s->cx, &s->options, s->program); break;
    case EMIT_PTX:
    case EMIT_CUBIN: build_kernels(s); break;
    }
}

static void inspect(Session *s)
{
    s->program = pipeline_stage(s->cx, &s->options);
    s->outputs = (s->options.command == COMMAND_DUMP ? inspect_dump : inspect_explore)(
        s->cx, &s->options, s->program);
}

static void carry_out(void *session)
{
    Session *s = session;
    options_parse(s->cx, &s->options, s->words);
    switch (s->options.command) {
    case COMMAND_RUN: run(s); break;
    case COMMAND_BUILD: build(s); break;
    case COMMAND_DUMP:
    case COMMAND_EXPLORE: inspect(s); break;
    case COMMAND_CHECK: compile(s); break;
    case COMMAND_LIBRARY: add_output(s, NULL, library_listing(s->cx, s->options.subject)); break;
    case COMMAND_HELP: say(s, options_help); break;
    case COMMAND_VERSION: say(s, "dslc " DSLC_VERSION " (LLVM " LLVM_VERSION_STRING ")\n"); break;
    }
    files_replace(s->cx, s->outputs, s->program);
}

static ReportStyle report_style(const Options *options)
{
    if (options->json_diagnostics)
        return REPORT_JSON;
    const char *refusal = getenv("NO_COLOR");
    return isatty(STDERR_FILENO) && !(refusal && *refusal) ? REPORT_COLOURED : REPORT_TEXT;
}

int commands_run(Context *cx, Strings words, const sigset_t *signal_mask)
{
    Session session = {cx, words, .signal_mask = signal_mask};
    const Diagnostic *error = diag_try(cx, carry_out, &session);
    if (!error)
        return session.status;
    scratch_clear();
    fputs(report_diagnostic(cx, error, report_style(&session.options)), stderr);
    return string_equal(error->kind, USAGE_ERROR) ? EXIT_USAGE : EXIT_FAULT;
}
