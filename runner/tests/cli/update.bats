#!/usr/bin/env bats
# ptxrun test --update
# shellcheck disable=SC2016 # `${var}` is meant for the spec

load helpers
load harness

# golden FILE VALUE GOLDEN LINE...
golden() {
    launch_spec "$1" fill "y, $2" '[expect y]' "equals = golden(\"$3\")" "${@:4}"
}

@test "records a missing file, which then serves, and is left alone while it passes" {
    golden s/a.ini 5 gold/y.npy
    golden s/b.ini 6 y.csv
    saying s/c.ini 'hello\n' '[expect-stdout]' 'equals = golden("c.txt")'
    ptxrun_exits 1 test s
    [ "$(grep -c -- '--update. records it' <<<"$output")" -eq 3 ]
    ptxrun_exits 0 test s --update
    stdout_has 'updated s/gold/y.npy' 'updated s/y.csv' 'updated s/c.txt'
    [ "$(tail -n 4 s/y.csv | xargs)" = '6 6 6 6' ]
    [ "$(<s/c.txt)" = hello ]
    ptxrun_exits 0 test s
    local before
    before=$(stat -c '%i %y' s/gold/y.npy s/y.csv s/c.txt)
    ptxrun_exits 0 test s --update
    stdout_lacks updated
    [ "$(stat -c '%i %y' s/gold/y.npy s/y.csv s/c.txt)" = "$before" ]
}

@test "rewrites a file that differs, but not one within its tolerance" {
    golden a.ini 5 a.csv
    golden b.ini 5 b.csv 'atol = 1'
    printf '4\n4\n4\n4\n' | tee a.csv >b.csv
    ptxrun_exits 0 test . --update --json
    json_holds '.updated == ["a.csv"]'
    [ "$(tail -n 1 a.csv) $(tail -n 1 b.csv)" = '5 4' ]
}

@test "touches neither inputs nor specs, and a wrong formula still fails" {
    printf '1\n2\n3\n4\n' >in.csv
    failing a.ini '[buffers]' 'x = i32[]: file("in.csv")' '[expect x]' 'equals = 0'
    local before
    before=$(cksum ./*)
    ptxrun_exits 1 test . --update
    [ "$(cksum ./*)" = "$before" ]
}

@test "a golden file that is also an input, or the spec, stays as it is" {
    printf '1\n2\n3\n4\n' >in.csv
    golden a.ini 5 ./in.csv '[buffers]' 'x = i32[]: file("in.csv")'
    golden b.ini 5 in.csv '[set]' 'y = file("in.csv")'
    saying c.ini 'hello\n' '[expect-stdout]' 'equals = golden("c.ini")'
    local before
    before=$(cksum ./*)
    local spec
    for spec in a b c; do
        run "$PTXRUN" test "$spec.ini" --update
        [ "$status" -ne 0 ]
        stdout_has '--update' 'would replace'
    done
    [ "$(cksum ./*)" = "$before" ]
}

@test "file() is recorded where it is missing, and never overwritten" {
    launch_spec a.ini fill 'y, v' '[expect y]' 'equals = file("a.csv")' '[vars]' 'v = 5'
    saying b.ini 'hello\n' '[expect-stdout]' 'equals = file("b.txt")'
    ptxrun_exits 0 test . --update
    stdout_has 'updated a.csv' 'updated b.txt'
    echo mine >b.txt
    ptxrun_exits 1 test a.ini --update -D v=6
    stdout_has 'y[0]: got 6, want 5' 'write golden(...)'
    ptxrun_exits 1 test b.ini --update
    stdout_has 'write golden(...)'
    [ "$(tail -n 1 a.csv) $(<b.txt)" = '5 mine' ]
}

@test "golden() is only for what an expectation equals" {
    passing a.ini '[buffers]' 'x = i32[4]: golden("x.npy")'
    ptxrun_exits 2 a.ini
    stderr_has 'read an input with file(...)'
    saying b.ini 'hello\n' '[expect-stdout]' 'contains = golden("b.txt")'
    ptxrun_exits 2 b.ini
    stderr_has 'holds all of the text'
}

@test "records nothing from a case that fails otherwise, or from a kernel that did nothing" {
    golden a.ini 5 a.csv '[expect y]' 'holds = y[i] < 5'
    printf '4\n4\n4\n4\n' >a.csv
    golden b.ini 0 b.npy
    ptxrun_exits 1 test . --update
    stdout_has '0 passed, 2 failed' 'cannot tell a working kernel'
    folder_holds . a.csv a.ini b.ini
    [ "$(tail -n 1 a.csv)" = 4 ]
}

@test "expectations that share a golden file are held to the first of them" {
    local again=('[launch]' 'kernel = fill' 'grid = 1' 'block = 4' 'params = y, 6' '[expect y]')
    golden a.ini 5 y.csv "${again[@]}" 'equals = golden("./y.csv")'
    ptxrun_exits 1 test a.ini --update
    stdout_has 'y[0]: got 6, want 5'
    folder_holds . a.ini
    golden a.ini 5 y.csv "${again[@]}" 'equals = golden("./y.csv")' 'atol = 1'
    ptxrun_exits 0 test a.ini --update
    [ "$(tail -n 1 y.csv)" = 5 ]
}

@test "a golden file keeps types that NumPy lacks" {
    spec a.ini '[buffers]' 'y = bf16[8]' 'z = e4m3[16]' \
        '[launch]' 'kernel = fill' 'grid = 1' 'block = 4' 'params = ptr(y), 0x3F81C049' \
        '[launch]' 'kernel = fill' 'grid = 1' 'block = 4' 'params = ptr(z), 0x3F81C049' \
        '[expect y]' 'equals = golden("y.npy")' '[expect z]' 'equals = golden("z.npy")'
    ptxrun_exits 0 test . --update
    ptxrun_exits 0 a.ini
}

@test "never records from a case that faults or overruns, even later on" {
    golden a.ini 5 a.npy '[launch]' 'kernel = give_up' 'grid = 1' 'block = 1'
    golden b.ini 5 b.npy '[launch]' 'kernel = dawdle' 'grid = 1' 'block = 1' \
        'params = y, 4_000_000_000' '[test]' 'timeout = 0.2'
    launch_spec c.ini fill '&y[1], 5' '[expect y]' 'equals = file("c.npy")'
    ptxrun_exits 1 test . --update --check
    stdout_has '0 passed, 3 failed'
    folder_holds . a.ini b.ini c.ini
}

@test "cases that differ cannot share a file" {
    golden a.ini v y.npy '[vars]' 'v = 1' '[sweep]' 'v = 1, 2'
    ptxrun_exits 1 test . --update -j 1
    stdout_has '1 failed' 'put ${VAR} in its name'
    golden a.ini v 'y${v}.npy' '[vars]' 'v = 1' '[sweep]' 'v = 1, 2'
    ptxrun_exits 0 test . --update
    stdout_has 'updated y1.npy' 'updated y2.npy'
}

@test "stays within the working directory and the paths given" {
    mkdir -p here outside
    golden here/up.ini 5 ../outside/up.npy
    golden here/absolute.ini 5 "$PWD/outside/absolute.npy"
    golden here/folder.ini 5 link/folder.npy
    golden here/file.ini 5 file.npy
    golden given/a.ini 5 a.npy
    ln -s ../outside here/link
    ln -s ../outside/file.npy here/file.npy
    cd here
    ptxrun_exits 1 test . ../given --update
    stdout_has '1 passed, 4 failed'
    [ -z "$(ls -A ../outside)" ]
    [ -s ../given/a.npy ]
}

@test "a file recorded on a GPU serves on the CPU device" {
    need_gpu
    printf '%s\n' '[module]' "file = '$ROOT/ptx/saxpy.ptx'" '[buffers]' 'x = f32[999]: randn()' \
        'y = f32[999]: rand()' '[launch]' 'threads = 999' 'block = 64' 'params = 999, 0.3, x, y' \
        '[expect y]' 'equals = file("y.npy")' >a.ini
    ptxrun_exits 0 test . --update
    stdout_has 'updated y.npy' 'device: gpu:'
    ptxrun_exits 0 test . --device cpu
}
