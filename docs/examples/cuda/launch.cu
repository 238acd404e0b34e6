// Loads the PTX of softplus.dsl and launches its kernel, with no part of dslc's runtime.
//
//     dslc build softplus.dsl -o softplus.ptx
//     nvcc launch.cu -lcuda -o launch
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>

static void check(CUresult result)
{
    const char *text;
    if (result != CUDA_SUCCESS && cuGetErrorString(result, &text) == CUDA_SUCCESS)
        std::fprintf(stderr, "%s\n", text);
    if (result != CUDA_SUCCESS)
        std::exit(1);
}

int main()
{
    float values[] = {-2, -1, 0, 1, 2};
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr x, slope;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoad(&module, "softplus.ptx"));
    check(cuModuleGetFunction(&kernel, module, "slope_1_line5"));
    check(cuMemAlloc(&x, sizeof values));
    check(cuMemAlloc(&slope, sizeof values));
    check(cuMemcpyHtoD(x, values, sizeof values));

    // The comment above the kernel in the PTX gives its parameters and its shape.
    int64_t n = 5, strip = n < 4194304 ? 1024 : 4096, strips = (n + strip - 1) / strip;
    float sharpness = 2, reciprocal = 1 / sharpness;
    void *parameters[] = {&strips, &n, &strip, &x, &slope, &sharpness, &reciprocal};
    check(cuLaunchKernel(kernel, strips, 1, 1, 256, 1, 1, 0, nullptr, parameters, nullptr));

    check(cuMemcpyDtoH(values, slope, sizeof values));
    for (float value : values)
        std::printf("%.4f\n", value);
}
