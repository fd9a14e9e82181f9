"""Weights, shocks and levels as people type them."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from synth_models.data.symbols import symbol
from synth_models.errors import SynthError
from synth_models.evaluation.risk.losses import LEVEL_DECIMALS
from synth_models.models.settings import number
from synth_models.wording import some

Amounts = str | Mapping[str, float]

MAX_GROSS = 10
"""The largest gross exposure, in multiples of the capital. More is far likelier an amount of money than leverage."""
MAX_AMOUNT = 10**12
MAX_TEXT = 100_000  # characters
SHOCK_RANGE = (-0.99, 1)  # simple returns
LEVEL_RANGE = (0.8, 0.999)
ROUNDING = 5e-4
"""By how much weights may miss 1 and count as fully invested."""

# How weights without a % sign are read. Wider bounds refuse less, and misread more by a factor of 100.
LARGEST_MULTIPLE = 5
"""From here on, a weight is as likely a percentage as a multiple of the capital."""
USUAL_GROSS = (0.2, 2)
"""The gross exposure that percentages may come to, as a share of capital."""
NEARLY_INVESTED = 0.1
"""The cash or borrowing beside percentages that are plainly meant to add up to about 100."""
PERCENT_ROUNDING = 0.5
"""The points by which percentages may miss 100 and count as adding up to it."""

_NUMBER = r"[-+]? ?(\d+([.,]\d+|\.)?|\.\d+)([eE][-+]?\d+)?"
_PAIR = re.compile(rf"(?P<name>[^,;]{{1,60}}?) ?[=:] ?(?P<value>{_NUMBER}) ?(?P<percent>%?)([,; ]+|$)")
_MINUS_SIGNS = re.compile("[\N{MINUS SIGN}\N{EN DASH}]")


class _Entry(NamedTuple):
    name: str
    value: float
    """Divided by 100 if it had a % sign."""
    has_percent_sign: bool


class _Exposure(NamedTuple):
    net: float
    gross: float


def read_weights(given: Amounts, symbols: Sequence[str]) -> tuple[dict[str, float], list[str]]:
    """Each holding as a share of capital, negative if short, and notes on how they were read.

    `given` is "equal", text such as "GE=60%,KO=0.4", or a mapping. Numbers without a % sign are all fractions or all
    percentages. Nothing is rescaled to add up to 1.

    >>> read_weights("GE=60,KO=40", ["GE", "KO"])
    ({'GE': 0.6, 'KO': 0.4}, ['The weights without a % sign were read as percentages.'])
    """
    if isinstance(given, str) and given.strip().casefold() == "equal":
        given = dict.fromkeys(symbols, 1 / len(symbols))
    held = [entry for entry in _checked_entries(given, symbols, "weights") if entry.value != 0]
    if not held:
        raise SynthError(f"weights: the portfolio holds nothing; write them as {symbols[0]}=0.6 or {symbols[0]}=60%")

    weights = {entry.name: entry.value for entry in held}
    notes = []
    bare = {entry.name: entry.value for entry in held if not entry.has_percent_sign}
    signed = [entry.value for entry in held if entry.has_percent_sign]
    if bare and _are_percentages(bare, signed):
        weights |= {name: value / 100 for name, value in bare.items()}
        notes.append("The weights without a % sign were read as percentages.")

    net, gross = _exposure(weights.values())
    if gross > MAX_GROSS:
        raise SynthError(
            f"weights: they come to {gross:,.6g} times the capital, and the limit is {MAX_GROSS}; "
            "write each as a share of capital, such as 0.6 or 60%"
        )
    if abs(net - 1) > ROUNDING:
        rest = "the excess is borrowed" if net > 1 else "the rest is cash"
        notes.append(f"The weights add up to {net:.1%} and are used as given: {rest}, at no interest.")
    return weights, notes


def read_shock(given: Amounts, symbols: Sequence[str]) -> dict[str, float]:
    """First-day moves by symbol, as simple returns, from text or a mapping.

    >>> read_shock("ge = -20 %, KO:0.05", ["GE", "KO"])
    {'GE': -0.2, 'KO': 0.05}
    """
    shock = {entry.name: entry.value for entry in _checked_entries(given, symbols, "shock")}
    lowest, highest = SHOCK_RANGE
    for name, move in shock.items():
        if not lowest <= move <= highest:
            raise SynthError(
                f"shock: {name} moves by {move:+,.0%}, outside {lowest:+.0%} to {highest:+.0%}; "
                "a fall of a fifth is -20%"
            )
    return shock


def read_level(given: str | float) -> float:
    """A confidence level as a fraction, from a fraction or a percentage.

    >>> read_level("99%"), read_level(97.5), read_level("0.95")
    (0.99, 0.975, 0.95)
    """
    try:
        level = float(str(given).strip().removesuffix("%").replace(",", "."))
    except ValueError:
        level = math.nan
    if level > 1:
        level /= 100
    level = round(level, LEVEL_DECIMALS)
    lowest, highest = LEVEL_RANGE
    if not lowest <= level <= highest:
        raise SynthError(f"level must be from {lowest:.0%} to {highest:.1%}, not {given!r}")
    return level


def _exposure(weights: Collection[float]) -> _Exposure:
    return _Exposure(net=sum(weights), gross=sum(map(abs, weights)))


def _are_percentages(bare: Mapping[str, float], signed: list[float]) -> bool:
    """Whether the `bare` weights are percentages or fractions; an error if they may be either.

    `signed` are the other weights, which had a % sign, as fractions.
    """
    sizes = [abs(value) for value in bare.values()]
    as_fractions = _exposure([*signed, *bare.values()])
    as_percentages = _exposure([*signed, *(value / 100 for value in bare.values())])
    fractions_allowed = as_fractions.gross <= MAX_GROSS

    # A reading that invests exactly the capital is the one meant.
    if fractions_allowed and abs(as_fractions.net - 1) <= ROUNDING:
        return False
    # Small numbers must not pass for rounding, which is therefore at most a tenth of them.
    rounding = min(PERCENT_ROUNDING, sum(sizes) / 10) / 100
    if abs(as_percentages.net - 1) < rounding or abs(as_percentages.gross - 1) < rounding:
        return True

    # Failing that, small numbers are fractions.
    nearly_invested = abs(as_percentages.net - 1) <= NEARLY_INVESTED
    largest = max(sizes)
    are_small = largest < LARGEST_MULTIPLE
    if signed:  # beside percentages, a number of 1 or more may have lost its % sign
        are_small = largest < 1 or (largest == 1 and not nearly_invested)
    if fractions_allowed and are_small:
        return False

    # And large ones are percentages, if they make a usual book.
    least_gross, most_gross = USUAL_GROSS
    is_usual = least_gross <= as_percentages.gross <= most_gross and min(sizes) >= 1
    if sum(sizes) >= LARGEST_MULTIPLE and (nearly_invested or is_usual):
        return True

    name = max(bare, key=lambda name: abs(bare[name]))
    value = bare[name]
    raise SynthError(
        f"weights: {name}={value:g} may be a percentage, a multiple of the capital or an amount of money, and they "
        f"come to {as_fractions.gross:,.6g} times the capital as written. Give each as a share of capital with a % "
        f"sign: {name}={value:g}% is {value / 100:g} of it, and {name}=200% is twice it"
    )


def _checked_entries(given: Amounts, symbols: Sequence[str], what: str) -> list[_Entry]:
    """One finite amount for each symbol that is named. `what` starts each error."""
    if isinstance(given, str):
        entries = _parse(given, what)
    elif hasattr(given, "items"):  # a mapping, or a pandas series
        entries = [_Entry(str(name), value, has_percent_sign=False) for name, value in given.items()]
    else:
        raise SynthError(f"{what} must be text such as 'GE=20%', or map symbols to fractions, not {given!r:.60}")
    checked = {}
    for entry in entries:
        name = symbol(entry.name)
        if name not in symbols:
            raise SynthError(f"{what}: unknown symbol {name!r}; the model has {some(symbols, 30)}")
        if name in checked:
            raise SynthError(f"{what}: {name} is named twice; give it one amount")
        value = number(f"{what}: {name}", entry.value, float, -MAX_AMOUNT, MAX_AMOUNT)
        checked[name] = _Entry(name, value, entry.has_percent_sign)
    return list(checked.values())


def _parse(text: str, what: str) -> list[_Entry]:
    """The pairs in text such as "GE=60%, KO:0,4". A comma between digits is a decimal mark."""
    if len(text) > MAX_TEXT:
        raise SynthError(f"{what}: the text is longer than {MAX_TEXT:,} characters")
    text = _MINUS_SIGNS.sub("-", text)
    text = " ".join(text.split()).strip(",; ")
    entries = []
    position = 0
    while position < len(text):
        pair = _PAIR.match(text, position)
        if not pair:
            raise SynthError(f"{what}: cannot read {text[position:][:40]!r}; write SYMBOL=0.2 or SYMBOL=20%")
        value = float(pair["value"].replace(",", ".").replace(" ", ""))
        has_percent_sign = bool(pair["percent"])
        if has_percent_sign:
            value /= 100
        entries.append(_Entry(pair["name"], value, has_percent_sign))
        position = pair.end()
    return entries
