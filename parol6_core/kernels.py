"""How Numba compiles the kernels. Division by zero gives NumPy's answer, and no exception.

Numba's cache watches only a kernel's own file, so delete `__pycache__` after changing this one.
"""

from numba import njit

from parol6_core.cache import require_cache

kernel = njit(cache=True, error_model="numpy")
borrowing = njit(cache=True, error_model="numpy", _nrt=False)
"""For a kernel that neither makes nor returns an array. It spares the atomic reference counts."""
inlined = njit(inline="always", error_model="numpy")

try:
    kernel(lambda: None)
except RuntimeError:  # Numba finds no folder that it can write, and names no fix.
    require_cache()
    raise
