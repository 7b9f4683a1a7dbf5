// The verifier, held to ptxas. With a file as its argument, this compares the verdicts that
// tests/ptxas/record.py printed there, and lists those that differ.
#include "support.h"

#include "base/file.h"
#include "ptx/verify/verify.h"

static Error error;

static bool is_valid(const char *text)
{
    PtxModule module = {0};
    error.status = STATUS_PASS;
    bool passes = ptx_module_parse("test.ptx", text, strlen(text), &module, &error) &&
                  ptx_verify(&module, &error);
    ptx_module_free(&module);
    return passes;
}

typedef struct Tally {
    size_t valid;
    size_t invalid;
    size_t wrongly_refused;
    size_t wrongly_taken;
} Tally;

// Each line is a verdict, a module and ptxas's reason, with tabs between them.
static Tally compare_record(char *record)
{
    Tally tally = {0};
    for (char *line; (line = strsep(&record, "\n"));) {
        bool wanted = string_equals(strsep(&line, "\t"), "valid");
        const char *text = strsep(&line, "\t");
        if (!text)
            continue;
        ++*(wanted ? &tally.valid : &tally.invalid);
        if (is_valid(text) == wanted)
            continue;
        ++*(wanted ? &tally.wrongly_refused : &tally.wrongly_taken);
        printf("%s\t%s\t%s\n", wanted ? "refused" : "taken", text, wanted ? error.message : line);
    }
    return tally;
}

static int compare_file(const char *path)
{
    Text record = {0};
    if (!file_read(path, "record", SIZE_MAX / 2, &record, &error)) {
        fprintf(stderr, "%s\n", error.message);
        text_free(&record);
        return EXIT_FAILURE;
    }
    Tally tally = compare_record(record.bytes);
    text_free(&record);
    size_t differences = tally.wrongly_refused + tally.wrongly_taken;
    printf("%.3f%% agree: refused %zu of %zu valid, took %zu of %zu invalid\n",
           100 - 100 * (double)differences / (double)(tally.valid + tally.invalid),
           tally.wrongly_refused, tally.valid, tally.wrongly_taken, tally.invalid);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return compare_file(argv[1]);
}
