#!/usr/bin/env bats
# Sources that only nvcc takes.
# shellcheck disable=SC2016 # the shell must leave these alone

load helpers

setup() {
    common_setup
    need nvcc
    export TMPDIR=$BATS_TEST_TMPDIR/scratch
    mkdir "$TMPDIR"
}

# spec MODULE-LINES KERNEL...: writes k.ini, which launches one thread of each kernel on `out`.
spec() {
    printf '[module]\n%b\n[buffers]\nout = i32[1]\n' "$1" >k.ini
    printf '[launch]\nkernel = "%s"\ngrid = 1\nblock = 1\nparams = out\n' "${@:2}" >>k.ini
}

gives() {
    ptxrun_exits 0 k.ini --print out
    stdout_is "$1"
}

@test "a whole program is a module, its host code never runs, and its PTX is never stale" {
    mkdir system '$(>ran),`>ran`'
    echo 'constexpr int FROM_SYSTEM = 1000;' >system/installed.h
    echo '#define OWN 10000' >'$(>ran),`>ran`/own.h'
    cat >k.cu <<'CUDA'
#include <installed.h>
#include <stdio.h>
#include "own.h"
enum class Op { Add, Times };
static __global__ void first(int *out) { *out = 3; }
namespace {
template <Op op, int N> __global__ void step(int *out) { *out = op == Op::Add ? *out + N : *out * N; }
template <class T> __global__ void last(int *out) { *out += FROM_SYSTEM + OWN + sizeof(TEXT); }
template <class T> __global__ void last(float *out) {}
}
static FILE *early = fopen("ran", "w");
int main() { first<<<1, 1>>>(nullptr); return early != nullptr; }
CUDA
    export CPATH=$PWD/system
    spec 'file = k.cu\noptions = -I$(>ran),`>ran` \x27-DTEXT="`>ran`"\x27 -Xcompiler -o,ran' \
        first 'step<Op::Times, 7>' 'last<char>(int *)'
    gives $((3 * 7 + 1000 + 10000 + 7))
    stderr_has 'k.cu: note: nvcc ' ': compiled'
    stderr_lacks warning
    gives 11028
    stderr_has 'taken from the cache'
    sed -i s/1000/2000/ system/installed.h
    gives 12028
    [ ! -e ran ]
    [ -z "$(ls "$TMPDIR")" ]
}

@test "nvcc's errors name the source, and a macro that it redefines" {
    printf '#include <stdio.h>\n#define TILE 4\n__global__ void k(int *out) { *out = nothing; }\n' >k.cuh
    spec 'file = k.cuh' k
    ptxrun_exits 2 k.ini
    stderr_has "cannot compile 'k.cuh' with nvcc" '  k.cuh(3): error'
    spec 'file = k.cuh\ncompiler = nvcc\noptions = -DTILE=8' k
    ptxrun_exits 2 k.ini
    stderr_has 'k.cuh:2' 'redefines TILE'
}

@test "where one of the linked sources needs nvcc, all get it" {
    printf '#include <stdint.h>\n__device__ int twice(int64_t x) { return 2 * x; }\n' >twice.cu
    cat >k.cu <<'CUDA'
#include <stdint.h>
__device__ int twice(int64_t);
template <int N> __global__ void k(int *out) { *out = twice(N); }
int main() {}
CUDA
    spec 'file = twice.cu, k.cu' 'k<21>'
    gives 42
}

@test "the time limit stops nvcc, which leaves nothing behind" {
    mkfifo never.h
    echo '#include <never.h>' >k.cu
    spec 'file = k.cu\ncompiler = nvcc' k
    CPATH=$PWD ptxrun_exits 124 k.ini --timeout 0.5
    stderr_has "compiling 'k.cu' with nvcc"
    [ -z "$(ls "$TMPDIR")" ]
}
