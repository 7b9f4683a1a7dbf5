#!/usr/bin/env bats
# `ptxrun inspect`, and modules of machine code.

load helpers
load modules

@test "inspect shows parameters, bounds, shared memory and who uses each symbol" {
    ptxrun_exits 0 inspect "$MODULES/with_ptx_zstd.fatbin"
    stdout_has 'fatbin with PTX ISA 9.0 for sm_90' 'kernel mix(char, double, float4, float*)' \
        '3      16    16  .b8[16]    float4' 'block: at most 128' '512 bytes static, no dynamic' \
        'cpu: can run it' $'symbol scale\n  __constant__, 4 bytes, .f32, no initialiser\n  read by mix' \
        'symbol state::calls' 'written by mix'
}

@test "inspect --json has the same facts" {
    ptxrun_exits 0 inspect --json "$MODULES/with_ptx_zstd.fatbin" mix
    json_holds '.status == "pass"' '.files[0] | .version == "9.0" and .target == "sm_90"' \
        '[.kernels[].name] == ["mix"]' '[.kernels[0].params[].offset] == [0, 8, 16, 32]' \
        '.kernels[0] | .bounds.max_block == [128, 1, 1] and .shared.static == 512' \
        '.kernels[0] | .cpu.runs and .gpu == null' \
        '.symbols[0] | .space == "const" and .size == 4 and .read_by == ["mix"]'
}

@test "an array that is indexed counts as read or written" {
    ptx k.ptx <<'PTX'
.global .u32 from[8], to[8], given[8];
.entry k(.param .u64 p) {
    .reg .u64 a, b; .reg .u32 v;
    mov.u64 a, from; add.u64 a, a, 4; ld.global.u32 v, [a];
    mov.u64 a, to; st.global.u32 [a], v;
    ld.param.u64 b, [p]; mov.u64 a, given; st.global.u64 [b], a;
}
PTX
    ptxrun_exits 0 inspect --json k.ptx
    json_holds '[.symbols[] | [.read_by, .written_by, .address_taken_by] | map(length)] ==
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]]'
}

@test "inspect lists unresolved externs, and says what the CPU device lacks" {
    ptx k.ptx <<'PTX'
.extern .func __nv_sinf();
.entry calls() { call __nv_sinf; }
.entry novel() { .reg .u64 a; multimem.st.u32 [a], 1; }
PTX
    sed -i 's/8\.0/8.1/; s/sm_80/sm_90/' k.ptx
    ptxrun_exits 0 inspect k.ptx
    stdout_has 'unresolved extern function __nv_sinf (of libdevice)' 'cannot run it: k.ptx:6:' 'multimem.st'
}

@test "a file that is no module is refused with the cure" {
    ptxrun_exits 2 inspect missing.ptx --json
    json_holds '.error.message | contains("missing.ptx")'
    ptxrun_exits 2 inspect "$PTXRUN"
    stderr_has 'not 64-bit GPU code'
    head -c 3000 "$MODULES/interface.cubin" >short.cubin
    ptxrun_exits 2 inspect short.cubin
    stderr_has 'damaged or cut short'
    ptxrun_exits 2 inspect "$ROOT/specs/saxpy.ini"
    stderr_has 'expected .version'
}

@test "PTX with a BOM, UTF-16, accents or a trailing NUL reads like any other" {
    { printf '\xef\xbb\xbf// caf\xc3\xa9\n' && cat "$ROOT/ptx/saxpy.ptx" && printf '\0'; } >marked.ptx
    iconv -f UTF-8 -t UTF-16 "$ROOT/ptx/saxpy.ptx" >wide.ptx
    for file in marked.ptx wide.ptx; do
        ptxrun_exits 0 inspect $file
        stdout_has 'kernel saxpy' 'cpu: can run it'
    done
}

# run_mix STATUS FILE
run_mix() {
    ptxrun_exits "$1" - <<SPEC
[module]
file = "$2"
[constants]
scale = f32(2)
[buffers]
out  = f32[128]: undef
last = i32[1]
[launch]
kernel = mix
grid   = 1
block  = 128
params = 1, 0.5, float4{0, 0, 0, 8}, out
[launch]
kernel = pick
grid   = 1
block  = 1
params = i32[2000]: i, &last
[expect out]
equals = 2*(127 - i) + 9.5
[expect last]
equals = 1999
SPEC
}

@test "the CPU device runs the PTX in a fatbin, and says that machine code needs a GPU" {
    run_mix 0 "$MODULES/with_ptx_zstd.fatbin"
    run_mix 4 "$MODULES/interface.cubin"
    stderr_has GPU
}

@test "GPU: cubins, fatbins and PTX with accents run" {
    need_gpu
    run_mix 0 "$MODULES/with_ptx_zstd.fatbin"
    { printf '// caf\xc3\xa9\n' && cat "$ROOT/ptx/saxpy.ptx"; } >accent.ptx
    "$PTXRUN" init accent.ptx >accent.ini
    ptxrun_exits 0 accent.ini
    "$PTXRUN" devices | grep -q '^gpu:0.*sm_90,' || skip 'the machine code is for sm_90'
    run_mix 0 "$MODULES/interface.cubin"
    run_mix 0 "$MODULES/cubin_lz4.fatbin"
}

@test "GPU: inspect adds registers, spills and occupancy" {
    need_gpu
    ptxrun_exits 0 inspect --json "$ROOT/ptx/saxpy.ptx"
    json_holds '.kernels[0].gpu | .registers > 0 and .spills == 0 and .occupancy == 1'
}

@test "a cubin has the same static shared memory whether or not it is relocatable" {
    need nvcc
    local flag
    echo '__global__ void k(int *y) { __shared__ int s[1000]; s[y[0]] = 1; y[0] = s[y[1]]; }' >k.cu
    for flag in -rdc=false -rdc=true; do
        nvcc -cubin -arch=sm_90 $flag k.cu -o k.cubin
        ptxrun_exits 0 inspect --json k.cubin
        json_holds '.kernels[0].shared.static == 4000'
    done
}
