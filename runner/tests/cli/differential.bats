#!/usr/bin/env bats
# The CPU device's instructions against a GPU's: see runner/tests/differential/.

load helpers

setup() {
    common_setup
    DIFFERENTIAL=$(dirname "$PTXRUN")/differential
    ANSWERS=$BATS_TEST_TMPDIR/answers
    xz --decompress --stdout "$ROOT/runner/tests/differential/answers.xz" >"$ANSWERS"
    cd "$ROOT" || return
}

@test "every form gives the bits that the GPU gave" {
    exits 0 "$DIFFERENTIAL" check <"$ANSWERS"
    stdout_is "$((($(wc -l <"$ANSWERS") - 1) / 2)) forms agree, 0 differ"
}

@test "every form gives the bits that this GPU gives" {
    need_gpu
    "$PTXRUN" devices | grep -q sm_90 || skip 'needs an sm_90'
    exits 0 "$DIFFERENTIAL" compare
}

@test "a wrong result is shown with its operands" {
    sed -i '/^add.u32 =/{n;s/^\([0-9a-f]*\) 0 1 /\1 0 5 /}' "$ANSWERS"
    exits 1 "$DIFFERENTIAL" check 'add.u32 =u32, ?u32, ?u32' <"$ANSWERS"
    stdout_has 'forms.txt:' 'case 1:  in 00000001 00000000  cpu 00000001  gpu 00000005'
}

@test "a wrong result beyond those kept in full is caught" {
    sed -i '/^popc.b32 /{n;s/^[0-9a-f]*/0/}' "$ANSWERS"
    exits 1 "$DIFFERENTIAL" check popc.b32 <"$ANSWERS"
    stdout_has 'a later case differs'
}

@test "a form without recorded answers fails" {
    exits 1 "$DIFFERENTIAL" check popc.b32 </dev/null
    stdout_has 'make record-differential'
}

@test "each computing opcode has a form, and each other one a form or a kernel in the tests" {
    exits 0 "$DIFFERENTIAL" uncovered
    stdout_lacks 'math '
    local opcode
    for opcode in ${output//machine /}; do
        grep -rqE "(^|[[:space:];{])${opcode%%.*}[.; ]" ptx runner/tests/data runner/tests/cli/cpu*.bats ||
            fail "no test has $opcode"
    done
}
