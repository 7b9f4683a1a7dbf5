# Checking on the GPU, and the rerun that explains a fault without it. The tests named "stand-in" need no GPU.

load helpers
load standin

# Writes plain.ini: the planted fault of that name, neither checked nor expected.
unchecked() {
    sed -e '/^check *=/d' -e '/^\[expect-error\]/,$d' -e "s|= \.\./|= $ROOT/specs/$(dirname "$1")/../|" \
        "$ROOT/specs/$1.ini" >plain.ini
}

# Writes cubin.ini: the same, with the module as machine code for the first GPU.
as_cubin() {
    unchecked "$1"
    local arch
    arch=$("$PTXRUN" devices | grep -m 1 '^gpu:' | grep -o 'sm_[0-9]*')
    ptxas -arch="$arch" "$(sed -n 's/^file *= //p' plain.ini)" -o module.cubin
    sed 's/^file *=.*/file = module.cubin/' plain.ini >cubin.ini
}

# Each line of standard input is: spec|summary|element|thread|count. All name their source line.
findings_are() {
    "$PTXRUN" test "$ROOT/specs/faults" --json >suite.json || true
    local name summary element thread count found
    local -A findings
    while IFS='|' read -r name found; do
        findings[${name##*/}]+=$found
    done < <(jq -r '.cases[] | "\(.spec)|" + (.faults[0] |
        "\(.summary)|\(.element // "")|\(.thread // [] | join(","))|\(.count)|\(.source.line > 0)")' suite.json)
    while IFS='|' read -r name summary element thread count; do
        found=${findings[$name.ini]-}
        [ "$found" = "$summary|$element|$thread|$count|true" ] || fail "$name: $found" || wrong=1
    done
    [ -z "${wrong-}" ]
}

planted_findings() {
    cat <<'END'
global_write_past_end|out-of-bounds write|y[100]|36,0,0|1
global_read_before_start|out-of-bounds read|x[-1]|0,0,0|1
global_unsigned_index|out-of-bounds read|x[4294967295]|0,0,0|1
global_one_byte|out-of-bounds read|text[13]|0,0,0|1
global_vector_tail|out-of-bounds read|x[28]|7,0,0|1
global_into_neighbour|out-of-bounds write|a[128]|1,0,0|1
global_swapped_axes|out-of-bounds write|m[4, 0]|4,0,0|16
global_atomic|out-of-bounds atomic|bins[16]|16,0,0|16
global_null_pointer|out-of-bounds read||0,0,0|32
global_misaligned_vector|misaligned read|x[1]|0,0,0|8
global_misaligned_atomic|misaligned atomic|bytes[2]|0,0,0|1
global_device_variable|out-of-bounds write|counters[8]|8,0,0|1
constant_table|out-of-bounds read|weights[4]|4,0,0|1
shared_overflow|out-of-bounds write|tile[64]|63,0,0|1
shared_underflow|out-of-bounds read|tile[-1]|0,0,0|1
shared_into_neighbour|out-of-bounds read|first[32]|31,0,0|1
shared_dynamic_size|out-of-bounds write|tile[16]|16,0,0|48
shared_generic_pointer|out-of-bounds write|first[32]|31,0,0|1
shared_atomic|out-of-bounds atomic|bins[16]|16,0,0|16
shared_ldmatrix|out-of-bounds read|rows[256]|31,0,0|1
async_copy_source|out-of-bounds read|x[31]|31,0,0|1
trap|trap||5,0,0|1
assert|failed assertion||31,0,0|1
END
}

@test "the CPU device places each planted fault" {
    planted_findings | findings_are
}

@test "the GPU places each planted fault alike" {
    need_gpu
    planted_findings | findings_are
}

@test "the GPU finds each misuse of the heap, and nothing else" {
    need_gpu
    local name
    for name in overflow:write:20 use_after_free:read:29; do
        ptxrun_exits 0 "$ROOT/specs/faults/heap_${name%%:*}.ini" --json
        json_holds '.faults | length == 1' '.faults[0].detail | contains("in the device heap")' \
            ".faults[0] | \"\\(.access):\\(.source.line)\" == \"${name#*:}\""
    done
    ptxrun_exits 0 "$ROOT/specs/faults/heap_double_free.ini" --json
    json_holds '.faults | length == 1' '.faults[0] | .source.line == 36 and .count == 1'
}

@test "the GPU reports both halo reads of the faulty stencil, and goes on" {
    need_gpu
    unchecked ./stencil_faulty
    ptxrun_exits 3 plain.ini --check
    stderr_has 'out-of-bounds read in second_derivative, block (0,0,0) thread (0,0,0)' \
        '4 bytes at u[-1]; u is f32[150]' 'stencil_faulty.cu:12 (stencil_faulty.ptx:' \
        'block (2,0,0) thread (0,0,0)' '4 bytes at u[192]'
}

@test "the GPU counts every fault of a large grid, and names the first thread" {
    need_gpu
    unchecked faults/global_write_past_end
    sed -i -e 's/^grid .*/grid = 2**16/' -e 's/^params .*/params = y, 2**22/' plain.ini
    ptxrun_exits 3 plain.ini --check --json
    json_holds '.faults | length == 1' '.faults[0].count == 4194304 - 100' \
        '.faults[0] | .block == [1, 0, 0] and .thread == [36, 0, 0] and .index == 100'
}

@test "a GPU fault is explained by a rerun, also for a spec on standard input" {
    need_gpu
    unchecked faults/global_misaligned_vector
    ptxrun_exits 3 - --json --no-check <plain.ini
    json_holds '.error.kind == "misaligned"' '.faults | length == 1' '.faults[0].element == "x[1]"' \
        '.error.message | contains("x[1]")'
    stderr_has 'was run again'
}

@test "sound kernels that keep addresses between launches pass, with their own code's values" {
    need_gpu
    ptxrun_exits 0 test "$DATA/modules/sound" --strict
    stdout_has '5 passed'
}

@test "the largest cooperative grid that fits without checks also fits with them" {
    need_gpu
    printf '%s\n' '[module]' "file = $DATA/modules/sound/sound.cu" '[vars]' 'blocks = 100000' \
        '[buffers]' 'x = i32[blocks * 256]: 1' 'y = i32[blocks * 512]' '[launch]' \
        'kernel = wait_for_grid' 'grid = blocks' 'block = 256' 'cooperative = true' 'params = x, y' \
        '[expect y]' 'equals = 4' >k.ini
    ptxrun_exits 4 k.ini --no-check
    # shellcheck disable=SC2154 # set by bats
    [[ $stderr =~ largest\ grid\ that\ fits\ is\ ([0-9]+) ]]
    ptxrun_exits 0 k.ini -D blocks="${BASH_REMATCH[1]}"
}

@test "a fatbin is checked through the PTX of the code that runs" {
    need_gpu
    need nvcc
    unchecked faults/global_write_past_end
    sed -i 's/^file *=.*/file = module.fatbin/' plain.ini
    local number
    number=$("$PTXRUN" devices | grep -m 1 '^gpu:' | grep -o 'sm_[0-9]*' | cut -c 4-)
    nvcc -fatbin -arch="sm_$number" "$ROOT/kernels/faults/global.cu" -o module.fatbin
    ptxrun_exits 3 plain.ini
    stderr_has 'thread (36,0,0)' '4 bytes at y[100]'
    [ "$number" != 75 ] || return 0
    nvcc -fatbin -gencode "arch=compute_$number,code=sm_$number" \
        -gencode arch=compute_75,code=compute_75 "$ROOT/kernels/faults/global.cu" -o module.fatbin
    ptxrun_exits 3 plain.ini
    stderr_has 'its PTX is for another target (sm_75)' 'at y[100]' 'beside the buffer'
}

@test "a bad bulk copy ends the launch, and is still placed" {
    need_gpu
    "$PTXRUN" devices | grep -m 1 '^gpu:' | grep -q 'sm_\(9\|1..\)' || skip 'needs sm_90'
    ptxrun_exits 0 "$ROOT/specs/faults/bulk_copy.ini" --json
    json_holds '.faults | length == 1' '.faults[0] | .element == "y[0]" and .size == 256'
}

@test "a cubin's read past a buffer meets an unmapped page" {
    need_gpu
    need ptxas
    as_cubin ./stencil_faulty
    ptxrun_exits 3 cubin.ini --check
    stderr_has 'out-of-bounds access'
}

@test "a cubin's write just past a buffer is found afterwards" {
    need_gpu
    need ptxas
    as_cubin faults/global_write_past_end
    sed -i 's/^params .*/params = y, i32(100)/' cubin.ini
    ptxrun_exits 3 cubin.ini --check
    stderr_has 'out-of-bounds write' 'at y[100]; y is f32[100]'
}

@test "stand-in: a fault brings one rerun, which prints nothing" {
    use_standin
    unchecked ./params_pointers
    STANDIN_PRINT=2 STANDIN_RESULT=700 ptxrun_exits 3 - --no-check <plain.ini
    traced 2 cuInit
    traced 1 cuDevicePrimaryCtxRelease
    traced 1 cuMemHostAlloc
    stderr_has 'did not place the fault: no check saw it'
    stdout_is 'line 0' 'line 1'
}

@test "stand-in: --no-rerun and a checked run bring none" {
    use_standin
    STANDIN_RESULT=700 ptxrun_exits 3 "$ROOT/specs/saxpy.ini" --no-check --no-rerun
    STANDIN_RESULT=700 ptxrun_exits 3 "$ROOT/specs/saxpy.ini" --check
    traced 2 cuInit
    STANDIN_RESULT=700 ptxrun_exits 1 test "$ROOT/specs/saxpy.ini" --no-check --no-rerun
    traced 3 cuInit
}

@test "stand-in: data from standard input cannot be read again, which is said" {
    use_standin
    unchecked ./saxpy
    sed -i 's/^x = .*/x = f32[n]: file("-", "csv")/' plain.ini
    STANDIN_RESULT=700 ptxrun_exits 3 plain.ini --no-check -D n=2 <<<$'1\n2'
    stderr_has 'standard input has been read'
    traced 1 cuInit
}

@test "stand-in: buffers fall back on ordinary blocks where none can be mapped" {
    use_standin
    unchecked faults/global_write_past_end
    STANDIN_FAIL=cuMemAddressReserve=801 ptxrun_exits 0 plain.ini --check
    traced 0 cuMemMap
    ptxrun_exits 0 plain.ini --check
    traced 1 cuMemMap
}

@test "stand-in: accesses that are left unchecked are named" {
    use_standin
    cat >k.ptx <<'END'
.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 p) {
    .reg .b64 %a; .reg .b32 %r;
    ld.param.u64 %a, [p];
    multimem.ld_reduce.add.u32 %r, [%a];
}
END
    ptxrun_exits 0 - -v <<<$'[module]\nfile = k.ptx\n[launch]\ngrid = 1\nblock = 1\nparams = null'
    stderr_has 'k.ptx:7' 'not checked on the GPU: multimem.ld_reduce.add.u32 %r, [%a];'
}

@test "stand-in: without room for the checks' copy of a buffer, the run says so and does not start" {
    use_standin
    unchecked ./saxpy
    STANDIN_FREE=$((7 << 20)) ptxrun_exits 4 plain.ini -D n=2**19
    stderr_has 'out of memory' 'a second copy' --no-check
    traced 0 cuLaunchKernel
}

@test "stand-in: a launch makes as many driver calls however many buffers there are" {
    use_standin
    local count calls=()
    for count in 100 200 400; do
        {
            printf '[module]\nfile = %s\n[buffers]\n' "$ROOT/ptx/saxpy.ptx"
            seq -f 'x%g = f32[4]' "$count"
            seq -f '[launch]%%ngrid = 1%%nblock = 4%%nparams = 4, 2, x1, x%g' "$count" | sed 's/%n/\n/g'
        } >many.ini
        : >"$STANDIN_TRACE"
        ptxrun_exits 0 many.ini
        calls+=("$(wc -l <"$STANDIN_TRACE")")
    done
    [ $((calls[2] - calls[1])) -eq $((2 * (calls[1] - calls[0]))) ]
}

@test "stand-in: a fatbin's PTX is instrumented only where it is that of the code that runs" {
    use_standin
    need nvcc
    echo '__global__ void k(int *x) { *x = 1; }' >k.cu
    nvcc -fatbin -gencode arch=compute_90,code=sm_90 -gencode 'arch=compute_80,code=[sm_80,compute_80]' \
        -gencode arch=compute_75,code=compute_75 k.cu -o k.fatbin
    printf '%s\n' '[module]' 'file = k.fatbin' '[buffers]' 'x = i32[1]' '[launch]' 'grid = 1' \
        'block = 1' 'params = x' >k.ini
    export STANDIN_PARAMS=8
    STANDIN_ARCH=90 ptxrun_exits 0 k.ini
    stderr_has 'checked like a cubin'
    local pair
    for pair in 75=sm_75 86=sm_80 120=sm_80; do
        STANDIN_ARCH=${pair%=*} ptxrun_exits 0 inspect k.fatbin --json
        json_holds ".files[0].target == \"${pair#*=}\""
        STANDIN_ARCH=${pair%=*} ptxrun_exits 0 k.ini
        stderr_lacks 'like a cubin'
    done
}
