// Calls an entry of softplus.dsl on device memory, in a stream of our own.
//
//     dslc build softplus.dsl --target cuda -o softplus.a
//     nvcc call.cu softplus.a -o call
#include "softplus.h"

#include <cstdio>

int main()
{
    const int n = 5;
    float values[n] = {-2, -1, 0, 1, 2}, *x, *slope;
    cudaStream_t stream;
    if (cudaStreamCreate(&stream) || cudaMalloc(&x, sizeof values) ||
        cudaMalloc(&slope, sizeof values)) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError()));
        return 1;
    }
    dsl_options options = {};
    options.stream = stream;
    dsl_context *context = dsl_context_new(&options);

    cudaMemcpyAsync(x, values, sizeof values, cudaMemcpyHostToDevice, stream);
    if (softplus_slope(context, n, x, 2, slope) != DSL_OK) {
        std::fprintf(stderr, "%s\n", dsl_error(context));
        return 1;
    }
    cudaMemcpyAsync(values, slope, sizeof values, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    for (float value : values)
        std::printf("%.4f\n", value);
    dsl_context_free(context);
}
