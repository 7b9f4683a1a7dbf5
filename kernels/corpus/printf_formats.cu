#ifndef __clang__
#include <cstdio>
#endif

__global__ void printf_formats(int i, long long big, float f)
{
    printf("%d|%5d|%-5d|%05d|%+d|%u|%x|%#X|%o\n", i, i, i, i, -i, i, -i, -i, -i);
    printf("%lld|%llx|%hd\n", big, big, (short)i);
    printf("%f|%.2f|%9.3e|%g|%G\n", f, f, f, f, f / 1073741824);
    printf("%c%c|%s|%6s|%-6s|%.2s|100%%\n", 'o', 'k', "text", "right", "left", "cut");
}
