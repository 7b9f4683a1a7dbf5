#!/usr/bin/env bats
# The mistaken forms of the examples in docs/pitfalls.md, and the messages that they get.
# The right forms are in specs/.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

setup() {
    common_setup
    mkdir specs
    ln -s "$ROOT/ptx" ptx
}

# mistaken STATUS EXAMPLE EDIT [FLAG...]: runs an example as changed by a sed script.
mistaken() {
    sed "$3" "$ROOT/specs/$2.ini" >"specs/$2.ini"
    ! cmp -s "$ROOT/specs/$2.ini" "specs/$2.ini" || fail "the edit changed nothing: $3"
    ptxrun_exits "$1" "specs/$2.ini" "${@:4}"
}

@test "a misspelt constant lists the module's symbols" {
    mistaken 2 constants 's/^scale/scal/'
    stderr_has constants.ini:6 "no symbol 'scal'" "did you mean 'scale'" offset table_a table_b table_c
}

@test "a constant of the wrong size is refused" {
    mistaken 2 constants 's/^table_a = f64/table_a = f32/'
    stderr_has constants.ini:8 "'table_a'" '64 bytes' '128 bytes'
    mistaken 2 constants 's/^scale .*/scale = f32(2.5)/'
    stderr_has "'scale'" '4 bytes' '8 bytes'
}

@test "an address is refused for a double, though the sizes agree" {
    mistaken 2 constants 's/^scale .*/scale = \&out/'
    stderr_has "'&out' is an address" "'scale' is .f64"
}

@test "a constant that is read and never set is refused, with the line to paste" {
    mistaken 2 constants '/^scale/d'
    stderr_has "reads the constant 'scale'" 'never set' '[constants]' 'scale = 0'
    mistaken 2 constants '/^table_b/d'
    stderr_has 'table_b = f64[16]: 0'
}

@test "two private copies of a constant are refused, with cause and cure" {
    mistaken 2 extern_constant 's/\.ptx/_no_rdc.ptx/g'
    stderr_has "'scale' has two private copies" extern_define_no_rdc.ptx extern_use_no_rdc.ptx \
        'compile every file with -rdc=true'
    stdout_is ''
}

@test "one file without -rdc=true is refused, whichever it is" {
    mistaken 2 extern_constant 's/use\.ptx/use_no_rdc.ptx/'
    stderr_has "'scale'" extern_use_no_rdc.ptx -rdc=true
    mistaken 2 extern_constant 's/define\.ptx/define_no_rdc.ptx/'
    stderr_has "'scale'" extern_define_no_rdc.ptx -rdc=true
}

@test "an unresolved extern is refused by name" {
    mistaken 2 extern_constant 's|../ptx/extern_define.ptx, ||'
    stderr_has extern_use.ptx: "unresolved extern variable 'scale'"
}

@test "a __device__ pointer that is never set is refused" {
    mistaken 2 device_pointer '/^points/d' --dry-run
    stderr_has "through_symbol reads a pointer from 'points'" 'points = &BUFFER'
}

@test "a buffer's contents are refused for a __device__ pointer" {
    mistaken 2 device_pointer 's/= &a/= a/'
    stderr_has 'write &a'
}

@test "five values for six parameters are refused, with the signature" {
    mistaken 2 params_pointers 's/, ptr(0x10005)//'
    stderr_has '5 values' '6 parameters' 'six_pointers(float*, float*, float*, float*, float*, float*)'
}

@test "a plain number is refused for a pointer" {
    mistaken 2 params_pointers 's/ptr(0x10005)/0x10005/'
    stderr_has 'parameter 6 of six_pointers is a pointer' 'ptr(...)'
}

@test "a struct laid out unlike the kernel's is refused" {
    mistaken 2 params_by_value 's/double weight/float weight/'
    stderr_has '12 bytes' 'parameter 5' '24 bytes'
}

@test "the stencil needs its shared memory, halo included" {
    mistaken 2 stencil '/^shared/d'
    stderr_has 'dynamic shared memory' 'shared = BYTES'
    mistaken 3 stencil 's/^shared.*/shared = width * 4/' --check
    stderr_has 'out-of-bounds write' 'tile[65]'
}

faulty_stencil_is_caught() {
    mistaken 3 stencil 's/stencil\.ptx/stencil_faulty.ptx/' --check
    stderr_has 'out-of-bounds read in second_derivative' 'u[-1]; u is f32[150]' 'u[192]' \
        stencil_faulty.cu:12 stencil_faulty.cu:13
}

@test "--check names both halo loads of the textbook's stencil" {
    faulty_stencil_is_caught
}

@test "--check names both halo loads of the textbook's stencil on a GPU" {
    need_gpu
    faulty_stencil_is_caught
}

@test "the stencil's CSV holds x, u, u'' and their sum for the interior points" {
    ptxrun_exits 0 "$ROOT/specs/stencil.ini"
    awk -F, 'function off(a, b, by) { return a - b > by || b - a > by }
        NR == 1 { next }
        NF != 4 || off($1, (NR - 1) * 8 * atan2(1, 1) / 149, 1e-6) || off($2, sin($1), 1e-6) ||
            off($3, -sin($1), 3e-4) || off($4, $2 + $3, 1e-6) { wrong = 1 }
        END { exit wrong || NR != 149 }' stencil.csv
    grep -q '<svg' stencil.svg
}
