#!/usr/bin/env bats
# What goes wrong with textures and surfaces on the CPU device. specs/gpu has examples that go right,
# and the differential suite holds the filter's bits.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load kernels

# use STATUS KIND BUFFER BODY [KEY...]: one thread has the object of buffer `x` in %d0.
use() {
    kernel <<<"ld.param.u64 %d0, [object]; $4"
    sed -i 's/(.param .u64 out)/(.param .u64 out, .param .u64 object)/' k.ptx
    printf '%s\n' '[module]' 'file = k.ptx' '[buffers]' 'out = f32[4]' "x = $3" "[$2 o]" 'buffer = x' \
        "${@:5}" '[launch]' 'grid = 1' 'block = 1' "params = ${PARAMS:-out, o}" "${AFTER-}" >k.ini
    ptxrun_exits "$1" k.ini
}

sample() { echo "tex.$1.v4.f32.$2 {%f0, %f1, %f2, %f3}, [%d0, {$3}]; st.global.f32 [%out], %f0;"; }

@test "a texture keeps the values that its buffer had at the launch" {
    PARAMS='x, o' AFTER=$'[expect x]\nequals = i == 0 ? 5 : i' use 0 texture 'f32[4, 4]: i' \
        "st.global.f32 [%out+20], 9.0; $(sample 2d f32 '1.5, 1.5') st.global.f32 [%out+20], 5.0;"
}

@test "a handle that is no object, or one of the other kind, is a fault" {
    use 3 texture 'f32[4, 4]' "mov.u64 %d0, 0; $(sample 2d f32 '0.0, 0.0')"
    stderr_has 'invalid handle' '[texture NAME]'
    use 3 surface 'f32[4, 4]' "$(sample 2d f32 '0.0, 0.0')"
    stderr_has 'wrong kind of object' 'the surface of x'
}

@test "an instruction of another geometry than its object is a fault" {
    use 3 texture 'f32[4]' "$(sample 1d s32 1)" 'memory = array'
    stderr_has 'wrong geometry' 'memory = linear'
    use 0 texture 'f32[4]' "$(sample 1d s32 1)" 'memory = linear'
    use 3 texture 'f32[4, 4]' "$(sample 3d f32 '0.0, 0.0, 0.0, 0.0')"
    stderr_has 'has 2 axes'
}

@test "a surface access must be aligned, and with .trap within the surface" {
    use 0 surface 'f32[2, 4]' 'sust.b.2d.b32.trap [%d0, {12, 1}], {1}; sust.b.2d.b32.zero [%d0, {16, 1}], {1};'
    use 3 surface 'f32[2, 4]' 'sust.b.2d.b32.trap [%d0, {16, 0}], {1};'
    stderr_has 'out-of-bounds surface access' '16 bytes wide, 2 high'
    use 3 surface 'f32[2, 4]' 'suld.b.2d.b32.trap {%r0}, [%d0, {1, 0}];'
    stderr_has 'misaligned surface access' 'it counts bytes'
}

@test "layers and cubes, which a spec cannot describe, are left to a GPU" {
    use 4 texture 'f32[4, 4]' "$(sample a1d f32 '%r0, %f0')"
    stderr_has tex.a1d
}
