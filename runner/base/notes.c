#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Bounds the search for a repeated note, so that many notes cost linear time.
enum { REMEMBERED_NOTES = 256 };

static bool is_repeated(const Notes *notes, Location where, const char *message)
{
    size_t count = notes->list.count;
    for (size_t i = count - MIN_OF(count, REMEMBERED_NOTES); i < count; i++) {
        const Note *note = &notes->list.items[i];
        if (note->where.line == where.line && strcmp(note->message, message) == 0)
            return true;
    }
    return false;
}

void notes_add(Notes *notes, NoteLevel level, Location where, const char *format, ...)
{
    if (!notes)
        return;
    char message[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (is_repeated(notes, where, message))
        return;

    if (where.file)
        where.file = arena_string(&notes->arena, where.file);
    Note *note = LIST_ADD(&notes->arena, &notes->list);
    *note = (Note){level, where, arena_string(&notes->arena, message)};
    if (notes->listener)
        notes->listener(notes->context, note);
}

void notes_free(Notes *notes)
{
    arena_free(&notes->arena);
    *notes = (Notes){0};
}
