#include "formats/protobuf.h"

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

void *protobuf_parse(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size, Budget *budget) {
    return protobuf_c_message_unpack(type, &(ProtobufCAllocator){budget_allocate, budget_free, budget}, size, bytes);
}

bool budget_check(Budget budget, const char *way_out, Error *error) {
    return within_limit(budget.spent, budget.most, "bytes once parsed", way_out, error);
}

void protobuf_free(void *message) {
    protobuf_c_message_free_unpacked(message, NULL);
}

bool take_varint(Slice *bytes, size_t *value) {
    enum { LONGEST = 10 };
    *value = 0;
    for (size_t k = 0; k < MIN(bytes->size, LONGEST); k++) {
        *value |= (size_t)(bytes->bytes[k] & 0x7f) << (7 * k);
        if (bytes->bytes[k] < 0x80) {
            *bytes = slice_from(*bytes, k + 1);
            return true;
        }
    }
    return false;
}
