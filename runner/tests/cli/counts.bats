# --counts and [expect-counts]. scripts/record-counts.py records the counters in data/counts.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load standin

TRANSPOSE=$ROOT/specs/counts/transpose.ini

# shape KERNEL LINE...: a spec that launches one kernel of shapes.cu, with 8 warps in all.
shape() {
    printf '%s\n' '[module]' "file = '$ROOT/ptx/counts/shapes.ptx'" '[buffers]' \
        'in = f32[8192]: 0.5' 'out = f32[8192]' '[launch]' "kernel = $1" 'grid = 2' 'block = 128' \
        'params = ptr(in), ptr(out), 201' "${@:2}" >s.ini
}

# gate CONDITION LINE...: a transpose of 64 x 64, whose kernel is a var, and a gate on line 14.
gate() {
    printf '%s\n' '[module]' "file = '$ROOT/ptx/counts/transpose.ptx'" '[vars]' 'k = "padded"' \
        'n = 64' '[buffers]' 'in = f32[n, n]: i' 'out = f32[n, n]' '[launch]' "kernel = \${k}" \
        'grid = 2, 2' 'block = 32, 8' 'params = in, out, n' '[expect-counts]' "holds = $1" "${@:2}" >s.ini
}

# counts_are FILE: the launches in the JSON have the six counters of the file's lines.
counts_are() {
    diff <(awk '!/^#/ { print $1, $2, $3, $4, $5, $6, $7 }' "$1") <(jq -r '.counts.launches[] |
        [.label, (.total | .global_load_requests, .global_load_sectors, .global_store_requests,
         .global_store_sectors, .shared_load_wavefronts, .shared_store_wavefronts)] | join(" ")' <<<"$output")
}

@test "single requests cost what Nsight Compute counted on a GPU" {
    printf '%s\n' '[module]' "file = '$ROOT/ptx/counts/requests.ptx'" '[buffers]' 'g = u8[16384]' >s.ini
    awk '!/^#/ {
        printf "[set]\noffsets = i32[96]: ["
        for (i = 0; i < 96; i++) printf "%d,", $(8 + i % 32)
        printf "]\n[launch]\nkernel = %s\ngrid = 1\nblock = 32\nparams = ptr(g), uint3{1, 0, 0}, 0\n", $1
    }' "$DATA/counts/requests.txt" >>s.ini
    ptxrun_exits 0 s.ini --no-check --counts --json
    json_holds '.launches > 400'
    counts_are "$DATA/counts/requests.txt"
}

@test "small kernels cost what Nsight Compute counted on a GPU" {
    printf '%s\n' '[module]' "file = '$ROOT/ptx/counts/shapes.ptx'" '[buffers]' \
        'in = f32[8192]: rand()' 'out = f32[8192]' >s.ini
    awk '!/^#/ { print "[launch]\nkernel = " $1 "\ngrid = 2\nblock = 128\nparams = ptr(in), ptr(out), 201" }' \
        "$DATA/counts/shapes.txt" >>s.ini
    ptxrun_exits 0 s.ini --no-check --counts --json
    json_holds '.launches > 15'
    counts_are "$DATA/counts/shapes.txt"
}

@test "a statement whose addresses change from round to round" {
    local line offsets
    offsets=$(grep '^plain8 ' "$DATA/counts/requests.txt" | sed -n '2p;11p;30p' | tee lines | cut -d' ' -f8- | xargs)
    printf '%s\n' '[module]' "file = '$ROOT/ptx/counts/requests.ptx'" '[buffers]' 'g = u8[16384]' \
        '[constants]' "offsets = i32[96]: [${offsets// /,}]" '[launch]' 'kernel = plain8' 'grid = 1' \
        'block = 32' 'params = ptr(g), uint3{5, 5, 5}, 0' >s.ini
    line=$(awk '{ for (i = 2; i <= 7; i++) sum[i] += 5 * $i } END { for (i = 2; i <= 7; i++) printf " %d", sum[i] }' lines)
    echo "plain8$line" >sums
    ptxrun_exits 0 s.ini --no-check --counts --json
    counts_are sums
}

@test "the worst line comes first, with its array and stride" {
    ptxrun_exits 0 "$TRANSPOSE" -D n=64 -D kernel=strided --counts --json
    json_holds '.counts.launches[0].lines[0] | .line == 11 and .global_store_requests == 128
        and .global_store_sectors == 4096 and .global_store_excess_sectors == 4096 - 512
        and [.causes[] | .array, .stride] == ["out", 256]' '.counts.total.global_bytes == 32768'
    ptxrun_exits 0 "$TRANSPOSE" -D n=64 -D kernel=tiled --counts
    stdout_has '128 requests, 4096 wavefronts, 3968 bank conflicts' \
        'tile: a stride of 128 bytes (32 elements)' '32 arrivals of a warp'
    ptxrun_exits 0 "$TRANSPOSE" -D n=64 --counts
    stdout_lacks stride
    ptxrun_exits 0 "$TRANSPOSE" -D n=64 --json
    json_holds 'has("counts") | not'
}

@test "a misaligned start, idle lanes, atomics and arithmetic" {
    shape tail
    ptxrun_exits 0 s.ini --counts
    stdout_has 'in: a start 4 bytes (1 element) into a sector'
    # Threads 201 to 223 wait while their warp runs the line, and the last warp never gets there.
    ptxrun_exits 0 s.ini --counts --json
    json_holds '.counts.launches[0].lines[0] | .idle_lanes * 7 == .warp_instructions * 23'
    shape histogram
    ptxrun_exits 0 s.ini --counts --json
    json_holds '.counts.total | .shared_atomics == 256 and .shared_atomic_collisions == 8 * 31
        and .global_atomic_requests == 8 and .global_atomic_collisions == 0 and .barriers == 16'
    shape wmma_global
    ptxrun_exits 0 s.ini --counts --json
    json_holds '.counts.total.flops == 8 * 2 * 16 * 16 * 16'
    ptxrun_exits 0 "$ROOT/specs/saxpy.ini" -D n=1000 --counts --json
    json_holds '.counts.total | .flops == 2000 and (.flops_per_byte * 6000 | round) == 1000'
}

@test "counts are the same with any number of threads, checked or not" {
    PTXRUN_THREADS=1 ptxrun_exits 0 "$TRANSPOSE" -D n=512 -D kernel=tiled --counts
    local alone=$output
    PTXRUN_THREADS=4 ptxrun_exits 0 "$TRANSPOSE" -D n=512 -D kernel=tiled --counts --no-check
    [ "$output" = "$alone" ]
}

@test "[expect-counts] passes the padded tile and fails the other, naming the line" {
    gate 'shared_load_wavefronts <= n * n / 32'
    ptxrun_exits 0 s.ini
    stderr_has 's.ini:14: ok' 'shared_load_wavefronts = 128'
    ptxrun_exits 1 s.ini -D k=tiled
    stderr_has 's.ini:14: FAILED' 'shared_load_wavefronts = 4096, most at transpose.cu:26' 'tile: a stride'
    ptxrun_exits 1 test s.ini -D k=tiled
    ptxrun_exits 0 s.ini --dry-run
    stdout_has expect-counts
}

@test "[expect-counts] judges the launch above it, in each round" {
    shape tail '[repeat t]' 'count = 4' '[launch]' 'kernel = tail' 'grid = 2' 'block = 128' \
        'params = in, out, 32 * (t + 1)' '[expect-counts]' 'holds = global_store_requests == t + 1' \
        '[expect-counts]' 'holds = global_store_requests < 3' '[end]'
    ptxrun_exits 1 s.ini --counts --json
    json_holds '[.expectations[].passed] == [true, false]' \
        '.expectations[1].message | contains("t = 2")' '[.counts.launches[].runs] == [1, 4]' \
        '.counts.total.global_store_requests == 7 + 10'
}

@test "[expect-counts] that could not fail is refused" {
    local condition message
    while IFS=';' read -r condition message; do
        gate "$condition"
        ptxrun_exits 2 s.ini
        stderr_has "$message"
    done <<'CASES'
n > 0;names no count
shared_load_wavefronts;compare it with a limit
shared_load_wavefronts - 4;compare it with a limit
shared_load_wavefront < 4;did you mean 'shared_load_wavefronts'
barriers < out[0, 0];no buffer
CASES
    shape tail 'when = in[0] < 0' '[expect-counts]' 'holds = barriers == 0'
    ptxrun_exits 2 s.ini
    stderr_has 'never checked'
}

@test "on a GPU, [expect-counts] and --counts are worked out on the CPU device" {
    use_standin
    gate 'shared_load_bank_conflicts == 0'
    ptxrun_exits 0 s.ini --no-check --counts --json
    json_holds '.device == "gpu:0"' '.counts.total.shared_load_wavefronts == 128'
    ptxrun_exits 1 s.ini --no-check -D k=tiled
    stderr_has 'shared_load_bank_conflicts = 3968'
}
