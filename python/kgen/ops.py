"""The built-ins, by name: `kgen.ops.add(a, b, out=y)`."""

from kgen import _kgen

__all__ = _kgen.builtin_names()  # noqa: PLE0605


def __getattr__(name: str) -> _kgen.Elementwise:
    try:
        operation = _kgen.Elementwise.builtin(name)
    except _kgen.InvalidArgument as error:
        raise AttributeError(str(error)) from None
    globals()[name] = operation
    return operation


def __dir__() -> list[str]:
    return __all__
