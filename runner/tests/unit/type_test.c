#include "tests/unit/support.h"

#include "base/file.h"
#include "base/map.h"
#include "value/type.h"

static size_t next_number(char **line)
{
    return strtoul(strsep(line, "|"), NULL, 10);
}

static void check_layout(Arena *arena, Map *structs, char *line)
{
    enum { MOST_FIELDS = 8 };
    const char *name = strsep(&line, "|");
    size_t size = next_number(&line);
    size_t alignment = next_number(&line);
    Field *fields = ARENA_ARRAY(arena, Field, MOST_FIELDS);
    size_t offsets[MOST_FIELDS];
    size_t count = 0;
    for (; line; count++) {
        const char *kind = strsep(&line, "|");
        const Type *type = map_get(structs, kind);
        fields[count] =
            (Field){arena_printf(arena, "f%zu", count), type ? type : type_find_builtin(kind),
                    .shape = {1, {next_number(&line)}}};
        offsets[count] = next_number(&line);
    }
    Error error;
    const Type *type =
        count ? type_make_struct(arena, name, fields, count, &error) : type_find_builtin(name);
    assert_non_null(type);
    assert_int_equal(type->size, size);
    assert_int_equal(type->alignment, alignment);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(fields[i].offset, offsets[i]);
    map_put(structs, arena, name, (void *)type);
}

// The record is from scripts/record-layouts.py.
TEST(layouts_are_those_of_nvcc)
{
    Text record = {0};
    Error error;
    assert_true(file_read("runner/tests/data/layouts.txt", "record", 1 << 20, &record, &error));
    Arena arena = {0};
    Map structs = {0};
    for (char *rest = record.bytes; rest && *rest;)
        check_layout(&arena, &structs, strsep(&rest, "\n"));
    assert_true(structs.count > 150);
    arena_free(&arena);
    text_free(&record);
}

TEST(a_type_exists_once_under_all_its_names)
{
    assert_ptr_equal(type_find_builtin("unsigned long long"), type_of_scalar(SCALAR_U64));
    assert_ptr_equal(type_find_builtin("char"), type_of_scalar(SCALAR_I8));
    assert_ptr_equal(type_find_builtin("long2"), type_find_builtin("longlong2"));
    assert_null(type_find_builtin("Float"));
    Suggestion suggestion = {.typed = "flaot4"};
    type_offer_builtins(&suggestion);
    assert_string_equal(suggestion.best, "float4");
}

TEST(a_struct_lists_its_leaves_and_prints_as_a_spec_writes_it)
{
    Arena arena = {0};
    Error error;
    Field fields[] = {{"m", type_of_scalar(SCALAR_U8), .shape = {2, {2, 2}}},
                      {"v", .type = type_find_builtin("short2")}};
    const Type *type = type_make_struct(&arena, "S", fields, 2, &error);
    assert_string_equal(type->leaves[2].path, ".m[1, 0]");
    assert_string_equal(type->leaves[5].path, ".v.y");
    assert_int_equal(type->leaves[5].offset, 6);
    Text text = {0};
    type_format_element(type, "\1\2\3\4\xFF\xFF\0\1", &text);
    assert_string_equal(text_finish(&text, &arena), "{[[1, 2], [3, 4]], {-1, 256}}");
    arena_free(&arena);
}

static void struct_is_refused(const char *second_name, Shape shape, const char *cause)
{
    Arena arena = {0};
    Error error;
    const Type *f64 = type_of_scalar(SCALAR_F64);
    Field fields[] = {{"a", .type = f64}, {second_name, f64, .shape = shape}};
    assert_null(type_make_struct(&arena, "S", fields, 2, &error));
    assert_contains(error.message, cause);
    arena_free(&arena);
}

TEST(impossible_structs_are_refused)
{
    struct_is_refused("a", (Shape){0}, "two fields named 'a'");
    struct_is_refused("b", (Shape){1, {0}}, "no elements");
    struct_is_refused("b", (Shape){2, {1ULL << 32, 1ULL << 32}}, "more than the limit");

    Arena arena = {0};
    Error error;
    const Type *type = type_of_scalar(SCALAR_U8);
    int depth = 0;
    for (; type; depth++)
        type = type_make_struct(
            &arena, "S", arena_copy(&arena, &(Field){.name = "a", type}, sizeof(Field)), 1, &error);
    assert_int_equal(depth, 201);
    arena_free(&arena);
}

TEST(an_index_may_lie_outside_its_array)
{
    Text text = {0};
    Shape shape = {2, {2, 3}};
    shape_format_index(&shape, 5, &text);
    shape_format_index(&shape, -1, &text);
    shape_format_index(&shape, 6, &text);
    shape_format_index(&(Shape){0}, 0, &text);
    shape_format_index(&(Shape){0}, 1, &text);
    assert_string_equal(text.bytes, "[1, 2][-1, 2][2, 0][1]");
    text_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_are_those_of_nvcc),
        cmocka_unit_test(a_type_exists_once_under_all_its_names),
        cmocka_unit_test(a_struct_lists_its_leaves_and_prints_as_a_spec_writes_it),
        cmocka_unit_test(impossible_structs_are_refused),
        cmocka_unit_test(an_index_may_lie_outside_its_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
