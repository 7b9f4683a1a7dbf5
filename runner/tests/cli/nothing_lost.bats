#!/usr/bin/env bats
# Files are written whole or not at all and only where allowed, and any bytes stay text.
# shellcheck disable=SC2016,SC2154 # `$` is meant for another reader; bats sets $stderr

load helpers
load harness

# writing FILE PATH LINE...: outputs 1 MB of data to PATH.
writing() {
    passing "$1" '[buffers]' 'x = f32[512, 512]: rand()' '[output]' 'values = x' "file = '$2'" "${@:3}"
}

# As good as a full disk, and needs no privilege: no file may grow past $1 KiB.
cramped() {
    (ulimit -f "$1" && exec "$PTXRUN" "${@:2}") 2>&1 | cat >&2
    return "${PIPESTATUS[0]}"
}

# Runs with a standard output whose reader has gone.
into_closed_pipe() {
    local pipe=$BATS_TEST_TMPDIR/pipe
    [ -p "$pipe" ] || mkfifo "$pipe"
    # shellcheck disable=SC2094 # the reader is there only so that opening does not wait
    "$PTXRUN" "$@" 5<>"$pipe" >"$pipe" 5<&-
}

into_full_disk() {
    "$PTXRUN" "$@" >/dev/full
}

without_stdout() {
    "$PTXRUN" "$@" >&-
}

holds_only_old() {
    folder_holds "${1%/*}" "${1##*/}" && [ "$(<"$1")" = old ]
}

@test "a full disk exits 4 and leaves the old file, in every format" {
    for format in npy bin csv png; do
        mkdir "$format"
        echo old >"$format/x.$format"
        writing a.ini "$format/x.$format"
        exits 4 cramped 16 a.ini
        stderr_has "cannot write '$format/x.$format'"
        holds_only_old "$format/x.$format"
    done
    passing a.ini '[buffers]' 'x = f32[512, 512]'
    exits 4 cramped 16 a.ini --save x=npy/x.npy
    holds_only_old npy/x.npy
}

@test "a full disk leaves the old JUnit report and the old golden file" {
    mkdir junit gold
    echo old | tee junit/out.xml >gold/y.csv
    passing a.ini
    exits 4 cramped 0 test a.ini --junit junit/out.xml
    holds_only_old junit/out.xml
    launch_spec b.ini fill 'y, 1' '[expect y]' 'equals = golden("gold/y.csv")'
    exits 1 cramped 0 test b.ini --update
    stderr_has 'cannot write'
    holds_only_old gold/y.csv
}

@test "no output replaces a file that the run reads, by any path or link" {
    printf '1\n1\n1\n1\n' >y.csv
    ln -s y.csv soft.csv
    ln y.csv hard.csv
    local name
    for name in y.csv sub/../y.csv soft.csv hard.csv; do
        launch_spec a.ini fill 'y, 2' '[expect y]' 'equals = file("y.csv")' \
            '[output]' 'values = y' "file = $name"
        ptxrun_exits 2 a.ini
        stderr_has 'a.ini:14:' '[output] would replace' 'reference of an expectation (a.ini:11)'
    done
    passing a.ini '[buffers]' 'x = i32[]: file("y.csv")'
    ptxrun_exits 2 a.ini --save y=hard.csv
    stderr_has 'which is an input'
    ptxrun_exits 2 a.ini --save y=a.ini:bin
    stderr_has 'which is the spec'
    [ "$(xargs <y.csv)" = '1 1 1 1' ]
    ptxrun_exits 0 a.ini --save y=other.csv --save x=/dev/null:bin
}

@test "two outputs cannot share a file, though the rounds of one can" {
    passing a.ini '[output]' 'values = y' 'file = o.csv' '[output]' 'values = 2*y' 'file = ./o.csv'
    ptxrun_exits 2 a.ini
    stderr_has 'also written as an [output] (a.ini:14)'
    folder_holds . a.ini
    passing a.ini '[repeat]' 'count = 2' '[output]' 'values = y' 'file = o.csv' '[end]'
    ptxrun_exits 0 a.ini
}

@test "the files of a [repeat] are guarded in every round" {
    echo 7 >f2.csv
    # shellcheck disable=SC2016 # `${t}` is meant for the spec
    local rounds=('[buffers]' 'x = i32[]: file("f2.csv")' '[repeat t]' 'count = COUNT' '[output]'
        'values = y' 'file = "f${t}.csv"' '[end]') count
    for count in 3 '3*y[0]'; do
        passing a.ini "${rounds[@]/COUNT/$count}"
        ptxrun_exits 2 a.ini
        stderr_has "would replace 'f2.csv'"
        [ "$(<f2.csv)" = 7 ]
        rm -f f0.csv f1.csv
    done
    passing a.ini "${rounds[@]/COUNT/2}"
    ptxrun_exits 0 a.ini
    ptxrun_exits 0 a.ini
}

@test "a path that cannot be written is found before any launch" {
    saying a.ini 'launched\n' '[output]' 'values = text' 'file = taken/text.npy'
    touch taken
    ptxrun_exits 4 a.ini
    stderr_has "cannot write 'taken/text.npy'"
    stdout_lacks launched
    saying a.ini 'launched\n'
    mkdir folder.npy
    ptxrun_exits 4 a.ini --save text=folder.npy
    stdout_lacks launched
}

@test "standard output that cannot be written exits 4, whatever writes to it" {
    passing a.ini
    saying say.ini 'hello\n'
    passing table.ini '[output]' 'values = y'
    local way command
    for way in into_closed_pipe into_full_disk without_stdout; do
        for command in say.ini table.ini 'a.ini --print y' 'a.ini --save y=-:npy' 'a.ini --json' \
            'a.ini --dry-run' 'test a.ini' 'test a.ini --json' 'test a.ini --list' devices --help \
            "inspect $HARNESS" "init $HARNESS fill"; do
            # shellcheck disable=SC2086 # the words of a command
            exits 4 "$way" $command
            stderr_has 'cannot write'
        done
    done
}

is_writing_into() {
    local link
    for link in "/proc/$1/fd/"*; do
        [[ $(readlink "$link") == "$2"/* && -s $link ]] && return
    done
    return 1
}

@test "a kill in the middle of a write leaves the old file" {
    unset PTXRUN_WARM # it looks at the open files of the process
    mkdir out
    echo old >out/x.csv
    passing a.ini '[buffers]' 'x = f64[2**24]: rand()' '[output]' 'values = x' 'file = out/x.csv'
    for signal in TERM KILL; do
        "$PTXRUN" a.ini 3>&- &
        wait_until is_writing_into $! "$(realpath out)"
        kill "-$signal" $!
        wait $! || [ $? -gt 128 ]
        [ "$(<out/x.csv)" = old ]
        [ "$(ls out)" = x.csv ]
    done
}

@test "nothing replaces what a function includes, or a file behind standard input" {
    echo 1, 2 >table.csv
    printf '%s\n' 'int table[] = {' '#include "table.csv"' '};' 'void f(void) {}' >ref.c
    passing a.ini '[host]' 'file = ref.c' 'function = f' '[output]' 'values = y' 'file = table.csv'
    ptxrun_exits 2 a.ini --allow-host
    stderr_has "would replace 'table.csv', which is part of the code"
    passing a.ini '[buffers]' 'x = f32[2]: file("-", "csv")'
    ptxrun_exits 2 a.ini --save y=table.csv <table.csv
    [ "$(<table.csv)" = '1, 2' ]
    ptxrun_exits 0 a.ini --save y=other.csv <table.csv
}

@test "nothing replaces the source that a module's line information names" {
    cp "$ROOT/ptx/testing/typed_lineinfo.ptx" "$ROOT/kernels/testing/typed.cu" .
    printf '%s\n' '[module]' 'file = typed_lineinfo.ptx' '[buffers]' 'y = f32[8]' '[launch]' \
        'kernel = scale' 'grid = 1' 'block = 8' 'params = y, y, 2, 8' >a.ini
    ptxrun_exits 2 a.ini --save y=typed.cu:csv
    cmp typed.cu "$ROOT/kernels/testing/typed.cu"
}

@test "--junit without its name takes neither a spec nor a folder for it" {
    passing s/a.ini
    passing s/b.ini
    ptxrun_exits 2 test --junit s/*.ini
    stderr_has "--junit would overwrite 's/a.ini', which by its name is a spec"
    ptxrun_exits 2 bench --csv s/*.ini
    stderr_has "--csv would overwrite 's/a.ini'"
    cmp s/a.ini s/b.ini
    ptxrun_exits 2 test --junit s .
    stdout_is
}

@test "no spec writes outside --out-dir" {
    mkdir out outside
    echo old >outside/x.npy
    ln -s ../outside out/folder
    ln -s ../outside/x.npy out/file.npy
    ln -s ../outside/new.npy out/dangling.npy
    local path
    for path in ../outside/x.npy new/../../outside/x.npy "$PWD/outside/x.npy" folder/x.npy \
        folder/new/x.npy file.npy dangling.npy ../out-side.npy; do
        writing a.ini "$path"
        ptxrun_exits 2 a.ini --out-dir out
        stderr_has '--out-dir'
        ptxrun_exits 1 test a.ini --out-dir out
        holds_only_old outside/x.npy
    done
    folder_holds . a.ini out outside
}

@test "a hard link in --out-dir is replaced, not written through" {
    mkdir out outside
    echo old >outside/x.npy
    ln outside/x.npy out/x.npy
    writing a.ini x.npy
    ptxrun_exits 0 a.ini --out-dir out
    holds_only_old outside/x.npy
}

is_plain_text() {
    iconv -f UTF-8 -t UTF-8 <<<"$1" >/dev/null && [[ $1 != *[$'\e\a\r']* ]]
}

@test "hostile names and output stay text in messages and JSON" {
    local name=$'\e]0;title\a\377"\\.ini'
    saying "$name" "$HOSTILE" '[expect-stdout]' 'equals = "calm"'
    ptxrun_exits 1 "$name"
    is_plain_text "$stderr"
    stderr_has '\x1b]0;title\x07\xff'
    ptxrun_exits 1 "$name" --json
    is_plain_text "$output"
    json_holds '.stdout | startswith("\u001b[2J\u0007\r<a b=\"c\">") and endswith("\\xff\\xc3\n")'
    ptxrun_exits 1 test .
    is_plain_text "$output"
    ptxrun_exits 1 test . --json
    json_holds '.cases[0].name == "\u001b]0;title\u0007\\xff\"\\.ini"'
    launch_spec b.ini '"\033[2J"' y
    ptxrun_exits 2 b.ini
    is_plain_text "$stderr"
    ptxrun_exits 2 $'--\e[2J'
    is_plain_text "$stderr"
}

@test "a kernel's bytes reach a pipe as they are, and a terminal as text" {
    saying a.ini "$HOSTILE"
    cmp <("$PTXRUN" a.ini -q) <(printf '%b' "$HOSTILE")
    on_terminal '"$PTXRUN" a.ini -q'
    stdout_has '\x1b[2J\x07'
    stdout_lacks $'\e'
}

@test "names stay text in CSV and SVG" {
    need xmllint
    passing a.ini '[output]' 'values = i, y[i] < 2 && max(i, 1)' 'file = a.svg' \
        '[output]' 'values = i, max(y[i], 2)' 'file = a.csv'
    ptxrun_exits 0 a.ini
    [[ $(xmllint --xpath 'string(/)' a.svg) == *'y[i] < 2 && max(i, 1)'* ]]
    [ "$(head -n 1 a.csv)" = 'i,"max(y[i], 2)"' ]
}

@test "paths may have spaces and non-ASCII letters" {
    mkdir 'mes données'
    cp "$HARNESS" 'mes données/noyau é.ptx'
    printf '3\n3\n' >'mes données/значения 1.csv'
    printf '%s\n' '[module]' 'file = "noyau é.ptx"' '[buffers]' 'y = i32[2]' '[launch]' \
        'kernel = fill' 'grid = 1' 'block = 2' 'params = y, 3' '[expect y]' \
        'equals = file("значения 1.csv")' '[output]' 'values = y' 'file = 結果 1.csv' \
        >'mes données/été 1.ini'
    ptxrun_exits 0 'mes données/été 1.ini' --out-dir 'résultat final' --save 'y=à part.npy'
    stderr_has 'mes données/été 1.ini:10: ok'
    [ -s 'résultat final/結果 1.csv' ]
    [ -n "$(find . -name 'à part.npy')" ]
    ptxrun_exits 0 test 'mes données'
    stdout_has 'ok      mes données/été 1.ini'
}

@test "the locale changes nothing" {
    need localedef
    localedef -i tr_TR -f ISO-8859-9 "$PWD/tr_TR" 2>/dev/null || skip 'needs the locale sources'
    [ "$(LOCPATH=$PWD LC_ALL=tr_TR env printf '%.1f' 1 2>/dev/null)" = 1,0 ]
    passing a.ini '[buffers]' 'x = f32[2]: 1234.5*i' '[OUTPUT]' 'values = x' 'FILE = x.csv'
    exits 0 env LOCPATH="$PWD" LC_ALL=tr_TR "$PTXRUN" a.ini --print x --timeout 30.5
    stdout_is 0 1234.5
    [ "$(tail -n 1 x.csv)" = 1234.5 ]
}
