// The CPU device runs instrumented PTX here as a GPU would. Its own checks would stop a launch, so
// a launch that ends shows that every bad access was suppressed.
#include "tests/unit/support.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/outfile.h"
#include "cpu/cpu.h"
#include "gpu/instrument/findings.h"

enum { MOST_BUFFERS = 3, MOST_FILES = 2, HEAP_BYTES = 1 << 20, AROUND_A_BUFFER = 1 << 16 };

#define FAULTS "ptx/faults/"
#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

// The kernel's parameters are the buffers, of i32 filled with `fill`, and then `number`.
typedef struct Trial {
    const char *paths[MOST_FILES];
    const char *kernel;
    uint32_t grid;
    uint32_t block;
    uint32_t shared;
    uint64_t counts[MOST_BUFFERS];
    uint8_t fill;
    uint32_t number;
} Trial;

typedef struct Bench {
    Arena arena;
    Error error;
    Device *device;
    Instrumented code;
    const Program *program; // the instrumented one
    LoadedProgram *loaded;
    Region buffers[MOST_BUFFERS];
    LIST(KnownMemory) known;
} Bench;

#define MUST(bench, call)                                                                          \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s: %s", #call, (bench)->error.message);                                     \
    } while (0)

static const Program *open_program(Bench *bench, const char *const *paths)
{
    ProgramRequest request = {.paths = paths, .path_count = paths[1] ? 2 : 1};
    const Program *program = program_open(&request, NULL, NULL, &bench->error);
    MUST(bench, program);
    return program;
}

static void load_instrumented(Bench *bench, const Program *original, const char *folder)
{
    MUST(bench, instrument_program(original, NULL, &bench->code, &bench->error));
    const char *paths[MOST_FILES] = {0};
    for (size_t i = 0; i < bench->code.files.count; i++) {
        const ProgramFile *file = &bench->code.files.items[i];
        paths[i] = arena_printf(&bench->arena, "%s/checked%zu.ptx", folder, i);
        MUST(bench, outfile_save(NULL, paths[i], file->bytes, file->size, &bench->error));
    }
    bench->program = open_program(bench, paths);
    MUST(bench, bench->device = cpu_open(&bench->error));
    MUST(bench, bench->device->ops->configure(bench->device, &(DeviceSettings){0}, &bench->error));
    MUST(bench,
         bench->loaded = bench->device->ops->load(bench->device, bench->program, &bench->error));
}

static uint64_t address_of(Bench *bench, const char *name)
{
    const Symbol *symbol = program_find_symbol(bench->program, name, &bench->error);
    uint64_t address = 0;
    MUST(bench, symbol && bench->device->ops->find_symbol(bench->device, bench->loaded, symbol,
                                                          &address, &bench->error));
    return address;
}

static void *fetch(Bench *bench, uint64_t address, size_t size)
{
    void *copy = arena_alloc(&bench->arena, 1, size);
    MUST(bench, bench->device->ops->read(bench->device, copy, address, size, &bench->error));
    return copy;
}

static void store(Bench *bench, uint64_t address, const void *bytes, size_t size)
{
    MUST(bench, bench->device->ops->write(bench->device, address, bytes, size, &bench->error));
}

static uint64_t allocate(Bench *bench, Region *region)
{
    const DeviceOps *ops = bench->device->ops;
    MUST(bench, ops->allocate(bench->device, region, &bench->error));
    MUST(bench, ops->clear(bench->device, region->address, array_bytes(&region->type), false,
                           &bench->error));
    return region->address;
}

static uint64_t allocate_bytes(Bench *bench, uint64_t size)
{
    Region *region = ARENA_NEW(&bench->arena, Region);
    *region = (Region){"of the checks", {type_of_scalar(SCALAR_U8), {1, {size + 1}}}, 0};
    return allocate(bench, region);
}

static void make_known(Bench *bench, const Trial *trial)
{
    for (size_t i = 0; i < MOST_BUFFERS && trial->counts[i]; i++) {
        Region *buffer = &bench->buffers[i];
        *buffer = (Region){arena_printf(&bench->arena, "%c", (char)('a' + i)),
                           {type_of_scalar(SCALAR_I32), {1, {trial->counts[i]}}},
                           0};
        CheckExtent extent = {allocate(bench, buffer), array_bytes(&buffer->type)};
        store(bench, extent.start,
              memset(arena_alloc(&bench->arena, 1, extent.size), trial->fill, extent.size),
              extent.size);
        CheckExtent around = {extent.start - AROUND_A_BUFFER, 2 * (uint64_t)AROUND_A_BUFFER};
        *LIST_ADD(&bench->arena, &bench->known) = (KnownMemory){{around, extent}, buffer, {0}};
    }
    for (size_t i = 0; i < bench->code.tables.count; i++) {
        const AddressTable *table = &bench->code.tables.items[i];
        const uint64_t *addresses =
            fetch(bench, address_of(bench, table->name), table->variables.count * sizeof(uint64_t));
        for (size_t k = 0; k < table->variables.count; k++) {
            CheckExtent extent = {addresses[k], table->variables.items[k].size};
            *LIST_ADD(&bench->arena, &bench->known) =
                (KnownMemory){{extent, extent}, NULL, table->variables.items[k]};
        }
    }
    known_memory_sort(bench->known.items, bench->known.count);
}

static const CheckState *write_state(Bench *bench)
{
    const Instrumented *code = &bench->code;
    CheckState *state = arena_alloc(&bench->arena, 1, check_state_size(code));
    state->region_count = (uint32_t)bench->known.count;
    state->slot_count = code->slot_count;
    check_windows_fill(state->windows, bench->known.items, bench->known.count);
    state->regions = allocate_bytes(bench, bench->known.count * sizeof(CheckRegion));
    for (size_t i = 0; i < bench->known.count; i++)
        store(bench, state->regions + i * sizeof(CheckRegion), &bench->known.items[i].place,
              sizeof(CheckRegion));
    state->reports = allocate_bytes(bench, check_reports_size(code));
    state->tallies = allocate_bytes(bench, code->sites.count * sizeof(CheckTally));
    // The heap starts as if it had long been in use, so that blocks are reused.
    uint64_t used = CHECK_HEAP_FRESH_BYTES;
    if (code->uses_heap) {
        state->heap_blocks.size = used + HEAP_BYTES;
        state->heap_blocks.start = allocate_bytes(bench, state->heap_blocks.size);
        state->heap =
            allocate_bytes(bench, sizeof(CheckHeap) + state->heap_blocks.size / CHECK_HEAP_GRANULE);
        state->heap_quota = HEAP_BYTES / 4;
        store(bench, state->heap + offsetof(CheckHeap, used), &used, sizeof used);
    }
    store(bench, address_of(bench, CHECK_STATE_NAME), state, check_state_size(code));
    return state;
}

static void launch_and_collect(Bench *bench, const Trial *trial, Faults *faults)
{
    const Kernel *kernel = program_find_kernel(bench->program, trial->kernel, &bench->error);
    MUST(bench, kernel);
    _Alignas(64) unsigned char params[64] = {0};
    for (size_t i = 0; i < kernel->param_count; i++) {
        uint64_t value =
            i < MOST_BUFFERS && trial->counts[i] ? bench->buffers[i].address : trial->number;
        memcpy(params + kernel->params[i].offset, &value, kernel->params[i].size);
    }
    Launch launch = {.program = bench->loaded,
                     .kernel = kernel,
                     .grid = {MAX_OF(trial->grid, 1), 1, 1},
                     .block = {MAX_OF(trial->block, 1), 1, 1},
                     .shared = trial->shared,
                     .params = params};
    const CheckState *state = write_state(bench);
    Text printed = {0};
    Faults own = {0};
    MUST(bench, bench->device->ops->launch(bench->device, &launch,
                                           &(LaunchOutput){.printed = &printed, .faults = &own},
                                           &bench->error) ||
                    own.list.count == 1);
    const Instrumented *code = &bench->code;
    Aftermath aftermath = {
        .code = code,
        .launch = &launch,
        .known = bench->known.items,
        .known_count = bench->known.count,
        .reports = fetch(bench, state->reports, check_reports_size(code)),
        .state = fetch(bench, address_of(bench, CHECK_STATE_NAME), check_state_size(code)),
        .tallies = fetch(bench, state->tallies, code->sites.count * sizeof(CheckTally) + 1),
    };
    findings_collect(&aftermath, own.list.items, faults);
    faults_free(&own);
    text_free(&printed);
}

// `wanted` has "summary|element|thread|count" for each fault, with a space after each. Unless it is
// NULL, `first` gets the first element of the first buffer.
static void check_trial(void **scratch, Trial trial, const char *wanted, int32_t *first)
{
    Bench *bench = memory_alloc(1, sizeof *bench);
    const Program *original = open_program(bench, trial.paths);
    load_instrumented(bench, original, *scratch);
    make_known(bench, &trial);
    Faults faults = {0};
    launch_and_collect(bench, &trial, &faults);
    Text found = {0};
    for (size_t i = 0; i < faults.list.count; i++) {
        const Fault *fault = &faults.list.items[i];
        text_printf(&found, "%s|%s|%u|%u ", fault->summary,
                    fault->target.element ? fault->target.element : "",
                    fault->site.block.x * trial.block + fault->site.thread.x,
                    (unsigned)fault->count);
    }
    assert_string_equal(text_string(&found), wanted);
    if (first)
        memcpy(first, fetch(bench, bench->buffers[0].address, sizeof *first), sizeof *first);

    text_free(&found);
    faults_free(&faults);
    bench->device->ops->unload(bench->device, bench->loaded);
    bench->device->ops->close(bench->device);
    program_release(bench->program);
    instrumented_free(&bench->code);
    program_release(original);
    arena_free(&bench->arena);
    free(bench);
}

static void planted_faults_are_found(void **state)
{
    // clang-format off
    static const struct {
        Trial trial;
        const char *wanted;
    } CASES[] = {
        {{{FAULTS "global.ptx"}, "write_past_end", 4, 64, 0, {100}, 0, 199}, "out-of-bounds write|a[100]|100|100 "},
        {{{FAULTS "global.ptx"}, "write_past_end", 4, 64, 0, {100}, 0, 99}, ""},
        {{{FAULTS "global.ptx"}, "read_before_start", 1, 8, 0, {8, 8}, 0, 0}, "out-of-bounds read|a[-1]|0|1 "},
        {{{FAULTS "global.ptx"}, "unterminated_string", 1, 1, 0, {3, 1}, 1, 0}, "out-of-bounds read|a[3]|0|1 "},
        {{{FAULTS "global.ptx"}, "vector_tail", 1, 8, 0, {31, 8}, 0, 0}, "out-of-bounds read|a[28]|7|1 "},
        {{{FAULTS "global.ptx"}, "null_pointer", 1, 2, 0, {0, 2}, 0, 0}, "out-of-bounds read||0|2 out-of-bounds write||0|2 "},
        {{{FAULTS "global.ptx"}, "misaligned_atomic", 1, 1, 0, {4}, 0, 6}, "misaligned atomic|a[1] + 2 bytes|0|1 "},
        {{{FAULTS "global.ptx"}, "device_variable", 1, 9, 0, {0}, 0, 9}, "out-of-bounds write|counters[8]|8|1 "},
        {{{FAULTS "global.ptx"}, "constant_table", 1, 6, 0, {6}, 0, 0}, "out-of-bounds read|weights[4]|4|2 "},
        {{{FAULTS "shared.ptx"}, "static_underflow", 1, 64, 0, {64}, 0, 0}, "out-of-bounds read|tile[-1]|0|1 "},
        {{{FAULTS "shared.ptx"}, "shared_neighbour", 1, 32, 0, {32}, 0, 2}, "out-of-bounds read|first[32]|30|2 "},
        {{{FAULTS "shared.ptx"}, "dynamic_too_small", 1, 8, 28, {8}, 0, 0}, "out-of-bounds write|tile[7]|7|1 "},
        {{{FAULTS "shared.ptx"}, "dynamic_too_small", 1, 8, 32, {8}, 0, 0}, ""},
        {{{FAULTS "shared.ptx"}, "generic_pointer", 1, 32, 0, {32}, 0, 1}, "out-of-bounds write|first[32]|31|1 "},
        {{{FAULTS "shared.ptx"}, "generic_pointer", 1, 32, 0, {32}, 0, 0}, ""},
        {{{FAULTS "shared.ptx"}, "shared_misaligned", 1, 2, 0, {4}, 0, 1}, "misaligned read|words[0] + 4 bytes|0|2 "},
        {{{FAULTS "shared.ptx"}, "async_copy", 1, 32, 0, {124, 128}, 0, 0}, "out-of-bounds read|a[124]|31|1 "},
        {{{FAULTS "runtime.ptx"}, "heap_overflow", 1, 1, 0, {0}, 0, 5}, "out-of-bounds write||0|1 "},
        {{{FAULTS "runtime.ptx"}, "heap_overflow", 1, 1, 0, {0}, 0, 4}, "out-of-bounds write||0|1 "},
        {{{FAULTS "runtime.ptx"}, "use_after_free", 1, 1, 0, {1}, 0, 0}, "out-of-bounds read||0|1 "},
        {{{FAULTS "runtime.ptx"}, "double_free", 1, 1, 0, {0}, 0, 0}, "invalid free||0|1 "},
        {{{FAULTS "innocent.ptx"}, "double_buffer", 1, 32, 0, {32}, 0, 7}, ""},
        {{{FAULTS "innocent.ptx"}, "allocate", 1, 40, 0, {80}, 0, 0}, ""},
        {{{"ptx/extern_use.ptx", "ptx/extern_define.ptx"}, NULL, 1, 1, 0, {1}, 0, 0}, ""},
    };
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        check_trial(state, CASES[i].trial, CASES[i].wanted, NULL);
}

// Runs `body` in one thread, with the address of a buffer of four i32, all 0x01010101, in %a.
static int32_t check_body(void **scratch, const char *body, const char *wanted)
{
    Arena arena = {0};
    const char *path = arena_printf(&arena, "%s/k.ptx", (char *)*scratch);
    const char *text =
        arena_printf(&arena,
                     HEADER ".extern .func (.param .b64 r) malloc(.param .b64 n);\n"
                            ".extern .func free(.param .b64 b);\n"
                            ".visible .entry k(.param .u64 p) {\n"
                            ".shared .align 16 .u32 s[4]; .shared .align 16 .u32 t[4];\n"
                            ".reg .b64 %%a, %%b; .reg .b32 %%r, %%q; .reg .pred %%p;\n"
                            "ld.param.u64 %%a, [p];\n%s\n}\n",
                     body);
    Error error;
    assert_true(outfile_save(NULL, path, text, strlen(text), &error));
    int32_t first = 0;
    check_trial(scratch, (Trial){.paths = {path}, .counts = {4}, .fill = 1}, wanted, &first);
    arena_free(&arena);
    return first;
}

static void a_suppressed_load_gives_zero(void **state)
{
    assert_int_equal(check_body(state, "mov.u32 %r, 7; ld.u32 %r, [%a+16]; st.u32 [%a], %r;",
                                "out-of-bounds read|a[4]|0|1 "),
                     0);
    assert_int_equal(check_body(state,
                                ".reg .v2 .b32 %v; ld.v2.u32 %v, [%a]; ld.v2.u32 %v, [%a+-8];"
                                "st.u32 [%a], %v.y;",
                                "out-of-bounds read|a[-2]|0|1 "),
                     0);
}

static void a_guarded_access_counts_only_where_it_runs(void **state)
{
    check_body(state, "setp.eq.u64 %p, %a, 0; @%p st.u32 [%a+16], 1; @!%p st.u32 [%a+20], 1;",
               "out-of-bounds write|a[5]|0|1 ");
}

static void a_loop_reports_its_first_fault(void **state)
{
    check_body(state,
               "mov.u32 %r, 9; again: mad.wide.u32 %b, %r, 4, %a; st.global.u32 [%b], 1;"
               "sub.u32 %r, %r, 1; setp.ne.u32 %p, %r, 0; @%p bra again;",
               "out-of-bounds write|a[9]|0|6 ");
}

static void a_copy_checks_only_the_bytes_that_it_reads(void **state)
{
    check_body(state,
               "mov.u32 %r, 0; setp.ne.u64 %p, %a, 0;"
               "cp.async.ca.shared.global [s], [%a+16], 16, %r;\n"
               "cp.async.ca.shared.global [s], [%a+16], 16, %p;\n"
               "cp.async.ca.shared.global [s], [%a+32], 16, 1;\n"
               "cp.async.ca.shared.global [s+16], [%a], 16; cp.async.wait_all;",
               "out-of-bounds read|a[8]|0|1 out-of-bounds write|s[4]|0|1 ");
}

static void an_address_of_two_origins_is_searched_for(void **state)
{
    check_body(state,
               "mov.u32 %r, s; mov.u32 %q, t; sub.u32 %q, %q, %r; add.u32 %q, %q, %r;"
               "st.shared.u32 [%q+12], 1; st.shared.u32 [%q+16], 1;",
               "out-of-bounds write|t[4]|0|1 ");
}

static void the_address_of_an_element_belongs_to_its_array(void **state)
{
    check_body(state, "mov.u32 %r, 3; mov.u32 %q, s[%r]; st.shared.u32 [%q], 1;", "");
    check_body(state, "mov.u32 %r, 3; mov.u32 %q, s[%r+1]; st.shared.u32 [%q], 1;",
               "out-of-bounds write|s[4]|0|1 ");
}

static void variables_of_inner_scopes_are_known(void **state)
{
    check_body(state,
               "{ .global .u32 g[2]; .shared .u32 s[8]; mov.u64 %b, g; mov.u32 %r, s; }"
               "st.global.u32 [%b+4], 1; st.global.u32 [%b+8], 1; st.shared.u32 [%r+28], 1;",
               "out-of-bounds write|g[2]|0|1 ");
}

static void a_trap_is_placed_after_what_led_to_it(void **state)
{
    check_body(state, "ld.u32 %r, [%a+16]; setp.eq.u32 %p, %r, 0; @%p trap;",
               "out-of-bounds read|a[4]|0|1 trap||0|1 ");
}

static void a_fixed_place_is_checked_unless_it_is_surely_good(void **state)
{
    check_body(state,
               ".reg .b64 %c; mov.u64 %c, s; .reg .b64 %d; add.u64 %d, %c, 12;\n"
               "st.shared.u32 [%d], 1; st.shared.u32 [%d+4], 1; st.shared.u32 [%d+-2], 1;",
               "out-of-bounds write|s[4]|0|1 misaligned write|s[2] + 2 bytes|0|1 ");
}

#define MALLOC(to, size)                                                                           \
    "{ .param .b64 n; .param .b64 r; st.param.b64 [n], " size                                      \
    "; call (r), malloc, (n); ld.param.b64 " to ", [r]; }"
#define FREE(block) "{ .param .b64 b; st.param.b64 [b], " block "; call free, (b); }"

// 100 rounds of 64 KiB are far more than the heap has.
static void the_heap_reuses_blocks_and_keeps_to_its_quota(void **state)
{
    check_body(state,
               "mov.u32 %r, 100; again:" MALLOC("%b", "65536") "st.u32 [%b+65532], 1;" FREE(
                   "%b") "sub.u32 %r, %r, 1; setp.ne.u32 %p, %r, 0; @%p bra again;",
               "");
    // The quota is 256 KiB.
    assert_int_equal(
        check_body(state,
                   "mov.u32 %r, -1; again: add.u32 %r, %r, 1;" MALLOC(
                       "%b", "65536") "setp.ne.u64 %p, %b, 0; @%p bra again; st.u32 [%a], %r;",
                   ""),
        4);
    check_body(state, MALLOC("%b", "64") "add.u64 %b, %b, 16;" FREE("%b"), "invalid free||0|1 ");
}

static size_t line_at(const char *text, const char *part)
{
    const char *place = strstr(text, part);
    assert_non_null(place);
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

TEST(lines_keep_their_numbers_and_shared_variables_get_gaps)
{
    Bench *bench = memory_alloc(1, sizeof *bench);
    const Program *program = open_program(bench, (const char *[]){FAULTS "shared.ptx", NULL});
    MUST(bench, instrument_program(program, NULL, &bench->code, &bench->error));
    assert_int_equal(line_at(bench->code.files.items[0].bytes, ".file"),
                     line_at(program->files.items[0].bytes, ".file"));
    assert_contains(bench->code.files.items[0].bytes, "generic_pointerE5first[192];");
    instrumented_free(&bench->code);
    program_release(program);
    free(bench);
}

// -1 where there is no ptxas.
static int assemble(const char *path)
{
    const char *words[] = {"ptxas", "-arch=sm_90a", "-O0", path, "-o", "/dev/null", NULL};
    pid_t child = 0;
    int status = -1;
    if (posix_spawnp(&child, words[0], NULL, NULL, (char **)words, environ) == 0)
        waitpid(child, &status, 0);
    return status;
}

// The CPU device takes more than the assembler does.
static void the_assembler_takes_the_checks(void **state)
{
    static const char *const PATHS[] = {
        FAULTS "global.ptx", FAULTS "shared.ptx", FAULTS "runtime.ptx",      FAULTS "innocent.ptx",
        FAULTS "bulk.ptx",   "ptx/gpu/wgmma.ptx", "ptx/machine/printing.ptx"};
    if (assemble(PATHS[0]) != 0)
        skip();
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        Bench *bench = memory_alloc(1, sizeof *bench);
        const Program *program = open_program(bench, (const char *[]){PATHS[i], NULL});
        MUST(bench, instrument_program(program, NULL, &bench->code, &bench->error));
        const ProgramFile *file = bench->code.files.items;
        const char *path = arena_printf(&bench->code.arena, "%s/checked.ptx", (char *)*state);
        MUST(bench, outfile_save(NULL, path, file->bytes, file->size, &bench->error));
        assert_int_equal(assemble(path), 0);
        instrumented_free(&bench->code);
        program_release(program);
        free(bench);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(planted_faults_are_found),
        scratch_test(a_suppressed_load_gives_zero),
        scratch_test(a_guarded_access_counts_only_where_it_runs),
        scratch_test(a_loop_reports_its_first_fault),
        scratch_test(a_copy_checks_only_the_bytes_that_it_reads),
        scratch_test(an_address_of_two_origins_is_searched_for),
        scratch_test(a_fixed_place_is_checked_unless_it_is_surely_good),
        scratch_test(the_address_of_an_element_belongs_to_its_array),
        scratch_test(variables_of_inner_scopes_are_known),
        scratch_test(a_trap_is_placed_after_what_led_to_it),
        scratch_test(the_heap_reuses_blocks_and_keeps_to_its_quota),
        scratch_test(the_assembler_takes_the_checks),
        cmocka_unit_test(lines_keep_their_numbers_and_shared_variables_get_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
