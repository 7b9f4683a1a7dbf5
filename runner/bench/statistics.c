#include "bench/statistics.h"

#include <math.h>
#include <stdlib.h>

// The normal quantile for CONFIDENCE, on both sides.
static const double Z = 2.576;
// The step of a GPU's event clock, in seconds.
static const double TICK = 32e-9;
static const double TIGHT = 0.0025;
// Where its buffers and code happen to lie moves a kernel's time by this share, in every sample
// alike, so no number of samples makes a ratio more certain.
static const double PLACEMENT = 0.01;

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1);
    double below = sorted[(size_t)place];
    return below + (sorted[(size_t)ceil(place)] - below) * (place - floor(place));
}

// How many samples lie below the true median is binomial, which gives the interval's ranks.
Summary summarize(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_doubles);
    size_t outside = (size_t)fmax(((double)count - Z * sqrt((double)count) - 1) / 2, 0);
    double median = quantile(samples, count, 0.5);
    double middle_half = quantile(samples, count, 0.75) - quantile(samples, count, 0.25);
    return (Summary){count, median, samples[outside], samples[count - 1 - outside],
                     median > 0 ? middle_half / median : 0};
}

static double half_width(const Summary *summary)
{
    return fmax(summary->high - summary->median, summary->median - summary->low);
}

bool summary_is_tight(const Summary *summary)
{
    return half_width(summary) <= fmax(TIGHT * summary->median, 1.5 * TICK);
}

// As a share of the median.
static double uncertainty(const Summary *summary, bool interleaved)
{
    double share = fmax(half_width(summary), TICK) / fmax(summary->median, TICK);
    return interleaved ? share : fmax(share, summary->spread / 2);
}

Ratio ratio_of(const Summary *numerator, const Summary *denominator, bool interleaved)
{
    double value = fmax(numerator->median, TICK) / fmax(denominator->median, TICK);
    double margin = 1 + hypot(PLACEMENT, hypot(uncertainty(numerator, interleaved),
                                               uncertainty(denominator, interleaved)));
    return (Ratio){value, value / margin, value * margin};
}
