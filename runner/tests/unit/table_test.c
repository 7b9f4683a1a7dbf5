#include "tests/unit/support.h"

#include <math.h>
#include <png.h>

#include "base/file.h"
#include "data/table.h"

#define T(name) type_find_builtin(name)

static Arena arena;
static Error error;

// Writes a row at a time, backwards where the writer takes that. Returns the file's contents.
static Text *written(void **state, Table table, const void *const *columns)
{
    OutFile *file = outfile_open(*state, "table", &error);
    TableWriter *writer = table_start(&table, file, &error);
    uint64_t count = shape_count(&table.shape);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t row = table_takes_any_order(writer) ? count - 1 - i : i;
        const void *starts[4];
        for (size_t c = 0; c < table.column_count; c++)
            starts[c] = (const char *)columns[c] + row * table.columns[c].type->size;
        assert_true(table_write(writer, row, 1, starts, &error));
    }
    assert_true(table_finish(writer, &error) && outfile_commit(file, &error));
    table_free(writer);
    static Text text;
    text_truncate(&text, 0);
    assert_true(file_read(path_join(&arena, *state, "table"), "table", 1 << 20, &text, &error));
    return &text;
}

static void columns_keep_their_names_as_text(void **state)
{
    Column columns[] = {{"-f(a, \"b\")", T("f32")}, {"v", T("char2")}};
    const void *data[] = {(float[]){0.5F, -2}, (int8_t[]){1, 2, 3, -100}};
    Table table = {TABLE_TEXT, columns, 2, {1, {2}}};
    assert_string_equal(written(state, table, data)->bytes, "-f(a, \"b\")  v.x   v.y\n"
                                                            "       0.5    1     2\n"
                                                            "        -2    3  -100\n");
    table.format = TABLE_CSV;
    assert_string_equal(written(state, table, data)->bytes,
                        "\"'-f(a, \"\"b\"\")\",v.x,v.y\n0.5,1,2\n-2,3,-100\n");
    table.format = TABLE_NPY;
    Text *npy = written(state, table, data);
    assert_contains(npy->bytes + 10, "[('-f(a, \"b\")', '<f4'), ('v', '|i1', (2,)), ('', '|V2')]");
    assert_memory_equal(npy->bytes + npy->length - 8, "\0\0\0\xC0\3\x9C\0\0", 8);
    assert_string_equal(
        written(state, (Table){TABLE_LINES, columns + 1, 1, {1, {2}}}, data + 1)->bytes,
        "{1, 2}\n{3, -100}\n");
}

static void shows(void **state, const char *type, Shape shape, const void *data, const char *rgb)
{
    Text *png = written(state, (Table){TABLE_PNG, &(Column){"p", T(type)}, 1, shape}, &data);
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_memory(&image, png->bytes, png->length));
    assert_int_equal(image.height, 1);
    assert_int_equal(image.width, 3);
    image.format = PNG_FORMAT_RGB;
    char pixels[9];
    assert_true(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    assert_memory_equal(pixels, rgb, sizeof pixels);
}

static void pictures_are_grey_colour_or_heat_maps(void **state)
{
    Shape row = {2, {1, 3}};
    shows(state, "u8", row, "abc", "aaabbbccc");
    shows(state, "bool", row, "\1\0\1", "\xFF\xFF\xFF\0\0\0\xFF\xFF\xFF");
    shows(state, "uchar3", row, "abcdefghi", "abcdefghi");
    shows(state, "f32", (Shape){3, {1, 3, 3}}, (float[]){0, 0.5F, 1, -1, 2, NAN, 0, 0, 0},
          "\0\x80\xFF\0\xFF\0\0\0\0");
    shows(state, "f64", row, (double[]){1e308, NAN, -1e308}, "\xFD\xE7\x25\xFF\0\0\x44\x01\x54");
    shows(state, "i32", row, (int[]){10, 20, 30}, "\x44\x01\x54\x21\x91\x8C\xFD\xE7\x25");
}

TEST(what_a_format_cannot_hold_is_refused_beforehand)
{
    Column columns[] = {{"a", T("f32")}, {"a", T("f32")}};
    assert_false(table_check(&(Table){TABLE_PNG, columns, 1, {1, {9}}}, &error));
    assert_contains(error.message, "[height, width]");
    assert_false(table_check(&(Table){TABLE_PNG, columns, 2, {2, {3, 3}}}, &error));
    assert_contains(error.message, "here it is 2");
    assert_false(table_check(&(Table){TABLE_PNG, columns, 1, {2, {1 << 20, 1 << 20}}}, &error));
    assert_false(table_check(&(Table){TABLE_NPY, columns, 2, {1, {9}}}, &error));
    TableFormat format = TABLE_TEXT;
    assert_false(table_find_format("a.d/x", NULL, &format, &error));
    assert_true(table_find_format("X.NPY", NULL, &format, &error) && format == TABLE_NPY);
}

static void a_long_plot_is_small_and_keeps_its_peaks(void **state)
{
    static double values[100000];
    values[54321] = 900;
    values[7] = NAN;
    Table table = {TABLE_SVG, &(Column){"a<b", T("f64")}, 1, {1, {COUNT_OF(values)}}};
    Text *svg = written(state, table, (const void *[]){values});
    assert_contains(svg->bytes, ">a&lt;b<");
    assert_contains(svg->bytes, ">800<");
    assert_true(svg->length < 100000);
}

static void any_values_give_finite_coordinates(void **state)
{
    static const double PAIRS[][2] = {{0, 0},           {1, 1 + 1e-15},  {-1.7e308, 1.7e308},
                                      {5e-324, 1e-320}, {NAN, INFINITY}, {1e18, 1e18 + 256}};
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
        Column columns[] = {{"x", T("f64")}, {"y", T("f64")}};
        Text *svg = written(state, (Table){TABLE_SVG, columns, 2, {1, {2}}},
                            (const void *[]){PAIRS[i], PAIRS[i]});
        assert_null(strstr(svg->bytes, "nan"));
        assert_null(strstr(svg->bytes, "inf"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(columns_keep_their_names_as_text),
        scratch_test(pictures_are_grey_colour_or_heat_maps),
        cmocka_unit_test(what_a_format_cannot_hold_is_refused_beforehand),
        scratch_test(a_long_plot_is_small_and_keeps_its_peaks),
        scratch_test(any_values_give_finite_coordinates),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
