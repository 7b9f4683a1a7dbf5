// The headers of a .cu file: stand-ins for the C library's, which NVRTC lacks, and a search for
// those on disk, which NVRTC does not report.
#ifndef PTXRUN_MODULE_COMPILE_HEADERS_H
#define PTXRUN_MODULE_COMPILE_HEADERS_H

#include "base/text.h"
#include "module/compile/options.h"
#include "module/stamp.h"

// The stand-in for what nvcc includes without being asked.
#define IMPLICIT_HEADER "ptxrun_implicit.h"

void headers_list_stand_ins(Arena *arena, Words *names, Words *texts);
// Without the warnings that a header defines the stand-ins' macros anew, as the toolkit's do.
char *headers_tidy_log(Arena *arena, const char *log);

typedef struct HeaderSearch {
    Arena *arena;
    CompileOptions *options; // learns which of its macros are mentioned
    const Words *toolkit_folders;
    Stamps *stamps;   // gains each place that was looked at
    Text fingerprint; // gains a line for each header, which changes with its contents
    bool is_partial;  // a macro names a header, so some may have been missed
} HeaderSearch;

// Follows every #include, whatever conditions surround it.
void headers_search(HeaderSearch *search, const char *path, const char *source);

#endif
