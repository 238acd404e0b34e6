/* What the files of the schedule for processors share. */
#pragma once

#include "schedule/schedule.h"

typedef struct {
    Context *cx;
    const Processor *processor;
    bool optimize;
    LoopFunction *halvings; /* made on first use by threads.c */
} Scheduler;

/* What is around a statement. */
typedef struct {
    int loops;
    bool on_threads, on_lanes;
} Nesting;

/* ---- cpu.c ---- */

/* Schedules what is inside a loop, and appends it to be run by one thread. */
void append_serial(Scheduler *s, const LoopBuilder *b, Stmt *stmt, Nesting nesting);
/* Lanes for a loop over elements that is not worth much code. It takes a Scheduler, and NULL. */
void give_plain_lanes(void *scheduler, Stmt *loop);
void fill_with_identity(Scheduler *s, const LoopBuilder *b, const Reduction *reduction);

/* Whether its body is plain enough to be worth a second version. */
bool loop_is_short_innermost(const Stmt *loop, int longest);

/* ---- threads.c ---- */

/* Appends a loop in chunks for the threads, if it may have enough work; otherwise returns false. */
bool append_threaded(Scheduler *s, const LoopBuilder *b, Stmt *stmt, Nesting nesting);

/* ---- overlap.c ---- */

/* Appends a loop that is not independent with lanes, if it can have them; otherwise returns false.
 */
bool append_overlapping(Scheduler *s, const LoopBuilder *b, Stmt *stmt);

/* ---- rows.c: loops over rows, whose inner loops have the lanes ---- */

/* A copy with the lanes across the rows, which takes most of them if they turn out to be short. The
 * loop is left with the rest. NULL if that is of no use. */
Stmt *split_off_short_rows(const LoopBuilder *b, Stmt *rows);
/* The loop, or one that replaces it and goes through memory in a better order. */
Stmt *reorder_rows(const LoopBuilder *b, Stmt *rows);
