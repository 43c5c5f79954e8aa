#include "compile/tools/library.h"

#include <libgen.h>
#include <string.h>

#include "base/files.h"
#include "base/toolkit.h"
#include "compile/elf_symbols.h"
#include "compile/headers.h"
#include "compile/probes.h"
#include "compile/tools/cxx.h"
#include "compile/tools/nvcc.h"
#include "compile/tools/nvcc_options.h"
#include "compile/tools/nvlink.h"
#include "compile/tools/response_file.h"
#include "runtime/host_function_abi.h"

/* Without -fno-gnu-unique, two builds of one template would share their static variables, and neither could be
   unloaded. The sections let the linker drop what the function does not need, such as main and all that main calls. */
static const char *const compiler_options[] = {"-fPIC",           "-fvisibility=hidden", "-fno-gnu-unique",
                                               "-fdata-sections", "-ffunction-sections", NULL};

#define LIBRARY_OPTION "--library="
#define LINKER_MAP "gpulua_unit.map"

/* Writes the header that the source includes first. nvcc would apply an -include to its own output as well. */
static status write_header(const build_dir *dir, const char *first)
{
    return build_dir_write(dir, "gpulua_library.h",
                           memory_format("%s\n#include \"%s/kernels/runtime/host_function.h\"\n", first, files_root()));
}

/* Adds the archives and objects that the linker has read, each of which its map names in a line "LOAD PATH". */
static void read_linked_files(const build_dir *dir, memory_strings *paths)
{
    static const char lead[] = "\nLOAD ";
    MEMORY_AUTO char *map = NULL;
    if (build_dir_read(dir, LINKER_MAP, &map, &(size_t){0}) != STATUS_OK) /* a missing file keeps it out of the cache */
        headers_add(paths, memory_format("%s/" LINKER_MAP, dir->folder.path));
    for (const char *at = map; at && (at = strstr(at, lead));) {
        at += strlen(lead);
        MEMORY_AUTO char *path = memory_copy(at, strcspn(at, "\n"));
        const char *extension = strrchr(path, '.');
        if (extension && (strcmp(extension, ".a") == 0 || strcmp(extension, ".o") == 0) &&
            !strstr(path, files_name(dir->folder.path)))
            headers_add(paths, memory_format("%s", path));
    }
}

static status read_library(const compile_request *request, const build_dir *dir, compile_result *result)
{
    static const char probe[] = "_Z25gpulua_function_signatureILi";
    elf_symbols file;
    elf_symbol symbol;
    TRY(build_dir_read(dir, "gpulua_unit.so", &result->image, &result->size));
    elf_symbols_open(result->image, result->size, &file);
    for (size_t i = 0; !result->signatures.count && elf_symbols_at(&file, i, &symbol); i++)
        if (strncmp(symbol.name, probe, strlen(probe)) == 0)
            memory_strings_add(&result->signatures, memory_format("%s", symbol.name));
    if (!result->signatures.count)
        return FAIL("the options given for %s hide its function's signature", request->file);
    read_linked_files(dir, &result->headers);
    return headers_read_rule(dir, &result->headers);
}

static bool is_for_linker(const char *option)
{
    return strncmp(option, LIBRARY_OPTION, strlen(LIBRARY_OPTION)) == 0 || strncmp(option, "-L", 2) == 0;
}

const char *library_linked_file(const char *option)
{
    bool is_library = strncmp(option, LIBRARY_OPTION, strlen(LIBRARY_OPTION)) == 0;
    return is_library && strchr(option, '/') ? option + strlen(LIBRARY_OPTION) : NULL;
}

/* Links a library by its path, and lets the loader find it there too. */
static void add_library_file(memory_strings *words, const char *path)
{
    MEMORY_AUTO char *copy = memory_format("%s", path);
    memory_strings_add_copies(words, (const char *[]){path, "-rpath", dirname(copy), NULL});
}

static memory_strings linker_words(const compile_request *request, const char *folder)
{
    memory_strings words = {0};
    memory_strings_add_copies(&words, (const char *[]){"-Bsymbolic", "--gc-sections", "-zdefs", "--wrap=exit", NULL});
    if (!strchr(folder, '%')) /* which the linker would replace */
        memory_strings_add(&words, memory_format("-Map=%s/" LINKER_MAP, folder));
    for (const char *const *option = request->options; *option; option++) {
        if (!is_for_linker(*option))
            continue;
        if ((*option)[1] == 'L')
            memory_strings_add_copies(&words, (const char *[]){*option, "-rpath", *option + strlen("-L"), NULL});
        else if (library_linked_file(*option))
            add_library_file(&words, library_linked_file(*option));
        else
            memory_strings_add(&words, memory_format("-l%s", *option + strlen(LIBRARY_OPTION)));
    }
    return words;
}

/* Links the shared runtime, which all host functions then share, so that each loads in a moment. gcc, not the linker,
   reads this file, and takes only its first word to be the linker's. */
static char *nvcc_linker_options(const compile_request *request, const char *folder, const char *runtime)
{
    MEMORY_AUTO_STRINGS memory_strings words = linker_words(request, folder);
#define X(name, ...) "--wrap=" #name,
    memory_strings_add_copies(
        &words, (const char *[]) {
            HOST_FUNCTION_WATCHED(X)
            "--wrap=cudaDeviceReset", NULL
        });
#undef X
    add_library_file(&words, runtime);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < words.count; i++) {
        fputs(i ? "-Xlinker " : "", out);
        response_file_put(out, words.items[i], "");
    }
    fclose(out);
    return text;
}

static char *nvcc_compiler_options(const compile_request *request, const char *folder)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const char *const *option = compiler_options; *option; option++)
        response_file_put(out, *option, "");
    response_file_put(out, "-O1", ""); /* nvcc would not optimise host code, and -O2 adds a tenth to a build of CUB */
    response_file_put(out, "-I", folder);
    response_file_put(out, "-iquote", request->options[0] + strlen("-I"));
    for (const char *const *option = request->options + 1; *option; option++)
        if (nvcc_is_for_preprocessor(*option) && !probes_source_has(*option))
            response_file_put(out, *option, "");
    fclose(out);
    return text;
}

static bool is_relocatable(const compile_request *request)
{
    for (const char *const *option = request->options; *option; option++)
        if (!nvcc_is_for_preprocessor(*option) &&
            (strstr(*option, "-rdc") || strstr(*option, "-relocatable-device-code")))
            return true;
    return false;
}

static status run_nvcc(const compile_request *request, const char *source, const build_dir *dir, const char *prelude)
{
    const char *folder = dir->folder.path;
    MEMORY_AUTO char *program = NULL, *runtime = toolkit_find_library("libcudart.so." GPULUA_CUDA_MAJOR);
    TRY(toolkit_find_program("nvcc", &program));
    if (!runtime)
        return FAIL_AS(STATUS_UNAVAILABLE, "cannot find the CUDA runtime, libcudart; set CUDA_HOME");
    TRY(write_header(dir, prelude));
    TRY(build_dir_write(dir, "gpulua_unit.cu", memory_format("%s", source)));
    TRY(build_dir_write(dir, "gpulua_options", nvcc_compiler_options(request, folder)));
    TRY(build_dir_write(dir, "gpulua_link", nvcc_linker_options(request, folder, runtime)));
    MEMORY_AUTO_STRINGS memory_strings command = {0}, others = {0};
    memory_strings_add_copies(&command, (const char *[]){program, "-shared", "-MD", "-MT", "unit", NULL});
    /* -arch=sm_90a would also compile for compute_90, which takes as long again and lacks some instructions. */
    memory_strings_add(&command, memory_format("-gencode=arch=compute_%s,code=%s",
                                               request->arch + strcspn(request->arch, "0123456789"), request->arch));
    memory_strings_add(&command, memory_format("--dependency-output=%s/" HEADERS_RULE, folder));
    memory_strings_add(&command, response_file_option("compiler", folder, "gpulua_options"));
    memory_strings_add(&command, memory_format("--linker-options=\"@%s/gpulua_link\"", folder));
    /* With no runtime nvcc skips the device link. Otherwise the shared runtime comes first, and leaves this one unused.
     */
    memory_strings_add(&command, memory_format("-cudart=%s", is_relocatable(request) ? "static" : "none"));
    for (const char *const *option = request->options; *option; option++)
        if (!is_for_linker(*option))
            memory_strings_add(&others, memory_format("%s", *option));
    nvcc_options_add(&command, &(compile_request){.options = (const char *const *)others.items});
    memory_strings_add(&command, memory_format("--output-file=%s/gpulua_unit.so", folder));
    memory_strings_add(&command, memory_format("%s/gpulua_unit.cu", folder));
    status outcome = build_dir_run(dir, &command);
    if (outcome == STATUS_UNAVAILABLE)
        return FAIL_AS(outcome, "cannot run nvcc: %s", status_message());
    return outcome == STATUS_FAILED ? FAIL("%s does not compile with nvcc", request->file) : outcome;
}

static status run_cxx(const compile_request *request, const char *source, const build_dir *dir, const char *prelude)
{
    const char *folder = dir->folder.path;
    TRY(write_header(dir, prelude));
    TRY(cxx_write_sources(source, dir));
    MEMORY_AUTO_STRINGS memory_strings command = {0}, linker = linker_words(request, folder);
    memory_strings_add_copies(&command,
                              (const char *[]){cxx_program(), "-shared", "-O2", "-pipe", "-pthread", "-std=c++17",
                                               "-fdiagnostics-color=never", "-fmax-errors=10", "-I", folder, "-iquote",
                                               request->options[0] + strlen("-I"), NULL});
    memory_strings_add_copies(&command, compiler_options);
    memory_strings_add_copies(&command, (const char *[]){"-MD", "-MT", "unit", "-MF", NULL});
    memory_strings_add(&command, memory_format("%s/" HEADERS_RULE, folder));
    memory_strings_add(&command, memory_format("-o%s/gpulua_unit.so", folder));
    memory_strings_add(&command, memory_format("%s/gpulua_unit.cpp", folder));
    for (const char *const *option = request->options + 1; *option; option++)
        if (!probes_source_has(*option) && !is_for_linker(*option))
            cxx_add_option(&command, *option);
    for (size_t i = 0; i < linker.count; i++)
        memory_strings_add_copies(&command, (const char *[]){"-Xlinker", linker.items[i], NULL});
    return cxx_execute(&command, dir, request->file);
}

/* `prelude` is the text that precedes the source. */
static status build(const compile_request *request, const char *source, const char *prelude, compile_result *result)
{
    build_dir dir;
    TRY(build_dir_open(&dir));
    status outcome = (request->arch ? run_nvcc : run_cxx)(request, source, &dir, prelude);
    if (outcome == STATUS_OK)
        outcome = read_library(request, &dir, result);
    free(result->log);
    result->log = build_dir_close(&dir);
    result->ptx = result->ptx ? result->ptx : memory_copy("", 0);
    return outcome;
}

/* Returns the prelude, with a constant for each of the request's macros that `log` calls undefined. nvcc expands no
   macro in #pragma unroll, but takes a constant there. */
static char *gpu_prelude(const compile_request *request, const char *log)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "#include \"%s/kernels/runtime/nanoseconds.h\"\n", files_root());
    for (const char *const *option = request->options; log && *option; option++) {
        if (strncmp(*option, "-D", 2) != 0 || !strchr(*option, '='))
            continue;
        const char *definition = *option + strlen("-D");
        MEMORY_AUTO char *error =
            memory_format("identifier \"%.*s\" is undefined", (int)strcspn(definition, "="), definition);
        if (strstr(log, error))
            fprintf(out, "constexpr auto %s;\n", definition);
    }
    fclose(out);
    return text;
}

/* Builds again if the errors call for such constants, or for relocatable code, as a kernel that launches another does.
 */
static status build_for_gpu(const compile_request *request, const char *source, compile_result *result)
{
    MEMORY_AUTO char *prelude = gpu_prelude(request, NULL);
    status outcome = build(request, source, prelude, result);
    MEMORY_AUTO char *with_constants = gpu_prelude(request, outcome == STATUS_FAILED ? result->log : NULL);
    if (strcmp(with_constants, prelude) != 0)
        outcome = build(request, source, with_constants, result);
    if (outcome != STATUS_FAILED || is_relocatable(request) || !nvlink_is_needed(result->log))
        return outcome;
    MEMORY_AUTO_STRINGS memory_strings options = {0};
    memory_strings_add_copies(&options, request->options);
    memory_strings_add(&options, memory_format("-rdc=true"));
    compile_request relocatable = *request;
    relocatable.options = (const char *const *)options.items;
    return build(&relocatable, source, with_constants, result);
}

static bool mentions(const char *source, const compile_result *result, const char *word)
{
    return strstr(source, word) || (result->log && strstr(result->log, word));
}

/* Compiles plain C++ as it is. A file that has device code beside it needs the kernels' prelude, whose names a plain
   file may have taken for its own. */
static status build_for_host(const compile_request *request, const char *source, compile_result *result)
{
    status outcome = build(request, source, "#define __host__\n#define __device__", result);
    if (outcome != STATUS_FAILED || !(mentions(source, result, "__global__") || mentions(source, result, "__device__")))
        return outcome;
    MEMORY_AUTO char *prelude = memory_format("#include \"%s/kernels/runtime/host_prelude.h\"", files_root());
    outcome = build(request, source, prelude, result);
    return outcome == STATUS_FAILED && strstr(request->source, "<<<")
               ? FAIL("%s does not compile on the host: a <<<>>> launch needs a CUDA device", request->file)
               : outcome;
}

static status identify_nvcc(char **identity)
{
    return compile_with_nvcc.identify(identity);
}

static status identify_cxx(char **identity)
{
    return compile_with_cxx.identify(identity);
}

const compile_tool library_with_nvcc = {identify_nvcc, build_for_gpu},
                   library_with_cxx = {identify_cxx, build_for_host};
