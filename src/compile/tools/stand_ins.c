#include "compile/tools/stand_ins.h"

#define STDINT "#include <cuda/std/cstdint>\n"
#define LIMITS "#include <cuda/std/climits>\n"
#define IN_STD(header) "#include <cuda/std/" header ">\nnamespace std { using namespace cuda::std; }\n"
#define FROM_LIBCUXX(header) \
    { \
        header, IN_STD(header) \
    }

const includes_stand_in stand_ins[] = {
    {"assert.h", ""},
    {"cassert", ""},
    {"math.h", ""},
    {"stddef.h", ""},
    {"stdio.h", ""},
    {"cstdio", ""},
    {"stdlib.h", ""},
    {"cstdlib", ""},
    {"string.h", ""},
    {"cstring", ""},
    {"stdbool.h", ""},
    {"stdint.h", STDINT},
    {"inttypes.h", STDINT},
    {"limits.h", LIMITS},
    {"climits", LIMITS},
    {"float.h", ""},
    {"cfloat", ""},
    {"cinttypes", IN_STD("cstdint")},
    {"algorithm", IN_STD("utility") "#include <gpulua_algorithm.h>\n"},
    FROM_LIBCUXX("array"),
    FROM_LIBCUXX("bit"),
    FROM_LIBCUXX("cmath"),
    FROM_LIBCUXX("complex"),
    FROM_LIBCUXX("concepts"),
    FROM_LIBCUXX("cstddef"),
    FROM_LIBCUXX("cstdint"),
    FROM_LIBCUXX("functional"),
    FROM_LIBCUXX("initializer_list"),
    FROM_LIBCUXX("iterator"),
    FROM_LIBCUXX("limits"),
    FROM_LIBCUXX("numbers"),
    FROM_LIBCUXX("numeric"),
    FROM_LIBCUXX("optional"),
    FROM_LIBCUXX("ratio"),
    FROM_LIBCUXX("span"),
    FROM_LIBCUXX("tuple"),
    FROM_LIBCUXX("type_traits"),
    FROM_LIBCUXX("utility"),
    FROM_LIBCUXX("variant"),
    {NULL, NULL},
};
