#!/usr/bin/env bats
# `ptxrun bench`. Times are those of the stand-in driver: 250 us for each block.
# shellcheck disable=SC2016 # ${...} is for the specs

load helpers
load harness
load standin

# b.ini runs `fill` on `blocks` blocks, and has any further lines after its [launch].
blocks_spec() {
    spec b.ini '[vars]' 'blocks = 100' 'size = 1' '[buffers]' 'y = i32[4]' '[launch]' \
        'kernel = fill' 'grid = blocks * size' 'block = 4' 'params = y, 1' "$@"
}

# record FILE ARGUMENT...: a baseline of b.ini.
record() {
    "$PTXRUN" bench b.ini --samples 8 --json "${@:2}" >"$1" 2>/dev/null
}

# k.ini runs the kernel `k` on y and `v`, and expects 1.
variant_spec() {
    spec k.ini '[vars]' 'v = 1' 'shift = 0' '[buffers]' 'y = i32[4]' '[launch]' 'kernel = fill' \
        'grid = 1' 'block = 4' 'params = (shift ? ptr(0x10000) : &y), v' '[expect y]' 'equals = 1' "$@"
}

@test "a row has the median, the rates and the resources" {
    use_standin
    blocks_spec 'bytes = 1e9' 'flops = 5e9' 'shared = 64'
    ptxrun_exits 0 bench b.ini --json --max-time 60
    json_holds '.mode == "cold" and .clock == "gpu" and (.rows | length) == 1' \
        '.rows[0] | .median == 0.025 and .spread == 0 and .samples >= 20' \
        '.rows[0] | .bytes_per_second == 4e10 and .flops_per_second == 2e11' \
        '.rows[0] | .registers == 32 and .shared_bytes == 64 and .grid == [100, 1, 1]'
    ptxrun_exits 0 bench b.ini --samples 5
    stdout_has 'cold: cache flushed' 'GB/s' 'occupancy' 'fill    25.00 ms    0.0%        5  40.00'
    stderr_has 'there is no [expect]'
}

@test "combinations are compared with the fastest, as a ratio or as no difference" {
    use_standin
    blocks_spec
    ptxrun_exits 0 bench b.ini --sweep blocks=2000,1000,1001 --samples 5
    stdout_has '2.00x (1.98 to 2.02)' 'no measurable difference'
    split_lines "$output"
    [[ ${lines[2]} == 1000*fastest ]]
}

@test "only combinations that state the same work compete" {
    use_standin
    blocks_spec 'bytes = size'
    ptxrun_exits 0 bench b.ini --sweep size=1,10 --sweep blocks=3,1 --samples 3 --json
    json_holds '[.rows[].vs_combinations.ratio | round] == [1, 3, 1, 3]' \
        '.rows[3].vs_combinations.fastest == "size=10,blocks=1"'
}

@test "a launch that states no work does not keep another from competing" {
    use_standin
    blocks_spec 'bytes = size' '[launch tail]' 'kernel = fill' 'grid = 1' 'block = 4' 'params = y, 1'
    ptxrun_exits 0 bench b.ini --sweep size=1,3 --samples 8 --json
    json_holds '[.rows[].vs_combinations.ratio | round] == [1, 1, 3, 1]'
}

@test "launches are compared, named apart, and averaged over a repeat" {
    use_standin
    blocks_spec '[repeat r]' 'count = 3' '[launch]' 'kernel = fill' 'grid = 10 * (r + 1)' \
        'block = 4' 'params = y, 1' '[end]'
    ptxrun_exits 0 bench b.ini --samples 3 --json
    json_holds '[.rows[].launch] == ["fill", "fill #2"]' \
        '.rows[1] | .launches_per_sample == 3 and .median == 0.005' \
        '.rows[0].vs_launches | .fastest == "fill #2" and .measurable and (.ratio | round) == 5'
}

@test "what an event takes is no part of a time" {
    use_standin
    blocks_spec
    STANDIN_BLOCK=20 ptxrun_exits 0 bench b.ini --samples 8 --json
    json_holds '.rows[0].median * 1e9 | round == 2000'
}

@test "where the gate cannot hold, nothing is taken off, and a warning says so" {
    use_standin
    blocks_spec
    STANDIN_BLOCKING=1 ptxrun_exits 0 bench b.ini --samples 8 --json
    json_holds '.rows[0].median * 1e3 == 25 + 1 / 128'
    stderr_has 'the times include launch overhead'
}

@test "the jitter of a short launch is averaged out, and that of a long one shown" {
    use_standin
    unset STANDIN_TRACE
    blocks_spec
    export STANDIN_JITTER=200
    # Single timings are 4.0 and 4.2 us. (0.25 us / 2% / 4 us)^2 is 9.8.
    STANDIN_BLOCK=40 ptxrun_exits 0 bench b.ini --samples 8 --json
    json_holds '.rows[0] | .launches_per_sample == 10 and .samples == 8' \
        '.rows[0] | (.median * 1e9 | round) == 4100 and .spread < 0.001'
    STANDIN_BLOCK=200 ptxrun_exits 0 bench b.ini --samples 8 --json
    json_holds '.rows[0] | .launches_per_sample == 1 and (.spread * .median * 1e9 | round) == 200'
}

@test "the calls of a repeat count towards the average, and a profiler gets no more of them" {
    use_standin
    unset STANDIN_TRACE
    spec r.ini '[repeat]' 'count = 4' '[launch]' 'kernel = insist' 'grid = 1' 'block = 1' \
        'params = 1' '[end]'
    export STANDIN_BLOCK=4000
    ptxrun_exits 0 bench r.ini --samples 8 --json
    json_holds '.rows[0].launches_per_sample == 12'
    ptxrun_exits 0 bench r.ini --samples 8 --json --profile
    json_holds '.rows[0].launches_per_sample == 4'
}

@test "samples take turns" {
    use_standin
    spec t.ini '[vars]' 'v = 1' '[launch]' 'kernel = insist' 'grid = 1' 'block = 1' 'params = v'
    STANDIN_PARAMS=4 ptxrun_exits 0 bench t.ini --sweep v=1,2 --samples 50 --no-check
    [ "$(grep -c '^param' "$STANDIN_TRACE")" -gt 100 ]
    [ -z "$(grep '^param' "$STANDIN_TRACE" | uniq -d)" ]
}

@test "a profiler sees the spec's launches and no others" {
    use_standin
    blocks_spec
    ptxrun_exits 0 bench b.ini --profile --samples 4 --json
    json_holds '.mode == "profile" and .rows[0].samples == 4'
    [ "$(grep -c '^cuLaunchKernel' "$STANDIN_TRACE")" -eq 5 ]
}

@test "more combinations than one batch holds all get their time" {
    use_standin
    blocks_spec
    ptxrun_exits 0 bench b.ini --sweep "blocks=$(seq -s, 40)" --samples 2 --json
    json_holds '[.rows[].grid[0]] == [range(1; 41)]'
}

@test "throttled clocks get a warning" {
    use_standin
    mkdir nvml
    "${CC:-cc}" -shared -fPIC -o nvml/libnvidia-ml.so.1 -x c - <<'END'
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char *id, void **device) { return 0; }
int nvmlDeviceGetCurrentClocksEventReasons(void *device, long long *why) { *why = 4; return 0; }
END
    blocks_spec
    LD_LIBRARY_PATH=$PWD/nvml:$LD_LIBRARY_PATH ptxrun_exits 0 bench b.ini --samples 3
    stderr_has 'throttled (power or heat) in 3 of 3 samples'
}

check_failures_get_no_time() {
    variant_spec
    ptxrun_exits 1 bench k.ini --sweep shift=1,0 --sweep v=2,1 --samples 3 --json
    json_holds '[.rows[].status] == ["pass", "fault", "fault", "fail"]' \
        '[.rows[] | has("median")] == [true, false, false, false]' \
        '.rows[1].error.kind == "out-of-bounds" and .rows[0].vs_combinations == null'
    stderr_has 'shift=0,v=2:' 'got 2, want 1' '3 of 4 combinations did not pass'
}

@test "a wrong or faulting variant gets no time, and the sweep goes on" {
    check_failures_get_no_time
}

@test "the same on a GPU, where a fault costs the worker" {
    need_gpu
    check_failures_get_no_time
}

@test "a variant that overruns gets no time" {
    spec d.ini '[vars]' 'rounds = 1' '[buffers]' 'y = u32[1]' '[launch]' 'kernel = dawdle' \
        'grid = 1' 'block = 1' 'params = y, rounds'
    ptxrun_exits 1 bench d.ini --sweep rounds=4_000_000_000,10 --timeout 1 --samples 3 --json
    json_holds '[.rows[].status] == ["pass", "timeout"]'
}

# `remember` counts its calls in a __device__ variable and copies the count to y; `insist` then
# asserts that neither it nor the buffer z has been used before.
check_restoring() {
    spec r.ini '[vars]' 'strict = 1' '[buffers]' 'y = i32[2]' 'z = i32[4]' \
        '[launch]' 'kernel = remember' 'grid = 1' 'block = 1' 'params = y' \
        '[launch]' 'kernel = insist' 'grid = 1' 'block = 1' 'params = 1 - strict * (y[0] + z[0])' \
        '[launch]' 'kernel = fill' 'grid = 1' 'block = 4' 'params = z, 1'
    ptxrun_exits 0 bench r.ini --samples 5
    ptxrun_exits 1 bench r.ini --samples 5 --hot --sweep strict=0,1,-1 --json
    json_holds '[.rows[] | select(.vars.strict == "1").error.kind] == ["assert"]' \
        '[.rows[] | select(.samples == 5)] | length == 6'
    stderr_has 'under --hot its buffers are not restored'
}

@test "cold samples start from the first contents, and hot ones do not" {
    check_restoring
}

@test "the same restoring on a GPU" {
    need_gpu
    check_restoring
}

@test "buffers too large to copy are filled anew" {
    (ulimit -v 1000000 && "$PTXRUN" --version) || skip 'needs a build without sanitizers'
    spec r.ini '[buffers]' 'z = i32[4]: 1' 'big = u8[560MiB]' \
        '[launch]' 'kernel = insist' 'grid = 1' 'block = 1' 'params = z[0]' \
        '[launch]' 'kernel = fill' 'grid = 1' 'block = 4' 'params = z, 0'
    ulimit -v 1000000
    PTXRUN_THREADS=1 ptxrun_exits 0 bench r.ini --samples 2 --no-check
}

@test "the CPU device reports counts, marked as not GPU time" {
    variant_spec '[output]' 'values = y' 'file = y.npy'
    ptxrun_exits 0 bench k.ini --samples 3 --json --check
    json_holds '.clock == "wall" and .rows[0].registers == null' \
        '.rows[0].counts | .global_bytes_written == 16 and .global_bytes_read == 0' \
        '.rows[0].counts.instructions % 4 == 0 and .rows[0].counts.instructions >= 20'
    ptxrun_exits 0 bench - --samples 3 <k.ini
    stdout_has 'not GPU time' 'instructions'
    [ ! -e y.npy ]
}

@test "bench never falls back on the CPU device" {
    use_standin
    variant_spec
    STANDIN_GPUS=0 ptxrun_exits 4 bench k.ini --device auto --json
    json_holds '.status == "unavailable"'
    stderr_has '--device cpu'
}

@test "what cannot be timed at all has its own status" {
    skipped s.ini
    ptxrun_exits 77 bench s.ini
    launch_spec i.ini fil y
    ptxrun_exits 2 bench i.ini --json
    json_holds '.error.line == 6 and (.error.message | contains("fil"))'
    faulting f.ini '[expect-error]'
    ptxrun_exits 2 bench f.ini
    stderr_has 'must fault cannot be timed'
    variant_spec
    ptxrun_exits 2 bench k.ini --sweep w=1,2
    ptxrun_exits 2 bench k.ini --sweep v=1 --sweep v=2
    stderr_has 'names v twice'
    ptxrun_exits 2 bench k.ini --plot p.png
    ptxrun_exits 2 bench k.ini --csv - --json
    ptxrun_exits 2 bench k.ini --max-slowdown 5%
    ptxrun_exits 4 bench k.ini --samples 2 --csv /dev/full
}

@test "a run without a time leaves no older results standing" {
    variant_spec
    ptxrun_exits 0 bench k.ini --samples 2 --csv r.csv --plot r.svg
    ptxrun_exits 1 bench k.ini -D v=2 --csv r.csv --plot r.svg
    [[ $(tail -n 1 r.csv) == ,,fail,* ]]
    [ "$(grep -c error-bar r.svg)" -eq 0 ]
    skipped s.ini
    ptxrun_exits 4 bench s.ini --csv /dev/full
    stderr_has "cannot write '/dev/full'"
}

@test "text is swept too, and stays text in CSV and SVG" {
    need xmllint
    cp "$HARNESS" 'a<b>.ptx'
    cp "$HARNESS" '=c.ptx'
    printf '%s\n' '[vars]' 'm = "=c"' 'status = 1' '[module]' 'file = ${m}.ptx' '[launch]' \
        'kernel = insist' 'grid = status' 'block = 1' 'params = 1' >m.ini
    ptxrun_exits 0 bench m.ini --sweep 'm=a<b>,=c' --samples 3 --csv - --plot p.svg
    split_lines "$output"
    [[ ${lines[0]} == m,launch,kernel,status,clock,median,* ]]
    stdout_has "'=c,insist,insist,pass,wall,"
    xmllint --noout p.svg
    [ "$(grep -c error-bar p.svg)" -eq 2 ]
    ptxrun_exits 0 bench m.ini --sweep 'm=a<b>,=c' --sweep status=1,4,16 --samples 3 --csv - --plot p.svg
    split_lines "$output"
    [[ ${lines[0]} == m,vars.status,launch,* ]]
    text_has plot "$(<p.svg)" '>m=a&lt;b&gt;<' '>status<' '>16<' 'not GPU time ('
}

@test "a baseline objects only beyond both the limit and the noise" {
    use_standin
    blocks_spec
    record base.json
    ptxrun_exits 0 bench b.ini --samples 8 --baseline base.json
    stdout_has 'no measurable difference'
    STANDIN_BLOCK=260000 ptxrun_exits 0 bench b.ini --samples 8 --baseline base.json
    STANDIN_BLOCK=125000 ptxrun_exits 0 bench b.ini --samples 8 --baseline base.json
    STANDIN_BLOCK=275000 ptxrun_exits 1 bench b.ini --samples 8 --baseline base.json
    stdout_has REGRESSED
    stderr_has 'fill: 10.0% slower'
    STANDIN_BLOCK=275000 ptxrun_exits 0 bench b.ini --samples 8 --baseline base.json --max-slowdown 12%
    jq '.rows[0].spread = 0.4' base.json >noisy.json
    STANDIN_BLOCK=275000 ptxrun_exits 0 bench b.ini --samples 8 --baseline noisy.json
}

@test "a baseline of another size or launch shape is refused, and one of other code is not" {
    use_standin
    cp "$HARNESS" k.ptx
    printf '%s\n' '[module]' 'file = k.ptx' '[buffers]' 'y = i32[4]' '[launch]' 'kernel = fill' \
        'grid = 3' 'block = 2' 'params = y, 1' 'bytes = 16' 'flops = 5' 'shared = 0' >b.ini
    record base.json
    local edit
    for edit in 's/grid = 3/grid = 1/' 's/block = 2/block = 1/' 's/\[4/[8/' 's/y, 1/y, 9/' 's/16/8/' \
        's/= 5/= 4/'; do
        sed "$edit" b.ini >c.ini
        ptxrun_exits 2 bench c.ini --samples 8 --baseline base.json
        stderr_has 'another size or launch shape: fill had'
        stdout_lacks 'vs baseline'
    done
    echo '// tuned' >>k.ptx
    sed 's/shared = 0/shared = 64/; /flops/d' b.ini >c.ini
    ptxrun_exits 0 bench c.ini --samples 8 --baseline base.json
}

@test "a rate above the peak is explained, and --strict fails a warning" {
    use_standin
    blocks_spec 'bytes = size > 1 ? 1e15 : 1'
    ptxrun_exits 0 bench b.ini --samples 8 --hot -D size=2 --strict
    stderr_has 'of peak is more than the memory can deliver: under --hot the data stays in the L2'
    ptxrun_exits 1 bench b.ini --samples 7 --strict
    stderr_has '--strict takes a warning for a failure: with fewer than 8'
    stderr_lacks 'of peak'
}

@test "no report replaces a file that the benchmark reads" {
    echo 1 >x1.csv
    echo 2 >x2.csv
    ln -s x2.csv link.csv
    launch_spec b.ini fill 'y, x[0]' '[sweep]' 'v = 1, 2' '[buffers]' 'x = i32[]: file("x${v}.csv")'
    record base.csv
    ptxrun_exits 2 bench b.ini --csv link.csv
    ptxrun_exits 2 bench b.ini --csv base.csv --baseline base.csv
    ptxrun_exits 2 bench b.ini --csv p.svg --plot p.svg
    [ "$(<x2.csv)" = 2 ]
    jq -e .rows base.csv
}

@test "too few samples decide no regression" {
    use_standin
    blocks_spec
    record base.json
    ptxrun_exits 2 bench b.ini --samples 7 --baseline base.json
    stderr_has 'at least 8 samples'
    ptxrun_exits 0 bench b.ini --samples 7 --json
    stderr_has 'the intervals are too narrow'
    echo "$output" >few.json
    ptxrun_exits 2 bench b.ini --baseline few.json
    stderr_has 'fewer than 8 samples'
}

@test "a baseline's rows are found in any order of the sweep, and a pin is no other -D" {
    use_standin
    blocks_spec
    record base.json --sweep blocks=1,2 --sweep size=3,4
    ptxrun_exits 0 bench b.ini --samples 8 --baseline base.json --sweep size=4,3 --sweep blocks=1,2 \
        -D blocks=2 --json
    json_holds '[.rows[].vs_baseline.ratio] == [1, 1]' '[.notes[] | tostring | select(test("-D"))] == []'
}

@test "a baseline that does not match is refused" {
    use_standin
    blocks_spec
    record base.json --sweep blocks=1,2
    local against=(bench b.ini --samples 8 --baseline base.json)
    ptxrun_exits 2 "${against[@]}" --sweep blocks=1,2,3
    stderr_has 'no time for fill [blocks=3]'
    ptxrun_exits 2 "${against[@]}" --sweep blocks=1
    stderr_has 'the baseline has fill [blocks=2]'
    ptxrun_exits 0 "${against[@]}" --sweep blocks=1,2 -D blocks=2
    ptxrun_exits 2 "${against[@]}" --sweep blocks=1,2 --device cpu
    stderr_has 'another device'
    ptxrun_exits 2 "${against[@]}" --hot
    ptxrun_exits 2 "${against[@]}" --max-slowdown 0.05
    stderr_has 'such as 5%'
    local damage
    for damage in '.schema = 2' 'del(.rows)' '.rows[0].median = "x"' '[]'; do
        jq "$damage" base.json >bad.json
        ptxrun_exits 2 bench b.ini --sweep blocks=1,2 --baseline bad.json
        stderr_has 'bad.json'
    done
    : >bad.json
    ptxrun_exits 2 bench b.ini --baseline bad.json
    stderr_has 'not JSON'
}

@test "a stored baseline of schema 1 is still read" {
    use_standin
    blocks_spec
    STANDIN_BLOCK=500000 ptxrun_exits 1 bench b.ini --sweep size=1,2 --samples 8 --json \
        --baseline "$DATA/bench/schema1.json"
    json_holds '[.rows[].vs_baseline | .regressed and (.ratio | round) == 2] == [true, true]'
    # Every field that it has is still written.
    jq -e --slurpfile old "$DATA/bench/schema1.json" \
        '[$old[0] | paths] - [paths] | map(select(.[0] != "notes")) == []' <<<"$output"
}

@test "a long benchmark shows a bar on a terminal" {
    variant_spec
    need script
    # It is stopped once the bar has shown, however long a busy machine takes for that.
    TERM=xterm run script -qfc "'$PTXRUN' bench k.ini --samples 1000000 &
        until grep -q 'bench[m]arking' screen || ! kill -0 \$!; do sleep 0.1; done; kill \$!" screen </dev/null
    stdout_has 'benchmarking ['
}
