#!/usr/bin/env bats
# Values that differ from what the kernel takes them for, and their sound twins.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load modules
load typed

# by_code STATUS KERNEL PARAMS [LINE...]: with no source. From sm_100 on, loads have no type.
by_code() {
    local build
    for build in "${TYPED}_sm100.ptx" "$TYPED.ptx"; do
        typed_spec "$build" "${@:2}"
        ptxrun_exits "$1" spec.ini --dry-run
        stderr_lacks warning
    done
}

# by_types STATUS KERNEL PARAMS [LINE...]: with the compiler's description of the types.
by_types() {
    typed "$1" "${TYPED}_debug.ptx" "${@:2}"
}

@test "the code shows a buffer of the wrong type, and the message has the line to paste" {
    by_code 0 scale 'y, x, 2, 8' 'x = f32[8]: i'
    by_code 2 scale 'y, x, 2, 8' 'x = f64[8]: i + 1'
    stderr_has 'x holds f64, but scale reads it as f32' 'x = f32[8]: i + 1' 'ptr(x)'
    by_code 2 scale 'x, y, 2, 8' 'x = i32[8]'
    stderr_has 'writes it as f32'
    by_code 0 square 'y, x' 'x = f16[8]'
    by_code 2 square 'y, x' 'x = bf16[8]'
    stderr_has 'x = f16[8]'
}

@test "types are followed through shared memory, void pointers and tables of pointers" {
    by_code 0 add_pairs 'y, x' 'x = u32[8]'
    by_code 2 add_pairs 'y, x' 'x = i64[8]'
    by_code 2 add_pairs 'y, x' 'x = f32[8]'
    by_types 0 untyped 'y, x' 'x = f32[8]'
    by_types 2 untyped 'y, x' 'x = f64[8]'
    by_code 0 indirect 'y, rows' 'x = f32[8]' 'rows = ptr[]: [&y, &x]'
    by_code 2 indirect 'y, rows' 'x = f64[8]' 'rows = ptr[]: [&y, &x]'
}

@test "u8, ptr() and tricks with bits are no mismatch" {
    by_code 0 scale 'y, x, 2, 8' 'x = u8[32]'
    by_types 0 scale 'y, ptr(x), 2, 8' 'x = f64[8]'
    by_code 0 copy_wide 'z, x' 'x = f16[64]' 'z = f16[64]'
    by_code 0 largest 'y, x' 'x = f32[8]'
    by_code 0 either 'y, x' 'x = T[8]' '[types]' 'T = { i32 is_real, f32 real }'
    by_types 0 either 'y, x' 'x = T[8]' '[types]' 'T = { i32 is_real, i32 integer }'
}

@test "the source shows what the code does not" {
    by_code 0 largest 'y, x' 'x = f64[8]'
    copy_with_source
    typed 2 typed.ptx largest 'y, x' 'x = f64[8]'
    stderr_has 'parameter 2 of largest is float const*' 'x = f32[8]'
    typed 0 typed.ptx largest 'y, x' 'x = f32[8]'
}

@test "a source that has been edited since is not believed" {
    copy_with_source
    sed -i 's/void scale(float \*out, const float \*in/\nvoid scale(float *out, const int *in/' typed.cu
    typed 0 typed.ptx scale 'y, x, 2, 8' 'x = f32[8]'
}

@test "a number of the wrong kind or range is refused" {
    by_code 2 scale 'y, y, i32(2), 8'
    by_code 2 scale 'y, 64, 2, 8'
    stderr_has 'is a pointer'
    by_types 2 scale 'y, y, 2, 3000000000'
    stderr_has 'does not fit' 'i32(3000000000)'
    by_types 0 scale 'y, y, 2, i32(3000000000)'
}

@test "a struct by value must have the kernel's fields" {
    local fields
    for fields in 'i32 count, f32 slope' 'i32 slope, i32 count' 'f32 slope, f32 count'; do
        by_code 2 ramp 'y, Line{1, 2}' '[types]' "Line = { $fields }"
        by_types 2 ramp 'y, Line{1, 2}' '[types]' "Line = { $fields }"
        stderr_has 'Line = { f32 slope, i32 count }'
    done
    by_code 0 ramp 'y, L{1, 2}' '[types]' 'L = { f32 a, u32 b }'
    by_types 0 ramp 'y, L{1, 2}' '[types]' 'L = { f32 a, u32 b }'
    by_code 2 weigh 'Job{1, 2, &y}' '[types]' 'Job = { f64 weight, i32 count, ptr out }'
    by_code 2 weigh 'Job{1, 2, &x}' 'x = f64[8]' '[types]' 'Job = { i32 count, f64 weight, ptr out }'
    by_types 0 weigh 'Job{1, 0, 2, &y}' '[types]' 'Job = { i32 count, i32 gap, f64 weight, ptr out }'
}

@test "an array of structs or vectors must have the kernel's stride" {
    by_code 0 levels 'y, x' 'x = R[8]' '[types]' 'R = { i8 sensor, f32 level, i16 bias }'
    by_code 2 levels 'y, x' 'x = R[8]' '[types]' 'R = { i8 sensor, f32 level }'
    stderr_has 'every 12 bytes, and R has 8'
    by_code 2 volumes 'y, x' 'x = float4[8]'
    by_types 2 volumes 'y, x' 'x = float4[8]'
    stderr_has 'x = float3[8]'
    by_code 0 volumes 'y, x' 'x = float3[8]'
    by_types 0 volumes 'y, x' 'x = f32[8, 3]'
}

@test "a .cu module tells the layout of its structs" {
    need_nvrtc
    typed 2 "$ROOT/kernels/testing/typed.cu" levels 'y, x' 'x = R[8]' '[types]' \
        'R = { i8 sensor, f32 level, i32 bias }'
    stderr_has 'Reading = { i8 sensor, f32 level, i16 bias }'
}

@test "a constant must be set before it is read, and with the kernel's type" {
    by_code 2 look_up y
    stderr_has 'table = f32[4]: 0'
    by_code 0 look_up y '[constants]' 'table = f32[4]: 0'
    by_code 0 look_up y '[set]' 'table = f32[4]: 0'
    by_code 2 look_up y '[constants]' 'table = i32[4]: 1'
    stderr_has 'table = f32[4]: 1'
}

@test "an initialiser of 0, which PTX leaves out, is found in the source" {
    copy_with_source
    typed 0 typed.ptx read_zero y '[constants]' 'for_another_kernel = 1'
}

@test "a constant that no kernel reads cannot be set, but one for another kernel can" {
    by_code 2 scale 'y, y, 2, 8' '[constants]' 'unread = 1'
    stderr_has "no kernel of the module reads 'unread'"
    by_code 0 scale 'y, y, 2, 8' '[constants]' 'for_another_kernel = 1'
}

@test "a __device__ pointer may be set by the spec or by an earlier kernel" {
    by_code 2 follow y
    stderr_has 'source = &BUFFER'
    by_code 0 follow y '[constants]' 'source = &y'
    by_code 0 follow y '[launch]' 'kernel = point' 'threads = 1' 'block = 1' 'params = y'
}

@test "--print takes the sign of a symbol from the source" {
    copy_with_source
    typed_spec typed.ptx point y
    ptxrun_exits 0 spec.ini --no-check --print balance
    stdout_is -5
}

# triton STATUS N [TYPE]
triton() {
    printf '%s\n' '[module]' 'file = triton_double.ptx' '[buffers]' "x = ${3:-f16}[1024]: i + 1" \
        'y = f16[1024]' '[launch]' 'grid = 1' "params = x, y, $2" '[expect y]' \
        "equals = i < $2 ? 2*(i + 1) : 0" >spec.ini
    ptxrun_exits "$1" spec.ini
}

@test "Triton's promises and types hold with its IR, with its metadata, and with neither" {
    local extension
    cp "$ROOT"/ptx/testing/triton_double.* .
    for extension in none ttir json; do
        rm -f "triton_double.$extension"
        triton 0 1008
        triton 2 1001
        stderr_has 'is 1001, but Triton compiled it for multiples of' do_not_specialize
        triton 2 1008 f32
        stderr_has 'x = f16[1024]: i + 1'
        ptxrun_exits 0 init triton_double.ptx
        stdout_has ' = f16[n]: rand()'
        stdout_lacks f32
    done
}

@test "a size that only the run works out is held to Triton's promise too" {
    cp "$ROOT"/ptx/testing/triton_double.* .
    printf '%s\n' '[module]' 'file = triton_double.ptx' '[buffers]' 'x = f16[64]' 'y = f16[64]' \
        '[repeat round]' 'count = 2' '[launch]' 'grid = 1' 'params = x, y, 16 + round' '[end]' >spec.ini
    ptxrun_exits 2 spec.ini
    stderr_has "'n', is 17"
}

@test "sources as people write them: wrapped arrays, open arrays, pixels, char pointers and halves" {
    need_nvrtc
    cat >k.cu <<'END'
#include <cuda_fp16.h>
struct Matrix { float4 rows[3]; };
struct Counted { int count; float values[]; };
struct __attribute__((packed)) Tight { char tag; float value; };
struct Block { half scale; signed char q[2]; };
__constant__ Matrix view;
__device__ float *rows[2];
extern "C" {
__global__ void project(float *y) { y[threadIdx.x] = 2 * view.rows[threadIdx.x % 3].x; }
__global__ void weigh(float *y, const Counted *x) { y[threadIdx.x] = x->values[threadIdx.x] * x->count; }
__global__ void gray(unsigned char *y, const uchar4 *x) { y[threadIdx.x] = 0.3f * x[threadIdx.x].x; }
__global__ void strided(float *y, const char *x) { y[threadIdx.x] = 2 * *(float *)(x + 4 * threadIdx.x); }
__global__ void tight(float *y, const Tight *x) { y[threadIdx.x] = x[threadIdx.x].value; }
__global__ void pitched(char *y, int pitch, float v) { ((Block *)(y + pitch * threadIdx.x))->q[1] = v; }
__global__ void gather(float *y) { y[threadIdx.x] = 2 * rows[threadIdx.x & 1][threadIdx.x]; }
__global__ void fill(float *y, half value) { y[threadIdx.x] = value; }
}
template <int N> __global__ void repeat(float *y) {}
END
    typed 0 k.cu project y '[constants]' 'view = float4[3]: {1, 2, 3, 4}'
    typed 2 k.cu project y '[constants]' 'view = int4[3]: {1, 2, 3, 4}'
    typed 2 k.cu project y '[constants]' 'view = f32[9]: i'
    stderr_has 'Matrix = { float4 rows[3] }'
    typed 2 k.cu project y
    stderr_has 'Matrix = { float4 rows[3] }' 'view = Matrix[1]: 0'
    typed 0 k.cu project y '[types]' 'Matrix = { float4 rows[3] }' '[constants]' 'view = Matrix[1]: 0'
    typed 2 k.cu gather y
    stderr_has 'rows = ptr[2]: &BUFFER'
    typed 0 k.cu pitched 'x, 4, 1' 'x = T[8]' '[types]' 'T = { f16 scale, i8 q[2] }'
    local kernel
    for kernel in gather strided; do
        "$PTXRUN" init k.cu "$kernel" >draft.ini
        grep -q '= f32.*rand()' draft.ini
        ptxrun_exits 0 draft.ini -D n=256 --no-check
    done
    typed 0 k.cu tight 'y, x' 'x = T[8]' '[types]' 'T = { i8 tag, u8 value[4] }'
    typed 2 k.cu tight 'y, x' 'x = T[8]' '[types]' 'T = { i8 tag, f32 value }'
    stderr_has "the spec's has 8 bytes and the kernel's 5"
    typed 0 k.cu weigh 'y, x' 'x = T[1]' '[types]' 'T = { i32 count, f32 values[8] }'
    typed 2 k.cu weigh 'y, x' 'x = f64[9]'
    typed 0 k.cu gray 'z, x' 'x = uchar4[8]' 'z = u8[8]'
    typed 2 k.cu gray 'z, x' 'x = uchar3[16]' 'z = u8[8]'
    typed 2 k.cu gray 'y, x' 'x = uchar4[8]'
    typed 0 k.cu strided 'y, x' 'x = i8[32]'
    typed 2 k.cu strided 'y, x' 'x = f64[8]'
    typed 0 k.cu fill 'y, 1.5'
    ptxrun_exits 0 spec.ini --print y
    stdout_has 1.5
    typed 2 k.cu fill 'y, bf16(1.5)'
    typed 2 k.cu repeat y
    stderr_has "'repeat' is a template" 'template <int N> __global__ void repeat'
}

@test "packed fp4 may travel in integers, but is no float" {
    by_code 0 add_pairs 'y, x' 'x = e2m1[64]'
    by_types 0 add_pairs 'y, x' 'x = e2m1[64]'
    by_code 2 scale 'y, x, 2, 8' 'x = e2m1[64]'
    by_types 2 square 'y, x' 'x = e2m1[64]'
}

@test "a struct of another size is shown the source's layout" {
    by_types 2 ramp 'y, T{1, 2}' '[types]' 'T = { f64 slope, i32 count }'
    stderr_has 'Line = { f32 slope, i32 count }'
}
