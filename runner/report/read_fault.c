// A fault, back from the JSON that record.c makes of it.
#include <stdlib.h>

#include "report/json.h"

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_int_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

Location json_to_location(const json_t *object)
{
    return (Location){string_at(object, "file"), (unsigned)integer_at(object, "line"),
                      (unsigned)integer_at(object, "column")};
}

static Dim3 to_dim3(const json_t *array)
{
    return (Dim3){(uint32_t)json_integer_value(json_array_get(array, 0)),
                  (uint32_t)json_integer_value(json_array_get(array, 1)),
                  (uint32_t)json_integer_value(json_array_get(array, 2))};
}

static FaultSite to_site(const json_t *object)
{
    return (FaultSite){
        .has_thread = json_object_get(object, "thread") != NULL,
        .block = to_dim3(json_object_get(object, "block")),
        .thread = to_dim3(json_object_get(object, "thread")),
        .access = string_at(object, "access"),
        .ptx = json_to_location(json_object_get(object, "ptx")),
        .source = json_to_location(json_object_get(object, "source")),
        .instruction = string_at(object, "instruction"),
    };
}

static FaultTarget to_target(const json_t *object)
{
    const char *address = string_at(object, "address");
    return (FaultTarget){
        .space = string_at(object, "space"),
        .address = address ? strtoull(address, NULL, 16) : 0,
        .size = (uint32_t)integer_at(object, "size"),
        .buffer = string_at(object, "buffer"),
        .buffer_type = string_at(object, "buffer_type"),
        .index = integer_at(object, "index"),
        .element = string_at(object, "element"),
    };
}

static FaultKind to_kind(const char *name)
{
    for (FaultKind kind = 0; name && kind < FAULT_KIND_COUNT; kind++)
        if (string_equals(name, fault_kind_name(kind)))
            return kind;
    return FAULT_OTHER;
}

LaunchFault json_to_fault(const json_t *object)
{
    const json_t *other = json_object_get(object, "other");
    return (LaunchFault){
        .where = json_to_location(object),
        .expected = json_is_true(json_object_get(object, "expected")),
        .fault =
            {
                .kind = to_kind(string_at(object, "kind")),
                .summary = string_at(object, "summary"),
                .kernel = string_at(object, "kernel"),
                .site = to_site(object),
                .target = to_target(object),
                .has_other = other != NULL,
                .other = to_site(other),
                .detail = string_at(object, "detail"),
                .count = (uint64_t)integer_at(object, "count"),
            },
    };
}
