# For tests that run against the stand-in driver; runner/tests/standin/standin.h says how to script it.

# Builds the stand-in, once for all tests, and makes it the driver and its GPU the device.
use_standin() {
    local folder=$BATS_SUITE_TMPDIR/standin
    if [ ! -e "$folder/libcuda.so.1" ]; then
        mkdir -p "$folder"
        "${CC:-cc}" -std=c11 -D_GNU_SOURCE -shared -fPIC -I"$ROOT/runner" \
            "$ROOT"/runner/tests/standin/*.c -o "$folder/$BASHPID"
        mv "$folder/$BASHPID" "$folder/libcuda.so.1"
    fi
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
