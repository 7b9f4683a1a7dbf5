# For the tests of modules, `inspect` and `init`.
# shellcheck disable=SC2034,SC2154 # bats and the tests set and read these variables

MODULES=$DATA/modules

# Skips the test where NVRTC is missing.
need_nvrtc() {
    local probe=$BATS_FILE_TMPDIR/probe.cu
    [ ! -e "$probe.works" ] || return 0
    echo '__global__ void k() {}' >"$probe"
    run env XDG_CACHE_HOME="$BATS_FILE_TMPDIR" "$PTXRUN" inspect --device cpu "$probe"
    [[ $output != *'needs NVRTC'* ]] || skip 'needs NVRTC'
    touch "$probe.works"
}

# ptx FILE: writes standard input to it, below a header.
ptx() {
    printf '.version 8.0\n.target sm_80\n.address_size 64\n%s\n' "$(cat)" >"$1"
}
