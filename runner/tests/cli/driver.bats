# The GPU back end against the stand-in driver: what it asks of the driver, and what it makes of
# each refusal.

load helpers
load standin

setup() {
    common_setup
    use_standin
    cat >k.ptx <<'PTX'
.version 8.0
.target sm_75
.address_size 64
.visible .entry k()
{
    ret;
}
PTX
    spec k.ptx 'block = 32' >k.ini
}

# spec FILE LINE...: a spec that launches one block, with those lines added to the launch.
spec() {
    printf '%s\n' '[module]' "file = $1" '[launch]' 'grid = 1' "${@:2}"
}

# probe KERNEL LINE...: the same for one thread of a kernel of probes.ptx.
probe() {
    spec "$ROOT/ptx/gpu/probes.ptx" "kernel = $1" 'block = 1' "${@:2}"
}

with_module_key() {
    sed "/^\[module\]/a $1"
}

@test "devices lists each GPU and the CPU, and opens no context" {
    STANDIN_GPUS=2 ptxrun_exits 0 devices
    stdout_has gpu:0 'Stand-in 0' gpu:1 'Stand-in 1' sm_90 cpu
    traced 0 cuDevicePrimaryCtxRetain
}

@test "auto falls back on the CPU where there is no GPU, and says so" {
    STANDIN_GPUS=0 CUDA_VISIBLE_DEVICES='' ptxrun_exits 0 --device auto k.ini
    stderr_has 'running on the CPU device' "finds no GPU (CUDA_VISIBLE_DEVICES is '')"
    STANDIN_FAIL=cuDriverGetVersion=34 ptxrun_exits 0 --device auto k.ini
    stderr_has 'running on the CPU device' "the toolkit's stub"
}

@test "a GPU that was asked for by name is not replaced" {
    STANDIN_GPUS=0 ptxrun_exits 4 k.ini
    stderr_has 'cannot run on a GPU' 'finds no GPU'
    STANDIN_GPUS=2 ptxrun_exits 4 --device gpu:2 k.ini
    stderr_has 'there is no gpu:2' 'has 2 GPUs'
    STANDIN_GPUS=2 ptxrun_exits 0 --device gpu:1 k.ini
    traced 1 'context on 1'
}

@test "a spec that needs the other device is skipped" {
    printf '[test]\ndevice = gpu\n' | cat k.ini - >gpu.ini
    printf '[test]\ndevice = cpu\n' | cat k.ini - >cpu.ini
    STANDIN_GPUS=0 ptxrun_exits 77 --device auto gpu.ini
    ptxrun_exits 77 --device cpu gpu.ini
    ptxrun_exits 77 --device gpu cpu.ini
    ptxrun_exits 0 --device auto cpu.ini --json
    json_holds '.device == "cpu"'
}

@test "a device that cannot be meant is refused" {
    for device in cuda gpu: gpu:-1 gpu:1x gpu:99999999999; do
        ptxrun_exits 2 --device "$device" k.ini
        stderr_has "--device must be auto, cpu, gpu or gpu:N, not '$device'"
    done
    PTXRUN_DEVICE=tpu ptxrun_exits 2 k.ini
    stderr_has 'PTXRUN_DEVICE must be'
}

@test "a broken driver is an error, even for auto" {
    STANDIN_FAIL=cuInit=803 ptxrun_exits 4 --device auto k.ini
    stderr_has 'the NVIDIA driver does not work' 'cuInit failed' reboot '--device cpu'
    STANDIN_FAIL=cuInit=804 ptxrun_exits 4 k.ini
    stderr_has cuda-compat
    STANDIN_VERSION=11080 ptxrun_exits 4 --device auto k.ini
    stderr_has 'CUDA 11.8' '12.0'
    STANDIN_FAIL=cuDevicePrimaryCtxRetain=46 ptxrun_exits 4 --device auto k.ini
    stderr_has 'cannot open gpu:0' 'exclusive mode'
    echo damaged >libcuda.so.1
    LD_LIBRARY_PATH=$PWD ptxrun_exits 4 --device auto k.ini
    stderr_has 'the NVIDIA driver does not work' libcuda.so.1
    LD_LIBRARY_PATH=$PWD ptxrun_exits 0 --device cpu k.ini
}

@test "the CPU device and --dry-run leave the driver alone" {
    ptxrun_exits 0 --device cpu k.ini
    ptxrun_exits 0 --dry-run k.ini
    [ ! -e "$STANDIN_TRACE" ]
}

@test "a driver variable is set only where the user has not" {
    ptxrun_exits 0 k.ini
    traced 1 'connections 1'
    CUDA_DEVICE_MAX_CONNECTIONS=4 ptxrun_exits 0 k.ini
    traced 1 'connections 4'
}

@test "whichever call of a run fails, the run does not pass and names it" {
    cat >all.ini <<INI
[module]
file = $ROOT/ptx/gpu/probes.ptx
[buffers]
x = i32[4]: i
y = i32[4]
[launch]
kernel = fill_shared
grid = 1
block = 1
shared = 64KiB
params = 1, x
[expect x]
equals = i
vacuous = true
[test]
check = false
INI
    ptxrun_exits 0 all.ini
    # A failed cuModuleLoad is tried again for its log, and a failed release only warns.
    calls=$(grep '^cu' "$STANDIN_TRACE" | sort -u | grep -vE 'cuModuleLoad$|Unload|Free|Register')
    [ "$(wc -l <<<"$calls")" -ge 18 ]
    for call in $calls; do
        STANDIN_FAIL=$call=999 ptxrun_exits 4 all.ini
        stderr_has "$call failed with STANDIN_ERROR_999"
    done
}

@test "one file is loaded by its path, and several are linked" {
    ptxrun_exits 0 k.ini
    traced 1 cuModuleLoad
    traced 0 cuLinkCreate
    sed 's/entry k/entry other/' k.ptx >other.ptx
    spec 'k.ptx, other.ptx' 'kernel = k' 'block = 1' | with_module_key 'maxregs = 40' >two.ini
    ptxrun_exits 0 two.ini --no-check
    traced 2 cuLinkAddData
    traced 1 'maxregs 40'
    STANDIN_FAIL=cuLinkComplete=999 ptxrun_exits 2 two.ini
    stderr_has 'cannot link these files' "Undefined reference to 'helper'"
}

@test "a failed load shows the log and the offending line" {
    sed -i 's/ret;/bogus.f32 %f1;/' k.ptx
    ptxrun_exits 2 k.ini
    stderr_has 'k.ptx:6' '6 | bogus.f32 %f1;' 'Not a name of any instruction'
    sed 's/entry k/entry other/; /bogus/d' k.ptx >other.ptx
    spec 'other.ptx, k.ptx' 'kernel = k' 'block = 1' >two.ini
    ptxrun_exits 2 two.ini
    stderr_has 'k.ptx:6' '6 | bogus.f32 %f1;'
}

@test "a .version above the driver's is lowered, and that is said" {
    sed -i 's/8\.0/9.1/' k.ptx
    STANDIN_PTX=84 ptxrun_exits 0 k.ini
    stderr_has 'k.ptx:1' 'up to .version 8.4' '9.1 lowered'
    grep -q 'version 9.1' k.ptx
}

@test "where lowering does not help, both versions and the ways out are shown" {
    sed -i 's/8\.0/9.1/; s/ret;/bogus;/' k.ptx
    STANDIN_PTX=84 STANDIN_VERSION=12040 ptxrun_exits 4 k.ini
    stderr_has '.version 9.1' 'CUDA 12.4' 'up to 8.4' 'update the driver' '6 | bogus;'
}

@test "a .target above the GPU's shows both and the ways out" {
    sed -i 's/sm_75/sm_90/' k.ptx
    STANDIN_ARCH=86 ptxrun_exits 4 k.ini
    stderr_has 'k.ptx:2' 'targets sm_90' 'is sm_86' '-arch=sm_86'
}

@test "a symbol's size must be the driver's" {
    sed -i -e '3a .const .u32 c;' -e 's|ret;|.reg .u32 %r; ld.const.u32 %r, [c];|' k.ptx
    printf '[constants]\nc = 7\n' >>k.ini
    ptxrun_exits 0 k.ini --print c
    stdout_is 7
    STANDIN_SYMBOL=8 ptxrun_exits 2 k.ini
    stderr_has "'c' has 8 bytes on the GPU, but 4 in"
}

@test "kernelParams holds the address of each value" {
    sed -i 's/k()/k(.param .u8 a, .param .f64 b, .param .u16 c, .param .u64 d)/' k.ptx
    echo 'params = 7, 1.0, 0x1234, ptr(0x10005)' >>k.ini
    STANDIN_PARAMS=1,8,2,8 ptxrun_exits 0 k.ini --no-check
    traced 1 'param 0 0x7'
    traced 1 'param 1 0x3ff0000000000000'
    traced 1 'param 2 0x1234'
    traced 1 'param 3 0x10005'
}

@test "a cubin's parameters must be those that the driver has" {
    need nvcc
    nvcc -cubin -arch=sm_90 "$ROOT/kernels/saxpy.cu" -o saxpy.cubin
    spec saxpy.cubin 'block = 1' 'params = i32(0), f32(1), null, null' >cubin.ini
    STANDIN_PARAMS=4,4,8,8 ptxrun_exits 0 cubin.ini
    STANDIN_PARAMS=4,8,8,8 ptxrun_exits 2 cubin.ini
    stderr_has 'parameter 2 of saxpy' '8 bytes on the GPU, and 4 in the file'
    STANDIN_PARAMS=4,4,8,8,4 ptxrun_exits 2 cubin.ini
    stderr_has 'parameter 5'
    STANDIN_ARCH=80 STANDIN_FAIL=cuModuleLoadDataEx=209 ptxrun_exits 4 - < <(with_module_key 'maxregs = 32' <cubin.ini)
    stderr_has 'built for sm_90' 'is sm_80'
}

@test "shared memory is opted in to above 48 KiB, static and dynamic together" {
    export STANDIN_STATIC=40960
    ptxrun_exits 0 - < <(probe fill_shared 'shared = 8KiB' 'params = 1, null')
    traced 0 cuFuncSetAttribute
    ptxrun_exits 0 - < <(probe fill_shared 'shared = 8KiB + 4' 'params = 1, null')
    traced 2 cuFuncSetAttribute # for the checked code too
    STANDIN_SHARED=65536 ptxrun_exits 4 - < <(probe fill_shared 'shared = 32KiB' 'params = 1, null')
    stderr_has '73728 bytes' 'this GPU is 65536' 'at most 24576'
}

@test "a block with too many registers is told the largest that fits" {
    STANDIN_REGISTERS=128 ptxrun_exits 4 - < <(spec k.ptx 'block = 32, 32')
    stderr_has '128 registers a thread' 65536 'the largest block that fits is 32 x 16' maxregs
    traced 0 cuLaunchKernel
}

@test "clusters and cooperative grids are held to the GPU's limits" {
    ptxrun_exits 0 - < <(spec k.ptx 'block = 256' 'cooperative = true' | sed 's/grid = 1/grid = 16/')
    traced 2 cuLaunchKernelEx
    ptxrun_exits 4 - < <(spec k.ptx 'block = 256' 'cooperative = true' | sed 's/grid = 1/grid = 17/')
    stderr_has 'the largest grid that fits is 16'
    STANDIN_ARCH=80 ptxrun_exits 4 - < <(spec k.ptx 'block = 1' 'cluster = 1')
    stderr_has 'no clusters'
}

@test "a buffer that does not fit says how much is free" {
    printf '[buffers]\nbig = u8[600MiB]\n' >>k.ini
    ptxrun_exits 4 k.ini
    stderr_has 'big needs 600 MiB' '512 MiB free of 1 GiB'
}

@test "data survives the trip through staging memory on many threads" {
    printf '[buffers]\nx = u32[5000001]: i\n[expect x]\nequals = i\nvacuous = true\n' >>k.ini
    PTXRUN_THREADS=4 ptxrun_exits 0 k.ini
    grep -qx cuMemHostRegister "$STANDIN_TRACE"
    STANDIN_FAIL=cuMemHostRegister=2 PTXRUN_THREADS=4 ptxrun_exits 0 k.ini
}

@test "what a kernel prints is captured" {
    STANDIN_PRINT=2 ptxrun_exits 0 --json - < <(probe print_lines)
    json_holds '.stdout == "line 0\nline 1\n"'
    stderr_lacks lost
}

@test "a printf buffer that is too small is enlarged, and the text appears once" {
    probe print_lines | with_module_key 'printf = 1MiB' >small.ini
    for flag in --check --no-check; do
        STANDIN_PRINT=5000 ptxrun_exits 0 small.ini "$flag"
        [ "$output" = "$(seq -f 'line %g' 0 4999)" ]
    done
    traced 4 cuDevicePrimaryCtxRetain
    # Once something has been reported the spec cannot start again.
    printf '%s\n' '[buffers]' 'x = i32[1]' '[launch]' 'kernel = empty' 'grid = 1' 'block = 1' \
        '[output]' 'values = x[i]' | cat - small.ini >late.ini
    STANDIN_PRINT=5000 ptxrun_exits 2 late.ini
    stderr_has 'printf buffer of 1 MiB' 'printf = 5 * 2**20'
}

@test "a failed assertion gives its text, place and thread" {
    STANDIN_RESULT=710 ptxrun_exits 3 - < <(probe assert_below 'params = 0')
    stderr_has 'block (1,0,0) thread (2,0,0)' '3 times' 'k.cu:10' "Assertion \`i < n\` failed."
}

@test "an assertion that the driver prints but reports as a trap is still an assertion" {
    probe assert_below 'params = 0' >a.ini
    STANDIN_ASSERTS=1 STANDIN_RESULT=719 ptxrun_exits 3 a.ini --json
    json_holds '.faults[0].kind == "assert"'
    stderr_lacks 'the driver wrote'
    STANDIN_RESULT=719 ptxrun_exits 3 a.ini --json
    json_holds '.faults[0].kind == "trap"'
    STANDIN_ASSERTS=1 STANDIN_RESULT=700 ptxrun_exits 3 a.ini
    stderr_has 'out-of-bounds' 'the driver wrote'
}

@test "each of the driver's faults has its kind" {
    for pair in 700=out-of-bounds 716=misaligned 710=assert 719=trap 714=stack-overflow 715=other 721=other; do
        printf '[expect-error]\nkind = %s\n' "${pair#*=}" | cat k.ini - >fault.ini
        STANDIN_RESULT=${pair%=*} ptxrun_exits 0 fault.ini
    done
    # An uncorrectable ECC error is the machine's, and no fault that a spec can expect.
    echo '[expect-error]' >>k.ini
    STANDIN_RESULT=214 ptxrun_exits 4 k.ini
}

@test "a kernel that overruns is not waited for" {
    printf '[buffers]\nbig = u8[2MiB]\n' >>k.ini
    STANDIN_RESULT=600 ptxrun_exits 124 --timeout 2 k.ini
    stderr_has 'running k'
    traced 0 cuMemFree
    STANDIN_RESULT=600 ptxrun_exits 124 --timeout 0.5 --json - < <(probe print_lines)
    json_holds '.status == "timeout"'
}

@test "a limit that the GPU refuses names its key" {
    ptxrun_exits 4 - < <(with_module_key 'heap = 2GiB' <k.ini)
    stderr_has "refuses \`heap\` = 2 GiB"
}

@test "specs of a suite share the context, modules without state, and small blocks" {
    printf '[buffers]\nx = f32[100]\n' >>k.ini
    cp k.ini k2.ini
    cp k.ini k3.ini
    ptxrun_exits 0 test -j 1 .
    traced 1 cuDevicePrimaryCtxRetain
    traced 1 cuModuleLoad
    traced 1 cuModuleLoadDataEx # the checked copy
    traced 1 cuMemMap
    traced 3 cuMemAlloc # x, and two tables of the checks
}

@test "a module with variables is loaded afresh for each spec" {
    cp k.ini k2.ini
    sed -i 's/ret;/.global .u32 inner; ret;/' k.ptx
    ptxrun_exits 0 test -j 1 .
    traced 2 cuModuleLoad
    sed -i 's/.global .u32 inner;//; 3a .global .u32 outer;' k.ptx
    ptxrun_exits 0 test -j 1 .
    traced 4 cuModuleLoad
}

@test "the context is replaced for other limits, and after the heap was used" {
    with_module_key 'printf = 1MiB' <k.ini >k2.ini
    ptxrun_exits 0 test -j 1 k.ini k2.ini
    traced 2 cuDevicePrimaryCtxRetain
    rm "$STANDIN_TRACE"
    probe take_heap 'params = 1, null' >heap.ini
    cp heap.ini heap2.ini
    ptxrun_exits 0 test -j 1 heap.ini heap2.ini
    traced 2 cuDevicePrimaryCtxRetain
}

@test "a stack that a launch enlarged is shrunk for the next spec" {
    cp k.ini k2.ini
    ptxrun_exits 0 test -j 1 k.ini k2.ini
    traced 0 cuCtxSetLimit
    STANDIN_STACK=16384 ptxrun_exits 0 test -j 1 k.ini k2.ini
    traced 1 cuCtxSetLimit
}

@test "a worker whose driver call failed takes no further case" {
    printf '%s\n' '[buffers]' 'x = i32[4]: i' | cat - k.ini >1.ini
    STANDIN_FAIL=cuMemcpyHtoDAsync=214 ptxrun_exits 1 test -j 1 1.ini k.ini --no-check
    stdout_has '1 passed, 1 failed'
    traced 2 cuInit
}

# Writes late.ini, whose data comes only after both GPUs have been asked for a context. Without it, one
# worker could finish the suite before the other has started.
outlast_both_starts() {
    mkfifo late
    spec k.ptx 'block = 32' '[buffers]' 'x = f32[1]: file("late", "csv")' >late.ini
    (
        wait_until grep -qs 'context on 0' "$STANDIN_TRACE"
        wait_until grep -qs 'context on 1' "$STANDIN_TRACE"
        sleep 0.5
        timeout 20 sh -c 'echo 1 >late'
    ) 3>&- &
}

@test "a GPU that will not open is told of, though another does its share" {
    outlast_both_starts
    STANDIN_GPUS=2 STANDIN_BROKEN=0 ptxrun_exits 0 test -j 2 k.ini late.ini
    stderr_has 'warning: a worker could not start' 'cannot open gpu:0'
    stdout_has 'device: gpu:1' '2 passed'
}

@test "workers spread over the GPUs" {
    outlast_both_starts
    STANDIN_GPUS=2 ptxrun_exits 0 test -j 2 .
    traced 1 'context on 0'
    traced 1 'context on 1'
}

@test "a profiler is spared the events that settle the timer" {
    ptxrun_exits 0 bench k.ini --profile
    traced 3 cuEventRecord
}

@test "a timed launch waits behind a gate, after a flush unless it is hot" {
    ptxrun_exits 0 bench k.ini --hot --no-check
    stdout_has '250.0 us'
    samples=$(($(grep -cx cuEventElapsedTime "$STANDIN_TRACE") / 2))
    traced $((8192 + 3 * samples)) cuEventRecord
    traced 0 cuMemAlloc
    ptxrun_exits 0 bench k.ini --no-check
    traced 1 cuMemAlloc
    STANDIN_FAIL=cuEventRecord=999 exits 4 "$PTXRUN" bench k.ini
}
