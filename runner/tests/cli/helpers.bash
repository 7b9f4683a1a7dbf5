# Shared by every bats file. Each test starts in an empty folder of its own, on the CPU device.
# A file that needs its own setup() calls common_setup first.
# shellcheck disable=SC2034,SC2154 # bats sets and reads these variables

bats_require_minimum_version 1.5.0

ROOT=${BATS_TEST_FILENAME%/runner/tests/*}
DATA=$ROOT/runner/tests/data
PTXRUN=${PTXRUN:-$ROOT/build/ptxrun}
[[ $PTXRUN == /* ]] || PTXRUN=$(realpath -m "$PTXRUN")
export PTXRUN

# bats records the call stack before every command, in case that one fails, which takes over a third
# of a test's time. This has it do so only once a command has failed. It reports the last record but one.
trace_only_failures() {
    local traps
    eval "traps=($(trap -p DEBUG ERR))" # each is: trap -- COMMAND SIGNAL
    trap - DEBUG
    # shellcheck disable=SC2064
    trap "failure=\$?; ${traps[2]}; ${traps[2]}; (exit \$failure) && :; ${traps[6]}" ERR
}

common_setup() {
    trace_only_failures
    export PTXRUN_DEVICE=cpu XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
    unset GITHUB_ACTIONS GITHUB_WORKSPACE
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    common_setup
}

# Skips the test on a machine without a GPU; otherwise makes the GPU the default device.
need_gpu() {
    local listing=$BATS_FILE_TMPDIR/devices
    [ -s "$listing" ] || "$PTXRUN" devices >"$listing" 2>/dev/null || true
    grep -q '^gpu:' "$listing" || skip 'needs a GPU'
    export PTXRUN_DEVICE=gpu
}

# need PROGRAM...: skips the test where one is not installed.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "needs $program"
    done
}

# Fails the test, showing what the last command printed.
fail() {
    printf '%s\n--- stdout\n%s\n--- stderr\n%s\n' "$*" "${output-}" "${stderr-}" >&2
    return 1
}

# wait_until COMMAND...: tries it until it succeeds, for some 20 seconds.
wait_until() {
    local tries
    for ((tries = 0; tries < 1000; tries++)); do
        "$@" && return
        sleep 0.02
    done
    fail "still not true: $*"
}

# exits STATUS COMMAND...: runs it into $output and $stderr, and checks its exit status.
# bats's `run --separate-stderr` would start two more processes each time.
exits() {
    local wanted=$1 errors=$BATS_TEST_TMPDIR/stderr.$BASHPID.$((++commands_run))
    shift
    output=$("$@" 2>"$errors") && status=0 || status=$?
    read -d '' -r stderr <"$errors" || true
    # A worker's report would not show in the exit status.
    [[ $stderr != *'Sanitizer: '* ]] || fail "a sanitizer objects: $*" || return
    [ "$status" -eq "$wanted" ] || fail "exit status $status, not $wanted: $*"
}

# ptxrun_exits STATUS ARGUMENT...: the same for ptxrun. A here-document serves as the spec `-`.
ptxrun_exits() {
    exits "$1" "$PTXRUN" "${@:2}"
}

# stdout_is LINE...: standard output is exactly these lines.
stdout_is() {
    [ "$output" = "$(printf '%s\n' "$@")" ] || fail "standard output is not: $*"
}

# split_lines TEXT: into $lines, without the empty ones.
split_lines() {
    IFS=$'\n' read -d '' -ra lines <<<"$1" || true
}

# Each of the next four takes one or more fixed strings.
stdout_has() { text_has 'standard output' "$output" "$@"; }
stderr_has() { text_has 'standard error' "$stderr" "$@"; }
stdout_lacks() { text_lacks 'standard output' "$output" "$@"; }
stderr_lacks() { text_lacks 'standard error' "$stderr" "$@"; }

text_has() {
    local part
    for part in "${@:3}"; do
        [[ $2 == *"$part"* ]] || fail "$1 lacks: $part" || return
    done
}

text_lacks() {
    local part
    for part in "${@:3}"; do
        [[ $2 != *"$part"* ]] || fail "$1 has: $part" || return
    done
}

# json_holds CONDITION...: standard output is one JSON object, for which each jq condition is true.
json_holds() {
    local program='' condition verdicts
    # One jq for all of them, since it is slow to start. Each gives its own line.
    for condition; do program+="${program:+,}([$condition] == [true])"; done
    mapfile -t verdicts < <(jq "$program" <<<"$output" || echo 'jq failed')
    for condition; do
        [ "${verdicts[0]-}" = true ] || fail "not true of the JSON: $condition" || return
        verdicts=("${verdicts[@]:1}")
    done
    ((${#verdicts[@]} == 0)) || fail 'standard output is not one JSON value'
}
