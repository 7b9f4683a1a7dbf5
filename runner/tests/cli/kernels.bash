# Small kernels in PTX, for the tests of the CPU device.

# kernel [DECLARATIONS] <BODY: writes k.ptx. The body finds its thread's index in %t, the buffer
# `out` in %out and out[%t] in %own, and has registers %p, %h, %r, %f, %d and %fd of 16 each.
kernel() {
    cat >k.ptx <<EOF
.version ${VERSION:-8.7}
.target ${TARGET:-sm_90a}
.address_size 64
${1-}
.visible .entry k(.param .u64 out) {
.reg .pred %p<16>; .reg .b16 %h<16>; .reg .b32 %r<16>, %t; .reg .f32 %f<16>;
.reg .b64 %d<16>, %out, %own; .reg .f64 %fd<16>;
ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %out;
$(cat)
}
EOF
}

# launch STATUS GRID BLOCK [FLAG...]: runs k.ptx. $OUT_IS declares `out`; $MODULE, $LAUNCH and
# $AFTER are further lines of the spec.
launch() {
    printf '%s\n' '[module]' 'file = k.ptx' "${MODULE-}" '[buffers]' "out = ${OUT_IS:-i32[64]}" \
        '[launch]' 'kernel = k' "grid = $2" "block = $3" 'params = out' "${LAUNCH-}" "${AFTER-}" >k.ini
    ptxrun_exits "$1" k.ini --timeout "${TIMEOUT:-30}" "${@:4}"
}

# gives FORMULA: one block of 64 threads leaves this in out[i], checked or not, and on a GPU too
# where there is one.
gives() {
    local AFTER=$'[expect out]\nequals = '$1
    launch 0 1 64 --no-check
    launch 0 1 64
    ! has_sm_90 || launch 0 1 64 --device gpu
}

has_sm_90() {
    [ -e "$BATS_FILE_TMPDIR/devices" ] || "$PTXRUN" devices >"$BATS_FILE_TMPDIR/devices" || true
    grep -q '^gpu:.*sm_90' "$BATS_FILE_TMPDIR/devices"
}
