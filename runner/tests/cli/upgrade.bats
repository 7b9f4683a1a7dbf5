#!/usr/bin/env bats
# What users stored with 0.1.0, which passed every spec here and recorded the files beside them.
# Never edit these inputs. The stored baseline is tested in bench.bats.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

STORED=$DATA/release-0.1.0

@test "specs and golden files of 0.1.0 pass unchanged, with no warning" {
    ptxrun_exits 0 test "$STORED/passes" --strict
    stdout_has '4 passed, 0 failed, 0 skipped'
}

@test "a spec of 0.1.0 that a later rule stops is told its upgrade" {
    local spec
    for spec in "$STORED"/stopped/*.ini; do
        run --separate-stderr "$PTXRUN" "$spec"
        ((status >= 1 && status <= 3)) || fail "$spec exits $status"
        stderr_has "$(sed -n 's/^; told: //p' "$spec")"
    done
}
