// The library that `library.py` loads. It is one unit, so that the compiler can inline freely.
#include "decoder.h"
