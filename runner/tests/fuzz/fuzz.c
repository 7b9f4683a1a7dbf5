#include "tests/fuzz/fuzz.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/json.h"
#include "report/text.h"

static char file_path[PATH_MAX];

static void remove_file(void)
{
    unlink(file_path);
}

const char *fuzz_file(const uint8_t *data, size_t size, const char *extension)
{
    if (!*file_path) {
        const char *folder = getenv("TMPDIR");
        snprintf(file_path, sizeof file_path, "%s/ptxrun-fuzz-%d%s", folder ? folder : "/tmp",
                 (int)getpid(), extension);
        atexit(remove_file);
    }
    // Some file systems flush a file that is truncated and written again.
    remove_file();
    FILE *file = fopen(file_path, "wbx");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    return file_path;
}

void fuzz_check_error(const Error *error)
{
    if (error->status == STATUS_PASS || !error->message[0])
        abort();
}

static void format_result(const Spec *spec, const Result *result)
{
    Report report = {.spec = spec, .verbosity = VERBOSITY_VERBOSE};
    for (size_t i = 0; i < result->notes.list.count; i++)
        report_note(&report, &result->notes.list.items[i]);
    report_findings(&report, result);
    report_summary(&report, result);
    report_plan(&report, result);
    json_format(json_from_result(result, spec->path), &report.text);
    text_free(&report.text);
}

Status fuzz_run_spec(const char *text, size_t size, RunOptions options)
{
    static ProgramCache *programs;
    if (!programs)
        programs = program_cache_create();
    options.programs = programs;
    options.skip_outputs = true;
    options.timeout = 0.2;

    Backends *backends = backends_create((DeviceChoice){DEVICE_CPU, -1});
    Spec spec = {0};
    Result result = {0};
    if (spec_parse("specs/fuzz.ini", text, size, &spec, &result.error))
        run_spec(&spec, &options, backends, &result);
    else
        result.status = result.error.status;
    if (result.status != STATUS_PASS)
        fuzz_check_error(&result.error);
    format_result(&spec, &result);
    Status status = result.status;
    result_free(&result);
    spec_free(&spec);
    backends_free(backends);
    return status;
}

static void read_as(const DataRequest *request)
{
    enum { MOST_BYTES = 1 << 16 };
    static unsigned char elements[MOST_BYTES];
    Error error;
    error.status = STATUS_PASS;
    DataFile *file = datafile_open(request, &error);
    if (!file) {
        fuzz_check_error(&error);
        return;
    }
    const ArrayType *type = datafile_type(file);
    uint64_t total = shape_count(&type->shape);
    size_t count = MIN_OF(total, MOST_BYTES / type->element->size);
    if (!datafile_read(file, 0, count, elements, &error) ||
        !datafile_read(file, total - count / 2, count / 2, elements, &error))
        fuzz_check_error(&error);
    datafile_close(file);
}

void fuzz_read_data(const uint8_t *data, size_t size, const char *extension)
{
    static const char *const TYPES[] = {"f64",  "f16",    "i64",  "u8",
                                        "bool", "float2", "int3", "e2m1"};
    static const Shape SHAPE = {2, {2, 3}};
    const char *path = fuzz_file(data, size, extension);
    read_as(&(DataRequest){.path = path});
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        read_as(&(DataRequest){.path = path, .element = type_find_builtin(TYPES[i])});
    read_as(&(DataRequest){.path = path, .element = type_of_scalar(SCALAR_F32), .shape = &SHAPE});
    read_as(
        &(DataRequest){.path = path, .element = type_of_scalar(SCALAR_BF16), .reinterpret = true});
}
