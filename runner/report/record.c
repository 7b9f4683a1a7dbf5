// The JSON record of one run.
#include <inttypes.h>
#include <stdio.h>

#include "report/json.h"
#include "report/observed.h"

static json_t *from_location(Location where)
{
    json_t *object = json_object();
    json_put_location(object, where);
    return object;
}

static json_t *from_strings(const char *const *strings, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_from_text(strings[i]));
    return array;
}

// What is not known is left out.
static void put_known(json_t *object, const char *key, const char *string)
{
    if (string)
        json_put(object, key, json_from_text(string));
}

static void put_site(json_t *object, const FaultSite *site)
{
    if (site->has_thread) {
        json_put(object, "block", json_from_dim3(site->block));
        json_put(object, "thread", json_from_dim3(site->thread));
    }
    put_known(object, "access", site->access);
    put_known(object, "instruction", site->instruction);
    if (site->ptx.line)
        json_put(object, "ptx", from_location(site->ptx));
    if (site->source.line)
        json_put(object, "source", from_location(site->source));
    if (site->caller_count == 0)
        return;
    json_t *callers = json_array();
    for (size_t i = 0; i < site->caller_count; i++) {
        json_t *caller = json_object();
        if (site->callers[i].ptx.line)
            json_put(caller, "ptx", from_location(site->callers[i].ptx));
        if (site->callers[i].source.line)
            json_put(caller, "source", from_location(site->callers[i].source));
        json_array_append_new(callers, caller);
    }
    json_put(object, "callers", callers);
}

static void put_target(json_t *object, const FaultTarget *target)
{
    if (!target->space)
        return;
    json_put(object, "space", json_from_text(target->space));
    json_put(object, "address", json_sprintf("0x%" PRIx64, target->address));
    json_put(object, "size", json_integer(target->size));
    put_known(object, "buffer", target->buffer);
    put_known(object, "buffer_type", target->buffer_type);
    put_known(object, "element", target->element);
    if (target->buffer)
        json_put(object, "index", json_integer(target->index));
}

static json_t *from_fault(const LaunchFault *launch_fault)
{
    const Fault *fault = &launch_fault->fault;
    json_t *object = json_object();
    json_put(object, "kind", json_string(fault_kind_name(fault->kind)));
    json_put(object, "expected", json_boolean(launch_fault->expected));
    Text message = {0};
    fault_format(fault, &message);
    json_put(object, "message", json_from_text(text_string(&message)));
    text_free(&message);
    json_put_location(object, launch_fault->where);
    put_known(object, "summary", fault->summary);
    put_known(object, "kernel", fault->kernel);
    put_site(object, &fault->site);
    put_target(object, &fault->target);
    if (fault->has_other) {
        json_t *other = json_object();
        put_site(other, &fault->other);
        json_put(object, "other", other);
    }
    put_known(object, "detail", fault->detail);
    json_put(object, "count", json_from_count(MAX_OF(fault->count, 1)));
    return object;
}

static json_t *from_difference(const ShownDifference *difference)
{
    json_t *object = json_object();
    json_put(object, "index", json_from_count(difference->index));
    put_known(object, "element", difference->element);
    put_known(object, "got", difference->got);
    put_known(object, "want", difference->want);
    return object;
}

static json_t *from_verdict(const Verdict *verdict)
{
    json_t *object = json_object();
    json_put(object, "subject", json_from_text(verdict->subject));
    json_put(object, "passed", json_boolean(verdict->passed));
    json_put(object, "message", json_from_text(verdict->message));
    json_put_location(object, verdict->where);
    json_put(object, "compared", json_from_count(verdict->compared));
    json_put(object, "different", json_from_count(verdict->different));
    json_put(object, "largest_error", json_from_real(verdict->largest_error));
    json_t *differences = json_array();
    for (size_t i = 0; i < verdict->differences.count; i++)
        json_array_append_new(differences, from_difference(&verdict->differences.items[i]));
    json_put(object, "differences", differences);
    return object;
}

static json_t *from_param(const PlannedParam *param)
{
    json_t *object = json_object();
    json_put(object, "declared", json_from_text(param->declared));
    json_put(object, "written", json_from_text(param->written));
    json_put(object, "offset", json_integer(param->offset));
    json_put(object, "size", json_integer(param->size));
    Text hex = {0};
    for (uint32_t i = 0; param->bytes && i < param->size; i++)
        text_printf(&hex, "%02x", param->bytes[i]);
    json_put(object, "bytes", json_from_text(hex.bytes));
    text_free(&hex);
    return object;
}

static json_t *from_planned(const PlannedItem *item)
{
    json_t *object = json_object();
    json_put(object, "kind", json_from_text(item->kind));
    put_known(object, "name", item->name);
    put_known(object, "detail", item->detail);
    json_put(object, "line", json_integer(item->line));
    json_put(object, "depth", json_integer(item->depth));
    json_t *params = json_array();
    for (size_t i = 0; i < item->params.count; i++)
        json_array_append_new(params, from_param(&item->params.items[i]));
    json_put(object, "params", params);
    return object;
}

static void put_findings(json_t *record, const Result *result)
{
    json_t *verdicts = json_array();
    for (size_t i = 0; i < result->verdicts.count; i++)
        json_array_append_new(verdicts, from_verdict(&result->verdicts.items[i]));
    json_put(record, "expectations", verdicts);

    json_t *faults = json_array();
    for (size_t i = 0; i < result->faults.count; i++)
        json_array_append_new(faults, from_fault(&result->faults.items[i]));
    json_put(record, "faults", faults);
}

const char *result_error_kind(const Result *result)
{
    if (result->status != STATUS_FAULT)
        return status_name(result->status);
    for (size_t i = 0; i < result->faults.count; i++) {
        if (!result->faults.items[i].expected)
            return fault_kind_name(result->faults.items[i].fault.kind);
    }
    return fault_kind_name(FAULT_OTHER);
}

json_t *json_from_result_error(const Result *result)
{
    json_t *error = json_from_error(&result->error);
    json_put(error, "kind", json_string(result_error_kind(result)));
    return error;
}

static json_t *from_value_types(const Result *result)
{
    json_t *types = json_object();
    for (size_t i = 0; i < result->values.count; i++) {
        const KeptValue *value = &result->values.items[i];
        Text type = {0};
        array_format_type(&value->type, &type);
        json_put(types, value->name, json_from_text(text_string(&type)));
        text_free(&type);
    }
    return types;
}

json_t *json_from_result(const Result *result, const char *path)
{
    json_t *record = json_record(result->status, result->has_device ? &result->device : NULL, NULL);
    if (result->status != STATUS_PASS)
        json_put(record, "error", json_from_result_error(result));
    json_put(record, "stdout",
             json_from_bytes(text_string(&result->printed), result->printed.length));
    json_put(record, "spec", json_from_text(path));
    json_put(record, "checked", json_boolean(result->checked));
    json_put(record, "checked_for", json_from_coverage(result));
    json_put(record, "launches", json_from_count(result->launches));
    json_put(record, "seconds", json_from_real(result->seconds));
    json_put(record, "launch_seconds", json_from_real(result->launch_seconds));
    put_findings(record, result);
    json_put_observed(record, result);
    json_put(record, "notes", json_from_notes(&result->notes));
    json_put(record, "tables",
             json_from_bytes(text_string(&result->tables), result->tables.length));
    json_put(record, "written", from_strings(result->written.items, result->written.count));
    json_put(record, "updated", from_strings(result->updated.items, result->updated.count));
    json_put(record, "value_types", from_value_types(result));
    if (result->plan.count) {
        json_t *plan = json_array();
        for (size_t i = 0; i < result->plan.count; i++)
            json_array_append_new(plan, from_planned(&result->plan.items[i]));
        json_put(record, "plan", plan);
    }
    return record;
}
