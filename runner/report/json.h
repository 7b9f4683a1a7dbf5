// Results as JSON, and the parts that every command's JSON shares. Each json_from_ function
// returns a new reference, and never NULL.
#ifndef PTXRUN_REPORT_JSON_H
#define PTXRUN_REPORT_JSON_H

#include <jansson.h>

#include "run/run.h"

// Rises only when a field changes its meaning or goes away.
enum { JSON_SCHEMA = 1 };

// A string of any bytes; null for NULL.
json_t *json_from_text(const char *string);
json_t *json_from_bytes(const char *bytes, size_t size);
// A number, or "nan", "inf" or "-inf".
json_t *json_from_real(double value);
// A number below 2^63.
json_t *json_from_count(uint64_t count);
json_t *json_from_dim3(Dim3 dim);
// An object of strings.
json_t *json_from_assignments(const Assignments *assignments);
json_t *json_from_device(const DeviceInfo *device);
json_t *json_from_notes(const Notes *notes);
json_t *json_from_coverage(const Result *result);
json_t *json_from_error(const Error *error);
// Of a result that is no pass. The `kind` is that of its fault, or else its status.
json_t *json_from_result_error(const Result *result);
const char *result_error_kind(const Result *result);

// Takes over `value`.
void json_put(json_t *object, const char *key, json_t *value);
// `file`, `line` and `column`, as far as they are known.
void json_put_location(json_t *object, Location where);

// What every command prints at least: `schema`, `status`, `device` and `device_info` (null without
// a device), an empty `stdout` and `values`, and `error` if there is one.
json_t *json_record(Status status, const DeviceInfo *device, const Error *error);
// The record of a run, with `values` left empty. `path` is the spec's.
json_t *json_from_result(const Result *result, const char *path);

// Writes the record to standard output as one line, and releases it.
bool json_print(json_t *record, Error *error);
// The same, with the result's `values` filled in.
bool json_print_result(const Result *result, const char *path, Error *error);
// Appends what json_print would write, and releases the record.
void json_format(json_t *record, Text *out);

#endif
