"""Replaces a method of one of pyarrow's compiled classes, which refuse `setattr`.

A stand-in for such a class would not do. pyarrow's C++ functions take only its own objects, and a
program may have imported the class before the patch.
"""

import gc

_IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE

# The interpreter's caches borrow the methods of a class that it takes to be immutable.
_kept: dict[int, object] = {}


def set_attribute(owner: object, name: str, value: object) -> None:
    """As `setattr`. In a compiled class, it cannot change a special method such as `__eq__`."""
    if not (isinstance(owner, type) and owner.__flags__ & _IMMUTABLE):
        setattr(owner, name, value)
        return
    import ctypes

    (namespace,) = gc.get_referents(vars(owner))  # the dict behind the read-only view
    _kept.update((id(each), each) for each in (namespace[name], value))
    namespace[name] = value
    ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))(owner)
