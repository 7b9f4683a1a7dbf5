#!/usr/bin/env bats
# Vars, types and buffers: what a value means, and what is refused.
# shellcheck disable=SC2016 # `${var}` is meant for the spec

load helpers

# declares STATUS LINE... [-- ARGUMENT...]: prints the buffer x of a spec that starts in [buffers].
declares() {
    local wanted=$1 lines=('[buffers]')
    shift
    while [ $# -gt 0 ] && [ "$1" != -- ]; do
        lines+=("$1")
        shift
    done
    printf '%s\n' "${lines[@]}" >spec.ini
    ptxrun_exits "$wanted" spec.ini --print x "${@:2}"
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

@test "arrays from nothing, undef, formulas and lists" {
    gives '0 0' 'x = f32[2]'
    gives '255 255' 'x = u8[2]: undef'
    gives '0 1 2 10 11 12' 'x = int[2, 3]: 10*i0 + i1'
    gives '1 2 3 4' 'x = i32[2, 2]: [[1, 2], [3, 4]]'
    gives '1.5 -2 3' 'x = double[]: [1.5, -2,' '  1 + 2]'
    gives '1 3 2 4' 'm = i32[]: [[1, 2], [3, 4]]' 'x = i32[2, 2]: m[i1][i0]'
    gives '18446744073709551615' 'x = unsigned long long[1]: 2**63 - 1 + 2**63'
    gives '0.1 0.2' 'x = f16[2]: (i + 1) / 10'
}

@test "vectors and structs" {
    gives '{0, 0} {1, -1}' 'x = float2[2]: {i, -i}'
    gives '{1, 2} {0, 0}' 'v = int2[2]: {1, 2}' 'x = int2[2]: i == 0 ? v[1] : 0'
    local body=('[types]' 'Body = { f32 pos[3], f64 mass, ptr next }' '[buffers]'
        'b = Body[2]: {[i, 2*i, 7], 5.0 + i, i ? null : &b[1]}')
    gives '1 2 7' "${body[@]}" 'x = f32[3]: b[1].pos[i]'
    gives '5 6' "${body[@]}" 'x = f64[2]: b.mass'
    gives '32 16' "${body[@]}" 'x = i64[]: [u64(b[0].next) - u64(&b), u64(&b[0].mass) - u64(&b)]'
    refuses '2 values for the 3 fields of Body; give pos, mass, next' "${body[@]}" 'x = Body[1]: {0, 1}'
    refuses "Body has no field 'weight'" "${body[@]}" 'x = f64[2]: b[i].weight'
    refuses 'a float2 has 2 fields' 'x = float2[2]: i'
}

@test "declarations hold in any order, and circles are refused" {
    gives '2 4 6' 'x = T[n]: 2*y' 'y = i32[]: [1, 2, 3]' '[vars]' 'n = len(y)' 'T = "float"'
    gives '1 1' 'a = ptr[1]: &b' 'b = ptr[1]: &a' 'x = bool[]: [a[0] == &b, b[0] == &a]'
    refuses 'defined in terms of itself' 'x = f32[n]' '[vars]' 'n = m' 'm = n'
    refuses 'filled from its own contents' 'x = f32[2]: y' 'y = f32[2]: x'
    refuses 'already defined on line' 'x = f32[1]' '[vars]' 'x = 1'
    refuses "as an element's index" 'x = f32[1]' '[vars]' 'i = 1'
    refuses 'must be known before the run' 'x = f32[y[0]]' 'y = i32[1]'
}

@test "a conversion that was not asked for loses nothing" {
    refuses "'2.5' is 2.5, but an integer is needed" 'x = i32[1]: 2.5'
    refuses "at i = 256, 'i' is 256, which does not fit u8" 'x = u8[300]: i'
    refuses 'does not fit u32' 'x = u32[]: [1, -1]'
    refuses 'too large for f16' 'x = f16[1]: 1e5'
    refuses 'cannot be stored as u32' 'x = u32[1]: &x'
    refuses 'an address is needed' 'x = ptr[1]: 4096'
    gives '0 1 2' 'x = i32[3]: 2*i / 2'
}

@test "a real that may have lost digits does not pass for an integer" {
    refuses 'reals skip integers' 'x = i64[1]: pow(3, 39)'
    refuses 'reals skip integers' 'x = i64[1]: (2**53 + 1) / 1'
    refuses 'reals skip integers' 'x = i64[2]: i ? 1e18 + 1 : 0'
    gives '4052555153018976267' 'x = i64[1]: 3**39'
    gives '1000000000000000000 -1000000000000000000' 'x = i64[]: [1e18, -1e18]'
    gives '1152921504606846976' 'x = i64[1]: i64(pow(2, 60))'
}

@test "constants may pass beyond 64 bits on the way" {
    gives '18446744073709551615 18446744073709551615' 'x = u64[]: [2**64 - 1, (1 << 64) - 1]'
    gives '1024 5' 'x = u64[]: [2**80 // 2**70, u64(2**64 + 5)]'
    gives '0 0.5' 'x = f64[2]: i * 2**63 / 2**64'
    refuses "'2**64 + 1' leaves the integers" 'x = u64[1]: 2**64 + 1'
    refuses "'2**64' leaves the integers" 'x = u64[1]: 2**64 - i - 1'
}

@test "only a cast saturates an infinity into fp8" {
    gives 'inf -inf 57344' 'x = e5m2[]: [inf, -inf, e5m2(inf)]'
    gives '448' 'x = e4m3[1]: e4m3(inf)'
    refuses 'too large for e4m3' 'x = e4m3[1]: inf'
}

@test "habits from C and NumPy are refused with their cure" {
    refuses 'write randint(0, 10)' 'x = f32[4]: rand() % 10'
    refuses 'use randint' 'x = i32[4]: rand()'
    refuses 'as in f32[n]: 2*y' 'x = 2*y' 'y = f32[4]'
    refuses 'write f32(0.1)' 'x = bool[1]: y != 0.1' 'y = f32[1]: 0.1'
    gives '1' 'x = bool[1]: y == 0.1f && y != 0.5' 'y = f32[1]: 0.1'
    refuses 'remove the quotes' 'x = f32[4]: "2.5"'
    refuses 'write rand()' 'x = f32[4]: rand'
    refuses 'write y[t]' 'x = f32[4]: sum(t, 0, 4, y)' 'y = f32[4]'
    refuses 'as in float(i)' 'x = f32[4]: (float)i'
    refuses 'write sin(x)' 'x = f32[4]: np.sin(i)'
    refuses "C's &&, ||, !" 'x = f32[4]: not i'
    refuses 'no slices' 'x = f32[2]: y[1:3]' 'y = f32[4]'
    refuses 'no tuples' 'x = float2[4]: (1, 2)'
    refuses 'a list goes in [ ]' 'x = f32[2]: {1, 2}'
    refuses 'write file("x.npy")' 'x = f32[2]: "x.npy"'
    refuses 'a comment starts at' 'x = f32[2]: 1 // ones'
    refuses 'a comment starts at' 'x = f32[2]: 1 /* ones */'
    refuses "did you mean 'f32'?" 'x = float32[2]'
    refuses "did you mean 'u8'?" 'x = uint8[2]'
    refuses '{ f32 x, f32 y }' 'x = P[1]' '[types]' 'P = { f32 x, y }'
}

@test "a random index has the same place whether it picks a number or a vector" {
    declares 0 'y = i32[99]: i' 'x = i32[8]: y[randint(0, 99)]'
    local picked=$output
    declares 0 'y = int2[99]: {i, 0}' 'x = int2[8]: y[randint(0, 99)]'
    [ "$(tr -d '{' <<<"$output" | cut -d, -f1)" = "$picked" ]
}

@test "counts, shapes and types must agree" {
    refuses 'makes an f32[3], but an f32[4] is needed' 'x = f32[4]: [1, 2, 3]'
    refuses 'makes an f32[3, 2], but an f32[2, 3]' 'x = f32[2, 3]: [[1, 2], [3, 4], [5, 6]]'
    refuses 'as long as the first' 'x = f32[]: [[1, 2], [3]]'
    refuses 'y has 3 elements, but 2 are needed' 'x = f32[2]: y' 'y = f32[3]'
    refuses "'y[i + 1]' has the index 3" 'x = f32[3]: y[i + 1]' 'y = f32[3]'
    refuses "there is no 'i1'" 'x = f32[3]: i1'
    refuses 'state the count' 'x = f32[]: i'
    refuses "unknown type 'flaot'; did you mean 'float'?" 'x = flaot[3]'
    refuses 'has no type' 'x = [1, 2]'
    refuses 'cannot be negative' 'x = f32[-1]'
    refuses 'larger than' 'x = f32[2**40, 2**40]'
}

@test "an error points into a value of several lines" {
    refuses 'spec.ini:3:6: error' 'x = i32[]: [1,' '  2, oops]'
}

@test "-D overrides a var as its kind, and dependents follow" {
    local spec=('x = T[n]: a*m' '[vars]' 'n = 1' 'm = 2*n' 'a = 1' 'T = "i32"')
    gives '4 4' "${spec[@]}" -- -D n=2
    gives '0.5' "${spec[@]}" -- -D a=0.25 -D T=f32
    gives '4 4' "${spec[@]}" -- -D n=2e0
    refuses "did you mean 'T'?" "${spec[@]}" -- -D t=1
    refuses '-D n=abc: unknown name' "${spec[@]}" -- -D n=abc
    refuses 'not a var' "${spec[@]}" -- -D x=1
}

@test "random numbers go by seed, name and place, not by threads" {
    declares 0 'x = u32[600000]: randint(0, 2**32)' -- --save x=one.bin
    local first=${output:0:40}
    PTXRUN_THREADS=1 ptxrun_exits 0 spec.ini --save x=other.bin
    cmp one.bin other.bin
    ptxrun_exits 0 spec.ini -D seed=1 --save x=other.bin
    exits 1 cmp -s one.bin other.bin
    declares 0 'x = u32[9]: randint(0, 2**32)'
    [ "${output:0:40}" = "$first" ]
    gives '0' 'a = f64[1]: rand()' 'b = f64[1]: rand()' 'x = bool[1]: a == b'
    refuses 'every term' 'x = f32[1]: sum(t, 0, 12, rand())'
}

@test "large arrays read right in order, shifted, backwards and scattered" {
    gives '0 0 0 0' '[vars]' 'n = 1200007' '[buffers]' 'a = i32[n]: i' \
        'shifted = i32[n]: i > 0 && i < n - 1 ? a[i + 1] + a[i - 1] - 2*i : 0' \
        'backwards = i32[n]: a[n - 1 - i] + a[i] - (n - 1)' \
        'scattered = i32[n]: a[i*7919 % n] - i*7919 % n' \
        'x = i64[]: [sum(t, 0, n, abs(shifted[t])), sum(t, 0, n, abs(backwards[t])),' \
        '  sum(t, 0, n, abs(scattered[t])), sum(t, 0, n, a[t]) - n*(n - 1)//2]'
}

@test "files are relative to the spec, and standard input is read once" {
    mkdir sub
    printf '1\n2\n' >'sub/a 1.csv'
    printf '[vars]\nk = 1\n[buffers]\nx = f32[]: file("a ${k}.csv")\n' >sub/s.ini
    ptxrun_exits 0 sub/s.ini --print x
    stdout_is 1 2
    gives '3 4' 'x = i32[]: file("-", "csv")' <<<$'3\n4'
    refuses 'only once' 'x = i32[]: file("-", "csv")' 'y = i32[]: file("-", "csv")' <<<3
}

@test "--timeout covers a slow formula" {
    declares 124 'x = f64[1]: sum(t, 0, 2**60, sin(t))' -- --timeout 0.2
    stderr_has 'spec.ini:2' 'timed out'
}

@test "a buffer larger than the device is refused" {
    declares 4 'x = f64[2**50]: i'
    stderr_has 'spec.ini:2'
}
