/* Contexts, the two ends of a call, and the record of its first fault. */
#include "core/context.h"
#include "core/format.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

dsl_context *dsl_context_new(const dsl_options *options)
{
    dsl_context *context = aligned_alloc(_Alignof(dsl_context), sizeof *context);
    if (!context)
        return NULL;
    *context = (dsl_context){.caller.context = context};
    if (options)
        context->options = *options;
    return context;
}

void dsl_context_free(dsl_context *context)
{
    if (!context)
        return;
    if (context->device)
        context->device->close(context->device);
    if (context->pool)
        dsl_pool_free(context->pool);
    dsl_workspace_release(&context->caller.space);
    free(context->error);
    free(context);
}

const char *dsl_error(const dsl_context *context)
{
    if (context->error)
        return context->error;
    return context->status ? "error: out of memory" : "";
}

dsl_worker *dsl_call_begin(dsl_context *context, const char *features)
{
    if (context->status) {
        free(context->error);
        context->error = NULL;
        context->status = DSL_OK;
    }
    if (features != context->checked_features) {
        if (dsl_check_features(&context->caller, features))
            return NULL;
        context->checked_features = features;
    }
    return &context->caller;
}

int dsl_call_end(dsl_context *context, int status)
{
    if (context->device)
        status = context->device->end_call(context->device, status);
    if (context->caller.space.is_used)
        dsl_workspace_reset(&context->caller.space, status == DSL_OK);
    if (context->pool_is_used) {
        dsl_pool_reset(context->pool, status == DSL_OK);
        context->pool_is_used = false;
    }
    return status;
}

static bool claim_fault(dsl_context *context, int status)
{
    int none = DSL_OK;
    return atomic_compare_exchange_strong(&context->status, &none, status);
}

int dsl_fail(dsl_worker *worker, int status, const char *format, ...)
{
    dsl_context *context = worker->context;
    if (!claim_fault(context, status))
        return status;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&context->error, format, arguments) < 0)
        context->error = NULL;
    va_end(arguments);
    return status;
}

int dsl_fault(dsl_worker *worker, int status, const char *location, const char *format,
              const dsl_array *arguments)
{
    char *text = dsl_format(format, arguments);
    dsl_fail(worker, status, "%s: error: %s", location, text ? text : format);
    free(text);
    return status;
}

void dsl_print(dsl_worker *worker, const char *format, const dsl_array *arguments)
{
    (void)worker;
    char *text = dsl_format(format, arguments);
    if (text)
        fputs(text, stderr);
    free(text);
}
