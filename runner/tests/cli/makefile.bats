#!/usr/bin/env bats
# The Makefile and the scripts behind it, on a tree of three small sources.

load helpers

setup() {
    common_setup
    unset MAKEFLAGS MAKELEVEL BUILD CC CFLAGS SANITIZE STATIC WERROR
    mkdir -p runner/cli runner/base runner/inject bin
    cp -r "$ROOT/Makefile" "$ROOT/scripts" .
    cp "$ROOT/runner/cli/version.h" runner/cli
    echo 'int main(void) { return 0; }' >runner/cli/main.c
    echo 'int spare;' >runner/base/spare.c
    echo 'int channel;' >runner/inject/channel.c
    PATH=$PWD/bin:$PATH
}

# stand_in NAME SCRIPT
stand_in() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

# Hides inih until apt-get has been asked for it.
hide_inih() {
    stand_in pkg-config "case \"\$*\" in *inih*) grep -qs libinih-dev asked || exit 1 ;; esac
        exec $(command -v pkg-config) \"\$@\""
    stand_in apt-get 'echo "$@" >>asked'
    stand_in sudo 'exec "$@"'
}

@test "plain make names what is missing and installs nothing" {
    hide_inih
    exits 2 make
    stderr_has 'sudo apt-get install libinih-dev'
    [ ! -e asked ]
}

@test "make demo fetches what is missing, says so, and builds" {
    hide_inih
    exits 0 make demo
    stderr_has 'Installing the missing packages with apt-get: libinih-dev'
    [ -x build/ptxrun ]
    stand_in apt-get 'exit 1'
    exits 0 make demo
    stderr_lacks Installing
}

@test "a change of flags rebuilds what it affects, and no more" {
    exits 0 make
    exits 0 make
    stdout_lacks ' -o '
    exits 0 make STATIC=1
    stdout_has '-o build/ptxrun' -Bstatic
    stdout_lacks ' -c '
    exits 0 make STATIC=1 CFLAGS=-O1
    stdout_has runner/cli/main.c runner/base/spare.c
}

@test "lint refuses an include that points up, and a stray top-level file" {
    echo '#include "cli/version.h"' >runner/base/up.h
    echo '#include "base/up.h"' >runner/cli/down.h
    stand_in clang-format true
    exits 0 scripts/lint runner/cli/down.h
    exits 1 scripts/lint runner/base/up.h
    stdout_has 'base/ may not include cli/'
    touch NOTES.md
    exits 1 scripts/lint NOTES.md
    stdout_has 'not allowed at the top level: NOTES.md'
}

@test "the totals count failures, skips and crashes" {
    mkdir -p specs runner/tests/unit runner/tests/cli build/unit
    touch runner/tests/unit/crash_test.c runner/tests/cli/a.bats
    stand_in crash_test 'echo "ok 1"; echo "not ok 2 # SKIP"; exit 134'
    stand_in ptxrun 'echo "10 passed, 0 failed, 2 skipped"'
    stand_in bats 'printf "ok 1\nnot ok 2\nok 3 # skip\n"; exit 1'
    stand_in check-docs 'echo ok - page'
    mv bin/crash_test build/unit
    mv bin/ptxrun build
    mv bin/check-docs scripts
    exits 1 scripts/run-tests build
    [ "${output##*$'\n'}" = '23 passed, 2 failed, 6 skipped' ]
}

@test "make ptx reproduces the committed PTX from another folder" {
    need nvcc
    grep -qF "$(nvcc --version | grep -o 'V[0-9.]*$')" "$ROOT/ptx/saxpy.ptx" || skip 'needs the same nvcc'
    cp -r "$ROOT/kernels" .
    exits 0 make ptx FILES='kernels/saxpy.cu kernels/extern_use.cu'
    diff ptx/saxpy.ptx "$ROOT/ptx/saxpy.ptx"
    diff ptx/extern_use_no_rdc.ptx "$ROOT/ptx/extern_use_no_rdc.ptx"
}
