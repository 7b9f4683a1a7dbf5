// Tables as PNG pictures: grey, colour, or a heat map of one number a pixel.
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "data/writer.h"

enum { MOST_PIXELS = 1 << 26, LONGEST_SIDE = 1000000 };
// A heat map's palette has its levels, then one colour for NaN.
enum { LEVELS = 255, RGB = 3 };

// From dark violet through green to yellow, ever lighter: points along the viridis scale.
static const uint8_t HEAT[][RGB] = {{68, 1, 84},    {71, 45, 123},  {59, 82, 139},
                                    {44, 114, 142}, {33, 145, 140}, {40, 174, 128},
                                    {94, 201, 98},  {173, 220, 48}, {253, 231, 37}};
static const uint8_t NAN_COLOUR[RGB] = {255, 0, 0};

typedef struct Picture {
    uint32_t width;
    uint32_t height;
    size_t channels;
    bool is_heat_map; // then `pixels` has the elements as they came, else a byte a channel
} Picture;

static bool prepare_png(TableWriter *writer, Error *error)
{
    const Shape *shape = &writer->table->shape;
    uint64_t channels = writer->scalars.count * (shape->rank == 3 ? shape->extents[2] : 1);
    if (shape->rank != 2 && shape->rank != 3)
        return INVALID(error, NOWHERE,
                       "a .png needs an array of [height, width], and this has %u ax%ss; declare "
                       "it so, or plot it as .svg",
                       shape->rank, shape->rank == 1 ? "i" : "e");
    if (channels != 1 && channels != 3 && channels != 4)
        return INVALID(error, NOWHERE,
                       "a pixel of a .png is 1, 3 (RGB) or 4 (RGBA) numbers, and here it is %s",
                       integer_format(channels).text);
    uint64_t count = shape->extents[0] * shape->extents[1];
    if (count == 0 || count > MOST_PIXELS ||
        MAX_OF(shape->extents[0], shape->extents[1]) > LONGEST_SIDE)
        return INVALID(error, NOWHERE,
                       "a .png has from 1 to %d pixels, and at most %d a side; save this as .npy",
                       MOST_PIXELS, LONGEST_SIDE);

    Scalar scalar = writer->scalars.items[0].scalar;
    Picture *picture = writer->state = ARENA_NEW(&writer->arena, Picture);
    *picture = (Picture){(uint32_t)shape->extents[1], (uint32_t)shape->extents[0], channels,
                         channels == 1 && scalar != SCALAR_U8 && scalar != SCALAR_BOOL};
    writer->any_order = true;
    if (writer->file)
        writer->pixels = calloc(count, picture->is_heat_map ? scalar_info(scalar)->size : channels);
    return !writer->file || writer->pixels ||
           UNAVAILABLE(error, NOWHERE, "not enough host memory for the picture");
}

// Reals and bools run from 0 to 1, integers from 0 to 255.
static uint8_t intensity(Scalar scalar, const void *element)
{
    double value = scalar_real(scalar, element);
    if (scalar_info(scalar)->is_real || scalar == SCALAR_BOOL)
        value *= UINT8_MAX;
    return (uint8_t)lround(fmin(fmax(value, 0), UINT8_MAX));
}

static bool write_png(TableWriter *writer, Rows rows, Error *error)
{
    (void)error;
    const ScalarColumn *scalars = writer->scalars.items;
    uint8_t *pixels = writer->pixels;
    if (((const Picture *)writer->state)->is_heat_map) {
        memcpy(pixels + rows.first * scalars->stride, rows.columns[0],
               rows.count * scalars->stride);
        return true;
    }
    pixels += rows.first * writer->scalars.count;
    for (size_t row = 0; row < rows.count; row++) {
        for (const ScalarColumn *source = scalars; source < scalars + writer->scalars.count;
             source++)
            *pixels++ = intensity(source->scalar, scalar_at(source, rows, row));
    }
    return true;
}

// In place, from the least finite value to the greatest.
static void reduce_to_levels(Scalar scalar, uint8_t *pixels, size_t count)
{
    size_t size = scalar_info(scalar)->size;
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        // Halved, so that the span cannot overflow.
        double value = scalar_real(scalar, pixels + i * size) / 2;
        low = isfinite(value) && value < low ? value : low;
        high = isfinite(value) && value > high ? value : high;
    }
    for (size_t i = 0; i < count; i++) {
        double value = scalar_real(scalar, pixels + i * size) / 2;
        double share = isinf(value) ? value > 0 : high > low ? (value - low) / (high - low) : 0;
        pixels[i] = isnan(value) ? LEVELS : (uint8_t)lround(share * (LEVELS - 1));
    }
}

static void make_palette(uint8_t palette[LEVELS + 1][RGB])
{
    size_t last = COUNT_OF(HEAT) - 1;
    for (size_t level = 0; level < LEVELS; level++) {
        double place = (double)(level * last) / (LEVELS - 1);
        size_t below = MIN_OF((size_t)place, last - 1);
        for (size_t c = 0; c < RGB; c++)
            palette[level][c] = (uint8_t)lround(
                HEAT[below][c] + (HEAT[below + 1][c] - HEAT[below][c]) * (place - (double)below));
    }
    memcpy(palette[LEVELS], NAN_COLOUR, RGB);
}

static bool finish_png(TableWriter *writer, Error *error)
{
    const Picture *picture = writer->state;
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = picture->width, .height = picture->height};
    image.format = picture->channels == 1   ? PNG_FORMAT_GRAY
                   : picture->channels == 3 ? PNG_FORMAT_RGB
                                            : PNG_FORMAT_RGBA;
    uint8_t palette[LEVELS + 1][RGB];
    make_palette(palette);
    if (picture->is_heat_map) {
        reduce_to_levels(writer->scalars.items[0].scalar, writer->pixels,
                         (size_t)picture->width * picture->height);
        image.format = PNG_FORMAT_RGB_COLORMAP;
        image.colormap_entries = LEVELS + 1;
    }
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *encoded = malloc(size);
    bool ok =
        encoded && png_image_write_to_memory(&image, encoded, &size, 0, writer->pixels, 0, palette);
    if (!ok)
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "cannot make the picture: %s",
                  encoded ? image.message : "not enough host memory");
    ok = ok && outfile_write(writer->file, encoded, size, error);
    free(encoded);
    return ok;
}

const FormatOps WRITE_PNG = {prepare_png, write_png, finish_png};
