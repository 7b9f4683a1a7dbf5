#!/usr/bin/env bats
# Clusters, mbarriers, bulk copies and tensor copies that go wrong on the CPU device. specs/hopper
# has the ones that go right.
# shellcheck disable=SC2016,SC2034,SC2154 # PTX holds dollars; kernels.bash reads variables; bats sets $stderr

load helpers
load kernels

SHARED='.shared .align 1024 .b8 tile[1024]; .shared .align 128 .b8 draft[128]; .shared .b64 bar;
    .global .align 128 .b8 map[128];'
INIT='mbarrier.init.shared.b64 [bar], 1; fence.proxy.async;'
WAIT='{ W: mbarrier.try_wait.parity.shared.b64 %p9, [bar], 0; @!%p9 bra W; }'
LOAD='cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes'
DRAIN='cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;'
MEET='barrier.cluster.arrive; barrier.cluster.wait;'
# %r1 is the block's rank; %r2 and %r3 are the other block's tile and mbarrier.
PAIR='mov.u32 %r1, %cluster_ctarank; setp.eq.u32 %p1, %r1, 0; xor.b32 %r4, %r1, 1;
    mapa.shared::cluster.u32 %r2, tile, %r4; mapa.shared::cluster.u32 %r3, bar, %r4;'

expect() { echo "mbarrier.arrive.expect_tx.shared.b64 _, [bar], $1;"; }

# ends STATUS BODY [TEXT...]: one thread in each of $BLOCKS blocks, a cluster, ends so and says so.
# With $ON_GPU_TOO, the status is also that of an sm_90, where there is one.
ends() {
    kernel "$SHARED" <<<"$2"
    local LAUNCH="cluster = ${BLOCKS:-1}"
    launch "$1" "${BLOCKS:-1}" 1
    stderr_has "${@:3}"
    [ "$#" -gt 2 ] || stderr_lacks 'warning'
    if [ -n "${ON_GPU_TOO-}" ] && has_sm_90; then
        launch "$1" "${BLOCKS:-1}" 1 --device gpu --no-check
    fi
}

# make_map [FIELD.TYPE=VALUE...]: PTX that makes %d1 a map of `out` as u32[4, 16], with a box of 2
# by 8, and then replaces those fields.
make_map() {
    local field name offset
    for offset in {0..112..16}; do echo "st.shared.v2.b64 [draft+$offset], {0, 0};"; done
    for field in global_address.b64=%out rank.b32=1 elemtype.b32=2 global_dim.b32=0,16 global_dim.b32=1,4 \
        global_stride.b64=0,64 box_dim.b32=0,8 box_dim.b32=1,2 "$@"; do
        name=${field%=*}
        echo "tensormap.replace.tile.${name%.*}.shared::cta.b1024.${name#*.} [draft], ${field#*=};"
    done
    for offset in {0..112..16}; do
        echo "ld.shared.v2.b64 {%d2, %d3}, [draft+$offset]; st.global.v2.b64 [map+$offset], {%d2, %d3};"
    done
    echo 'cvta.global.u64 %d1, map; fence.proxy.tensormap::generic.release.gpu;
        fence.proxy.tensormap::generic.acquire.gpu [%d1], 128;'
}

# load_box COORDINATES [BYTES [TILE]]
load_box() {
    local commas=${1//[^,]/}
    echo "$INIT $(expect "${2:-64}") cp.async.bulk.tensor.$((${#commas} + 1))d.shared::cluster.global.mbarrier::complete_tx::bytes
        [${3:-tile}], [%d1, {$1}], [bar]; $WAIT"
}

# store_box COORDINATES [REDUCTION]
store_box() {
    echo "$INIT $(expect 64) $LOAD [tile], [%out+192], 64, [bar]; $WAIT
        cp${2:+.reduce}.async.bulk.tensor.2d.global.shared::cta${2:+.$2}.bulk_group [%d1, {$1}], [tile]; $DRAIN"
}

@test "a wrong expect_tx count is named, with both numbers" {
    local two="$LOAD [tile], [%out], 64, [bar]; $LOAD [tile+64], [%out], 32, [bar];"
    ends 0 "$INIT $(expect 96) $two $WAIT"
    ends 0 "$INIT $two $(expect 96) $WAIT"
    ends 0 "$INIT $two mbarrier.expect_tx.shared.b64 [bar], 64; $(expect 32) $WAIT"
    ends 3 "$INIT $(expect 64) $two $WAIT" 'wrong expect_tx count' 'expects 64 bytes, but its copies so far bring 96'
    ends 3 "$INIT $(expect 24) $two $WAIT" 'expects 24 bytes'
    ends 3 "$INIT $two mbarrier.arrive.shared.b64 _, [bar]; $WAIT" 'expects 0 bytes'
    ends 3 "$INIT mbarrier.arrive.shared.b64 _, [bar]; $two $WAIT" 'wrong expect_tx count' 'expects 0 bytes'
    ends 3 "$INIT $(expect 128) $two $WAIT" 'deadlock by a wrong expect_tx count' 'expects 128 bytes, but its copies bring 96'
}

@test "an mbarrier is counted, initialised and waited for where it lies" {
    ends 3 "$WAIT" 'no mbarrier.init has set up this barrier'
    ends 3 "mbarrier.init.shared.b64 [bar], 2; $(expect 0) $WAIT" 'deadlock' 'lacks 1 of 2 arrivals'
    ON_GPU_TOO=1 ends 3 "$INIT mbarrier.arrive.shared.b64 _, [bar], 2; mbarrier.test_wait.parity.shared.b64 %p1, [bar], 0;
        @%p1 st.u32 [%out], 1;" 'too many arrivals'
    BLOCKS=2 ends 3 "$PAIR $INIT $MEET $LOAD [%r2], [%out], 16, [bar]; $MEET" 'map both addresses to the same block'
}

@test "an endless wait for an mbarrier is found however it is written, and a long one is not" {
    local start="setp.eq.u32 %p1, %t, 0; setp.lt.u32 %p2, %t, 64; mov.u32 %r1, 0;
        @%p1 mbarrier.init.shared.b64 [bar], 64; @%p1 st.shared.u32 [tile], 0; bar.sync 0;"
    local try='mbarrier.try_wait.parity.shared.b64 %p9, [bar], 0;' again='add.u32 %r1, %r1, 1; setp.lt.u32 %p3, %r1, 700000;' wait
    for wait in "W: $try $(printf 'add.u32 %%r1, %%r1, 1; %.0s' {1..400}) @!%p9 bra W;" \
        "@%p1 bra W; F: ld.volatile.shared.u32 %r1, [tile]; setp.eq.u32 %p3, %r1, 0; @%p3 bra F; ret; W: $try @!%p9 bra W;"; do
        kernel "$SHARED" <<<"$start $wait"
        launch 3 1 96 --no-check
        stderr_has 'deadlock' 'lacks 64 of 64 arrivals'
    done
    for wait in 'bar.sync 1, 64;' "$try st.u32 [%own], %r1;"; do
        kernel "$SHARED" <<<"$start @!%p2 bra W; L: $wait $again @%p3 bra L; mbarrier.arrive.shared.b64 _, [bar]; W: $try @!%p9 bra W;"
        launch 0 1 96 --no-check
    done
}

@test "a bulk copy is checked for bounds, alignment and size" {
    ends 0 "$INIT $(expect 256) $LOAD [tile+768], [%out], 256, [bar]; $WAIT"
    ends 3 "$INIT $(expect 256) $LOAD [tile+784], [%out], 256, [bar]; $WAIT" 'out-of-bounds write' 'tile'
    ends 3 "$INIT $(expect 256) $LOAD [tile], [%out+16], 256, [bar]; $WAIT" 'out-of-bounds read' 'out[4]'
    ON_GPU_TOO=1 ends 3 "$INIT $(expect 16) $LOAD [tile+8], [%out], 16, [bar]; $WAIT" 'misaligned write' 'multiple of 16'
    ends 3 "mov.u32 %r1, 24; $INIT $(expect 24) $LOAD [tile], [%out], %r1, [bar]; $WAIT" 'multiple of 16 bytes, not 24'
    ends 3 "$INIT $(expect 16) $LOAD.multicast::cluster [tile], [%out], 16, [bar], 3; $WAIT" 'mask is 0x0003' '1 block'
}

@test "a bulk store reads at wait_group.read, and writes at wait_group" {
    kernel "$SHARED" <<<'st.shared.v4.u32 [tile], {7, 7, 7, 7}; fence.proxy.async;
        cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 16; cp.async.bulk.commit_group;
        st.shared.u32 [tile], 8; cp.async.bulk.wait_group.read 0; st.shared.u32 [tile+4], 9;
        ld.u32 %r1, [%out]; st.u32 [%out+16], %r1; cp.async.bulk.wait_group 0; ld.u32 %r1, [%out]; st.u32 [%out+20], %r1;'
    OUT_IS='i32[6]: 1' AFTER=$'[expect out]\nequals = [8, 7, 7, 7, 1, 8]' launch 0 1 1 --no-check
}

@test "a store that every lane of a warp repeats is no race, unless they store different tiles" {
    local fill='mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 16, %r1; st.shared.v4.u32 [%r2], {%t, %t, %t, %t};
        fence.proxy.async; bar.sync 0; setp.lt.u32 %p1, %t, 32;'
    kernel "$SHARED" <<<"$fill @%p1 cp.async.bulk.global.shared::cta.bulk_group [%out], [%r1], 256; $DRAIN"
    gives 'i // 4'
    kernel "$SHARED" <<<"$fill @%p1 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out], [%r1], 256; $DRAIN"
    gives '32 * (i // 4)'
    kernel "$SHARED" <<<"$fill @%p1 cp.async.bulk.global.shared::cta.bulk_group [%out], [%r2], 256; $DRAIN"
    launch 3 1 64
    stderr_has 'race'
}

@test "a block that exits before its own copies are done gets a warning" {
    ends 0 "$INIT $(expect 16) $LOAD [tile], [%out], 16, [bar];" 'warning' 'may still write its shared memory'
    ends 0 'st.shared.v4.u32 [tile], {7, 7, 7, 7}; fence.proxy.async;
        cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 16;' 'warning' 'may still read its shared memory'
}

@test "the tensor copies that a GPU refuses are faults, and their neighbours are not" {
    local ON_GPU_TOO=1
    ends 0 "$(make_map) $(load_box '-4, -1')"
    ends 3 "$(make_map) $(load_box '1, 0')" 'invalid tensor copy' 'innermost coordinate is 1' 'multiple of 4 elements'
    ends 3 "$(make_map) $(load_box '0, 0, 0')" 'for 3 dimensions, and the tensor map has 2'
    ends 3 "$(make_map) $(load_box '0, 0' 64 tile+64)" 'misaligned' 'multiple of 128'
    ends 3 "$(make_map box_dim.b32=0,3) $(load_box '0, 0' 24)" 'a row of the box has 12 bytes'
    ends 3 "$(make_map box_dim.b32=0,16 swizzle_mode.b32=1) $(load_box '0, 0' 128)" 'no more than the swizzle'
    ends 0 "$(make_map global_dim.b32=1,0x80000000) $(load_box '0, 0')"
    ends 3 "$(make_map global_dim.b32=1,0x80000001) $(load_box '0, 0')" '2147483649 elements'
    ends 3 "$(make_map global_dim.b32=1,0) $(load_box '0, 0')" 'a size of 0'
    ends 0 "$(make_map global_stride.b64=0,0x8000000030 global_dim.b32=1,1) $(load_box '0, 0')"
    ends 3 "cvta.global.u64 %d1, map; $(load_box '0, 0')" 'are not a tensor map'
    ends 0 "$(make_map) $(store_box '12, 0' inc)"
    ends 3 "$(make_map) $(store_box '0, -1')" 'only a load may start before the tensor'
    ends 3 "$(make_map elemtype.b32=7) $(store_box '0, 0' max)" 'holds f32, for which there is no such reduction'
    ends 3 "$(make_map elemtype.b32=6) $(store_box '0, 0' and)" 'holds f16'
}

@test "a tensor copy is checked against the buffer and the tile, not only against its map" {
    ends 3 "$(make_map global_dim.b32=1,5) $(load_box '0, 3')" 'out-of-bounds read' 'out[64]'
    ends 3 "$(make_map box_dim.b32=1,33) $(load_box '0, 0' 1056)" 'out-of-bounds write' 'tile'
    ends 0 "$(make_map box_dim.b32=1,8 swizzle_mode.b32=3) $(load_box '0, 0' 256)"
    ends 3 "$(make_map box_dim.b32=1,9 swizzle_mode.b32=3) $(load_box '0, 0' 288)" 'out-of-bounds write' 'tile'
    ends 3 "cvta.shared.u64 %d1, draft; $(load_box '0, 0')" 'the tensor map is in shared memory'
}

@test "another block's shared memory can be used while that block runs" {
    local BLOCKS=2 send='st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r2], 1, [%r3];'
    ends 0 "$PAIR $MEET st.shared::cluster.u32 [%r2], 1; $MEET"
    ends 3 "$PAIR $MEET st.shared::cluster.u32 [%r2], 1;" 'shared memory of an exited block' 'cluster.sync()'
    ends 3 "$PAIR st.shared::cluster.u32 [%r2], 1; $MEET" 'a block that may not have started' 'cluster.sync()'
    ends 3 "$PAIR barrier.cluster.arrive; st.shared::cluster.u32 [%r2], 1; barrier.cluster.wait; $MEET" 'may not have started'
    ends 0 "$PAIR red.release.gpu.add.u32 [%out], 1; L: ld.acquire.gpu.u32 %r5, [%out]; setp.lt.u32 %p2, %r5, 2; @%p2 bra L;
        st.shared::cluster.u32 [%r2], 1; $MEET" 'warning' 'may not have started'
    ends 3 "$PAIR $MEET st.shared::cluster.u32 [%r2+1024], 1; $MEET" 'out-of-bounds write' 'tile[256]'
    ends 3 "$PAIR $MEET st.shared.u32 [%r2], 1; $MEET" 'only .shared::cluster or a generic address'
    ends 3 "$MEET mapa.shared::cluster.u32 %r2, tile, 2; st.shared::cluster.u32 [%r2], 1; $MEET" 'no block of the rank'
    BLOCKS=1 ends 3 "$PAIR st.shared::cluster.u32 [%r2], 1;" 'the launch has no clusters'
    ends 0 "$PAIR $INIT $(expect 4) $MEET $send $WAIT $MEET"
    ends 3 "$PAIR $INIT $(expect 4) $MEET $send $MEET" 'exits while this copy may still write'
}

@test "the rank lies from bit 24 of a shared address on, and many variables still work" {
    local LAUNCH='cluster = 2' AFTER=$'[expect out]\nequals = i < 2 ? 11 - i : 0' i declared='' used=''
    local send='add.u32 %r5, %r1, 10; st.shared::cluster.u32 [%r2], %r5;'
    local keep='ld.shared.u32 %r5, [tile]; mad.wide.u32 %d1, %r1, 4, %out; st.u32 [%d1], %r5;'
    kernel "$SHARED" <<<"$PAIR mov.u32 %r2, tile; xor.b32 %r2, %r2, 0x1000000; $MEET $send $MEET $keep"
    launch 0 2 1
    ! has_sm_90 || launch 0 2 1 --device gpu
    for i in {1..40}; do
        declared+=".shared .b32 v$i;" used+="st.shared.u32 [v$i], 0;"
    done
    kernel "$declared $SHARED" <<<"$used $PAIR $MEET $send $MEET $keep"
    launch 0 2 1
}

@test "the sizes of shared memory are those that a GPU gives" {
    kernel '.shared .align 8 .b8 all[8200];' <<<'mov.u32 %r1, all; add.u32 %r1, %r1, %t; st.volatile.shared.u8 [%r1], 0;
        mov.u32 %r1, %total_smem_size; mov.u32 %r2, %aggr_smem_size; setp.eq.u32 %p1, %t, 0;
        selp.u32 %r1, %r1, %r2, %p1; st.u32 [%own], %r1;'
    gives 'i == 0 ? 8320 : 9224'
}

@test "an atomic sum of pairs in another block gets a warning, since a GPU gets it wrong" {
    local BLOCKS=2 clear='st.shared.u32 [tile], 0; mov.b32 %r5, 0; mov.b16 %h1, 0;'
    ends 0 "$PAIR $clear $MEET red.shared::cluster.add.noftz.f16x2 [%r2], %r5; $MEET" 'warning' 'add each half by itself'
    ends 0 "$PAIR $clear $MEET red.shared::cluster.add.noftz.f16 [%r2], %h1; $MEET"
    ends 0 "$PAIR $clear $MEET red.shared::cluster.add.noftz.f16x2 [tile], %r5; $MEET"
}

@test "the cluster's barrier waits for no thread that has exited, and for every other" {
    local BLOCKS=2
    ON_GPU_TOO=1 ends 0 "$PAIR @%p1 exit; $MEET $MEET"
    ends 3 "$PAIR @%p1 barrier.cluster.arrive; barrier.cluster.wait;" 'deadlock' 'for 1 more thread, and has not arrived itself'
    ends 3 "barrier.cluster.arrive; $MEET" 'with no barrier.cluster.wait since'
}

@test "wgmma needs its whole warpgroup" {
    kernel <<<'wgmma.fence.sync.aligned;'
    launch 3 1 96
    stderr_has 'incomplete warpgroup' 'threads 0 to 127, and the block has 96'
    kernel <<<'setp.lt.u32 %p1, %t, 96; @%p1 wgmma.fence.sync.aligned;'
    launch 3 1 128
    stderr_has 'deadlock' 'the rest of its warpgroup'
}

@test "each mistake in a warp-specialised pipeline is a fault in plain words" {
    local mistake words
    while read -r mistake words; do
        ptxrun_exits 3 "$ROOT/specs/hopper/pipeline.ini" -D mistake="$mistake"
        stderr_has "$words"
    done <<'EOF'
1 wrong expect_tx count
2 deadlock by a wrong expect_tx count
3 wait for the phase of its mbarrier first
4 race with a pending wgmma
5 race with a pending wgmma
6 missing proxy fence
7 cp.async.bulk.wait_group.read
8 the shared memory of an exited block
EOF
}

@test "an mbarrier that one thread tests between barriers is a deadlock too, but not while the block works" {
    local start="setp.eq.u32 %p1, %t, 0; @%p1 mbarrier.init.shared.b64 [bar], 1; mov.u32 %r2, 0; bar.sync 0;
        L: @%p1 mbarrier.try_wait.parity.shared.b64 %p2, [bar], 0; selp.u32 %r1, 1, 0, %p2;
        @%p1 st.shared.u32 [tile], %r1; bar.sync 0; ld.shared.u32 %r1, [tile]; bar.sync 0;"
    kernel "$SHARED" <<<"$start setp.eq.u32 %p3, %r1, 0; @%p3 bra L;"
    launch 3 1 64 --no-check
    stderr_has 'deadlock' 'lacks 1 of 1 arrivals'
    kernel "$SHARED" <<<"$start add.u32 %r2, %r2, 1; setp.lt.u32 %p3, %r2, 400000; @%p3 bra L;"
    launch 0 1 64 --no-check
}

@test "a wait for an mbarrier that gives up within a second is no deadlock" {
    local wait="$INIT mov.u64 %d1, %globaltimer; L: mbarrier.try_wait.parity.shared.b64 %p1, [bar], 0;
        mov.u64 %d2, %globaltimer; sub.u64 %d2, %d2, %d1; setp.lt.and.u64 %p2, %d2, LIMIT, !%p1; @%p2 bra L;"
    ON_GPU_TOO=1 ends 0 "${wait/LIMIT/900000000}"
    ends 3 "${wait/LIMIT/60000000000} trap;" 'deadlock'
}

@test "a race between two grid-wide barriers is seen, though a block may arrive at the next early" {
    # Each block adds to out[0] and waits for the count, as cooperative groups do.
    meet() {
        echo "bar.sync 0; { @!%p1 bra MET; red.release.gpu.add.u32 [%out], 1;
            W: ld.acquire.gpu.u32 %r9, [%out]; setp.lt.u32 %p9, %r9, $1; @%p9 bra W; MET: bar.sync 0; }"
    }
    local start='setp.eq.u32 %p1, %t, 0; mov.u32 %r1, %ctaid.x; xor.b32 %r2, %r1, 1;
        mad.wide.u32 %d1, %r1, 4, %out; mad.wide.u32 %d2, %r2, 4, %out;'
    local read='@%p1 ld.u32 %r3, [%d2+4]; @%p1 st.u32 [%d1+12], %r3;' write='@%p1 st.u32 [%d1+4], 7;'
    local LAUNCH='cooperative = true' threads
    for threads in 1 64; do
        kernel <<<"$start $(meet 2) $read $write $(meet 4)"
        launch 3 2 "$threads"
        stderr_has 'race in global memory'
        kernel <<<"$start $(meet 2) $read $(meet 4) $write $(meet 6)"
        launch 0 2 "$threads"
    done
}
