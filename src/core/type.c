#include "core/type.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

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
    {.kind = TYPE_SCALAR, .code = SCALAR_##id, .name = (text), .size = (bytes), .alignment = (bytes)},
#define POINTER(id, text, bytes) \
    {.kind = TYPE_POINTER, .code = SCALAR_##id, .name = text "*", .size = 8, .alignment = 8},

static type named[] = {SCALARS(SCALAR) SCALARS(POINTER){
    .kind = TYPE_POINTER, .code = SIGNATURE_OPAQUE, .name = "void*", .size = 8, .alignment = 8}};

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
    return FAIL("unknown type '%s': the types are i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, "
                "f32, f64, pointers such as f32* and void*, and structs",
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

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static status add_field(type *self, type_field field)
{
    for (size_t i = 0; i < self->field_count; i++)
        if (strcmp(self->fields[i].name, field.name) == 0)
            return FAIL("the field '%s' appears twice", field.name);
    if (field.type->depth >= TYPE_MOST_DEPTH)
        return FAIL("structs nest at most %d deep", TYPE_MOST_DEPTH);
    field.offset = round_up(self->size, field.type->alignment);
    self->size = field.offset + field.type->size * (field.length ? field.length : 1);
    if (field.length > TYPE_MOST_BYTES || self->size > TYPE_MOST_BYTES)
        return FAIL("a struct has at most %d bytes, and the field '%s' ends beyond that", TYPE_MOST_BYTES, field.name);
    self->alignment = field.type->alignment > self->alignment ? field.type->alignment : self->alignment;
    self->depth = field.type->depth >= self->depth ? field.type->depth + 1 : self->depth;
    field.name = memory_format("%s", field.name);
    type_ref(field.type);
    self->fields[self->field_count++] = field;
    return STATUS_OK;
}

static char *spell(const type *self)
{
    enum { SHOWN = 8 };
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < self->field_count && i < SHOWN; i++) {
        const type_field *field = &self->fields[i];
        fprintf(out, "%s%s: %s", i ? ", " : "struct { ", field->name,
                field->type->kind == TYPE_STRUCT ? "struct" : field->type->name);
        if (field->length)
            fprintf(out, "[%zu]", field->length);
    }
    fputs(self->field_count > SHOWN ? ", ... }" : " }", out);
    fclose(out);
    return text;
}

status type_new_struct(const type_field *fields, size_t count, type **made)
{
    type *self = object_new(sizeof *self, &type_class, NULL);
    self->kind = TYPE_STRUCT;
    self->code = SIGNATURE_OPAQUE;
    self->alignment = 1;
    self->fields = memory_new(count, sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        status outcome = add_field(self, fields[i]);
        if (outcome != STATUS_OK) {
            object_drop(&self->base);
            return outcome;
        }
    }
    self->size = round_up(self->size, self->alignment);
    self->name = spell(self);
    *made = self;
    return STATUS_OK;
}

bool type_same(const type *a, const type *b)
{
    if (a == b || a->kind != TYPE_STRUCT || a->field_count != b->field_count)
        return a == b;
    for (size_t i = 0; i < a->field_count; i++) {
        const type_field *x = &a->fields[i], *y = &b->fields[i];
        if (strcmp(x->name, y->name) != 0 || x->length != y->length || !type_same(x->type, y->type))
            return false;
    }
    return true;
}

status type_visit(const type *self, size_t offset, type_visitor *visit, void *data)
{
    if (self->kind != TYPE_STRUCT)
        return visit(self, offset, 1, data);
    for (const type_field *field = self->fields; field < self->fields + self->field_count; field++) {
        size_t length = field->length ? field->length : 1;
        if (field->type->kind != TYPE_STRUCT)
            TRY(visit(field->type, offset + field->offset, length, data));
        for (size_t i = 0; field->type->kind == TYPE_STRUCT && i < length; i++)
            TRY(type_visit(field->type, offset + field->offset + i * field->type->size, visit, data));
    }
    return STATUS_OK;
}
