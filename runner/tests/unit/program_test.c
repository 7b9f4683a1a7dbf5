// Names, linking, machine code and the cache of programs.
#include "support.h"

#include "base/file.h"
#include "base/outfile.h"
#include "module/cubin.h"
#include "module/fatbin.h"
#include "module/names.h"
#include "module/program.h"

#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"
#define DATA "runner/tests/data/modules/"

static Error error;
static Arena arena;

static const char *write_file(void **state, const char *name, const char *text)
{
    const char *path = path_join(&arena, *state, name);
    assert_true(outfile_save(NULL, path, text, strlen(text), &error));
    return path;
}

// `second` may be NULL.
static const Program *try_open(void **state, const char *first, const char *second)
{
    const char *paths[] = {write_file(state, "a.ptx", first),
                           second ? write_file(state, "b.ptx", second) : NULL};
    return program_open(&(ProgramRequest){.paths = paths, .path_count = second ? 2 : 1}, NULL, NULL,
                        &error);
}

static const Program *must_open(void **state, const char *first, const char *second)
{
    const Program *program = try_open(state, first, second);
    if (!program)
        fail_msg("%s", error.message);
    return program;
}

static const Program *open_path(const char *path, ProgramCache *cache)
{
    const Program *program =
        program_open(&(ProgramRequest){.paths = &path, .path_count = 1}, cache, NULL, &error);
    if (!program)
        fail_msg("%s", error.message);
    return program;
}

TEST(demangles_to_what_a_programmer_writes)
{
    static const char *const CASES[][2] = {
        {"plain", "plain"},
        {"_Zbroken", "_Zbroken"},
        {"_ZL5scale", "scale"},
        {"_ZN2ns4gemmIfEEvPT_i", "ns::gemm<float>(float*, int)"},
        {"_ZN34_INTERNAL_01277a0f_4_m_cu_1234abcd5scaleE", "scale"},
        {"__nv_static_20__01277a0f_4_m_cu_tab__ZN31_GLOBAL__N__01277a0f_4_m_cu_tab4anonEPi",
         "anon(int*)"},
        {"_ZN8__main__1fB2v1B3abcEf", "__main__::f(float)"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(name_demangle(&arena, CASES[i][0]).signature, CASES[i][1]);
    SourceName nested = name_demangle(&arena, "_Z1f4PairIifEPFviiE");
    assert_int_equal(nested.params.count, 2);
    assert_string_equal(nested.params.items[1], "void (*)(int, int)");
}

// Each parameter is a pair of the one before, so the full name would have 2^30 words.
TEST(gives_up_on_a_name_that_explodes)
{
    Text name = {0};
    text_add(&name, "_Z1f1PIiiE");
    for (int i = 0; i < 30; i++) {
        char previous = "0123456789ABCDEFGHIJKLMNOPQRST"[i];
        text_printf(&name, "S_IS%c_S%c_E", previous, previous);
    }
    assert_string_equal(name_demangle(&arena, name.bytes).signature, "f");
    text_free(&name);
}

TEST(finds_kernels_by_any_of_their_names)
{
    const Program *program = must_open(
        state,
        HEADER ".entry _Z1fPf(.param .u64 a) {}\n.entry _Z1fPKfm(.param .u64 a, .param .u64 b) {}\n"
               ".entry _ZN2ns4gemmIfLj16EEEvv() {}\n.entry _ZN2ns4gemmIdLj16EEEvv() {}\n"
               ".entry _ZN2ns4onlyEv() {}\n.func helper() {}\n",
        NULL);
    static const struct {
        const char *name;
        size_t index;
    } FOUND[] = {{"_Z1fPf", 0},
                 {"f( float * )", 0},
                 {"f(const float *__restrict__, size_t)", 1},
                 {"ns::gemm<float,16>", 2},
                 {"gemm<double, 16u>", 3},
                 {"::ns::only", 4},
                 {"only(void)", 4}};
    for (size_t i = 0; i < COUNT_OF(FOUND); i++)
        assert_ptr_equal(program_find_kernel(program, FOUND[i].name, &error),
                         &program->kernels.items[FOUND[i].index]);
    static const char *const REFUSED[][2] = {
        {NULL, "has 5 kernels"},
        {"f", "could be 2 kernels; name one of them in full:\n  f(float*)\n  f(float const*, "
              "unsigned long)"},
        {"gemm", "could be 2 kernels"},
        {"ns::onyl", "did you mean 'ns::only'?"},
        {"nly", "no kernel 'nly'"},
        {"helper", "no kernel 'helper'"},
        {"", "no kernel ''"},
        {"gemm<int, 16>", "only the instances"},
    };
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        assert_null(program_find_kernel(program, REFUSED[i][0], &error));
        assert_contains(error.message, REFUSED[i][1]);
    }
    const Param *params = program->kernels.items[1].params;
    assert_true(params[0].is_pointer && !params[1].is_pointer);
    assert_ptr_equal(params[0].pointee, type_of_scalar(SCALAR_F32));
    program_release(program);
}

TEST(follows_calls_across_files)
{
    const Program *program = must_open(
        state,
        HEADER ".extern .func f();\n.weak .global .u32 w;\n"
               ".visible .entry k() { .shared .u32 s[4]; call f; st.global.u32 [w], 1; }\n"
               ".visible .entry idle() { ret; }",
        HEADER
        ".extern .func vprintf();\n.extern .shared .b8 more[];\n.visible .global .u32 w;\n"
        ".const .f32 c;\n.func g() { call vprintf; ld.const.f32 r, [c]; mov.u64 r, more; }\n"
        ".global .u64 table[] = {g};\n.visible .func f() { ld.global.u64 r, [table]; call f; }");
    const KernelReach *reach = kernel_reach(program, &program->kernels.items[0]);
    assert_true(reach->uses_printf && reach->uses_dynamic_shared && !reach->uses_malloc);
    assert_int_equal(reach->static_shared, 16);
    assert_int_equal(reach->symbols.count, 3);
    assert_int_equal(reach->symbols.items[0].how, PTX_USE_WRITE);
    assert_int_equal(program_find_symbol(program, "w", &error)->file->index, 1);
    assert_false(kernel_reach(program, &program->kernels.items[1])->uses_printf);
    program_release(program);
}

TEST(refuses_what_would_link_and_compute_with_zeros)
{
#define READER ".entry k() { ld.const.f32 r, [c]; }"
    static const char *const CASES[][3] = {
        {HEADER ".extern .const .f32 c;" READER, NULL, "unresolved extern variable 'c'"},
        {HEADER ".extern .const .f32 c;" READER, HEADER ".const .f32 c;",
         "b.ptx defines it, but keeps it private"},
        {HEADER ".extern .const .f32 c;" READER, HEADER ".visible .const .f64 c;",
         "defines it as .const .f64"},
        {HEADER ".const .f32 c;" READER, HEADER ".const .f32 c = 1.23;", "two private copies"},
        {HEADER ".visible .const .f32 c;", HEADER ".visible .const .f32 c;",
         "defined both here and in"},
        {HEADER ".extern .func __nv_sinf(); .entry k() { call __nv_sinf; }", NULL, "libdevice"},
        {HEADER ".extern .func __cxa_pure_virtual(); .global .u64 t = __cxa_pure_virtual;", NULL,
         "abstract class"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_null(try_open(state, CASES[i][0], CASES[i][1]));
        assert_contains(error.message, CASES[i][2]);
    }
    const Program *program =
        must_open(state, HEADER ".const .f32 c;" READER, HEADER ".const .f32 c;");
    assert_null(program_find_symbol(program, "c", &error));
    assert_contains(error.message, "-rdc=true");
    program_release(program);
}

TEST(blanks_bytes_that_the_driver_refuses)
{
    const Program *program =
        must_open(state, "\xEF\xBB\xBF" HEADER "// \xC3\xA9\n.entry k() {}", NULL);
    assert_true(program->files.items[0].differs_from_disk);
    assert_string_equal(program->files.items[0].bytes, "   " HEADER "//   \n.entry k() {}");
    program_release(program);
    assert_null(try_open(state, HEADER ".entry k() { mov.s32\u00A0r, \u22124; }", NULL));
    assert_contains(error.message, "'\u2212' is not ASCII");
}

TEST(reads_machine_code_as_its_source_declares)
{
    static const char *const PATHS[] = {DATA "interface.cubin", DATA "cubin_lz4.fatbin",
                                        DATA "with_ptx_zstd.fatbin"};
    static const size_t PLACES[][2] = {{0, 1}, {8, 8}, {16, 16}, {32, 8}};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        const Program *program = open_path(PATHS[i], NULL);
        const Kernel *mix = program_find_kernel(program, "mix", &error);
        assert_int_equal(mix->file->arch, 90);
        assert_int_equal(mix->param_count, COUNT_OF(PLACES));
        for (size_t j = 0; j < COUNT_OF(PLACES); j++)
            assert_true(mix->params[j].offset == PLACES[j][0] &&
                        mix->params[j].size == PLACES[j][1]);
        assert_ptr_equal(mix->params[1].type, type_of_scalar(SCALAR_F64));
        assert_int_equal(mix->bounds.maxntid[0], 128);
        assert_int_equal(kernel_reach(program, mix)->static_shared, 512);
        assert_int_equal(program_find_kernel(program, "pick", &error)->param_size, 8008);
        assert_int_equal(program_find_symbol(program, "scale", &error)->space, PTX_CONST);
        assert_int_equal(program_find_symbol(program, "state::calls", &error)->size, 4);
        program_release(program);
    }
}

static bool read_machine_code(const Text *bytes)
{
    Text image = {0};
    PtxModule module = {0};
    FatbinImage kind = FATBIN_CUBIN;
    bool read = fatbin_has_magic(bytes) ? fatbin_unpack("x", bytes, 90, &image, &kind, &error)
                                        : cubin_read("x", bytes, &module, &error);
    ptx_module_free(&module);
    text_free(&image);
    return read;
}

// Under the sanitizers, this also shows that damage leads to no stray access.
TEST(survives_damaged_machine_code)
{
    static const char *const PATHS[] = {DATA "interface.cubin", DATA "cubin_lz4.fatbin"};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        Text whole = {0};
        assert_true(file_read(PATHS[i], "module", PTX_MAX_SIZE, &whole, &error));
        for (int round = 0; round < 2000; round++) {
            Text damaged = {0};
            bool is_cut = round % 10 == 0;
            text_append(&damaged, whole.bytes,
                        is_cut ? next_random(&seed) % (whole.length / 2) : whole.length);
            for (int hit = 0; !is_cut && hit < 8; hit++)
                damaged.bytes[next_random(&seed) % damaged.length] = (char)next_random(&seed);
            assert_false(read_machine_code(&damaged) && is_cut);
            text_free(&damaged);
        }
        text_free(&whole);
    }
}

static uint64_t serial_of(const char *path, ProgramCache *cache)
{
    const Program *program = open_path(path, cache);
    uint64_t serial = program->serial;
    program_release(program);
    return serial;
}

TEST(caches_a_program_until_it_changes_or_is_crowded_out)
{
    ProgramCache *cache = program_cache_create();
    const char *path = write_file(state, "k.ptx", HEADER ".entry one() {}");
    const Program *first = open_path(path, cache);
    assert_int_equal(serial_of(path, cache), first->serial);
    write_file(state, "k.ptx", HEADER ".entry two() {}");
    uint64_t second = serial_of(path, cache);
    assert_int_not_equal(second, first->serial);
    for (int i = 0; i < 40; i++)
        serial_of(write_file(state, arena_printf(&arena, "%d.ptx", i), HEADER), cache);
    assert_int_not_equal(serial_of(path, cache), second);
    program_cache_free(cache);
    assert_string_equal(first->kernels.items[0].name, "one");
    program_release(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(demangles_to_what_a_programmer_writes),
        scratch_test(gives_up_on_a_name_that_explodes),
        scratch_test(finds_kernels_by_any_of_their_names),
        scratch_test(follows_calls_across_files),
        scratch_test(refuses_what_would_link_and_compute_with_zeros),
        scratch_test(blanks_bytes_that_the_driver_refuses),
        scratch_test(reads_machine_code_as_its_source_declares),
        scratch_test(survives_damaged_machine_code),
        scratch_test(caches_a_program_until_it_changes_or_is_crowded_out),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
