#!/usr/bin/env bats
# Structs and the unusual scalars, in each place where a type can stand.

load helpers

# declares STATUS LINE...: prints the buffer x of a spec that starts in [types].
declares() {
    printf '%s\n' '[types]' "${@:2}" >spec.ini
    ptxrun_exits "$1" spec.ini --print x
}

# gives 'ELEMENT ...' LINE...
gives() {
    declares 0 "${@:2}"
    [ "$(xargs <<<"$output")" = "$1" ] || fail "x is not $1"
}

# refuses MESSAGE LINE...
refuses() {
    declares 2 "${@:2}"
    stderr_has "$1"
}

@test "a formula fills an array field" {
    local types=('F = { f32 taps[3], i32 n }' 'M = { i32 m[2, 2], int2 v[2] }' 'N = { F f[2] }' '[buffers]')
    gives '{[1, 0.5, 0.25], 3}' "${types[@]}" 'x = F{f32[3]: 1 / 2**i, 3}'
    gives '{[0, 1, 4], 3}' "${types[@]}" 'w = f32[3]: i*i' 'x = F{w[i], 3}'
    gives '{[0, 1, 2], 0} {[10, 11, 12], 1}' "${types[@]}" 'x = F[2]: {10*i + j, i}'
    gives '{[[0, 1], [10, 11]], [{0, 7}, {1, 7}]}' "${types[@]}" 'x = M{10*i0 + j1, int2[]: {j, 7}}'
    gives '{[{[0, 1, 2], 0}, {[10, 11, 12], 1}]}' "${types[@]}" 'x = N{F[2]: {10*i + j, j}}'
    gives '1' "${types[@]}" 'f = F{f32[3]: rand(), 0}' 'x = bool[1]: f.taps[0] != f.taps[1]'
    gives '{[4, 5, 6], 0}' "${types[@]}" 'f = F[2]: {[4*i, 5, 6], 0}' 'x = F{f[j].taps, 0}' '[vars]' 'j = 1'
    refuses 'as in f32[]: 1' "${types[@]}" 'x = F{1, 3}'
    refuses 'this is an f32[4], but the field is an f32[3]' "${types[@]}" 'x = F{f32[4]: i, 3}'
    refuses "'i' counts the structs here" "${types[@]}" 'x = F[2]: {f32[3]: i, 3}'
    refuses 'also a name of yours' "${types[@]}" 'x = F{f32[3]: j, 3}' '[vars]' 'j = 1'
}
