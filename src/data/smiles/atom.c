// One atom of SMILES: bare, or as [isotope, element, chirality, hydrogens, charge, class].
#include "data/smiles/molecule.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static const char BARE[] = " B C N O P S F Cl Br I b c n o p s * ";
static const char BRACKETED[] =
    " H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb"
    " Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au"
    " Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts"
    " Og Uun Uuu Uub Uut Uuq Uup Uuh Uus Uuo b c n o p s si as se te * ";
enum { LONGEST_SYMBOL = 3 };

static size_t digits_at(const char *at) {
    return strspn(at, "0123456789");
}

// The length of the longest of these symbols that starts here, or 0.
static size_t symbol_at(const char *at, const char *symbols) {
    for (size_t size = strnlen(at, LONGEST_SYMBOL); size > 0; size--) {
        char spaced[LONGEST_SYMBOL + 3] = "    ";
        memcpy(spaced + 1, at, size);
        spaced[size + 1] = ' ';
        spaced[size + 2] = 0;
        if (!memchr(at, ' ', size) && strstr(symbols, spaced))
            return size;
    }
    return 0;
}

bool molecule_expected(const Molecule *molecule, size_t at, const char *wanted, Error *error) {
    unsigned char found = (unsigned char)molecule->text[at];
    Phrase shown = at >= molecule->length        ? phrase("the end")
                   : found > ' ' && found <= '~' ? phrase("'%c'", found)
                                                 : phrase("byte 0x%02x", found);
    return FAIL(error, "position %zu: expected %s, not %s", at, wanted, shown.text);
}

static size_t read_chirality(Molecule *molecule, size_t at, Atom *atom) {
    static const char *const other_shapes[] = {"@AL", "@SP", "@TB", "@OH"};
    static const struct {
        const char *mark;
        bool clockwise;
    } marks[] = {{"@TH1", false}, {"@TH2", true}, {"@@", true}, {"@", false}};
    const char *here = molecule->text + at;
    for (size_t k = 0; k < COUNT_OF(other_shapes); k++) {
        if (string_starts(here, other_shapes[k])) {
            molecule->unsupported = "chirality that is not tetrahedral";
            at += strlen(other_shapes[k]);
            return at + digits_at(molecule->text + at);
        }
    }
    for (size_t k = 0; k < COUNT_OF(marks); k++) {
        if (string_starts(here, marks[k].mark)) {
            atom->chirality = (Range){at, at + strlen(marks[k].mark)};
            atom->clockwise = marks[k].clockwise;
            return atom->chirality.end;
        }
    }
    return at;
}

static size_t charge_at(const char *at) {
    size_t signs = strspn(at, *at == '+' ? "+" : "-");
    return signs == 1 ? 1 + digits_at(at + 1) : signs;
}

static bool read_bracketed(Molecule *molecule, size_t *at, Atom *atom, Error *error) {
    const char *text = molecule->text;
    *at += 1 + digits_at(text + *at + 1);
    // Some toolkits write an element by its number, as in [#6].
    size_t number = text[*at] == '#' ? digits_at(text + *at + 1) : 0;
    size_t symbol = number ? 1 + number : symbol_at(text + *at, BRACKETED);
    if (!symbol)
        return molecule_expected(molecule, *at, "an element", error);
    *at = read_chirality(molecule, *at + symbol, atom);
    if (text[*at] == 'H') {
        size_t digits = digits_at(text + *at + 1);
        atom->hydrogens = digits ? strtoul(text + *at + 1, NULL, 10) : 1;
        *at += 1 + digits;
    }
    *at += charge_at(text + *at);
    if (text[*at] == ':' && digits_at(text + *at + 1))
        *at += 1 + digits_at(text + *at + 1);
    if (text[*at] != ']')
        return molecule_expected(molecule, *at, "']'", error);
    ++*at;
    return true;
}

bool molecule_read_atom(Molecule *molecule, size_t *at, Atom *atom, Error *error) {
    atom->written.begin = *at;
    size_t bare = symbol_at(molecule->text + *at, BARE);
    if (bare)
        *at += bare;
    else if (molecule->text[*at] != '[')
        return molecule_expected(molecule, *at, "an atom", error);
    else if (!read_bracketed(molecule, at, atom, error))
        return false;
    atom->written.end = *at;
    return true;
}
