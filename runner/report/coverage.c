// What a run was checked for, in words and as JSON.
#include "report/json.h"
#include "report/text.h"

static const struct {
    Coverage bit;
    const char *name; // in JSON
    const char *words;
    unsigned implied_by; // so it goes unsaid beside these
} CHECKS[] = {
    {COVERS_BOUNDS, "bounds", "bad addresses", 0},
    {COVERS_MARGINS, "margins", "writes next to a buffer", COVERS_BOUNDS},
    {COVERS_RACES, "races", "races", 0},
    {COVERS_UNWRITTEN, "unwritten", "unwritten values", 0},
};

// "a, b and c", of the checks that `coverage` has or lacks.
static void add_list(Text *out, const char *lead, unsigned coverage, bool has, const char *last)
{
    const char *words[COUNT_OF(CHECKS)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++) {
        bool goes_unsaid = has ? coverage & CHECKS[i].implied_by : CHECKS[i].implied_by;
        if (has == ((coverage & CHECKS[i].bit) != 0) && !goes_unsaid)
            words[count++] = CHECKS[i].words;
    }
    for (size_t i = 0; i < count; i++)
        text_printf(out, "%s%s", i == 0 ? lead : i + 1 < count ? ", " : last, words[i]);
}

void report_coverage(Text *out, const Result *result)
{
    if (!result->checked || !result->coverage) {
        text_add(out, "not checked for faults");
        return;
    }
    add_list(out, "checked for ", result->coverage, true, " and ");
    add_list(out, " but not for ", result->coverage, false, " or ");
}

json_t *json_from_coverage(const Result *result)
{
    json_t *names = json_array();
    for (size_t i = 0; result->checked && i < COUNT_OF(CHECKS); i++) {
        if (result->coverage & CHECKS[i].bit)
            json_array_append_new(names, json_string(CHECKS[i].name));
    }
    return names;
}
