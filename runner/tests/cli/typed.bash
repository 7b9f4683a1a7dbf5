# For the tests that use kernels/testing/typed.cu.

TYPED=$ROOT/ptx/testing/typed

# typed_spec MODULE KERNEL PARAMS [LINE...]: writes spec.ini. The lines follow `y` in [buffers].
typed_spec() {
    printf '%s\n' '[module]' "file = \"$1\"" '[buffers]' 'y = f32[64]' "${@:4}" \
        '[launch]' "kernel = $2" 'grid = 1' 'block = 8' "params = $3" >spec.ini
}

# typed STATUS MODULE KERNEL PARAMS [LINE...]: also runs it, which must give no warning.
typed() {
    typed_spec "${@:2}"
    ptxrun_exits "$1" spec.ini --check
    stderr_lacks warning
}

# Puts typed.ptx here, with line information that leads to typed.cu beside it.
copy_with_source() {
    cp "${TYPED}_lineinfo.ptx" typed.ptx
    cp "$ROOT/kernels/testing/typed.cu" .
}
