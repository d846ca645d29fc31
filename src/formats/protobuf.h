// Protocol buffers. Two bytes of a file can be a message of 200 in memory, so protobuf-c allocates from a budget.
#pragma once

#include "rnnscope/formats/array.h"

#include <protobuf-c/protobuf-c.h>

typedef struct {
    size_t spent, most;
} Budget;

// NULL if the bytes are damaged, or if the budget ran out, which budget_check then says.
void *protobuf_parse(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size, Budget *budget);
bool budget_check(Budget budget, const char *way_out, Error *error);
void protobuf_free(void *message);

// Takes a varint off the front.
bool take_varint(Slice *bytes, size_t *value);
