// Reads forms.txt, which explains its own notation, and makes a kernel of each form.
#ifndef PTXRUN_TESTS_DIFFERENTIAL_FORMS_H
#define PTXRUN_TESTS_DIFFERENTIAL_FORMS_H

#include "base/error.h"
#include "base/text.h"
#include "device/object.h"
#include "tests/differential/operands.h"

enum { FORM_MAX_OPERANDS = 128, FORM_BLOCK = 128, FORM_SCRATCH_BYTES = 64 };

typedef struct Operands {
    const Kind *kinds[FORM_MAX_OPERANDS];
    unsigned count;
} Operands;

// The texture or surface of a form. Its buffer has no address.
typedef struct FormObject {
    DeviceObject object;
    Region buffer;
    const Kind *channel;
} FormObject;

typedef struct Form {
    const char *text; // with the choices made; it identifies the form
    const char *code; // PTX
    Location where;
    Operands inputs;
    Operands outputs;
    const FormObject *object; // or NULL
    bool stores;              // to a surface, whose bytes are then the last output
} Form;

typedef LIST(Form) Forms;

bool forms_read(Arena *arena, const char *path, Forms *forms, Error *error);

// A module whose kernel `formN(inputs, outputs, scratch, object)` runs forms[N], one case a thread.
// Inputs and outputs are u64[operands][cases].
void forms_write_module(const Form *forms, size_t count, Text *ptx);

#endif
