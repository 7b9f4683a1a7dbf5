#include "report/values.h"

#include <string.h>

enum { WRITE_STEP = 64 << 10 };

static void add_scalar(Scalar scalar, const unsigned char *element, Text *out)
{
    NumberText number = scalar_format(scalar, element);
    // JSON has no hexadecimal, NaN or infinity, and readers drop the sign of an integer zero.
    if (scalar == SCALAR_PTR || strchr(number.text, 'n'))
        text_printf(out, "\"%s\"", number.text);
    else
        text_add(out, string_equals(number.text, "-0") ? "-0.0" : number.text);
}

// Field names are identifiers, which need no escapes.
static void add_element(const Type *type, const unsigned char *element, Text *out)
{
    if (type_is_scalar(type)) {
        add_scalar(type->leaves[0].scalar, element, out);
        return;
    }
    for (size_t f = 0; f < type->field_count; f++) {
        const Field *field = &type->fields[f];
        text_printf(out, "%s\"%s\": %s", f ? ", " : "{", field->name, field->shape.rank ? "[" : "");
        for (uint64_t i = 0, count = shape_count(&field->shape); i < count; i++) {
            text_add(out, i ? ", " : "");
            add_element(field->type, element + field->offset + i * field->type->size, out);
        }
        text_add(out, field->shape.rank ? "]" : "");
    }
    text_add_char(out, '}');
}

bool values_write_json(const KeptValue *value, Text *pending, OutFile *file, Error *error)
{
    const Type *type = value->type.element;
    const unsigned char *elements = value->elements;
    text_add_char(pending, '[');
    for (uint64_t i = 0, count = shape_count(&value->type.shape); i < count; i++) {
        text_add(pending, i ? ", " : "");
        add_element(type, elements + i * type->size, pending);
        if (pending->length < WRITE_STEP)
            continue;
        if (!outfile_write(file, pending->bytes, pending->length, error))
            return false;
        text_truncate(pending, 0);
    }
    text_add_char(pending, ']');
    return true;
}
