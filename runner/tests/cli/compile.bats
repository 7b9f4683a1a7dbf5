#!/usr/bin/env bats
# .cu files, through NVRTC.
# shellcheck disable=SC2016 # ${var} is the spec's

load helpers
load modules
load standin

setup() {
    common_setup
    export PTXRUN_NVCC=absent
    [[ $BATS_TEST_DESCRIPTION == 'without NVRTC'* ]] || need_nvrtc
    cat >k.cu <<'CUDA'
#include "value.h"
__global__ void k(int *out) { *out = VALUE; }
CUDA
    printf '#ifndef VALUE\n#define VALUE 7\n#endif\n' >value.h
}

# spec MODULE-LINE [LAUNCH-LINE]: writes k.ini, which launches one thread on `out`.
spec() {
    printf '[module]\n%b\n[vars]\nv = 3\n[buffers]\nout = i32[1]\n' "$1" >k.ini
    printf '[launch]\n%s\ngrid = 1\nblock = 1\nparams = out\n' "${2-}" >>k.ini
}

# gives NUMBER [ARGUMENT...]
gives() {
    ptxrun_exits 0 k.ini --print out -v "${@:2}"
    stdout_is "$1"
}

@test "without NVRTC, a .cu file is unavailable and the message says what to do" {
    PTXRUN_NVRTC=$PWD/absent.so ptxrun_exits 4 inspect k.cu
    stderr_has 'needs NVRTC' 'absent.so' 'nvcc -ptx'
}

# The libraries that the last command loaded under LD_DEBUG=libs, whose names start with $1.
loaded() {
    # shellcheck disable=SC2154 # bats sets it
    sed -n "s|.*calling init: \(.*/$1.*\)|\1|p" <<<"$stderr"
}

@test "an NVRTC that is not on the library path is used with its own builtins" {
    spec 'file = k.cu'
    LD_DEBUG=libs gives 7
    mkdir -p kit/lib
    cp "$(loaded libnvrtc.so)" kit/lib/libnvrtc.so.99
    cp "$(loaded libnvrtc-builtins)" kit/lib
    sed -i s/7/8/ value.h
    CUDA_HOME=$PWD/kit PTXRUN_NVRTC='' LD_DEBUG=libs gives 8
    [[ $(loaded libnvrtc-builtins) == */kit/lib/* ]]
}

@test "a result is cached until the source, a header or an option changes" {
    spec 'file = k.cu'
    gives 7
    stderr_has ': compiled'
    gives 7
    stderr_has 'taken from the cache'
    sed -i s/7/8/ value.h
    gives 8
    sed -i 's/= VALUE/= -VALUE/' k.cu
    gives -8
    spec 'file = k.cu\noptions = -DVALUE=${v}'
    gives -3
    gives -4 -D v=4
}

@test "a header that comes to hide another is noticed" {
    mkdir first second
    mv value.h second
    spec 'file = k.cu\noptions = -Ifirst -I second'
    gives 7
    echo '#define VALUE 9' >first/value.h
    gives 9
}

@test "a header that a macro names is never stale" {
    sed -i 's/#include "value.h"/#define NAME "value.h"\n#include NAME/' k.cu
    spec 'file = k.cu'
    gives 7
    sed -i s/7/8/ value.h
    gives 8
}

@test "a header is never stale, however its #include is spelt" {
    spec 'file = k.cu'
    local directive number=10
    for directive in '#/**/include' '%:include' '#inc\\\nlude' '#include /* why */'; do
        printf '%b "value.h"\n__global__ void k(int *out) { *out = VALUE; }\n' "$directive" >k.cu
        for _ in first second; do
            echo "#define VALUE $((++number))" >value.h
            gives "$number"
        done
    done
}

@test "a link to a header is never stale" {
    echo '+ 1' >one.h
    echo '+ 2' >two.h
    printf '#define VALUE 0\n__device__ int more = 0\n#include "one.h"\n#include "two.h"\n' >value.h
    printf '#include "link.h"\n;\n' >>value.h
    sed -i 's/= VALUE/= more/' k.cu
    spec 'file = k.cu'
    ln -s one.h link.h
    gives 4
    ln -sf two.h link.h
    gives 5
}

@test "the user's own math.h is not hidden by the C library's" {
    printf '#include <math.h>\n#define VALUE 9\n' >math.h
    sed -i '1i #include "math.h"' k.cu
    spec 'file = k.cu'
    gives 9
    sed -i 's,"math.h","./math.h",' k.cu
    gives 9
    sed -i 's,"./math.h","math.h",' k.cu
    mkdir own
    echo '#define VALUE 11' >own/math.h
    rm math.h
    spec 'file = k.cu\noptions = -I/usr/include -Iown'
    gives 11
}

@test "a source and options written for nvcc compile without a warning" {
    cat >k.cu <<'CUDA'
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <array>
#include <tuple>
#include <type_traits>
#include <utility>
using namespace std;
struct Pair { char first; uint_least16_t second; };
constexpr int twice(int x) { return 2 * x; }
template <class T> static __global__ void k(int *out)
{
    constexpr float never = INFINITY;
    *out = is_signed_v<T> + abs(std::numeric_limits<T>::digits) + offsetof(Pair, second) +
           std::min(twice(2), 5) + std::isinf(never) + (char(-1) < 0) + int(__int128(1) << 100 >> 97);
}
static __global__ void unused() {}
CUDA
    spec 'file = k.cu\noptions = -g -O0 -std c++17 --ftz true -Xcompiler -fPIC --expt-relaxed-constexpr' \
        'kernel = "k<int64_t>(int *)"'
    gives $((1 + 63 + 2 + 4 + 1 + 1 + 8))
    stderr_lacks warning
}

@test "a damaged or unwritable cache only costs time, and processes share one" {
    unset PTXRUN_WARM # which would not need the cache
    spec 'file = k.cu'
    for i in 1 2 3 4; do "$PTXRUN" k.ini -q --print out >"$i.txt" & done
    wait
    [ "$(cat ./?.txt | tr -d '\n')" = 7777 ]
    truncate -s 100 "$XDG_CACHE_HOME"/ptxrun/nvrtc/*
    gives 7
    stderr_has ': compiled'
    XDG_CACHE_HOME=$PWD/k.cu gives 7
    stderr_has 'not cached'
}

@test "a macro that the source redefines is an error, even after #undef or under -w" {
    spec 'file = k.cu\noptions = -w -DVALUE=${v}'
    for lines in '\n#define VALUE 7' '#undef VALUE\n#define VALUE 7'; do
        printf '%b\n' "$lines" >value.h
        ptxrun_exits 2 k.ini
        stderr_has 'value.h:2' 'redefines VALUE' '#ifndef VALUE'
    done
}

@test "options that would do nothing are pointed out" {
    spec 'file = k.cu\noptions = -DENABLE_BF16'
    gives 7
    stderr_has 'warning: no source mentions ENABLE_BF16'
    spec 'file = k.cu\noptions = -DVALEU=3'
    ptxrun_exits 2 k.ini
    stderr_has 'no source mentions VALEU' 'write -DVALUE'
    spec 'file = k.cu\noptions = -DAMOUNT=${v}'
    ptxrun_exits 2 k.ini
    stderr_has 'every value of -DAMOUNT gives the same code'
    spec "file = \"$ROOT/ptx/saxpy.ptx\"\noptions = -DVALUE=3"
    ptxrun_exits 2 k.ini
    stderr_has 'would do nothing'
}

@test "the compiler's errors and warnings pass through, also from the cache" {
    spec 'file = k.cu'
    sed -i 's/{ /{ int idle; /' k.cu
    gives 7
    gives 7
    stderr_has 'k.cu(2): warning' idle
    echo 'int main() {}' >>k.cu
    ptxrun_exits 4 k.ini
    stderr_has 'k.cu(3): error' 'needs nvcc, but nvcc was not found' 'conda install'
    spec 'file = k.cu\ncompiler = nvrtc'
    ptxrun_exits 2 k.ini
    stderr_has 'remove `compiler = nvrtc`'
}

@test "without NVRTC too, options that could start a program or write a file are refused" {
    local option
    for option in '-ccbin ./cc' -ccbin=./cc '--options-file o' '-optf o' '-o x' -keep -time=x -MF=x \
        --create-pch=x -fplugin=x.so @o '-Xptxas -v,-o,x' '-Xcicc x' '-Xlinker x' --run \
        --fdevice-time-trace=x '-std=c++17|x' -arch=sm_90\&x '-D__X=`x`' -U\&x other.cu; do
        spec "file = k.cu\noptions = $option"
        PTXRUN_NVRTC=absent.so ptxrun_exits 2 k.ini
        stderr_has 'in `options`'
    done
}

# fake_nvrtc FOLDER STATUS OLDEST: a library whose calls all give STATUS, and compile nothing.
fake_nvrtc() {
    mkdir -p "$1/lib"
    {
        echo "int nvrtcVersion(int *major, int *minor) { *major = 99; *minor = 0; return $2; }"
        echo "int nvrtcGetNumSupportedArchs(int *count) { *count = 1; return $2; }"
        echo "int nvrtcGetSupportedArchs(int *archs) { *archs = $3; return $2; }"
        printf 'int nvrtc%s() { return 1; }\n' {Create,Destroy,Compile}Program AddNameExpression \
            Get{ProgramLog,PTX}{,Size} GetLoweredName
    } | "${CC:-cc}" -shared -fPIC -xc - -o "$1/lib/libnvrtc.so.99"
}

@test "a stub, and an NVRTC that is too new for the device, are passed over" {
    fake_nvrtc stub 11 50
    fake_nvrtc new 0 100
    spec 'file = k.cu'
    PTXRUN_NVRTC=$PWD/stub/lib/libnvrtc.so.99 ptxrun_exits 4 k.ini
    stderr_has 'only a stub'
    PTXRUN_NVRTC=$PWD/new/lib/libnvrtc.so.99 ptxrun_exits 4 k.ini
    stderr_has 'NVRTC 99.0 cannot compile for sm_90' 'nvidia-cuda-nvrtc-cu12'
    [ -n "${PTXRUN_NVRTC-}" ] || CUDA_HOME=$PWD/stub CUDA_PATH=$PWD/new gives 7
}

@test "compiling for the CPU device does not start the driver" {
    use_standin
    spec 'file = k.cu'
    LD_DEBUG=libs gives 7 --device cpu
    [ -z "$(loaded libcuda.so)" ]
}

@test "templates are instantiated, in whichever of the linked sources has them" {
    cat >k.cu <<'CUDA'
extern __constant__ int base;
__device__ int twice(int);
namespace ns {
template <class U, int N> __global__ void k(int *out) { *out = twice(N) + base + sizeof(U) * sizeof(T); }
}
CUDA
    echo '__constant__ int base = 100; __device__ int twice(int x) { return 2 * x; }' >other.cu
    spec 'file = other.cu, k.cu\noptions = -DT=short' 'kernel = "ns::k<size_t, ${v} + 1>"'
    gives 124
    spec 'file = k.cu, other.cu\noptions = -DT=short' 'kernel = "ns::k<flaot, 1>"'
    ptxrun_exits 2 k.ini
    stderr_has 'could not instantiate' '"flaot" is undefined'
}

@test "the toolkit's headers and the usual C ones are found" {
    cat >k.cu <<'CUDA'
#include <cassert>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <stdio.h>
#include <cooperative_groups.h>
#include <cuda/std/limits>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
__global__ void k(int32_t *out)
{
    uint64_t rank = cooperative_groups::this_thread_block().thread_rank();
    *out = rank + std::sqrt(float(__half(16.0f))) + (INFINITY > FLT_MAX) + int(M_PI) +
           (cuda::std::numeric_limits<int>::max() == INT_MAX) + isnan(NAN);
}
CUDA
    spec 'file = k.cu'
    gives 10
    stderr_lacks warning
    gives 10
    stderr_has 'taken from the cache'
}

@test "a source is compiled for the device, unless options name an architecture" {
    spec 'file = k.cu\noptions = -DVALUE=__CUDA_ARCH__'
    gives 900
    spec 'file = k.cu\noptions = -O3 -arch sm_80 -DVALUE=__CUDA_ARCH__'
    gives 800
}

@test "a fault is placed at its line of the source" {
    sed -i 's/\*out =/out[1] =/' k.cu
    spec 'file = k.cu'
    ptxrun_exits 3 k.ini
    stderr_has 'k.cu:2'
}

@test "GPU: linked sources with a template run, and inspect counts spills" {
    need_gpu
    echo '__device__ int f(int); template <int N> __global__ void k(int *out) { *out = f(N); }' >k.cu
    echo '__device__ int f(int x) { return x * x; }' >other.cu
    spec 'file = k.cu, other.cu' 'kernel = "k<${v}>"'
    gives 9
    cat >k.cu <<'CUDA'
__global__ void __launch_bounds__(1024, 1) k(volatile double *x)
{
    double held[64];
    _Pragma("unroll") for (int i = 0; i < 64; i++) held[i] = x[i];
    _Pragma("unroll") for (int i = 0; i < 64; i++) x[i] = held[63 - i];
}
CUDA
    # 128 words are live at once, and 1,024 threads can have 64 registers each.
    ptxrun_exits 0 inspect --json k.cu
    json_holds '.kernels[0].gpu | .registers <= 64 and .spills >= 256'
}
