/* What this machine offers: how many processors, and which instructions. */
#include "core/context.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

/* Reads up to two numbers from a control group's file. One that is missing, or "max", is 0. */
static void read_numbers(const char *mount, const char *group, const char *name, long numbers[2])
{
    char path[PATH_MAX], line[64] = "";
    snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    char *rest;
    numbers[0] = strtol(line, &rest, 10);
    numbers[1] = strtol(rest, NULL, 10);
}

/* The processors that one group's quota is worth, rounded up; LONG_MAX if it has none. */
static long group_quota(const char *group, bool is_version_2)
{
    long quota[2], period[2];
    if (is_version_2) {
        read_numbers("/sys/fs/cgroup", group, "cpu.max", quota);
        period[0] = quota[1];
    } else {
        read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", quota);
        read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? (quota[0] - 1) / period[0] + 1 : LONG_MAX;
}

static bool lists_cpu(char *controllers)
{
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

/* A quota on any enclosing group applies too. In a container, the top one is the container's. */
static long apply_quotas(long processors)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return processors;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        char *rest = line; /* "number:controllers:/group", with no controllers in version 2 */
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !lists_cpu(controllers)))
            continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            long quota = group_quota(group, !*controllers);
            processors = quota < processors ? quota : processors;
        }
    }
    fclose(file);
    return processors;
}

int dsl_default_threads(void)
{
    const char *setting = getenv("DSL_THREADS");
    long threads = setting ? strtol(setting, NULL, 10) : 0;
    if (threads > 0)
        return threads < INT_MAX ? (int)threads : INT_MAX;
    cpu_set_t allowed;
    bool has_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    threads = apply_quotas(has_mask ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN));
    return threads > 1 ? (int)threads : 1;
}

#if defined(__x86_64__)

/* The words of CPUID that describe features. */
enum { LEAF_1_ECX, LEAF_7_EBX, LEAF_7_ECX, LEAF_7_EDX, LEAF_7_1_EAX, EXTENDED_ECX, WORD_COUNT };
/* The registers that the system must save for a feature, as bits of XCR0. */
enum { YMM = 0x06, ZMM = 0xe6 };

/* The features that code generation can use unasked, beyond the first x86-64's. */
static const struct {
    char name[16];
    uint8_t word, bit, registers;
} FEATURES[] = {
    {"sse3", LEAF_1_ECX, 0, 0},
    {"ssse3", LEAF_1_ECX, 9, 0},
    {"fma", LEAF_1_ECX, 12, YMM},
    {"sse4.1", LEAF_1_ECX, 19, 0},
    {"sse4.2", LEAF_1_ECX, 20, 0},
    {"movbe", LEAF_1_ECX, 22, 0},
    {"popcnt", LEAF_1_ECX, 23, 0},
    {"avx", LEAF_1_ECX, 28, YMM},
    {"f16c", LEAF_1_ECX, 29, YMM},
    {"bmi", LEAF_7_EBX, 3, 0},
    {"avx2", LEAF_7_EBX, 5, YMM},
    {"bmi2", LEAF_7_EBX, 8, 0},
    {"avx512f", LEAF_7_EBX, 16, ZMM},
    {"avx512dq", LEAF_7_EBX, 17, ZMM},
    {"avx512ifma", LEAF_7_EBX, 21, ZMM},
    {"avx512cd", LEAF_7_EBX, 28, ZMM},
    {"avx512bw", LEAF_7_EBX, 30, ZMM},
    {"avx512vl", LEAF_7_EBX, 31, ZMM},
    {"avx512vbmi", LEAF_7_ECX, 1, ZMM},
    {"avx512vbmi2", LEAF_7_ECX, 6, ZMM},
    {"gfni", LEAF_7_ECX, 8, 0},
    {"avx512vnni", LEAF_7_ECX, 11, ZMM},
    {"avx512bitalg", LEAF_7_ECX, 12, ZMM},
    {"avx512vpopcntdq", LEAF_7_ECX, 14, ZMM},
    {"avx512fp16", LEAF_7_EDX, 23, ZMM},
    {"avxvnni", LEAF_7_1_EAX, 4, YMM},
    {"avx512bf16", LEAF_7_1_EAX, 5, ZMM},
    {"avxifma", LEAF_7_1_EAX, 23, YMM},
    {"lzcnt", EXTENDED_ECX, 5, 0},
    {"sse4a", EXTENDED_ECX, 6, 0},
    {"xop", EXTENDED_ECX, 11, YMM},
    {"fma4", EXTENDED_ECX, 16, YMM},
    {"tbm", EXTENDED_ECX, 21, 0},
};

enum { FEATURE_COUNT = sizeof FEATURES / sizeof *FEATURES, ALREADY_ASKED = 63 };

/* Bit i is set if the processor has FEATURES[i]. */
static uint64_t ask_processor(void)
{
    unsigned words[WORD_COUNT] = {0}, unused, saved_registers = 0;
    __get_cpuid(1, &unused, &unused, &words[LEAF_1_ECX], &unused);
    __get_cpuid_count(7, 0, &unused, &words[LEAF_7_EBX], &words[LEAF_7_ECX], &words[LEAF_7_EDX]);
    __get_cpuid_count(7, 1, &words[LEAF_7_1_EAX], &unused, &unused, &unused);
    __get_cpuid(0x80000001, &unused, &unused, &words[EXTENDED_ECX], &unused);
    if (words[LEAF_1_ECX] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(saved_registers), "=d"(unused) : "c"(0));
    uint64_t present = 0;
    for (int i = 0; i < FEATURE_COUNT; i++)
        if (words[FEATURES[i].word] >> FEATURES[i].bit & 1 &&
            (saved_registers & FEATURES[i].registers) == FEATURES[i].registers)
            present |= (uint64_t)1 << i;
    return present;
}

static bool lacks_feature(const char *name, size_t length)
{
    static _Atomic uint64_t present; /* CPUID takes microseconds in a virtual machine */
    if (!present)
        present = ask_processor() | (uint64_t)1 << ALREADY_ASKED;
    for (int i = 0; i < FEATURE_COUNT; i++)
        if (strncmp(FEATURES[i].name, name, length) == 0 && !FEATURES[i].name[length])
            return !(present >> i & 1);
    return false;
}

#else

static bool lacks_feature(const char *name, size_t length)
{
    (void)name, (void)length;
    return false;
}

#endif

int dsl_check_features(dsl_worker *worker, const char *features)
{
    for (const char *name = features; name && *name; name += strspn(name, ",")) {
        size_t length = strcspn(name, ",");
        if (lacks_feature(name, length))
            return dsl_fail(worker, DSL_RUNTIME_ERROR,
                            "error: this code uses %.*s instructions, which this processor lacks\n"
                            "hint: rebuild it on this machine, or for older processors with "
                            "--cpu x86-64-v3 or --cpu x86-64",
                            (int)length, name);
        name += length;
    }
    return DSL_OK;
}
