"""Numbers as the tables and the chart show them."""

_PREFIXES = [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m"), (1e-6, "µ")]
_UNPREFIXED_UNITS = {"%", "cores", "services"}
# A service's size reads best in full, and a node's does not.
_LEAST_PREFIXED_BYTES = 1e6


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def quantity(value: float, unit: str) -> str:
    if unit in _UNPREFIXED_UNITS or (unit == "B" and value < _LEAST_PREFIXED_BYTES):
        return f"{_three_digits(value)} {unit}"
    scale, prefix = next((each for each in _PREFIXES if value >= each[0]), _PREFIXES[-1])
    return f"{_three_digits(value / scale)} {prefix}{unit}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{_three_digits(ratio)}x"
