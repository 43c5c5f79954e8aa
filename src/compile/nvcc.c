/* Compiles the device half of an ordinary .cu file with the toolkit's nvcc. Its host code is read, and not built. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/toolkit.h"
#include "compile/compile.h"
#include "compile/headers.h"
#include "compile/kernel_names.h"
#include "compile/scratch_dir.h"

/* nvcc drives programs that may be updated without it: the host's preprocessor, cicc and ptxas. */
static status identify(char **identity)
{
    static const char *const variables[] = {
        "NVCC_CCBIN",      "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",       "INCLUDES",
        "SYSTEM_INCLUDES", "PTXAS_FLAGS",        SCRATCH_DIR_GCC_VARIABLES, NULL};
    char *nvcc;
    TRY(toolkit_find_program("nvcc", &nvcc));
    int length = (int)(files_name(nvcc) - nvcc);
    char *gcc = files_find_program("gcc"), *cicc = memory_format("%.*s../nvvm/bin/cicc", length, nvcc);
    char *ptxas = memory_format("%.*sptxas", length, nvcc);
    *identity = scratch_dir_identify((const char *[]){nvcc, cicc, ptxas, gcc, NULL}, variables);
    free(ptxas);
    free(cicc);
    free(gcc);
    free(nvcc);
    return STATUS_OK;
}

/* Each entry's initialiser instantiates a kernel, and leaves its symbol and its signature's side by side in the PTX. */
static char *with_entries(const compile_request *request, const char *source)
{
    char *text;
    size_t size, i = 0;
    FILE *out = open_memstream(&text, &size);
    for (const char *const *name = compile_probe_headers(request, source); *name; name++)
        fprintf(out, "#include <gpulua_%s>\n", *name);
    fputs(source, out);
    for (; request->kernels[i]; i++)
        fprintf(out, "__device__ auto gpulua_entry_%zu = gpulua_pair(&gpulua_signature<%zu, gpulua_probe_%zu>, &%s);\n",
                i, i, i, request->kernels[i]);
    if (request->variable)
        fprintf(out, "__device__ char *gpulua_entry_%zu = &gpulua_signature<%zu, gpulua_probe_%zu>;\n", i, i, i);
    fclose(out);
    return text;
}

static bool is_for_preprocessor(const char *option)
{
    return option[0] == '-' && option[1] && strchr("IDU", option[1]);
}

static void put_word(FILE *out, const char *word)
{
    for (; *word; word++)
        fprintf(out, "\\%c", *word);
    fputc('\n', out);
}

/* nvcc would split a folder's name at its commas and pass it through a shell. A response file for the preprocessor gets
   past both. As with nvcc alone, <NAME> is not sought beside the source, where a program may have that name. */
static char *preprocessor_options(const compile_request *request, const char *folder)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    put_word(out, "-I");
    put_word(out, folder);
    put_word(out, "-iquote");
    put_word(out, request->options[0] + strlen("-I"));
    for (const char *const *option = request->options + 1; *option; option++)
        if (is_for_preprocessor(*option) && !compile_option_in_source(*option))
            put_word(out, *option);
    fclose(out);
    return text;
}

static char *response_option(const char *folder)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("--compiler-options=\\\"@", out);
    for (; *folder; folder++)
        fprintf(out, *folder == ',' ? "\\%c" : "%c", *folder);
    fputs("/gpulua_options\\\"", out);
    fclose(out);
    return text;
}

static status copy_header(const char *name, const char *folder)
{
    char *path = memory_format("%s/kernels/runtime/%s", files_root(), name), *header;
    char *copy = memory_format("gpulua_%s", name);
    size_t size;
    status outcome = files_read(path, &header, &size);
    if (outcome == STATUS_OK)
        outcome = scratch_dir_write(folder, copy, header);
    free(copy);
    free(path);
    return outcome;
}

static status write_inputs(const compile_request *request, const char *source, const char *folder)
{
    for (const char *const *name = compile_probe_headers(request, source); *name; name++)
        TRY(copy_header(*name, folder));
    TRY(scratch_dir_write(folder, "gpulua_unit.cu", with_entries(request, source)));
    return scratch_dir_write(folder, "gpulua_options", preprocessor_options(request, folder));
}

static bool stops_at_ptx(const compile_request *request)
{
    return strncmp(request->arch, "compute_", 8) == 0 || request->kernels == compile_all_kernels;
}

static status execute(const compile_request *request, const char *folder)
{
    char *program;
    memory_strings command = {0};
    TRY(toolkit_find_program("nvcc", &program));
    memory_strings_add(&command, program);
    scratch_dir_add_words(&command, (const char *[]){stops_at_ptx(request) ? "-ptx" : "-cubin", "-arch", request->arch,
                                                     "--keep", "--keep-dir", folder, NULL});
    memory_strings_add(&command, response_option(folder));
    if (request->kernels == compile_all_kernels) /* unoptimised PTX is enough */
        memory_strings_add(&command, memory_format("-Ofc=max"));
    for (const char *const *option = request->options; *option; option++)
        if (!is_for_preprocessor(*option))
            memory_strings_add(&command, memory_format("%s", *option));
    memory_strings_add(
        &command, memory_format("--output-file=%s/gpulua_unit.%s", folder, stops_at_ptx(request) ? "ptx" : "cubin"));
    memory_strings_add(&command, memory_format("%s/gpulua_unit.cu", folder));
    status outcome = scratch_dir_run(folder, &command);
    if (outcome == STATUS_UNAVAILABLE)
        return FAIL_AS(outcome, "cannot run nvcc: %s", status_message());
    return outcome == STATUS_FAILED ? FAIL("%s does not compile with nvcc", request->file) : outcome;
}

/* An entry reads: gpulua_entry_0[2] = {generic(SIGNATURE), KERNEL}; */
static status read_entries(const compile_request *request, compile_result *result)
{
    size_t kernels = 0;
    while (request->kernels[kernels])
        kernels++;
    for (size_t i = 0; i < kernels + (request->variable != NULL); i++) {
        char *label = memory_format(i < kernels ? " gpulua_entry_%zu[" : " gpulua_entry_%zu =", i);
        char *probe = NULL, *symbol = NULL;
        const char *entry = strstr(result->ptx, label);
        int found = entry ? sscanf(entry, "%*[^(](%m[^)]), %m[^}]", &probe, &symbol) : 0;
        free(label);
        if (probe)
            memory_strings_add(&result->signatures, probe);
        if (symbol)
            memory_strings_add(&result->symbols, symbol);
        if (found != 1 + (i < kernels))
            return FAIL("the options given for %s hide its kernels' signatures", request->file);
    }
    return STATUS_OK;
}

/* The preprocessor marks the start of each with: # 1 "PATH" 1. nvcc's own list of them cuts a path at a quote. */
static status read_headers(const char *folder, compile_result *result)
{
    static const char mark[] = "\n# 1 \"";
    char *text;
    size_t size;
    TRY(scratch_dir_read(folder, "gpulua_unit.cpp1.ii", &text, &size));
    for (char *at = text; (at = strstr(at, mark));) {
        char *path = at += strlen(mark), *to = path;
        for (; *at && *at != '"'; at++)
            *to++ = *(at += at[0] == '\\' && at[1]);
        if (strncmp(at, "\" 1", 3) == 0 && strncmp(path, folder, strlen(folder)) != 0) {
            *to = '\0';
            at++;
            headers_add(&result->headers, memory_format("%s", path));
        }
    }
    free(text);
    return STATUS_OK;
}

static status build(const compile_request *request, const char *source, const char *folder, compile_result *result)
{
    size_t size;
    TRY(write_inputs(request, source, folder));
    TRY(execute(request, folder));
    TRY(scratch_dir_read(folder, "gpulua_unit.ptx", &result->ptx, &size));
    kernel_names_add_ptx(&result->defined, result->ptx);
    TRY(scratch_dir_read(folder, stops_at_ptx(request) ? "gpulua_unit.ptx" : "gpulua_unit.cubin", &result->image,
                         &result->size));
    TRY(read_entries(request, result));
    return read_headers(folder, result);
}

static status run(const compile_request *request, const char *source, compile_result *result)
{
    char *folder;
    TRY(scratch_dir_open(&folder));
    status outcome = build(request, source, folder, result);
    result->log = scratch_dir_close(folder);
    return outcome;
}

const compile_tool compile_with_nvcc = {identify, run};
