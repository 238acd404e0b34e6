/* One table says which commands take each option. `run` passes every other word to the program. */
#include "driver/options.h"

#include "support/diagnostic.h"
#include "llvm/backend.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char options_help[] =
    "dslc compiles NumPy-style programs, derivatives included, to native code.\n"
    "\n"
    "Usage:\n"
    "  dslc run     prog.dsl [build options] [--interpret] [the program's arguments]\n"
    "  dslc build   prog.dsl -o OUT [--emit KIND] [--python PATH] [build options]\n"
    "  dslc dump    prog.dsl --stage STAGE [-o FILE] [--entry NAME] [build options]\n"
    "  dslc explore prog.dsl -o page.html [build options]\n"
    "  dslc check   prog.dsl [build options]\n"
    "  dslc library [NAME]\n"
    "  dslc --help | --version\n"
    "\n"
    "Outputs (--emit; by default the ending of OUT decides):\n"
    "  exe                  a program; `dslc run prog.dsl --help` shows how to call it\n"
    "  obj, static, shared  .o, .a or .so, and a C header beside it\n"
    "  python               an extension module and its type stubs, in the folder OUT,\n"
    "                       for the interpreter named by --python (default python3)\n"
    "  ptx, cubin           GPU kernels\n"
    "\n"
    "Stages: stable (StableHLO), original, optimized, loops, llvm, asm, ptx.\n"
    "\n"
    "Build options:\n"
    "  --size NAME=N        fix a size, or fix and remove an int parameter\n"
    "  --cpu NAME           the processor, such as x86-64-v3 (default: this one)\n"
    "  --triple TRIPLE      another system, such as aarch64-linux-gnu\n"
    "  --target cpu|cuda    where the code runs\n"
    "  --gpu ARCH           the oldest GPU to run on, such as sm_90; or simulator\n"
    "  -I DIR               also look for imports in DIR\n"
    "  -O0                  no fusion, vectorisation or threads\n"
    "  -O1                  build in half the time, without LLVM's own optimisations\n"
    "  -g                   line tables for debuggers and profilers\n"
    "  --trap-nan           fault at the first operation that creates a NaN\n"
    "  --diagnostics json   report errors as JSON (default: text)\n"
    "\n"
    "Exit status: 0 success, 1 a fault in the program or its input, 2 a wrong command line,\n"
    "70 a bug in dslc.\n";

/* Each list is in the order of its enumeration. */
static const char *const command_names[] = {"run",     "build", "dump",    "explore", "check",
                                            "library", "help",  "version", NULL};
static const char *const emit_names[] = {"exe",    "obj", "static", "shared",
                                         "python", "ptx", "cubin",  NULL};
static const char *const target_names[] = {"cpu", "cuda", NULL};
const char *const form_names[] = {"stable", "original", "optimized", "loops",
                                  "llvm",   "asm",      "ptx",       NULL};
static const char *const diagnostics_names[] = {"text", "json", NULL};

enum {
    RUN = 1 << COMMAND_RUN,
    BUILD = 1 << COMMAND_BUILD,
    DUMP = 1 << COMMAND_DUMP,
    EXPLORE = 1 << COMMAND_EXPLORE,
    COMPILING = RUN | BUILD | DUMP | EXPLORE | 1 << COMMAND_CHECK,
};

/* Name, spelling, whether it takes a value, and the commands that have it. */
#define FLAGS(X)                                  \
    X(OUTPUT, "-o", true, BUILD | DUMP | EXPLORE) \
    X(EMIT, "--emit", true, BUILD)                \
    X(PYTHON, "--python", true, BUILD)            \
    X(STAGE, "--stage", true, DUMP)               \
    X(ENTRY, "--entry", true, DUMP | EXPLORE)     \
    X(INTERPRET, "--interpret", false, RUN)       \
    X(TARGET, "--target", true, COMPILING)        \
    X(TRIPLE, "--triple", true, COMPILING & ~RUN) \
    X(CPU, "--cpu", true, COMPILING)              \
    X(GPU, "--gpu", true, COMPILING)              \
    X(SIZE, "--size", true, COMPILING)            \
    X(INCLUDE, "-I", true, COMPILING)             \
    X(LEVEL, "-O", true, COMPILING)               \
    X(DEBUG, "-g", false, COMPILING)              \
    X(TRAP_NAN, "--trap-nan", false, COMPILING)   \
    X(DIAGNOSTICS, "--diagnostics", true, COMPILING)

typedef enum {
#define X(name, ...) FLAG_##name,
    FLAGS(X)
#undef X
} Flag;

static const struct {
    const char *spelling;
    bool has_value;
    int commands;
} flags[] = {
#define X(name, ...) {__VA_ARGS__},
    FLAGS(X)
#undef X
};

typedef struct {
    Context *cx;
    Options *options;
    Strings words;
    int next;
    bool given[COUNT_OF(flags)];
} Parser;

#define REFUSE(p, ...)                                                                    \
    diag_fail((p)->cx, USAGE_ERROR, NULL, "`dslc --help` lists the commands and options", \
              __VA_ARGS__)

static int choose(Parser *p, const char *what, const char *word, const char *const *names)
{
    Text choices = {0};
    for (int i = 0; names[i]; i++) {
        if (string_equal(word, names[i]))
            return i;
        text_printf(p->cx, &choices, "%s%s", i == 0 ? "" : names[i + 1] ? ", " : " or ", names[i]);
    }
    REFUSE(p, "%s must be %s, not '%s'", what, text_string(&choices), word);
}

/* "n=128", or several with commas between. */
static void add_sizes(Parser *p, const char *value)
{
    StageOptions *staging = &p->options->staging;
    char *rest = context_copy(p->cx, value, strlen(value) + 1);
    while (rest) {
        char *number = strsep(&rest, ","), *name = strsep(&number, "="), *end = number;
        errno = 0;
        int64_t size = number ? strtoll(number, &end, 10) : 0;
        if (!*name || end == number || *end || errno)
            REFUSE(p, "--size needs a name and a 64-bit integer, as in n=128, not '%s'", value);
        FOR_EACH (earlier, staging->sizes)
            if (string_equal(earlier.name, name))
                REFUSE(p, "--size gives %s twice", name);
        vec_push(p->cx, &staging->sizes, (SizeBinding){name, size});
    }
}

static void apply(Parser *p, Flag flag, const char *value)
{
    Options *options = p->options;
    const char *spelling = flags[flag].spelling;
    p->given[flag] = true;
    switch (flag) {
    case FLAG_OUTPUT: options->output = value; break;
    case FLAG_EMIT: options->emit = choose(p, spelling, value, emit_names); break;
    case FLAG_PYTHON: options->python = value; break;
    case FLAG_STAGE: options->form = choose(p, spelling, value, form_names); break;
    case FLAG_ENTRY: options->entry = value; break;
    case FLAG_INTERPRET: options->interpret = true; break;
    case FLAG_TARGET: options->target = choose(p, spelling, value, target_names); break;
    case FLAG_TRIPLE: options->triple = value; break;
    case FLAG_CPU: options->cpu = string_equal(value, "native") ? NULL : value; break;
    case FLAG_GPU: options->gpu = value; break;
    case FLAG_SIZE: add_sizes(p, value); break;
    case FLAG_INCLUDE: vec_push(p->cx, &options->staging.include_folders, value); break;
    case FLAG_LEVEL: {
        int level = choose(p, "the level of -O", value, (const char *[]){"0", "1", "2", "3", NULL});
        options->optimize = level > 0;
        options->hasty = level == 1;
        break;
    }
    case FLAG_DEBUG: options->debug_info = true; break;
    case FLAG_TRAP_NAN: options->staging.traps_nan = true; break;
    case FLAG_DIAGNOSTICS:
        options->json_diagnostics = choose(p, spelling, value, diagnostics_names);
        break;
    }
}

/* The flag that a word is, or -1. A value may be attached, as in --cpu=znver4 and -Ifolder. */
static int find_flag(const char *word, const char **attached)
{
    for (int flag = 0; flag < COUNT_OF(flags); flag++) {
        size_t length = strlen(flags[flag].spelling);
        if (strncmp(word, flags[flag].spelling, length) != 0)
            continue;
        const char *rest = word + length;
        bool is_long = word[1] == '-';
        if (!*rest || (flags[flag].has_value && (!is_long || *rest == '='))) {
            *attached = *rest ? rest + is_long : NULL;
            return flag;
        }
    }
    return -1;
}

static bool is_number(const char *word)
{
    char *end;
    strtod(word, &end);
    return end != word && !*end;
}

static void read_operand(Parser *p, const char *word)
{
    Options *options = p->options;
    if (!options->subject)
        options->subject = word;
    else if (options->command == COMMAND_RUN)
        vec_push(p->cx, &options->program_words, word);
    else
        REFUSE(p, "unexpected argument '%s' after '%s'", word, options->subject);
}

static void read_option(Parser *p, const char *word)
{
    Options *options = p->options;
    const char *value = NULL;
    int flag = is_number(word) ? -1 : find_flag(word, &value);
    if (flag >= 0 && flags[flag].commands & 1 << options->command) {
        if (flags[flag].has_value && !value && p->next < p->words.count)
            value = p->words.at[p->next++];
        if (flags[flag].has_value && (!value || !*value))
            REFUSE(p, "%s needs a value", flags[flag].spelling);
        apply(p, flag, value);
    } else if (options->command == COMMAND_RUN && options->subject) {
        vec_push(p->cx, &options->program_words, word);
        if (flag >= 0 && flags[flag].has_value && !value && p->next < p->words.count)
            vec_push(p->cx, &options->program_words, p->words.at[p->next++]);
    } else if (string_equal(word, "--help") || string_equal(word, "-h")) {
        options->command = COMMAND_HELP;
    } else if (options->command == COMMAND_RUN) {
        REFUSE(p, "%s is not a build option; the program's options follow its file", word);
    } else {
        REFUSE(p, "dslc %s has no option %s", command_names[options->command], word);
    }
}

static Emit emit_for(const char *output)
{
    static const struct {
        const char *ending;
        Emit emit;
    } defaults[] = {{".o", EMIT_OBJ},
                    {".a", EMIT_STATIC},
                    {".so", EMIT_SHARED},
                    {".ptx", EMIT_PTX},
                    {".cubin", EMIT_CUBIN}};
    const char *ending = strrchr(output, '.');
    for (int i = 0; ending && i < COUNT_OF(defaults); i++)
        if (string_equal(ending, defaults[i].ending))
            return defaults[i].emit;
    return EMIT_EXE;
}

static void check_and_complete(Parser *p)
{
    Options *options = p->options;
    const char *command = command_names[options->command];
    if (!options->subject)
        REFUSE(p, "dslc %s needs a source file", command);
    options->staging.path = options->subject;
    if ((options->command == COMMAND_BUILD || options->command == COMMAND_EXPLORE) &&
        !options->output)
        REFUSE(p, "dslc %s needs -o and the name of its output", command);
    if (options->command == COMMAND_DUMP && !p->given[FLAG_STAGE])
        REFUSE(p, "dslc dump needs --stage, such as --stage optimized");
    if (options->command == COMMAND_BUILD && !p->given[FLAG_EMIT])
        options->emit = emit_for(options->output);
    if (p->given[FLAG_PYTHON] && options->emit != EMIT_PYTHON)
        REFUSE(p, "--python is for --emit python");
    bool wants_ptx =
        options->emit == EMIT_PTX || options->emit == EMIT_CUBIN || options->form == FORM_PTX;
    bool is_for_gpu = options->gpu || wants_ptx;
    if (is_for_gpu && p->given[FLAG_TARGET] && options->target == TARGET_CPU)
        REFUSE(p, "--gpu, ptx and cubin are for --target cuda");
    if (is_for_gpu)
        options->target = TARGET_CUDA;
    options->staging.on_gpu = options->target == TARGET_CUDA;
    if (options->target == TARGET_CUDA && !options->gpu)
        options->gpu = options->emit == EMIT_CUBIN ? "sm_90" : "sm_75";
    if (wants_ptx && string_equal(options->gpu, GPU_SIMULATOR))
        REFUSE(p, "the simulator has no PTX");
    if (options->command == COMMAND_BUILD && options->triple &&
        (options->emit == EMIT_EXE || options->emit == EMIT_PYTHON))
        REFUSE(p, "--triple is for --emit obj, static and shared");
}

static Command read_command(Parser *p)
{
    if (p->words.count == 0)
        REFUSE(p, "no command; try `dslc run prog.dsl`");
    const char *word = p->words.at[p->next++];
    if (string_equal(word, "--help") || string_equal(word, "-h"))
        return COMMAND_HELP;
    if (string_equal(word, "--version"))
        return COMMAND_VERSION;
    return choose(p, "the command", word, command_names);
}

void options_parse(Context *cx, Options *options, Strings words)
{
    *options = (Options){.python = "python3", .optimize = true};
    Parser p = {cx, options, .words = words};
    options->command = read_command(&p);
    bool options_ended = false;
    while (p.next < words.count && options->command != COMMAND_HELP) {
        const char *word = words.at[p.next++];
        if (options_ended || word[0] != '-' || !word[1]) {
            read_operand(&p, word);
        } else if (string_equal(word, "--")) {
            options_ended = true;
            if (options->command == COMMAND_RUN && options->subject)
                read_operand(&p, word);
        } else {
            read_option(&p, word);
        }
    }
    if (COMPILING & 1 << options->command)
        check_and_complete(&p);
}
