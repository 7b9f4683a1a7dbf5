#include "ptx/isa/forms.h"

#include "base/memory.h"

// clang-format off
#define INSTRUCTIONS(...) {PTX_ROW_INSTRUCTIONS, {__VA_ARGS__}},
#define FORM(...) {PTX_ROW_FORM, {__VA_ARGS__}},
#define NEEDS(...) {PTX_ROW_NEEDS, {__VA_ARGS__}},
#define IGNORES(...) {PTX_ROW_IGNORES, {__VA_ARGS__}},
#define REPEATS(...) {PTX_ROW_REPEATS, {__VA_ARGS__}},
#define SET(...) {PTX_ROW_SET, {__VA_ARGS__}},
// clang-format on

const PtxRow PTX_ROWS[] = {
#include "ptx/isa/forms_arithmetic.def"
#include "ptx/isa/forms_common.def"
#include "ptx/isa/forms_matrix.def"
#include "ptx/isa/forms_memory.def"
#include "ptx/isa/forms_sync.def"
#include "ptx/isa/forms_texture.def"
};

const size_t PTX_ROW_COUNT = COUNT_OF(PTX_ROWS);
