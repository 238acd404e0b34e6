/* The processor to generate code for. On x86-64 the instructions are those of one of the four
 * standard levels, so a program runs wherever its level does; the exact model only tunes it. */
#include "support/diagnostic.h"
#include "support/words.h"
#include "llvm/emitter.h"

#include <llvm-c/Target.h>
#include <string.h>

static const struct Level {
    const char *name;
    const char *added_features; /* to those of the level before */
    const char *models;
    Processor processor;
} levels[] = {
    {"x86-64", "", "", {16, false, false}},
    {"x86-64-v2",
     "sse3 ssse3 sse4.1 sse4.2 popcnt",
     "nehalem westmere sandybridge ivybridge",
     {16, false, false}},
    {"x86-64-v3",
     "avx avx2 fma bmi bmi2 f16c lzcnt movbe",
     "haswell broadwell skylake alderlake raptorlake meteorlake znver1 znver2 znver3",
     {32, false, true}},
    {"x86-64-v4",
     "avx512f avx512bw avx512cd avx512dq avx512vl",
     "skylake-avx512 cascadelake icelake-client icelake-server tigerlake sapphirerapids "
     "emeraldrapids "
     "graniterapids znver4 znver5",
     {64, true, true}},
};

static bool contains(Strings words, const char *wanted)
{
    FOR_EACH (word, words)
        if (string_equal(word, wanted))
            return true;
    return false;
}

static const char *take_message(Context *cx, char *message)
{
    const char *copy = string_copy(cx, message, strlen(message));
    LLVMDisposeMessage(message);
    return copy;
}

static int host_level(Context *cx)
{
    Strings present = string_split(cx, take_message(cx, LLVMGetHostCPUFeatures()), ",");
    for (int level = 1; level < COUNT_OF(levels); level++)
        FOR_EACH (feature, string_split(cx, levels[level].added_features, " "))
            if (!contains(present, string_printf(cx, "+%s", feature)))
                return level - 1;
    return COUNT_OF(levels) - 1;
}

static int named_level(Context *cx, const char *name)
{
    for (int level = 0; level < COUNT_OF(levels); level++)
        if (string_equal(name, levels[level].name) ||
            contains(string_split(cx, levels[level].models, " "), name))
            return level;
    diag_fail(
        cx, "unknown-cpu", NULL,
        "use native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4, or a model such as haswell or znver4",
        "%s is not an x86-64 processor that dslc knows", name);
}

static Machine describe_x86(Context *cx, const char *cpu)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    int level = cpu ? named_level(cx, cpu) : host_level(cx);
    Machine machine = {.processor = levels[level].processor,
                       .cpu = levels[level].name,
                       .tuning = cpu ? cpu : take_message(cx, LLVMGetHostCPUName())};
    for (int lower = 0; lower <= level; lower++)
        FOR_EACH (feature, string_split(cx, levels[lower].added_features, " "))
            vec_push(cx, &machine.features, feature);
    return machine;
}

static Machine describe_aarch64(Context *cx, const char *cpu)
{
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    if (cpu && !string_equal(cpu, "generic"))
        diag_fail(cx, "unknown-cpu", NULL, "leave out --cpu",
                  "AArch64 code is generic, and cannot be made for %s", cpu);
    return (Machine){.processor = {16, false, true}, .cpu = "generic", .tuning = "generic"};
}

Machine machine_open(Context *cx, const BackendOptions *options)
{
    const char *host = take_message(cx, LLVMGetDefaultTargetTriple());
    const char *triple =
        take_message(cx, LLVMNormalizeTargetTriple(options->triple ? options->triple : host));
    const char *cpu = options->cpu && !string_equal(options->cpu, "native") ? options->cpu : NULL;
    bool is_x86 = strncmp(triple, "x86_64-", strlen("x86_64-")) == 0;
    if (!is_x86 && strncmp(triple, "aarch64-", strlen("aarch64-")) != 0)
        diag_fail(cx, "unknown-triple", NULL, "use x86_64-linux-gnu or aarch64-linux-gnu",
                  "dslc cannot generate code for %s", triple);
    bool is_foreign = strncmp(triple, host, strcspn(host, "-")) != 0;
    Machine machine = is_x86 ? describe_x86(cx, !cpu && is_foreign ? levels[0].name : cpu)
                             : describe_aarch64(cx, cpu);
    machine.triple = triple;
    machine.level =
        options->optimize && !options->hasty ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone;
    machine.machine = machine_instance(&machine);
    return machine;
}

LLVMTargetMachineRef machine_instance(const Machine *machine)
{
    LLVMTargetRef target;
    char *error;
    if (LLVMGetTargetFromTriple(machine->triple, &target, &error))
        BUG("%s", error);
    return LLVMCreateTargetMachine(target, machine->triple, machine->cpu, "", machine->level,
                                   LLVMRelocPIC, LLVMCodeModelDefault);
}
