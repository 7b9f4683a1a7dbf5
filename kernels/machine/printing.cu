// The corners of printf. What a GPU prints for them is in specs/machine/printing.txt.
#include <cmath>
#include <cstdio>

#pragma nv_diag_suppress 181, 224, 225, 226, 269

extern "C" __global__ void printing(int minus, long long big, const char *null)
{
    printf("narrow: %hd %hu %hx\n", minus * 1000, minus, minus);
    printf("long: %ld %lu %lld %llx %#llo\n", big, -big, -big, big, big);
    printf("stars: [%*d] %d\n", 6, 42, 7);
    printf("stars: [%-*d]\n", 6, 42);
    printf("flags: [% d] [%+.3d] [%#x] [%#o] [%-+6i] [%06u]\n", 5, 5, 255, 8, 5, 5);
    printf("reals: %a %A %G %#g %#.0f %F %lf\n", 1.5, 0.1, 1e-10, 1.0, 2.0, 2.5, 0.25f);
    printf("limits: %f %e %g %f %.20f\n", INFINITY, -INFINITY, NAN, -0.0, 0.1);
    printf("pointers: %p %p [%12p]\n", null, null + 0x1234, null + 1);
    printf("strings: [%s] [%8s] [%.3s] [%s] [%5c] [%-3c]\n", null, null, "abcdef", "", 'x', 'y');
    printf("percent: %% %d%% [%5%] %d\n", 1, 2);
    printf("unknown: %y %d %k %d\n", 1, 2);
    printf("returns: %d %d %d\n", printf(""), printf("%s", ""), printf("%s%s%.0d", "", "", 0));
    printf("many: %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d "
           "%d %d %d %d %d\n", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
           21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32);
    printf("ends in %");
    printf("\n");
}
