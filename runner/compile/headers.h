// The headers of a .cu file: stand-ins for the C library's, which NVRTC lacks, and a search for
// those on disk, which NVRTC does not report.
#ifndef PTXRUN_COMPILE_HEADERS_H
#define PTXRUN_COMPILE_HEADERS_H

#include "base/map.h"
#include "base/text.h"
#include "compile/options.h"
#include "compile/stamp.h"

// The stand-in for what nvcc includes without being asked.
#define IMPLICIT_HEADER "ptxrun_implicit.h"

// NVRTC prefers a stand-in to any file of its name, so each includes its namesake, if it has one.
void headers_list_stand_ins(Arena *arena, const Map *namesakes, Strings *names, Strings *texts);
// The text for a name such as "math.h", or NULL.
const char *headers_find_stand_in(const char *name);
// Without two false warnings: that a header defines the stand-ins' macros anew, as the toolkit's
// do, and that a function is never used, as no static kernel is where there is no host code.
char *headers_tidy_log(Arena *arena, const char *log);

typedef struct HeaderSearch {
    Arena *arena;
    CompileOptions *options; // learns which of its macros are mentioned
    const Strings *toolkit_folders;
    Stamps *stamps;   // gains each place that was looked at
    Text fingerprint; // gains a line for each header, which changes with its contents
    Map namesakes;    // from a stand-in's name to the lines that read the user's own such header
    bool is_partial;  // a macro names a header, so some may have been missed
} HeaderSearch;

// Follows every #include, whatever conditions surround it.
void headers_search(HeaderSearch *search, const char *path, const char *source);
// Tells `options` which of its macros these headers mention.
void headers_note_mentions(CompileOptions *options, const Strings *paths);

#endif
