/* Starts a built program. It is an object of its own because dslc links the rest of the runner. */
#include "runner/runner.h"

extern const dsl_module dsl_main_module;

int main(int argc, char **argv)
{
    return dsl_run(&dsl_main_module, argc, argv);
}
