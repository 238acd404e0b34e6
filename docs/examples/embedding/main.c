/* Calls model.dsl from C. */
#include "model.h"

#include <stdio.h>

int main(void)
{
    const double x[4][2] = {{1, -2}, {1, -1}, {1, 1}, {1, 2}}, y[4] = {0, 1, 0, 1};
    double w[2];
    dsl_context *context = dsl_context_new(NULL);
    if (!context)
        return 1;
    int status = model_fit(context, 4, 2, &x[0][0], y, 200, w);
    if (status == DSL_OK)
        printf("slope %.4f\n", w[1]);
    else
        fprintf(stderr, "%s\n", dsl_error(context));
    dsl_context_free(context);
    return status;
}
