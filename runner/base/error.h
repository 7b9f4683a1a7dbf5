// How a failure travels: a function fills the caller's Error and returns false (or NULL).
#ifndef PTXRUN_BASE_ERROR_H
#define PTXRUN_BASE_ERROR_H

#include <stdbool.h>

#include "base/memory.h"

// Each value is the exit status of the process.
typedef enum Status {
    STATUS_PASS = 0,
    STATUS_FAIL = 1,
    STATUS_INVALID = 2,
    STATUS_FAULT = 3,
    STATUS_UNAVAILABLE = 4,
    STATUS_SKIP = 77,
    STATUS_TIMEOUT = 124,
} Status;

// "pass", "fail", ...: the `status` of a JSON result.
const char *status_name(Status status);

// Lines and columns count from 1; a NULL file or a 0 means unknown.
typedef struct Location {
    const char *file;
    unsigned line;
    unsigned column;
} Location;

#define NOWHERE ((Location){0})

enum { ERROR_FILE_SIZE = 4096, ERROR_MESSAGE_SIZE = 16384 };

// Holds its own text, so it needs no freeing and outlives whatever failed. The first line of the
// message is the cause, in lower case and without a full stop; the cure follows after "; " or on
// lines of its own, which the report indents.
typedef struct Error {
    Status status;
    char file[ERROR_FILE_SIZE];
    unsigned line;
    unsigned column;
    char message[ERROR_MESSAGE_SIZE];
} Error;

void error_set(Error *error, Status status, Location where, const char *format, ...)
    PRINTF_LIKE(4, 5);

// For `return FAIL(...)`. Macros, so that the compiler and the analyser see the false.
#define FAIL(error, status, where, ...) (error_set(error, status, where, __VA_ARGS__), false)
#define INVALID(error, where, ...) FAIL(error, STATUS_INVALID, where, __VA_ARGS__)
#define UNAVAILABLE(error, where, ...) FAIL(error, STATUS_UNAVAILABLE, where, __VA_ARGS__)

void error_append(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prepend(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

// Gives the error a place if it has none: lower layers do not know the spec's line. Returns false.
bool error_locate(Error *error, Location where);

// Valid while `error` is.
Location error_location(const Error *error);

#endif
