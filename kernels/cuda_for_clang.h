// The part of CUDA that our kernels use, declared for clang without the toolkit's headers.
#pragma once
#include <__clang_cuda_builtin_vars.h>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __noinline__ __attribute__((noinline))
#define INLINE static __device__ inline __attribute__((always_inline))

typedef __SIZE_TYPE__ size_t;
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
struct alignas(16) uint4 { unsigned x, y, z, w; };

extern "C" {
__device__ int printf(const char *, ...);
__device__ int vprintf(const char *, const char *);
__device__ void *malloc(size_t);
__device__ void free(void *);
}

// These come from libdevice.
#define UNARY(T, name) \
    extern "C" __device__ T __nv_##name(T); \
    INLINE T name(T x) { return __nv_##name(x); }
#define BINARY(T, name) \
    extern "C" __device__ T __nv_##name(T, T); \
    INLINE T name(T x, T y) { return __nv_##name(x, y); }
UNARY(float, sinf) UNARY(float, expf) UNARY(float, logf) UNARY(float, tanhf)
UNARY(float, erff) UNARY(float, sqrtf) UNARY(float, rsqrtf)
BINARY(float, powf) BINARY(float, atan2f) BINARY(float, fmaxf)
UNARY(double, sin) UNARY(double, exp) UNARY(double, log) UNARY(double, sqrt)
BINARY(double, atan2)

INLINE float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
INLINE float __fmul_rn(float a, float b) { return __nvvm_mul_rn_f(a, b); }
INLINE float __fdiv_rn(float a, float b) { return __nvvm_div_rn_f(a, b); }
INLINE float __fsqrt_rn(float a) { return __nvvm_sqrt_rn_f(a); }
INLINE int min(int a, int b) { return a < b ? a : b; }
INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
INLINE int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
INLINE void __threadfence() { __nvvm_membar_gl(); }
INLINE int __syncthreads_count(int x) { return __nvvm_bar0_popc(x); }
INLINE unsigned __ballot_sync(unsigned mask, int x) { return __nvvm_vote_ballot_sync(mask, x); }
INLINE unsigned __match_any_sync(unsigned mask, unsigned x) { return __nvvm_match_any_sync_i32(mask, x); }
INLINE int __shfl_up_sync(unsigned mask, int x, int by) { return __nvvm_shfl_sync_up_i32(mask, x, by, 0); }
INLINE float __shfl_xor_sync(unsigned mask, float x, int by) { return __nvvm_shfl_sync_bfly_f32(mask, x, by, 31); }
INLINE int atomicAdd(int *p, int x) { return __nvvm_atom_add_gen_i(p, x); }
INLINE float atomicAdd(float *p, float x) { return __nvvm_atom_add_gen_f(p, x); }
INLINE int atomicMin(int *p, int x) { return __nvvm_atom_min_gen_i(p, x); }
INLINE int atomicExch(int *p, int x) { return __nvvm_atom_xchg_gen_i(p, x); }
INLINE int atomicCAS(int *p, int old, int x) { return __nvvm_atom_cas_gen_i(p, old, x); }
