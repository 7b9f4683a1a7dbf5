#!/usr/bin/env bats
# The race detector. kernels/races has a racy kernel and a sound twin for each rule.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load kernels

# litmus FAMILY: each racy kernel gets the grade and the words in the comment above it, and no sound
# one gets anything, even under --strict.
litmus() {
    local spec=$ROOT/specs/races/$1.ini name grade words report status count=0
    while IFS='|' read -r name grade words; do
        count=$((count + 1))
        set -- "$spec" -D "test=$name" -D twin=racy --timeout 20
        status=0
        report=$("$PTXRUN" "$@" 2>&1) || status=$?
        if [ "$grade" = harmless ]; then
            [[ $status == 0 && $report != *warning* ]] || fail "$name is not silent: $report"
            report=$("$PTXRUN" "$@" --strict 2>&1) || status=$?
        fi
        case $grade:$status in
        fault:3 | warning:0 | harmless:1) [[ $report == *"$words"* ]] ;;
        *) false ;;
        esac || fail "$name should get a $grade with '$words', but got status $status: $report"
    done < <(awk '/^\/\/ (fault|warning|harmless): / { sub(/^\/\/ /, ""); sub(/: /, "|"); verdict = $0 }
        /^LITMUS/ { split($0, word, /[(,)]/); print word[2] "|" verdict; verdict = "" }' \
        "$ROOT/kernels/races/$1.cu")
    ptxrun_exits 0 test --strict --timeout 20 "$spec"
    [[ $output$stderr == *$'\n'"$count passed, 0 failed"* ]] || fail "the spec does not list $count tests"
}

@test "barriers, __syncwarp() and mbarriers" { litmus barriers; }
@test "flags, fences and scopes" { litmus flags; }
@test "locks" { litmus locks; }
@test "values, guards and read-only loads" { litmus values; }
@test "asynchronous copies and wgmma" { litmus copies; }
@test "clusters" { litmus clusters; }

# racy FAMILY TEST [LINE...]: writes k.ini, which launches the racy twin with these lines in [module].
racy() {
    printf '%s\n' '[module]' "file = '$ROOT/ptx/races/$1.ptx'" "${@:3}" '[test]' 'check = true' \
        '[buffers]' 'out = i32[256]' 'data = i32[256]' 'flags = i32[4]' \
        '[launch]' "kernel = $2_racy" 'grid = 2' 'block = 128' 'params = out, data, flags' >k.ini
}

# line_of FAMILY TEST TEXT: the first line of the test that has the text.
line_of() {
    awk -v test="LITMUS($2" -v text="$3" 'index($0, test) { found = 1 }
        found && index($0, text) { print NR; exit }' "$ROOT/kernels/races/$1.cu"
}

@test "a report names both accesses, with the calls that they were inlined into" {
    racy copies own_copy_pending
    ptxrun_exits 3 k.ini
    stderr_has "copies.cu:$(line_of copies own_copy_pending SEE) (copies.ptx:" \
        "called from copies.cu:$(line_of copies own_copy_pending 'copy(')" ', checked for'
}

@test "a spec accepts a race by either of its lines, or by a caller's" {
    local read call
    read=$(line_of copies own_copy_pending SEE)
    call=$(line_of copies own_copy_pending 'copy(')
    for lines in "copies.cu:$read" "other.cu:3, races/copies.cu:$call" "other.cu:3 copies.cu:$read"; do
        racy copies own_copy_pending "accept_races = $lines"
        ptxrun_exits 0 k.ini --strict
    done
    for lines in "copies.cu:$((read + 1))" "pies.cu:$read" "flags.cu:$read"; do
        racy copies own_copy_pending "accept_races = $lines"
        ptxrun_exits 3 k.ini
    done
    for lines in copies.cu "$read" ":$read" copies.cu:0 copies.cu:99999999999; do
        racy copies own_copy_pending "accept_races = $lines"
        ptxrun_exits 2 k.ini
        stderr_has 'k.ini:3:' 'write FILE:LINE'
    done
}

@test "an accepted store does not hide the race of the lines around it" {
    kernel <<<'setp.eq.u32 %p1, %t, 0; setp.eq.u32 %p2, %t, 32; setp.eq.u32 %p3, %t, 64; @%p1 st.u32 [%out], 1;
        @%p2 st.u32 [%out], 2;
        @%p3 ld.u32 %r1, [%out]; @%p3 st.u32 [%own], %r1;'
    OUT_IS='i32[96]' MODULE='accept_races = k.ptx:10' launch 3 1 96 --check --json
    json_holds '.faults | length == 1'
}

@test "one pair of source lines is reported once, however often it is unrolled" {
    local round body='.loc 1 5 1
        xor.b32 %r1, %t, 32; mad.wide.u32 %d1, %r1, 4, %out;'
    for round in 1 2 3; do
        body+="
        .loc 1 6 1
        st.u32 [%own], $round;
        .loc 1 7 1
        ld.u32 %r2, [%d1];"
    done
    kernel '.file 1 "loop.cu"' <<<"$body"
    launch 3 1 64 --check --json
    json_holds '.faults | length == 1'
}

@test "the verdict is the same on any number of cores" {
    local cores
    # Every block reads out[0], and one in the middle writes it, or its own element.
    kernel <<<'mov.u32 %r1, %ctaid.x; ld.u32 %r2, [%out]; setp.eq.u32 %p1, %r1, 3000;
        setp.eq.and.u32 %p1, %t, 5, %p1; add.u32 %r2, %r2, 1; @%p1 st.u32 [%out+OFFSET], %r2;'
    cp k.ptx template.ptx
    for cores in 1 2 7; do
        sed 's/OFFSET/0/' template.ptx >k.ptx
        PTXRUN_THREADS=$cores launch 3 6000 64 --check
        sed 's/OFFSET/4/' template.ptx >k.ptx
        PTXRUN_THREADS=$cores launch 0 6000 64 --check --strict
    done
}

@test "clocks outlast a hundred thousand barriers" {
    local loop='mov.u32 %r1, 0; L: bar.sync 0; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 100000; @%p1 bra L;
        xor.b32 %r2, %t, 32; mad.wide.u32 %d1, %r2, 4, %out; st.u32 [%own], 1;'
    kernel <<<"$loop ld.u32 %r3, [%d1];"
    launch 3 1 64 --check
    kernel <<<"$loop bar.sync 0; ld.u32 %r3, [%d1];"
    launch 0 1 64 --check --strict
}

# Each block reads out[1] and then counts itself, but for block LATE, which does so the other way
# round. The last block waits for the count, and overwrites out[1].
counted_readers() {
    kernel <<<"mov.u32 %r1, %ctaid.x; setp.eq.u32 %p1, %r1, $1; setp.eq.u32 %p2, %r1, 2999;
        @%p1 red.release.gpu.add.u32 [%out], 1; ld.u32 %r2, [%out+4]; @!%p1 red.release.gpu.add.u32 [%out], 1;
        @!%p2 ret; L: ld.acquire.gpu.u32 %r3, [%out]; setp.ne.u32 %p3, %r3, 3000; @%p3 bra L;
        add.u32 %r2, %r2, 1; st.u32 [%out+4], %r2;"
}

@test "one unordered reader is found among thousands of ordered ones" {
    counted_readers 2500
    launch 3 3000 1 --check
    stderr_has 'earlier read by block (2500,0,0)'
    counted_readers 3000
    launch 0 3000 1 --check --strict
}

# twins BODY SOUND RACY [GRID BLOCK]: the kernel is clean with SOUND in place of its word TWIN, and
# is reported with RACY. %b is the block's index, and %w the warp's.
twins() {
    local body='.reg .b32 %b, %w; mov.u32 %b, %ctaid.x; shr.u32 %w, %t, 5; '$1
    kernel "${DECLARE-}" <<<"${body//TWIN/$2}"
    launch 0 "${4:-2}" "${5:-1}" --check
    stderr_lacks warning
    kernel "${DECLARE-}" <<<"${body//TWIN/$3}"
    launch "${STATUS:-3}" "${4:-2}" "${5:-1}" --check
    stderr_has 'race in'
}

# handover WRITER READER: block 0 writes out[1] and sets the flag out[0], which block 1 reads into %r1.
handover() {
    echo "setp.eq.u32 %p1, %b, 0; @%p1 bra WRITER;
        L: $2 setp.eq.u32 %p2, %r1, 0; @%p2 bra L; ld.u32 %r2, [%out+4]; st.u32 [%out+8], %r2; ret;
        WRITER: st.u32 [%out+4], 7; $1"
}

@test "a release and an acquire each reach as far as their own scope" {
    local accept='accept_races = k.ptx:10'
    MODULE=$accept twins "$(handover $'\nst.release.TWIN.u32 [%out], 1;' 'ld.acquire.gpu.u32 %r1, [%out];' |
        sed '2s/ ld.u32/\n&/')" gpu cta
    MODULE=$accept twins "$(handover 'st.release.gpu.u32 [%out], 1;' 'ld.acquire.TWIN.u32 %r1, [%out];' |
        sed '2s/ ld.u32/\n&/')" gpu cta
}

@test "a thread's later store to a flag still carries its release" {
    twins "$(handover 'st.TWIN.gpu.u32 [%out], 1; st.relaxed.gpu.u32 [%out], 2;' 'ld.acquire.gpu.u32 %r1, [%out];')" \
        release relaxed
}

@test "a store is ordered before what follows a poll that has seen it" {
    twins 'setp.eq.u32 %p1, %b, 0; @%p1 st.relaxed.gpu.u32 [%out], 1; @%p1 ret;
        L: ld.relaxed.gpu.u32 %r1, [%out+TWIN]; setp.eq.u32 %p2, %r1, 9; @%p2 bra L; st.u32 [%out], 0;' 0 4
}

@test "an mbarrier passes on what the arriving thread has learned, to a wait that acquires" {
    local DECLARE='.shared .b64 full; .shared .b32 value;'
    local start='setp.eq.u32 %p1, %t, 0; @%p1 mbarrier.init.shared.b64 [full], 32; bar.sync 0;
        @%p1 st.shared.u32 [value], 7; setp.lt.u32 %p2, %w, 2; setp.eq.u32 %p3, %w, 1;'
    local wait='@%p2 ret; L: mbarrier.try_wait.parity.acquire.cta.shared.b64 %p4, [full], 0; @!%p4 bra L;
        ld.shared.u32 %r1, [value];'
    local arrive='@%p3 mbarrier.arrive.shared.b64 _, [full];'
    twins "$start TWIN $arrive $wait" '@%p2 bar.sync 1, 64;' '' 1 96
    STATUS=0 twins "$start @%p2 bar.sync 1, 64; $arrive ${wait/acquire/TWIN}" acquire relaxed 1 96
}

@test "the barrier of a cluster waits for a thread that exits, but not for one that has arrived" {
    LAUNCH='cluster = 2' twins 'setp.eq.u32 %p1, %b, 0; @%p1 bra WRITER;
        barrier.cluster.arrive; barrier.cluster.wait; ld.u32 %r1, [%out]; ret;
        WRITER: TWIN st.u32 [%out], 7;' '' 'barrier.cluster.arrive; barrier.cluster.wait;'
}

@test "a whole warp's read of a tile meets a write, whichever comes first" {
    local writer DECLARE='.shared .b32 tile[32];'
    for writer in 0 1; do
        twins "mov.u32 %r1, tile; and.b32 %r2, %t, 31; mad.lo.u32 %r1, %r2, 4, %r1; ld.shared.u32 %r3, [%r1];
            bar.sync 0; setp.eq.u32 %p1, %w, $writer; @%p1 st.shared.u32 [%r1], %t;
            TWIN @!%p1 ld.shared.u32 %r3, [%r1];" 'bar.sync 0;' '' 1 64
    done
}

@test "a cooperative launch is told of grid.sync()" {
    LAUNCH='cooperative = true' twins 'mad.wide.u32 %d1, %b, TWIN, %out; st.u32 [%d1], %b;' 4 0
    stderr_has 'no grid.sync() lies between the two'
}

@test "an update in place is right only by the very threads that have read" {
    local update='mad.wide.u32 %d1, %r1, 4, %out; @%p1 ld.u32 %r2, [%d1]; @%p2 st.u32 [%d1], 5;'
    local lanes='and.b32 %r1, %t, 15; setp.lt.u32 %p1, %t, 16; shr.u32 %r3, %t, 4; setp.eq.u32 %p2, %r3, TWIN;'
    twins "$lanes $update" 0 1 1 64
    twins "$lanes $update" 0 2 1 64
    twins "mov.u32 %r1, %t; setp.eq.u32 %p1, %b, 0; setp.eq.u32 %p2, %b, TWIN; $update" 0 1 2 32
}

@test "a whole warp's first store to a tile changes it, whatever it stores" {
    DECLARE='.shared .b32 tile[32];' twins 'mov.u32 %r1, tile; and.b32 %r2, %t, 31; mad.lo.u32 %r1, %r2, 4, %r1;
        setp.eq.u32 %p1, %w, 0; @%p1 st.shared.u32 [%r1], 0; TWIN @!%p1 ld.shared.u32 %r3, [%r1];' \
        'bar.sync 0;' '' 1 64
}

@test "stores of one value race if an unordered one of another lies between" {
    # The middle store is ordered after the first, but its line is accepted and so it hides nothing.
    MODULE='accept_races = k.ptx:10' twins 'setp.eq.u32 %p1, %b, 0; setp.eq.u32 %p2, %b, 1; @%p1 st.u32 [%out], TWIN;
        @%p2 st.u32 [%out], 2;
        @%p2 st.u32 [%out], 2;' 2 1
}

@test "stores of one loaded value are silent" {
    OUT_IS='i32[64]: i < 2 ? 3 : i' twins 'ld.u32 %r1, [%out+4]; mad.lo.u32 %r1, %b, TWIN, %r1; st.u32 [%out], %r1;' 0 1
}

@test "the libraries get no warning" {
    ptxrun_exits 0 test --timeout 60 "$ROOT/specs/races/libraries"
    stdout_lacks warning
    stderr_lacks warning
}

@test "Triton's spare warps race once they store what they have read" {
    echo '{"num_warps": 2}' >k.json
    twins 'and.b32 %r1, %t, 31; mad.wide.u32 %d1, %r1, 4, %out; ld.u32 %r2, [%d1]; add.u32 %r2, %r2, 1;
        setp.eq.u32 %p1, %w, 0; @%p1 st.u32 [%d1], %r2; TWIN' '' '@!%p1 st.u32 [%own], %r2;' 1 64
}

@test "what a function returns is a flag only where its caller polls it" {
    local DECLARE='.func (.param .b32 value) peek(.param .b64 at) { .reg .b32 %v; .reg .b64 %at;
        ld.param.b64 %at, [at]; ld.volatile.u32 %v, [%at]; st.param.b32 [value], %v; ret; }'
    twins 'setp.eq.u32 %p1, %b, 0; @%p1 st.volatile.u32 [%out], 1; @%p1 ret;
        L: { .param .b64 at; .param .b32 value; st.param.b64 [at], %out; call (value), peek, (at);
        ld.param.b32 %r1, [value]; } setp.eq.u32 %p2, %r1, 0; TWIN' '@%p2 bra L;' 'st.u32 [%out+4], %r1;'
    stderr_has 'called from k.ptx:'
}
