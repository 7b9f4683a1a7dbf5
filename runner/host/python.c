#include "host/python.h"

#include <stdlib.h>

#include "compile/subprocess.h"
#include "host/region.h"

_Static_assert(CALL_RETURNED == 1 && CALL_UNAVAILABLE == 4 && PASSED_DESCRIPTOR == 3,
               "as in the program");

// The user's file is imported, so what stands under `if __name__ == "__main__"` does not run.
// clang-format off
static const char PROGRAM[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)  # not the working directory\n"
    "import ctypes, faulthandler, functools, importlib.util, json, mmap, os, resource, traceback\n"
    "from typing import Any, NoReturn\n"
    "\n"
    "RETURNED, RAISED, REFUSED, UNAVAILABLE = 1, 2, 3, 4\n"
    "region = mmap.mmap(3, 0)\n"
    "request = json.loads(region[int(sys.argv[1]):])\n"
    "\n"
    "def end(outcome: int, last_line: str = '') -> NoReturn:\n"
    "    sys.stdout.flush()\n"
    "    print(last_line, end='', file=sys.stderr, flush=True)\n"
    "    region[0] = outcome\n"
    "    sys.exit(0) if outcome == RETURNED else os._exit(1)\n"
    "\n"
    "def need(package: str) -> Any:\n"
    "    try:\n"
    "        return importlib.import_module(package)\n"
    "    except ImportError as error:\n"
    "        end(UNAVAILABLE, f'\\n{error} in {sys.executable}; `pip install {package}`, '\n"
    "            'or set PTXRUN_PYTHON to another interpreter')\n"
    "\n"
    "def dtype(spec: Any) -> Any:\n"
    "    if isinstance(spec, str):\n"
    "        name = spec.partition('ml_dtypes.')[2]\n"
    "        return numpy.dtype(getattr(need('ml_dtypes'), name) if name else spec)\n"
    "    if isinstance(spec, list):\n"
    "        return numpy.dtype((dtype(spec[0]), tuple(spec[1])))\n"
    "    return numpy.dtype({**spec, 'formats': [dtype(field) for field in spec['formats']]})\n"
    "\n"
    "def value(spec: Any) -> Any:\n"
    "    array = numpy.ndarray(spec['shape'], dtype(spec['type']), region, spec['at'])\n"
    "    if spec['kind'] == 'text':\n"
    "        return array.tobytes()[:-1].decode()\n"
    "    if spec['kind'] == 'value' and array.ndim == 0:\n"
    "        return array[()] if array.dtype.names else array.item()\n"
    "    return None if spec['kind'] == 'null' else array\n"
    "\n"
    "def load(path: str) -> Any:\n"
    "    sys.argv[:] = [path]\n"
    "    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))\n"
    "    name = os.path.splitext(os.path.basename(path))[0]\n"
    "    name += '_' * (name in sys.modules)\n"
    "    spec = importlib.util.spec_from_file_location(name, path)\n"
    "    module = sys.modules[name] = importlib.util.module_from_spec(spec)\n"
    "    spec.loader.exec_module(module)\n"
    "    try:\n"
    "        return functools.reduce(getattr, request['function'].split('.'), module)\n"
    "    except AttributeError:\n"
    "        own = [key for key, item in vars(module).items() if getattr(item, '__module__', '') == name]\n"
    "        end(REFUSED, f'\\n{path} has no such function; it has: {\", \".join(own) or \"none\"}')\n"
    "\n"
    "def keep(returned: Any, given: list) -> None:\n"
    "    if request['result']:\n"
    "        target = value(request['result'])\n"
    "        if returned is None or numpy.size(returned) != target.size:\n"
    "            what = 'None' if returned is None else f'{numpy.size(returned)} elements'\n"
    "            end(REFUSED, f'\\nit returned {what}, but `result` takes {target.size}')\n"
    "        shaped = numpy.asarray(returned)\n"
    "        if shaped.ndim > 1 and shaped.ndim == target.ndim and shaped.shape != target.shape:\n"
    "            end(REFUSED, f'\\nit returned shape {shaped.shape}, but `result` has {target.shape}')\n"
    "        shaped = shaped.reshape(target.shape)\n"
    "        numpy.copyto(target, shaped, casting='unsafe')\n"
    "        if target.dtype.kind in 'biu' and not numpy.array_equal(target, shaped):\n"
    "            end(REFUSED, f'\\nit returned values that `result` cannot hold as {target.dtype}')\n"
    "    elif getattr(returned, 'ndim', 0) and not any(returned is item for item in given):\n"
    "        end(REFUSED, '\\nit returned a new array, which would be lost; add `result = BUFFER`, '\n"
    "            'or write in place, as in want[:] = ...')\n"
    "\n"
    "ctypes.CDLL(None).prctl(1, 9)  # PR_SET_PDEATHSIG, SIGKILL\n"
    "if os.getppid() != request['parent']:\n"
    "    os._exit(1)\n"
    "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    "faulthandler.enable()\n"
    "numpy = need('numpy')\n"
    "positional = [value(spec) for spec in request['arguments'] if 'name' not in spec]\n"
    "named = {spec['name']: value(spec) for spec in request['arguments'] if 'name' in spec}\n"
    "try:\n"
    "    keep(load(request['file'])(*positional, **named), [*positional, *named.values()])\n"
    "except Exception as error:\n"
    "    frames = traceback.extract_tb(error.__traceback__)\n"
    "    shown = traceback.format_list([frame for frame in frames if frame.filename[0] != '<'])\n"
    "    said = traceback.format_exception_only(type(error), error)\n"
    "    end(RAISED, '\\n' + ''.join(shown + said[:-1]) + ' '.join(said[-1].split()))\n"
    "end(RETURNED)\n";
// clang-format on

bool python_command(Arena *arena, Strings *words, Error *error)
{
    const char *name = getenv("PTXRUN_PYTHON");
    name = name && name[0] ? name : "python3";
    // -B leaves no __pycache__, and -u keeps what was printed before a crash or a timeout.
    const char *const all[] = {program_in_path(arena, name), "-B", "-u", "-c", PROGRAM};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        *LIST_ADD(arena, words) = all[i];
    return all[0] ||
           UNAVAILABLE(error, NOWHERE,
                       "a .py file needs '%s', which was not found; install Python 3 with "
                       "NumPy, or set PTXRUN_PYTHON to an interpreter",
                       name);
}

static json_t *describe_scalar(Scalar scalar)
{
    static const char *const NAMED[SCALAR_COUNT] = {
        [SCALAR_F16] = "float16",
        [SCALAR_F32] = "float32",
        [SCALAR_F64] = "float64",
        [SCALAR_BOOL] = "bool",
        [SCALAR_BF16] = "ml_dtypes.bfloat16",
        [SCALAR_E4M3] = "ml_dtypes.float8_e4m3fn",
        [SCALAR_E5M2] = "ml_dtypes.float8_e5m2",
    };
    const ScalarInfo *info = scalar_info(scalar);
    if (NAMED[scalar])
        return json_string(NAMED[scalar]);
    // What NumPy has no number for is raw bytes.
    if (info->is_real || scalar_is_wide(scalar))
        return json_sprintf("V%u", info->size);
    return json_sprintf("%c%u", info->is_signed ? 'i' : 'u', info->size);
}

json_t *python_describe_shape(const Shape *shape)
{
    json_t *extents = json_array();
    for (unsigned axis = 0; axis < shape->rank; axis++)
        json_array_append_new(extents, json_integer((json_int_t)shape->extents[axis]));
    return extents;
}

// A vector becomes a further axis, and a struct a structured type.
json_t *python_describe_type(const Type *type)
{
    if (type_is_scalar(type))
        return describe_scalar(type->leaves[0].scalar);
    if (type_find_builtin(type->name) == type)
        return json_pack("[o, [I]]", describe_scalar(type->leaves[0].scalar),
                         (json_int_t)type->leaf_count);
    json_t *names = json_array();
    json_t *formats = json_array();
    json_t *offsets = json_array();
    for (const Field *field = type->fields; field < type->fields + type->field_count; field++) {
        json_array_append_new(names, json_string(field->name));
        json_array_append_new(formats, json_pack("[o, o]", python_describe_type(field->type),
                                                 python_describe_shape(&field->shape)));
        json_array_append_new(offsets, json_integer((json_int_t)field->offset));
    }
    return json_pack("{s:o, s:o, s:o, s:I}", "names", names, "formats", formats, "offsets", offsets,
                     "itemsize", (json_int_t)type->size);
}
