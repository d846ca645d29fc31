// The graph that SMILES is read into. Atoms and bonds keep their spelling, so all that a walk changes is what depends
// on order: ring numbers, @ against @@, and / against \.
#pragma once

#include "rnnscope/base/text.h"
#include "rnnscope/data/smiles.h"

typedef struct {
    Range written;   // in the molecule's text
    Range chirality; // the part of that which is @, @@, @TH1 or @TH2; else empty
    bool clockwise;
    size_t hydrogens; // those inside its brackets
    bool starts;      // no atom leads to it
    bool has_child;   // a branch or the rest of its chain was read
    size_t ring_bonds;
    size_t *bonds, degree; // in the order written, which is the order that chirality refers to
} Atom;

typedef struct {
    size_t from, to;
    char symbol; // as read from `from` to `to`; 0 when none is written
} Bond;

struct Molecule {
    char *text;
    size_t length; // without the name
    Atom *atoms;
    Bond *bonds;
    size_t atom_count, bond_count;
    const char *unsupported;
};

// Reads the atom at *at, and moves past it.
bool molecule_read_atom(Molecule *molecule, size_t *at, Atom *atom, Error *error);
// The error for a character that cannot stand at `at`.
bool molecule_expected(const Molecule *molecule, size_t at, const char *wanted, Error *error);

static inline bool atom_is_chiral(const Atom *atom) {
    return atom->chirality.end > atom->chirality.begin;
}
static inline size_t bond_other_end(const Bond *bond, size_t atom) {
    return bond->from == atom ? bond->to : bond->from;
}
// A bond's symbol, read from its other end.
static inline char bond_reversed(char symbol) {
    return (char)(symbol == '/' ? '\\' : symbol == '\\' ? '/' : symbol);
}
