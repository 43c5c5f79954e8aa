/* Compiles for the host device with the system's C++ compiler: to an object, whose symbols give the signatures and the
   `extern __shared__` arrays, then to a shared library. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "compile/compile.h"

/* Where the toolkit's headers are on the system path they would compile, and then misbehave. */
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

/* NVRTC's options that mean nothing on a CPU, without their dashes. */
static const char *const gpu_options[] = {
    "Xptxas",
    "arch",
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
    "restrict",
    "use_fast_math",
};

static const char *compiler(void)
{
    const char *chosen = getenv("GPULUA_CXX");
    return chosen && *chosen ? chosen : "g++";
}

static status identify(char **identity)
{
    const char *path = getenv("PATH"), *includes = getenv("CPATH");
    char *folders = memory_format("%s", path ? path : ""), *rest = folders;
    struct stat about = {0};
    bool found = strchr(compiler(), '/') && stat(compiler(), &about) == 0;
    while (!found && rest) {
        char *candidate = memory_format("%s/%s", strsep(&rest, ":"), compiler());
        found = stat(candidate, &about) == 0;
        free(candidate);
    }
    free(folders);
    *identity = memory_format("%s %lld %lld %s", compiler(), (long long)about.st_size, (long long)about.st_mtime,
                              includes ? includes : "");
    return STATUS_OK;
}

static void add_words(memory_strings *command, const char *const *words)
{
    for (; *words; words++)
        memory_strings_add(command, memory_format("%s", *words));
}

static void add_option(memory_strings *command, const char *option)
{
    const char *name = option + strspn(option, "-");
    size_t length = strcspn(name, "= ");
    for (size_t i = 0; i < COUNT_OF(gpu_options); i++)
        if (strlen(gpu_options[i]) == length && strncmp(name, gpu_options[i], length) == 0)
            return;
    memory_strings_add(command, memory_format("%s", option));
}

/* Runs and frees the command, adding what it prints to the folder's log. */
static status execute(memory_strings *command, const char *folder, const char *file)
{
    char *log = memory_format("%s/log", folder);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    pid_t child;
    int error = posix_spawnp(&child, compiler(), &actions, NULL, command->items, environ), ending = 1;
    posix_spawn_file_actions_destroy(&actions);
    memory_strings_free(command);
    free(log);
    if (error)
        return FAIL_AS(STATUS_UNAVAILABLE,
                       "cannot run %s, which builds the host device's kernels: %s; install it or set GPULUA_CXX",
                       compiler(), strerror(error));
    while (waitpid(child, &ending, 0) < 0 && errno == EINTR)
        if (interrupt_signal())
            kill(child, SIGTERM);
    TRY(interrupt_check());
    return ending == 0 ? STATUS_OK : FAIL("%s does not compile", file);
}

static status write_text(const char *folder, const char *name, char *owned)
{
    char *path = memory_format("%s/%s", folder, name);
    status outcome = files_write(path, owned, strlen(owned));
    free(path);
    free(owned);
    return outcome;
}

static status read_file(const char *folder, const char *name, char **bytes, size_t *size)
{
    char *path = memory_format("%s/%s", folder, name);
    status outcome = files_read(path, bytes, size);
    free(path);
    return outcome;
}

static status write_sources(const compile_request *request, const char *source, const char *folder,
                            compile_result *result)
{
    char *text, *nested = memory_format("%s/cub", folder);
    files_make_folders(nested, 0700);
    free(nested);
    for (size_t i = 0; i < COUNT_OF(cuda_headers); i++)
        TRY(write_text(folder, cuda_headers[i], memory_format("#error \"%s needs a CUDA device\"\n", cuda_headers[i])));
    size_t size, i = 0;
    FILE *out = open_memstream(&text, &size);
    fputs(source, out);
    for (; request->kernels[i]; i++) {
        memory_strings_add(&result->symbols, memory_format("gpulua_entry_%zu", i));
        fprintf(out,
                "extern \"C\" void gpulua_entry_%zu(host_abi_block *gpulua_block) { gpulua_run(&%s, gpulua_block); }\n",
                i, request->kernels[i]);
    }
    for (size_t probe = 0; probe < i + (request->variable != NULL); probe++)
        fprintf(out, "char *gpulua_keep_%zu = &gpulua_signature<%zu, gpulua_probe_%zu>;\n", probe, probe, probe);
    fclose(out);
    return write_text(folder, "kernel.cpp", text);
}

static status compile_object(const compile_request *request, const char *folder)
{
    memory_strings command = {0};
    /* Without -fno-gnu-unique, two builds of one template would share their __shared__ arrays. Kernels pun types
     * freely. */
    add_words(&command, (const char *[]){compiler(), "-c", "-pipe", "-std=c++17", "-O2", "-fPIC", "-fno-gnu-unique",
                                         "-fno-extern-tls-init", "-fno-semantic-interposition", "-fno-strict-aliasing",
                                         "-fno-math-errno", "-fdata-sections", "-ftls-model=local-dynamic",
                                         "-fdiagnostics-color=never", "-fmax-errors=10", NULL});
    memory_strings_add(&command, memory_format("-include%s/kernels/runtime/host_prelude.h", files_root()));
    memory_strings_add(&command, memory_format("-include%s/kernels/runtime/signature.h", files_root()));
    memory_strings_add(&command, memory_format("-I%s", folder));
    for (const char *const *option = request->options; *option; option++)
        if (!compile_option_in_source(*option))
            add_option(&command, *option);
    memory_strings_add(&command, memory_format("-o%s/kernel.o", folder));
    memory_strings_add(&command, memory_format("%s/kernel.cpp", folder));
    return execute(&command, folder, request->file);
}

static void read_symbols(const char *object, memory_strings *link, memory_strings *signatures)
{
    static const char probe[] = "_Z16gpulua_signatureILi";
    const Elf64_Ehdr *file = (const void *)object;
    const Elf64_Shdr *sections = (const void *)(object + file->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + file->e_shnum; section++) {
        const Elf64_Sym *symbols = (const void *)(object + section->sh_offset);
        for (size_t i = 0; section->sh_type == SHT_SYMTAB && i < section->sh_size / sizeof *symbols; i++) {
            const char *name = object + sections[section->sh_link].sh_offset + symbols[i].st_name;
            if (ELF64_ST_TYPE(symbols[i].st_info) == STT_TLS && symbols[i].st_shndx == SHN_UNDEF)
                memory_strings_add(link, memory_format("-Wl,--defsym=%s=gpulua_dynamic_shared", name));
            if (strncmp(name, probe, strlen(probe)) == 0) {
                size_t index = strtoul(name + strlen(probe), NULL, 10);
                while (signatures->count <= index)
                    memory_strings_add(signatures, memory_copy("", 0));
                free(signatures->items[index]);
                signatures->items[index] = memory_format("%s", name);
            }
        }
    }
}

static status link_library(const compile_request *request, const char *folder, compile_result *result)
{
    char *object;
    size_t size;
    TRY(read_file(folder, "kernel.o", &object, &size));
    memory_strings command = {0};
    add_words(&command, (const char *[]){compiler(), "-shared", "-Wl,-Bsymbolic,--gc-sections,-z,defs", NULL});
    if (size >= sizeof(Elf64_Ehdr) && memcmp(object, ELFMAG, SELFMAG) == 0)
        read_symbols(object, &command, &result->signatures);
    free(object);
    memory_strings_add(&command, memory_format("-o%s/kernel.so", folder));
    memory_strings_add(&command, memory_format("%s/kernel.o", folder));
    TRY(execute(&command, folder, request->file));
    if (result->signatures.count != result->symbols.count + (request->variable != NULL))
        return FAIL("the options given for %s hide its kernels' signatures", request->file);
    return read_file(folder, "kernel.so", &result->image, &result->size);
}

/* The prelude cannot catch every spelling of these. */
static status blame_cuda(const compile_request *request, const char *log)
{
    static const char *const headers[] = {"error: cuda", "error: cub/", "error: thrust/", "error: cooperative_groups",
                                          "/cuda/",      "/cub/",       "/thrust/",       "/cooperative_groups/",
                                          "/crt/"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (strstr(log, headers[i]) && (strstr(log, "In file included") || strstr(log, "No such file")))
            return FAIL("%s does not compile on the host: CUDA's own headers need a CUDA device", request->file);
    if (strstr(log, "Assembler messages") || strstr(log, "'asm'") || strstr(log, "‘asm’"))
        return FAIL("%s does not compile on the host: inline PTX needs a CUDA device", request->file);
    return STATUS_FAILED;
}

static status build(const compile_request *request, const char *source, const char *folder, compile_result *result)
{
    TRY(write_sources(request, source, folder, result));
    TRY(compile_object(request, folder));
    return link_library(request, folder, result);
}

static status run(const compile_request *request, const char *source, compile_result *result)
{
    char *folder = memory_format("%s/gpulua-XXXXXX", files_temporary());
    if (!mkdtemp(folder)) {
        free(folder);
        return FAIL("cannot make a folder in %s: %s; set TMPDIR", files_temporary(), strerror(errno));
    }
    status outcome = write_text(folder, "log", memory_copy("", 0));
    if (outcome == STATUS_OK) {
        outcome = build(request, source, folder, result);
        size_t size;
        if (read_file(folder, "log", &result->log, &size) != STATUS_OK)
            outcome = STATUS_FAILED;
        else if (outcome == STATUS_FAILED)
            outcome = blame_cuda(request, result->log);
    }
    result->ptx = memory_copy("", 0);
    files_remove_tree(folder);
    free(folder);
    return outcome;
}

const compile_tool compile_with_cxx = {identify, run};
