#include "formats/savedmodel/checkpoint.h"

#include "formats/protobuf.h"
#include "formats/savedmodel/table.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { MOST_SHARDS = 1024, STRING_TYPE = 7 };

struct Checkpoint {
    Blob *index;
    char *path;
    Blob *shards[MOST_SHARDS]; // opened when first read
    size_t shard_count;
    Budget budget;
    Saved__Objects *objects;
};

static bool refuse_index(const Checkpoint *checkpoint, Error *error) {
    return FAIL(error, "%s: is damaged; save or copy it again", path_name(checkpoint->path));
}

// Gives NULL for a key that is not there.
static bool find_message(Checkpoint *checkpoint, const char *key, const ProtobufCMessageDescriptor *kind,
                         ProtobufCMessage **message, Error *error) {
    Slice value = {0};
    *message = NULL;
    if (!table_find(checkpoint->index, key, &value, error))
        return FAIL_WITHIN(error, "%s", path_name(checkpoint->path));
    return !value.bytes || (*message = protobuf_parse(kind, value.bytes, value.size, &checkpoint->budget)) ||
           refuse_index(checkpoint, error);
}

static bool find_bytes(Checkpoint *checkpoint, const Saved__Entry *entry, Slice *bytes, Error *error) {
    size_t number = (size_t)entry->shard, offset = (size_t)entry->offset, size = (size_t)entry->size;
    if (number >= checkpoint->shard_count)
        return refuse_index(checkpoint, error);
    if (entry->n_slices)
        return FAIL(error, "a variable is saved in slices, which is not supported; save it without a partitioner");
    int stem = (int)(strlen(checkpoint->path) - strlen(path_extension(checkpoint->path)));
    char *path = string_format("%.*s.data-%05zu-of-%05zu", stem, checkpoint->path, number, checkpoint->shard_count);
    Blob **shard = &checkpoint->shards[number];
    bool ok = (*shard || (*shard = blob_open(path, error))) &&
              ((offset <= (*shard)->size && size <= (*shard)->size - offset) ||
               FAIL(error, "%s: is cut short; save or copy it again", path_name(path)));
    if (ok)
        *bytes = (Slice){*shard, (*shard)->bytes + offset, size};
    if (ok && entry->type != STRING_TYPE && !has_checksum(bytes->bytes, size, entry->checksum))
        ok = FAIL(error, "%s: does not match the checksum in its index; save or copy both again", path_name(path));
    free(path);
    return ok;
}

// A string is its length, a checksum of that, and its bytes.
static bool read_objects(Checkpoint *checkpoint, Error *error) {
    ProtobufCMessage *entry = NULL;
    Slice bytes = {0};
    size_t length = 0;
    bool ok = find_message(checkpoint, "_CHECKPOINTABLE_OBJECT_GRAPH", &saved__entry__descriptor, &entry, error) &&
              (entry || FAIL(error,
                             "%s: is a checkpoint of TensorFlow 1, which does not say whose its variables are; "
                             "save the model with Keras, as .h5",
                             path_name(checkpoint->path))) &&
              find_bytes(checkpoint, (Saved__Entry *)entry, &bytes, error);
    if (ok && take_varint(&bytes, &length) && bytes.size >= 4 && length == bytes.size - 4)
        checkpoint->objects = protobuf_parse(&saved__objects__descriptor, bytes.bytes + 4, length, &checkpoint->budget);
    protobuf_free(entry);
    return ok && budget_check(checkpoint->budget, "save the model alone", error) &&
           (checkpoint->objects ||
            FAIL(error, "the list of objects in its checkpoint is damaged; save or copy it again"));
}

Checkpoint *checkpoint_open(Blob *index, const char *path, Error *error) {
    Checkpoint *checkpoint = NEW(Checkpoint, 1);
    checkpoint->index = blob_retain(index);
    checkpoint->path = string_copy(path);
    checkpoint->budget.most = MAX_SAVED_MODEL_PARSED_BYTES;
    ProtobufCMessage *message = NULL;
    bool ok =
        within_limit(index->size, MAX_CHECKPOINT_INDEX_BYTES, "bytes in its index", "save the model alone", error) &&
        find_message(checkpoint, "", &saved__header__descriptor, &message, error);
    const Saved__Header *header = (Saved__Header *)message;
    checkpoint->shard_count = header ? (size_t)header->shards : 0;
    ok = ok && (header || refuse_index(checkpoint, error)) &&
         within_limit(checkpoint->shard_count, MOST_SHARDS, "shards", "save it from one machine", error) &&
         (!header->big_endian || FAIL(error, "its checkpoint is big-endian, which is not supported; save it as .h5")) &&
         read_objects(checkpoint, error);
    protobuf_free(message);
    if (!ok)
        checkpoint_close(checkpoint);
    return ok ? checkpoint : NULL;
}

void checkpoint_close(Checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    protobuf_free(checkpoint->objects);
    for (size_t k = 0; k < MOST_SHARDS; k++)
        blob_release(checkpoint->shards[k]);
    blob_release(checkpoint->index);
    free(checkpoint->path);
    free(checkpoint);
}

static size_t find_child(const Checkpoint *checkpoint, size_t node, const char *name) {
    const Saved__Objects *objects = checkpoint->objects;
    for (size_t k = 0; node < objects->n_nodes && k < objects->nodes[node]->n_children; k++) {
        const Saved__Objects__Child *child = objects->nodes[node]->children[k];
        if (string_equal(child->name, name) && (size_t)child->node < objects->n_nodes)
            return (size_t)child->node;
    }
    return NOT_FOUND;
}

size_t checkpoint_find(const Checkpoint *checkpoint, size_t node, const char *attributes) {
    Strings names = strings_split(attributes, '/');
    for (size_t k = 0; k < names.count; k++)
        node = find_child(checkpoint, node, names.items[k]);
    strings_free(&names);
    return node;
}

bool saved_layout(int type, const Saved__Shape *shape, Array *array, Error *error) {
    static const struct {
        int number;
        ElementType type;
    } types[] = {{1, TYPE_F32}, {2, TYPE_F64},   {3, TYPE_I32},   {4, TYPE_U8},
                 {9, TYPE_I64}, {10, TYPE_BOOL}, {14, TYPE_BF16}, {19, TYPE_F16}};
    size_t k = 0;
    while (k < COUNT_OF(types) && types[k].number != type)
        k++;
    *array = (Array){.rank = shape ? shape->n_dimensions : 0};
    if (k == COUNT_OF(types) || array->rank > MAX_RANK || (shape && shape->unknown_rank))
        return FAIL(
            error,
            "has a tensor that is not an array of numbers, such as text; save a model that reads ids or numbers");
    array->type = types[k].type;
    for (size_t axis = 0; shape && axis < array->rank; axis++)
        array->shape[axis] = (size_t)MAX(shape->dimensions[axis]->size, 0);
    return true;
}

bool checkpoint_array(Checkpoint *checkpoint, size_t node, Array *array, Error *error) {
    const Saved__Objects__Node *object = node < checkpoint->objects->n_nodes ? checkpoint->objects->nodes[node] : NULL;
    ProtobufCMessage *entry = NULL;
    Slice bytes = {0};
    bool ok = true;
    for (size_t k = 0; ok && object && !entry && k < object->n_attributes; k++)
        if (string_equal(object->attributes[k]->name, "VARIABLE_VALUE"))
            ok = find_message(checkpoint, object->attributes[k]->key, &saved__entry__descriptor, &entry, error);
    ok = ok &&
         (entry || FAIL(error, "uses something that is no variable in its checkpoint, such as a lookup table; save a "
                               "model that reads ids or numbers")) &&
         saved_layout(((Saved__Entry *)entry)->type, ((Saved__Entry *)entry)->shape, array, error) &&
         find_bytes(checkpoint, (Saved__Entry *)entry, &bytes, error) && array_attach(array, bytes, false, error);
    protobuf_free(entry);
    return ok;
}
