#include "features/decode/decode.h"

static const Command commands[] = {
    {"decode", "", "have a language model write on from a prompt", NEEDS_MODEL | CARRIES_STATE | DESCRIBES,
     .run = run_decode, .options = decode_options},
    {0},
};

const Feature decode_feature = {.commands = {commands}};
