#!/usr/bin/env bats
# The CPU device refuses what ptxas refuses: see docs/ptx.md and runner/tests/ptxas/.

load helpers
load kernels
load standin

setup() {
    common_setup
    COMPARE=$(dirname "$PTXRUN")/unit/verify_test
}

@test "the verdicts are those that ptxas gave on the recorded sample" {
    xz --decompress --stdout "$ROOT/runner/tests/ptxas/sample.tsv.xz" >sample.tsv
    exits 0 "$COMPARE" sample.tsv
    stdout_has 'refused 1 of 1290 valid, took 3 of 3151 invalid'
}

@test "a verdict that differs is listed, and fails the comparison" {
    printf '%s\t%s\t\n' invalid '.version 8.0 .target sm_90 .entry k() { ret; }' >record.tsv
    exits 1 "$COMPARE" record.tsv
    stdout_has 'taken' 'took 1 of 1 invalid'
}

@test "the verdicts are those that this ptxas gives" {
    need ptxas python3
    ptxas --version | grep -q 'release 13\.0,' || skip 'needs the ptxas of CUDA 13.0'
    python3 -B "$ROOT/runner/tests/ptxas/record.py" 2 60 >record.tsv
    exits 0 "$COMPARE" record.tsv
}

@test "invalid PTX exits 2 at its line, even where no launch reaches it" {
    kernel '.func unused() { .reg .f32 x; div.f32 x, x, x; }' <<<'ret;'
    launch 2 1 1
    stderr_has "k.ptx:4: error: 'div.f32' needs .approx" 'div.f32 x, x, x;'
    sed -i 's/div\.f32/div.rn.f32/' k.ptx
    launch 0 1 1
}

@test "a refusal names the source line where the PTX has one" {
    kernel '.file 1 "kernel.cu"' <<<'.loc 1 42 5
        addd.u32 %r1, %r1, 1;'
    launch 2 1 1
    stderr_has 'k.ptx:10: error:' "did you mean 'add'" 'from kernel.cu:42'
}

@test "too much static shared or constant memory is refused with the size and the limit" {
    kernel '.shared .b8 tile[49153];' <<<'st.shared.u8 [tile], 0;'
    sed -i s/sm_90a/sm_90/ k.ptx
    launch 2 1 1
    stderr_has '49153 bytes' 'limit for sm_90 is 49152'
    sed -i s/49153/49152/ k.ptx
    launch 0 1 1
    kernel '.const .b8 table[65537];' <<<'ret;'
    launch 2 1 1
    stderr_has '65537 bytes of constant memory' 'limit is 65536'
}

@test "a newer module runs, or exits 4 for what ptxrun does not know" {
    kernel <<<'frob.u32 %r1, %r1;'
    sed -i 's/^.version.*/.version 12.0/; s/^.target.*/.target sm_200/' k.ptx
    launch 4 1 1
    stderr_has 'k.ptx:9:' "no instruction 'frob'" '.version 12.0'
    sed -i s/frob/mov/ k.ptx
    launch 0 1 1 --no-check
}

@test "on a GPU the driver is the judge" {
    use_standin
    kernel <<<'frob.u32 %r1, %r1; div.f32 %f1, %f1, %f1;'
    launch 0 1 1
}

@test "a prototype needs no semicolon, and .local may stand outside a function" {
    kernel '.local .u32 cell; .func (.param .b32 r) three()' <<<'call (%r1), three;
        st.local.u32 [cell], %t; ld.local.u32 %r2, [cell]; add.u32 %r1, %r1, %r2; st.u32 [%own], %r1;'
    echo '.func (.param .b32 r) three() { st.param.b32 [r], 3; }' >>k.ptx
    gives 'i + 3'
}
