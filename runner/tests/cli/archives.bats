# Arrays by name from .npz and .safetensors files. The fixtures come from scripts/record-npy.py.

load helpers

setup() {
    common_setup
    cp "$DATA"/npy/{archive.npz,several.npz,several.safetensors} .
}

# shows STATUS VALUE: prints a buffer of that value as JSON.
shows() {
    printf '[module]\nfile = %s\n[buffers]\nv = %s\n[launch]\ngrid = 1\nblock = 1\nparams = 0, 1, null, null\n' \
        "$ROOT/ptx/saxpy.ptx" "$2" >spec.ini
    ptxrun_exits "$1" spec.ini --save v=v.csv
}

holds() {
    shows 0 "$1"
    [ "$(tail -n +2 v.csv | xargs)" = "$2" ] || fail "$1 is $(xargs <v.csv)"
}

@test "an .npz gives each kind of array, compressed or not" {
    holds 'file("archive.npz")' '0 1 2'
    holds 'file("archive.npz", "x")' '0 1 2'
    holds 'file("several.npz", "f4")' '0 1 2 3 4 5'
    holds 'i32[2, 3]: file("several.npz", "big_i2")' '0 1 2 3 4 5'
    holds 'file("several.npz", "fortran")' "$(seq -s ' ' 0 23)"
    holds 'bf16[]: bits("several.npz", "bfloat16")' '1.5 -2'
    holds 'file("several.npz", "packed")' '1,2,3,4.5,6 7,8,9,10.5,11'
    holds 'file("-", "npz", "f4")' '0 1 2 3 4 5' < <(cat several.npz)
}

@test "a .safetensors file tells bf16 and fp8" {
    local type
    for type in bf16 e4m3 e5m2 f32 i64; do
        holds "file(\"several.safetensors\", \"layer.$type\")" '-2 -1 0 1 2 3'
        ptxrun_exits 0 spec.ini --print v --json
        stdout_has "$type"
    done
    holds 'f32[6]: file("several.safetensors", "layer.bf16")' '-2 -1 0 1 2 3'
    holds 'u8[]: bits("several.safetensors", "layer.e4m3")' '192 184 0 56 64 68'
}

# safetensors HEADER DATA writes made.safetensors.
safetensors() {
    printf "\\x$(printf %02x ${#1})\\0\\0\\0\\0\\0\\0\\0%s$2" "$1" >made.safetensors
}

@test "fp4 in a .safetensors file is e2m1" {
    safetensors '{"w":{"dtype":"F4","shape":[2,2],"data_offsets":[0,2]}}' '\x21\xf7'
    holds 'file("made.safetensors")' '0.5 1 6 -6'
    shows 2 'f32[]: file("made.safetensors")'
    stderr_has 'read it as e2m1'
}

@test "a missing name is told with those that are there" {
    shows 2 'file("several.npz")'
    stderr_has 'spec.ini:4' 'it holds 5 arrays; name one' 'f4, big_i2'
    shows 2 'file("several.safetensors", "layer.bf61")'
    stderr_has "no array 'layer.bf61'; did you mean 'layer.bf16'?"
    shows 2 'f32[]: file("spec.ini", "csv", "x")'
    stderr_has 'holds one array'
}

@test "a damaged archive is refused" {
    head -c 300 several.npz >cut.npz
    shows 2 'file("cut.npz", "f4")'
    stderr_has 'cut short'
    printf '\x55' | dd of=archive.npz bs=1 seek=200 conv=notrunc status=none
    shows 2 'file("archive.npz")'
    stderr_has checksum
    safetensors '{"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}' 1234
    shows 2 'file("made.safetensors")'
    stderr_has 'cut short'
    safetensors '{"w":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}}' 1234
    shows 2 'file("made.safetensors")'
    stderr_has 'do not match its shape'
    echo 'version https://git-lfs.github.com/spec/v1' >made.safetensors
    shows 2 'file("made.safetensors")'
    stderr_has 'git lfs pull'
}

@test "the name may change with a [repeat], and nothing is recorded into an archive" {
    safetensors '{"t0":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"t1":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}}' '\5\6'
    cat >spec.ini <<EOF
[module]
file = $ROOT/ptx/saxpy.ptx
[buffers]
v = u8[1]
[repeat k]
count = 2
[set]
v = file("made.safetensors", "t\${k}")
[launch]
grid = 1
block = 1
params = 0, 1, null, null
[output]
values = v
[end]
EOF
    ptxrun_exits 0 spec.ini
    stdout_has 5 6
    printf '[expect v]\nequals = golden("made.safetensors", "t0")\n' >>spec.ini
    ptxrun_exits 2 spec.ini
    stderr_has 'cannot record into an archive'
}
