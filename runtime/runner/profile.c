/* Sites are timed. A line's time is an estimate, since the lines of a kernel are fused. */
#include "runner/profile.h"

#include "core/clock.h"
#include "cuda/abi.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool runner_is_profiling;
static dsl_context *gpu_context;
static int64_t latest_charge;
static ProfileSite end_of_sites, *charged_sites = &end_of_sites;

void runner_profile_begin(dsl_context *context)
{
    gpu_context = context;
    runner_is_profiling = true;
    latest_charge = dsl_nanoseconds();
}

void runner_charge(ProfileSite *site, int64_t bytes)
{
    if (gpu_context)
        dsl_gpu_drain(gpu_context);
    int64_t time = dsl_nanoseconds();
    site->nanoseconds += time - latest_charge;
    latest_charge = time;
    if (bytes >= 0) {
        site->runs++;
        site->bytes += bytes;
    }
    if (!site->next) {
        site->next = charged_sites;
        charged_sites = site;
    }
}

/* A row of either table. Each figure is for one call. */
typedef struct {
    const char *name;
    double milliseconds, backward_milliseconds, runs, bytes;
    const ProfileSite *slowest; /* of a kernel's sites */
} Row;

typedef struct {
    Row *rows;
    size_t count;
    Buffer storage;
} Table;

static Row *row_named(Session *session, Table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->rows[i].name, name) == 0)
            return &table->rows[i];
    Row *row = runner_extend(session, &table->storage, sizeof(Row));
    table->rows = row - table->count++;
    *row = (Row){.name = name};
    return row;
}

static void add_site(Session *session, const ProfileSite *site, int calls, Table *kernels,
                     Table *lines)
{
    double milliseconds = (double)site->nanoseconds * 1e-6 / calls, weights = 0;
    double runs = (double)site->runs / calls;
    Row *kernel = row_named(session, kernels, site->name);
    kernel->milliseconds += milliseconds;
    kernel->bytes += (double)site->bytes / calls;
    if (!kernel->slowest || site->nanoseconds > kernel->slowest->nanoseconds) {
        kernel->slowest = site;
        kernel->runs = runs;
    }
    for (int64_t i = 0; i < site->share_count; i++)
        weights += (double)site->shares[i].weight;
    for (int64_t i = 0; i < site->share_count; i++) {
        const ProfileShare *share = &site->shares[i];
        double part = milliseconds * (double)share->weight / weights;
        Row *line = row_named(session, lines,
                              runner_string(session, "%s:%" PRId64, share->file, share->line));
        line->milliseconds += part;
        line->backward_milliseconds += share->is_backward ? part : 0;
    }
}

static int slower_first(const void *a, const void *b)
{
    double left = ((const Row *)a)->milliseconds, right = ((const Row *)b)->milliseconds;
    return (left < right) - (left > right);
}

/* "backward  prog.dsl:7,8,12" */
static void write_source(const ProfileSite *site, FILE *out)
{
    int64_t backward = 0;
    for (int64_t i = 0; i < site->share_count; i++)
        backward += site->shares[i].is_backward;
    fprintf(out, "%-8s",
            backward == 0                   ? "forward"
            : backward == site->share_count ? "backward"
                                            : "both");
    for (int64_t i = 0; i < site->share_count; i++) {
        const ProfileShare *share = &site->shares[i];
        if (i == 0 || strcmp(share->file, share[-1].file) != 0)
            fprintf(out, "  %s:%" PRId64, share->file, share->line);
        else if (share->line != share[-1].line)
            fprintf(out, ",%" PRId64, share->line);
    }
}

static void write_kernels(const Table *table, double total, FILE *out)
{
    fprintf(out, "%-18s %10s %6s %8s %10s %7s  %-8s  %s\n", "kernel", "ms", "%", "runs", "MB moved",
            "GB/s", "pass", "source");
    for (size_t i = 0; i < table->count; i++) {
        const Row *row = &table->rows[i];
        fprintf(out, "%-18s %10.4f %6.1f %8.0f ", row->name, row->milliseconds,
                100 * row->milliseconds / total, row->runs);
        if (row->bytes > 0 && row->milliseconds > 0)
            fprintf(out, "%10.3f %7.1f  ", row->bytes * 1e-6,
                    row->bytes * 1e-6 / row->milliseconds);
        else
            fprintf(out, "%10s %7s  ", "-", "-");
        write_source(row->slowest, out);
        fputc('\n', out);
    }
}

static void write_lines(const Table *table, double total, FILE *out)
{
    fprintf(out, "%10s %6s %12s %12s  %s\n", "ms", "%", "forward ms", "backward ms",
            "line (estimated within each kernel)");
    for (size_t i = 0; i < table->count; i++) {
        const Row *row = &table->rows[i];
        fprintf(out, "%10.4f %6.1f %12.4f %12.4f  %s\n", row->milliseconds,
                100 * row->milliseconds / total, row->milliseconds - row->backward_milliseconds,
                row->backward_milliseconds, row->name);
    }
}

void runner_write_profile(Session *session, int calls, FILE *out)
{
    Table kernels = {0}, lines = {0};
    double total = 0;
    for (const ProfileSite *site = charged_sites; site != &end_of_sites; site = site->next) {
        add_site(session, site, calls, &kernels, &lines);
        total += (double)site->nanoseconds * 1e-6 / calls;
    }
    if (!kernels.count || !lines.count) {
        fputs("profile: no compiled code ran\n", out);
        return;
    }
    qsort(kernels.rows, kernels.count, sizeof(Row), slower_first);
    qsort(lines.rows, lines.count, sizeof(Row), slower_first);
    fprintf(out, "profile: %.4f ms a call, over %d call%s\n\n", total, calls,
            calls == 1 ? "" : "s");
    write_kernels(&kernels, total, out);
    fputc('\n', out);
    write_lines(&lines, total, out);
}
