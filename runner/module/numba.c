#include "module/numba.h"

#include <stdlib.h>
#include <string.h>

// One Python argument.
typedef struct NumbaArgument {
    size_t params;
    bool is_array;
    unsigned rank;
    bool is_column_major;
    const Type *element;
} NumbaArgument;

bool numba_made(const char *mangled)
{
    // Since 0.55 each name has an ABI tag with a version, as in B2v1; before, a namespace.
    const char *tag = strstr(mangled, "B2v");
    tag = tag ? tag : strstr(mangled, "B3v");
    return string_starts_with(mangled, "_ZN6cudapy") ||
           (string_starts_with(mangled, "_ZN") && tag && tag[3] >= '0' && tag[3] <= '9');
}

static const Type *find_element(const char *name, size_t length)
{
    static const char *const ALIASES[][2] = {
        {"complex64", "float2"}, {"complex128", "double2"}, {"float16", "f16"}};
    char copy[32] = "";
    if (length < sizeof copy)
        memcpy(copy, name, length);
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++) {
        if (string_equals(copy, ALIASES[i][0]))
            return type_find_builtin(ALIASES[i][1]);
    }
    return type_find_builtin(copy);
}

// "float, 2, C, mutable, aligned>", read from the end because a record's name may hold commas.
static NumbaArgument read_array(const char *fields)
{
    const char *comma = strchr(fields, '\0');
    const char *layout = NULL;
    for (int i = 0; i < 4 && comma; i++) {
        layout = comma;
        comma = memrchr(fields, ',', (size_t)(comma - fields));
    }
    unsigned long rank = comma ? strtoul(comma + 1, NULL, 10) : MAX_RANK + 1;
    if (rank > MAX_RANK)
        return (NumbaArgument){.params = 1};
    return (NumbaArgument){numba_array_params((unsigned)rank), true, (unsigned)rank,
                           string_starts_with(layout, ", F"),
                           find_element(fields, (size_t)(comma - fields))};
}

static NumbaArgument read_argument(const char *spelling)
{
    if (string_starts_with(spelling, "Array<"))
        return read_array(spelling + strlen("Array<"));
    if (string_starts_with(spelling, "complex"))
        return (NumbaArgument){.params = 2};
    if (string_starts_with(spelling, "UniTuple<") && strchr(spelling, ','))
        return (NumbaArgument){.params = (uint16_t)strtoul(strrchr(spelling, ',') + 1, NULL, 10)};
    return (NumbaArgument){.params = 1, .element = find_element(spelling, strlen(spelling))};
}

static void describe(Param *first, const char *spelling, NumbaArgument argument)
{
    first->source_type = spelling;
    if (argument.is_array) {
        first->starts_array = true;
        first->array_rank = argument.rank;
        first->is_column_major = argument.is_column_major;
        first->pointee = argument.element;
        first[NUMBA_DATA].is_pointer = true;
        first[NUMBA_DATA].pointee = argument.element;
    } else if (argument.element && argument.element->size == first->size) {
        first->value_type = argument.element;
    }
}

void numba_describe_params(const SourceName *source, Param *params, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < source->params.count; i++)
        total += read_argument(source->params.items[i]).params;
    for (size_t i = 0, next = 0; total == count && next < count; i++) {
        NumbaArgument argument = read_argument(source->params.items[i]);
        describe(&params[next], source->params.items[i], argument);
        next += argument.params;
    }
}
