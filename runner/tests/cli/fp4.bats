# e2m1, of which two numbers share a byte.

load helpers

setup() {
    common_setup
    cat >copy.ptx <<'EOF'
.version 7.0
.target sm_75
.address_size 64
.visible .entry copy(.param .u64 from, .param .u64 to)
{
    .reg .b64 a, b, k;
    .reg .b32 t, v;
    ld.param.u64 a, [from];
    ld.param.u64 b, [to];
    mov.u32 t, %tid.x;
    cvt.u64.u32 k, t;
    add.u64 a, a, k;
    add.u64 b, b, k;
    ld.global.u8 v, [a];
    st.global.u8 [b], v;
    ret;
}
EOF
}

# copy FROM TO THREADS [PARAMS]: writes a spec that copies that many bytes from x to y.
copy() {
    printf '[module]\nfile = copy.ptx\n[buffers]\nx = %s\ny = %s\n[launch]\ngrid = 1\nblock = %s\nparams = %s\n' \
        "$1" "$2" "$3" "${4:-x, y}" >spec.ini
}

expect() {
    printf '[expect y]\nequals = %s\n' "$1" >>spec.ini
}

@test "the first number of a pair lies in the low half of its byte" {
    copy 'e2m1[]: [0.5, 1, 1.5, 2, -3, 4, 6, -0.5, -6]' 'u8[5]' 5
    expect '[0x21, 0x43, 0x6D, 0x97, 0x0F]'
    ptxrun_exits 0 spec.ini
    copy 'u8[]: [0x21, 0x43, 0x6D, 0xF7]' 'e2m1[2, 4]: undef' 4
    expect '[0.5, 1, 1.5, 2, -3, 4, 6, -6]'
    ptxrun_exits 0 spec.ini --print y --json
    stdout_has '-3'
}

@test "ties round to even, and what has no place is refused unless it is cast" {
    copy 'e2m1[]: [0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, 6.9, e2m1(100), e2m1(nan)]' 'u8[5]' 5
    expect '[0x20, 0x42, 0x64, 0x76, 0x77]'
    ptxrun_exits 0 spec.ini
    local value
    for value in 7 inf nan; do
        copy "e2m1[2]: $value" 'u8[1]' 1
        ptxrun_exits 2 spec.ini
        stderr_has 'for e2m1'
    done
}

@test "indices, sizes and faults count numbers" {
    copy 'e2m1[3000001]: i % 5 / 2' 'e2m1[sizeof(x) - 1499993]' 4 '&x[2999990], y'
    expect 'x[2999990 + i]'
    ptxrun_exits 0 spec.ini
    copy 'e2m1[8]: 1' 'e2m1[8]' 2 '&x[3], y'
    ptxrun_exits 2 spec.ini
    stderr_has 'middle of a byte'
    copy 'e2m1[8]: 1' 'e2m1[16]' 5
    ptxrun_exits 3 spec.ini
    stderr_has 'x[8]'
}

@test "ulp counts the steps between its numbers" {
    copy 'e2m1[]: [-0.5, -6]' 'e2m1[2]: 3' 1
    expect '[0.5, -3]'
    echo 'ulp = 2' >>spec.ini
    ptxrun_exits 0 spec.ini
    sed -i 's/ulp = 2/ulp = 1/' spec.ini
    ptxrun_exits 1 spec.ini
}

@test "files hold them packed as bytes, or as numbers" {
    copy 'e2m1[]: [0.5, -6, 3]' 'e2m1[3]' 2
    ptxrun_exits 0 spec.ini --save y=y.bin --save y=y.npy --save y=y.csv
    [ "$(od -An -tx1 y.bin | xargs)" = 'f1 05' ]
    copy 'u8[]: [0xF1, 5]' 'u8[2]' 2
    ptxrun_exits 0 spec.ini --save y=bytes.npy
    local value
    for value in 'file("y.bin")' 'file("y.npy")' 'file("y.csv")' 'bits("bytes.npy")' "bits(\"$DATA/npy/e2m1.npy\")"; do
        copy "e2m1[3]: $value" 'u8[2]' 2
        expect '[0xF1, 5]'
        ptxrun_exits 0 spec.ini
    done
}

@test "it is no field of a struct" {
    copy 'Block[1]' 'u8[1]' 1
    printf '[types]\nBlock = { e2m1 q[32] }\n' >>spec.ini
    ptxrun_exits 2 spec.ini
    stderr_has "declare 'q' as u8"
}
