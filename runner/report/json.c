#include "report/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/outfile.h"
#include "report/values.h"

// Timings and errors; elements are written by report/values.c.
enum { REAL_DIGITS = 15 };

json_t *json_from_bytes(const char *bytes, size_t size)
{
    Text valid = {0};
    encoding_add_utf8(&valid, bytes, size);
    json_t *string = json_stringn_nocheck(text_string(&valid), valid.length);
    text_free(&valid);
    return string;
}

json_t *json_from_text(const char *string)
{
    return string ? json_from_bytes(string, strlen(string)) : json_null();
}

json_t *json_from_real(double value)
{
    if (isfinite(value))
        return json_real(value);
    return json_string(isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
}

json_t *json_from_count(uint64_t count)
{
    return json_integer((json_int_t)MIN_OF(count, INT64_MAX));
}

void json_put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

void json_put_location(json_t *object, Location where)
{
    if (where.file)
        json_put(object, "file", json_from_text(where.file));
    if (where.line)
        json_put(object, "line", json_integer(where.line));
    if (where.column)
        json_put(object, "column", json_integer(where.column));
}

json_t *json_from_dim3(Dim3 dim)
{
    return json_pack("[III]", (json_int_t)dim.x, (json_int_t)dim.y, (json_int_t)dim.z);
}

json_t *json_from_assignments(const Assignments *assignments)
{
    json_t *object = json_object();
    for (size_t i = 0; i < assignments->count; i++)
        json_put(object, assignments->items[i].name, json_from_text(assignments->items[i].value));
    return object;
}

json_t *json_from_device(const DeviceInfo *device)
{
    json_t *object = json_object();
    json_put(object, "id", json_from_text(device->id));
    json_put(object, "kind", json_string(device->is_gpu ? "gpu" : "cpu"));
    json_put(object, "name", json_from_text(device->name));
    json_put(object, "arch", json_integer(device->arch));
    json_put(object, "memory", json_from_count(device->memory));
    json_put(object, "multiprocessors", json_integer(device->multiprocessors));
    if (device->is_gpu)
        json_put(object, "driver_version", json_integer(device->driver_version));
    return object;
}

json_t *json_from_error(const Error *error)
{
    json_t *object = json_object();
    json_put(object, "kind", json_string(status_name(error->status)));
    json_put(object, "message", json_from_text(error->message));
    json_put_location(object, error_location(error));
    return object;
}

json_t *json_from_notes(const Notes *notes)
{
    static const char *const LEVELS[] = {
        [NOTE_DETAIL] = "detail", [NOTE_INFO] = "info", [NOTE_WARNING] = "warning"};
    json_t *array = json_array();
    for (size_t i = 0; i < notes->list.count; i++) {
        const Note *note = &notes->list.items[i];
        json_t *object = json_object();
        json_put(object, "level", json_string(LEVELS[note->level]));
        json_put(object, "message", json_from_text(note->message));
        json_put_location(object, note->where);
        json_array_append_new(array, object);
    }
    return array;
}

json_t *json_record(Status status, const DeviceInfo *device, const Error *error)
{
    json_t *record = json_object();
    json_put(record, "schema", json_integer(JSON_SCHEMA));
    json_put(record, "status", json_string(status_name(status)));
    json_put(record, "device", json_from_text(device ? device->id : NULL));
    json_put(record, "device_info", device ? json_from_device(device) : json_null());
    json_put(record, "stdout", json_string(""));
    json_put(record, "values", json_object());
    if (error)
        json_put(record, "error", json_from_error(error));
    return record;
}

static int append_json(const char *bytes, size_t size, void *out)
{
    text_append(out, bytes, size);
    return 0;
}

// As ASCII, so that neither the reader's locale nor a terminal makes anything of the strings.
static void dump(json_t *value, size_t flags, Text *out)
{
    json_dump_callback(value, append_json, out,
                       flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(REAL_DIGITS));
    json_decref(value);
}

void json_format(json_t *record, Text *out)
{
    dump(record, 0, out);
    text_add_char(out, '\n');
}

bool json_print(json_t *record, Error *error)
{
    Text line = {0};
    json_format(record, &line);
    bool ok = outfile_save(NULL, "-", line.bytes, line.length, error);
    text_free(&line);
    return ok;
}

// Jansson has neither unsigned 64-bit integers nor floats of the fewest digits, and would take a
// node for each element. So `values` is streamed after the members that it wrote.
bool json_print_result(const Result *result, const char *path, Error *error)
{
    OutFile *file = outfile_open(NULL, "-", error);
    if (!file)
        return false;
    json_t *record = json_from_result(result, path);
    json_object_del(record, "values");
    Text pending = {0};
    text_add(&pending, "{");
    dump(record, JSON_EMBED, &pending);
    text_add(&pending, ", \"values\": {");
    bool ok = true;
    for (size_t i = 0; ok && i < result->values.count; i++) {
        const KeptValue *value = &result->values.items[i];
        text_add(&pending, i ? ", " : "");
        dump(json_from_text(value->name), JSON_ENCODE_ANY, &pending);
        text_add(&pending, ": ");
        ok = values_write_json(value, &pending, file, error);
    }
    text_add(&pending, "}}\n");
    ok = ok && outfile_write(file, pending.bytes, pending.length, error);
    text_free(&pending);
    if (ok)
        return outfile_commit(file, error);
    outfile_discard(file);
    return false;
}
