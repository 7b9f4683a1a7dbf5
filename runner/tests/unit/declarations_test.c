// The expected layouts are those that the C++ ABI gives to kernels/corpus/struct_calls.cu.
#include "compile/declarations.h"

#include "base/file.h"
#include "tests/unit/support.h"

static Arena arena;

static Declarations read_text(const Text *text)
{
    PtxModule module = {0};
    Error error;
    Declarations all = {0};
    if (ptx_module_parse("k.ptx", text_string(text), text->length, &module, &error))
        all = declarations_read(&arena, &module);
    ptx_module_free(&module);
    return all;
}

static Text read_ptx(const char *path)
{
    Text text = {0};
    Error error;
    assert_true(file_read(path, "module", PTX_MAX_SIZE, &text, &error));
    return text;
}

static SourceFields params_of(Declarations all, const char *name)
{
    for (size_t i = 0; i < all.count; i++)
        if (string_equals(all.items[i].name, name))
            return all.items[i].params;
    fail_msg("%s is not declared", name);
    abort(); // cmocka does not declare that fail_msg never returns
}

TEST(gives_names_types_and_layouts)
{
    Text text = read_ptx("ptx/corpus/nvcc-G/struct_calls.ptx");
    Declarations all = read_text(&text);
    text_free(&text);

    SourceFields params = params_of(all, "_Z12struct_callsPd");
    assert_int_equal(params.count, 1);
    assert_string_equal(params.items[0].name, "out");
    assert_int_equal(params.items[0].type->kind, SOURCE_POINTER);
    assert_int_equal(params.items[0].type->target->kind, SOURCE_REAL);
    assert_int_equal(params.items[0].type->target->size, 8);

    params = params_of(all, "_Z7advance6Sampleh");
    assert_int_equal(params.count, 2);
    assert_int_equal(params.items[1].type->kind, SOURCE_UNSIGNED);
    const SourceType *sample = params.items[0].type;
    assert_string_equal(sample->name, "Sample");
    assert_int_equal(sample->size, 32);
    assert_int_equal(sample->fields.count, 4);
    const uint64_t offsets[] = {0, 2, 8, 16};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        assert_int_equal(sample->fields.items[i].offset, offsets[i]);
    const SourceField *list = &sample->fields.items[3];
    assert_string_equal(list->name, "list");
    assert_int_equal(list->type->count, 3);
    assert_int_equal(list->type->size, 12);
    assert_int_equal(list->type->target->kind, SOURCE_SIGNED);
}

TEST(optimised_code_has_none)
{
    Text text = read_ptx("ptx/corpus/nvcc-O3/struct_calls.ptx");
    assert_int_equal(read_text(&text).count, 0);
    text_free(&text);
}

TEST(damaged_sections_give_whole_types_or_none)
{
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        Text text = read_ptx("ptx/corpus/nvcc-G/struct_calls.ptx");
        size_t start = (size_t)(strstr(text.bytes, ".debug_abbrev") - text.bytes);
        for (int tries = 0; tries < 20; tries++) {
            char *at = &text.bytes[start + next_random(&seed) % (text.length - start)];
            if (*at >= '0' && *at <= '9')
                *at = (char)('0' + next_random(&seed) % 10);
        }
        Declarations all = read_text(&text);
        for (size_t i = 0; i < all.count; i++) {
            for (size_t k = 0; k < all.items[i].params.count; k++) {
                const SourceType *type = all.items[i].params.items[k].type;
                assert_true(type->kind != SOURCE_POINTER || type->target);
            }
        }
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_names_types_and_layouts),
        cmocka_unit_test(optimised_code_has_none),
        cmocka_unit_test(damaged_sections_give_whole_types_or_none),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
