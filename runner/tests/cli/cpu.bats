#!/usr/bin/env bats
# The CPU device on PTX that compilers seldom write, and on kernels that go wrong.
# shellcheck disable=SC2016,SC2034,SC2154 # PTX and the manual hold dollars and backquotes; kernels.bash reads variables; bats sets $stderr

load helpers
load kernels

PRINTF='.extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);'

# print_r1 FORMAT_VARIABLE: the PTX that prints %r1.
print_r1() {
    echo "{ .local .align 8 .b32 slot[2]; .param .b64 f; .param .b64 a; .param .b32 r;
        st.local.b32 [slot], %r1; st.local.b32 [slot+4], 0; cvta.local.u64 %d1, slot; cvta.global.u64 %d2, $1;
        st.param.b64 [f], %d2; st.param.b64 [a], %d1; call (r), vprintf, (f, a); }"
}

@test "the manual lists exactly the opcodes of the table" {
    sed -n 's/^X(\([A-Z0-9]*\).*/\L\1/p' "$ROOT"/runner/cpu/ops/*/opcodes.def | sort -u >table
    sed -n '/^| Family/,/^$/p' "$ROOT/docs/cpu-device.md" | cut -d'|' -f3 | grep -o '`[^`]*`' |
        tr -d '`' | sort >manual
    [ "$(wc -l <table)" -gt 100 ]
    diff table manual
}

@test "PTX of ISA 1.4 runs" {
    cat >k.ptx <<'EOF'
.version 1.4
.target sm_13
.const .s32 scale = 3;
.entry k (.param .u64 __cudaparm_k_out) {
    .reg .u16 rh<3>; .reg .u32 r<5>; .reg .u64 rd<4>;
    mov.u16 rh1, %ctaid.x; mov.u16 rh2, %ntid.x; mul.wide.u16 r1, rh1, rh2;
    cvt.u32.u16 r2, %tid.x; add.u32 r2, r2, r1;
    ld.const.s32 r3, [scale]; mul24.lo.s32 r4, r2, r3;
    ld.param.u64 rd1, [__cudaparm_k_out]; mul.wide.u32 rd2, r2, 4; add.u64 rd3, rd1, rd2;
    st.global.s32 [rd3+0], r4;
    exit;
$LDWend_k:
}
EOF
    AFTER=$'[expect out]\nequals = 3 * i' launch 0 2 32
}

@test "a register may index an array, by scalars even in one of vectors" {
    kernel '.const .u32 table[4] = {10, 20, 30, 40}; .shared .v2 .u32 pairs[65];' <<'EOF'
and.b32 %r1, %t, 1; ld.const.u32 %r2, table[%r1+2];
shl.b32 %r6, %t, 1; st.shared.v2.u32 pairs[%r6+2], {%r2, %t};
cvt.u64.u32 %d1, %r6; add.u64 %d1, %d1, 4; mov.u32 %r3, pairs[%d1+-2];
ld.shared.v2.u32 {%r4, %r5}, [%r3]; add.u32 %r4, %r4, %r5; st.global.u32 [%own], %r4;
EOF
    gives '30 + 10 * (i % 2) + i'
    ptxrun_exits 0 inspect k.ptx --json
    json_holds '.symbols[] | select(.name == "table") | .read_by == ["k"]'
}

@test "branch targets may be a range of labels" {
    kernel <<'EOF'
and.b32 %r1, %t, 3; all: .branchtargets first, L<3>; brx.idx %r1, all;
L2: add.u32 %r1, %r1, 100; L1: add.u32 %r1, %r1, 100; L0: add.u32 %r1, %r1, 100;
first: st.global.u32 [%own], %r1;
EOF
    gives '101 * (i % 4)'
}

@test "registers at module scope and unsized parameters are lacking, not invalid" {
    kernel '.reg .u32 outer;' <<<'mov.u32 outer, 1;'
    sed -i 's/8\.7/2.3/; s/sm_90a/sm_20/' k.ptx
    launch 4 1 1
    stderr_has 'a register at module scope'
    kernel '.func f(.param .align 4 .b8 rest[]) { .reg .u32 x; ld.param.u32 x, [rest+4]; }' \
        <<<'.param .align 4 .b8 some[8]; call f, (some);'
    launch 4 1 1
    stderr_has 'a parameter of no fixed size'
}

@test "shfl and vote without .sync take the lanes that are together" {
    kernel <<<'setp.ge.u32 %p1, %t, 20; @%p1 bra END;
        vote.ballot.b32 %r1, !%p1; shfl.idx.b32 %r2, %t, 3, 31; add.u32 %r1, %r1, %r2;
        st.u32 [%own], %r1; END: ret;'
    sed -i 's/^.version.*/.version 4.3/; s/sm_90a/sm_35/' k.ptx
    AFTER=$'[expect out]\nequals = i < 20 ? 0xFFFFF + 3 : 0' launch 0 1 64 --check
}

@test "vector registers, their lanes and sinks" {
    kernel <<<'.reg .v2 .b32 v, w; .reg .v4 .b32 place;
        mov.v2.b32 v, {%t, 100}; mov.v2.b32 w, {v.y, v.x}; mov.b64 %d1, w; mov.b64 {_, %r1}, %d1;
        mov.v4.u32 place, %ntid; add.u32 %r1, %r1, w.x; add.u32 %r1, %r1, place.x;
        st.u32 [%own], %r1;'
    gives 'i + 164'
}

@test "an instruction may overwrite its own guard and its own address" {
    kernel <<<'setp.lt.u32 %p1, %t, 40; setp.ne.u32 %p2, 0, 0;
        @%p1 setp.lt.u32 %p1|%p2, %t, 10; selp.u32 %r1, 1, 0, %p1; selp.u32 %r2, 2, 0, %p2;
        .local .align 8 .b64 cell[2]; mov.u64 %d1, cell; st.local.v2.u32 [cell], {%r1, %r2};
        ld.local.u64 %d1, [%d1]; mov.b64 {%r1, %r2}, %d1; add.u32 %r1, %r1, %r2; st.u32 [%own], %r1;'
    gives 'i < 10 ? 1 : i < 40 ? 2 : 0'
}

@test "a guarded write keeps the value of the last round" {
    kernel <<<'mov.u32 %r2, 0; mov.u32 %r3, 0;
        LOOP: setp.eq.u32 %p1, %r2, 0; @%p1 mov.u32 %r1, %t; add.u32 %r3, %r3, %r1;
        mul.lo.u32 %r4, %r3, 7; sub.u32 %r5, %r4, %r4; add.u32 %r2, %r2, %r5;
        add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, 3; @%p2 bra LOOP; st.u32 [%own], %r3;'
    gives '3 * i'
}

@test "a loop with two entries" {
    kernel <<<'mov.u32 %r1, 0; mov.u32 %r2, %t; and.b32 %r3, %t, 1; setp.eq.u32 %p1, %r3, 1; @%p1 bra B;
        A: add.u32 %r1, %r1, 100;
        B: add.u32 %r1, %r1, 1; sub.s32 %r2, %r2, 8; setp.gt.s32 %p2, %r2, 0; @%p2 bra A;
        st.u32 [%own], %r1;'
    gives '101 * max(cdiv(i, 8), 1) - 100 * (i % 2)'
}

@test "lanes meet again after a cold block that lies behind the ret, and after a continue" {
    kernel <<<'mov.u32 %r1, 0; mov.u32 %r2, 0;
        LOOP: activemask.b32 %r3; popc.b32 %r3, %r3; add.u32 %r1, %r1, %r3; add.u32 %r2, %r2, 1;
        setp.eq.u32 %p3, %r2, 4; @%p3 bra DONE;
        and.b32 %r4, %t, 3; setp.eq.u32 %p1, %r4, 0; @%p1 bra LOOP;
        setp.eq.u32 %p2, %r4, 1; @%p2 bra COLD;
        BACK: activemask.b32 %r3; popc.b32 %r3, %r3; add.u32 %r1, %r1, %r3; bra LOOP;
        DONE: st.u32 [%own], %r1; ret;
        COLD: add.u32 %r1, %r1, 1000; bra BACK;'
    AFTER=$'[expect out]\nequals = 128 + (i % 4 ? 72 : 0) + (i % 4 == 1 ? 3000 : 0)' launch 0 1 64
}

@test "parameters in registers, with recursion and a guarded call" {
    kernel '.func (.reg .u64 sum) triangle(.reg .u32 n) { .reg .pred done; .reg .u32 less; .reg .u64 wide;
        mov.u64 sum, 0; setp.eq.u32 done, n, 0; sub.u32 less, n, 1; @!done call (sum), triangle, (less);
        cvt.u64.u32 wide, n; @!done add.u64 sum, sum, wide; ret; }' \
        <<<'and.b32 %r1, %t, 15; call (%d1), triangle, (%r1); st.u32 [%own], %d1;'
    gives '(i % 16) * (i % 16 + 1) // 2'
}

@test "a barrier inside a function that is called from two places" {
    kernel '.shared .b32 slots[64]; .func meet() { barrier.sync 0; }' <<<'
        mov.u32 %r1, slots; mad.lo.u32 %r2, %t, 4, %r1; xor.b32 %r3, %t, 63; mad.lo.u32 %r3, %r3, 4, %r1;
        and.b32 %r4, %t, 1; setp.eq.u32 %p1, %r4, 1; st.shared.u32 [%r2], %t; @%p1 bra ODD;
        call meet; ld.shared.u32 %r5, [%r3]; st.u32 [%own], %r5; ret;
        ODD: call meet; ld.shared.u32 %r5, [%r3]; neg.s32 %r5, %r5; st.u32 [%own], %r5;'
    gives 'i % 2 ? i - 63 : 63 - i'
}

@test "initialisers hold addresses of variables and functions" {
    kernel '.func (.param .b32 r) seven() { st.param.b32 [r], 7; }
        .const .b32 table[3] = {10, 20, 30}; .global .b32 cell = 500;
        .global .u64 pointers[3] = {generic(table) + 8, cell, seven};' <<<'
        ld.global.u64 %d1, [pointers]; ld.u32 %r1, [%d1];
        ld.global.u64 %d2, [pointers+8]; ld.global.u32 %r2, [%d2];
        ld.global.u64 %d3, [pointers+16];
        { .param .b32 r; shape: .callprototype (.param .b32 _) _ (); call (r), %d3, (), shape; ld.param.b32 %r3, [r]; }
        add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, %r3; st.u32 [%own], %r1;'
    gives 537
}

@test "every pattern of addresses reads the right elements" {
    local size index
    for size in 8 16 32 64; do
        for index in 'i' '5' 'i // 16 * 40' 'xor(i, 16)' '63 - i' 'i * 3' 'i == 31 ? 0 : i' 'i == 17 ? 0 : 9'; do
            kernel ".global .align 8 .u$size table[200];" <<<"ld.u32 %r1, [%own]; mov.u64 %d1, table;
                mad.wide.u32 %d1, %r1, $((size / 8)), %d1; ld.global.u$size %d2, [%d1]; st.u32 [%own], %d2;"
            OUT_IS="i32[64]: $index" \
                AFTER=$'[expect out]\nequals = 255 - old(out[i])\n[constants]\ntable = u'"${size}[200]: 255 - i" \
                launch 0 1 64
        done
    done
}

@test "an access is out of bounds by one element, in any lane, with any pattern" {
    local index
    for index in 'i + 1' 'i - 1' '64' 'i < 48 ? 0 : 64' 'i == 37 ? 64 : i' 'i == 5 ? -1 : 0' 'i < 16 ? i : i + 2**30'; do
        kernel '.global .u32 table[64];' <<<'ld.s32 %r1, [%own]; mov.u64 %d1, table;
            mad.wide.s32 %d1, %r1, 4, %d1; ld.global.u32 %r2, [%d1];'
        OUT_IS="i32[64]: $index" launch 3 1 64
        stderr_has 'out-of-bounds read in k' 'table is u32[64]'
        sed -i 's/ld.global.u32 %r2, \[%d1\]/st.global.u32 [%d1], 1/' k.ptx
        OUT_IS="i32[64]: $index" launch 3 1 64
        stderr_has 'out-of-bounds write in k'
    done
}

@test "loads through one register are each checked, and follow its changes" {
    local loads='ld.u32 %r1, [%d1]; ld.u32 %r2, [%d1+8]; ld.u32 %r3, [%d1+-4]; add.u64 %d1, %d1, 4; ld.u32 %r4, [%d1+8];'
    local start='mov.u64 %d1, table; mad.wide.u32 %d1, %t, 4, %d1; add.u64 %d1, %d1, 4;'
    kernel ".global .u32 table[68] = {$(seq -s, 0 67)};" <<<"$start $loads
        mad.lo.u32 %r1, %r1, 100, %r2; mad.lo.u32 %r1, %r1, 100, %r3; mad.lo.u32 %r1, %r1, 100, %r4; st.u32 [%own], %r1;"
    gives '1010101 * i + 1030004'
    local last
    for last in '+-8|table[-1]' '+16|table[68]' '+2|misaligned'; do
        kernel '.global .u32 table[68];' <<<"$start ld.u32 %r1, [%d1]; ld.u32 %r2, [%d1+4]; ld.u32 %r3, [%d1${last%|*}];"
        launch 3 1 64
        stderr_has "${last#*|}"
    done
}

@test "a fault names the kernel, line, block, thread, buffer and element" {
    kernel <<<'mov.u32 %r1, %ctaid.x; mad.wide.u32 %d1, %r1, 100, %own;
        st.u32 [%d1], 1;'
    PTXRUN_THREADS=4 launch 3 100000 32
    stderr_has 'out-of-bounds write in k, block (2,0,0) thread (14,0,0)' \
        '4 bytes at out[64]; out is i32[64]' 'k.ptx:10: st.u32 [%d1], 1;'
    stderr_lacks 'block (3'
}

@test "no address reaches anything but the kernel's memory" {
    local access
    for access in 'ld.u32 %r1, [%d0]' 'mov.u64 %d1, -4; st.u32 [%d1], 0' 'st.shared.u32 [%r0], 0' \
        'ld.local.u32 %r1, [%own]' 'ld.const.u32 %r1, [%own]' 'ld.param.u32 %r1, [%own]' \
        'cvta.shared.u64 %d1, slot; ld.global.u32 %r1, [%d1]' 'cvta.const.u64 %d1, fixed; st.u32 [%d1], 0' \
        'mov.u64 %d1, k; ld.u32 %r1, [%d1]' 'atom.add.u32 %r1, [%own+-256], 1' \
        'cp.async.ca.shared.global [slot+4], [%own], 4; cp.async.wait_all'; do
        kernel '.shared .b32 slot; .const .b32 fixed = 1;' <<<"mov.u64 %d0, 0; mov.u32 %r0, 0; $access;"
        launch 3 1 32
        stderr_has out-of-bounds
    done
    kernel <<<'ld.u64 %d1, [%own];'
    launch 3 1 32
    stderr_has 'misaligned read in k, block (0,0,0) thread (1,0,0)'
}

@test "a jump to a bad target is a fault" {
    kernel <<<'places: .branchtargets A, B; brx.idx %t, places; A: ret; B: ret;'
    launch 3 1 32
    stderr_has 'thread (2,0,0)' 'the index is 2, and the table has 2 labels'
    kernel <<<'shape: .callprototype _ (); call %own, (), shape;'
    launch 3 1 32
    stderr_has 'is not a device function'
}

@test "barriers that can never complete are deadlocks" {
    local wait
    for wait in 'bar.sync 0, 96' '@%p1 bar.sync 0; @!%p1 bar.sync 1' '@%p1 bar.warp.sync -1; bar.sync 0' \
        '@%p1 shfl.sync.up.b32 %r1, %t, 1, 0, -1; @!%p1 vote.sync.any.pred %p2, %p1, -1' \
        'setp.eq.u32 %p2, %t, 0; @%p2 mbarrier.init.shared.b64 [gate], 65; bar.sync 0;
        mbarrier.arrive.shared.b64 %d1, [gate]; W: mbarrier.test_wait.shared.b64 %p2, [gate], %d1; @!%p2 bra W'; do
        kernel '.shared .b64 gate;' <<<"setp.lt.u32 %p1, %t, 7; $wait;"
        launch 3 1 64
        stderr_has 'deadlock in k'
    done
}

@test "endless kernels meet the timeout" {
    local loop
    for loop in 'L: bra L' 'L: bar.sync 0; bra L' 'L: ld.volatile.u32 %r1, [%out]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L' \
        'places: .branchtargets L; L: brx.idx 0, places'; do
        kernel <<<"$loop;"
        TIMEOUT=0.2 launch 124 1000 64
        stderr_has 'running k'
    done
    kernel <<<'ret;'
    TIMEOUT=0.2 launch 124 '2**31 - 1, 65535' 1 --no-check
}

@test "brkpt is a trap" {
    kernel <<<'mov.u32 %r1, 0; brkpt;'
    launch 3 1 1
    stderr_has 'trap in k'
}

@test "a fault ends the blocks that wait for the one that had it" {
    kernel <<<'mov.u32 %r1, %ctaid.x; setp.eq.u32 %p1, %r1, 9; @%p1 trap;
        L: ld.volatile.u32 %r1, [%out]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L;'
    launch 3 10 32
    stderr_has 'trap in k, block (9,0,0)'
}

@test "lanes that wait without seeming to still give way" {
    kernel <<<'setp.eq.u32 %p1, %t, 31; @!%p1 bra WAIT; bra SET;
        WAIT: ld.u32 %r1, [%out]; setp.eq.u32 %p2, %r1, 0; @%p2 bra WAIT;
        SET: st.u32 [%out], 1;'
    launch 0 1 32 --no-check
}

@test "endless recursion overflows the stack, and the spec can give it more" {
    kernel '.func down(.reg .u32 n) { .reg .pred p; .reg .u32 m; setp.ne.u32 p, n, 0; sub.u32 m, n, 1; @p call down, (m); }' \
        <<<'call down, (1000);'
    launch 3 1 32
    stderr_has 'stack overflow in k' '`stack` in [module]'
    MODULE='stack = 16KiB' launch 0 1 32
}

@test "malloc gives null once the heap is full, and free makes room" {
    kernel '.extern .func (.param .b64 r) malloc(.param .b64 s); .extern .func free(.param .b64 p);' <<<'
        mov.u32 %r2, 0;
        AGAIN: { .param .b64 s; .param .b64 r; st.param.b64 [s], 100000; call (r), malloc, (s); ld.param.b64 %d1, [r]; }
        setp.ne.u64 %p1, %d1, 0; @%p1 red.add.u32 [%out], 1; @%p1 st.u8 [%d1+99999], 1; bar.sync 0;
        { .param .b64 p; st.param.b64 [p], %d1; call free, (p); } bar.sync 0;
        add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, 3; @%p2 bra AGAIN;'
    MODULE='heap = 1MiB' AFTER=$'[expect out]\nequals = i == 0 ? 30 : 0' launch 0 1 64 --check
}

@test "printed text comes in the order of the blocks, on any number of cores" {
    kernel "$PRINTF .global .b8 format[] = {37, 100, 10, 0};" <<<"mov.u32 %r1, %ctaid.x;
        and.b32 %r2, %r1, 7; mul.lo.u32 %r2, %r2, 100; L: sub.s32 %r2, %r2, 1; setp.gt.s32 %p1, %r2, 0; @%p1 bra L;
        $(print_r1 format)"
    PTXRUN_THREADS=4 launch 0 3000 1
    [ "$output" = "$(seq 0 2999)" ]
}

@test "a conversion that a GPU lacks is a fault, and so is a format without an end" {
    kernel "$PRINTF .global .b8 format[] = {37, 122, 117, 0};" <<<"mov.u32 %r1, 5; $(print_r1 format)"
    launch 3 1 1
    stderr_has 'invalid printf' 'a GPU prints garbage here' '%llu'
    launch 0 1 1 --no-check
    stdout_is 5
    stderr_has 'warning: a GPU prints garbage here'
    sed -i 's/122, 117, 0/108, 117, 0/' k.ptx
    launch 0 1 1
    stdout_is 5
    sed -i 's/117, 0/117/' k.ptx
    launch 3 1 1
    stderr_has 'format[3]'
}

@test "atomics from all cores add up" {
    kernel <<<'and.b32 %r1, %t, 1; mad.wide.u32 %d1, %r1, 4, %out; red.add.u32 [%d1], 1;'
    AFTER=$'[expect out]\nequals = i < 2 ? 20000 * 32 : 0' PTXRUN_THREADS=4 launch 0 20000 64
}

@test "a volatile vector is never seen half written" {
    kernel <<<'mov.u32 %r1, %ctaid.x; setp.eq.u32 %p1, %r1, 0; mov.u64 %d1, 0;
        L: @%p1 st.volatile.v2.u64 [%out], {%d1, %d1}; ld.volatile.v2.u64 {%d2, %d3}, [%out];
        setp.ne.u64 %p2, %d2, %d3; @%p2 trap; add.u64 %d1, %d1, 1; setp.lt.u64 %p3, %d1, 300000; @%p3 bra L;'
    OUT_IS='u64[2]' PTXRUN_THREADS=2 launch 0 2 1
}

@test "unwritten registers and memory do not depend on the block before" {
    kernel '.shared .b32 slot;' <<<'.local .b32 cell; ld.shared.u32 %r1, [slot]; ld.local.u32 %r2, [cell];
        add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, %r3; red.add.u32 [%out], %r1;
        add.u32 %r3, %t, 1; st.shared.u32 [slot], 1; st.local.u32 [cell], 1;'
    AFTER=$'[expect out]\nequals = 0\nvacuous = true' launch 0 5 1 --no-check
}

@test "a copy that is not waited for has not arrived" {
    kernel '.shared .align 4 .b32 slot;' <<<'cp.async.ca.shared.global [slot], [%out], 4; cp.async.commit_group;
        cp.async.wait_group 1; ld.shared.u32 %r1, [slot]; st.u32 [%out+4], %r1;
        cp.async.wait_group 0; ld.shared.u32 %r1, [slot]; st.u32 [%out+8], %r1;'
    OUT_IS='i32[3]: 9' AFTER=$'[expect out]\nequals = [9, 0, 9]' launch 0 1 1 --no-check
}

@test "what the device lacks is named with its line, but only if the kernel can reach it" {
    local lacking
    for lacking in 'multimem.st.u32 [%out], 1' 'multimem.ld_reduce.add.u32 %r1, [%out]'; do
        kernel <<<"$lacking;"
        launch 4 1 1
        stderr_has "k.ptx:9: error: the CPU device does not support ${lacking%% *}; k needs a GPU"
        kernel '.func unused(.reg .b64 a) { multimem.st.u32 [a], 1; }' <<<"ret; $lacking;"
        launch 0 1 1
    done
    kernel <<<'mov.u32 %r1, %pm0;'
    launch 4 1 1
    stderr_has 'the special register %pm0'
}

@test "what ptxas takes but no thread could do is named at its line" {
    kernel <<<'ld.param.u32 %r1, [out+8];'
    launch 4 1 1
    stderr_has 'k.ptx:9:' 'outside out'
    kernel <<<'.local .b8 huge[600000];'
    launch 4 1 1
    stderr_has 'of local memory that a thread can have'
}

@test "launch limits are those of a GPU" {
    kernel '.shared .b8 tile[40000]; .extern .shared .b8 more[];' <<<'st.shared.u8 [tile], 0; st.shared.u8 [more], 0;'
    LAUNCH='shared = 1' launch 2 1 1025
    LAUNCH='shared = 180KiB' launch 0 1 1
    LAUNCH='shared = 200KiB' launch 2 1 1
    kernel <<<'ret;'
    LAUNCH='cooperative = true' launch 0 264 1024
    LAUNCH='cooperative = true' launch 4 265 1024
    stderr_has 'room for 264'
}

@test "bench counts instructions and bytes for each thread" {
    kernel '.shared .b64 slot;' <<<'setp.lt.u32 %p1, %t, 10; @%p1 st.shared.u64 [slot], 0; ld.u32 %r1, [%own];
        @!%p1 bra END; st.u16 [%own], 1; END: ret;'
    launch 0 3 64 --no-check
    ptxrun_exits 0 bench k.ini --samples 2 --json --no-check
    json_holds '.rows[0].counts == {instructions: (3 * (64 * 8 + 10)), global_bytes_read: (3 * 256),
        global_bytes_written: (3 * 20), shared_bytes_read: 0, shared_bytes_written: (3 * 80)}'
}

@test "a block that counts its attempts, or polls in an inner loop, can wait for a later one" {
    local last='mov.u32 %r1, %ctaid.x; setp.eq.u32 %p1, %r1, 3; @%p1 st.volatile.u32 [%out], 1;'
    kernel <<<"$last L: red.add.u32 [%out+4], 1; ld.volatile.u32 %r2, [%out]; setp.eq.u32 %p1, %r2, 0; @%p1 bra L;"
    PTXRUN_THREADS=1 launch 0 4 1
    kernel <<<"$last L: add.u64 %d1, %out, 12;
        EACH: sub.u64 %d1, %d1, 4; ld.volatile.u32 %r2, [%d1]; setp.ne.u64 %p1, %d1, %out; @%p1 bra EACH;
        setp.eq.u32 %p1, %r2, 0; @%p1 bra L;"
    PTXRUN_THREADS=1 launch 0 4 1
}

@test "a timeout names a thread that was still running" {
    kernel <<<'setp.ne.u32 %p1, %t, 37; @%p1 ret;
        L: bra L;'
    TIMEOUT=1 launch 124 1 64
    stderr_has 'thread (37,0,0) was still running' 'k.ptx:10: bra L;'
}

@test "a timeout or an interrupt keeps what each block has printed, and names the kernel" {
    kernel "$PRINTF .global .b8 format[] = {37, 100, 10, 0};" <<<"mov.u32 %r1, %ctaid.x; $(print_r1 format)
        setp.eq.u32 %p1, %r1, 2; L: @%p1 bra L;"
    TIMEOUT=0.3 launch 124 3 1
    stdout_is 0 1 2
    stderr_has 'running k'
    exits 130 timeout --preserve-status --signal INT 1 "$PTXRUN" k.ini
    stdout_is 0 1 2
    stderr_has 'running k' 'block (2,0,0) thread (0,0,0) was still running'
}

@test "a .local at module scope is each thread's own, in every function" {
    kernel '.local .align 4 .b32 cells[2];
        .func bump() { .reg .b32 x; ld.local.u32 x, [cells+4]; add.u32 x, x, 100; st.local.u32 [cells+4], x; }' \
        <<<'.local .b32 own; st.local.u32 [own], 7; st.local.u32 [cells+4], %t; call bump; call bump;
        cvta.local.u64 %d1, cells; ld.u32 %r1, [%d1+4]; ld.local.u32 %r2, [own]; add.u32 %r1, %r1, %r2;
        st.u32 [%own], %r1;'
    sed -i 's/^.version.*/.version 2.3/; s/sm_90a/sm_20/' k.ptx
    AFTER=$'[expect out]\nequals = i + 207' launch 0 2 64
}

@test "discard loses its 128 bytes, until they are written again" {
    local discard='setp.eq.u32 %p1, %t, 0; @%p1 discard.global.L2 [%out+128], 128; bar.sync 0;'
    kernel <<<"$discard setp.ge.u32 %p2, %t, 32; @%p2 st.u32 [%own], 5;"
    OUT_IS='i32[64]: 1' gives 'i < 32 ? 1 : 5'
    kernel <<<"$discard ld.u32 %r1, [%own]; setp.eq.u32 %p2, %r1, 3; @%p2 trap;"
    launch 3 1 64
    stderr_has 'out[32]'
    kernel <<<'discard.global.L2 [%out+64], 128;'
    launch 3 1 1
    stderr_has 'misaligned' 'multiple of 128'
    kernel <<<'discard.global.L2 [%out+256], 128;'
    launch 3 1 1
    stderr_has 'out-of-bounds write'
}

@test "loads and stores of 256 bits, whose sinks touch no memory" {
    local TARGET=sm_100 VERSION=8.8 OUT_IS='i32[64]: i' row='mad.wide.u32 %d1, %t, 32, %out;'
    kernel <<<"$row ld.global.v8.b32 {%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}, [%d1];
        st.global.L2::evict_last.v8.b32 [%d1], {%r7, %r6, %r5, %r4, %r3, %r2, %r1, %r0};"
    AFTER=$'[expect out]\nequals = xor(i, 7)' launch 0 1 8
    kernel <<<"$row ld.global.v4.b64 {%d2, _, %d3, _}, [%d1]; st.b64 [%d1], %d3; st.b64 [%d1+16], %d2;"
    AFTER=$'[expect out]\nequals = i % 4 < 2 ? xor(i, 4) : i' launch 0 1 8
    local elements
    for elements in '%d2, %d3, %d4, %d5' '%d2, _, %d4, %d5'; do
        kernel <<<"ld.global.v4.b64 {$elements}, [%out+16];"
        launch 3 1 1
        stderr_has 'misaligned read' '32 bytes at out[4]'
    done
}

@test "a pointer to a variable of a function that has returned is explained" {
    kernel '.func (.reg .b64 %r) leak() { .local .b32 cell; cvta.local.u64 %r, cell; }' \
        <<<'call (%d1), leak; ld.u32 %r1, [%d1];'
    launch 3 1 1
    stderr_has 'out-of-bounds read' 'ended when it returned'
}
