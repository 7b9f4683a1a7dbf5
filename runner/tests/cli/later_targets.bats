#!/usr/bin/env bats
# The arithmetic of sm_100 and sm_120 on the CPU device. No GPU has answered for these: the expected
# values follow from the ISA's text, or come from the toolkit's own emulation.

load helpers
load kernels

# computes FORMULA BODY: each of 64 threads has its index in %f0, and the body leaves this in %f1.
computes() {
    VERSION=8.8 TARGET=sm_100a kernel <<<"cvt.rn.f32.u32 %f0, %t; $2; st.global.f32 [%own], %f1;"
    OUT_IS='f32[64]: 99' AFTER=$'[expect out]\nnan = equal\nequals = '$1 launch 0 1 64
}

# halves LOW HIGH BODY: the same for the halves of %d1, from %d0, which is {index, -3}.
halves() {
    local start="mov.f32 %f2, -3.0; mov.b64 %d0, {%f0, %f2}; $3"
    computes "$1" "$start; mov.b64 {%f1, %f3}, %d1"
    computes "$2" "$start; mov.b64 {%f3, %f1}, %d1"
}

@test "min and max take three inputs" {
    computes 'max(i, 20)' 'max.f32 %f1, %f0, -30.0, 20.0'
    computes 'max(i, 30)' 'max.abs.f32 %f1, %f0, -30.0, 20.0'
    computes 'min(i, 20)' 'min.abs.f32 %f1, -20.0, -30.0, %f0'
    computes 'min(i, 20)' 'min.f32 %f1, 0f7FC00000, %f0, 20.0'
    computes nan 'min.NaN.f32 %f1, %f0, 20.0, 0f7FC00000'
    computes 0 'max.ftz.f32 %f1, 0f00000001, -1.0, 0f00000002'
}

@test "redux takes the least or the greatest of floats" {
    local first='neg.f32 %f0, %f0; setp.eq.u32 %p0, %t, 0; @%p0 mov.f32 %f0, 0f7FC00000; redux.sync'
    computes 'i < 32 ? -1 : -32' "$first.max.f32 %f1, %f0, -1"
    computes 'i < 32 ? 1 : 32' "$first.min.abs.f32 %f1, %f0, -1"
    computes 'i < 32 ? nan : -63' "$first.min.NaN.f32 %f1, %f0, -1"
}

@test "f32x2 works on each half, with the rounding that it names" {
    halves '2*i' -6 'add.f32x2 %d1, %d0, %d0'
    halves 'i - 1' -5 'mov.b64 %d1, 0x400000003F800000; sub.rn.ftz.f32x2 %d1, %d0, %d1'
    halves 'i*i' 9 'mul.f32x2 %d1, %d0, %d0'
    halves 'i*i + i' 6 'fma.rn.f32x2 %d1, %d0, %d0, %d0'
    halves i '-3 + 2**-22' 'mov.b64 %d1, 0x0000000100000000; add.rp.f32x2 %d1, %d0, %d1'
}

@test "f32x2 fuses a product into a sum unless it names a rounding" {
    # (1 + 2^-12)^2 = 1 + 2^-11 + 2^-24, whose last term a rounding drops.
    local start='mov.b64 %d2, 0x3F8008003F800800; mov.b64 %d3, 0x3F8000003F801000'
    halves '-2**-24' '-2**-11 - 2**-24' "$start; mul.f32x2 %d2, %d2, %d2; sub.f32x2 %d1, %d3, %d2"
    halves 0 '-2**-11' "$start; mul.rn.f32x2 %d2, %d2, %d2; sub.rn.f32x2 %d1, %d3, %d2"
}

@test "sums of f32 take sources of 16 bits" {
    computes '1.5 + i' 'mov.b16 %h0, 0x3E00; add.f32.f16 %f1, %h0, %f0'
    computes 'max(1.5 - i, 0) - (i == 0)/2' 'mov.b16 %h0, 0x3FC0; sub.rz.sat.f32.bf16 %f1, %h0, %f0'
    computes '2.25 + i' 'mov.b16 %h0, 0x3FC0; fma.rn.f32.bf16 %f1, %h0, %h0, %f0'
}

@test "fp4, fp6 and ue8m0 convert as in the toolkit's headers" {
    # Steps of 1/64 meet every tie. The rest are the ends of f32's range, and random bits.
    cat >k.ini <<EOF
[module]
file = "$ROOT/ptx/microscale_sm_90.ptx"
[buffers]
steps = f32[4096]: (i - 2048)/64
ends  = f32[8]: [nan, inf, -inf, -0.0, 2**-127, 1.5*2**-127, 1.5*2.0**127, -1e-45]
x     = f32[8192]: i < 4096 ? steps[i] : i < 4104 ? ends[i - 4096] : randn()*2.0**randint(-135, 126)
out   = u32[4096, 10]: undef
[launch]
threads = 4096
block   = 256
params  = x, out
[expect out]
equals = file("emulated.npy")
EOF
    ptxrun_exits 0 test --update k.ini
    sed -i 's/sm_90/sm_100a/' k.ini
    ptxrun_exits 0 k.ini
}

@test ".relu clamps fp4 and fp6 at zero" {
    local back='mov.b32 {%h2, %h3}, %r0; add.f16 %h2, %h2, %h3; cvt.f32.f16 %f1, %h2'
    computes 1.5 "cvt.rn.satfinite.relu.e2m3x2.f32 %h0, -2.0, 1.5; cvt.rn.f16x2.e2m3x2 %r0, %h0; $back"
    computes 6 ".reg .b8 %b; cvt.rn.satfinite.e2m1x2.f32 %b, -2.0, 7.0; cvt.rn.relu.f16x2.e2m1x2 %r0, %b; $back"
}
