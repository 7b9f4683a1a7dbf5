#!/usr/bin/env bats
# `ptxrun bench` as a tuner. Times are those of the stand-in driver: 250 us for each block.
# shellcheck disable=SC2016,SC2154 # ${...} is for the specs; bats sets $stderr

load helpers
load harness
load standin

# A bowl of 870 combinations with its bottom, of one block, at a=21,b=8.
bowl_spec() {
    spec b.ini '[sweep]' "a = $(seq -s, 30)" "b = $(seq -s, 30)" 'where = a != b' '[launch]' \
        'kernel = insist' 'grid = 1 + (a - 21)**2 + (b - 8)**2' 'block = 1' 'params = 1'
    use_standin
    unset STANDIN_TRACE
}

# c.ini compiles k.cu, which has the body $1, for each V in the list $2, and expects 1.
source_spec() {
    echo "extern \"C\" __global__ void k(int *y) { $1 }" >k.cu
    printf '%s\n' '[module]' 'file = k.cu' 'options = -DV=${V}' '[sweep]' "V = $2" '[buffers]' \
        'y = i32[1]' '[launch]' 'grid = 1' 'block = 1' 'params = y' '[expect y]' 'equals = 1' >c.ini
    "$PTXRUN" inspect k.cu --options -DV=1 &>/dev/null || skip 'needs NVRTC'
}

@test "rows come fastest first, and the flags of the fastest are ready to paste" {
    use_standin
    spec b.ini '[vars]' 'g = 1' 'name = "a b"' '[launch]' 'kernel = insist' 'grid = g' \
        'block = 1' 'params = 1'
    ptxrun_exits 0 bench b.ini --sweep g=300,100,900,101,200 -D 'name=c d' --samples 8
    [ "$(cut -d' ' -f1 <<<"$output" | sed -n 4,8p | xargs)" = '100 101 200 300 900' ]
    stdout_has "fastest, at 25.00 ms (with 1 more at no measurable distance): -D 'name=c d' -D g=100"
    ptxrun_exits 0 bench b.ini --sweep g=300,100,900,101,200 --samples 8 --json
    json_holds '[.rows[].measured_again] == [true, true, false, false, false]' \
        '.fastest | length == 1 and .[0].flags == "-D g=100" and .[0].total.median == 0.025'
}

@test "variants of several launches are ranked by their total" {
    use_standin
    spec b.ini '[vars]' 'g = 1' '[launch one]' 'kernel = insist' 'grid = g' 'block = 1' 'params = 1' \
        '[repeat]' 'count = 3' '[launch two]' 'kernel = insist' 'grid = 50 - g' 'block = 1' \
        'params = 1' '[end]'
    # 10 + 3 * 40 and 40 + 3 * 10 blocks.
    ptxrun_exits 0 bench b.ini --sweep g=10,40 --samples 8 --json
    json_holds '[.rows[].total.median * 4000 | round] == [70, 70, 130, 130]' '.fastest[0].vars.g == "40"'
    ptxrun_exits 0 bench b.ini --sweep g=10,40 --samples 8
    split_lines "$output"
    [[ ${lines[4]} == 40*'(total)'*'17.50 ms'*fastest ]]
}

@test "a budget bounds a seeded search, which respects where and finds the bottom of a bowl" {
    bowl_spec
    ptxrun_exits 0 bench b.ini --budget 100 --samples 8 --json
    json_holds '.tried == 100 and .combinations == 870' '[.rows[].combination] | unique | length == 100' \
        'all(.rows[].vars; .a != .b)' '.fastest[0].combination == "a=21,b=8"'
    tried() { "$PTXRUN" bench b.ini --budget 12 --samples 8 -q --csv - "$@" | cut -d, -f1,2; }
    [ "$(tried --seed 5)" = "$(tried --seed 5)" ]
    [ "$(tried --seed 5)" != "$(tried --seed 6)" ]
}

@test "a budget in seconds ends the search, having tried at least one" {
    bowl_spec
    ptxrun_exits 0 bench b.ini --budget 0.000001s --budget 50 --samples 8
    stdout_has 'tried 1 of 870 combinations'
    local wrong
    for wrong in 0 0s 1.5 10d -3s; do
        ptxrun_exits 2 bench b.ini --budget="$wrong"
        stderr_has 'such as 90s'
    done
    ptxrun_exits 2 bench b.ini --budget 5 --baseline b.json
    stderr_has 'drop --budget'
}

@test "a run goes on from earlier results only while all that they rest on is the same" {
    use_standin
    cp "$HARNESS" k.ptx
    echo 1 >x.csv
    printf '%s\n' '[module]' 'file = k.ptx' '[sweep]' 'g = 1, 2, 3, 4, 5, 6' '[buffers]' \
        'x = i32[]: file("x.csv")' '[launch]' 'kernel = insist' 'grid = g' 'block = 1' 'params = x[0]' >b.ini
    resumes() {
        ptxrun_exits 0 bench b.ini --samples 8 --json --resume "${@:2}"
        json_holds ".resumed == $1"
    }
    resumes 0 --budget 2
    resumes 2 --budget 4
    json_holds '.tried == 4'
    resumes 4
    json_holds '[.rows[].median * 4000 | round] == [1, 2, 3, 4, 5, 6]'
    resumes 0 --hot
    STANDIN_VERSION=13010 resumes 0
    resumes 0
    local edit
    for edit in 'echo "// more" >>k.ptx' 'echo "# more" >>b.ini' 'echo 22 >x.csv'; do
        resumes 6
        eval "$edit"
        resumes 0
        stderr_has 'not using 6 earlier results'
    done
    ptxrun_exits 0 bench b.ini --samples 8 --budget 1
    resumes 1
}

@test "a torn or damaged journal costs only the records from there on" {
    bowl_spec
    ptxrun_exits 0 bench b.ini --samples 8 -D a=1
    local journal=("$XDG_CACHE_HOME"/ptxrun/bench/*)
    truncate -s -30 "${journal[0]}"
    ptxrun_exits 0 bench b.ini --samples 8 -D a=1 --resume --json
    json_holds '.resumed == 28 and .tried == 29'
    printf '\377\377\377\377\377\377\377\377' | dd of="${journal[0]}" conv=notrunc
    ptxrun_exits 0 bench b.ini --samples 8 -D a=1 --resume --json
    json_holds '.resumed == 0 and .tried == 29'
}

# The 17th combination, the first of the second batch, runs for ever. Sets $pid once it has begun.
start_stuck_sweep() {
    spec d.ini '[sweep]' "v = $(seq -s, 17)" '[buffers]' 'y = u32[1]' '[launch]' 'kernel = dawdle' \
        'grid = 1' 'block = 1' 'params = y, v == 17 ? 4_000_000_000 : v'
    "$PTXRUN" bench d.ini --samples 8 "$@" >out 2>err 3>&- &
    pid=$!
    wait_until grep -qrs v=16 "$XDG_CACHE_HOME"
}

@test "Ctrl-C reports what was measured" {
    start_stuck_sweep --csv r.csv
    kill -INT "$pid"
    wait "$pid" || [ $? -eq 130 ]
    grep -q 'tried 16 of 17 combinations' out
    grep -q 'after 16 of 17 combinations; add --resume' err
    [ "$(grep -c ,pass, r.csv)" -eq 16 ]
    run ! grep -q '^fastest' out
}

@test "results survive a kill, and a run without --resume tells of them" {
    start_stuck_sweep
    kill -KILL "$pid"
    ptxrun_exits 1 bench d.ini --samples 8 --resume --json --timeout 0.5
    json_holds '.resumed == 16 and .rows[16].status == "timeout"'
    rm -r "$XDG_CACHE_HOME"
    start_stuck_sweep
    kill -KILL "$pid"
    ptxrun_exits 1 bench d.ini --samples 8 --json --timeout 0.5
    json_holds '.resumed == 0'
    stderr_has 'an earlier run was stopped after 16 combinations'
}

@test "a kill in the middle of sampling keeps the samples so far" {
    bowl_spec
    # Times that alternate between two far values never settle.
    export STANDIN_JITTER=900000000
    local sweep=(bench b.ini -D a=21 --sweep 'b=7,8,9' --max-time 60)
    "$PTXRUN" "${sweep[@]}" &>/dev/null 3>&- &
    wait_until grep -qrs b=9 "$XDG_CACHE_HOME"
    kill -KILL $!
    STANDIN_JITTER=0 ptxrun_exits 0 "${sweep[@]}" --resume --json
    json_holds '.resumed == 3' 'all(.rows[]; .samples >= 8)'
}

@test "a variant that does not compile, faults or is wrong costs one row, with its reason" {
    source_spec 'static_assert(V != 2, "not two"); y[V == 3] = V == 4 ? 7 : 1;' '1, 2, 3, 4, 5'
    PTXRUN_THREADS=2 ptxrun_exits 1 bench c.ini --samples 8 --json
    json_holds '[.rows[].status] == ["pass", "pass", "invalid", "fault", "fail"]' \
        '.rows[2].error.message | contains("not two")' '.fastest | length == 1'
}

@test "a result that goes wrong during timing gets no time" {
    source_spec 'static int calls; *y = calls++ < 3 * V;' '1, 1000000'
    ptxrun_exits 1 bench c.ini --samples 8 --hot --json
    json_holds '[.rows[] | [.vars.V, .status]] == [["1000000", "pass"], ["1", "fail"]]'
    stderr_has 'failed during or after timing'
    ptxrun_exits 0 bench c.ini --samples 8
}

@test "checking after --hot starts from the first contents" {
    ptxrun_exits 0 bench "$ROOT/specs/saxpy.ini" --samples 8 --hot
}

@test "test and bench compile each distinct module once, in helpers that open no context" {
    source_spec '*y = V;' '1, 2, 3, 4'
    sed -i '/expect/,$d; s/grid = 1/grid = g/; s/^V = /g = 1, 2\n&/' c.ini
    use_standin
    local command
    for command in test 'bench --samples 8'; do
        rm -rf "$STANDIN_TRACE" "$XDG_CACHE_HOME"
        # shellcheck disable=SC2086 # several words
        PTXRUN_THREADS=2 ptxrun_exits 0 $command c.ini --no-check -v
        traced 4 cuLibraryLoadData
        traced 1 cuDevicePrimaryCtxRetain
    done
    rm "$STANDIN_TRACE"
    PTXRUN_THREADS=2 ptxrun_exits 0 test c.ini --no-check
    traced 1 cuInit
}
