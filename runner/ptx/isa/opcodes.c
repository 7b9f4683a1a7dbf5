#include "ptx/isa/opcodes.h"

#include <stdbool.h>
#include <string.h>

// The designator lets a row stop after any column.
static const PtxOpcodeInfo OPCODES[PTX_OP_COUNT] = {
    {.name = ""},
#define X(id, text, class, ...) {.name = (text), PTX_KIND_##class, __VA_ARGS__},
#include "ptx/isa/opcodes.def"
#undef X
};

const PtxOpcodeInfo *ptx_opcode_info(PtxOpcode opcode)
{
    return &OPCODES[opcode];
}

PtxAccessKind ptx_opcode_access(PtxOpcode opcode, unsigned nth)
{
    const char *addresses = OPCODES[opcode].addresses;
    return addresses && nth < strlen(addresses) ? (PtxAccessKind)addresses[nth] : PTX_ACCESS_ATOMIC;
}

static size_t word_length(const char *word, const char *end)
{
    const char *at = word;
    while (at < end && *at != '.')
        at++;
    return (size_t)(at - word);
}

// Orders the first word of `name` against `word`, as strcmp would.
static int compare_word(const char *name, const char *word, size_t length)
{
    // Most words differ at their first letter, which a call of strncmp is too slow for.
    for (size_t i = 0; i < length; i++) {
        if (name[i] != word[i] || !name[i])
            return (unsigned char)name[i] > (unsigned char)word[i] ? 1 : -1;
    }
    return name[length] && name[length] != '.';
}

// How many words `name` has, if the mnemonic has them all in that order; otherwise 0.
static unsigned count_shared_words(const char *name, const char *word, const char *end)
{
    unsigned count = 0;
    for (size_t length = 0; word < end; word += length + (word + length < end)) {
        length = word_length(word, end);
        if (compare_word(name, word, length) != 0)
            continue;
        count++;
        if (!name[length])
            return count;
        name += length + 1;
    }
    return 0;
}

PtxOpcode ptx_opcode_find(const char *mnemonic, size_t length)
{
    const char *end = mnemonic + length;
    size_t first_length = word_length(mnemonic, end);
    unsigned low = PTX_OP_UNKNOWN + 1;
    for (unsigned high = PTX_OP_COUNT; low < high;) {
        unsigned middle = (low + high) / 2;
        if (compare_word(OPCODES[middle].name, mnemonic, first_length) < 0)
            low = middle + 1;
        else
            high = middle;
    }

    // The longest name wins; of two as long, the earlier: mbarrier.arrive.expect_tx is an arrive.
    PtxOpcode best = PTX_OP_UNKNOWN;
    unsigned most_words = 0;
    for (; low < PTX_OP_COUNT && !compare_word(OPCODES[low].name, mnemonic, first_length); low++) {
        unsigned words = count_shared_words(OPCODES[low].name, mnemonic, end);
        if (words > most_words) {
            best = (PtxOpcode)low;
            most_words = words;
        }
    }
    return best;
}
