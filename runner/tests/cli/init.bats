#!/usr/bin/env bats
# `ptxrun init`
# shellcheck disable=SC2016 # a folder is named ${c}

load helpers
load modules

# first_spec ARGUMENT...: writes first.ini, leaves its text in $output, and runs it under --check.
first_spec() {
    "$PTXRUN" init "$@" >first.ini
    ptxrun_exits 0 first.ini --check
    stderr_lacks warning
    output=$(<first.ini)
}

@test "types and sizes come from how the PTX uses its parameters" {
    first_spec "$ROOT/ptx/saxpy.ptx"
    stdout_has 'in3 = f32[n]: rand()' 'guess: type' 'params = n, arg2, in3, out4' '[output]'
}

@test "element-wise kernels of every compiler run unedited" {
    for build in nvcc-O3 nvcc-G clang-O0 clang-O2 triton numba; do
        first_spec "$ROOT/ptx/corpus/$build/black_scholes.ptx"
        stdout_has '= f32[n]'
    done
}

@test "the first spec is valid for every example and every kernel of the corpus" {
    for file in "$ROOT"/ptx/corpus/{nvcc-O3,triton,numba}/*.ptx; do
        "$PTXRUN" init "$file" >first.ini
        exits 0 "$PTXRUN" first.ini --dry-run
    done
    for kernel in $("$PTXRUN" inspect --json "$ROOT/ptx/params.ptx" | jq -r '.kernels[].mangled'); do
        first_spec "$ROOT/ptx/params.ptx" "$kernel"
    done
}

@test "a pitch in bytes and a size that is divided are told from other integers" {
    need_nvrtc
    cat >k.cu <<'CUDA'
__global__ void pitched(float (*rows)[1], size_t pitch, int w, int h)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w && y < h)
        ((float *)((char *)rows + y * pitch))[x] *= 2;
}
__global__ void quads(float4 *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4)
        x[i].x = 1;
}
CUDA
    first_spec k.cu pitched
    stdout_has 'pitch = n * 4' 'params = .rows = rows, .pitch = pitch, .w = w, .h = h'
    echo '__global__ void other() {}' >'other (1).cu'
    first_spec k.cu 'other (1).cu' quads
    stdout_has 'params = .x = x, .n = n'
    ptxrun_exits 0 inspect k.cu 'other (1).cu'
}

@test "the block fits the kernel's shared tile" {
    first_spec "$ROOT/ptx/matmul.ptx" 'matmul<8>'
    stdout_has 'kernel = "matmul<8>"' 'block  = 8, 8' 'f32[n * n]'
}

@test "every constant that the kernel reads gets a value, and a pointer a buffer" {
    exits 0 "$PTXRUN" init "$ROOT/ptx/constants.ptx"
    stdout_has 'scale = 1.0' 'offset = 1' 'table_a = f64[16]' 'table_c = f64[16]'
    first_spec "$ROOT/ptx/device_pointer.ptx" through_symbol
    stdout_has 'points = &points_data'
}

@test "a source lends its names, and structs, vectors and shared memory are worked out" {
    need_nvrtc
    mkdir include specs
    echo '#define WIDTH 4' >include/width.h
    cat >k.cu <<'CUDA'
#include <cuda_fp16.h>
#include "width.h"
struct View { const double *data; char unused; int size; };
template <class T> __global__ void wide(const T *from, T *to, View view, __half bias, bool twice)
{
    extern __shared__ double staged[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= view.size)
        return;
    staged[threadIdx.x] = view.data[i];
    for (int k = 0; k < WIDTH; k++)
        to[WIDTH * i + k] = from[WIDTH * i + k] * (twice ? GAIN : 1) + float(bias);
}
CUDA
    "$PTXRUN" init k.cu 'wide<float>' --options '-I include -DGAIN=2' >specs/first.ini
    ptxrun_exits 0 specs/first.ini --check
    output=$(<specs/first.ini)
    stdout_has 'file = ../k.cu' '-I../include' 'from = f32[4 * n]' 'View = { ptr data, u8 unused, i32 size }' \
        'data = f64[n]' 'f16(bias)' 'sizeof(f64)'
}

@test "a pointer to pointers gets a buffer to point at" {
    ptx k.ptx <<'PTX'
.entry k(.param .u64 rows) {
    .reg .u64 a; .reg .f64 v;
    ld.param.u64 a, [rows]; ld.global.u64 a, [a]; ld.f64 v, [a];
}
PTX
    first_spec k.ptx
    stdout_has 'in1 = f64[n]' 'rows = ptr[n]: &in1'
}

@test "the path holds wherever the spec is run from, whatever the folder is called" {
    local folder='a "b" ${c} ; é'
    mkdir "$folder" elsewhere
    cp "$ROOT/ptx/saxpy.ptx" "$folder"
    "$PTXRUN" init "$folder/saxpy.ptx" | cat >elsewhere/piped.ini
    "$PTXRUN" init "$folder/saxpy.ptx" >elsewhere/saved.ini
    grep -q '^file = "\.\./a ' elsewhere/saved.ini
    ptxrun_exits 0 elsewhere/piped.ini
    ptxrun_exits 0 elsewhere/saved.ini
}

@test "machine code gets its types from the C++ signature" {
    "$PTXRUN" init "$MODULES/interface.cubin" mix >first.ini
    ptxrun_exits 0 first.ini --dry-run
    stdout_has 'float4{1.0, 1.0, 1.0, 1.0}'
}

@test "init lists the kernels where it cannot choose, and prints JSON on request" {
    ptxrun_exits 2 init "$ROOT/ptx/matmul.ptx"
    stderr_has 'matmul<16>(float const*' 'as in: ptxrun init'
    ptxrun_exits 0 init --json "$ROOT/ptx/saxpy.ptx"
    json_holds '.spec | contains("[launch]")'
}
