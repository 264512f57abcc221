// How each kind of operand in the generated lists is loaded and stored, and its element size.
#pragma once

#define LOAD_real v_load
#define LOAD_integer i_load
#define LOAD_bools i_load
#define LOAD_mask m_load
#define STORE_real v_store
#define STORE_integer i_store
#define STORE_bools i_store
#define STORE_mask m_store
#define SIZE_real (TC_BITS / 8)
#define SIZE_integer (TC_BITS / 8)
#define SIZE_bools 1
#define SIZE_mask 1

// `first` is the kind of the first argument and `kind` that of the others, found at a, b and c.
#define ARGUMENTS_1(first, kind) LOAD_##first(a)
#define ARGUMENTS_2(first, kind) LOAD_##first(a), LOAD_##kind(b)
#define ARGUMENTS_3(first, kind) LOAD_##first(a), LOAD_##kind(b), LOAD_##kind(c)
