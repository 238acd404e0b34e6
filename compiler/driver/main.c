/* The compiler recurses over programs, so it runs on a thread with a large stack. The first thread
 * only waits for an interrupt, which it can then clean up after with no signal handler's limits. */
#include "driver/commands.h"
#include "driver/scratch.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 30, SIGNAL_STACK_BYTES = 1 << 16, FIRST_HEAP_BYTES = 60 << 20 };

typedef struct {
    Strings words;
    sigset_t signal_mask; /* as dslc found it */
} Invocation;

static void report_crash(int number)
{
    static const char message[] =
        "dslc: internal error: the compiler crashed\n"
        "This is a bug in dslc. Please report it with the program that caused it.\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_BUG);
}

static void report_crashes(void)
{
    static char stack[SIGNAL_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (int i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i],
                  &(struct sigaction){.sa_handler = report_crash, .sa_flags = SA_ONSTACK}, NULL);
}

static void *compile(void *argument)
{
    const Invocation *invocation = argument;
    report_crashes();
    exit(commands_run(context_new(), invocation->words, &invocation->signal_mask));
}

/* One that is being ignored, as under nohup, stays so. */
static sigset_t interrupts(void)
{
    sigset_t set;
    sigemptyset(&set);
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        if (action.sa_handler != SIG_IGN)
            sigaddset(&set, signals[i]);
    }
    return set;
}

int main(int argc, char **argv)
{
    /* A thread's heap starts with this much, and then grows a page at a time. */
    mallopt(M_TOP_PAD, FIRST_HEAP_BYTES);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    atexit(scratch_clear);

    Invocation invocation = {.words = {(const char **)argv + 1, argc - 1, 0}};
    sigset_t awaited = interrupts();
    pthread_sigmask(SIG_BLOCK, &awaited, &invocation.signal_mask);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, compile, &invocation);
    if (error) {
        fprintf(stderr, "dslc: error: cannot start a thread with a stack of 1 GB: %s\n",
                strerror(error));
        return EXIT_FAULT;
    }

    int interrupt;
    sigwait(&awaited, &interrupt);
    scratch_abandon();
    pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
    raise(interrupt);
    _exit(EXIT_FAULT);
}
