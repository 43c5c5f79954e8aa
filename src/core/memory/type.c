#include "core/memory/type.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "core/memory/vector.h"

#define SCALARS(X) \
    X(I8, "i8", 1) \
    X(I16, "i16", 2) \
    X(I32, "i32", 4) \
    X(I64, "i64", 8) \
    X(U8, "u8", 1) \
    X(U16, "u16", 2) \
    X(U32, "u32", 4) \
    X(U64, "u64", 8) \
    X(F16, "f16", 2) \
    X(BF16, "bf16", 2) \
    X(F32, "f32", 4) \
    X(F64, "f64", 8) \
    X(E4M3, "f8e4m3", 1) \
    X(E5M2, "f8e5m2", 1)
#define SCALAR(id, text, bytes) \
    {.kind = TYPE_SCALAR, \
     .code = SCALAR_##id, \
     .name = (text), \
     .size = (bytes), \
     .alignment = (bytes), \
     .serial = 2 + SCALAR_##id},
#define POINTER(id, text, bytes) \
    {.kind = TYPE_POINTER, \
     .code = SCALAR_##id, \
     .name = text "*", \
     .size = 8, \
     .alignment = 8, \
     .serial = 2 + SCALAR_COUNT + SCALAR_##id},

static type named[] = {SCALARS(SCALAR) SCALARS(POINTER){
    .kind = TYPE_POINTER, .code = SIGNATURE_OPAQUE, .name = "void*", .size = 8, .alignment = 8, .serial = 1}};
static atomic_ullong last_serial = COUNT_OF(named);

static void dispose(object *base)
{
    type *self = (type *)base;
    for (size_t i = 0; i < self->field_count; i++) {
        free((char *)self->fields[i].name);
        type_unref(self->fields[i].type);
    }
    free(self->fields);
    free((char *)self->name);
}

const object_class type_class = {.name = "struct type", .dispose = dispose};

status type_find(const char *name, type **found)
{
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (strcmp(name, named[i].name) == 0) {
            *found = &named[i];
            return STATUS_OK;
        }
    }
    *found = vector_find(name);
    if (*found)
        return STATUS_OK;
    return FAIL("unknown type '%s': the types are i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, "
                "f32, f64, pointers such as f32* and void*, vectors such as float4, and structs",
                name);
}

type *type_of_scalar(scalar code)
{
    return &named[code];
}

void type_ref(type *self)
{
    if (self->kind == TYPE_STRUCT)
        object_ref(&self->base);
}

void type_unref(type *self)
{
    if (self->kind == TYPE_STRUCT)
        object_unref(&self->base);
}

/* Sets the offset of a field that follows `end`, or checks the one that it has. */
static status place(type_field *field, size_t end, size_t alignment)
{
    if (field->alignment && field->alignment < field->type->alignment)
        return FAIL("the field '%s' has alignas = %zu, but its type needs %zu", field->name, field->alignment,
                    field->type->alignment);
    if (!field->placed)
        field->offset = roundup(end, alignment);
    if (field->offset < end)
        return FAIL("the field '%s' has offset = %zu, but the one before it ends at %zu", field->name, field->offset,
                    end);
    if (field->offset % alignment)
        return FAIL("the field '%s' has offset = %zu, which is not aligned to %zu", field->name, field->offset,
                    alignment);
    return STATUS_OK;
}

static status add_field(type *self, type_field field)
{
    for (size_t i = 0; i < self->field_count; i++)
        if (strcmp(self->fields[i].name, field.name) == 0)
            return FAIL("the field '%s' appears twice", field.name);
    if (field.type->depth >= TYPE_MAX_DEPTH)
        return FAIL("structs nest at most %d deep", TYPE_MAX_DEPTH);
    size_t alignment = MAX(field.alignment, field.type->alignment);
    TRY(place(&field, self->size, alignment));
    self->size = field.offset + field.type->size * MAX(field.length, 1);
    if (field.length > TYPE_MAX_BYTES || self->size > TYPE_MAX_BYTES)
        return FAIL("a struct has at most %d bytes, and the field '%s' ends beyond that", TYPE_MAX_BYTES, field.name);
    self->alignment = MAX(self->alignment, alignment);
    self->depth = MAX(self->depth, field.type->depth + 1);
    field.name = memory_format("%s", field.name);
    type_ref(field.type);
    self->fields[self->field_count++] = field;
    return STATUS_OK;
}

static void put_field(FILE *out, const type_field *field)
{
    if (field->alignment)
        fprintf(out, "alignas(%zu) ", field->alignment);
    bool is_named = field->type->kind != TYPE_STRUCT || field->type->is_vector;
    fprintf(out, "%s: %s", field->name, is_named ? field->type->name : "struct");
    if (field->length)
        fprintf(out, "[%zu]", field->length);
    if (field->placed)
        fprintf(out, " at %zu", field->offset);
}

static char *spell(const type_request *request)
{
    enum { SHOWN = 8 };
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("struct ", out);
    if (request->alignment)
        fprintf(out, "alignas(%zu) ", request->alignment);
    for (size_t i = 0; i < request->count && i < SHOWN; i++) {
        fputs(i ? ", " : "{ ", out);
        put_field(out, &request->fields[i]);
    }
    fputs(request->count > SHOWN ? ", ... }" : " }", out);
    if (request->size)
        fprintf(out, " of %zu bytes", request->size);
    fclose(out);
    return text;
}

static status lay_out(type *self, const type_request *request)
{
    for (size_t i = 0; i < request->count; i++)
        TRY(add_field(self, request->fields[i]));
    if (request->alignment && request->alignment < self->alignment)
        return FAIL("the struct has alignas = %zu, but its fields need %zu", request->alignment, self->alignment);
    if (request->alignment)
        self->alignment = request->alignment;
    if (request->size && request->size < self->size)
        return FAIL("the struct has size = %zu, but its fields end at %zu", request->size, self->size);
    if (request->size & (self->alignment - 1))
        return FAIL("the struct has size = %zu, which is not a multiple of its alignment, %zu", request->size,
                    self->alignment);
    self->size = MAX(request->size, roundup(self->size, self->alignment));
    return STATUS_OK;
}

status type_new_struct(const type_request *request, type **made)
{
    type *self = object_new(sizeof *self, &type_class, NULL);
    self->kind = TYPE_STRUCT;
    self->code = SIGNATURE_OPAQUE;
    self->alignment = 1;
    self->fields = memory_new(request->count, sizeof *self->fields);
    status outcome = lay_out(self, request);
    if (outcome != STATUS_OK) {
        object_drop(&self->base);
        return outcome;
    }
    self->is_vector = request->vector != NULL;
    self->name = self->is_vector ? memory_format("%s", request->vector) : spell(request);
    self->serial = ++last_serial;
    *made = self;
    return STATUS_OK;
}

bool type_same(const type *a, const type *b)
{
    if (a == b || a->kind != TYPE_STRUCT || a->field_count != b->field_count || a->size != b->size)
        return a == b;
    for (size_t i = 0; i < a->field_count; i++) {
        const type_field *x = &a->fields[i], *y = &b->fields[i];
        if (strcmp(x->name, y->name) != 0 || x->length != y->length || x->offset != y->offset ||
            !type_same(x->type, y->type))
            return false;
    }
    return true;
}

type_run type_run_at(const type *self, size_t offset)
{
    if (self->kind != TYPE_STRUCT)
        return (type_run){self, 0, SIZE_MAX};
    for (const type_field *field = self->fields; field < self->fields + self->field_count; field++) {
        size_t size = field->type->size, end = field->offset + size * MAX(field->length, 1);
        if (offset < field->offset)
            return (type_run){NULL, offset, field->offset};
        if (offset >= end)
            continue;
        if (field->type->kind != TYPE_STRUCT)
            return (type_run){field->type, field->offset, end};
        size_t within = (offset - field->offset) % size, base = offset - within;
        type_run inner = type_run_at(field->type, within);
        return (type_run){inner.leaf, base + inner.start, base + inner.end};
    }
    return (type_run){NULL, offset, self->size};
}

status type_visit(const type *self, size_t offset, type_visitor *visit, void *data)
{
    if (self->kind != TYPE_STRUCT)
        return visit(self, offset, 1, data);
    for (const type_field *field = self->fields; field < self->fields + self->field_count; field++) {
        size_t length = MAX(field->length, 1);
        if (field->type->kind != TYPE_STRUCT)
            TRY(visit(field->type, offset + field->offset, length, data));
        for (size_t i = 0; field->type->kind == TYPE_STRUCT && i < length; i++)
            TRY(type_visit(field->type, offset + field->offset + i * field->type->size, visit, data));
    }
    return STATUS_OK;
}
