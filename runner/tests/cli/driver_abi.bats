# abi.h and calls.h, of gpu/driver and of inject, against the toolkit's headers.

load helpers

setup() {
    common_setup
    need nvcc
    INCLUDE=$(dirname "$(realpath "$(command -v nvcc)")")/../include
    [ -e "$INCLUDE/cuda.h" ] || INCLUDE=/usr/include
    grep -q 'define CUDA_VERSION 1\(20[4-9]\|[3-9]\)' "$INCLUDE/cuda.h" ||
        skip 'needs the cuda.h of CUDA 12.4 or later'
}

build() {
    "${CC:-cc}" -std=c11 -Werror -I"$ROOT/runner" -I"$INCLUDE" "$@"
}

# A program that prints every constant, size and offset that a header declares.
describe_abi() {
    echo '#include <stdio.h>'
    echo '#include <stddef.h>'
    printf '%s\n' '#define SHOW(what) printf("%s = %lld\n", #what, (long long)(what));'
    echo 'int main(void) {'
    awk '
        /^    CU[A-Z0-9_]* = |^#define CU_/ { print "SHOW(" ($1 == "#define" ? $2 : $1) ")" }
        /^typedef [^{]*;/ && !/struct [^*]*;/ { sub(/^\*/, "", $NF); sub(/;/, "", $NF); print "SHOW(sizeof(" $NF "))" }
        /(struct|union) \{$/ { start[++depth] = count + 1; next }
        depth && /;/ {
            line = $0; sub(/(\[[0-9]*\])?;.*/, "", line); sub(/.*[ *]/, "", line)
            if ($1 != "}") { fields[++count] = line; next }
            if (depth > 1) for (i = start[depth]; i <= count; i++) fields[i] = line "." fields[i]
            if (--depth) next
            for (i = 1; i <= count; i++) print "SHOW(offsetof(" line ", " fields[i] "))"
            count = 0
        }
        /^} CU/ { sub(/;/, "", $2); print "SHOW(sizeof(" $2 ")) SHOW(_Alignof(" $2 "))" }
    ' "$ROOT/runner/$1" | sed 's/res\.reserved)/res)/'
    echo '}'
}

@test "constants and layouts are those of cuda.h" {
    describe_abi gpu/driver/abi.h >abi.c
    build -include gpu/driver/abi.h abi.c -o ours
    build -include cuda.h abi.c -o theirs
    diff <(./ours) <(./theirs)
    exits 0 ./ours
    stdout_has 'CUDA_ERROR_ASSERT = 710' 'sizeof(CUdeviceptr) = 8' \
        'offsetof(CUlaunchAttribute, value.clusterDim.z) = 16' 'sizeof(CUDA_MEMCPY3D) = 200'
}

@test "each call has the parameters and the symbol that cuda.h gives it" {
    cat >calls.c <<'C'
#include <cuda.h>
#include <stdio.h>
#include "gpu/driver/calls.h"
#define QUOTE(expanded) #expanded
#define X(name, suffix, since, parameters) \
    _Static_assert(_Generic(&name, CUresult (*) parameters: 1, default: 0), #name); \
    printf("%s %s\n", #name suffix, QUOTE(name));
int main(void) { DRIVER_CALLS(X) }
C
    build calls.c -o calls
    ./calls >symbols
    grep -qx 'cuMemAlloc_v2 cuMemAlloc_v2' symbols
    # The second version of this one came with CUDA 12.8, and drivers before that lack it.
    awk '$1 != $2 && $0 != "cuEventElapsedTime cuEventElapsedTime_v2"' symbols | diff - /dev/null
}

@test "what capture's library knows of the driver and CUPTI is as in their headers" {
    local cupti=$INCLUDE/../extras/CUPTI/include
    [ -e "$INCLUDE/cupti.h" ] || [ -e "$cupti/cupti.h" ] || skip 'needs cupti.h'
    grep -q 'define CUDA_VERSION 1[3-9]' "$INCLUDE/cuda.h" || skip 'needs the cuda.h of CUDA 13'
    # Of CUPTI's own structs, only the first members are declared.
    describe_abi inject/abi.h | grep -v 'sizeof(CUpti' >abi.c
    build -include inject/abi.h abi.c -o ours
    build -I"$cupti" -include cupti.h abi.c -o theirs
    diff <(./ours) <(./theirs)
    cat >calls.c <<'C'
#include <cupti.h>
#include "inject/calls.h"
#define X(name, suffix, since, parameters) \
    _Static_assert(_Generic(&name, CUresult (*) parameters: 1, default: 0), #name);
INJECT_CALLS(X)
#define Y(name, number, hook) _Static_assert(CUPTI_DRIVER_TRACE_CBID_##name == number, #name);
WATCHED_CALLS(Y)
C
    build -I"$cupti" -c calls.c
}
