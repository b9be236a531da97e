# A function that returns `Avx2Twin` returns nothing, and compiles the inline functions that it
# calls for AVX2. Call it only if `use_avx2()`.

cdef extern from "twin.h":
    ctypedef void Avx2Twin "px_avx2_twin"
