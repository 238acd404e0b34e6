/* Opens NVIDIA's driver at run time, so that a program starts, and explains itself, without one. */
#include "cuda/driver.h"

#include <dlfcn.h>

const char *dsl_open_cuda(dsl_gpu_driver *driver)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return "this program needs an NVIDIA GPU, but no driver (libcuda.so.1) is installed";
#define X(name, ending, ...)                                       \
    if (!(*(void **)&driver->name = dlsym(library, #name ending))) \
        return "the NVIDIA driver is too old: it has no " #name ending;
    DSL_GPU_DRIVER_FUNCTIONS(X)
#undef X
    return NULL;
}
