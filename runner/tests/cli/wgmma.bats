#!/usr/bin/env bats
# wgmma and setmaxnreg on the CPU device: whole kernels, and what goes wrong in them. The
# differential suite holds each form's bits.
# shellcheck disable=SC2034 # launch reads these variables

load helpers
load kernels

FENCE='wgmma.fence.sync.aligned;'
COMMIT='wgmma.commit_group.sync.aligned;'
WAIT='wgmma.wait_group.sync.aligned'
STORE='st.global.f32 [%own], %f0;'

# product [ACCUMULATORS [A [DESCRIPTOR OF B]]]: adds 16 to each accumulator.
product() {
    echo "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16
        {${1:-%f0, %f1, %f2, %f3}}, {${2:-%r0, %r1, %r1, %r1}}, ${3:-%d0}, 1, 1, 1, 0;"
}

# with_tile BODY: writes a kernel in which %d0 describes a B of 256 bytes. That B, %r0 and %r1 hold
# ones, and %f0 to %f7 are zero.
with_tile() {
    kernel '.shared .align 256 .b8 tile[256];' <<PTX
mov.b32 %r0, 0x3C003C00; mov.b32 %r1, %r0; $(printf 'mov.f32 %%f%d, 0.0; ' {0..7})
mov.u64 %d1, tile; mad.wide.u32 %d2, %t, 2, %d1; st.shared.b16 [%d2], 0x3C00;
and.b64 %d0, %d1, 0x3FFFF; shr.u64 %d0, %d0, 4; or.b64 %d0, %d0, 0x1000080000;
fence.proxy.async; bar.sync 0;
$1
PTX
}

# sums VALUE BODY: a warpgroup stores this value with no warning, on a GPU too where there is one.
sums() {
    local OUT_IS='f32[128]' AFTER=$'[expect out]\nequals = '$1
    with_tile "$2"
    launch 0 1 128
    stderr_lacks warning
    ! has_sm_90 || launch 0 1 128 --device gpu --no-check
}

# ends STATUS BODY TEXT...
ends() {
    with_tile "$2"
    OUT_IS='f32[128]' launch "$1" 1 "${THREADS:-128}"
    stderr_has "${@:3}"
}

@test "Triton's matmul in each type and its flash attention give the GPU's bits" {
    ptxrun_exits 0 test "$ROOT/specs/wgmma"
    stdout_has ' 0 failed, 0 skipped'
    stderr_lacks warning
}

@test "an accumulator may not be read before its wait" {
    sums 16 "$FENCE $(product) $COMMIT $WAIT 0; $STORE"
    ends 3 "$FENCE $(product) $COMMIT $STORE $WAIT 0;" \
        'accumulator read before its wgmma is done' '%f0 belongs to the wgmma of line' 'Wait first'
    ends 3 "$FENCE $(product) $COMMIT add.f32 %f9, %f3, %f3; $WAIT 0;" 'accumulator read' '%f3'
    ends 3 "$FENCE $(product) $COMMIT shfl.sync.bfly.b32 %f9, %f2, 1, 31, -1; $WAIT 0;" 'accumulator read'
    ends 3 "$FENCE $(product) $WAIT 0; $STORE" 'accumulator read' 'in no group yet'
    sums 16 "$FENCE $(product) $COMMIT setp.gt.u32 %p1, %t, 999; @%p1 $STORE $WAIT 0; $STORE"
}

@test "a wait covers only the groups that its count leaves out" {
    local both
    both="$FENCE $(product) $COMMIT $(product '%f4, %f5, %f6, %f7') $COMMIT"
    sums 16 "$both $WAIT 1; $STORE $WAIT 0;"
    ends 3 "$both $WAIT 2; $STORE $WAIT 0;" 'accumulator read'
    ends 3 "$both $WAIT 1; st.global.f32 [%own], %f4; $WAIT 0;" 'accumulator read' '%f4'
    both="$FENCE $(product) $COMMIT $(product) $COMMIT"
    sums 32 "$both $WAIT 0; $STORE"
    ends 3 "$both $WAIT 1; $STORE $WAIT 0;" 'accumulator read'
}

@test "a copy of an accumulator is no use of it, and must wait too" {
    sums 16 "$FENCE $(product) $COMMIT mov.f32 %f9, %f0; mov.f32 %f0, 1.0; $WAIT 0; st.global.f32 [%own], %f9;"
    ends 3 "$FENCE $(product) $COMMIT mov.f32 %f9, %f0; st.global.f32 [%own], %f9; $WAIT 0;" '%f9 belongs'
}

@test "neither an accumulator nor A may be written before the wait" {
    ends 3 "$FENCE $(product) $COMMIT mov.f32 %f1, 0.0; $WAIT 0;" 'accumulator written before its wgmma is done'
    ends 3 "$FENCE $(product) $COMMIT ld.shared.b32 %r1, [%d1]; $WAIT 0;" 'register written while a wgmma reads it'
    sums 16 "$FENCE $(product) $COMMIT add.u32 %r2, %r1, 1; $WAIT 0; ld.shared.b32 %r1, [%d1]; $STORE"
}

@test "a kernel of Triton's may work out its next A early" {
    local OUT_IS='f32[128]'
    with_tile "$FENCE $(product) $COMMIT add.u32 %r1, %r1, 0; $WAIT 0; $STORE"
    launch 3 1 128
    echo '{"name": "k", "num_warps": 4, "shared": 0}' >k.json
    launch 0 1 128
}

@test "the result of one wgmma is the A of another only after its wait" {
    local second
    second="mov.b32 %r2, %f0; $FENCE $(product '%f4, %f5, %f6, %f7' '%r2, %r1, %r1, %r1') $COMMIT $WAIT 0; $STORE"
    sums 16 "$FENCE $(product) $COMMIT $WAIT 0; $second"
    ends 3 "$FENCE $(product) $COMMIT $second" 'accumulator read' '%r2 belongs'
}

@test "a tile may not be refilled while a wgmma reads it" {
    local refill='st.shared.b16 [%d2], 0;'
    sums 16 "$FENCE $(product) $COMMIT $WAIT 0; bar.sync 0; $refill $STORE"
    ends 3 "$FENCE $(product) $COMMIT bar.sync 0; $refill $WAIT 0;" 'pending wgmma'
    ends 3 "$refill bar.sync 0; $FENCE $(product) $COMMIT $WAIT 0; $STORE" 'proxy fence'
}

@test "a wgmma without a fence gets a warning" {
    ends 0 "$(product) $COMMIT $WAIT 0; $STORE" warning wgmma.fence
}

@test "a descriptor must stay within shared memory, and be the same in all threads" {
    ends 3 "add.u64 %d0, %d0, 1; $FENCE $(product) $COMMIT $WAIT 0;" 'out-of-bounds' tile
    ends 3 "add.u64 %d0, %d0, 0x80000; $FENCE $(product) $COMMIT $WAIT 0;" 'out-of-bounds' tile
    ends 3 "setp.eq.u32 %p1, %t, 77; @%p1 xor.b64 %d0, %d0, 0x10000; $FENCE $(product) $COMMIT $WAIT 0;" \
        'descriptors differ' '(77,0,0)'
}

@test "a descriptor works without the ISA's mask on its address, as on a GPU" {
    local others
    others=$(printf '.shared .b32 v%d; st.shared.b32 [v%d], 0; ' {1..3}{,})
    sums 16 "$others .shared .align 256 .b8 late[256]; mov.u64 %d1, late; mad.wide.u32 %d2, %t, 2, %d1;
        st.shared.b16 [%d2], 0x3C00; fence.proxy.async; bar.sync 0; shr.u64 %d0, %d1, 4; or.b64 %d0, %d0, 0x1000080000;
        $FENCE $(product) $COMMIT $WAIT 0; $STORE"
}

@test "wgmma needs all four warps of a warpgroup" {
    THREADS=96 ends 3 "$FENCE" 'incomplete warpgroup'
    ends 3 "setp.lt.u32 %p1, %t, 64; @%p1 ret; $FENCE" deadlock 'rest of its warpgroup'
}

# trade GIVEN TAKEN: of three warpgroups with 168 registers a thread, one shrinks and two grow.
trade() {
    kernel <<<"setp.lt.u32 %p1, %t, 128; @%p1 bra giver;
        setmaxnreg.inc.sync.aligned.u32 $2; ret; giver: setmaxnreg.dec.sync.aligned.u32 $1;"
    sed -i 's/^\(.visible .entry.*\) {/\1 .maxntid 384 .minnctapersm 1 {/' k.ptx
    launch 0 1 384
}

@test "setmaxnreg may not ask for more than the block has" {
    trade 40 232
    stderr_lacks warning
    trade 40 240
    stderr_has warning '66560 registers' 'at most 64512'
}
