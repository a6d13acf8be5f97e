"""The tables of docs/builtins.md, which a C++ test holds to the library's own."""

from kgen_command import ROOT


def table(heading: str) -> dict[str, dict[str, str]]:
    """The table under a heading, by its first column and then by its header."""
    section = (ROOT / "docs/builtins.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


PROMOTION = table("Promotion")
FUNCTIONS = {call.split("(")[0]: row | {"call": call} for call, row in table("Functions").items()}
REFUSED = "-"


def arity(builtin: str) -> int:
    return FUNCTIONS[builtin]["call"].count(",") + 1


def result_dtype(builtin: str, dtype: str) -> str:
    """For inputs that promote to `dtype`."""
    kind = {"i": "integer", "u": "integer", "f": "float", "b": "float", "c": "complex"}[dtype[0]]
    result = FUNCTIONS[builtin]["bool" if dtype == "bool" else kind]
    return {"same": dtype, "real": {"c64": "f32", "c128": "f64"}.get(dtype, dtype)}.get(
        result, result
    )


def formula(name: str) -> str:
    """A call of the built-in on inputs named a, b and c."""
    return f"{name}({', '.join('abc'[: arity(name)])})"
