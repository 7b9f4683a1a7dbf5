#!/usr/bin/env bats
# Parameters by name, launches under a condition, and kernels by pattern.
# shellcheck disable=SC2016,SC2154 # ${var} is the spec's; bats sets $stderr

load helpers
load modules
load typed

# named STATUS MODULE PARAMS: y must become 3*x.
named() {
    typed_spec "$2" scale "$3" 'x = f32[8]: i + 1'
    printf '%s\n' '[expect y]' 'equals = i < 8 ? 3*(i + 1) : 0' >>spec.ini
    ptxrun_exits "$1" spec.ini
}

@test "parameters go by name, in any order, from line information or debugging information" {
    copy_with_source
    named 0 typed.ptx '.n = 8, .in = x, .factor = 3, .out = y'
    named 0 "${TYPED}_debug.ptx" '.n = 8, .in = x, .factor = 3, .out = y'
    named 0 typed.ptx 'y, x, .n = 8, .factor = 3'
    named 1 typed.ptx '.n = 8, .in = y, .factor = 3, .out = x'
}

@test "a name that is wrong, missing or given twice is refused, with the kernel's names" {
    copy_with_source
    named 2 typed.ptx '.out = y, .in = x, .factr = 3, .n = 8'
    stderr_has "did you mean 'factor'" '.out, .in, .factor, .n'
    named 2 typed.ptx '.out = y, .in = x, .n = 8'
    stderr_has 'add .factor = VALUE'
    named 2 typed.ptx 'y, .out = y, .in = x, .factor = 3, .n = 8'
    stderr_has "'out' has a value already"
    named 2 typed.ptx '.out = y, x, 3, 8'
    stderr_has 'follows one that has a name'
    named 2 "$TYPED.ptx" '.out = y, .in = x, .factor = 3, .n = 8'
    stderr_has 'nothing at hand names the parameters' -lineinfo
}

@test "inspect shows the names of parameters" {
    copy_with_source
    ptxrun_exits 0 inspect typed.ptx scale
    stdout_has 'float const*  .in'
    ptxrun_exits 0 inspect --json typed.ptx scale
    json_holds '[.kernels[0].params[].name] == ["out", "in", "factor", "n"]'
}

@test "init writes parameters by name, and structs as the source has them" {
    "$PTXRUN" init "${TYPED}_debug.ptx" weigh >first.ini
    ptxrun_exits 0 first.ini
    output=$(<first.ini)
    stdout_has 'params = .job = Job{' 'Job = { i32 count, f64 weight, ptr out }'
    "$PTXRUN" init "${TYPED}_debug.ptx" levels >first.ini
    ptxrun_exits 0 first.ini
    output=$(<first.ini)
    stdout_has 'Reading = { i8 sensor, f32 level, i16 bias }' 'in = Reading['
    ptxrun_exits 0 init "$ROOT/ptx/testing/triton_double.ptx"
    stdout_has 'params = .x = x, .y = y, .n = n'
}

# apply LINE...: a spec over x = 1, 2, 3, 4.
apply() {
    printf '%s\n' '[module]' "file = \"${MODULE:-$TYPED.ptx}\"" '[buffers]' 'x = f32[4]: i + 1' "$@" >spec.ini
}

ADD=('[launch]' 'kernel = "apply<0>"' 'grid = 1' 'block = 4' 'params = x, 10')

@test "a launch runs only when its condition holds" {
    apply '[sweep]' 'passes = 1, 2' "${ADD[@]}" "${ADD[@]}" 'when = passes == 2' \
        '[expect x]' 'equals = i + 1 + 10*passes'
    ptxrun_exits 0 test spec.ini
    stdout_has '2 passed'
    apply "${ADD[@]}" '[launch]' 'kernel = absent' 'grid = 0' 'when = false' '[expect x]' 'equals = i + 11'
    ptxrun_exits 0 spec.ini
    stderr_has '1 launch '
}

@test "the condition may read a buffer or the round" {
    apply '[repeat]' 'count = 9' "${ADD[@]}" 'when = x[0] < 25' '[end]' '[expect x]' 'equals = i + 31'
    ptxrun_exits 0 spec.ini
    apply '[repeat r]' 'count = 5' "${ADD[@]}" 'when = r % 2 == 1' '[end]' '[expect x]' 'equals = i + 21'
    ptxrun_exits 0 spec.ini
}

@test "a spec in which no launch runs does not pass" {
    apply "${ADD[@]}" 'when = 1 > 2'
    ptxrun_exits 2 spec.ini
    stderr_has 'false for every [launch]'
    apply "${ADD[@]}" 'when = x[0] > 2' '[expect x]' 'equals = i + 1'
    ptxrun_exits 1 spec.ini
}

@test "a sweep takes all kernels that match a pattern" {
    apply '[sweep]' 'k = kernels("apply*")' '[launch]' 'kernel = ${k}' 'grid = 1' 'block = 4' \
        'params = x, 10' '[expect x]' 'equals = i + 11'
    ptxrun_exits 1 test spec.ini
    stdout_has '1 passed, 1 failed' 'k=steps::apply<(Op)0>' 'k=steps::apply<(Op)1>'
    ptxrun_exits 0 spec.ini
    sed -i 's/apply\*/reduce*/' spec.ini
    ptxrun_exits 2 spec.ini
    stderr_has "no kernel of the module matches 'reduce*'" add_pairs
}

@test "an ambiguous name lists its candidates whole" {
    local long
    long=$(printf 'n%.0s' {1..300})
    printf '.entry _ZN300%s%s1kEv() { ret; }\n' "$long" 1a "$long" 1b | ptx long.ptx
    MODULE=long.ptx apply '[launch]' 'kernel = k' 'grid = 1' 'block = 1'
    ptxrun_exits 2 spec.ini
    stderr_has "$long::a::k()" "$long::b::k()"
}

@test "an enumerator among a template's arguments leads to its instance" {
    copy_with_source
    MODULE=typed.ptx apply "${ADD[@]/<0>/<Multiply>}"
    ptxrun_exits 2 spec.ini
    stderr_has "did you mean 'steps::apply<(Op)1>'"
    apply "${ADD[@]/<0>/<Multiply>}"
    ptxrun_exits 2 spec.ini
    stderr_has 'apply<(Op)0>' 'apply<(Op)1>'
    stderr_lacks 'did you mean'
}
