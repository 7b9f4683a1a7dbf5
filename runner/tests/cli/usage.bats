#!/usr/bin/env bats
# The command line of a plain run, and what goes to which stream.
# shellcheck disable=SC2016,SC2154 # `$` is meant for another reader; bats sets $stderr

load helpers
load harness

@test "--version and --help print on standard output" {
    ptxrun_exits 0 --version
    [[ $output =~ ^ptxrun\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
    ptxrun_exits 0 --help
    stdout_has 'ptxrun SPEC|-' 'ptxrun test PATH...' '--dry-run' '--shard K/N'
    ptxrun_exits 0 help test
    stdout_has '--shard K/N' '--device'
    stdout_lacks '--dry-run'
    ptxrun_exits 0 --help
    [[ ${output#*Common flags} != *--options* ]]
}

@test "docs/cli.md has exactly the commands and flags of --help" {
    ptxrun_exits 0 --help
    diff <(sed -nE 's/^  (-., |    )(--[-a-z]+( [^ ]+)?).*/\1\2/p' <<<"$output" | sed 's/^ *//' | sort -u) \
        <(sed -nE 's/^\| `(-[^|]*)` \|.*/\1/p' "$ROOT/docs/cli.md" | tr -d '`' | sort)
    diff <(sed -nE 's/^  ptxrun ([a-z]+).*/\1/p' <<<"$output" | sort) \
        <(sed -nE 's/^\| `ptxrun ([a-z]+).*/\1/p' "$ROOT/docs/cli.md" | sort)
}

refused() {
    ptxrun_exits 2 "${@:2}" && stderr_has 'ptxrun: error: ' "$1" && stdout_is
}

@test "bad usage exits 2 and names the cure" {
    passing a.ini
    refused 'usage: ptxrun'
    refused "did you mean '--timeout'?" a.ini --timout 3
    refused "did you mean '--dry-run'?" a.ini --dry
    refused "did you mean '--json'?" a.ini -json
    refused "did you mean 'test'?" tset .
    refused 'write just `ptxrun SPEC`' run a.ini
    refused '`ptxrun test` runs several' a.ini a.ini
    refused 'is a folder' .
    refused 'is a module, not a spec' "$HARNESS"
    refused 'use it with `ptxrun test`' a.ini --junit out.xml
    refused 'needs a value' a.ini --print
    refused 'needs a value' a.ini --out-dir --check
    refused 'takes no value' a.ini --check=yes
    refused "a name, '=' and a value" a.ini -D n
    refused 'gpu:N' a.ini --device tpu
    refused 'No such file' missing.ini
    refused 'both write to standard output' a.ini --print y --save y=-:npy
    refused 'write --save y=-:npy' a.ini --save y=-
    refused "would replace 'o.npy'" a.ini --save y=o.npy --save y=o.npy
    refused 'can read a pipe' test -
    for seconds in 0 -1 nan inf 1,5 5s ''; do
        refused 'seconds above 0' a.ini --timeout "$seconds"
    done
    for shard in 0/2 3/2 1 1/ /2 1/2/3 -1/2; do
        refused 'K/N' test . --shard "$shard"
    done
    refused 'whole number' test . -j 0
}

@test "flags may stand anywhere, in either spelling, and the last -D wins" {
    launch_spec ./-a.ini fill 'y, v' '[vars]' 'v = 1'
    ptxrun_exits 0 -Dv=5 --print=y --define v=6 -- -a.ini
    stdout_is 6 6 6 6
}

@test "standard output has only what was asked for" {
    saying a.ini 'hello\n' '[expect-stdout]' 'contains = "hello"'
    ptxrun_exits 0 a.ini
    stdout_is hello
    stderr_has 'a.ini:10: ok' 'pass: 1 launch on cpu'
    ptxrun_exits 0 a.ini -q
    stdout_is hello
    [ -z "$stderr" ]
}

@test "printf and tables come in the order of the steps" {
    saying a.ini 'A\n' '[output]' 'values = text' '[launch]' 'kernel = say' 'grid = 1' 'block = 1' \
        'params = text'
    ptxrun_exits 0 a.ini --print text
    [[ $output =~ ^A.text.*65.*A.65.10.0$ ]]
}

@test "digits that a kernel left without a line feed do not join a printed number" {
    saying a.ini '7' '[buffers]' 'z = i32[1]'
    ptxrun_exits 0 a.ini --print text --print z
    stdout_is 7 55 0 0
}

@test "a spec from a pipe reads its paths from the working directory" {
    cp "$HARNESS" k.ptx
    passing a.ini
    sed -i 's/^file = .*/file = k.ptx/' a.ini
    ptxrun_exits 0 <(cat a.ini)
    ptxrun_exits 0 /dev/stdin <a.ini
}

@test "with --save to standard output, printf and tables go to standard error" {
    saying a.ini 'hi\n' '[output]' 'values = text'
    "$PTXRUN" a.ini --save text=-:bin >out 2>err
    cmp out <(printf 'hi\n\0')
    grep -qx hi err
    grep -q 104 err
}

@test "a mistake is shown with its line and a caret" {
    printf '[vars]\n\tcafé = cdiv(1, 2\n' >a.ini
    ptxrun_exits 2 a.ini
    stderr_has 'a.ini:2:13: error: ' $'\n      2 |  café = cdiv(1, 2\n        |             ^'
    ptxrun_exits 2 - <a.ini
    stderr_has '<stdin>:2:13: error: ' ' café = cdiv(1, 2'
}

@test "a stray comma swallows no header, however that is spaced" {
    passing a.ini '[test]' 'tags = quick,' '[ expect-error ]'
    ptxrun_exits 2 a.ini
    stderr_has 'a.ini:13: error: ' 'remove the comma'
}

@test "a path as on Windows, or with a tilde, gets its cure" {
    passing a.ini '[buffers]' "x = f32[]: file('data\\x.npy')"
    ptxrun_exits 2 a.ini
    stderr_has "separate folders with '/'"
    sed -i 's|^file = .*|file = ~/k.ptx|; /^x = /d' a.ini
    ptxrun_exits 2 "$PWD/a.ini"
    stderr_has "only a shell expands '~'"
}

@test "a long line is shown around its caret" {
    printf '[vars]\na = %s"open\n' "$(printf '1 + %.0s' {1..500})" >a.ini
    ptxrun_exits 2 a.ini
    split_lines "$stderr"
    local shown=${lines[1]} caret=${lines[2]}
    ((${#shown} < 130))
    [ "${shown:${#caret}-1}" = '"open' ]
}

@test "an excerpt shows the bytes after a tab that are not UTF-8" {
    printf '[vars]\na = 1 +\t\x89\x89\x89\n' >a.ini
    ptxrun_exits 2 a.ini
    stderr_has '| a = 1 + \x89\x89\x89'
}

@test "each outcome has its exit status, and the same in --json" {
    passing 0-pass.ini
    failing 1-fail.ini
    passing 2-invalid.ini 'oops = 1'
    faulting 3-fault.ini
    passing 4-unavailable.ini '[buffers]' 'huge = u8[2**50]'
    skipped 77-skip.ini
    dawdling 124-timeout.ini '[test]' 'timeout = 0.1'
    for file in *.ini; do
        local name=${file%.ini}
        ptxrun_exits "${name%-*}" "$file"
        stdout_is
        ptxrun_exits "${name%-*}" "$file" --json
        json_holds ".status == \"${name#*-}\"" '.schema == 1' 'has("device")' '.stdout == ""' \
            '(.status == "pass") != (.error.kind != null and (.error.message | length > 0))'
    done
}

@test "--json prints one object on bad usage too" {
    ptxrun_exits 2 --nonsense --json
    json_holds '.status == "invalid"' '.device == null' '.error.message | contains("--nonsense")'
    ptxrun_exits 2 missing.ini --json
    json_holds '.error.kind == "invalid"'
    ptxrun_exits 0 --version --json
    json_holds '.version | test("^[0-9.]+$")'
}

@test "--json holds printf, tables and verdicts, and prints nothing else" {
    saying a.ini 'hi\n' '[output]' 'values = text' '[expect text]' 'equals = [104, 105, 10, 1]'
    ptxrun_exits 1 a.ini --json
    split_lines "$output"
    [ "${#lines[@]}" -eq 1 ]
    json_holds '.stdout == "hi\n"' '.device == "cpu"' '.tables | contains("104")' \
        '.expectations[0] | .passed == false and .line == 12 and .different == 1' \
        '.expectations[0].differences == [{index: 3, element: "text[3]", got: "0", want: "1"}]'
}

@test "--json has the facts of a fault" {
    launch_spec a.ini fill '&y[1], 1'
    ptxrun_exits 3 a.ini --json
    json_holds '.error.kind == "out-of-bounds"' \
        '.faults[0] | .line == 5 and .kernel == "fill" and .thread == [3, 0, 0]' \
        '.faults[0] | .buffer == "y" and .index == 4 and .size == 4 and .access == "write"' \
        '.faults[0] | (.source.file | endswith("harness.cu")) and .ptx.line > 0'
}

@test "--json keeps every value exact" {
    passing a.ini '[types]' 'Pair = { i8 a[2], f64 b }' '[buffers]' \
        'u = u64[]: [0xffffffffffffffff]' 's = i64[]: [-(2**63)]' 'f = f32[]: [0.1, nan, inf, -inf, -0.0]' \
        'p = Pair[1]: {[1, -2], 1e300}' 'a = ptr[]: [ptr(0x10)]'
    ptxrun_exits 0 a.ini --json --print u --print s --print f --print p --print a --print u
    stdout_has '"u": [18446744073709551615]' '"s": [-9223372036854775808]' \
        '"f": [0.1, "nan", "inf", "-inf", -0.0]'
    json_holds '.values.p == [{a: [1, -2], b: 1e300}]' '.values.a == ["0x10"]' \
        '.value_types.f == "f32[5]"'
}

@test "--json streams a long array whole" {
    passing a.ini '[buffers]' 'x = i32[100000]: i'
    ptxrun_exits 0 a.ini --json --print x
    json_holds '.values.x == [range(100000)]'
}

@test "--dry-run shows each parameter's bytes and needs no device" {
    launch_spec a.ini fill 'y, -2' '[output]' 'values = y' 'file = y.csv'
    ptxrun_exits 0 a.ini --dry-run --device gpu:99
    stdout_has 'launch' 'fill' '-2 = fe ff ff ff'
    [ ! -e y.csv ]
    ptxrun_exits 0 a.ini --dry-run --json
    json_holds '.plan[] | select(.kind == "launch") | .params[1].bytes == "feffffff"'
}

@test "--timeout holds while the spec or its data never comes" {
    mkfifo never
    ptxrun_exits 124 never --timeout 0.1 --json
    json_holds '.status == "timeout"' '.error.kind == "timeout"'
    passing a.ini '[buffers]' 'x = f32[]: file("never", "csv")' '[test]' 'timeout = 0.1'
    ptxrun_exits 124 a.ini
    stderr_has 'timed out after 0.1 s'
}

@test "a plain run's time limit follows [vars], not [sweep]" {
    mkfifo late
    passing a.ini '[buffers]' 'x = f32[]: file("late", "csv")' '[vars]' 'limit = 60' \
        '[sweep]' 'limit = 0.01' '[test]' 'timeout = limit'
    (sleep 1 && timeout 20 sh -c 'echo 1 >late') 3>&- &
    ptxrun_exits 0 a.ini
}

@test "a plain run takes the first combination that where allows" {
    launch_spec a.ini fill 'y, 10 * u + v' '[vars]' 'u = 7' '[sweep]' 'u = 1, 2' 'v = 3, 4, 5' \
        'where = v > 4 && u > 1 || v == 4 && u == 1'
    ptxrun_exits 0 a.ini --print y
    stdout_is 75 75 75 75
    stderr_has 'running v=5, the first combination'
    ptxrun_exits 0 a.ini --print y -D v=4
    stdout_is 14 14 14 14
    ptxrun_exits 2 a.ini -D v=3
    stderr_has "a.ini:15:9: error: 'where' rules out every combination with -D v=3"
}

@test "Ctrl-C keeps what was printed, and names the kernel" {
    saying a.ini 'begun\n' '[buffers]' 'y = i32[4]' '[launch]' 'kernel = dawdle' 'grid = 1' \
        'block = 4' 'params = y, 4_000_000_000'
    env --default-signal=INT "$PTXRUN" a.ini >out 2>err 3>&- &
    wait_until grep -q begun out
    kill -INT $!
    wait $! || [ $? -eq 130 ]
    grep -Eq 'interrupted while (running dawdle|launching)' err
}

@test "devices lists the CPU device, as text and as JSON" {
    ptxrun_exits 0 devices
    split_lines "$output"
    [[ ${lines[-1]} == 'cpu '* ]]
    ptxrun_exits 0 devices --json
    json_holds '.devices[-1].id == "cpu"' '(.devices | length > 1) == (.why_no_gpu == null)'
}

@test "a terminal gets colours unless NO_COLOR is set" {
    passing a.ini
    on_terminal '"$PTXRUN" a.ini'
    stdout_has $'\e[1;32mpass'
    on_terminal 'NO_COLOR=1 "$PTXRUN" a.ini'
    stdout_lacks $'\e'
}

@test "a sanitized build looks for leaks before it exits" {
    [[ $(ASAN_OPTIONS=help=1 "$PTXRUN" --version 2>&1) == *detect_leaks* ]] || skip 'needs SANITIZE=1'
    LSAN_OPTIONS=log_threads=1 ptxrun_exits 0 --version
    stderr_has 'Processing thread'
}
