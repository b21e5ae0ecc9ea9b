// A device copy, cuBLAS and cuRAND, for src/matrices.rs and src/products.rs.
#include "peer.cuh"
#include <cublas_v2.h>
#include <curand.h>

// From, to, bytes.
PEER(copy_matrix) {
    return cudaMemcpyAsync(address<void>(arguments[1]), address<void>(arguments[0]), arguments[2],
                           cudaMemcpyDeviceToDevice, stream);
}

// A, B, C, and the rows, columns and depth of the product. cuBLAS goes by columns, so the factors swap. This compute type rules out TF32.
static int multiply(cudaStream_t stream, const uint64_t* arguments, cudaDataType type) {
    static cublasHandle_t handle;
    if (!handle) {
        if (int error = cublasCreate(&handle)) return error;
        if (int error = cublasSetStream(handle, stream)) return error;
    }
    const float one = 1, zero = 0;
    const int rows = arguments[3], columns = arguments[4], depth = arguments[5];
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, depth, &one,
                        address<void>(arguments[1]), type, columns, address<void>(arguments[0]), type, depth, &zero,
                        address<void>(arguments[2]), type, columns, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

PEER(matmul_f32) { return multiply(stream, arguments, CUDA_R_32F); }
PEER(matmul_f16) { return multiply(stream, arguments, CUDA_R_16F); }
PEER(matmul_bf16) { return multiply(stream, arguments, CUDA_R_16BF); }

static curandGenerator_t philox(cudaStream_t stream) {
    static curandGenerator_t generator;
    if (!generator && !curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10)) {
        curandSetStream(generator, stream);
    }
    return generator;
}

// Values, count.
PEER(fill_uniform) { return curandGenerateUniform(philox(stream), address<float>(arguments[0]), arguments[1]); }
PEER(fill_normal) { return curandGenerateNormal(philox(stream), address<float>(arguments[0]), arguments[1], 0, 1); }
