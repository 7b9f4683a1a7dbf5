# [texture], [surface] and [tensormap], as far as they can be tested without a GPU.

load helpers
load standin

# object BUFFER SECTION LINE...: a spec whose kernel takes that section's object, `o`, over `x`.
object() {
    local param='.param .u64 o'
    [ "$2" = tensormap ] && param='.param .align 64 .b8 o[128]'
    printf '.version 8.0\n.target sm_75\n.address_size 64\n.entry k(%s) { ret; }\n' "$param" >k.ptx
    printf '%s\n' '[module]' 'file = k.ptx' '[buffers]' "x = $1" \
        '[launch]' 'grid = 1' 'block = 1' 'params = o' "[$2 o]" 'buffer = x' "${@:3}" >k.ini
}

# refused TEXT...: the spec is invalid, with a message that holds each text.
refused() {
    ptxrun_exits 2 --dry-run k.ini
    stderr_has "$@"
}

@test "every example plans without a device" {
    for spec in "$ROOT"/specs/gpu/*.ini; do
        ptxrun_exits 0 --dry-run "$spec"
    done
    ptxrun_exits 0 --dry-run --json "$ROOT/specs/gpu/tensormap.ini"
    json_holds '.plan | any(.kind == "tensormap" and .name == "map")' \
        '.plan[] | select(.kind == "launch") | .params[0] | .size == 128 and .bytes == null'
}

@test "a texture or surface takes only what the hardware can hold" {
    for type in f64 float3 bf16 i64 bool; do
        object "${type}[4, 4]" texture
        refused k.ini:9 "a texture cannot hold $type"
    done
    object 'f32[2, 2, 2, 2]' surface
    refused '1 to 3 axes' 'x has 4'
}

@test "a texture of one axis must say how it is read" {
    object 'f32[4]' texture
    refused tex1Dfetch tex1D
    object 'f32[4, 4]' texture 'memory = linear'
    refused 'one axis'
}

@test "settings that the GPU would ignore are refused" {
    object 'f32[4, 4]' texture 'address = wrap'
    refused 'coordinates = normalized'
    object 'f32[4, 4]' texture 'border = 1'
    refused 'address = border'
    object 'f32[4]' texture 'memory = linear' 'filter = linear'
    refused 'would do nothing'
    object 'i32[4, 4]' texture 'filter = linear'
    refused 'gives floats'
    object 'i32[4, 4]' texture 'read = normalized'
    refused '8 or 16 bits'
    object 'u8[4, 4]' texture 'address = border' 'border = 256'
    refused '256 is no u8'
}

@test "words and counts are checked" {
    object 'f32[4, 4]' texture 'address = clamp, repeat'
    refused k.ini:11 "cannot be 'repeat'" 'mirror or border'
    object 'f32[4, 4]' texture 'address = clamp, clamp, clamp'
    refused 'address has 3 values, but x has 2 axes'
    object 'f32[4, 4]' tensormap 'box = 4'
    refused 'box has 1 value, but x has 2 axes'
    object 'f32[4, 4]' tensormap 'box = 4, 4' 'swizzle = 16'
    refused 'none, 32, 64 or 128'
}

@test "a tensor map keeps TMA's rules" {
    object 'f32[4, 6]' tensormap 'box = 4, 4'
    refused '24 bytes' 'pad its last axis to 8'
    object 'f32[4, 8]' tensormap 'box = 4, 2'
    refused '8 bytes' 'multiple of 16'
    object 'f32[4, 8]' tensormap 'box = 257, 4'
    refused 'from 1 to 256'
    object 'f32[4, 64]' tensormap 'box = 4, 64' 'swizzle = 128'
    refused '256 bytes' 'allows 128'
    object 'i32[4, 8]' tensormap 'box = 4, 4' 'fill = nan'
    refused 'not i32'
    object 'float2[4, 8]' tensormap 'box = 4, 4'
    refused 'buffer of scalars'
    object 'u8[256]' tensormap 'view = f32[4, 4]' 'strides = 16, 1' 'offset = 64' 'box = 4, 4'
    refused 'ends at byte 272' 'only 256'
    object 'u8[256]' tensormap 'view = f32[4, 4]' 'strides = 6, 1' 'box = 4, 4'
    refused 'multiple of 16 bytes'
    object 'u8[256]' tensormap 'view = 4' 'box = 4'
    refused 'a type and a shape'
}

@test "an object must fit its parameter, and has no elements" {
    object 'f32[4, 4]' tensormap 'box = 4, 4'
    sed -i 's/.align 64 .b8 o\[128\]/.u64 o/' k.ptx
    refused k.ini:8 "'o' is a tensor map" __grid_constant__ 'write &o for a pointer'
    object 'f32[4, 4]' texture
    sed -i 's/.u64 o/.f64 o/' k.ptx
    refused cudaTextureObject_t
    object 'f32[4, 4]' texture '[expect x]' 'equals = o[i]'
    refused k.ini:12 "'o' is a texture; to read its elements, name its buffer"
    object 'f32[4, 4]' surface '[buffers]' 'handles = u64[1]: o'
    refused k.ini:12 "the surface 'o' can only stand by itself"
    object 'f32[4, 4]' texture '[surface x]' 'buffer = x'
    refused "'x' is already defined on line 4"
    object 'f32[4, 4]' texture
    sed -i 's/buffer = x/buffer = y/' k.ini
    refused k.ini:10 "'y'"
}

@test "a surface's buffer cannot be written a second way in one launch" {
    object 'f32[4, 4]' surface '[surface other]' 'buffer = x'
    sed -i 's/.u64 o/&, .param .u64 p/' k.ptx
    for rival in x other; do
        sed -i "s/^params = .*/params = o, $rival/" k.ini
        refused "'$rival' and the surface 'o' both stand for x"
    done
    use_standin
    sed -i 's/^params = .*/params = o, o/' k.ini
    ptxrun_exits 0 k.ini --no-check
    traced 1 cuSurfObjectCreate
}

@test "objects last for one launch, and only a surface is copied back" {
    use_standin
    object 'f32[4, 4]' surface
    ptxrun_exits 0 k.ini --no-check
    traced 2 cuMemcpy3DAsync
    traced 1 cuSurfObjectDestroy
    object 'f32[4, 4]' texture
    ptxrun_exits 0 k.ini --no-check
    traced 3 cuMemcpy3DAsync
    traced 1 cuTexObjectDestroy
    for call in cuArray3DCreate cuMemcpy3DAsync cuTexObjectCreate; do
        STANDIN_FAIL=$call=1 ptxrun_exits 4 k.ini
        stderr_has k.ini:9 "$call failed"
    done
}

@test "tensor maps need sm_90, and arch = 90a means no other" {
    use_standin
    object 'f32[4, 4]' tensormap 'box = 4, 4'
    STANDIN_ARCH=89 ptxrun_exits 4 k.ini
    stderr_has 'tensor maps need sm_90'
    printf '[test]\narch = 90a\n' >>k.ini
    ptxrun_exits 0 k.ini
    STANDIN_ARCH=100 ptxrun_exits 77 k.ini
}

@test "a texture in a buffer is made once, and takes its contents again for each launch" {
    use_standin
    object 'f32[4, 4]' texture '[buffers]' 'handles = cudaTextureObject_t[2]: o' \
        '[launch]' 'grid = 1' 'block = 1' 'params = handles'
    sed -i 's/^params = o/params = handles/' k.ini
    ptxrun_exits 0 k.ini --no-check
    traced 1 cuTexObjectCreate
    traced 1 cuTexObjectDestroy
    traced 3 cuMemcpy3DAsync
}
