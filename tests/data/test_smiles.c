// SMILES against spellings worked by hand. check_respelling.py checks thousands more with RDKit.
#include "rnnscope/data/smiles.h"
#include "tests/support/support.h"

static Molecule *parsed(const char *smiles) {
    Error error;
    Molecule *molecule = smiles_parse(smiles, &error);
    REQUIRE_OK(molecule, error);
    return molecule;
}

// All that many walks give, sorted, with a space on each side of each.
static const char *spellings_of(const char *smiles) {
    Molecule *molecule = parsed(smiles);
    Random random = random_stream(1, 0);
    Strings all = {0};
    for (int k = 0; k < 1000; k++) {
        char *spelling = smiles_write(molecule, &random);
        if (spelling && strings_find(&all, spelling) == NOT_FOUND)
            strings_add(&all, "%s", spelling);
        free(spelling);
    }
    strings_sort(&all);
    const char *joined = kept(strings_join(&all, " "));
    strings_free(&all);
    molecule_free(molecule);
    return kept(string_format(" %s ", joined));
}

TEST(small_molecules_get_every_spelling_and_no_other) {
    static const char *const cases[][2] = {
        {"C", " C "},
        {"CCO", " C(C)O C(O)C CCO OCC "},
        {"[13CH3][O-:2]", " [13CH3][O-:2] [O-:2][13CH3] "},
        {"[Na+].[Cl-]", " [Cl-].[Na+] [Na+].[Cl-] "},
        {"C1.O1", " CO OC "},
        {"C%(123)CC%(123)", " C1CC1 "},
        {"C=1CC1", " C1=CC1 C1C=C1 C=1CC1 "},
        {"c1ccccc1 benzene", " c1ccccc1 benzene "},
        {"F/C=C/F", " C(/F)=C\\F C(=C/F)\\F C(=C\\F)/F C(\\F)=C/F F/C=C/F F\\C=C\\F "},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_string_equal(spellings_of(cases[k][0]), cases[k][1]);
}

TEST(chirality_follows_the_order_of_neighbours) {
    // The original, a spelling of it, and that spelling's mirror image.
    static const char *const cases[][3] = {
        {"N[C@](F)(Cl)Br", " N[C@@](Cl)(F)Br ", " N[C@](Cl)(F)Br "},
        {"N[C@](F)(Cl)Br", " [C@](N)(F)(Cl)Br ", " [C@@](N)(F)(Cl)Br "},
        {"N[C@H](F)Cl", " [C@@H](N)(F)Cl ", " [C@H](N)(F)Cl "},
        {"[C@H](N)(F)Cl", " F[C@H](N)Cl ", " F[C@@H](N)Cl "},
        {"F[C@H]1NO1", " F[C@@H]1ON1 ", " F[C@H]1ON1 "},
        {"F[C@H]1NO1", " O1N[C@@H]1F ", " O1N[C@H]1F "},
        {"C[S@](=O)N", " N[S@@](=O)C ", " N[S@](=O)C "},
        {"N[C@TH1H](F)Cl", " N[C@TH2H](Cl)F ", " N[C@TH1H](Cl)F "},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *all = spellings_of(cases[k][0]);
        REQUIRE_CONTAINS(all, cases[k][1]);
        REQUIRE(!strstr(all, cases[k][2]));
    }
    REQUIRE(!strstr(spellings_of("C[S@](=O)N"), " [S"));
}

TEST(forms_that_cannot_be_kept_are_valid_but_not_written) {
    static const char *const cases[] = {"F[Pt@SP1](Cl)(Br)I", "FC=[C@]=CF", "CC>>CO", "N->[Cu]", "C=1CC#1",
                                        "C[C@](F)1CO1",       "CC |$a;b$|", ""};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Molecule *molecule = parsed(cases[k]);
        REQUIRE(smiles_obstacle(molecule) && !smiles_write(molecule, &(Random){1}));
        molecule_free(molecule);
    }
}

TEST(errors_give_the_position) {
    static const char *const cases[][2] = {
        {"CCX", "position 2: expected an atom, not 'X'"},
        {"C(C", "position 1: '(' is never closed"},
        {"CC)", "position 2: ')' closes no branch"},
        {"C()C", "position 2: expected an atom"},
        {"CC1CC", "position 2: ring 1 is never closed"},
        {"C11", "position 2: ring 1 joins an atom to itself"},
        {"C1C1", "position 3: ring 1 joins atoms that are already bonded"},
        {"C==C", "position 2: expected an atom"},
        {"CC=", "position 3: expected an atom, not the end"},
        {"C.", "position 2: expected an atom"},
        {"C%1C", "position 3: expected a digit"},
        {"C[Qq]", "position 2: expected an element"},
        {"[CH3", "position 4: expected ']'"},
        {"C>C", "position 1: a reaction"},
        {"C\x1b", "position 1: expected an atom, not byte 0x1b"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Error error;
        REQUIRE(!smiles_parse(cases[k][0], &error));
        REQUIRE_CONTAINS(error.message, cases[k][1]);
    }
}

TEST(damaged_strings_are_refused_or_respelled_as_smiles) {
    static const char good[] = "[13CH3][C@@H]1C/C=C\\C[S@](=O)c2cc[nH+]c%10c2.Cl%10",
                      letters[] = "()[]12%@.=/H+C>: \xff";
    Random random = random_stream(2, 0);
    for (int k = 0; k < 20000; k++) {
        char *smiles = string_copy(good);
        smiles[random_below(&random, strlen(good))] = letters[random_below(&random, sizeof letters)];
        smiles[random_below(&random, strlen(good))] = letters[random_below(&random, sizeof letters)];
        Error error;
        Molecule *molecule = smiles_parse(smiles, &error);
        REQUIRE(molecule || string_starts(error.message, "position "));
        char *other = molecule ? smiles_write(molecule, &random) : NULL;
        if (other)
            molecule_free(parsed(other));
        free(other);
        molecule_free(molecule);
        free(smiles);
    }
}

RUN_TESTS(CASE(small_molecules_get_every_spelling_and_no_other), CASE(chirality_follows_the_order_of_neighbours),
          CASE(forms_that_cannot_be_kept_are_valid_but_not_written), CASE(errors_give_the_position),
          CASE(damaged_strings_are_refused_or_respelled_as_smiles))
