/* --profile. The code of a built program is cut into sites, each of which is a loop nest, a matrix
 * product, or what an entry does outside those. Only the calling thread is timed, so a threaded
 * loop counts once. Every field of a site is one 64-bit word. */
#pragma once

#include "runner/session.h"

/* The compiler's estimate of one line's part in a site's work. */
typedef struct {
    const char *file;
    int64_t line;
    int64_t is_backward; /* the code comes from transposing a derivative */
    int64_t weight;      /* relative to the site's other shares; positive */
} ProfileShare;

typedef struct ProfileSite {
    const char *name; /* "kernel 3"; the sites of one kernel share it */
    int64_t share_count;
    const ProfileShare *shares; /* by file and rising line */
    /* Zero until the site is charged. */
    int64_t nanoseconds, runs, bytes;
    struct ProfileSite *next;
} ProfileSite;

/* Generated code tests this before each call of runner_charge. */
extern bool runner_is_profiling;

/* Gives the site the time since the latest charge. If `bytes` is not negative, the site has just
 * finished a run that read and wrote that many. */
void runner_charge(ProfileSite *site, int64_t bytes);

/* Starts the clock for a call. Each charge first waits for the GPU of `context`, if it is given. */
void runner_profile_begin(dsl_context *context);
/* Writes the mean of the `calls` so far, by kernel and then by line. */
void runner_write_profile(Session *session, int calls, FILE *out);
