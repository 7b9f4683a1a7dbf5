#include "inject/steps.h"

#include <string.h>

#include "inject/images.h"

static void take_buffer(Text *packed, void **extra)
{
    const char *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0]; extra += 2) {
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            buffer = extra[1];
        else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
            size = extra[1];
    }
    if (buffer && size)
        text_append(packed, buffer, *size);
}

static void pack_params(Text *packed, CUfunction function, void **params)
{
    size_t offset = 0;
    size_t size = 0;
    for (size_t i = 0; cuda.cuFuncGetParamInfo(function, i, &offset, &size) == CUDA_SUCCESS; i++) {
        while (packed->length < offset)
            text_add_char(packed, '\0');
        text_append(packed, params[i], size);
    }
}

void work_set_kernel(Work *work, void *handle, void **params, void **extra)
{
    text_free(&work->params);
    work->function = function_of_handle(handle);
    work->kind = work->function ? STEP_KERNEL : STEP_UNKNOWN;
    work->what = "a kernel that the driver does not describe";
    if (work->function && params)
        pack_params(&work->params, work->function, params);
    else if (work->function && extra)
        take_buffer(&work->params, extra);
}

void work_describe(const Work *work, Text *out)
{
    const char *name = work->kind == STEP_UNKNOWN ? work->what : "";
    const Image *image = NULL;
    if (work->kind == STEP_KERNEL) {
        cuda.cuFuncGetName(&name, work->function);
        image = image_of_function(work->function);
    }
    StepRecord record = {.kind = work->kind,
                         .image = image ? image->serial : 0,
                         .name_size = (uint32_t)strlen(name),
                         .params_size = (uint32_t)work->params.length,
                         .geometry = work->geometry,
                         .transfer = work->transfer};
    text_append(out, (const char *)&record, sizeof record);
    text_add(out, name);
    text_append(out, text_string(&work->params), work->params.length);
}
