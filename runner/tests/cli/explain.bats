# What a failed expectation says of its first wrong element, --trace, and --print of shared memory.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load standin

# mistake KERNEL X N LINE...: a spec with a launch on line 6, of two blocks of 128 threads unless
# GRID and BLOCK say otherwise.
mistake() {
    printf '%s\n' '[module]' "file = '$ROOT/ptx/testing/mistakes.ptx'" '[buffers]' \
        "x = f32[256]: $2" 'y = f32[256]' '[launch]' "kernel = $1" "grid = ${GRID:-2}" \
        "block = ${BLOCK:-128}" "params = x, y, $3" "${@:4}" >s.ini
}

# launch KERNEL PARAMS: the lines of a further launch.
launch() {
    printf '%s\n' '[launch]' "kernel = $1" 'grid = 2' 'block = 128' "params = $2"
}

# at TEXT: the place of the one line of the kernels' source that has the text.
at() {
    echo "mistakes.cu:$(grep -nF "$1" "$ROOT/kernels/testing/mistakes.cu" | cut -d: -f1)"
}

@test "a wrong element is traced to the launch, the thread and the line of its last store" {
    mistake twice i 256 "$(launch spoil 'x, y, 205')" '[expect y]' 'equals = 2 * i'
    ptxrun_exits 1 s.ini
    stderr_has 'y[205] was last written in launch spoil (line 11), by block (1,0,0) thread (77,0,0)' \
        "$(at 'y[n] += 1') (mistakes.ptx:" 'st.global.f32'
    stderr_lacks 'form a pattern' NaN
    ptxrun_exits 1 s.ini --json --no-check
    json_holds '.expectations[0].message | contains("block (1,0,0) thread (77,0,0)")' \
        '.error.message == .expectations[0].message' '.launches == 2'
    ptxrun_exits 1 test s.ini
    [[ $output$stderr == *'block (1,0,0) thread (77,0,0)'* ]]
}

@test "a store after the expectation, or in a later round, is not blamed" {
    mistake twice i 256 '[repeat t]' 'count = 5' "$(launch spoil 'x, y, 3')" '[expect y]' \
        'equals = 2 * i' 'atol = 2.5' '[end]' "$(launch twice 'x, y, 256')"
    ptxrun_exits 1 s.ini
    stderr_has 'at t = 2' 'y[3] was last written in launch spoil#3 (line 13)'
}

@test "an element that no kernel wrote, or that the spec wrote last" {
    mistake twice 'i + 1' 200 '[expect y]' 'equals = 2 * x'
    ptxrun_exits 1 s.ini
    stderr_has 'nothing wrote y[200]' 'a tail, the last 56 elements, from 200 on'
    mistake twice i 256 '[set]' 'y = y' '[expect y]' 'equals = 1'
    ptxrun_exits 1 s.ini
    stderr_has 'y[0] was last written by the [set] on line 12'
}

@test "of many atomics, the same one is named on every run" {
    GRID=2 mistake total 1 0 '[expect y]' 'equals = 0'
    ptxrun_exits 1 s.ini
    stderr_has 'block (1,0,0) thread (127,0,0), as the last of 256 stores' atom.global.add.f32
}

@test "a NaN is traced to the instruction that made it, and to the infinity before that" {
    mistake softmax 'i == 77 ? 100 : 1' 0 '[expect y]' 'holds = y[i] >= 0'
    ptxrun_exits 1 s.ini
    stderr_has 'the NaN was made from inf and inf' 'div.rn.f32' 'that infinity was made' \
        "$(at __expf) (mistakes.ptx:" ex2.approx
}

@test "a NaN is followed through shared memory, another thread and a later launch" {
    mistake roots 'i == 200 ? -4 : 1' 0 "$(launch twice 'y, x, 256')" '[expect x]' 'equals = 256'
    ptxrun_exits 1 s.ini
    stderr_has 'x[128] was last written in launch twice (line 11)' \
        'the NaN was made from -4 in launch roots (line 6), by block (1,0,0) thread (72,0,0)' sqrt.rn
}

@test "a NaN that was thrown away is not blamed" {
    mistake decoy 'i + 1' 9 '[expect y]' 'equals = 0'
    ptxrun_exits 1 s.ini
    stderr_has 'the NaN was made from 0 and 0' div.rn.f32
    stderr_lacks sqrt
}

@test "a NaN among the inputs is named by its element" {
    GRID=1 BLOCK=64 mistake staged 'i == 9 ? nan : 1' 0 '[expect y]' 'equals = 1'
    ptxrun_exits 1 s.ini
    stderr_has 'y[245] was last written' 'the NaN was already in x[9]'
    mistake total 'i == 70 ? inf : 1' 0 '[expect y]' 'equals = 0'
    ptxrun_exits 1 s.ini
    stderr_has 'the infinity was already in x[70]'
}

@test "an overflow to half precision is followed through a matrix product" {
    GRID=1 BLOCK=32 mistake square 'i == 20 ? 1e6 : 1' 0 '[expect y]' 'equals = 16'
    ptxrun_exits 1 s.ini
    stderr_has 'the infinity was made from 1000000' 'thread (20,0,0)' cvt.rn.f16.f32
}

# wrong_where SHAPE CONDITION: runs a spec in which just those elements are wrong.
wrong_where() {
    mistake twice i 256 '[buffers]' "m = i32[$1]: $2" '[expect m]' 'equals = 0'
    ptxrun_exits 1 s.ini
}

@test "patterns of wrong elements" {
    local shape condition pattern
    while IFS=';' read -r shape condition pattern; do
        wrong_where "$shape" "$condition"
        stderr_has "form a pattern: $pattern"$'\n'
    done <<'CASES'
1000;i == 999;a tail, the last element
1000;i < 32;the first 32 elements
1000;i >= 64 && i < 96;elements 64 to 95
1000;i % 3 == 1;every 3rd element from 1 to 997
3_000_000;i % 1001 == 7;every 1001st element from 7 to 2999003
1024;i % 64 >= 48;elements 48 to 63 of every 64
1000;i >= 900 && i != 950;a tail, the last 100 elements, from 900 on, but for 1 there
20, 30;i0 == 7;row 7
20, 30;i1 == 29;column 29 (the last)
20, 30;i0 >= 16;the last 4 rows, from 16 on
20, 30;i1 % 2;every 2nd column from 1 to 29
20, 30;i0 >= 16 || i1 >= 24;two tails, the rows from 16 on and the columns from 24 on
20, 30;i0 % 19 == 0 || i1 % 29 == 0;the border, that is the first and last rows and columns
20, 20;i0 == i1;the diagonal
4, 5, 6;i0 == 2;slice 2 along i0
CASES
}

@test "no pattern is claimed where there is none" {
    local condition
    for condition in 'rand() < 0.3' 'i == 5 || i == 40' 'i == 3 || i == 4 || i == 9 || i == 500' 1; do
        wrong_where '20, 30' "$condition"
        stderr_lacks 'form a pattern'
    done
}

@test "a failure on a GPU gives a command that explains it" {
    use_standin
    mistake twice 'i + k' 256 '[expect y]' 'equals = 3 * x' '[vars]' 'k = 1'
    mv s.ini "a b.ini"
    ptxrun_exits 1 'a b.ini' -D k=2 --no-check
    stderr_has "run: ptxrun 'a b.ini' -D k=2 --no-check --device cpu"
    local command=${stderr#*run: ptxrun}
    eval "ptxrun_exits 1 ${command%%$'\n'*}"
    stderr_has 'y[0] was last written in launch twice'
}

@test "--trace shows a thread's lines, loads and stores" {
    mistake twice 'i + 0.5' 256 "$(launch spoil 'x, y, 205')"
    ptxrun_exits 0 s.ini --trace 'block (1,0,0) thread (77,0,0)'
    stdout_has 'trace of twice: block (1,0,0) thread (77,0,0)' "$(at '2 * x[THREAD]')" \
        'load x[205] = 205.5' 'store y[205] = 411' 'trace of spoil' 'store y[205] = 412'
    ptxrun_exits 0 s.ini --trace 'twice: block 1 thread 77'
    stdout_lacks spoil
    ptxrun_exits 0 s.ini --trace 'y[205]' --json
    json_holds '.trace.block == [1, 0, 0] and .trace.thread == [77, 0, 0]' \
        '[.trace.steps[] | select(.access) | [.launch, .access, .element, .value]] ==
         [["spoil", "load", "y[205]", "411"], ["spoil", "store", "y[205]", "412"]]'
}

@test "--trace shows the text of a source that is at hand, and of no other kind of file" {
    mistake twice i 256
    cp "$ROOT/kernels/testing/mistakes.cu" "$ROOT/ptx/testing/mistakes.ptx" .
    sed -i 's/^file = .*/file = mistakes.ptx/' s.ini
    ptxrun_exits 0 s.ini --trace 'thread 1'
    stdout_has 'y[THREAD] = 2 * x[THREAD];'
    mv mistakes.cu secret.txt
    sed -i 's/"[^"]*mistakes.cu"/"secret.txt"/' mistakes.ptx
    ptxrun_exits 0 s.ini --trace 'thread 1'
    stdout_has secret.txt
    stdout_lacks THREAD
}

@test "--trace keeps the start and the end, and says where it cut" {
    mistake running_sum 1 1000
    ptxrun_exits 0 s.ini --trace 'thread 3' --trace-limit 20
    stdout_has 'store y[3] = 1'$'\n' 'cut here' 'store y[3] = 1000'
    stdout_lacks 'y[3] = 500'
    split_lines "$output"
    ((${#lines[@]} <= 23))
    [[ $output =~ --trace-limit\ ([0-9]+) ]]
    ptxrun_exits 0 s.ini --trace 'thread 3' --trace-limit "${BASH_REMATCH[1]}"
    stdout_has 'y[3] = 500'
    stdout_lacks 'cut here'
}

@test "--trace shows a thread that never ends, or that faults" {
    GRID=1 BLOCK=1 mistake running_sum 1 -1
    ptxrun_exits 124 s.ini --trace 'thread 0' --timeout 0.3
    stdout_has 'cut here' 'load x['
    GRID=3 mistake twice i 300
    ptxrun_exits 3 s.ini --trace 'block 2 thread 0'
    stdout_has "$(at '2 * x[THREAD]')"
}

@test "--trace refuses a thread or an element that is not there" {
    mistake twice i 200
    local text message
    while IFS=';' read -r text message; do
        ptxrun_exits 2 s.ini --trace "$text"
        stderr_has "$message"
    done <<'CASES'
77;neither a thread nor an element
block 2 thread 0;no launch had block (2,0,0) thread (0,0,0)
twice#2: thread 0;no such launch had
twic: thread 0;did you mean 'twice'
y[256];y is f32[256]
y[1, 2];y is f32[256]
z[0];'z'
CASES
    ptxrun_exits 0 s.ini --trace 'y[200]'
    stderr_has 'nothing wrote y[200]'
}

@test "--print shows a __shared__ array of one block" {
    mistake roots 'i * i' 0
    ptxrun_exits 0 s.ini --print 'f16(parts)@1'
    stdout_is $(seq 128 255)
    ptxrun_exits 0 s.ini --print 'f16(parts)' --print 'f16(parts)@roots:1,0' --json
    json_holds '.values["f16(parts)"] == [range(128)]' '.values["f16(parts)@roots:1,0"][0] == 128'
    ptxrun_exits 0 "$ROOT/specs/counts/transpose.ini" -D n=64 --print 'tile@1,1' --json
    json_holds '.values["tile@1,1"] | .[0] == 32 * 64 + 32 and .[33] == 33 * 64 + 32 and .[32] == "nan"'
    ptxrun_exits 2 s.ini --print 'parts@2'
    stderr_has 'no launch had both'
    ptxrun_exits 2 s.ini --print part
    stderr_has 'in shared memory there is: parts'
    ptxrun_exits 2 s.ini --print 'y@1'
    stderr_has 'no __shared__ array'
}

@test "a NaN is followed through bulk copies and wgmma" {
    sed -e 's/^b = .*/b = f16[n, k]: i0 == 9 \&\& i1 == 70 ? nan : randn()/' -e '/golden/d' \
        -e "s|\.\./\.\.|$ROOT|" "$ROOT/specs/hopper/triton_matmul.ini" >s.ini
    echo 'holds = c[i] == c[i]' >>s.ini
    ptxrun_exits 1 s.ini
    stderr_has 'pattern: column 9' cp.async.bulk.tensor 'the NaN was already in b[9, 70]'
}

@test "a [host] step is named only where it changed the element" {
    need cc
    echo 'void f(float *y) { y[7] = -1; }' >f.c
    mistake twice i 256 '[host]' 'file = f.c' 'function = f' 'params = y' '[expect y]' \
        'equals = 2 * i' '[expect y]' 'equals = 1' 'where = i == 9'
    ptxrun_exits 1 s.ini --allow-host
    stderr_has 'y[7] was last written by the [host] on line 11' 'y[9] was last written in launch twice'
}
