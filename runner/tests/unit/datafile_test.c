// The .npy fixtures are from scripts/record-npy.py.
#include "tests/unit/support.h"

#include <unistd.h>

#include "base/file.h"
#include "data/datafile.h"
#include "data/table.h"
#include "value/packed.h"

#define NPY(name) "runner/tests/data/npy/" name ".npy"
#define SHAPE(...) (&(Shape){COUNT_OF(((uint64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define T(name) type_find_builtin(name)

static Arena arena;
static Error error;

// "f32[2]: 1 2", or "error LINE: message". Reads an element at a time, as threads would in blocks.
static const char *describe(DataRequest request)
{
    DataFile *file = datafile_open(&request, &error);
    Text text = {0};
    bool ok = file != NULL;
    if (file) {
        const ArrayType *type = datafile_type(file);
        char *all = arena_alloc(&arena, 1, array_bytes(type));
        char *one = arena_alloc(&arena, 1, type->element->size);
        array_format_type(type, &text);
        text_add_char(&text, ':');
        ok = datafile_read(file, 0, shape_count(&type->shape), all, &error);
        for (uint64_t i = 0; ok && i < shape_count(&type->shape); i++) {
            assert_true(datafile_read(file, i, 1, one, &error));
            assert_memory_equal(one, all + i * type->element->size, type->element->size);
            text_add_char(&text, ' ');
            type_format_element(type->element, one, &text);
        }
    }
    datafile_close(file);
    const char *description = text_finish(&text, &arena);
    return ok ? description : arena_printf(&arena, "error %u: %s", error.line, error.message);
}

#define READS(expected, ...)                                                                       \
    assert_string_equal(describe((DataRequest){.path = __VA_ARGS__}), expected)
#define REFUSES(cause, ...) assert_contains(describe((DataRequest){.path = __VA_ARGS__}), cause)

static const char *const PLAIN[][2] = {{NPY("i1"), "i8"},  {NPY("u1"), "u8"},  {NPY("i2"), "i16"},
                                       {NPY("u2"), "u16"}, {NPY("i4"), "i32"}, {NPY("u4"), "u32"},
                                       {NPY("i8"), "i64"}, {NPY("u8"), "u64"}, {NPY("f2"), "f16"},
                                       {NPY("f4"), "f32"}, {NPY("f8"), "f64"}};

TEST(every_plain_npy_variant_is_read)
{
    for (size_t i = 0; i < COUNT_OF(PLAIN); i++)
        READS(arena_printf(&arena, "%s[2, 3]: 0 1 2 3 4 5", PLAIN[i][1]), PLAIN[i][0]);
    READS("f32[2, 3]: 0 1 2 3 4 5", NPY("version2"));
    READS("f32[2, 3]: 0 1 2 3 4 5", NPY("version3"));
    READS("i16[2, 3]: 0 1 2 3 4 5", NPY("big_i2"));
    READS("f64[2, 3]: 0 1 2 3 4 5", NPY("big_f8"));
    READS("bool[2, 3]: 0 1 0 1 0 1", NPY("bool"));
    READS("f32: 2.5", NPY("scalar"));
    READS("u8[2, 3, 4]: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23",
          NPY("fortran"), .element = T("u8"));
}

TEST(complex_numbers_and_last_axes_are_vectors)
{
    READS("float2[2, 2]: {1, 2} {3, 4} {5, 6} {7, 8}", NPY("c8"));
    READS("double2[2, 2]: {1, 2} {3, 4} {5, 6} {7, 8}", NPY("big_fortran_c16"));
    READS("f32[8]: 1 2 3 4 5 6 7 8", NPY("big_fortran_c16"), NULL, T("f32"), SHAPE(8));
    READS("float3[2]: {0, 1, 2} {3, 4, 5}", NPY("f8"), .element = T("float3"));
    READS("half2[3]: {0, 1} {2, 3} {4, 5}", NPY("flat"), .element = T("half2"));
    REFUSES("(complex) has 2 numbers, but f32 has 1", NPY("c8"), .element = T("f32"));
    REFUSES("its shape is [2, 3], but each float2 takes 2", NPY("f4"), .element = T("float2"));
}

static const Type *body_type(void)
{
    Field fields[] = {
        {"pos", T("f32"), .shape = {1, {3}}}, {.name = "mass", T("f64")}, {.name = "tag", T("u8")}};
    return type_make_struct(&arena, "Body", arena_copy(&arena, fields, sizeof fields), 3, &error);
}

TEST(records_are_structs)
{
    READS("record[2]: {[1, 2, 3], 4.5, 6} {[7, 8, 9], 10.5, 11}", NPY("packed"));
    READS("Body[2]: {[1, 2, 3], 4.5, 6} {[7, 8, 9], 10.5, 11}", NPY("packed"), NULL, body_type());
    READS("Body[2]: {[1, 2, 3], 4.5, 6} {[7, 8, 9], 10.5, 11}", NPY("aligned"), NULL, body_type());
    READS("record[1]: {{1, 2}, 3}", NPY("nested"));
    READS("float2[1]: {2, 1}", NPY("swapped"), .element = T("float2"));
    REFUSES("'y' comes at place 1 in the file but at place 2", NPY("half_named"), NULL,
            T("float2"));
}

TEST(conversions_lose_nothing_but_rounding)
{
    READS("u8[6]: 0 1 2 3 4 5", NPY("i8"), NULL, T("u8"), SHAPE(6));
    REFUSES("holds integers (i32), but f32 is floating-point", NPY("i4"), NULL, T("f32"));
    REFUSES("-1 at [1] does not fit u64", NPY("negative"), NULL, T("u64"));
    REFUSES("18446744073709551615 at [1] does not fit i64", NPY("wide"), NULL, T("i64"));
    REFUSES("2.5 is not a whole number", NPY("scalar"), NULL, T("i32"));
    REFUSES("1e+300 at [3] is too large for f32", NPY("edges"), NULL, T("f32"));
}

TEST(bits_are_taken_as_they_are)
{
    READS("bf16[2]: 1.5 -2", NPY("bfloat16"), NULL, T("bf16"), NULL, true);
    READS("e5m2[2]: 1.5 -2", NPY("e5m2"), NULL, T("e5m2"), NULL, true);
    READS("u32: 1075838976", NPY("scalar"), NULL, T("u32"), NULL, true);
    READS("u8[12]: 0 0 1 0 2 0 3 0 4 0 5 0", NPY("big_i2"), NULL, T("u8"), NULL, true);
    REFUSES("have 4 bytes, but bf16 has 2", NPY("f4"), NULL, T("bf16"), NULL, true);
    REFUSES("have 4 bytes, but f64 has 8", NPY("flat"), NULL, T("f64"), NULL, true);
    REFUSES("bits(...)", NPY("bfloat16"), NULL, T("bf16"));
}

TEST(counts_and_shapes_must_agree)
{
    REFUSES("it holds 6 elements (f32[2, 3]), but f32[7] has 7", NPY("f4"), NULL, T("f32"),
            SHAPE(7));
    REFUSES("the same axes in another order", NPY("f4"), NULL, T("f32"), SHAPE(3, 2));
    READS("f32[3, 2]: 0 1 2 3 4 5", NPY("flat"), NULL, T("f32"), SHAPE(3, 2));
    REFUSES("no elements", NPY("empty"));
    REFUSES("strings", NPY("strings"));
    REFUSES("Python objects", NPY("objects"));
    REFUSES("No such file", NPY("absent"));
    REFUSES("Is a directory", "runner", "bin");
}

static const char *save(void **state, const char *name, const void *bytes, size_t size)
{
    assert_true(outfile_save(*state, name, bytes, size, &error));
    return path_join(&arena, *state, name);
}

static void a_damaged_npy_is_refused_or_still_whole(void **state)
{
    Text good = {0};
    assert_true(file_read(NPY("aligned"), "fixture", 1000, &good, &error));
    for (size_t size = 0; size < good.length; size++)
        REFUSES("error", save(state, "cut.npy", good.bytes, size));
    REFUSES("one array to a file", save(state, "long.npy", good.bytes, good.length + 1));
    REFUSES("whatever its name", save(state, "x.bin", good.bytes, good.length), NULL, T("u8"));
    uint64_t seed = 3;
    for (int i = 0; i < 1000; i++) {
        char *bytes = arena_copy(&arena, good.bytes, good.length);
        bytes[next_random(&seed) % 192] = "019(),'[]V<>\\"[next_random(&seed) % 14];
        const char *outcome =
            describe((DataRequest){.path = save(state, "x.npy", bytes, good.length)});
        assert_true(string_starts_with(outcome, "error") ||
                    string_starts_with(outcome, "record[2]"));
    }
    text_free(&good);
}

static void raw_files_are_read_past_32_bits(void **state)
{
    const char *path = save(state, "x.bin", "\1\0\2\0\3", 5);
    REFUSES("5 bytes are no whole number of u16", path, NULL, T("u16"));
    REFUSES("does not tell its type", path);
    REFUSES("does not tell its format", save(state, "x.dat", "a", 1), NULL, T("u8"));

    OutFile *sparse = outfile_open(NULL, path, &error);
    assert_true(outfile_write_at(sparse, 5ULL << 30, "z", 1, &error) &&
                outfile_commit(sparse, &error));
    DataFile *file = datafile_open(&(DataRequest){path, .element = T("u8")}, &error);
    char last = 0;
    assert_int_equal(shape_count(&datafile_type(file)->shape), (5ULL << 30) + 1);
    assert_true(datafile_read(file, 5ULL << 30, 1, &last, &error) && last == 'z');
    datafile_close(file);
}

#define CSV(text) save(state, "x.csv", text, strlen(text))

static void csv_reads_the_same_however_it_was_saved(void **state)
{
    static const char *const FORMS[] = {
        "1.5,-2\n3000,0.25",
        "\xEF\xBB\xBFx,y\r\n1.5,-2\r\n3000,0.25\r\n\r\n",
        "Results of run 3, 2024\n\nx;y\n1,5;-2\n;\n3.000;0,25\n",
        "sep=;\n1,5;-2;\n3 000;,25;\n",
        "\"x, in m\",\"y\"\n\"1,5\",\"-2\"\n\"3000\",\"0,25\"\n",
        "1.5\t\u22122\n3,000\t2.5E-1\n",
        "# 2 by 2\n  1.5   -2\n  3e3   .25\n",
        "1,5 -2\n3000 0,25\n",
        "+1.5, -2.\n\"3,000.0\",\t2.5D-01\n",
        ",,\n,x,y\n,1.5,-2\n,3\u00A0000,0.25\n",
        "\u03941,\u6E292\n1.5,-2\n3000,0.25\n",
        "Gr\xF6\xDF;\xB5m\n1,5;\2262\n3\240000;0,25\n", // Windows-1252, in octal before a digit
        "a;b\n1.5;-2\n3\222000;0.25\n",
        "\"two\nlines\",\"a \"\"b\"\"\"\n'1.5','-2'\n3000,0.25\n",
        "a|b\r1.5|-2\r3000|0.25\r",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        READS("f32[2, 2]: 1.5 -2 3000 0.25", CSV(FORMS[i]), NULL, T("f32"));
    READS("f64[3]: nan -inf 1", CSV("NaN\n-Infinity\nTRUE"), NULL, T("f64"));
    READS("u64[4]: 18446744073709551615 16 1000 10", CSV("18446744073709551615,0x10,1e3,010"), NULL,
          T("u64"));
    READS("int2[2]: {2, 1} {4, 3}", CSV("y,x\n1,2\n3,4"), NULL, T("int2"));
    READS("int2[2]: {2, 1} {4, 3}", CSV("Y,X\n1,2\n3,4"), NULL, T("int2"));
    READS("f32[2, 2]: 1 2.5 3 4", CSV("Title,,\n,1,2.5\n,3,4"), NULL, T("f32"));
    READS("f32[2, 2]: 1 2.5 3 4", CSV("\"Title\"\n\"1\",\"2.5\"\n\"3\",\"4\""), NULL, T("f32"));
}

static void an_ambiguous_csv_is_settled_by_evidence_or_refused(void **state)
{
    REFUSES("error 1: '1,5' could be two numbers, or one", CSV("1,5\n2,5"), NULL, T("f32"));
    REFUSES("could be two numbers", CSV("1,5\n2,5"), NULL, T("f32"), SHAPE(2));
    READS("f32[4]: 1 5 2 5", CSV("1,5\n2,5"), NULL, T("f32"), SHAPE(4));
    READS("f32[2]: 1.5 2.5", CSV("x\n1,5\n2,5"), NULL, T("f32"), SHAPE(2));
    READS("f32[3]: 1.5 2 2.5", CSV("x\n1,5\n2\n2,5"), NULL, T("f32"));
    READS("f32[2, 2]: 1 5 2 5", CSV("x,y\n1,5\n2,5"), NULL, T("f32"));
    READS("i32[2, 2]: 1 5 2 5", CSV("1,5\n2,5"), NULL, T("i32"));
    READS("f32[2]: 1.5 2.5", CSV("1,5\n2,5"), "csv-decimal-comma", T("f32"));
    READS("f32[2, 2]: 1 5 2 5", CSV("1,5\n2,5"), "csv-decimal-point", T("f32"));
    REFUSES("error 2: the mark in '1.234' could be", CSV("1;2\n1.234;5"), NULL, T("f32"));
    REFUSES("the mark in '1,234' could be", CSV("1,234\t5"), NULL, T("f32"));
    REFUSES("digits in groups", CSV("1 234\n5 678"), NULL, T("f32"));
}

// As pandas 2, R and Excel write them.
static void row_labels_are_left_out(void **state)
{
    static const char *const FORMS[] = {
        ",a,b\n0,1.5,2\n1,3.5,4\n",
        ",0,1\n0,1.5,2\n1,3.5,4\n",
        ",2020,2021\n0,1.5,2\n1,3.5,4\n",
        ",a,b\n7,1.5,2\n3,3.5,4\n",
        ",a,b\n2024-01-01 10:00:00,1.5,2\n2024-01-02 10:00:00,3.5,4\n",
        ",0,1\nfirst,1.5,2\n\"x, y\",3.5,4\n",
        ",,a,b\nu,1,1.5,2\nu,2,3.5,4\n",
        "Unnamed: 0,a,b\n0,1.5,2\n1,3.5,4\n",
        ",Unnamed: 0.1,Unnamed: 0,a,b\n0,0,0,1.5,2\n1,1,1,3.5,4\n",
        "\ta\tb\n0\t1.5\t2\n1\t3.5\t4\n",
        ";a;b\n0;1,5;2\n1;3,5;4\n",
        "     a  b\n0  1.5  2\n1  3.5  4",
        "     0  1\n0  1.5  2\n1  3.5  4",
        "\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3.5,4\n",
        "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" 3.5 4\n",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        READS("f32[2, 2]: 1.5 2 3.5 4", CSV(FORMS[i]), NULL, T("f32"));
    READS("i32[2]: 5 25", CSV(",0\n0,5\n1,25"), NULL, T("i32"));
    READS("int2[1]: {2, 1}", CSV(",y,x\n0,1,2"), NULL, T("int2"));
    READS("int2[1]: {2, 1}", CSV("   y  x\n0  1  2"), NULL, T("int2"));
    READS("i32[4]: 0 5 1 6", CSV("Unnamed: 0,a\n0,5\n1,6"), NULL, T("i32"), SHAPE(4));
    REFUSES("left out as row labels", CSV(",a\n0,5\n1,6"), NULL, T("i32"), SHAPE(4));
    READS("i32[2, 2]: 0 5 1 6", CSV("id,a\n0,5\n1,6"), NULL, T("i32"));
    READS("i32[2, 2]: 0 5 1 6", CSV("Results\n0,5\n1,6"), NULL, T("i32"));
    REFUSES("could be a title", CSV("a b\n0 5 6\n1 7 8"), NULL, T("i32"));
    READS("i32[4]: 5 6 7 8", CSV("a b\n0 5 6\n1 7 8"), NULL, T("i32"), SHAPE(4));
    READS("i32[6]: 0 5 6 1 7 8", CSV("a b\n0 5 6\n1 7 8"), NULL, T("i32"), SHAPE(6));
}

static void column_numbers_never_pass_for_data(void **state)
{
    REFUSES("error 1: this row could be data", CSV("0,1,2\n5,6,7\n8,9,10"), NULL, T("i32"));
    REFUSES("error 1: this row could be data", CSV("0,1\n0.5,2\n1.0,3"), NULL, T("f32"));
    REFUSES("error 1: this row could be data", CSV("0\n5\n7"), NULL, T("i32"));
    READS("i32[3]: 5 6 7", CSV("0,1,2\n5,6,7"), NULL, T("i32"), SHAPE(3));
    READS("i32[6]: 0 1 2 5 6 7", CSV("0,1,2\n5,6,7"), NULL, T("i32"), SHAPE(6));
    READS("f32[2]: 0.5 1", CSV("0\n0.5\n1.0"), NULL, T("f32"), SHAPE(2));
    REFUSES("header=False", CSV("0\n5\n7"), NULL, T("i32"), SHAPE(2));
    READS("i32[3]: 0 5 7", CSV("offsets\n0\n5\n7"), NULL, T("i32"));
    READS("i32[2, 2]: 0 1 2 3", CSV("0,1\n2,3"), NULL, T("i32"));
    READS("i32[3]: 0 1 2", CSV("0,1,2"), NULL, T("i32"));
    READS("f32[3]: 0 0.5 1", CSV("0\n0.5\n1"), NULL, T("f32"));
}

static void one_column_may_have_decimal_commas(void **state)
{
    READS("f32[2]: 1.5 2.25", CSV("Wert\n1,5\n2,25"), NULL, T("f32"));
    READS("f32[3]: 1.5 2 -2.25", CSV("1,5\n2\n-2,25"), NULL, T("f32"));
    READS("f32[2]: 1.5 2.25", CSV("Zeit, s\n1,5\n2,25"), NULL, T("f32"), SHAPE(2));
    READS("float2[2]: {1, 5} {2, 25}", CSV("Points\n1,5\n2,25"), NULL, T("float2"));
    READS("f32[2, 2]: 1 5 2 25", CSV("x, y\n1, 5\n2, 25"), NULL, T("f32"));
    REFUSES("error 2: '1,5' could be two", CSV("Zeit, s\n1,5\n2,25"), NULL, T("f32"));
    REFUSES("error 3: '1,5' could be two", CSV("Title\n\n1,5\n2,25"), NULL, T("f32"));
    REFUSES("error 3: this row has 1 number", CSV("x,y\n1,5\n2"), NULL, T("f32"));
    REFUSES("the mark in '1,234' could be", CSV("x\n1,234\n5,678"), NULL, T("f32"));
    REFUSES("digits in groups", CSV("count\n1,234\n5,678"), NULL, T("i32"));
    REFUSES("digits in groups", CSV("count\n1,234,567\n2,345,678"), NULL, T("i32"));
    REFUSES("digits in groups", CSV("price\n1,234.5\n2,345.5"), NULL, T("f32"));
    READS("i32[2]: 1234 5678", CSV("count\n1,234\n5,678"), "csv-decimal-point", T("i32"), SHAPE(2));
    READS("i32[2, 2]: 100 200 300 400", CSV("100,200\n300,400"), NULL, T("i32"));
}

static void thousands_never_pass_for_a_fraction(void **state)
{
    REFUSES("the mark in '1,500' could be", CSV("x\n1,500\n20"), NULL, T("f32"));
    REFUSES("the mark in '1,000' could be", CSV("1,000\n20"), NULL, T("i32"));
    REFUSES("the mark in '2.000' could be", CSV("2.000\n20"), NULL, T("i32"));
    REFUSES("digits in groups", CSV("1,000\n2,000"), NULL, T("i32"));
    READS("f32[2]: 1500 20", CSV("x\n1,500\n20"), "csv-decimal-point", T("f32"));
    READS("f32[2]: 1.5 20", CSV("x\n1,500\n20"), "csv-decimal-comma", T("f32"));
    READS("f32[3]: 1.5 20 0.25", CSV("x\n1,500\n20\n0,250"), NULL, T("f32"));
    READS("i32[2]: 2000 20", CSV("2.000\n20"), "csv-decimal-comma", T("i32"));
    READS("i32[2]: 2 0", CSV("2.000\n0.000"), NULL, T("i32"));
    READS("i32[2, 2]: 1 5 2 10", CSV("day,month\n1,05\n2,10"), NULL, T("i32"));
}

static void mistakes_in_a_csv_name_their_line(void **state)
{
    static const char *const MISTAKES[][2] = {
        {"1.0,2.O\n3.0,4.0", "error 1: '2.O' in column 2 is not a number"},
        {"1.O\n2.0", "error 1: '1.O' in column 1"},
        {"x\nabout 1.5\n2", "error 2: 'about' in column 1"},
        {"\uFF11\n2", "error 1: '\uFF11' in column 1"},
        {"\u0661\n2", "error 1: '\u0661' in column 1"},
        {"\u20AC1\n2", "error 1: '\u20AC1' in column 1"},
        {"x\n#WERT!\n2", "error 2: '#WERT!' in column 1"},
        {"x\n#\u041D/\u0414\n2", "error 2: '#\u041D/\u0414' in column 1"},
        {"#N/A\n2", "error 1: '#N/A' in column 1"},
        {"N/A\n2.0", "error 1: 'N/A' in column 1"},
        {"x\n1\n#N/A\n2", "error 3: '#N/A' in column 1"},
        {"x\n1\n\"\"\n2", "error 3: column 1 is empty"},
        {"1.5,2,3\n4,,6", "error 2: column 2 is empty"},
        {"1.5,2,3\n4,5", "error 2: this row has 2 numbers, but line 1 has 3"},
        {"1.5;2\n2,5;3", "error 2: '2,5' in column 1 is not a number with the decimal mark '.'"},
        {"1.5,2\nTotal,2", "error 2: 'Total' in column 1"},
        {"name,v\nab,1\ncd,2", "error 2: 'ab' in column 1"},
        {",a,b\n0.5,1.5,2\n1,3,4", "error 1: the first column has no name"},
        {",a,b\n0,1.5,\n1,3,4", "error 2: column 3 is empty"},
        {",a\n0,\n1,", "error 2: column 2 is empty"},
        {",a,b\n0,,2\n1,3,4", "error 2: column 2 is empty"},
        {",a,b\n0,1,2\n1,,4", "error 3: column 2 is empty"},
        {",a,b\n0,x,2\n1,y,4", "error 2: 'x' in column 2"},
        {"a,b\n1.5,\n2.5,", "error 2: column 2 is empty"},
        {"a,b\n,1.5\n,2.5", "error 2: column 1 is empty"},
        {"a,b\n1,\n2,3", "error 2: column 2 is empty"},
        {"1.5,2\n2.5,", "error 2: column 2 is empty"},
        {"1\n1e39", "error 2: 1e39 in column 1 is too large for f32"},
        {"x,y\n", "holds no numbers"},
        {"", "holds no numbers"},
    };
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++)
        REFUSES(MISTAKES[i][1], CSV(MISTAKES[i][0]), NULL, T("f32"));
    REFUSES("error 2: 300 in column 1 does not fit u8", CSV("1\n300"), NULL, T("u8"));
    REFUSES("2.5 in column 1 is not a whole number", CSV("2.5"), NULL, T("i32"));
    REFUSES("too large for f64", CSV("1e999"), NULL, T("f64"));
    REFUSES("another order", CSV("1,2,3\n4,5,6"), NULL, T("i32"), SHAPE(3, 2));
}

static const char *write_array(void **state, const char *name, const ArrayType *type,
                               const void *elements)
{
    Table table = {.columns = &(Column){"v", type->element}, 1, type->shape};
    assert_true(table_find_format(name, NULL, &table.format, &error));
    OutFile *file = outfile_open(*state, name, &error);
    TableWriter *writer = table_start(&table, file, &error);
    assert_true(table_write(writer, 0, shape_count(&type->shape), &elements, &error));
    assert_true(table_finish(writer, &error) && outfile_commit(file, &error));
    table_free(writer);
    return path_join(&arena, *state, name);
}

static void rewrites_as_numpy_wrote(void **state, const char *path)
{
    DataFile *file = datafile_open(&(DataRequest){.path = path}, &error);
    const ArrayType *type = datafile_type(file);
    char *elements = arena_alloc(&arena, 1, array_bytes(type));
    assert_true(datafile_read(file, 0, shape_count(&type->shape), elements, &error));
    Text ours = {0};
    Text theirs = {0};
    assert_true(
        file_read(write_array(state, "x.npy", type, elements), "file", 1000, &ours, &error));
    assert_true(file_read(path, "fixture", 1000, &theirs, &error));
    assert_int_equal(ours.length, theirs.length);
    assert_memory_equal(ours.bytes, theirs.bytes, theirs.length);
    text_free(&ours);
    text_free(&theirs);
    datafile_close(file);
}

static void our_npy_files_are_numpys_byte_for_byte(void **state)
{
    for (size_t i = 0; i < COUNT_OF(PLAIN); i++)
        rewrites_as_numpy_wrote(state, PLAIN[i][0]);
    rewrites_as_numpy_wrote(state, NPY("bool"));
    rewrites_as_numpy_wrote(state, NPY("scalar"));
    rewrites_as_numpy_wrote(state, NPY("flat"));
    rewrites_as_numpy_wrote(state, NPY("aligned"));
}

static void check_round_trip(void **state, const Type *element, uint64_t *seed)
{
    ArrayType type = {element, {2, {5, 7}}};
    char *elements = arena_alloc(&arena, 1, array_host_bytes(&type));
    for (size_t i = 0; i < array_bytes(&type); i++)
        elements[i] = (char)(next_random(seed) & (element == T("bool") ? 1 : 0xFF));
    const char *raw = save(state, "original.bin", elements, array_bytes(&type));
    if (type_is_packed(element))
        nibbles_unpack(elements, 0, shape_count(&type.shape), elements);
    const char *expected = describe((DataRequest){raw, NULL, element, .shape = &type.shape});
    static const char *const NAMES[] = {"x.npy", "x.csv", "x.bin", "x.txt"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        READS(expected, write_array(state, NAMES[i], &type, elements), NULL, element, &type.shape);
}

static void whatever_is_written_reads_back(void **state)
{
    uint64_t seed = 4;
    for (int round = 0; round < 10; round++) {
        for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
            check_round_trip(state, type_of_scalar(scalar), &seed);
        check_round_trip(state, T("bfloat162"), &seed);
        check_round_trip(state, T("uchar2"), &seed);
        check_round_trip(state, T("double3"), &seed);
        check_round_trip(state, body_type(), &seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_plain_npy_variant_is_read),
        cmocka_unit_test(complex_numbers_and_last_axes_are_vectors),
        cmocka_unit_test(records_are_structs),
        cmocka_unit_test(conversions_lose_nothing_but_rounding),
        cmocka_unit_test(bits_are_taken_as_they_are),
        cmocka_unit_test(counts_and_shapes_must_agree),
        scratch_test(a_damaged_npy_is_refused_or_still_whole),
        scratch_test(raw_files_are_read_past_32_bits),
        scratch_test(csv_reads_the_same_however_it_was_saved),
        scratch_test(an_ambiguous_csv_is_settled_by_evidence_or_refused),
        scratch_test(row_labels_are_left_out),
        scratch_test(column_numbers_never_pass_for_data),
        scratch_test(one_column_may_have_decimal_commas),
        scratch_test(thousands_never_pass_for_a_fraction),
        scratch_test(mistakes_in_a_csv_name_their_line),
        scratch_test(our_npy_files_are_numpys_byte_for_byte),
        scratch_test(whatever_is_written_reads_back),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
