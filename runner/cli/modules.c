// `ptxrun inspect` and `ptxrun init`
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "cli/cli.h"
#include "commands/init/init.h"
#include "commands/inspect/inspection.h"
#include "report/json.h"
#include "worker/backstop.h"

// The driver would take minutes over more, so then the GPU is asked only if it was named.
enum { QUICK_JIT_BYTES = 4 << 20 };

// What the two commands work on.
typedef struct ModuleCommand {
    const Arguments *arguments;
    Backends *backends;
    Notes notes;
    const char *kernel_name; // NULL where none is named
    const Program *program;
    const Kernel *kernel;
    Error error;
} ModuleCommand;

static Target ask_target(void *context)
{
    ModuleCommand *subject = context;
    const Device *device = backends_get(subject->backends, DEVICE_ANY, NULL, &subject->error);
    return device ? (Target){device->info.arch, device->info.is_gpu} : (Target){0};
}

// The last operand is a kernel's name unless it reads like a file's.
static const char *named_kernel(const Strings *operands)
{
    const char *last = operands->items[operands->count - 1];
    bool is_name =
        string_ends_with(last, ">") || string_ends_with(last, ")") || !strpbrk(last, "./");
    return operands->count > 1 && is_name ? last : NULL;
}

static bool open_subject(ModuleCommand *subject, const Arguments *arguments)
{
    subject->arguments = arguments;
    subject->backends = arguments->workbench.backends;
    subject->notes = (Notes){.listener = cli_show_note, .context = (void *)arguments};
    subject->kernel_name = named_kernel(&arguments->operands);
    size_t named = subject->kernel_name != NULL;
    bool is_init = arguments->command->bit == COMMAND_INIT;
    ProgramRequest request = {.paths = arguments->operands.items,
                              .path_count = arguments->operands.count - named,
                              .options = arguments->compile_options,
                              .kernels = &subject->kernel_name,
                              .kernel_count = named,
                              .ask_target = ask_target,
                              .context = subject,
                              .allow_unresolved = !is_init};
    subject->program = program_open(&request, NULL, &subject->notes, &subject->error);
    if (!subject->program || (!is_init && !named))
        return subject->program != NULL;
    subject->kernel = program_find_kernel(subject->program, subject->kernel_name, &subject->error);
    if (!subject->kernel && !named && subject->program->kernels.count > 1)
        error_append(&subject->error, "\nas in: ptxrun init %s '%s'", request.paths[0],
                     subject->program->kernels.items[0].source_name);
    return subject->kernel != NULL;
}

static Status close_subject(ModuleCommand *subject, bool succeeded)
{
    backstop_disarm();
    Status status = succeeded ? STATUS_PASS : cli_fail(subject->arguments, NULL, &subject->error);
    program_release(subject->program);
    notes_free(&subject->notes);
    return status;
}

static const char *why_not_ask_gpu(const ModuleCommand *subject)
{
    if (program_ptx_size(subject->program) > QUICK_JIT_BYTES &&
        subject->arguments->device.kind == DEVICE_ANY)
        return "so large a module is compiled for a GPU only with --device gpu";
    return subject->program->unresolved.count ? "the module has unresolved externs" : NULL;
}

// A module that this GPU refuses is still worth describing, unless the GPU was asked for by name.
static bool ask_gpu(ModuleCommand *subject, Inspection *inspection)
{
    DeviceNeed kind = subject->arguments->device.kind;
    if (kind == DEVICE_CPU)
        return true;
    const char *reason = why_not_ask_gpu(subject);
    if (reason) {
        notes_add(&subject->notes, NOTE_INFO, NOWHERE, "no registers or occupancy: %s", reason);
        return true;
    }
    Device *device = backends_get(subject->backends, DEVICE_ANY, NULL, &subject->error);
    if (device && (!device->info.is_gpu ||
                   inspection_ask_gpu(inspection, device, &subject->notes, &subject->error)))
        return true;
    if (kind == DEVICE_GPU)
        return false;
    notes_add(&subject->notes, NOTE_WARNING, error_location(&subject->error),
              "no registers or occupancy: %s", subject->error.message);
    return true;
}

static json_t *start_record(const ModuleCommand *subject, const DeviceInfo *device)
{
    json_t *record = json_record(STATUS_PASS, device, NULL);
    json_put(record, "notes", json_from_notes(&subject->notes));
    return record;
}

static bool print_text(ModuleCommand *subject, Text *text)
{
    Report report = {0};
    encoding_add_printable(&report.text, text_string(text), text->length);
    text_free(text);
    return report_to_stdout(&report, &subject->error);
}

static bool print_inspection(ModuleCommand *subject, const Inspection *inspection)
{
    backstop_disarm();
    if (subject->arguments->json) {
        json_t *record = start_record(subject, inspection->gpu);
        inspection_put_json(inspection, record);
        return json_print(record, &subject->error);
    }
    Text text = {0};
    inspection_format(inspection, subject->arguments->verbose, &text);
    return print_text(subject, &text);
}

Status command_inspect(const Arguments *arguments)
{
    ModuleCommand subject = {0};
    Inspection inspection = {0};
    bool succeeded = open_subject(&subject, arguments);
    if (succeeded) {
        inspection_gather(subject.program, subject.kernel, arguments->verbose, &inspection);
        succeeded = ask_gpu(&subject, &inspection) && print_inspection(&subject, &inspection);
    }
    inspection_free(&inspection);
    return close_subject(&subject, succeeded);
}

// Where standard output is the spec's file, as in `ptxrun init k.ptx > k.ini`; otherwise NULL.
static const char *folder_of_output(Arena *arena)
{
    char path[PATH_MAX];
    bool is_spec = realpath("/proc/self/fd/1", path) && path_has_extension(path, ".ini");
    return is_spec ? path_folder(arena, path) : NULL;
}

static bool print_spec(ModuleCommand *subject)
{
    Arena arena = {0};
    bool is_json = subject->arguments->json;
    InitRequest request = {subject->program, subject->kernel, subject->arguments->compile_options,
                           is_json ? NULL : folder_of_output(&arena)};
    Text spec = {0};
    init_write_spec(&request, &spec);
    arena_free(&arena);
    backstop_disarm();
    if (!is_json)
        return print_text(subject, &spec);
    json_t *record = start_record(subject, NULL);
    json_put(record, "spec", json_from_text(text_string(&spec)));
    text_free(&spec);
    return json_print(record, &subject->error);
}

Status command_init(const Arguments *arguments)
{
    ModuleCommand subject = {0};
    return close_subject(&subject, open_subject(&subject, arguments) && print_spec(&subject));
}
