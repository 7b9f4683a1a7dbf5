#!/usr/bin/env bats
# --check on the CPU device. Most tests take a correct kernel, and then break it.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load kernels

SLOTS='.shared .align 16 .b32 slots[64];'

# exchange DISTANCE BETWEEN: each thread writes its slot, and reads that of thread %t xor DISTANCE.
exchange() {
    kernel "$SLOTS" <<<"mov.u32 %r1, slots; mad.lo.u32 %r2, %t, 4, %r1; xor.b32 %r3, %t, $1;
        mad.lo.u32 %r3, %r3, 4, %r1; and.b32 %r5, %t, 16; shl.b32 %r6, 0xFFFF, %r5; shr.u32 %r7, %t, 5;
        st.shared.u32 [%r2], %t; $2 ld.shared.u32 %r4, [%r3];"
}

is_clean() {
    launch 0 "${1:-1}" "${2:-64}" --check
}

has_race() {
    launch 3 "${1:-1}" "${2:-64}" --check
    stderr_has 'race in' 'conflicts with an earlier'
}

@test "a bad access is suppressed, and reported once for its instruction with a count" {
    kernel <<<'mov.u32 %r1, 7; ld.u32 %r1, [%own+8]; st.u32 [%own+-4], %r1;'
    OUT_IS='i32[64]: 7' launch 3 1 64 --check --json
    json_holds '[.faults[] | select(.kind == "out-of-bounds") | [.element, .count]] | sort == [["out[-1]", 1], ["out[64]", 2]]'
}

@test "each barrier orders the threads that it joins, and no others" {
    exchange 32 'bar.sync 0;'; is_clean
    exchange 32 'bar.sync 3, 64;'; is_clean
    exchange 32 'bar.warp.sync -1;'; has_race
    exchange 32 'bar.sync %r7, 32;'; has_race
    exchange 16 'bar.sync %r7, 32;'; is_clean
    exchange 16 'bar.warp.sync -1;'; is_clean
    exchange 16 'bar.warp.sync %r6;'; has_race
    exchange 8 'bar.warp.sync %r6;'; is_clean
    exchange 1 ''; has_race
    exchange 0 ''; is_clean 3
}

@test "a thread that only arrives is not ordered after the others" {
    exchange 32 'setp.eq.u32 %p1, %r7, 0; @%p1 bar.sync 1, 64; @!%p1 bar.arrive 1, 64;'
    has_race
    stderr_has 'thread (32,0,0), 32 times' 'nor a barrier at which the earlier thread arrives'
}

@test "a write after another thread's read needs a barrier too" {
    exchange 32 'bar.sync 0; ld.shared.u32 %r4, [%r3]; bar.sync 0; st.shared.u32 [%r2], 99; ret;'; is_clean
    exchange 32 'bar.sync 0; ld.shared.u32 %r4, [%r3]; st.shared.u32 [%r2], 99; ret;'; has_race
    stderr_has 'ld.shared.u32 %r4, [%r3]' 'st.shared.u32 [%r2], 99'
}

@test "races are found to the byte, and in vectors" {
    kernel <<<'cvt.u64.u32 %d1, %t; add.u64 %d1, %d1, %out; st.u8 [%d1], 1; ld.u8 %r1, [%d1];'; is_clean
    kernel <<<'mad.wide.u32 %d1, %t, 16, %out; st.v4.u32 [%d1], {1, 1, 1, 1}; ld.u8 %r1, [%d1+31];'
    OUT_IS='i32[260]' has_race
    kernel <<<'mad.wide.u32 %d1, %t, 8, %out; st.u32 [%d1+12], 1; ld.u64 %d2, [%d1];'
    OUT_IS='i32[260]' has_race
}

@test "volatile and atomic accesses do not race, nor stores of one value" {
    exchange 1 ''; sed -i 's/\.shared\.u32/.volatile.shared.u32/g' k.ptx; is_clean
    kernel <<<'st.u32 [%out], 5; ld.u32 %r1, [%out];'; is_clean 4
    kernel <<<'red.add.u32 [%out], 1;'; is_clean 4
    kernel <<<'ld.u32 %r1, [%out]; atom.cas.b32 %r2, [%out], %r1, %t;'; is_clean 4
    kernel <<<'ld.u32 %r1, [%out]; atom.max.u32 %r2, [%out], %t;'; is_clean 4
    kernel <<<'atom.add.u32 %r2, [%out], 1; ld.u32 %r1, [%out];'; has_race
    stderr_has 'earlier atomic'
}

@test "a counter must be cleared before any thread adds to it, not just the one that cleared it" {
    local clear='setp.eq.u32 %p1, %t, 0; mov.u32 %r1, %ctaid.x; setp.eq.and.u32 %p1, %r1, 0, %p1; @%p1 st.u32 [%out], 0;'
    kernel <<<"$clear red.add.u32 [%out], 1;"; has_race
    stderr_has 'earlier write by block (0,0,0) thread (0,0,0)'
    kernel <<<"$clear bar.sync 0; red.add.u32 [%out], 1;"; is_clean 1; has_race 2
    kernel <<<"$clear bar.sync 0; red.add.u32 [%out], 1; ld.u32 %r2, [%out];"; has_race
    kernel <<<'st.u32 [%own], 0; and.b32 %r1, %t, 31; mad.wide.u32 %d1, %r1, 4, %out; red.add.u32 [%d1], 1;'
    is_clean 1 32; has_race
}

@test "an atomic of block scope races with other blocks" {
    kernel <<<'red.cta.add.u32 [%out], 1;'; is_clean 1; has_race 2
    stderr_has 'atomicAdd_block'
}

@test "the first or last thread's own read does not hide the others' from its write" {
    local threads
    for threads in 32:0 32:31 64:63 40:39; do
        kernel <<<"ld.u32 %r1, [%out]; setp.eq.u32 %p1, %t, ${threads#*:}; @%p1 st.u32 [%out], 1;"
        has_race 1 "${threads%:*}"
    done
}

# last_ticket BLOCKS LATE: each block reads a word and then takes a ticket, and the last one writes the
# word. Block LATE reads it after its ticket.
last_ticket() {
    kernel <<<"mov.u32 %r3, %ctaid.x; setp.eq.u32 %p3, %r3, $2; @!%p3 ld.u32 %r1, [%out]; membar.gl;
        atom.add.u32 %r2, [%out+64], 1; @%p3 ld.u32 %r1, [%out]; setp.eq.u32 %p2, %r1, 9; @%p2 trap;
        setp.ne.u32 %p1, %r2, $(($1 - 1)); @%p1 ret; membar.gl; st.u32 [%out], 1;"
}

@test "one unordered reader among 40,000 ordered ones is found" {
    last_ticket 40000 -1
    launch 0 40000 1 --strict
    last_ticket 40000 39000
    PTXRUN_THREADS=1 has_race 40000 1
}

@test "more readers than are remembered give a warning, which --strict fails" {
    last_ticket 400000 -1
    PTXRUN_THREADS=1 TIMEOUT=120 launch 1 400000 1 --strict
    stderr_has 'warning: thousands of warps'
}

@test "the first write of a word races with a read, even if it stores the bits that were there" {
    kernel <<<'setp.eq.u32 %p1, %t, 0; @%p1 st.u32 [%out], -1;
        setp.eq.u32 %p1, %t, 32; @%p1 ld.u32 %r1, [%out]; @%p1 st.u32 [%out+4], %r1;'
    OUT_IS='i32[64]: undef' has_race
    OUT_IS='i32[64]: -1' is_clean
}

# lock FENCE: one thread of each warp adds to out[1] under a lock in out[0].
lock() {
    kernel <<<"and.b32 %r3, %t, 31; setp.ne.u32 %p1, %r3, 0; @%p1 ret;
        L: atom.cas.b32 %r1, [%out], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra L; $1
        ld.u32 %r2, [%out+4]; add.u32 %r2, %r2, 1; st.u32 [%out+4], %r2; $1 atom.exch.b32 %r1, [%out], 0;"
}

@test "a lock needs a fence that reaches the other thread" {
    lock 'membar.gl;'; AFTER=$'[expect out]\nequals = i == 1 ? 6000 : 0' PTXRUN_THREADS=4 is_clean 3000
    lock 'membar.cta;'; is_clean 1
    lock 'membar.cta;'; has_race 2
    lock ''; has_race 1
    stderr_has '__threadfence()'
}

@test "a fence alone orders nothing" {
    exchange 32 'membar.gl;'; has_race
}

@test "one launch does not race with the next" {
    kernel <<<'st.u32 [%own], %t;'
    AFTER=$'[set]\nout = 9\n[launch]\ngrid = 1\nblock = 8, 1\nparams = &out[1]' is_clean
}

# unwritten USE: threads 0 to 39 write their slots, and every thread reads its own into %r4.
unwritten() {
    kernel "$SLOTS" <<<"mov.u32 %r1, slots; mad.lo.u32 %r2, %t, 4, %r1; setp.lt.u32 %p1, %t, 40;
        @%p1 st.shared.u32 [%r2], 1; ld.shared.u32 %r4, [%r2];
        $1"
}

@test "unwritten memory may be read, as long as the value is dropped" {
    local use
    for use in '' 'add.u32 %r4, %r4, 1; @%p1 st.u32 [%own], %r4;' 'selp.u32 %r4, %r4, 0, %p1; st.u32 [%own], %r4;' \
        '.local .b32 cell; st.local.u32 [cell], %r4;' '@!%p1 mov.u32 %r4, 0; st.u32 [%own], %r4;' \
        'shfl.sync.idx.b32 %r4, %r4, 0, 31, -1; st.u32 [%own], %r4;' \
        'setp.eq.u32 %p2, %r4, 0; and.pred %p2, %p2, %p1; @%p2 trap;'; do
        unwritten "$use"; is_clean
    done
}

@test "its read is reported once the value matters" {
    local use
    for use in 'mul.lo.u32 %r5, %r4, 3; st.u32 [%own], %r5;' 'setp.eq.u32 %p2, %r4, 5; @%p2 bra END; END: ret;' \
        'mad.wide.u32 %d1, %r4, 4, %out; ld.u32 %r5, [%d1];' 'red.add.u32 [%own], %r4;' \
        'selp.u32 %r4, 0, %r4, %p1; st.u32 [%own], %r4;' \
        'shfl.sync.bfly.b32 %r4, %r4, 31, 31, -1; @%p1 st.u32 [%own], %r4;'; do
        unwritten "$use"
        launch 3 1 64 --check
        stderr_has 'read of uninitialized memory' 'k.ptx:10: ld.shared.u32' 'line 11 uses the value'
    done
    unwritten '.local .b32 cell; st.local.u32 [cell], %r4; ld.local.u32 %r5, [cell]; st.u32 [%own], %r5;'
    launch 3 1 64 --check
    stderr_has 'thread (40,0,0), 24 times'
}

@test "each element of a vector is followed by itself" {
    local load='st.v2.u32 [%out], {1, 2}; st.u32 [%out+12], 4; ld.v4.u32 {%r1, %r2, %r3, %r4}, [%out];'
    kernel <<<"$load st.u32 [%out+16], %r4; st.v4.u32 [%out+32], {%r1, %r2, %r3, %r4};"
    OUT_IS='i32[64]: undef' is_clean 1 1
    kernel <<<"$load st.u32 [%out+16], %r3;"
    OUT_IS='i32[64]: undef' launch 3 1 1 --check
    stderr_has 'read of uninitialized memory' '4 bytes at out[2]'
}

@test "bytes that are copied into a buffer of wider elements are padding" {
    kernel "$SLOTS" <<<'ld.shared.v4.u8 {%h1, %h2, %h3, %h4}, [slots]; st.v4.u8 [%own], {%h1, %h2, %h3, %h4};'
    is_clean
    OUT_IS='uchar4[64]' launch 3 1 64 --check
}

@test "the idle rows of a matrix get a warning, not a fault" {
    local load='mov.u32 %r1, slots; mad.lo.u32 %r2, %t, 16, %r1; setp.lt.u32 %p1, %t, ROWS;
        @%p1 st.shared.v4.u32 [%r2], {1, 2, 3, 4}; bar.sync 0; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r3}, [%r2];'
    kernel "$SLOTS" <<<"${load/ROWS/8}"; is_clean 1 32
    stderr_lacks 'warning'
    kernel "$SLOTS" <<<"${load/ROWS/6}"; is_clean 1 32
    stderr_has 'part of a matrix that nothing has written'
}

@test "the use of an unwritten value is placed in the source" {
    kernel "$SLOTS .file 1 \"k.cu\"" <<<'ld.shared.u32 %r1, [slots];
        .loc 1 7 0
        st.u32 [%own], %r1;'
    launch 3 1 1 --check
    stderr_has 'k.cu:7 (line 11 of the PTX) uses the value'
}

@test "an atomic reads, so its counter must have been written" {
    kernel "$SLOTS" <<<'red.shared.add.u32 [slots+8], 1;'
    launch 3 1 64 --check
    stderr_has 'read of uninitialized memory' 'slots[2]'
}

@test "an undef buffer stays unwritten from launch to launch, until something writes it" {
    kernel <<<'mov.u32 %r1, %ntid.x; setp.eq.u32 %p1, %r1, 32; @%p1 st.u32 [%own], 1; @!%p1 ld.u32 %r2, [%own];'
    local again=$'[launch]\ngrid = 1\nblock = 33\nparams = out'
    OUT_IS='i32[64]: undef' AFTER=$again launch 3 1 32 --check
    stderr_has 'thread (32,0,0)' 'out[32]'
    stderr_lacks 'times in all'
    OUT_IS='i32[64]: undef' AFTER=$'[set]\nout = 0\n'$again launch 0 1 32 --check
}

@test "wrong masks" {
    kernel <<<'setp.lt.u32 %p1, %t, 16; selp.b32 %r1, 0xFFFF, -1, %p1; vote.sync.any.pred %p2, %p1, %r1;'
    launch 3 1 32 --check
    stderr_has 'wrong mask' "lane 16 names lane 0 in its mask 0xffffffff, but that lane's mask is 0x0000ffff"
    kernel <<<'setp.lt.u32 %p1, %t, 16; @%p1 shfl.sync.idx.b32 %r1, %t, 20, 31, 0xFFFF;'
    launch 3 1 32 --check
    stderr_has 'reads from lane 20'
    kernel <<<'setp.lt.u32 %p1, %t, 16; @%p1 shfl.sync.down.b32 %r1, %t, 8, 31, 0xFFFF;'
    is_clean 1 32
}

@test "what a shuffle reads from outside its mask must be dropped" {
    local down='setp.lt.u32 %p1, %t, 16; @%p1 shfl.sync.down.b32 %r1, %t, 8, 31, 0xFFFF;'
    kernel <<<"$down setp.lt.u32 %p1, %t, 8; @%p1 st.u32 [%own], %r1;"; is_clean 1 32
    kernel <<<"$down @%p1 st.u32 [%own], %r1;"
    launch 3 1 32 --check
    stderr_has 'wrong mask' 'thread (8,0,0), 8 times' 'line 9 uses the value'
}

@test "lanes of a warp at different aligned barriers get a warning" {
    kernel <<<'setp.lt.u32 %p1, %t, 16; @%p1 bra LOW; bar.sync 0; ret;
        LOW: bar.sync 0;'
    is_clean
    stderr_has 'the same __syncthreads()' 0x0000ffff 0xffff0000
    sed -i 's/bar\.sync/barrier.sync/' k.ptx; is_clean
    stderr_lacks 'warning'
}

@test "a fault in a function lists the calls that led there" {
    kernel '.func inner() { .reg .b64 a; mov.b64 a, 0; st.global.u32 [a], 1; }
        .func outer() { call inner; }' <<<'call outer;'
    launch 3 1 1 --check
    stderr_has $'called from k.ptx:5\n    called from k.ptx:10'
}

@test "free takes only what malloc gave, and new memory is unwritten" {
    local heap='.extern .func (.param .b64 r) malloc(.param .b64 s); .extern .func free(.param .b64 p);'
    local get='{ .param .b64 s; .param .b64 r; st.param.b64 [s], 32; call (r), malloc, (s); ld.param.b64 %d1, [r]; }'
    kernel "$heap" <<<"$get add.u64 %d1, %d1, 8; { .param .b64 p; st.param.b64 [p], %d1; call free, (p); }"
    launch 3 1 1 --check
    stderr_has 'invalid free' 'not an address that malloc returned'
    kernel "$heap" <<<"$get ld.u32 %r1, [%d1+4]; st.u32 [%own], %r1;"
    launch 3 1 1 --check
    stderr_has 'read of uninitialized memory' 'heap_block[4]'
    kernel "$heap" <<<"${get/32/1000000000} st.u32 [%d1], 1;"
    launch 3 1 1 --check
    stderr_has 'through a null pointer' 'malloc has returned null'
}

@test "Triton's threads may store differing copies, but its warps not to a buffer" {
    kernel "$SLOTS" <<<'st.shared.u32 [slots], %t;'
    has_race
    echo '{"num_warps": 2}' >k.json
    is_clean
    kernel <<<'st.u32 [%out], %t;'
    is_clean 1 32
    has_race
    stderr_has 'tl.debug_barrier()'
}
