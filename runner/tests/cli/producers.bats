#!/usr/bin/env bats
# What Triton's and Numba's own launchers would do for a kernel.

load helpers
load modules

# variant STATUS EXAMPLE SED-SCRIPT [ARGUMENT...]: runs the example, edited, on a copy of its module.
variant() {
    [ -e "$2.ptx" ] || cp "$ROOT/ptx/$2".* .
    sed -e 's|\.\./ptx/||' -e "$3" "$ROOT/specs/$2.ini" >variant.ini
    ptxrun_exits "$1" variant.ini "${@:4}"
}

@test "Triton: too many values are refused, even as many as would fill the hidden parameters" {
    for extra in 256 'x, y'; do
        variant 2 triton_softmax "s/^params = .*/&, $extra/"
        stderr_has 'takes 3 parameters' 'Triton drops the arguments that it specialises'
    done
    variant 0 triton_softmax 's/^params = .*/&, null, null/'
}

@test "Triton: without its metadata, the code tells the hidden parameters and the shared memory" {
    cp "$ROOT/ptx/triton_softmax.ptx" .
    variant 0 triton_softmax '' --check
    variant 0 triton_softmax 's/^params = .*/&, null, null\nshared = 16/'
    variant 0 triton_softmax 's/^params = .*/&\nshared = 16/'
    variant 2 triton_softmax 's/^params = .*/&, 256\nshared = 16/'
    stderr_has 'Triton drops the arguments'
}

@test "Triton: shared memory that the code tells is no less than the metadata's" {
    local metadata inferred=0
    for metadata in "$ROOT"/ptx/corpus/triton/*.json; do
        cp "${metadata%.json}.ptx" bare.ptx
        "$PTXRUN" init bare.ptx >first.ini
        grep -q 'as much as the code can reach' first.ini || continue
        (($(awk '/^shared/ { print $3 }' first.ini) >= $(jq .shared "$metadata"))) || fail "$metadata"
        inferred=$((inferred + 1))
    done
    ((inferred >= 5))
}

@test "Triton: where the code does not tell its shared memory, the message asks for it" {
    cp "$ROOT/ptx/corpus/triton/mma_pipeline.ptx" .
    "$PTXRUN" init mma_pipeline.ptx | sed '/^shared/d' >first.ini
    ptxrun_exits 2 first.ini
    stderr_has 'shared = BYTES' '.json file of the same name'
}

@test "Triton: metadata that is damaged or another kernel's is refused" {
    cp "$ROOT/ptx/triton_softmax.ptx" .
    jq '.name = "other"' "$ROOT/ptx/triton_softmax.json" >triton_softmax.json
    variant 2 triton_softmax ''
    stderr_has "does not belong to 'softmax'"
    jq '.shared = -1' "$ROOT/ptx/triton_softmax.json" >triton_softmax.json
    variant 2 triton_softmax ''
    stderr_has '"shared"'
    echo '{"num_warps": 4,' >triton_softmax.json
    variant 2 triton_softmax ''
    stderr_has 'not valid JSON'
}

@test "Triton: scratch memory is allocated for each block" {
    ptx k.ptx <<'PTX'
.visible .entry k(.param .u64 .ptr out, .param .u64 .ptr scratch) .reqntid 32 {
    .reg .u64 a, b; .reg .u32 block, v;
    ld.param.u64 a, [scratch]; ld.param.u64 b, [out]; mov.u32 block, %ctaid.x;
    mad.wide.u32 a, block, 128, a; mad.wide.u32 b, block, 4, b;
    atom.global.add.u32 v, [a+124], 1; red.global.max.u32 [b], v;
}
PTX
    echo '{"name": "k", "num_warps": 1, "shared": 0, "global_scratch_size": 128}' >k.json
    printf '[module]\nfile = k.ptx\n[buffers]\nout = u32[3]\n[launch]\ngrid = 3\nparams = out\n' >k.ini
    ptxrun_exits 0 k.ini --check --print out
    stdout_is 31 31 31
}

@test "Numba: a buffer gives the array's count, item size, extents and strides" {
    variant 0 numba_row_sums '' --dry-run
    stdout_has 'u64(1500)' 'u64(50)' 'u64(30)' 'u64(120)'
}

@test "Numba: the parameters may also be given one by one" {
    variant 0 numba_row_sums 's/= matrix, 0.5, sums/= 0, 0, 1500, 4, matrix, 50, 30, 120, 4, 0.5, 0, 0, 50, 4, sums, 50, 4/'
}

@test "Numba: a wrong count, type, rank or kind of value is refused" {
    variant 2 numba_row_sums 's/0.5, sums/sums/'
    stderr_has 'takes 3 parameters' '5 + 2*ndim'
    variant 2 numba_row_sums 's/f32\[50, 30\]/f64[50, 30]/'
    stderr_has 'matrix holds f64' 'declare it as f32'
    variant 2 numba_row_sums 's/f32\[50, 30\]/f32[1500]/'
    stderr_has 'matrix has 1 dimension'
    variant 2 numba_row_sums 's/= matrix, 0.5/= 0.5, matrix/'
    stderr_has "'0.5' is not the name of a buffer"
}
