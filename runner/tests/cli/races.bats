#!/usr/bin/env bats
# The race detector. kernels/races has a racy kernel and a sound twin for each rule.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load kernels

# litmus FAMILY: each racy kernel gets the grade and the words in the comment above it, and no sound
# one gets anything, even under --strict.
litmus() {
    local spec=$ROOT/specs/races/$1.ini name grade words report status count=0
    while IFS='|' read -r name grade words; do
        count=$((count + 1))
        set -- "$spec" -D "test=$name" -D twin=racy --timeout 20
        status=0
        report=$("$PTXRUN" "$@" 2>&1) || status=$?
        if [ "$grade" = harmless ]; then
            [[ $status == 0 && $report != *warning* ]] || fail "$name is not silent: $report"
            report=$("$PTXRUN" "$@" --strict 2>&1) || status=$?
        fi
        case $grade:$status in
        fault:3 | warning:0 | harmless:1) [[ $report == *"$words"* ]] ;;
        *) false ;;
        esac || fail "$name should get a $grade with '$words', but got status $status: $report"
    done < <(awk '/^\/\/ (fault|warning|harmless): / { sub(/^\/\/ /, ""); sub(/: /, "|"); verdict = $0 }
        /^LITMUS/ { split($0, word, /[(,)]/); print word[2] "|" verdict; verdict = "" }' \
        "$ROOT/kernels/races/$1.cu")
    ptxrun_exits 0 test --strict --timeout 20 "$spec"
    [[ $output$stderr == *$'\n'"$count passed, 0 failed"* ]] || fail "the spec does not list $count tests"
}

@test "barriers, __syncwarp() and mbarriers" { litmus barriers; }
@test "flags, fences and scopes" { litmus flags; }
@test "locks" { litmus locks; }
@test "values, guards and read-only loads" { litmus values; }
@test "asynchronous copies and wgmma" { litmus copies; }
@test "clusters" { litmus clusters; }
