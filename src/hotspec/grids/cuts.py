"""Linear cuts as people write them: "logg >= 2.5 + (teff - 15000) / 20000"."""

import ast
import re
from collections.abc import Sequence

import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.grids.domain import Constraint


def parse_cut(text: str, names: Sequence[str]) -> Constraint:
    """The constraint that an inequality, linear in the labels `names`, states."""
    plain = text.lower().translate(str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "×": "*"}))
    try:
        left, sign, right = re.split(r"([<>])=?", plain)
        sides = [_terms(ast.parse(side.strip(), mode="eval").body, names) for side in (left, right)]
    except HotspecError:
        raise
    except (SyntaxError, ValueError):
        sides = [np.zeros(len(names) + 1)] * 2
        sign = ">"
    constant, *slopes = (sides[0] - sides[1]) * (1 if sign == ">" else -1)
    if not any(slopes):
        raise HotspecError(
            f"The cut {text!r} is not one linear inequality; write it as in "
            "'logg >= 2.5 + (teff - 15000) / 20000'."
        )
    coefficients = {name: float(slope) for name, slope in zip(names, slopes, strict=True) if slope}
    return Constraint(coefficients, -float(constant))


def _terms(node: ast.expr, names: Sequence[str]) -> np.ndarray:
    """The constant of a linear expression, then the coefficient of each name."""
    unit = np.eye(len(names) + 1)
    match node:
        case ast.Constant(int(value) | float(value)):
            return value * unit[0]
        case ast.Name(name):
            if name not in names:
                raise unknown_name("varying label in a cut,", name, names)
            return unit[names.index(name) + 1]
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return _terms(operand, names) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, operator, right):
            a, b = _terms(left, names), _terms(right, names)
            match operator:
                case ast.Add():
                    return a + b
                case ast.Sub():
                    return a - b
                case ast.Mult() if not a[1:].any():
                    return a[0] * b
                case ast.Mult() if not b[1:].any():
                    return a * b[0]
                case ast.Div() if b[0] and not b[1:].any():
                    return a / b[0]
    raise ValueError("not linear")
