// A two-unit LSTM whose every value can be worked out by hand, and its data, as files.
//
// The gates are hard sigmoids and the cell is linear. With one feature x:
//   unit 0: i = 1, f = 0.5, g = x, o = 1       so c = c/2 + x
//   unit 1: i = 0.5, f = 1, g = −x, o = 0.5    so c = c − x/2
// The outputs are softmax(h).
#pragma once

// Input 0 is 4, 0, −2, 0, 8: c[0] is 4, 2, −1, −0.5, 7.75 and c[1] is −2, −2, −1, −1, −5. Its label is 0.
// Input 1 is 0, 4, 0, −2, 0: the same, a step later. Its label is 0.
// Input 2 is all zeros. Its label is 1.
const char *hand_model(void);
const char *hand_data(void);
