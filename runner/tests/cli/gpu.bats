# The GPU back end on a real GPU: what driver.bats assumes of the driver, seen to hold.

load helpers

setup() {
    common_setup
    need_gpu
}

# probe 'MODULE KEY' KERNEL LINE...: a spec for one block of a kernel of probes.ptx.
probe() {
    printf '%s\n' '[module]' "file = $ROOT/ptx/gpu/probes.ptx" "$1" \
        '[buffers]' 'x = i32[200]' '[launch]' "kernel = $2" 'grid = 1' "${@:3}"
}

# saxpy_from FILE: specs/saxpy.ini with another module.
saxpy_from() {
    sed "s|^file = .*|file = $1|; s|^params = .*|params = i32(n), f32(a), x, y|" "$ROOT/specs/saxpy.ini"
}

gpu_arch() {
    grep -m1 '^gpu:' "$BATS_FILE_TMPDIR/devices" | grep -o 'sm_[0-9]*'
}

@test "the examples of GPU features pass" {
    ptxrun_exits 0 test "$ROOT/specs/gpu"
}

# variant EXAMPLE SED_SCRIPT: an example of specs/gpu/, edited.
variant() {
    sed "s|\.\./\.\./|$ROOT/|; $2" "$ROOT/specs/gpu/$1.ini"
}

@test "textures hold halves and integers, with an integer border" {
    ptxrun_exits 0 - < <(variant texture '/^pixels/s/f32/f16/; /^voxels\|^shifted/s/f32/i32/')
}

@test "a tensor map fills with NaN, and clusters go past the portable size" {
    [ "$(gpu_arch)" = sm_90 ] || skip 'needs sm_90'
    ptxrun_exits 0 - < <(variant tensormap 's/^box.*/&\nfill = nan\npromotion = 256/; s/ : 0$/ : nan\nnan = equal/')
    ptxrun_exits 0 -D size=16 "$ROOT/specs/gpu/cluster.ini"
}

@test "a failed load shows the offending line" {
    sed 's/^\tret;/\tbogus.f32 %f1;/' "$ROOT/ptx/saxpy.ptx" >bad.ptx
    ptxrun_exits 2 - < <(saxpy_from bad.ptx)
    stderr_has "bad.ptx:$(grep -n bogus bad.ptx | cut -d: -f1)" '| bogus.f32 %f1;' ptxas
    ptxrun_exits 2 - < <(probe '' empty 'block = 1' | sed 's/^file = .*/&, bad.ptx/')
    stderr_has '| bogus.f32 %f1;'
}

@test "a newer .version is lowered, and a newer .target explained" {
    sed 's/^\.version .*/.version 19.9/' "$ROOT/ptx/saxpy.ptx" >new.ptx
    ptxrun_exits 0 - < <(saxpy_from new.ptx)
    stderr_has '19.9 lowered'
    sed 's/^\.target .*/.target sm_900/' "$ROOT/ptx/saxpy.ptx" >new.ptx
    ptxrun_exits 4 - < <(saxpy_from new.ptx)
    stderr_has 'targets sm_900' "is $(gpu_arch)"
}

@test "cubins and fatbins run" {
    need nvcc
    source=$ROOT/kernels/saxpy.cu
    nvcc -cubin -arch="$(gpu_arch)" "$source" -o plain.cubin
    nvcc -cubin -rdc=true -arch="$(gpu_arch)" "$source" -o relocatable.cubin
    nvcc -fatbin -arch="$(gpu_arch)" "$source" -o both.fatbin
    for file in plain.cubin relocatable.cubin both.fatbin; do
        ptxrun_exits 0 - < <(saxpy_from "$file")
    done
    [ "$(gpu_arch)" = sm_75 ] && return
    nvcc -cubin -arch=sm_75 "$source" -o old.cubin
    ptxrun_exits 4 - < <(saxpy_from old.cubin)
    stderr_has 'built for sm_75'
}

@test "shared memory above 48 KiB needs no asking" {
    ptxrun_exits 0 - < <(probe '' fill_shared 'block = 1' 'shared = 16KiB' 'params = 4096, x' \
        '[expect x]' 'equals = i == 0 ? 4097 : 0')
}

@test "the largest block that is named does fit, and maxregs makes room" {
    ptxrun_exits 4 - < <(probe '' many_registers 'block = 1024' 'params = x')
    # shellcheck disable=SC2154 # set by bats
    [[ $stderr =~ the\ largest\ block\ that\ fits\ is\ ([0-9]+) ]]
    ptxrun_exits 0 - < <(probe '' many_registers "block = ${BASH_REMATCH[1]}" 'params = x')
    ptxrun_exits 0 - < <(probe 'maxregs = 64' many_registers 'block = 1024' 'params = x')
}

@test "no printf text is lost, and none appears twice" {
    probe '' print_lines 'block = 1024' | sed 's/grid = 1/grid = 256/' >many.ini
    "$PTXRUN" many.ini >printed
    [ "$(wc -l <printed)" -eq 262144 ]
    [ "$(sort -u printed | wc -l)" -eq 262144 ]
    sed 's/grid = 256/grid = 40/' many.ini | "$PTXRUN" - --no-check >printed
    [ "$(wc -l <printed)" -eq 40960 ]
}

@test "a timeout and Ctrl-C keep what was printed, and name the kernel" {
    cat >k.cu <<<'__global__ void stuck(int n, volatile int *x) { printf("at %d\n", n); while (n && !*x) {} }'
    probe '' stuck 'block = 1' 'params = 0, x' '[launch]' 'grid = 1' 'block = 1' 'params = 7, x' |
        sed 's/^file = .*/file = k.cu/' >k.ini
    # The first launch shows when the driver is up. timeout passes the signal on.
    timeout --foreground 60 "$PTXRUN" k.ini --no-check >printed 2>said &
    while [ ! -s printed ] && kill -0 $!; do sleep 0.1; done
    sleep 1
    kill -INT $!
    wait $! || true
    [ "$(xargs <printed)" = 'at 0 at 7' ]
    grep -q 'interrupted.*running stuck' said
    ptxrun_exits 124 k.ini --timeout 5
    stdout_is 'at 0' 'at 7'
    stderr_has 'running stuck'
}

@test "a failed assertion gives its text and what was printed before" {
    ptxrun_exits 3 --json - < <(probe '' assert_below 'block = 2' 'params = 1')
    json_holds '.stdout == "checking\nchecking\n"' '.error.kind == "assert"'
    stdout_has 'threadIdx.x < n'
}

@test "faults have their kinds, and each costs a suite one case" {
    probe '' store 'block = 1' 'params = ptr(8)' '[expect-error]' 'kind = out-of-bounds' >1.ini
    probe '' store 'block = 1' 'params = ptr(u64(x) + 1)' '[expect-error]' 'kind = misaligned' >2.ini
    probe '' give_up 'block = 1' '[expect-error]' 'kind = trap' >3.ini
    probe '' empty 'block = 1' >4.ini
    ptxrun_exits 0 test .
    stdout_has '4 passed'
}

@test "a kernel that overruns meets the timeout" {
    ptxrun_exits 124 --timeout 3 - < <(probe '' wait_cycles 'block = 1' 'params = 20_000_000_000')
    stderr_has 'running wait_cycles'
}

@test "neither the heap nor a limit carries over to the next spec" {
    take() {
        probe "$1" take_heap 'block = 1' "params = $2, x" '[expect x]' "equals = $3" 'where = i == 0' \
            'vacuous = true'
    }
    take '' 5MiB 1 >1.ini
    take '' 5MiB 1 >2.ini
    take 'heap = 64MiB' 40MiB 1 >3.ini
    take '' 40MiB 0 >4.ini
    probe 'stack = 64KiB' recurse 'block = 1' 'params = 400, x' \
        '[expect x]' 'equals = i == 0 ? 400 : 0' >5.ini
    ptxrun_exits 0 test -j 1 .
    stdout_has '5 passed'
}

@test "a stack that the driver enlarged for one spec does not serve the next" {
    cat >frame.ptx <<'PTX'
.version 6.0
.target sm_50
.address_size 64
.visible .entry frame(.param .u64 out)
{
    .local .align 4 .b8 depot[16384];
    .reg .u32 %index, %value;
    .reg .u64 %at, %out;
    mov.u32 %index, %tid.x;
    mov.u64 %at, depot;
    st.local.u32 [%at], %index;
    mad.wide.u32 %at, %index, 4, %at;
    ld.local.u32 %value, [%at];
    ld.param.u64 %out, [out];
    st.global.u32 [%out], %value;
    ret;
}
PTX
    probe '' frame 'block = 1' 'params = x' | sed 's/^file = .*/file = frame.ptx/' >1.ini
    probe '' recurse 'block = 1' 'params = 100, x' '[expect-error]' >2.ini
    ptxrun_exits 0 2.ini
    ptxrun_exits 0 test -j 1 .
}
