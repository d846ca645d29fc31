// SMILES to a graph: chains, branches, ring bonds and dots.
#include "data/smiles/molecule.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <string.h>

// The writer recurses once an atom.
enum { MOST_ATOMS = 2000, LONGEST_RING_NUMBER = 5 };

typedef struct {
    size_t atom, position;
} Branch;

typedef struct {
    size_t number, bond, position;
} Ring;

typedef struct {
    Molecule *molecule;
    size_t at;
    size_t previous; // the atom that the next bond leaves, or NOT_FOUND
    bool needs_atom; // at the start, and after ( or a dot
    Branch *branches;
    Ring *rings; // those still open
    size_t depth, ring_count;
    Error *error;
} Parser;

static void attach(Molecule *molecule, size_t atom, size_t bond) {
    APPEND(molecule->atoms[atom].bonds, molecule->atoms[atom].degree, bond);
}

// Its far end is set later.
static size_t begin_bond(Parser *parser, char symbol) {
    Molecule *molecule = parser->molecule;
    APPEND(molecule->bonds, molecule->bond_count, (Bond){parser->previous, NOT_FOUND, symbol});
    attach(molecule, parser->previous, molecule->bond_count - 1);
    return molecule->bond_count - 1;
}

static void end_bond(Molecule *molecule, size_t bond, size_t atom) {
    molecule->bonds[bond].to = atom;
    attach(molecule, atom, bond);
}

static char read_bond(Parser *parser) {
    const char *here = parser->molecule->text + parser->at;
    if (string_starts(here, "->") || string_starts(here, "<-")) {
        parser->molecule->unsupported = "a dative bond";
        parser->at += 2;
        return '-';
    }
    if (!*here || !strchr("-=#$:~/\\", *here))
        return 0;
    // A backslash is often doubled on its way through other programs.
    parser->at += string_starts(here, "\\\\") ? 2 : 1;
    return *here;
}

static bool add_atom(Parser *parser, char symbol) {
    Molecule *molecule = parser->molecule;
    Atom atom = {.starts = parser->previous == NOT_FOUND};
    if (!molecule_read_atom(molecule, &parser->at, &atom, parser->error))
        return false;
    APPEND(molecule->atoms, molecule->atom_count, atom);
    if (!atom.starts) {
        molecule->atoms[parser->previous].has_child = true;
        end_bond(molecule, begin_bond(parser, symbol), molecule->atom_count - 1);
    }
    parser->previous = molecule->atom_count - 1;
    parser->needs_atom = false;
    return true;
}

// 1, %12 or %(123).
static bool read_ring_number(Parser *parser, size_t *number) {
    const char *here = parser->molecule->text + parser->at;
    size_t lead = string_starts(here, "%(") ? 2 : *here == '%', found = strspn(here + lead, "0123456789");
    size_t digits = lead == 2 ? CLAMP(found, 1, LONGEST_RING_NUMBER) : lead + 1;
    if (found < digits)
        return molecule_expected(parser->molecule, parser->at + lead + found, "a digit", parser->error);
    if (lead == 2 && here[lead + digits] != ')')
        return molecule_expected(parser->molecule, parser->at + lead + digits, "')'", parser->error);
    *number = 0;
    for (size_t k = 0; k < digits; k++)
        *number = *number * 10 + (size_t)(here[lead + k] - '0');
    parser->at += lead + digits + (lead == 2);
    return true;
}

static bool are_bonded(const Molecule *molecule, size_t a, size_t b) {
    for (size_t k = 0; k < molecule->atoms[a].degree; k++)
        if (bond_other_end(&molecule->bonds[molecule->atoms[a].bonds[k]], a) == b)
            return true;
    return false;
}

static bool close_ring(Parser *parser, Ring ring, char symbol, size_t position) {
    Molecule *molecule = parser->molecule;
    Bond *bond = &molecule->bonds[ring.bond];
    if (bond->from == parser->previous)
        return FAIL(parser->error, "position %zu: ring %zu joins an atom to itself", position, ring.number);
    if (are_bonded(molecule, parser->previous, bond->from))
        return FAIL(parser->error, "position %zu: ring %zu joins atoms that are already bonded", position, ring.number);
    if (!bond->symbol)
        bond->symbol = bond_reversed(symbol);
    else if (symbol && bond->symbol != bond_reversed(symbol))
        molecule->unsupported = "a ring bond whose two ends disagree";
    end_bond(molecule, ring.bond, parser->previous);
    return true;
}

static bool add_ring_bond(Parser *parser, char symbol) {
    size_t position = parser->at, number = 0;
    if (!read_ring_number(parser, &number))
        return false;
    Atom *atom = &parser->molecule->atoms[parser->previous];
    atom->ring_bonds++;
    if (atom_is_chiral(atom) && atom->has_child)
        parser->molecule->unsupported = "a ring number after a branch of a chiral atom";
    for (size_t k = 0; k < parser->ring_count; k++) {
        Ring ring = parser->rings[k];
        if (ring.number == number) {
            parser->rings[k] = parser->rings[--parser->ring_count];
            return close_ring(parser, ring, symbol, position);
        }
    }
    parser->rings[parser->ring_count++] = (Ring){number, begin_bond(parser, symbol), position};
    return true;
}

static bool close_branch(Parser *parser) {
    if (!parser->depth)
        return FAIL(parser->error, "position %zu: ')' closes no branch", parser->at);
    parser->previous = parser->branches[--parser->depth].atom;
    parser->at++;
    return true;
}

static bool read_next(Parser *parser) {
    const char *text = parser->molecule->text;
    char next = text[parser->at];
    if (next == '>' || (next == '.' && parser->previous != NOT_FOUND)) {
        // Any side of a reaction may be empty.
        if (next == '>')
            parser->molecule->unsupported = "a reaction";
        parser->previous = NOT_FOUND;
        parser->needs_atom = true;
        parser->at++;
        return true;
    }
    if (parser->previous == NOT_FOUND)
        return add_atom(parser, 0);
    if (next == '(' && !parser->needs_atom) {
        parser->branches[parser->depth++] = (Branch){parser->previous, parser->at++};
        parser->needs_atom = true;
        return true;
    }
    if (next == ')' && !parser->needs_atom)
        return close_branch(parser);
    char symbol = read_bond(parser);
    bool is_ring = !parser->needs_atom && (text[parser->at] == '%' || isdigit((unsigned char)text[parser->at]));
    return is_ring ? add_ring_bond(parser, symbol) : add_atom(parser, symbol);
}

static size_t count_of(const Molecule *molecule, char character) {
    size_t count = 0;
    for (size_t at = 0; at < molecule->length; at++)
        count += molecule->text[at] == character && (at == 0 || molecule->text[at - 1] != '-');
    return count;
}

static bool check_end(const Parser *parser) {
    const Molecule *molecule = parser->molecule;
    size_t arrows = count_of(molecule, '>');
    if (arrows && arrows != 2)
        return FAIL(parser->error, "position %zu: a reaction needs two of '>'", strcspn(molecule->text, ">"));
    if (parser->needs_atom && molecule->length && molecule->text[molecule->length - 1] != '>')
        return molecule_expected(molecule, molecule->length, "an atom", parser->error);
    if (parser->depth)
        return FAIL(parser->error, "position %zu: '(' is never closed", parser->branches[parser->depth - 1].position);
    if (parser->ring_count)
        return FAIL(parser->error, "position %zu: ring %zu is never closed", parser->rings[0].position,
                    parser->rings[0].number);
    return true;
}

// Four neighbours, of which one may be a hydrogen in the brackets or a lone pair.
static bool is_tetrahedral(const Atom *atom) {
    return (atom->degree == 4 && atom->hydrogens == 0) || (atom->degree == 3 && atom->hydrogens <= 1);
}

static void find_unsupported(Molecule *molecule) {
    const char *name = molecule->text + molecule->length;
    if (name[strspn(name, " \t")] == '|')
        molecule->unsupported = "an extension that refers to atoms by their order";
    if (!molecule->atom_count)
        molecule->unsupported = "no atoms";
    if (molecule->atom_count > MOST_ATOMS)
        molecule->unsupported = "over 2,000 atoms";
    for (size_t k = 0; k < molecule->atom_count; k++)
        if (atom_is_chiral(&molecule->atoms[k]) && !is_tetrahedral(&molecule->atoms[k]))
            molecule->unsupported = "chirality that is not tetrahedral";
}

Molecule *smiles_parse(const char *smiles, Error *error) {
    Molecule *molecule = NEW(Molecule, 1);
    molecule->text = string_copy(smiles + strspn(smiles, " \t\r\n"));
    molecule->length = strcspn(molecule->text, " \t\r\n");
    Parser parser = {.molecule = molecule, .previous = NOT_FOUND, .needs_atom = true, .error = error};
    parser.branches = NEW(Branch, molecule->length);
    parser.rings = NEW(Ring, molecule->length);
    bool read = true;
    while (read && parser.at < molecule->length)
        read = read_next(&parser);
    read = read && check_end(&parser);
    free(parser.branches);
    free(parser.rings);
    if (!read) {
        molecule_free(molecule);
        return NULL;
    }
    find_unsupported(molecule);
    return molecule;
}

const char *smiles_obstacle(const Molecule *molecule) {
    return molecule->unsupported;
}

void molecule_free(Molecule *molecule) {
    if (!molecule)
        return;
    for (size_t k = 0; k < molecule->atom_count; k++)
        free(molecule->atoms[k].bonds);
    free(molecule->atoms);
    free(molecule->bonds);
    free(molecule->text);
    free(molecule);
}
