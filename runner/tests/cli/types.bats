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

@test "128-bit integers are exact" {
    gives '-170141183460469231731687303715884105728 170141183460469231731687303715884105727' \
        '[buffers]' 'x = i128[]: [-2**127, 0x7FFF_FFFF_FFFF_FFFF_FFFF_FFFF_FFFF_FFFF]'
    gives '340282366920938463426481119284349108225 340282366920938463408034375210639556610' \
        '[buffers]' 'a = u64[2]: 2**64 - 1 - i' 'x = unsigned __int128[2]: a[0] * a[i]'
    gives '{1, 18446744073709551616}' 'T = { i8 tag, u128 v }' '[buffers]' \
        't = T[2]: {i, 2**64 - 1 + i}' 'x = T[1]: {sizeof(T) == 32, maxof(k, 0, 2, t[k].v)}'
    gives '1 -3' '[buffers]' 'w = i128[]: [2**64 + 5, -3 * 2**64]' 'x = i64[2]: w >> 64'
    refuses 'is -1, which does not fit u128' '[buffers]' 'x = u128[1]: -1'
    refuses 'has more than 64 bits' '[buffers]' 'w = u128[1]: 2**64' 'x = u64[1]: w'
}

@test "128-bit integers go through a kernel, a comparison, files and JSON" {
    cat >k.ptx <<'EOF'
.version 8.0
.target sm_75
.address_size 64
.entry copy(.param .align 16 .b8 v[16], .param .u64 out) {
    .reg .b64 %a, %low, %high;
    ld.param.u64 %a, [out];
    ld.param.v2.u64 {%low, %high}, [v];
    st.v2.u64 [%a], {%low, %high};
}
EOF
    local start=('[module]' 'file = k.ptx' '[buffers]' 'y = i128[1]' '[launch]' 'grid = 1' 'block = 1'
        'params = i128(-2**100), y' '[expect y]') file
    printf '%s\n' "${start[@]}" 'equals = -2**100' >spec.ini
    ptxrun_exits 0 spec.ini --print y --json --save y=y.npy --save y=y.csv --save y=y.bin
    stdout_has '[-1267650600228229401496703205376]'
    for file in y.npy y.csv y.bin; do
        printf '%s\n' "${start[@]}" "equals = file(\"$file\")" >spec.ini
        ptxrun_exits 0 spec.ini
    done
    printf '%s\n' "${start[@]}" 'equals = 2**64 - 2**100' >spec.ini
    ptxrun_exits 1 spec.ini
    stderr_has -1267650600228229401496703205376 -1267650600209782657422993653760
}

@test "alignas moves a field and pads a struct, as nvcc does" {
    gives '16 16 64 32' 'A = alignas(16) { f32 v[3] }' 'B = { u8 tag, alignas(8) i32 value }' \
        'C = { u8 tag, A a, alignas(32) u8 last }' 'D = { alignas(double) u8 a[17], u8 b[8] }' \
        '[buffers]' 'x = u32[]: [sizeof(A), sizeof(B), sizeof(C), sizeof(D)]'
    refuses 'alignas cannot lower that' 'A = { alignas(2) f32 v }' '[buffers]' 'x = A[1]'
    refuses 'power of two' 'A = alignas(12) { f32 v }' '[buffers]' 'x = A[1]'
}
