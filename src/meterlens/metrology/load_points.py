"""Load points: a current and a power factor, in any of the ways that labs spell them."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

BASES = ("Imax", "Ib", "In", "Itr", "Imin", "Ist")
LARGEST_MULTIPLE = 1_000  # Imax is at most a few hundred Itr

# North American labs test at full load, light load and lagging power factor.
AMERICAN = {
    "fl": "Ib 1.0",
    "full load": "Ib 1.0",
    "ll": "0.1Ib 1.0",
    "light load": "0.1Ib 1.0",
    "pf": "Ib 0.5L",
}

_NUMBER = r"\d*\.?\d+"
_CURRENT = re.compile(
    rf"(?:(?<![\d.])(?P<multiple>{_NUMBER})(?P<gap>\s*)(?P<percent>%)?\s*[*×x]?\s*|(?<![a-z]))"
    r"(?P<base>imax|imin|itr|ist|ib|in)(?![a-z])"
)
_FACTOR = re.compile(
    rf"(?<![\d.])(?P<size>{_NUMBER})\s*\(?\s*"
    r"(?:(?P<lagging>lag(?:ging)?|ind(?:uctive)?|l|感|滞后)"
    r"|(?P<leading>lead(?:ing)?|cap(?:acitive)?|c|容|超前))?(?![a-z\d.])"
)


@dataclass(frozen=True)
class LoadPoint:
    multiple: Fraction
    base: str
    power_factor: str
    """`1.0`, or a size with `L` (inductive) or `C` (capacitive)."""

    def __str__(self) -> str:
        multiple = "" if self.multiple == 1 else f"{float(self.multiple):g}"
        return f"{multiple}{self.base} {self.power_factor}"


def parse_load_point(text: str) -> LoadPoint | None:
    """Return the load point that the text names, or None unless it names exactly one."""
    text = unicodedata.normalize("NFKC", text).strip().rstrip(".").lower()
    text = AMERICAN.get(text, text).lower()
    if "." not in text:
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    currents = list(_CURRENT.finditer(text))
    if len(currents) != 1:
        return None
    current = currents[0]
    base = next(name for name in BASES if name.lower() == current["base"])
    multiple = Fraction(current["multiple"] or 1) / (100 if current["percent"] else 1)
    factors = _power_factors(f"{text[: current.start()]} {text[current.end() :]}")
    if not factors and current["gap"] and not current["percent"]:
        # In "1.0 Imax" the lone number is the power factor.
        factors, multiple = _power_factors(current["multiple"]), Fraction(1)
    if len(factors) != 1 or not 0 < multiple <= LARGEST_MULTIPLE:
        return None
    return LoadPoint(multiple, base, factors.pop())


def _power_factors(text: str) -> set[str]:
    factors = set()
    for match in _FACTOR.finditer(text):
        size = float(match["size"])
        if size == 1:
            factors.add("1.0")
        elif 0 < size < 1 and (match["lagging"] or match["leading"]):
            factors.add(f"{size:g}{'L' if match['lagging'] else 'C'}")
    return factors
