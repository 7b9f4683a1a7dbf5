# Replays what each fuzz target starts from, with every input that once found a bug.

load helpers

replay() {
    local inputs
    cd "$ROOT" || return
    mapfile -t inputs < <(scripts/fuzz --inputs "$1")
    TMPDIR=$BATS_TEST_TMPDIR exits 0 timeout 300 "$(dirname "$PTXRUN")/fuzz/$1" "${inputs[@]}" </dev/null
}

@test "specs" { replay spec; }
@test "formulas" { replay formula; }
@test "compiler options" { replay options; }
@test "threads and elements on the command line" { replay selector; }
@test "libraries of host functions" { replay library; }
@test "PTX" { replay ptx; }
@test "C++ sources" { replay source; }
@test ".npy files" { replay npy; }
@test ".npz and .safetensors files" { replay archive; }
@test "what a captured program sends" { replay offer; }
@test "CSV files" { replay csv; }
@test "kernels on the CPU device" { replay cpu; }
