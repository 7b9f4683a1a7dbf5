#!/usr/bin/env bats
# ptxrun test: finding, selecting, isolating and reporting cases.
# shellcheck disable=SC2016,SC2154 # `$` is meant for another reader; bats sets $stderr
# shellcheck disable=SC2030,SC2031 # each test sets its own suite

load helpers
load harness
load standin

closes_with() {
    split_lines "$output"
    [ "${lines[-1]}" = "$1" ] || fail "the last line is not: $1"
}

mixed_suite() {
    passing s/a.ini
    failing s/b.ini
    faulting s/c.ini
    passing s/deep/d.ini 'oops = 1'
    skipped s/e.ini
    dawdling s/f.ini '[test]' 'timeout = 0.2'
    launch_spec s/g.ini fill 'y, v' '[expect y]' 'equals = 1' '[vars]' 'v = 1' '[sweep]' 'v = 1, 2'
}

@test "finds specs once each and in order, past links, hidden and other files" {
    passing s/b.ini
    passing s/a/z.INI
    passing s/.hidden/x.ini
    passing other/spec.txt
    touch s/notes.md
    mkfifo s/pipe.ini
    ln -s .. s/a/loop
    ptxrun_exits 0 test ./s/ s/b.ini s/a other/spec.txt --list
    stdout_is other/spec.txt s/a/z.INI s/b.ini
}

@test "a broken link fails as a case" {
    passing a.ini
    ln -s gone b.ini
    ptxrun_exits 1 test .
    closes_with '1 passed, 1 failed, 0 skipped'
}

@test "nothing to run exits 2, and everything skipped 77" {
    ptxrun_exits 2 test .
    stderr_has 'nothing to run'
    skipped a.ini
    ptxrun_exits 2 test a.ini missing
    ptxrun_exits 2 test . --filter other --json
    json_holds '.status == "invalid"'
    ptxrun_exits 77 test .
    closes_with '0 passed, 0 failed, 1 skipped'
    ptxrun_exits 1 test . --no-skip
    closes_with '0 passed, 1 failed, 0 skipped'
}

@test "a device that is not there exits 4 with one message" {
    passing a.ini
    passing b.ini
    ptxrun_exits 4 test . --device gpu:99 -j 2
    stdout_is
    [ "$(grep -c 'error:' <<<"$stderr")" -eq 1 ]
}

@test "the report has a line for each case, failures in full, the device and the counts" {
    mixed_suite
    ptxrun_exits 1 test s
    stdout_has 'ok      s/a.ini' 'FAILED  s/b.ini' 'FAULT   s/c.ini' 'INVALID s/deep/d.ini' \
        'skipped s/e.ini: ' 'TIMEOUT s/f.ini' 'ok      s/g.ini[v=1]' 'FAILED  s/g.ini[v=2]' \
        '---- s/b.ini ----' 's/b.ini:10: FAILED' 's/c.ini:5: out-of-bounds' "unknown key 'oops'" \
        'device: cpu ('
    stdout_lacks $'\e' $'\r'
    closes_with '2 passed, 5 failed, 1 skipped'
    ptxrun_exits 1 test s -q
    stdout_lacks 's/a.ini' 's/e.ini'
}

@test "the report is the same for any -j" {
    mixed_suite
    # How far a case gets before its timeout varies.
    report() { "$PTXRUN" test s -j "$1" | sed '/^---- s.f.ini/,/^rerun/d' >"$1.log"; }
    report 1
    report 5
    cmp 1.log 5.log
    grep -q '^2 passed, 5 failed' 5.log
}

@test "each rerun command meets the same end" {
    mixed_suite
    failing "s/it's \$(touch x)"$'\n\e.ini'
    passing s/h.ini '[vars]' 'unused = 1' '[sweep]' 'unused = 1, 2'
    launch_spec s/i.ini '${k}' 'y, 2' '[expect y]' 'equals = 1' '[vars]' 'k = "x"' '[sweep]' 'k = "fill"'
    ptxrun_exits 1 test s --json
    local record=$output wanted command count=0
    while read -r wanted command; do
        run --separate-stderr bash -c "$command --json"
        json_holds "(.cases[0] // .).status == \"$wanted\""
        count=$((count + 1))
    done < <(jq -r '.cases[] | "\(.status) \(.rerun)"' <<<"$record")
    ((count >= 11))
    [ ! -e x ]
}

@test "--json has the record of each case" {
    mixed_suite
    ptxrun_exits 1 test s --json
    json_holds '.status == "fail" and .device == "cpu" and .error.kind == "fail"' \
        '[.passed, .failed, .skipped, .not_run] == [2, 5, 1, 0]' \
        '[.cases[].status] == ["pass", "fail", "fault", "invalid", "skip", "timeout", "pass", "fail"]' \
        '.cases[7] | .name == "s/g.ini[v=2]" and .vars == {v: "2"} and .expectations[0].different == 4'
}

@test "--filter, --tag and -D select cases" {
    passing s/one.ini '[test]' 'tags = quick, small'
    passing s/two.ini '[test]' 'tags = slow'
    launch_spec s/v.ini fill 'y, v' '[vars]' 'v = 1' '[sweep]' 'v = 1, 2, 12'
    ptxrun_exits 0 test s --list --filter one --filter '*two*'
    stdout_is s/one.ini s/two.ini
    ptxrun_exits 0 test s --list --filter 's/v.ini[v=1]'
    stdout_is 's/v.ini[v=1]'
    ptxrun_exits 0 test s --list --filter '*[v=1*]'
    stdout_is 's/v.ini[v=1]' 's/v.ini[v=12]'
    ptxrun_exits 0 test s --list --filter '[ot]*.ini' --tag small
    stdout_is s/one.ini
    ptxrun_exits 0 test s -D v=5
    closes_with '3 passed, 0 failed, 0 skipped'
    ptxrun_exits 2 test s -D w=5
    stderr_has "no spec has a var 'w'"
}

@test "a filter or tag that selects nothing is refused, also beside those that do" {
    passing s/one.ini '[test]' 'tags = quick'
    passing s/deep/two.ini '[test]' 'tags = slow'
    ptxrun_exits 2 test s --filter one --filter too
    stderr_has "--filter 'too' matches no case"
    ptxrun_exits 2 test s --tag quick --tag slwo
    stderr_has "--tag 'slwo' matches no case"
    ptxrun_exits 0 test s s/deep s --filter one --tag quick --tag slow
    [ -z "$stderr" ]
}

@test "--tag does not hide a spec that cannot be read" {
    passing a.ini '[test]' 'tags = quick'
    passing b.ini '[test]' 'tag = quick'
    ptxrun_exits 1 test . --tag quick
}

@test "shards cover every case once, evenly, wherever the checkout is and as it grows" {
    for i in {1..30}; do passing "s/$i.ini"; done
    for k in 1 2 3 4; do
        "$PTXRUN" test s --list --shard "$k/4" >"before$k"
        [[ $(wc -l <"before$k") == [78] ]]
        diff "before$k" <("$PTXRUN" test "$PWD/s" --list --shard "$k/4" | sed "s|^$PWD/||")
    done
    diff <(sort before?) <("$PTXRUN" test s --list | sort)
    passing s/0.ini
    for k in 1 2 3 4; do
        (($("$PTXRUN" test s --list --shard "$k/4" | grep -cvxFf - "before$k") <= 1))
    done
}

nothing_carries_over() {
    local launch=('[launch]' 'kernel = remember' 'grid = 1' 'block = 1' 'params = y')
    spec 1.ini '[buffers]' 'y = i32[4]: 9' '[constants]' 'level = 3' "${launch[@]}" '[expect y]' \
        'equals = [0, 3, 9, 9]'
    saying 2.ini 'noise\n'
    spec 3.ini '[buffers]' 'y = i32[4]' "${launch[@]}" '[expect y]' 'equals = [0, 7, 0, 0]' \
        '[expect-stdout]' 'equals = ""'
    ptxrun_exits 0 test . -j 1
    stdout_lacks noise
}

@test "no constant, variable, buffer or printf text carries to the next case" {
    nothing_carries_over
}

@test "no constant, variable, buffer or printf text carries to the next case, on a GPU" {
    need_gpu
    nothing_carries_over
}

# Each spec's name ends in the status that it must get.
all_verdicts_are_right() {
    local i faults=('fill' 'ptr(0x10000), 1' 'misalign' 'y' 'give_up' '' 'insist' '0')
    for ((i = 0; i < 222; i++)); do
        if ((i % 11 == 5)); then
            launch_spec "$i.fault.ini" "${faults[@]:i % 4 * 2:2}"
        elif ((i % 111 == 50)); then
            dawdling "$i.timeout.ini" '[test]' 'timeout = 0.5'
        else
            launch_spec "$i.pass.ini" fill "y, $i + 1" '[expect y]' "equals = $i + 1"
        fi
    done
    ptxrun_exits 1 test . --json "$@"
    json_holds '[.cases[] | .status == (.name | split(".")[1])] | length == 222 and all' \
        '[.cases[].error.kind] | group_by(.) | map([.[0], length]) == [[null, 200], ["assert", 5],
         ["misaligned", 5], ["out-of-bounds", 5], ["timeout", 2], ["trap", 5]]'
}

@test "20 faulting and 2 overrunning kernels among 200 good ones all get the right verdict" {
    all_verdicts_are_right
}

@test "20 faulting and 2 overrunning kernels among 200 good ones all get the right verdict, on a GPU" {
    need_gpu
    all_verdicts_are_right -j 2
}

@test "a GPU fault in a suite is explained by a checked run, unless --no-rerun" {
    need_gpu
    faulting a.ini
    passing b.ini
    ptxrun_exits 1 test . --json
    json_holds '.passed == 1' '.cases[0].faults[0].source.file | endswith("harness.cu")'
    ptxrun_exits 1 test . --json --no-check --no-rerun
    json_holds '.passed == 1' '.cases[0].faults[0] | .kind == "out-of-bounds" and .source == null'
}

@test "every case reports all the CPU device's cores, not its worker's share" {
    for i in {1..4}; do passing "$i.ini"; done
    PTXRUN_WARM='' PTXRUN_THREADS=4 ptxrun_exits 0 test . --json
    json_holds '[.cases[].device_info.multiprocessors, .devices[].multiprocessors] | unique == [4]'
}

@test "a worker that starts while many specs are read serves them, or leaves if the suite is refused" {
    use_standin
    for i in {1..100}; do launch_spec "many/$i.ini" fill 'y, 1'; done
    ptxrun_exits 0 test many /dev/stdin <many/1.ini
    stdout_has '/dev/stdin' '0 failed'
    traced 1 cuInit
    ptxrun_exits 2 test many --filter nothing
    stderr_has 'nothing to run'
    STANDIN_FAIL=cuInit=999 ptxrun_exits 4 test many
    stderr_has cuInit
}

@test "workers are spread over the GPUs, one on each by default" {
    use_standin
    for i in {1..3}; do launch_spec "$i.ini" fill 'y, 1' '[test]' 'timeout = 2'; done
    STANDIN_GPUS=3 STANDIN_RESULT=600 ptxrun_exits 1 test . --json
    json_holds '[.devices[].id] == ["gpu:0", "gpu:1", "gpu:2"]'
    STANDIN_GPUS=3 ptxrun_exits 0 test . --json --device gpu:1 -j 3
    json_holds '[.devices[].id] == ["gpu:1"]'
}

@test "a broken driver fails the suite, and a missing GPU is said once" {
    use_standin
    passing a.ini
    failing b.ini
    STANDIN_FAIL=cuInit=999 ptxrun_exits 4 test . --device auto
    STANDIN_GPUS=0 ptxrun_exits 1 test . --device auto -j 2
    [ "$(grep -c 'running on the CPU device' <<<"$output$stderr")" -eq 1 ]
}

@test "a case stuck in a read is killed, and the rest still run" {
    mkfifo never
    passing a.ini '[buffers]' 'x = f32[]: file("never", "csv")' '[test]' 'timeout = 0.1'
    passing b.ini
    ptxrun_exits 1 test . -j 1
    stdout_has 'TIMEOUT a.ini' 'ok      b.ini' 'error: timed out after 0.1 s'
}

# Starts a suite whose second case dawdles, and sets $suite and $worker once it does.
start_slow_suite() {
    passing a.ini
    dawdling b.ini
    passing c.ini
    PTXRUN_WARM='' "$PTXRUN" test . -j 1 --junit out.xml >log 2>&1 3>&- &
    suite=$!
    wait_until grep -q a.ini log
    worker=$(children_of "$suite")
    [ -n "$worker" ]
}

await_suite() {
    status=0
    wait "$suite" || status=$?
    output=$(<log)
    [ "$status" -eq "$1" ] || fail "exit status $status, not $1"
}

@test "a crash costs one case" {
    start_slow_suite
    kill -ABRT "$worker"
    await_suite 1
    stdout_has 'ERROR   b.ini' 'the worker process crashed' '2 passed, 1 failed, 0 skipped'
}

stops_cleanly_for() {
    start_slow_suite
    kill "-$1" "$suite"
    await_suite $((128 + $(kill -l "$1")))
    has_ended "$worker"
    stdout_has '2 cases did not run' '1 passed, 0 failed, 0 skipped'
    [ "$(xmllint --xpath 'concat(count(//testcase), " ", count(//error))' out.xml)" = '2 1' ]
    folder_holds . a.ini b.ini c.ini log out.xml
}

@test "SIGINT leaves no worker, and reports what finished" {
    need xmllint
    stops_cleanly_for INT
}

@test "SIGTERM leaves no worker, and reports what finished" {
    need xmllint
    stops_cleanly_for TERM
}

@test "a reader that has stalled holds up neither the cases nor SIGTERM" {
    # The lines of these cases are more than a pipe holds.
    local name
    name=$(printf '%0200d' 0)
    launch_spec "$name/$name.ini" fill 'y, v' '[vars]' 'v = 0' '[sweep]' "v = $(seq -s, 400)"
    passing y.ini '[output]' 'values = y' 'file = reached.csv'
    dawdling z.ini
    mkfifo stalled
    "$PTXRUN" test . -j 1 --junit out.xml 1<>stalled 3>&- &
    wait_until test -e reached.csv
    kill -TERM $!
    wait_until has_ended $!
    wait $! || [ $? -eq 143 ]
    (($(grep -c '<testcase' out.xml) > 400))
}

@test "of a flood of printf, the reports keep the end and --json all" {
    spec a.ini '[buffers]' 'text = u8[101]: i == 100 ? 0 : i == 99 ? 10 : 65' '[launch]' \
        'kernel = say' 'grid = 20' 'block = 100' 'params = text' \
        '[set]' 'text = i < 3 ? 90 : 0' '[launch]' 'kernel = say' 'grid = 1' 'block = 1' 'params = text'
    ptxrun_exits 0 test a.ini --junit out.xml
    grep -q '<system-out>[.][.][.]' out.xml
    grep -q 'ZZZ</system-out>' out.xml
    (($(wc -c <out.xml) < 70000))
    ptxrun_exits 0 test a.ini --json
    json_holds '.cases[0].stdout | length == 200003'
}

@test "SIGKILL leaves no worker either, and no green report" {
    echo '<testsuites errors="0"/>' >out.xml
    start_slow_suite
    kill -KILL "$suite"
    await_suite 137
    wait_until has_ended "$worker"
    grep -q 'errors="1"' out.xml
}

@test "a terminal shows progress" {
    dawdling a.ini '[test]' 'timeout = 0.6'
    passing b.ini
    on_terminal '"$PTXRUN" test . -j 1'
    stdout_has 'testing [' '50%' '1 passed, 1 failed'
}

@test "a real JUnit reader takes the report, whatever is printed or a file is named" {
    local python
    for python in python3 /usr/bin/python3 ''; do
        [ -n "$python" ] || skip 'needs junitparser'
        "$python" -c 'import junitparser' 2>/dev/null && break
    done
    mixed_suite
    saying $'s/z <&"\n\e\377.ini' "$HOSTILE" '[expect-stdout]' 'equals = "calm"'
    ptxrun_exits 1 test s --junit new/out.xml
    exits 0 "$python" - <<'PYTHON'
import junitparser
(suite,) = junitparser.JUnitXml.fromfile("new/out.xml")
stated = suite.tests, suite.failures, suite.errors, suite.skipped
suite.update_statistics()
assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped) == (9, 4, 2, 1)
cases = list(suite)
print(*(type(case.result[0]).__name__ if case.result else "-" for case in cases))
print(cases[2].result[0].type, cases[7].name, "rerun: " in cases[7].result[0].text)
print(cases[8].system_out)
PYTHON
    stdout_has '- Failure Failure Error Skipped Error - Failure Failure' \
        'out-of-bounds s/g.ini[v=2] True' '<a b="c">&amp;]]>' '\x1b[2J' '\xff\xc3'
}

@test "under GitHub Actions failures are annotated, and nothing else is a command" {
    failing 'repo/s/a,b.ini'
    saying repo/s/c.ini "$HOSTILE" '[expect-stdout]' 'equals = "calm"'
    failing repo/s/::error::forged.ini
    passing repo/s/d.ini
    export GITHUB_ACTIONS=true GITHUB_WORKSPACE=$PWD/repo
    cd repo/s
    ptxrun_exits 1 test .
    grep -Eq '^::error file=s/a%2Cb.ini,line=1[01],title=a%2Cb.ini::.+%0A' <<<"$output"
    [ "$(grep -c '^ *::' <<<"$output")" -eq 3 ]
    [ "$(grep -v '^::error file=' <<<"$output" | grep -cF '##[')" -eq 0 ]
    closes_with '1 passed, 3 failed, 0 skipped'
    ptxrun_exits 1 test . --json
    json_holds '.failed == 3'
    stderr_has '::error file=s/c.ini,line=1'
}

# recipe FILE: writes the block of that name in docs/ci.md to FILE.
recipe() {
    sed -n "\|^<!-- file: $1 -->|,/^\`\`\`\$/p" "$ROOT/docs/ci.md" | sed '1,2d; $d' >"$1"
    [ -s "$1" ]
    PATH=$(dirname "$PTXRUN"):$PATH
}

@test "the CTest recipe tells passes, skips and failures apart" {
    need cmake ctest
    recipe CMakeLists.txt
    passing tests/a.ini
    skipped tests/b.ini
    exits 0 cmake -B out
    exits 0 ctest --test-dir out
    stdout_has 'tests/b.ini (Skipped)'
    failing tests/c.ini
    exits 0 cmake -B out
    exits 8 ctest --test-dir out
    stdout_has 'tests/c.ini (Failed)'
}

@test "the GNU parallel recipe runs every case once, and fails if one does" {
    need parallel
    recipe shards.sh
    for i in {1..7}; do passing "tests/$i.ini"; done
    HOME=$PWD exits 0 sh shards.sh
    [ "$(cat junit-?.xml | grep -c '<testcase')" -eq 7 ]
    failing tests/8.ini
    HOME=$PWD exits 1 sh shards.sh
}
