// Two bytes of a file can be a message of 200 in memory, so protobuf-c allocates from a budget.
#pragma once

#include <protobuf-c/protobuf-c.h>

// A parse that fails with `spent` over `most` met the limit.
typedef struct {
    size_t spent, most;
} Budget;

ProtobufCAllocator budget_allocator(Budget *budget);
