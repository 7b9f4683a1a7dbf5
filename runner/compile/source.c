#include "compile/source.h"

#include "base/file.h"

const char *const COMPILER_CHOICES[COMPILER_CHOICE_COUNT] = {"auto", "nvrtc", "nvcc"};

bool path_is_source(const char *path)
{
    static const char *const EXTENSIONS[] = {".cu",  ".cuh", ".c", ".cc",
                                             ".cpp", ".cxx", ".h", ".hpp"};
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++) {
        if (path_has_extension(path, EXTENSIONS[i]))
            return true;
    }
    return false;
}
