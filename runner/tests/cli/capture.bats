# `ptxrun capture`, on a program whose driver and CUPTI are stand-ins (runner/tests/capture). Its
# kernels run as C functions, so what the specs expect does not come from the CPU device.

load helpers

SOURCES=$ROOT/runner/tests/capture

setup_file() {
    local build=("${CC:-cc}" -std=c11 -D_GNU_SOURCE -fPIC -I"$ROOT/runner")
    cd "$BATS_FILE_TMPDIR" || return
    "${build[@]}" -shared -Wl,-soname,libcuda.so.1 "$SOURCES/standin.c" -o libcuda.so.1
    "${build[@]}" -pie "$SOURCES/program.c" libcuda.so.1 -Wl,-rpath,"$PWD" -o program
}

setup() {
    common_setup
    export PTXRUN_CUPTI=libcuda.so.1
    PROGRAM=("$BATS_FILE_TMPDIR/program" "$SOURCES/kernels.ptx")
}

# captures STATUS 'SCENE...' FLAG...
captures() {
    local scenes
    read -ra scenes <<<"$2"
    ptxrun_exits "$1" capture --out-dir cases "${@:3}" -- "${PROGRAM[@]}" "${scenes[@]}"
}

# Hidden ones too.
folders_are() {
    [ "$(ls -A cases)" = "$(printf '%s\n' "$@")" ] || fail "the folders are: $(ls -A cases)"
}

# spec_has FOLDER TEXT...
spec_has() {
    text_has "$1" "$(cat "cases/$1/spec.ini")" "${@:2}"
}

@test "each kernel and shape is taken once, and the program's output and status stay" {
    captures 7 'repeats exit'
    stdout_is 13.5
    stderr_has '3 launches captured in cases: 3 replayed exactly'
    folders_are 0001-scale 0002-by_struct 0007-scale
    spec_has 0002-by_struct '{20, ' '&arg1[7], 1.5, -3' 'Bounds are those of the whole allocation'
    mv cases/0001-scale moved
    rm -rf cases
    ptxrun_exits 0 moved/spec.ini --print arg1
    split_lines "$output"
    [ "${lines[9]}" = 4.5 ]
    sed -i 's/f32(2)/f32(3)/' moved/spec.ini
    ptxrun_exits 1 moved/spec.ini
    captures 134 abort
}

@test "flags list the launches and choose among them" {
    captures 0 repeats --list --json
    json_holds '[.launches[] | [.launch, .kernel, .times, .block[0]]] ==
        [[1, "scale", 3, 64], [2, "by_struct", 3, 64], [7, "scale", 1, 32]]'
    [ ! -e cases ]
    captures 0 repeats --list --all --kernel 'by_*'
    [ "$(grep -c by_struct <<<"$output")" -eq 3 ]
    captures 0 repeats --kernel scale --launch 2,4-
    folders_are 0002-scale 0004-scale
    spec_has 0004-scale 'block = 32'
    rm -rf cases
    captures 0 repeats --all --count 3
    folders_are 0001-scale 0002-by_struct 0003-scale
    captures 1 repeats --kernel absent --strict
    stderr_has 'no launch that the flags choose'
    captures 2 repeats --launch 0
    captures 2 repeats --max-size lots
}

@test "pointers are followed through tables, variables and lists" {
    captures 0 'pointers list' --strict
    spec_has 0001-by_table 'ptr[3]: [&arg1_target, &arg1_target_2[100], null]'
    spec_has 0002-by_symbol 'weights = f32[4]: [0.25, 0.5, 0.75, 1]' 'bias = &bias_target' \
        '&stored_target[102]' '[expect calls]'
    # The end of one allocation, though it is also the start of the next.
    spec_has 0003-by_range '&arg1[64]'
    ptxrun_exits 0 cases/0004-walk/spec.ini --print arg2
    stdout_is $((3 + 300 * 301 / 2 + 1))
    ptxrun_exits 0 test --strict cases
}

@test "only what a launch can reach is saved, and equal data once" {
    captures 0 lookalike
    [ "$(grep -c '^arg.* = f32\[64\]' cases/0001-scale/spec.ini)" -eq 2 ]
    text_lacks spec "$(cat cases/0001-scale/spec.ini)" target
    rm -rf cases
    captures 0 repeats
    [ cases/0001-scale/arg1.after.bin -ef cases/0002-by_struct/arg1.bin ]
    [ cases/0001-scale/module.ptx -ef cases/0007-scale/module.ptx ]
}

@test "a number that looks like a pointer stays a number, if the results depend on it" {
    captures 0 number --strict
    stderr_has '1 replayed exactly'
}

@test "of two equal pointers, one may be the end of an allocation and one the start of the next" {
    captures 0 range --strict
    spec_has 0001-copy_range '&arg1[256],' '[expect arg2]'
}

@test "what varies gets a tolerance or no expectation, and the rest stays exact" {
    captures 0 varying --strict
    stderr_has '2 varying from run to run'
    spec_has 0001-total 'atol = ' 'varies from run to run'
    spec_has 0002-stamp 'arg2 has no expectation, because it varies' '[expect arg1]'
    ptxrun_exits 0 test cases
    sed -i 's/^block = 64/block = 63/' cases/0001-total/spec.ini
    ptxrun_exits 1 cases/0001-total/spec.ini
}

@test "a graph is one spec, with its memsets and copies in order" {
    captures 0 graph --strict
    folders_are 0001-graph-scale
    [ "$(sed -n 's/^kernel = //p' cases/*/spec.ini | xargs)" = 'scale by_table walk' ]
    ptxrun_exits 0 test cases
}

@test "what cannot be captured is named and counted, and leaves no spec" {
    captures 0 'conditional pool' --max-size 1MiB
    stderr_has 'a conditional node' '2 MiB of memory or more' --max-size '2 not captured'
    folders_are
    captures 1 pool --max-total 1MiB --strict --json
    json_holds '.refused == 1' '.captured == 0' '.launches[0].reason | contains("--max-total")'
    captures 0 pool
    spec_has 0001-scale '&pool[256]' '&pool[128]' 'several tensors'
}

@test "a capture that does not replay fails, and so does one that the checks stop" {
    captures 0 'hidden race'
    stderr_has 'differs    cases/0001-scale' 'flagged    cases/0002-collide: race'
    ptxrun_exits 1 cases/0001-scale/spec.ini
    ptxrun_exits 3 cases/0002-collide/spec.ini
}

@test "a launch that faults leaves its spec" {
    captures 0 'fault repeats'
    stderr_has 'CUDA_ERROR_ILLEGAL_ADDRESS; its replay says: out-of-bounds write' \
        'an earlier launch had failed'
    folders_are 0001-store
    ptxrun_exits 3 cases/0001-store/spec.ini
}

@test "a launch that hangs leaves its spec, and does not hold the program for ever" {
    captures 7 'stuck repeats exit' --max-wait 0.05
    stderr_has 'unfinished cases/0001-spin' 'earlier work was still running'
    rm -rf cases
    captures 124 stuck --timeout 0.3
    folders_are 0001-spin
    spec_has 0001-spin 'timeout = 10'
}

@test "a kill leaves whole folders, and a later capture leaves them alone" {
    "$PTXRUN" capture --out-dir cases --count 1 -- \
        sh -c 'echo $$ >pid; exec "$@"' - "${PROGRAM[@]}" repeats sleep 3>&- &
    until [ -e cases/0001-scale ]; do sleep 0.02; done
    kill -KILL $! "$(cat pid)"
    wait $! || true
    ptxrun_exits 0 test cases
    spec_has 0001-scale 'not been replayed'
    cp cases/0001-scale/spec.ini first
    captures 0 pool
    folders_are 0001-scale 0001-scale.2
    cmp first cases/0001-scale/spec.ini
}

@test "a full disk leaves no part of a folder, and the program runs on" {
    # shellcheck disable=SC2016 # for the inner shell
    exits 7 bash -c 'ulimit -f 1024; "$@"' - "$PTXRUN" capture --out-dir cases -- \
        "${PROGRAM[@]}" pool pointers exit
    stderr_has "cannot write in 'cases'"
    folders_are 0002-by_table 0003-by_symbol 0004-by_range
}

@test "a missing program, CUPTI or library is told" {
    ptxrun_exits 2 capture ./absent --flag-of-its-own
    stderr_has "cannot run './absent'"
    PTXRUN_CUPTI=absent.so captures 4 repeats
    stdout_is 13.5
    stderr_has PTXRUN_CUPTI
    mkdir -p bin lib/ptxrun
    cp "$PTXRUN" bin
    exits 4 bin/ptxrun capture true
    stderr_has libptxrun-capture.so
    cp "$(dirname "$PTXRUN")/libptxrun-capture.so" lib/ptxrun
    exits 0 bin/ptxrun capture --strict --count 1 "${PROGRAM[@]}" repeats
}
