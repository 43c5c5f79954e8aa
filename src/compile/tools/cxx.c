/* Compiles for the host device with the system's C++ compiler: to an object, whose symbols give the signatures and the
   `extern __shared__` arrays, then to a shared library. */
#include "compile/tools/cxx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "compile/compile.h"
#include "compile/elf_symbols.h"
#include "compile/headers.h"
#include "compile/kernel_names.h"
#include "compile/probes.h"
#include "compile/tools/build_dir.h"
#include "runtime/host_abi.h"

/* Each of these gets a stand-in with an #error. On the system's path, the real ones would compile and misbehave. */
static const char *const cuda_headers[] = {
    "cooperative_groups.h",
    "cuda.h",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "cuda_fp8.h",
    "cuda_pipeline.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "curand_kernel.h",
    "device_launch_parameters.h",
    "mma.h",
    "vector_types.h",
    "cub/cub.cuh",
};

/* The options of NVRTC and nvcc that mean nothing on a CPU, without their dashes. */
static const char *const gpu_options[] = {
    "Xptxas",
    "arch",
    "dc",
    "device-c",
    "expt-extended-lambda",
    "expt-relaxed-constexpr",
    "extended-lambda",
    "default-device",
    "device-debug",
    "dopt",
    "extra-device-vectorization",
    "diag-suppress",
    "fmad",
    "ftz",
    "generate-line-info",
    "gpu-architecture",
    "G",
    "lineinfo",
    "maxrregcount",
    "prec-div",
    "prec-sqrt",
    "ptxas-options",
    "rdc",
    "relocatable-device-code",
    "restrict",
    "use_fast_math",
};

const char *cxx_program(void)
{
    const char *chosen = getenv("GPULUA_CXX");
    return chosen && *chosen ? chosen : "g++";
}

static status identify(char **identity)
{
    MEMORY_AUTO char *path = files_find_program(cxx_program());
    *identity = files_identify((const char *[]){path ? path : cxx_program(), NULL},
                               (const char *[]){BUILD_DIR_GCC_VARIABLES, NULL});
    return STATUS_OK;
}

void cxx_add_option(memory_strings *command, const char *option)
{
    const char *name = option + strspn(option, "-");
    size_t length = strcspn(name, "= ");
    for (size_t i = 0; i < COUNT_OF(gpu_options); i++)
        if (strlen(gpu_options[i]) == length && strncmp(name, gpu_options[i], length) == 0)
            return;
    memory_strings_add(command, memory_format("%s", option));
}

status cxx_execute(memory_strings *command, const build_dir *dir, const char *file)
{
    status outcome = build_dir_run(dir, command);
    if (outcome == STATUS_UNAVAILABLE)
        return FAIL_AS(outcome, "cannot run %s, which builds the host device's code: %s; install it or set GPULUA_CXX",
                       cxx_program(), status_message());
    return outcome == STATUS_FAILED ? FAIL("%s does not compile", file) : outcome;
}

status cxx_write_sources(const char *source, const build_dir *dir)
{
    MEMORY_AUTO char *nested = memory_format("%s/cub", dir->folder.path);
    files_make_folders(nested, 0700);
    for (size_t i = 0; i < COUNT_OF(cuda_headers); i++)
        TRY(build_dir_write(dir, cuda_headers[i],
                            memory_format("#error \"%s needs a CUDA device\"\n", cuda_headers[i])));
    return build_dir_write(dir, "gpulua_unit.cpp", memory_format("%s", source));
}

static status compile_object(const compile_request *request, const char *source, const build_dir *dir)
{
    MEMORY_AUTO_STRINGS memory_strings command = {0};
    /* Without -fno-gnu-unique, two builds of one template would share their __shared__ arrays. Kernels pun types
       freely, hence -fno-strict-aliasing. */
    memory_strings_add_copies(
        &command, (const char *[]){cxx_program(), "-c", "-pipe", "-std=c++17", "-O2", "-fPIC", "-fno-gnu-unique",
                                   "-fno-extern-tls-init", "-fno-semantic-interposition", "-fno-strict-aliasing",
                                   "-fno-math-errno", "-fdata-sections", "-ffunction-sections",
                                   "-ftls-model=local-dynamic", "-fdiagnostics-color=never", "-fmax-errors=10", NULL});
    memory_strings_add(&command, memory_format("-include%s/kernels/runtime/host_prelude.h", files_root()));
    for (const char *const *name = probes_headers(request, source); *name; name++)
        memory_strings_add(&command, memory_format("-include%s/kernels/runtime/%s", files_root(), *name));
    memory_strings_add(&command, memory_format("-I%s", dir->folder.path));
    for (const char *const *option = request->options; *option; option++)
        if (!probes_source_has(*option))
            cxx_add_option(&command, *option);
    /* The macro skips libstdc++'s special maths functions, which take half of a small compile's time. */
    if (request->kernels == compile_all_kernels)
        memory_strings_add_copies(&command, (const char *[]){"-O0", "-D_GLIBCXX_BITS_SPECFUN_H", NULL});
    memory_strings_add_copies(&command, (const char *[]){"-MD", "-MT", "unit", "-MF", NULL});
    memory_strings_add(&command, memory_format("%s/" HEADERS_RULE, dir->folder.path));
    memory_strings_add(&command, memory_format("-o%s/gpulua_unit.o", dir->folder.path));
    memory_strings_add(&command, memory_format("%s/gpulua_unit.cpp", dir->folder.path));
    return cxx_execute(&command, dir, request->file);
}

/* Collects the kernels and the signatures, and adds a linker option for each `extern __shared__` array. A symbol with a
   dot is a piece or a copy of a function, made by the optimiser. */
static void read_symbols(const char *object, size_t size, memory_strings *link, compile_result *result)
{
    static const char probe[] = "_Z16gpulua_signatureILi";
    elf_symbols file;
    elf_symbol symbol;
    elf_symbols_open(object, size, &file);
    for (size_t i = 0; elf_symbols_at(&file, i, &symbol); i++) {
        if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_TLS && symbol.entry.st_shndx == SHN_UNDEF)
            memory_strings_add(link, memory_format("-Wl,--defsym=%s=gpulua_dynamic_shared", symbol.name));
        if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC &&
            symbol.section.sh_addralign == HOST_ABI_KERNEL_ALIGNMENT && !strchr(symbol.name, '.'))
            kernel_names_add(&result->defined, symbol.name);
        if (strncmp(symbol.name, probe, strlen(probe)) == 0) {
            size_t index = strtoul(symbol.name + strlen(probe), NULL, 10);
            while (result->signatures.count <= index)
                memory_strings_add(&result->signatures, memory_copy("", 0));
            free(result->signatures.items[index]);
            result->signatures.items[index] = memory_format("%s", symbol.name);
        }
    }
}

static status link_library(const compile_request *request, const build_dir *dir, compile_result *result)
{
    MEMORY_AUTO char *object = NULL;
    size_t size;
    TRY(build_dir_read(dir, "gpulua_unit.o", &object, &size));
    MEMORY_AUTO_STRINGS memory_strings command = {0};
    memory_strings_add_copies(&command,
                              (const char *[]){cxx_program(), "-shared", "-Wl,-Bsymbolic,--gc-sections,-z,defs", NULL});
    read_symbols(object, size, &command, result);
    if (request->kernels == compile_all_kernels)
        return STATUS_OK;
    memory_strings_add(&command, memory_format("-o%s/gpulua_unit.so", dir->folder.path));
    memory_strings_add(&command, memory_format("%s/gpulua_unit.o", dir->folder.path));
    TRY(cxx_execute(&command, dir, request->file));
    for (size_t i = 0; i < result->kernels.count; i++)
        memory_strings_add(&result->symbols, memory_format("gpulua_entry_%zu", i));
    if (result->signatures.count != result->kernels.count + (request->variable != NULL))
        return FAIL("the options given for %s hide its kernels' signatures", request->file);
    return build_dir_read(dir, "gpulua_unit.so", &result->image, &result->size);
}

/* Names the CUDA-only feature that a failed compile's log shows, for the cases that host_prelude.h cannot refuse. */
static status explain_cuda_only(const compile_request *request, const char *log)
{
    static const char *const headers[] = {"error: cuda", "error: cub/", "error: thrust/", "error: cooperative_groups",
                                          "/cuda/",      "/cub/",       "/thrust/",       "/cooperative_groups/",
                                          "/crt/"};
    bool launches =
        strstr(log, "expected primary-expression") && (strstr(log, "<<<") || strstr(request->source, "<<<"));
    if (launches || strstr(log, "error: ‘cuda") || strstr(log, "error: 'cuda"))
        return FAIL("%s does not compile on the host: <<<>>> and calls of the CUDA runtime need a CUDA device",
                    request->file);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (strstr(log, headers[i]) && (strstr(log, "In file included") || strstr(log, "No such file")))
            return FAIL("%s does not compile on the host: CUDA's own headers need a CUDA device", request->file);
    if (strstr(log, "Assembler messages") || strstr(log, "'asm'") || strstr(log, "‘asm’"))
        return FAIL("%s does not compile on the host: inline PTX needs a CUDA device", request->file);
    return STATUS_FAILED;
}

static status build(const compile_request *request, const char *source, const build_dir *dir, compile_result *result)
{
    TRY(cxx_write_sources(source, dir));
    TRY(compile_object(request, source, dir));
    TRY(link_library(request, dir, result));
    return headers_read_rule(dir, &result->headers);
}

static status run(const compile_request *request, const char *source, compile_result *result)
{
    build_dir dir;
    TRY(build_dir_open(&dir));
    status outcome = build(request, source, &dir, result);
    result->log = build_dir_close(&dir);
    result->ptx = memory_copy("", 0);
    return outcome == STATUS_FAILED ? explain_cuda_only(request, result->log) : outcome;
}

const compile_tool compile_with_cxx = {identify, run};
