#!/usr/bin/env bats
# Launches, [set], [repeat], expectations and outputs.
# shellcheck disable=SC2016,SC2154 # `${var}` is meant for the spec; bats sets $stderr

load helpers

LAUNCH=('[launch]' 'threads = n' 'block = 4' 'params = n, 2, x, y')
# For an expectation on a buffer that the launch leaves alone.
MEANT=('vacuous = true')

# Writes a spec in which x = 0, 1, ... and y = 1; each launch adds 2x to y.
write() {
    printf '%s\n' '[module]' "file = $ROOT/ptx/saxpy.ptx" '[vars]' 'n = 8' '[buffers]' \
        'x = f32[n]: i' 'y = f32[n]: 1' "$@" >spec.ini
}

# runs STATUS LINE...
runs() {
    write "${@:2}"
    ptxrun_exits "$1" spec.ini
}

launched() {
    runs "$1" "${LAUNCH[@]}" "${@:2}"
}

with_params() {
    runs "$1" "${@:3}" '[launch]' 'grid = 1' 'block = 8' "params = $2"
}

@test "a failed expectation shows the count, the first few and the largest error" {
    launched 1 '[expect y]' 'equals = i < 2 ? 2*i + 1 : 3*i'
    stderr_has 'spec.ini:12: FAILED: y: 6 of 8 elements differ (exact)' 'y[2]: got 5, want 6' \
        'largest error 6, at y[7]: got 15, want 21'
    ptxrun_exits 1 spec.ini --json
    json_holds '.status == "fail"'
}

@test "every expectation is checked, also after one has failed" {
    launched 1 '[expect y]' 'equals = 0' '[expect x]' 'equals = 9'
    stderr_has 'y: 8 of 8' 'x: 8 of 8'
}

@test "tolerances" {
    launched 1 '[expect y]' 'equals = (2*i + 1) * (1 + 2**-22)'
    stderr_has 'got 1, want 1.0000002' 'may be rounding'
    launched 0 '[expect y]' 'equals = (2*i + 1) * (1 + 2**-22)' 'ulp = 4'
    launched 0 '[expect y]' 'equals = (2*i + 1) * 1.001' 'rtol = 0.001'
    launched 1 '[expect y]' 'equals = 2*i + 1.5' 'atol = 0.49'
    launched 2 '[expect y]' 'equals = 100' 'rtol = 1e6'
    stderr_has 'spec.ini:14:' '0 passes for any value'
    launched 2 '[expect y]' 'equals = 0' 'atol = inf'
    launched 2 '[expect y]' 'holds = y > 0' 'atol = 1'
}

@test "a NaN fails unless nan = equal, and is never shown alike" {
    runs 1 'z = f32[1]: nan' "${LAUNCH[@]}" '[expect z]' 'equals = nan' 'atol = 1'
    stderr_has 'nan = equal'
    stderr_lacks 'want nan'
    runs 0 'z = f32[1]: nan' "${LAUNCH[@]}" '[expect z]' 'equals = nan' 'nan = equal' "${MEANT[@]}"
}

@test "a buffer that the kernel did not reach looks unwritten" {
    runs 1 '[launch]' 'grid = 1' 'block = 4' 'params = n, 2, x, y' '[expect y]' 'equals = 2*i + 1'
    stderr_has 'y looks partly unwritten'
    runs 1 'z = f32[n]: undef' "${LAUNCH[@]}" '[expect z]' 'equals = 1'
    stderr_has 'z looks unwritten, with 8 of them still undef'
    launched 1 '[expect y]' 'equals = 100'
    stderr_lacks 'y looks'
}

@test "old() is the first fill, and forgetting it gets a hint" {
    launched 0 "${LAUNCH[@]}" '[expect y]' 'equals = 4*x[i] + old(y[i])'
    launched 1 '[expect y]' 'equals = 2*x[i] + y[i]'
    stderr_has 'old(y[i])'
}

@test "an expectation that could not fail is refused" {
    launched 2 '[expect y]' 'equals = y'
    stderr_has 'compares y with itself'
    runs 2 'm = float2[2, 3]' "${LAUNCH[@]}" '[expect m]' 'equals = m[i0, i1]'
    stderr_has 'compares m with itself'
    runs 0 'm = f32[2, 2]: i0 + i1' "${LAUNCH[@]}" '[expect m]' 'equals = m[i1, i0]' "${MEANT[@]}"
    runs 0 'v = int2[2]: {i, i}' "${LAUNCH[@]}" '[expect v]' 'equals = {v.y, v.x}' "${MEANT[@]}"
    launched 2 '[expect y]' 'holds = 3*x[i] + 1'
    stderr_has "write 'equals' for 'holds'"
    launched 0 '[expect y]' 'holds = isfinite(y)' "${MEANT[@]}"
    launched 2 '[expect y]' 'holds = y != nan'
    stderr_has '!isnan(...)'
    launched 2 '[expect y]' 'holds = !(f32(nan) == y)'
    launched 2 '[expect y]' 'holds = y == 0 || -2'
    stderr_has "'-2' is a condition by itself"
    launched 2 '[expect y]' 'holds = y != 0 && 2'
    launched 2 '[expect y]' 'holds = y == 0 || y == 1 || 2'
}

@test "with a tolerance, integers may be expected to be near a real" {
    runs 2 'k = i32[4]: i' "${LAUNCH[@]}" '[expect k]' 'equals = i + 0.6'
    runs 0 'k = i32[4]: i' "${LAUNCH[@]}" '[expect k]' 'equals = i + 0.6' 'atol = 1' "${MEANT[@]}"
    runs 1 'k = i32[4]: i' "${LAUNCH[@]}" '[expect k]' 'equals = i + 1.6' 'atol = 1'
    stderr_has 'k[0]: got 0, want 2'
}

@test "[expect-error] belongs to the rounds of its launch" {
    runs 2 '[repeat]' 'count = 2' "${LAUNCH[@]}" '[end]' '[repeat]' 'count = 1' '[expect-error]' '[end]'
    stderr_has 'inside the same [repeat]'
}

@test "axes may be written as a dim3, but params take no brackets" {
    runs 0 '[launch]' 'grid = dim3(2, 1)' 'block = dim3(4)' 'params = n, 2, x, y' \
        '[expect y]' 'equals = 2*i + 1'
    with_params 2 '[n, 2, x, y]'
    stderr_has 'no brackets around them'
}

@test "holds and where" {
    launched 0 '[expect y]' 'holds = y[i] > y[i - 1]' 'where = i > 0'
    launched 1 '[expect y]' 'holds = y < 14'
    stderr_has 'the condition fails for 1 of 8 elements' 'y[7]: got 15'
    launched 2 '[expect y]' 'equals = 0' 'where = i > n'
    stderr_has 'selects no element'
}

@test "an expected value of another type or count is refused" {
    launched 2 '[expect y]' 'equals = [1, 3]'
    launched 2 '[expect y]' 'equals = f64[n]: 2*i + 1'
    launched 2 '[expect why]' 'equals = 1'
    launched 2 '[expect n]' 'equals = 8'
    stderr_has "'n' is a var"
}

@test "[set] sees the whole buffer as it was" {
    write '[set]' 'x = x[n - 1 - i]' "${LAUNCH[@]}" '[expect y]' 'equals = 2*(n - 1 - i) + 1'
    ptxrun_exits 0 spec.ini -D n=600000
}

@test "[repeat] nests, counts from 0, and names the round that failed" {
    runs 0 '[repeat a]' 'count = 4' '[repeat b]' 'count = a' "${LAUNCH[@]}" '[end]' '[end]' \
        '[expect y]' 'equals = 6*2*i + 1'
    runs 1 '[repeat t]' 'count = 5' "${LAUNCH[@]}" '[expect y]' 'holds = y[1] < 6' '[end]'
    stderr_has 'in [repeat] at t = 2'
    [ "$(grep -c FAILED <<<"$stderr")" -eq 1 ]
    runs 2 '[repeat t]' 'count = 1' "${LAUNCH[@]}" '[end]' '[expect y]' 'equals = t'
}

@test "a launch may be sized by what an earlier one wrote" {
    launched 0 '[launch]' 'grid = 1' 'block = y[1]' 'params = n, y[0], x, y' \
        '[expect y]' 'equals = 2*i + 1 + (i < 3 ? i : 0)'
}

@test "params are checked for count, size and kind" {
    with_params 2 'n, 2, x'
    stderr_has "'params' has 3 values, but saxpy takes 4" 'saxpy(.u32, .f32, .u64, .u64)'
    with_params 2 '2.5, n, x, y'
    stderr_has 'an integer is needed' 'parameter 1 of saxpy'
    with_params 2 'n, f64(1), x, y'
    stderr_has 'f64 of 8 bytes, but parameter 2 of saxpy is .f32'
    with_params 2 'n, i32(1), x, y'
    with_params 2 'x, y, n, 2'
    stderr_has 'is an address'
    with_params 2 'n, 2, x, n'
    stderr_has 'parameter 4 of saxpy is a pointer'
    with_params 2 '2**32, 2, x, y'
    with_params 2 'n, 2, x + 4, y'
    stderr_has '&x[k]'
    with_params 0 '-1, 2, null, null'
}

@test "an address may point into a buffer" {
    runs 0 '[launch]' 'grid = 1' 'block = 4' 'params = 4, 1, &x[4], y' \
        '[expect y]' 'equals = [5, 6, 7, 8, 1, 1, 1, 1]'
    with_params 2 'n, 1, &x[n + 1], y'
}

@test "geometry is checked before anything runs" {
    runs 2 '[launch]' 'grid = n / 3' 'block = 4' 'params = n, 2, x, y'
    stderr_has 'cdiv'
    runs 2 '[launch]' 'grid = n // 256' 'block = 256' 'params = n, 2, x, y'
    stderr_has 'grid is 0 along x'
    runs 2 '[launch]' 'grid = 1' 'params = n, 2, x, y'
    stderr_has "needs 'block'"
    runs 2 '[launch]' 'grid = 1' 'block = 64, 64' 'params = n, 2, x, y'
    stderr_has 1024
    runs 2
    stderr_has 'no [launch]'
}

@test "[output] writes columns, selected rows and a file for each round" {
    launched 0 '[output]' 'values = i, y, y - x' 'where = x > 5' 'file = t.csv'
    [ "$(<t.csv)" = $'i,y,y - x\n6,13,7\n7,15,8' ]
    launched 0 '[output]' 'values = sum(t, 0, n, y[t])'
    stdout_has 64
    runs 0 '[repeat t]' 'count = 2' "${LAUNCH[@]}" '[output]' 'values = y' 'file = y${t}.npy' '[end]'
    runs 0 '[repeat t]' 'count = 2' "${LAUNCH[@]}" '[expect y]' 'equals = file("y${t}.npy")' '[end]'
    exits 1 cmp -s y0.npy y1.npy
    runs 2 'z = f32[3]' "${LAUNCH[@]}" '[output]' 'values = y, z'
    stderr_has 'z has 3 elements, but 8 are needed'
}

@test "[expect-error] needs a fault, and one of its kind" {
    local faulty=('[launch]' 'grid = 1' 'block = 8' 'params = n, 2, x, null')
    runs 3 "${faulty[@]}"
    runs 0 "${faulty[@]}" '[expect-error]' 'kind = out-of-bounds'
    runs 1 "${faulty[@]}" '[expect-error]' 'kind = assert'
    stderr_has 'expected a fault of kind assert, but it was out-of-bounds'
    launched 1 '[expect-error]'
    launched 2 '[expect-error]' 'kind = oob'
}

@test "under --check later launches still run, each fault is told once, and nothing is written" {
    write '[repeat]' 'count = 3' '[launch]' 'grid = 1' 'block = 9' 'params = 9, 2, x, y' '[end]' \
        '[output]' 'values = y' 'file = y.csv'
    ptxrun_exits 3 spec.ini --check --json
    json_holds '[.faults[].count] == [3, 3, 3]'
    [ ! -e y.csv ]
}

@test "--dry-run finds a bad element deep in a buffer" {
    write 'z = u16[70000]: i' "${LAUNCH[@]}"
    ptxrun_exits 2 spec.ini --dry-run
    stderr_has 'at i = 65536'
}

@test "--dry-run follows 'where'" {
    write "${LAUNCH[@]}" '[expect y]' 'equals = 0' 'where = i > n'
    ptxrun_exits 2 spec.ini --dry-run
    stderr_has 'selects no element'
    write "${LAUNCH[@]}" '[expect y]' 'equals = 1 // (i - 3)' 'where = i > 2'
    ptxrun_exits 2 spec.ini --dry-run
    stderr_has 'at i = 3'
    write "${LAUNCH[@]}" '[expect y]' 'equals = 1 // (i - 3)' 'where = i > 3'
    ptxrun_exits 0 spec.ini --dry-run
}

# printing STATUS LINE...: two threads print the same line of six pointers.
printing() {
    printf '%s\n' '[module]' "file = $ROOT/ptx/params.ptx" '[repeat k]' 'count = 2' '[launch]' \
        'kernel = six_pointers' 'grid = 1' 'block = 1' \
        'params = ptr(k + 1), ptr(2), ptr(3), ptr(4), ptr(5), ptr(6)' '[end]' \
        '[expect-stdout]' "${@:2}" >spec.ini
    ptxrun_exits "$1" spec.ini
}

@test "[expect-stdout]" {
    local one='"0x1 0x2 0x3 0x4 0x5 0x6\n"' two='"0x2 0x2 0x3 0x4 0x5 0x6\n"'
    printing 0 "equals = $one," "  $two"
    printing 1 "equals = $two, $one"
    stderr_has 'stdout differs at line 1' "got  $one" "want $two"
    printing 0 "equals = $two, $one" 'order = any'
    printing 1 "equals = $one, $one" 'order = any'
    printing 0 'contains = 0x2 0x2'
    printing 1 'contains = "0x1", "0x7"'
    printing 2 'contains = ""'
    printf '0x1 0x2 0x3 0x4 0x5 0x6\r\n0x2 0x2 0x3 0x4 0x5 0x6\r\n' >windows.txt
    printing 0 'equals = file("windows.txt")'
}

# constants STATUS LINE...: each constant has an initialiser, so that none has to be set.
constants() {
    sed -E '/^\.const/{s/\];/] = {0};/;t;s/;/ = 0;/;/f64/s/= 0/= 0.0/}' "$ROOT/ptx/constants.ptx" >constants.ptx
    printf '%s\n' '[module]' 'file = constants.ptx' '[buffers]' 'out = f64[4, 4]' \
        "${@:2}" '[launch]' 'grid = 1' 'block = 4, 4' 'params = out' >spec.ini
    ptxrun_exits "$1" spec.ini --print offset
}

@test "a symbol takes PTX's type or a stated one, and reads back as it was set" {
    constants 0 '[constants]' 'offset = -3' 'table_a = f64[4, 4]: i' 'scale = table_a[1, 1]'
    stdout_is -3
    constants 0 '[set]' 'offset = i32(1)' '[set]' 'offset = offset - 5'
    stdout_is -4
    constants 2 '[constants]' 'table_a = [1, 2]'
    stderr_has 'state the value'
    constants 2 '[constants]' 'scale = 1' '[buffers]' 'scale = f64[1]'
    stderr_has 'both a symbol and the buffer'
}

# signs STATUS LINE...: after a kernel has stored the bits of -5 in `int low` and `short narrow`.
signs() {
    cat >signs.ptx <<-'END'
		.version 7.0
		.target sm_75
		.address_size 64
		.global .u32 low;
		.global .u16 narrow;
		.global .u32 small = 7;
		.entry k() { st.global.u32 [low], -5; st.global.u16 [narrow], -5; ret; }
	END
    printf '%s\n' '[module]' 'file = signs.ptx' '[launch]' 'grid = 1' 'block = 1' "${@:2}" >spec.ini
    ptxrun_exits "$1" spec.ini
}

@test "a formula does not guess the sign of a symbol whose top bit is set" {
    signs 2 '[expect low]' 'holds = low >= 0'
    stderr_has 'spec.ini:7:' "'low' is -5 if signed and 4294967291 if not" 'i32(low) or u32(low)'
    signs 2 '[constants]' 'low = 0' '[expect low]' 'holds = low != -5'
    signs 2 '[expect low]' 'holds = i64(low) > 0'
    signs 2 '[output]' 'values = narrow'
    stderr_has '-5 if signed and 65531 if not' 'i16(narrow) or u16(narrow)'

    signs 1 '[expect low]' 'holds = i32(low) >= 0'
    signs 0 '[expect low]' 'holds = u32(low) == 2**32 - 5 && small == 7'
    signs 0 '[expect low]' 'holds = i32(2*low + 1) == -9'
    signs 0 '[expect small]' 'holds = small == 7 || low > 0' "${MEANT[@]}"
    signs 0 '[expect low]' 'equals = -5' '[expect low]' 'holds = low < 0'
    signs 0 '[constants]' 'low = i32(0)' '[expect low]' 'holds = low == -5'
    signs 0 '[constants]' 'low = u32(0)' '[expect low]' 'holds = low > 0'
    signs 0 '[constants]' 'low = 4000000000' '[expect low]' 'holds = low > 4000000000'
    signs 0 '[constants]' 'low = -100' '[expect low]' 'holds = low == -5'
    signs 1 '[expect low]' 'equals = 3' 'atol = 10'
    stderr_has 'whether low is signed' 'i32(...) or u32(...)'
    signs 0 '[expect low]' 'equals = i32(-9)' 'atol = 5'
}

@test "a sentinel settles the sign of a constant only" {
    local sentinel
    for sentinel in -1 '~0' 0xFFFFFFFF 0x80000000 '-2**31'; do
        signs 2 '[constants]' "low = $sentinel" '[expect low]' 'holds = low < 10'
        stderr_has '-5 if signed and 4294967291 if not'
    done
    signs 1 '[constants]' 'low = -1' '[expect low]' 'equals = u32(-5)' '[expect low]' 'holds = low < 10'
    constants 0 '[constants]' 'offset = -1' 'scale = f64(offset)'
    stdout_is -1
    stderr_lacks 'if signed'
}

@test "--print does not guess the sign of a symbol either" {
    signs 0
    ptxrun_exits 2 spec.ini --print small --print low
    stderr_has "'low' is -5 if signed and 4294967291 if not" 'i32(low) or u32(low) in an [output]'
    stderr_lacks "'small'"
}

@test "a symbol of no known type has an address, but no elements" {
    constants 0 'p = ptr[1]: &table_a'
    constants 2 'p = ptr[1]: &table_a[1]'
    stderr_has "declares 'table_a' as bytes"
}

@test "a sweep's list cannot use another swept var, nor does a tag use one" {
    write "${LAUNCH[@]}" '[vars]' 'half_n = n // 2' '[set]' 'y = m' '[sweep]' 'n = 4, 8' 'm = 1, half_n'
    ptxrun_exits 1 test spec.ini
    stdout_has 'the list for m uses n'
    ptxrun_exits 0 test spec.ini -D n=8
    write "${LAUNCH[@]}" '[test]' 'tags = big' '[sweep]' 'big = 0, 1'
    ptxrun_exits 1 test spec.ini
    stdout_has "nothing uses 'big'"
}

@test "modules have names, and symbols of their own" {
    cat >spec.ini <<EOF
[module a]
file = $ROOT/ptx/constants.ptx
[module b]
file = $ROOT/ptx/constants.ptx
[buffers]
out = f64[16]
[constants a]
offset = 1
[constants b]
offset = 2
scale = 0
table_a = f64[16]
table_b = f64[16]
table_c = f64[16]
[launch]
module = b
grid = 1
block = 4, 4
params = out
[expect out]
equals = a::offset + 1
EOF
    ptxrun_exits 0 spec.ini
    sed -i '/module = b/d' spec.ini
    ptxrun_exits 2 spec.ini
    stderr_has 'say which module is meant'
}
