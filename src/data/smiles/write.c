// A graph to SMILES in two passes: a random depth-first walk picks the tree, and the bonds it leaves out get numbers.
#include "data/smiles/molecule.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { RING_NUMBERS = 100, CHIRAL_NEIGHBOURS = 4 };

typedef struct {
    size_t *bonds;  // the atom's, shuffled; NULL until the walk gets here
    size_t arrival; // the bond that it came by, or NOT_FOUND
} Visit;

typedef struct {
    const Molecule *molecule;
    Random *random;
    Visit *visits;   // by atom
    bool *in_tree;   // by bond
    size_t *numbers; // by bond; 0 until its ring opens
    bool taken[RING_NUMBERS];
    Text text;
} Walk;

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the atoms
static void explore(Walk *walk, size_t index, size_t arrival) {
    const Atom *atom = &walk->molecule->atoms[index];
    size_t *bonds = NEW(size_t, atom->degree);
    random_permutation(walk->random, bonds, atom->degree);
    walk->visits[index] = (Visit){bonds, arrival};
    for (size_t k = 0; k < atom->degree; k++) {
        bonds[k] = atom->bonds[bonds[k]];
        size_t next = bond_other_end(&walk->molecule->bonds[bonds[k]], index);
        if (!walk->visits[next].bonds) {
            walk->in_tree[bonds[k]] = true;
            explore(walk, next, bonds[k]);
        }
    }
}

static bool leads_on(const Walk *walk, const Visit *visit, size_t bond) {
    return walk->in_tree[bond] && bond != visit->arrival;
}

static size_t count_ring_bonds(const Walk *walk, size_t index) {
    size_t count = 0;
    for (size_t k = 0; k < walk->molecule->atoms[index].degree; k++)
        count += !walk->in_tree[walk->visits[index].bonds[k]];
    return count;
}

// Whether a chiral atom's neighbours are now written in an odd permutation of their first order.
static bool is_mirrored(const Walk *walk, size_t index) {
    const Atom *atom = &walk->molecule->atoms[index];
    const Visit *visit = &walk->visits[index];
    // Each neighbour's new place: the one before it, then ring bonds, then branches.
    size_t places[CHIRAL_NEIGHBOURS] = {0}, swaps = 0;
    for (size_t old = 0; old < atom->degree; old++) {
        size_t bond = atom->bonds[old];
        for (size_t k = 0; k < atom->degree; k++)
            if (visit->bonds[k] == bond && bond != visit->arrival)
                places[old] = 1 + k + (walk->in_tree[bond] ? CHIRAL_NEIGHBOURS : 0);
        for (size_t earlier = 0; earlier < old; earlier++)
            swaps += places[earlier] > places[old];
    }
    // A hydrogen in the brackets counts second, or first when no atom comes before.
    swaps += atom->hydrogens && atom->starts != (visit->arrival == NOT_FOUND);
    return swaps % 2;
}

// Toolkits disagree on where a lone pair counts at the start of a string, and beside a single ring number. They all
// read a respelling as they read the original if neither of those changes.
static bool is_ambiguous(const Walk *walk, size_t index) {
    const Atom *atom = &walk->molecule->atoms[index];
    if (!atom_is_chiral(atom) || atom->degree + atom->hydrogens == CHIRAL_NEIGHBOURS)
        return false;
    return atom->starts != (walk->visits[index].arrival == NOT_FOUND) ||
           (atom->ring_bonds == 1) != (count_ring_bonds(walk, index) == 1);
}

static void copy_text(Walk *walk, size_t begin, size_t end) {
    text_add_bytes(&walk->text, walk->molecule->text + begin, end - begin);
}

static void write_atom(Walk *walk, size_t index) {
    static const char *const marks[2][2] = {{"@", "@@"}, {"@TH1", "@TH2"}};
    const Atom *atom = &walk->molecule->atoms[index];
    if (!atom_is_chiral(atom)) {
        copy_text(walk, atom->written.begin, atom->written.end);
        return;
    }
    bool is_long = walk->molecule->text[atom->chirality.begin + 1] == 'T';
    copy_text(walk, atom->written.begin, atom->chirality.begin);
    text_add(&walk->text, "%s", marks[is_long][atom->clockwise != is_mirrored(walk, index)]);
    copy_text(walk, atom->chirality.end, atom->written.end);
}

static void write_bond(Walk *walk, const Bond *bond, size_t from) {
    if (bond->symbol)
        text_add(&walk->text, "%c", bond->from == from ? bond->symbol : bond_reversed(bond->symbol));
}

// A ring bond's symbol goes where it opens. A number that closes here is free from the next atom on.
static bool write_ring_bonds(Walk *walk, size_t index) {
    bool busy[RING_NUMBERS];
    memcpy(busy, walk->taken, sizeof busy);
    for (size_t k = 0; k < walk->molecule->atoms[index].degree; k++) {
        size_t bond = walk->visits[index].bonds[k], *number = &walk->numbers[bond];
        if (walk->in_tree[bond])
            continue;
        if (!*number) {
            for (*number = 1; *number < RING_NUMBERS && busy[*number];)
                ++*number;
            if (*number == RING_NUMBERS)
                return false;
            busy[*number] = true;
            write_bond(walk, &walk->molecule->bonds[bond], index);
        }
        walk->taken[*number] = !walk->taken[*number];
        text_add(&walk->text, "%s%zu", *number > 9 ? "%" : "", *number);
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the atoms
static bool write_tree(Walk *walk, size_t index) {
    const Visit *visit = &walk->visits[index];
    write_atom(walk, index);
    if (is_ambiguous(walk, index) || !write_ring_bonds(walk, index))
        return false;
    size_t degree = walk->molecule->atoms[index].degree;
    size_t left = degree - count_ring_bonds(walk, index) - (visit->arrival != NOT_FOUND);
    for (size_t k = 0; k < degree; k++) {
        if (!leads_on(walk, visit, visit->bonds[k]))
            continue;
        const Bond *bond = &walk->molecule->bonds[visit->bonds[k]];
        bool is_branch = --left > 0;
        text_add_bytes(&walk->text, "(", is_branch);
        write_bond(walk, bond, index);
        if (!write_tree(walk, bond_other_end(bond, index)))
            return false;
        text_add_bytes(&walk->text, ")", is_branch);
    }
    return true;
}

char *smiles_write(const Molecule *molecule, Random *random) {
    if (molecule->unsupported)
        return NULL;
    Walk walk = {molecule, random, NEW(Visit, molecule->atom_count), NEW(bool, molecule->bond_count),
                 NEW(size_t, molecule->bond_count)};
    size_t *starts = NEW(size_t, molecule->atom_count);
    random_permutation(random, starts, molecule->atom_count);
    bool written = true;
    for (size_t k = 0; written && k < molecule->atom_count; k++) {
        if (walk.visits[starts[k]].bonds)
            continue;
        text_add_bytes(&walk.text, ".", k > 0);
        explore(&walk, starts[k], NOT_FOUND);
        written = write_tree(&walk, starts[k]);
    }
    text_add(&walk.text, "%s", molecule->text + molecule->length);
    for (size_t k = 0; k < molecule->atom_count; k++)
        free(walk.visits[k].bonds);
    free(walk.visits);
    free(walk.in_tree);
    free(walk.numbers);
    free(starts);
    if (written)
        return text_take(&walk.text);
    text_free(&walk.text);
    return NULL;
}
