#!/usr/bin/env bats
# What `test` and `bench` write, and what they must leave alone.
# shellcheck disable=SC2016 # ${...} is for the specs

load helpers
load harness
load standin

reading() { passing "$1" '[buffers]' "x = i32[]: file(\"$2\")" "${@:3}"; }
writing() { passing "$1" '[output]' 'values = y' "file = $2" "${@:3}"; }
# recording FILE VALUE GOLDEN LINE...
recording() { launch_spec "$1" fill "y, $2" '[expect y]' "equals = golden(\"$3\")" "${@:4}"; }

@test "no case writes a file that another reads or writes, by any path" {
    echo 7 >in.csv
    ln -s in.csv link.csv
    reading a.ini in.csv
    writing b.ini link.csv
    ptxrun_exits 2 test a.ini b.ini
    stderr_has "b.ini would replace 'link.csv', which is an input of a.ini"
    recording c.ini 1 in.csv
    ptxrun_exits 2 test a.ini c.ini --update
    [ "$(<in.csv)" = 7 ]

    writing d.ini out.csv '[vars]' 'v = 1' '[sweep]' 'v = 1, 2' '[test]' 'timeout = 60 + v'
    ptxrun_exits 2 test d.ini --shard 1/2
    stderr_has 'put the swept vars into its name'
    [ ! -e out.csv ]
    sed -i 's/out.csv/out${v}.csv/' d.ini
    ptxrun_exits 0 test a.ini d.ini
    [ -s out1.csv ] && [ -s out2.csv ]
}

@test "no report replaces an input, a module or a header, and an unwritable one stops the work" {
    echo 7 >in.csv
    ln in.csv hard.xml
    echo '#define N 1' >common.h
    reading a.ini in.csv '[output]' 'values = y' 'file = out.csv'
    local path
    for path in in.csv hard.xml common.h out.csv; do
        ptxrun_exits 2 test a.ini --junit "$path"
    done
    ptxrun_exits 4 test a.ini --junit in.csv/report.xml
    [ "$(cat in.csv common.h)" = $'7\n#define N 1' ]
    [ ! -e out.csv ]
}

@test "a suite that cannot start leaves no green report" {
    passing a.ini
    local mistake
    for mistake in missing.ini -Dn=1 --filter=other --shard=2/2 --shard=0/2 --nonsense; do
        ptxrun_exits 0 test a.ini --junit j.xml
        grep -q 'errors="0"' j.xml
        ptxrun_exits 2 test "$mistake" a.ini --junit j.xml
        grep -q 'errors="1"' j.xml
    done
    echo 7 >in.csv
    ptxrun_exits 2 test missing.ini --junit in.csv
    [ "$(<in.csv)" = 7 ]
}

@test "cases that share a golden file are held to the first that passes" {
    recording a.ini v y.csv '[vars]' 'v = 5' '[sweep]' 'v = 5, 6'
    recording b.ini 5 ./y.csv
    ptxrun_exits 1 test . --update -j 3 --json
    json_holds '[.cases[].status] == ["pass", "fail", "pass"]'
    [ "$(tail -n 1 y.csv)" = 5 ]
    ptxrun_exits 1 test a.ini --update
    stdout_has 'put ${VAR} in its name'
}

@test "warnings reach JUnit and the annotations, and fail under --strict" {
    use_standin
    launch_spec s/a.ini fill 'y, v' '[vars]' 'v = 1' '[sweep]' 'v = 1, 2' '[buffers]' 'big = u8[4MiB]'
    export GITHUB_ACTIONS=true
    STANDIN_FAIL=cuMemFree=1 ptxrun_exits 0 test s --junit j.xml --no-check
    [ "$(grep -c '^::warning file=s/a.ini,.*cuMemFree' <<<"$output")" -eq 1 ]
    [ "$(grep -c '<system-err>.*warning: ' j.xml)" -eq 2 ]
    STANDIN_FAIL=cuMemFree=1 ptxrun_exits 1 test s --junit j.xml --strict --no-check
    grep -q 'tests="2" failures="2"' j.xml
    ptxrun_exits 0 test s --strict --no-check
}

@test "a folder without a spec is refused, even beside one that has some" {
    passing s/a.ini
    mkdir empty
    ptxrun_exits 2 test s empty
    stderr_has "there is no .ini file under 'empty'"
}

@test "the closing lines say what was checked" {
    passing a.ini
    passing b.ini '[test]' 'check = false'
    ptxrun_exits 0 test .
    stdout_has '1 passing case checked for bad addresses, races and unwritten values' \
        '1 passing case not checked for faults'
    ptxrun_exits 0 a.ini --json
    json_holds '.checked_for | contains(["bounds", "races", "unwritten"])'
    ptxrun_exits 0 b.ini
    stderr_has 'held, not checked for faults'
}
