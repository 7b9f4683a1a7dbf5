#!/usr/bin/env bats
# [host] steps.
# shellcheck disable=SC2016 # ${var} is the spec's

load helpers

setup() {
    common_setup
    cat >ref.c <<'C'
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
void undefined_elsewhere(void);
int main(void) { undefined_elsewhere(); }

inline void reference(int n, float a, const float *x, float *y)
{
    FILE *log = fopen("calls", "a");
    fprintf(log, "%d\n", n);
    fclose(log);
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
    if (a == 10) printf("about to crash\n"), y[n + 100] = 0;
    if (a == 11) y[n] = 0;
    if (a == 12) ((float *)x)[2] = 0;
    if (a == 13) exit(0);
    if (a == 14) abort();
    while (a == 15) raise(SIGCONT);
}
C
    cat >ref.py <<'PY'
import numpy

def reference(n, a, x, y):
    assert (type(n), type(a), x.dtype, x.shape) == (int, float, numpy.float32, (n,))
    print(n, file=open("calls", "a"))
    y += a * x / (1 / (a != 10))

def returning(n, a, x, y):
    return y + a * x

def inputs(points, label, *, pairs):
    assert label == "up" and points["id"].dtype == numpy.int16
    points["id"], points["at"][:, 1] = [1, 2], 0.5
    pairs[1, 2] = [3, 4]

if __name__ == "__main__":
    raise SystemExit("main ran")
PY
}

need_numpy() {
    for PTXRUN_PYTHON in python3 /usr/bin/python3 ''; do
        [ -n "$PTXRUN_PYTHON" ] || skip 'needs NumPy'
        "$PTXRUN_PYTHON" -c 'import numpy' 2>/dev/null && break
    done
    export PTXRUN_PYTHON
}

# spec FILE FUNCTION PARAMS [LINE...]: writes s.ini, a saxpy that is compared with `want`.
spec() {
    printf '%s\n' '[module]' "file = $ROOT/ptx/saxpy.ptx" '[vars]' 'n = 100' 'a = 2.0' 'block = 32' \
        '[buffers]' 'x = f32[n]: i' 'y = f32[n]: 1' 'want = f32[n]: 1' \
        '[launch]' 'threads = n' 'block = block' 'params = n, a, x, y' \
        '[host]' "file = $1" "function = $2" "params = $3" "${@:4}" '[expect y]' 'equals = want' >s.ini
}

@test "[host] is refused without --allow-host, before anything is compiled" {
    spec ref.c reference 'i32(n), f32(a), x, want'
    for command in --json test bench; do
        run "$PTXRUN" "$command" s.ini
        [ "$status" -ne 0 ]
        stdout_has 's.ini:15' 'add --allow-host'
    done
    [ ! -e calls ] && [ ! -e "$XDG_CACHE_HOME/ptxrun/host" ]
}

@test "a C function makes the reference, and is compiled again when it changes" {
    spec ref.c reference 'i32(n), f32(a), x, want'
    ptxrun_exits 0 s.ini --allow-host --print want -D n=3
    stdout_is 1 3 5
    spec ref.c reference 'n, a, .y = want, .x = x'
    ptxrun_exits 0 s.ini --allow-host -v
    stderr_has 'taken from the cache'
    ptxrun_exits 2 s.ini --allow-host --save want=ref.c:csv
    sed -i 's/+= a/-= a/' ref.c
    ptxrun_exits 1 s.ini --allow-host
}

@test "runs that need the same library at once compile it once" {
    printf '#!/bin/sh\n[ "$1" = --version ] || echo >>compilations\nexec cc "$@"\n' >counting-cc
    chmod +x counting-cc
    spec ref.c reference 'n, a, x, want'
    for _ in 1 2 3; do CC=$PWD/counting-cc "$PTXRUN" s.ini --allow-host -q & done
    wait
    [ "$(wc -l <calls) $(wc -l <compilations)" = '3 1' ]
}

@test "values are held to the function's signature" {
    local params message
    while IFS='|' read -r params message; do
        spec ref.c reference "$params" '[buffers]' 'wide = f64[n]'
        ptxrun_exits 2 s.ini --allow-host -D a=2.5
        stderr_has "$message" 'reference(int n, float a, float const* x, float* y)'
    done <<'END'
n, a, x|has 3 values, but reference takes 4
a, n, x, want|parameter 1 of reference is int
n, x, a, want|'x' is an address, but parameter 2
n, a, 0, want|'0' is no buffer
n, a, x, wide|wide holds f64, but parameter 4 of reference is float*
n, a, x, .z = want|no parameter 'z'
END
    spec ref.c refrence 'n, a, x, want'
    ptxrun_exits 2 s.ini --allow-host
    stderr_has "'refrence' names no single function of 'ref.c'"
}

@test "a crash, an exit and a timeout are told as such, and each costs one case" {
    spec ref.c reference 'n, a, x, want' '[sweep]' 'a = 10, 11, 12, 13, 14, 15, 2'
    ptxrun_exits 2 s.ini --allow-host -D a=10
    stderr_has 'host function reference crashed: Segmentation fault at want[200]' 'about to crash'
    run "$PTXRUN" test s.ini --allow-host --timeout 1
    stdout_has 'wrote out of bounds, at want[100]; want is f32[100]' \
        'at x[2]; x is f32[100], and the function declares it const' 'exited with status 0' \
        'crashed: Aborted' 'while running the host function reference of ref.c' '1 passed, 6 failed'
}

@test "C++ takes templates, overloads, structs and text, and what it returns can be kept" {
    cat >ref.cpp <<'CPP'
struct Matrix { int rows; float *cells; };
namespace cpu {
template <class T> T total(const T (*x)[2], const long &rows) { return rows ? x[0][1] + total(x + 1, rows - 1) : 0; }
void fill(Matrix m, const char *name) { while (m.rows--) m.cells[m.rows] = name[1] * SCALE; }
void fill(int) {}
}
CPP
    cat >s.ini <<'END'
[types]
Matrix = { i32 rows, ptr cells }
[buffers]
x = f32[3, 2]: i
sum = f32[1]
[host]
file = ref.cpp
options = -DSCALE=2
function = cpu::fill(Matrix, const char *)
params = Matrix{2, &x[1, 0]}, "AB"
[host]
file = ref.cpp
options = -DSCALE=2
function = cpu::total<float>
params = .rows = 3, .x = x
result = sum
END
    ptxrun_exits 0 s.ini --allow-host --print sum
    stdout_is $((1 + 2 * 66 + 5))
}

@test "Python writes typed arrays in place, or returns one" {
    need_numpy
    spec ref.py reference 'n, a, x, want'
    ptxrun_exits 0 s.ini --allow-host
    ptxrun_exits 2 s.ini --allow-host -D a=10.0
    stderr_has 'raised ZeroDivisionError: division by zero' 'ref.py", line 6'
    spec ref.py returning 'n, a, x, want'
    ptxrun_exits 2 s.ini --allow-host
    stderr_has 'add `result = BUFFER`'
    spec ref.py returning 'n, a, x, want' 'result = want'
    ptxrun_exits 0 s.ini --allow-host
    PTXRUN_PYTHON=absent ptxrun_exits 4 s.ini --allow-host
    printf '%s\n' '[types]' 'P = { i16 id, f64 at[2] }' '[buffers]' 'p = P[2]' 'v = int2[2, 3]' \
        '[host]' 'file = ref.py' 'function = inputs' 'params = p, "up", .pairs = v' >s.ini
    ptxrun_exits 0 s.ini --allow-host --json --print p --print v --save p=p.csv --save v=v.csv
    [ "$(tail -n 1 p.csv)" = 2,0,0.5 ]
    [[ $(tail -n 1 v.csv) == *3,4 ]]
    [ ! -e __pycache__ ]
}

@test "bench calls a function once for each set of inputs" {
    spec ref.c reference 'n, a, x, want' '[sweep]' 'n = 64, 65' 'block = 32, 64'
    ptxrun_exits 0 bench s.ini --allow-host --samples 3
    [ "$(xargs <calls)" = '64 65' ]
}

@test "bench times the launches on the inputs that a function makes" {
    cat >s.ini <<END
[module]
file = $ROOT/ptx/saxpy.ptx
[buffers]
x = f32[64]: 1
count = f32[1]: 0
[host]
file = ref.c
function = reference
params = 1, 32, x, count
[launch]
grid = 1
block = i32(count[0])
params = 64, 2, x, x
END
    ptxrun_exits 0 bench s.ini --allow-host --samples 3
    [ "$(xargs <calls)" = 1 ]
}

@test "a function that follows the device's addresses is told so" {
    echo 'void clear(float **rows) { rows[0][0] = 0; }' >rows.c
    printf '%s\n' '[module]' "file = $ROOT/ptx/saxpy.ptx" '[buffers]' 'x = f32[4]' 'rows = ptr[]: [&x]' \
        '[host]' 'file = rows.c' 'function = clear' 'params = rows' >s.ini
    ptxrun_exits 2 s.ini --allow-host --print x
    stderr_has crashed "rows holds the device's addresses"
}

@test "an empty kernel does not pass on what a function made before it" {
    spec ref.c reference 'n, a, x, want'
    sed -i 's/^\[launch\]/[host]\nfile = ref.c\nfunction = reference\nparams = n, a, x, y\n&/' s.ini
    sed -i '/^block = block/{n;s/.*/params = 0, a, x, y/}' s.ini
    ptxrun_exits 1 s.ini --allow-host
    stderr_has 'cannot tell a working kernel from an empty one'
}

@test "GPU: both the checked and the real launch see what a function wrote" {
    need_gpu
    need_numpy
    cat >k.cu <<'CUDA'
__global__ void gather(const int *from, int *out) { out[threadIdx.x] = from[from[threadIdx.x]]; }
CUDA
    printf 'def fill(x):\n    x[:] = range(len(x))[::-1]\n' >fill.py
    printf '%s\n' '[module]' 'file = k.cu' '[buffers]' 'from = i32[32]: 1000' 'out = i32[32]' \
        '[host]' 'file = fill.py' 'function = fill' 'params = from' '[launch]' 'grid = 1' \
        'block = 32' 'params = from, out' '[expect out]' 'equals = i' >k.ini
    ptxrun_exits 0 k.ini --allow-host
    ptxrun_exits 0 bench k.ini --allow-host
}
