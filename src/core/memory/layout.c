#include "core/memory/layout.h"
#include "base/memory.h"

#include <stdio.h>

enum { SHOWN_MEMBERS = 12 };

static bool is_byte(int code)
{
    return code == SCALAR_U8 || code == SCALAR_I8 || code == SIGNATURE_CHAR;
}

static bool is_integer(const type *of, size_t size)
{
    return of->kind == TYPE_SCALAR && of->code < SCALAR_F16 && of->size == size;
}

/* Whether the type is a byte, or a struct that is one array of bytes. */
static bool is_raw(const type *of)
{
    if (of->kind == TYPE_STRUCT)
        return of->field_count == 1 && of->fields->length == of->size && is_integer(of->fields->type, 1);
    return is_integer(of, 1);
}

bool layout_points_to(int code, const type *of)
{
    if (code == SIGNATURE_BOOL || code == SIGNATURE_CHAR)
        return of->kind == TYPE_SCALAR && of->size == 1;
    if (code == SCALAR_U8 && of->kind == TYPE_SCALAR && of->code > SCALAR_F64) /* that is __nv_fp8_storage_t */
        return true;
    return code == SIGNATURE_OPAQUE || (of->kind == TYPE_SCALAR && of->code == code);
}

/* Whether a member that is no struct reads a scalar or a pointer rightly. An address may be kept as an integer, and an
   enum's sign is the compiler's choice. */
static bool reads(const signature_member *member, const type *leaf)
{
    if (member->code == SIGNATURE_ENUM || (member->code == SIGNATURE_ADDRESS && leaf->kind != TYPE_POINTER))
        return is_integer(leaf, member->size);
    if (member->code == SIGNATURE_ADDRESS)
        return leaf->code == SIGNATURE_OPAQUE || layout_points_to(member->target, type_of_scalar((scalar)leaf->code));
    if (leaf->kind == TYPE_POINTER)
        return member->code == SCALAR_U64 || member->code == SCALAR_I64;
    return layout_points_to(member->code, leaf);
}

/* Checks the scalars or pointers of one member, which starts at `*at`. On a mismatch `*at` is where. Only an array of
   bytes may lie in the padding of `given`, since that is how padding is declared. */
static bool run_matches(const signature_member *member, const type *given, size_t *at)
{
    for (size_t end = *at + member->size * member->length; *at < end;) {
        type_run run = type_run_at(given, *at);
        if (run.leaf ? !reads(member, run.leaf) || (*at - run.start) % member->size
                     : !is_byte(member->code) || member->length == 1)
            return false;
        *at = run.end;
    }
    return true;
}

/* Checks a member of a struct that starts at `base`. What the compiler could not take apart matches anything. */
static bool matches(const signature_member *member, size_t base, const type *given, size_t *at)
{
    *at = base + member->offset;
    if (member->code != SIGNATURE_OPAQUE)
        return run_matches(member, given, at);
    size_t length = given->kind == TYPE_STRUCT ? member->length : 1; /* scalars are the same in every element */
    for (size_t i = 0; i < length; i++)
        for (size_t inner = 0; inner < member->member_count; inner++)
            if (!matches(&member->members[inner], base + member->offset + i * member->size, given, at))
                return false;
    return true;
}

static size_t widest_scalar(const type *of)
{
    size_t widest = of->kind == TYPE_STRUCT ? 1 : of->size;
    for (size_t i = 0; i < of->field_count; i++) {
        size_t size = widest_scalar(of->fields[i].type);
        widest = size > widest ? size : widest;
    }
    return widest;
}

static bool is_known(const signature_member *member)
{
    for (size_t i = 0; i < member->member_count; i++)
        if (!is_known(&member->members[i]))
            return false;
    return member->code != SIGNATURE_OPAQUE || member->member_count > 0;
}

/* Checks the alignment, which is the only evidence about unknown members. Unless the kernel's struct is packed, it has
   no scalar wider than its alignment, and a type with a smaller alignment would put its members elsewhere. */
static bool alignment_matches(const signature_param *param, const type *given)
{
    return param->alignment == 1 || is_known(param->element) || is_raw(given) ||
           (widest_scalar(given) <= param->alignment && given->alignment >= param->alignment);
}

static bool size_matches(const signature_param *param, const type *given)
{
    size_t size = param->element->size;
    return (given->kind == TYPE_STRUCT ? size == given->size : size % given->size == 0) &&
           alignment_matches(param, given);
}

static void put_scalar(FILE *out, int code)
{
    fputs(code < SCALAR_COUNT      ? type_of_scalar((scalar)code)->name
          : code == SIGNATURE_BOOL ? "bool"
          : code == SIGNATURE_CHAR ? "char"
          : code == SIGNATURE_ENUM ? "enum"
                                   : "void",
          out);
}

/* Writes as in "{ f32 at 0, { f32[4] at 0 } at 16 }". */
static void put_member(FILE *out, const signature_member *member)
{
    if (member->code == SIGNATURE_ADDRESS) {
        put_scalar(out, member->target);
        fputc('*', out);
    } else if (member->code != SIGNATURE_OPAQUE) {
        put_scalar(out, member->code);
    } else if (member->member_count == 0) {
        fputs("{ ... }", out);
    }
    for (size_t i = 0; i < member->member_count && i < SHOWN_MEMBERS; i++) {
        fputs(i ? ", " : "{ ", out);
        put_member(out, &member->members[i]);
        fprintf(out, " at %zu", member->members[i].offset);
    }
    fputs(member->member_count > SHOWN_MEMBERS ? ", ... }" : member->member_count ? " }" : "", out);
    if (member->length != 1)
        fprintf(out, "[%zu]", member->length);
}

static void put_type(FILE *out, const type *of)
{
    for (size_t i = 0; i < of->field_count && i < SHOWN_MEMBERS; i++) {
        fprintf(out, "%s%s: ", i ? ", " : "{ ", of->fields[i].name);
        put_type(out, of->fields[i].type);
        if (of->fields[i].length)
            fprintf(out, "[%zu]", of->fields[i].length);
        fprintf(out, " at %zu", of->fields[i].offset);
    }
    fputs(of->field_count > SHOWN_MEMBERS ? ", ... }" : of->field_count ? " }" : of->name, out);
}

/* Fails, naming both layouts. `at` is the first differing offset, or NULL if the sizes or alignments differ. */
static status refuse(const signature_param *param, const type *given, const size_t *at)
{
    MEMORY_AUTO char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "%s ", param->pointer ? "points to" : "is");
    put_member(out, param->element);
    fprintf(out, " (%zu bytes, aligned to %zu), but %s ", param->element->size, param->alignment,
            param->pointer ? "the buffer holds" : "the value is");
    put_type(out, given);
    fprintf(out, " (%zu bytes, aligned to %zu)", given->size, given->alignment);
    if (at)
        fprintf(out, "; they differ at byte %zu", *at);
    fclose(out);
    status outcome = FAIL("%s%s", text, param->pointer ? "; to pass raw memory, use a buffer of u8" : "");
    return outcome;
}

static status compare(const signature_param *param, const type *given)
{
    size_t at;
    if (param->pointer && (param->element->size == 0 || is_integer(given, 1)))
        return STATUS_OK;
    if (!size_matches(param, given))
        return refuse(param, given, NULL);
    return is_raw(given) || matches(param->element, 0, given, &at) ? STATUS_OK : refuse(param, given, &at);
}

/* Remembers the last type that passed, since a comparison takes time in proportion to the members. */
status layout_check(signature_param *param, const type *given)
{
    if (!param->element) /* a precompiled kernel has only sizes */
        return param->pointer || param->size == given->size
                   ? STATUS_OK
                   : FAIL("has %zu bytes, but %s has %zu", param->size, given->name, given->size);
    if (atomic_load_explicit(&param->accepted, memory_order_relaxed) == given->serial)
        return STATUS_OK;
    TRY(compare(param, given));
    atomic_store_explicit(&param->accepted, given->serial, memory_order_relaxed);
    return STATUS_OK;
}
