// What is worth telling without stopping the run.
#ifndef PTXRUN_BASE_NOTES_H
#define PTXRUN_BASE_NOTES_H

#include "base/error.h"

typedef enum NoteLevel {
    NOTE_DETAIL, // shown under -v
    NOTE_INFO,   // hidden by -q
    NOTE_WARNING,
} NoteLevel;

typedef struct Note {
    NoteLevel level;
    Location where;
    const char *message;
} Note;

// Zeroed, it is empty. Not thread-safe.
typedef struct Notes {
    Arena arena;
    LIST(Note) list;
    // If set, hears of each note at once: a warning must show before the launch that may hang.
    void (*listener)(void *context, const Note *note);
    void *context;
} Notes;

// Does nothing if `notes` is NULL or has the same note already, as it would inside a [repeat].
void notes_add(Notes *notes, NoteLevel level, Location where, const char *format, ...)
    PRINTF_LIKE(4, 5);
void notes_free(Notes *notes);

#endif
