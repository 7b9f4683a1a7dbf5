# Input past a limit is refused with a message, within 1 GB of address space.

load helpers

setup() {
    common_setup
    (ulimit -v 1000000 && "$PTXRUN" --version) || skip 'needs a build without sanitizers'
}

capped() {
    (ulimit -v 1000000 && exec timeout 60 "$PTXRUN" "$@")
}

# repeated COUNT TEXT
repeated() {
    yes -- "$2" | head -n "$1" | tr -d '\n'
}

ptx_with() {
    printf '.version 8.0\n.target sm_80\n.address_size 64\n%s\n' "$1" >k.ptx
    printf '[module]\nfile = k.ptx\n[launch]\ngrid = 1\nblock = 1\n' >s.ini
}

@test "a spec above 16 MiB, from a file or from a pipe that never ends" {
    truncate -s 5G s.ini
    exits 2 capped s.ini
    stderr_has '16 MiB'
    exits 2 capped - < <(yes '; more')
    stderr_has '16 MiB'
}

@test "a module above 256 MiB" {
    ptx_with ''
    truncate -s 5G k.ptx
    exits 2 capped s.ini
    stderr_has '256 MiB'
}

@test "formulas nested too deeply, in every way" {
    local open
    for open in '(' '-' '[' '{' 'sin(' '2**' '1?1:' 'x['; do
        printf '[buffers]\nx = f32[1]\ny = f32[1]: %s1\n' "$(repeated 100000 "$open")" >s.ini
        exits 2 capped s.ini
        stderr_has 's.ini:3'
    done
    printf '[vars]\nv = %s1%s\n' "$(repeated 100000 '(')" "$(repeated 100000 ')')" >s.ini
    exits 2 capped s.ini
    stderr_has 200
}

@test "a chain of operators too long to follow" {
    printf '[buffers]\ny = f32[1]: %s1\n' "$(repeated 1000000 'i+')" >s.ini
    exits 2 capped s.ini
    stderr_has 's.ini:2' 1000
}

@test "PTX nested too deeply" {
    ptx_with ".entry k() $(repeated 100000 '{') $(repeated 100000 '}')"
    exits 2 capped s.ini
    stderr_has 200
    ptx_with ".global .u32 g = $(repeated 100000 '(') 1 $(repeated 100000 ')'); .entry k() {}"
    exits 2 capped s.ini
    stderr_has 200
}

@test "a buffer or a variable larger than the memory" {
    exits 4 capped - --print x <<<$'[buffers]\nx = f64[2**28]: i'
    stderr_has 'memory'
    ptx_with '.global .b8 g[4000000000]; .entry k() { st.global.u8 [g], 1; }'
    exits 4 capped s.ini
    stderr_has 'memory'
}

@test "declarations that only claim to be large" {
    ptx_with '.entry k() { .reg .b32 %r<2000000000>; mov.u32 %r1999999999, 1; }'
    exits 0 capped s.ini
    printf '\223NUMPY\1\0\106\0%-69s\n' \
        "{'descr': '<f4', 'fortran_order': False, 'shape': (9999999999,), }" >x.npy
    exits 2 capped - --print x <<<$'[buffers]\nx = file("x.npy")'
    stderr_has x.npy
    exits 2 capped - --print x <<<$'[types]\nT = { u8 a[2**40] }\n[buffers]\nx = T[1]'
    stderr_has '<stdin>:2'
}
