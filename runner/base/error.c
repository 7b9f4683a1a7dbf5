#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *status_name(Status status)
{
    switch (status) {
    case STATUS_PASS:
        return "pass";
    case STATUS_FAIL:
        return "fail";
    case STATUS_INVALID:
        return "invalid";
    case STATUS_FAULT:
        return "fault";
    case STATUS_UNAVAILABLE:
        return "unavailable";
    case STATUS_SKIP:
        return "skip";
    case STATUS_TIMEOUT:
        return "timeout";
    }
    return "unknown";
}

static void append(Error *error, const char *format, va_list arguments)
{
    static const char CUT[] = " ...";
    size_t used = strlen(error->message);
    size_t room = sizeof error->message - used;
    if ((size_t)vsnprintf(error->message + used, room, format, arguments) >= room)
        memcpy(error->message + sizeof error->message - sizeof CUT, CUT, sizeof CUT);
}

static void set_location(Error *error, Location where)
{
    if (where.file != error->file)
        snprintf(error->file, sizeof error->file, "%s", where.file ? where.file : "");
    error->line = where.line;
    error->column = where.column;
}

void error_set(Error *error, Status status, Location where, const char *format, ...)
{
    error->status = status;
    set_location(error, where);
    error->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    append(error, format, arguments);
    va_end(arguments);
}

void error_append(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(error, format, arguments);
    va_end(arguments);
}

void error_prepend(Error *error, const char *format, ...)
{
    char rest[ERROR_MESSAGE_SIZE];
    memcpy(rest, error->message, strlen(error->message) + 1);
    error->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    append(error, format, arguments);
    va_end(arguments);
    error_append(error, "%s", rest);
}

bool error_locate(Error *error, Location where)
{
    if (!error->file[0])
        set_location(error, where);
    return false;
}

Location error_location(const Error *error)
{
    return (Location){error->file[0] ? error->file : NULL, error->line, error->column};
}
