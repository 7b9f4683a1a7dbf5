# `ptxrun capture` on a GPU, with real programs of each kind.

load helpers

PROGRAMS=$ROOT/runner/tests/capture/programs

setup() {
    common_setup
    need_gpu
    export TRITON_CACHE_DIR=$PWD/triton
}

# The program prints what it does alone, and all that is taken passes after a move.
replays() {
    local alone
    alone=$("$@")
    ptxrun_exits 0 capture --strict --out-dir cases -- "$@"
    stdout_is "$alone"
    mv cases moved
    ptxrun_exits 0 test --no-skip moved
}

replays_python() {
    python3 -c "import importlib.util as u; exit(not u.find_spec('$1'))" || skip "needs $1"
    replays python3 "$PROGRAMS/with_$1.py"
}

@test "the runtime API, linked statically" {
    need nvcc
    nvcc "$PROGRAMS/runtime.cu" -o program
    replays ./program
    grep -q '^atol' moved/*-total/spec.ini
    grep -q 'has no expectation, because it varies' moved/*-append/spec.ini
    ptxrun_exits 0 test --no-skip --device cpu moved
}

@test "the runtime API, with machine code alone" {
    need nvcc
    nvcc -arch=native "$PROGRAMS/runtime.cu" -o program
    replays ./program
    ptxrun_exits 77 test --device cpu moved
}

@test "the driver API" {
    need nvcc
    nvcc "$PROGRAMS/driver.cu" -lcuda -o program
    replays ./program "$ROOT/ptx/saxpy.ptx"
}

@test "PyTorch" {
    replays_python torch
    ptxrun_exits 77 test --device cpu moved
}

@test "Triton" {
    replays_python triton
    grep -q '^\[tensormap' moved/*-double/spec.ini
    ptxrun_exits 0 test --no-skip --device cpu moved
}

@test "CuPy" { replays_python cupy; }
@test "JAX" { XLA_FLAGS=--xla_gpu_autotune_level=0 replays_python jax; }

@test "a fault, a hang, and a kernel that waits for the host" {
    need nvcc
    nvcc -arch=native "$PROGRAMS/trouble.cu" -o program
    ptxrun_exits 7 capture -- ./program fault
    ptxrun_exits 3 captures/0001-stray/spec.ini
    ptxrun_exits 0 capture --max-wait 0.2 -- ./program wait
    stderr_has unfinished
    ptxrun_exits 124 capture --timeout 5 -- ./program hang
    ptxrun_exits 124 --timeout 2 captures/0001-await.2/spec.ini
}
