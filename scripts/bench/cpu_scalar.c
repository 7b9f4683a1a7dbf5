// The computations of cpu_*.ini as plain loops: `cpu_scalar NAME ROUNDS`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 1 << 20, ORDER = 240, SIDE = 512, LIMIT = 256 };

static float x[LENGTH], y[LENGTH];
static int steps[SIDE * SIDE];

__attribute__((noinline)) static void saxpy(void)
{
    for (int i = 0; i < LENGTH; i++)
        y[i] = 2 * x[i] + y[i];
}

__attribute__((noinline)) static void matmul(void)
{
    const float *a = x, *b = x + ORDER * ORDER;
    for (int row = 0; row < ORDER; row++) {
        for (int column = 0; column < ORDER; column++) {
            float sum = 0;
            for (int k = 0; k < ORDER; k++)
                sum += a[row * ORDER + k] * b[k * ORDER + column];
            y[row * ORDER + column] = sum;
        }
    }
}

static int escape(float cr, float ci)
{
    float zr = 0, zi = 0;
    int count = 0;
    for (; count < LIMIT && zr * zr + zi * zi <= 4; count++) {
        float next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = next;
    }
    return count;
}

__attribute__((noinline)) static void mandelbrot(void)
{
    const float pixel = 3.0F / SIDE;
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++)
            steps[row * SIDE + column] =
                escape(-2.25F + (float)column * pixel, 1.5F - (float)row * pixel);
    }
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    void (*run)(void) = strcmp(words[1], "saxpy") == 0    ? saxpy
                        : strcmp(words[1], "matmul") == 0 ? matmul
                                                          : mandelbrot;
    for (int i = 0; i < LENGTH; i++) {
        x[i] = (float)(i % 100);
        y[i] = 1;
    }
    for (long round = strtol(words[2], NULL, 10); round > 0; round--) {
        run();
        __asm__ volatile("" : : "r"(x), "r"(y), "r"(steps) : "memory");
    }
    printf("%g %d\n", y[1], steps[SIDE * SIDE / 2]);
    return 0;
}
