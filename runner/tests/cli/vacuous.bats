#!/usr/bin/env bats
# Expectations that cannot tell a working kernel from an empty one, each beside a sound twin.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

EMPTY='cannot tell a working kernel from an empty one'

# launch KERNEL PARAMS [THREADS]
launch() {
    printf '%s\n' '[launch]' "kernel = $1" "threads = ${3:-n}" 'block = 32' "params = $2"
}

# The lines follow [buffers]. There are more elements than are tried first.
write_spec() {
    printf '%s\n' '[module]' "file = $ROOT/ptx/testing/effects.ptx" '[vars]' 'n = 1024' \
        '[buffers]' "$@" >spec.ini
}

# runs STATUS LINE...
runs() {
    write_spec "${@:2}"
    ptxrun_exits "$1" spec.ini
}

setup() {
    common_setup
    nothing=$(launch nothing 'y, x')
    twice=$(launch twice 'y, x')
}

@test "a tolerance that the starting contents meet" {
    local small=('x = f32[n]: 1e-7*i' 'y = f32[n]')
    runs 1 "${small[@]}" "$twice" '[expect y]' 'equals = 2*x' 'atol = 0.01'
    stderr_has 'spec.ini:13: FAILED' "$EMPTY" 'atol is 0.01' 'value only 0.0002046' 'vacuous = true'
    runs 0 "${small[@]}" "$twice" '[expect y]' 'equals = 2*x' 'atol = 1e-4'
    runs 1 'x = f32[n]: rand()' 'y = f32[n]: 1.99*x' "$twice" '[expect y]' 'equals = 2*x' 'rtol = 0.1'
    stderr_has "$EMPTY"
    runs 1 "${small[@]}" "$nothing" '[expect y]' 'equals = 2*x' 'ulp = 2**31'
}

@test "zeros that were there before, but not zeros that replace something" {
    runs 1 'x = f32[n]' 'y = f32[n]' "$twice" '[expect y]' 'equals = 2*x'
    stderr_has 'every expected value is 0'
    runs 0 'x = f32[n]' 'y = f32[n]: undef' "$twice" '[expect y]' 'equals = 2*x'
    runs 0 'x = f32[n]' 'y = f32[n]' '[set]' 'y = 1' "$twice" '[expect y]' 'equals = 2*x'
    runs 1 'x = f32[n]: i' 'y = f32[n]' '[set]' 'y = 2*x' "$nothing" '[expect y]' 'equals = 2*x'
}

@test "a [set] that works on a launch's result is not a new start" {
    local total=('x = f32[n]: 1' 'y = f32[n]' 'total = f64[1]')
    local check=('[set]' 'total = sum(t, 0, n, y[t])' '[expect total]')
    runs 0 "${total[@]}" "$twice" "${check[@]}" 'equals = 2*n'
    runs 1 "${total[@]}" "$nothing" "${check[@]}" 'equals = 0'
    runs 1 "${total[@]}" "$nothing" '[set]' 'total = y[0] + 5' '[expect total]' 'equals = 5'
    runs 0 "${total[@]}" "$twice" '[set]' 'total = maxof(t, 0, n, abs(y[t] - 2*x[t]))' \
        '[expect total]' 'holds = total[0] < 1e-6'
}

@test "one changed element is enough, wherever it lies" {
    runs 0 'y = f32[10**6]' "$(launch set_last 'y, len(y)' 1)" '[expect y]' 'equals = i == len(y) - 1'
}

@test "a condition that held from the start" {
    runs 1 'x = f32[n]: i' 'y = f32[n]' "$twice" '[expect y]' 'where = i > 0' 'holds = y[i] >= y[i - 1]'
    stderr_has "$EMPTY" 'break the condition'
    runs 0 'x = f32[n]: i' 'y = f32[n]' "$twice" '[expect y]' 'where = i > 0' 'holds = y[i] > y[i - 1]'
}

@test "an input held to old() needs a real check beside it, or to be meant" {
    local held=('x = f32[n]: rand()' 'y = f32[n]' "$twice" '[expect x]' 'equals = old(x)')
    runs 1 "${held[@]}"
    runs 0 "${held[@]}" '[expect y]' 'equals = 2*x'
    stderr_lacks warning
    runs 0 "${held[@]}" 'vacuous = true'
    runs 1 "${held[@]}" 'vacuous = true' '[expect y]' 'equals = 2*x' 'atol = 5'
}

@test "the result may stand on either side" {
    runs 0 'x = f32[n]: i' 'y = f32[n]' 'want = f32[n]: 2*i' "$twice" '[expect want]' 'equals = y'
    runs 0 'x = f32[n]: i' 'y = f32[n]' "$twice" '[expect x]' 'holds = y[i] == 2*x[i]'
    runs 1 'x = f32[n]: i' 'y = f32[n]' 'z = f32[n]' "$twice" '[expect z]' 'equals = 0'
    stderr_has 'no launch is given z'
}

@test "a working reference kernel does not vouch for an empty one" {
    runs 1 'x = f32[n]: 1e-7*i' 'y = f32[n]' 'want = f32[n]: undef' "$(launch twice 'want, x')" \
        "$nothing" '[expect y]' 'equals = want' 'atol = 0.01'
    stderr_has "$EMPTY"
}

@test "a formula over an input that the launch overwrote" {
    local wiped=('x = f32[n]: 1 + i' 'y = f32[n]' "$(launch wipe_then_add 'y, x')" '[expect y]')
    runs 1 "${wiped[@]}" 'equals = x + 1'
    stderr_has 'the launch overwrote x' 'old(x[i])'
    runs 0 "${wiped[@]}" 'equals = x + 1' '[expect x]' 'equals = 0'
    runs 0 "${wiped[@]}" 'equals = x + 1' 'vacuous = true'
}

@test "a formula over the very element that a kernel works on in place" {
    local wiped=('x = f32[n]: 1 + i' 'y = f32[n]' "$(launch wipe_then_add 'y, x')" '[expect x]')
    runs 1 "${wiped[@]}" 'equals = 2*x'
    stderr_has 'the launch overwrote x' 'old(x[i])'
    runs 0 "${wiped[@]}" 'equals = i < 8 ? 0 : x[i]'
    runs 0 "${wiped[@]}" 'holds = x == 2*x'
}

@test "a reference that is made too late, from an input that the launch overwrote" {
    local buffers=('x = f32[n]: 1 + i' 'y = f32[n]' 'want = f32[n]')
    local wiped=("${buffers[@]}" "$(launch wipe_then_add 'y, x')")
    runs 1 "${wiped[@]}" '[set]' 'want = x + 1' '[expect y]' 'equals = want'
    stderr_has 'want was made from x after the launch' 'above the launch'
    runs 1 "${wiped[@]}" '[set]' 'want = x + 1' '[expect want]' 'equals = y'
    runs 0 "${buffers[@]}" "$twice" '[set]' 'want = 2*x' '[expect y]' 'equals = want'
    local in_place
    in_place=$(launch twice_in_place x)
    runs 0 "${buffers[@]}" "$in_place" '[set]' 'want = x' "$in_place" '[expect x]' 'equals = 2*want'
}

@test "what a function makes after a launch is a result only if it was given one" {
    printf '%s\n' 'void twice(float *y, float *x) { for (int i = 0; i < 1024; i++) y[i] = 2*x[i]; }' >ref.c
    local buffers=('x = f32[n]: 1 + i' 'y = f32[n]' 'want = f32[n]')
    local host=('[host]' 'file = ref.c' 'function = twice' 'params = want, x')
    write_spec "${buffers[@]}" "$twice" "${host[@]}" '[expect y]' 'equals = want'
    ptxrun_exits 0 spec.ini --allow-host
    write_spec "${buffers[@]}" "$nothing" "${host[@]}" '[expect want]' 'equals = 2*x'
    ptxrun_exits 1 spec.ini --allow-host
    stderr_has "$EMPTY"
    write_spec "${buffers[@]}" "$(launch wipe_then_add 'y, x')" "${host[@]}" '[expect x]' 'equals = want'
    ptxrun_exits 1 spec.ini --allow-host
    stderr_has 'want was made from x after the launch'
}

@test "a reference kernel or an earlier stage may change what a formula reads" {
    runs 0 'x = f32[n]: i' 'y = f32[n]' 'want = f32[n]: i' "$(launch twice_in_place want)" "$twice" \
        '[expect y]' 'equals = want'
    runs 0 'x = f32[n]: i' 'y = f32[n]' "$(launch twice_in_place x)" "$twice" '[expect y]' 'equals = 2*x'
    runs 0 'x = f32[n]: i' 'y = f32[n]: i' '[repeat]' 'count = 2' "$(launch twice 'x, y')" "$twice" \
        '[end]' '[expect y]' 'equals = 2*x'
}

@test "elements that neither side wrote, but not a -1 that both did" {
    local both=('a = i32[n]: undef' 'b = i32[n]: undef')
    runs 1 "${both[@]}" "$(launch find_even a 64)" "$(launch find_even b 64)" '[expect a]' 'equals = b'
    stderr_has '960 of the compared elements were never written'
    runs 1 "${both[@]}" "$(launch find_even a 64)" "$(launch find_even b 64)" '[expect a]' 'holds = a == b'
    runs 0 "${both[@]}" "$(launch find_even a)" "$(launch find_even b)" '[expect a]' 'equals = b'
    stderr_has '2 launches'
    runs 0 "${both[@]}" "$(launch find_even a 64)" "$(launch find_even b 64)" '[expect a]' 'equals = b' \
        'where = i < 64'
}

@test "an expectation that is never reached, or reads nothing" {
    local real=('x = f32[n]: i' 'y = f32[n]' "$twice" '[expect y]' 'equals = 2*x')
    runs 2 "${real[@]}" '[repeat]' 'count = 0' '[expect y]' 'equals = 0' '[end]'
    stderr_has 'spec.ini:17:' 'never checked'
    runs 0 "${real[@]}" '[repeat]' 'count = 0' '[expect y]' 'equals = 0' 'vacuous = true' '[end]'
    runs 2 "${real[@]}" '[expect y]' 'holds = n > 0'
    stderr_has 'reads no buffer'
}

@test "a sweep says which of its cases check nothing" {
    local sweep=('y = f32[m]' '[sweep]' 'm = 0, 4' "$(launch set_last 'y, m' 1)" '[expect y]')
    runs 2 "${sweep[@]}" 'equals = i == m - 1'
    stderr_has 'y has no elements' 'vacuous = n == 0'
    runs 0 "${sweep[@]}" 'equals = i == m - 1' 'vacuous = m == 0'
    ptxrun_exits 0 test spec.ini
    stdout_has '2 passed'
}

@test "on a GPU too" {
    need_gpu
    runs 1 'x = f32[n]: rand()' 'y = f32[n]: 1.99*x' "$twice" '[expect y]' 'equals = 2*x' 'rtol = 0.1'
    stderr_has "$EMPTY"
    runs 1 'x = f32[n]: 1 + i' 'y = f32[n]' "$(launch wipe_then_add 'y, x')" '[expect y]' 'equals = x + 1'
    stderr_has 'the launch overwrote x'
    local both=('a = i32[n]: undef' 'b = i32[n]: undef')
    runs 1 "${both[@]}" "$(launch find_even a 64)" "$(launch find_even b 64)" '[expect a]' 'equals = b'
    stderr_has '960 of the compared elements were never written'
    runs 0 "${both[@]}" "$(launch find_even a)" "$(launch find_even b)" '[expect a]' 'equals = b'
}
