#!/usr/bin/env bats
# What the differential suite cannot show of the CPU device's arithmetic: its refusals, and fusing
# across whole functions.

load helpers

# kernel BODY [TARGET]: a spec whose one warp runs BODY, on line 9, and stores %f0 in out.
kernel() {
    cat >k.ptx <<END
.version 8.7
.target ${2:-sm_90}
.address_size 64
.visible .entry k(.param .u64 out)
{
.reg .pred %p; .reg .b16 %h; .reg .b32 %r<9>; .reg .f32 %f<9>; .reg .b64 %out, %x;
.shared .align 32 .b8 tile[512];
ld.param.u64 %out, [out]; mov.f32 %f1, 0f3F800800; mov.f32 %f2, 0f3F801000;
$1
st.global.f32 [%out], %f0;
ret;
}
.section .debug_info { }
END
    printf '%s\n' '[module]' 'file = k.ptx' '[buffers]' 'out = f32[1]' \
        '[launch]' 'grid = 1' 'block = 32' 'params = out' >k.ini
}

# With x = 1 + 2^-12, x*x - (1 + 2^-11) is 2^-24 when fused, and 0 when the product is rounded.
FUSED=5.9604645e-08

gives() {
    kernel "${@:2}"
    ptxrun_exits 0 k.ini --print out
    stdout_is "$1"
}

@test "a product is fused into its sum" {
    gives $FUSED 'mul.f32 %f3, %f1, %f1; sub.f32 %f0, %f3, %f2;'
}

@test "a product is not fused with a rounding mode, or in code built for debugging" {
    gives 0 'mul.rn.f32 %f3, %f1, %f1; sub.f32 %f0, %f3, %f2;'
    gives 0 'mul.f32 %f3, %f1, %f1; sub.f32 %f0, %f3, %f2;' 'sm_90, debug'
}

@test "a product that the next turn of a loop reads is kept" {
    gives 1.0004883 'mov.f32 %f3, %f1; mov.u32 %r1, 0; again: mov.f32 %f0, %f3;
        mul.f32 %f3, %f1, %f1; sub.f32 %f4, %f3, %f2;
        add.u32 %r1, %r1, 1; setp.lt.u32 %p, %r1, 2; @%p bra again;'
}

@test "a fused product keeps its factors when their registers are reused" {
    gives $FUSED 'mul.f32 %f3, %f1, %f1; mov.f32 %f1, 0f00000000; sub.f32 %f0, %f3, %f2;'
}

@test "forms that the device lacks are named, not approximated" {
    local statement
    while read -r statement; do
        kernel "$statement" sm_100a
        ptxrun_exits 4 k.ini
        stderr_has 'k.ptx:9' "${statement%% *}"
    done <<'END'
cvt.rs.f16x2.f32 %r0, %f1, %f2, %r1;
ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%r0,%r1}, [tile];
END
}

@test "faulty forms are refused with the cause" {
    local statement cause
    while IFS='|' read -r statement cause; do
        kernel "$statement"
        ptxrun_exits 2 k.ini
        stderr_has 'k.ptx:9' "$cause"
    done <<'END'
mul.s32 %r0, %r1, %r2;|needs .lo, .hi or .wide
add.s64 %x, %x, %r1;|must be .s64
vadd4.u32.u32.u32 %r0, %r1.b9, %r2, %r3;|must select bytes
ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0,%r1}, [tile];|vector of 4
mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f0,%f1}, {%r1,%r2}, {%r3}, {%f0,%f1};|vector of 4
END
}

@test "matrix loads are checked like any others" {
    kernel 'wmma.load.a.sync.aligned.row.m16n16k16.shared.bf16 {%r0,%r1,%r2,%r3}, [tile], 24;'
    ptxrun_exits 3 k.ini
    stderr_has out-of-bounds 'k.ptx:9'
    kernel 'ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [tile+8];'
    ptxrun_exits 3 k.ini
    stderr_has misaligned 'k.ptx:9'
}
