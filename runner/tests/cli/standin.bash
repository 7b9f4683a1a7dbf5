# For tests that run against the stand-in driver; runner/tests/standin/standin.h says how to script it.

# Makes the stand-in the driver, and its GPU the device.
use_standin() {
    local folder=${PTXRUN%/*}/standin
    [ -e "$folder/libcuda.so.1" ] || fail 'the stand-in driver is not built; run: make test-programs'
    export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export PTXRUN_DEVICE=gpu STANDIN_TRACE=$BATS_TEST_TMPDIR/trace
    unset PTXRUN_WARM # a driver that is open already would not see how a test scripts it
    unset CUDA_DEVICE_MAX_CONNECTIONS CUDA_VISIBLE_DEVICES
}

# traced COUNT LINE: the stand-in has traced exactly this line so many times.
traced() {
    local count
    count=$(grep -cxF "$2" "$STANDIN_TRACE") || true
    [ "$count" -eq "$1" ] || fail "traced $count times, not $1: $2"
}
