// SMILES to a graph of atoms and bonds, and back in another order. Only the grammar is checked, not valences.
#pragma once

#include "rnnscope/base/error.h"
#include "rnnscope/base/random.h"

typedef struct Molecule Molecule;

// What follows a space is the molecule's name. An error starts with "position N", counted from 0.
Molecule *smiles_parse(const char *smiles, Error *error);
void molecule_free(Molecule *molecule);

// NULL, or the form that valid SMILES has and that no walk here can keep, such as "a reaction".
const char *smiles_obstacle(const Molecule *molecule);

// The same molecule by a random walk, with its name, for the caller to free. It may equal the original. NULL when
// there is an obstacle, or when this walk cannot be written safely: another one may be.
char *smiles_write(const Molecule *molecule, Random *random);
