// `ptxrun devices`
#include "cli/cli.h"
#include "report/json.h"

static void add_device(Report *report, const DeviceInfo *device)
{
    text_printf(&report->text, "%-6s ", device->id);
    report_add(report, device->name);
    text_printf(&report->text, ", sm_%u, %u %s%s, %s", device->arch, device->multiprocessors,
                device->is_gpu ? "multiprocessor" : "core", plural(device->multiprocessors),
                byte_size(device->memory).text);
    if (device->is_gpu)
        text_printf(&report->text, ", driver for CUDA %u.%u", device->driver_version / 1000,
                    device->driver_version % 1000 / 10);
    text_add_char(&report->text, '\n');
}

static bool print_text(const DeviceList *list, Error *error)
{
    Report report = {0};
    for (size_t i = 0; i < list->devices.count; i++)
        add_device(&report, &list->devices.items[i]);
    return report_to_stdout(&report, error);
}

// `device` is the one that `auto` would take.
static bool print_json(const DeviceList *list, const Error *failure, Error *error)
{
    json_t *record = failure ? json_record(failure->status, NULL, failure)
                             : json_record(STATUS_PASS, list->devices.items, NULL);
    json_t *devices = json_array();
    for (size_t i = 0; i < list->devices.count; i++)
        json_array_append_new(devices, json_from_device(&list->devices.items[i]));
    json_put(record, "devices", devices);
    json_put(record, "why_no_gpu", json_from_text(list->why_no_gpu));
    return json_print(record, error);
}

Status command_devices(const Arguments *arguments)
{
    Arena arena = {0};
    DeviceList list = {0};
    Error failure;
    Error unwritten;
    bool listed = backends_list(&arena, &list, &failure);
    bool printed = arguments->json ? print_json(&list, listed ? NULL : &failure, &unwritten)
                                   : print_text(&list, &unwritten);
    if (listed && list.why_no_gpu) {
        Note note = {NOTE_INFO, NOWHERE, arena_printf(&arena, "no GPU: %s", list.why_no_gpu)};
        cli_show_note((void *)arguments, &note);
    }
    arena_free(&arena);
    if (!listed)
        return cli_complain(arguments, &failure);
    return printed ? STATUS_PASS : cli_complain(arguments, &unwritten);
}
