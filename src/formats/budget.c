#include "formats/budget.h"

#include "rnnscope/base/memory.h"

static void *budget_allocate(void *context, size_t size) {
    enum { OVERHEAD = 32 };
    Budget *budget = context;
    budget->spent += MIN(size, budget->most) + OVERHEAD;
    return budget->spent <= budget->most ? malloc(size) : NULL;
}

static void budget_free(UNUSED void *context, void *memory) {
    free(memory);
}

ProtobufCAllocator budget_allocator(Budget *budget) {
    return (ProtobufCAllocator){budget_allocate, budget_free, budget};
}
