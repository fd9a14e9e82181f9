"""Weights, shocks and levels as people type them."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from synth_models.data.settings import symbol
from synth_models.errors import SynthError
from synth_models.models.settings import number
from synth_models.wording import some

Amounts = str | Mapping[str, float]

MAX_GROSS = 10  # times the capital
MAX_TEXT = 100_000
ROUNDING = 5e-4  # by which weights may miss 1 and count as fully invested
# Weights without a % sign. Wider bounds refuse less, and misread more by a factor of 100.
LARGEST_MULTIPLE = 5  # from here on, a weight is as likely a percentage as a multiple of the capital
USUAL_GROSS = (0.2, 2)  # the exposure that percentages may come to, as a share of capital
NEARLY_INVESTED = 0.1  # the cash or borrowing beside percentages that are plainly meant to add up to about 100

_NUMBER = r"[-+]? ?(\d+([.,]\d+|\.)?|\.\d+)([eE][-+]?\d+)?"
_PAIR = re.compile(rf"(?P<name>[^,;]{{1,60}}?) ?[=:] ?(?P<value>{_NUMBER}) ?(?P<percent>%?)([,; ]+|$)")


def by_symbol(given: Amounts, symbols: Sequence[str], what: str) -> dict[str, float]:
    """Fractions by symbol, from a mapping or from text.

    >>> by_symbol("ge = 60 %, KO:-0.4", ["GE", "KO"], "weights")
    {'GE': 0.6, 'KO': -0.4}
    """
    return _amounts(given, symbols, what)[0]


def read_weights(given: Amounts, symbols: Sequence[str]) -> tuple[dict[str, float], list[str]]:
    """Each holding as a share of capital, negative if short, and notes on how they were read.

    Numbers without a % sign are all fractions or all percentages. Nothing is rescaled to add up to 1.

    >>> read_weights("GE=60,KO=40", ["GE", "KO"])
    ({'GE': 0.6, 'KO': 0.4}, ['The weights without a % sign were read as percentages.'])
    """
    if isinstance(given, str) and given.strip().casefold() == "equal":
        given = dict.fromkeys(symbols, 1 / len(symbols))
    amounts, marked = _amounts(given, symbols, "weights")
    weights = {name: value for name, value in amounts.items() if value}
    if not weights:
        raise SynthError(f"weights: the portfolio holds nothing; write them as {symbols[0]}=0.6 or {symbols[0]}=60%")
    notes = []
    bare = {name: value for name, value in weights.items() if name not in marked}
    if bare and _are_percentages(bare, [value for name, value in weights.items() if name in marked]):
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
    """First-day moves, as simple returns."""
    shock = by_symbol(given, symbols, "shock")
    for name, move in shock.items():
        if not -0.99 <= move <= 1:
            raise SynthError(f"shock: {name} moves by {move:+,.0%}, outside -99% to +100%; a fall of a fifth is -20%")
    return shock


def read_level(given: str | float) -> float:
    """A confidence level.

    >>> read_level("99%"), read_level(97.5), read_level("0.95")
    (0.99, 0.975, 0.95)
    """
    try:
        level = float(str(given).strip().removesuffix("%").replace(",", "."))
    except ValueError:
        level = math.nan
    if not 0.8 <= (level := round(level / 100 if level > 1 else level, 9)) <= 0.999:
        raise SynthError(f"level must be from 80% to 99.9%, not {given!r}")
    return level


def _exposure(weights: Collection[float]) -> tuple[float, float]:
    """Net and gross."""
    return sum(weights), sum(map(abs, weights))


def _are_percentages(bare: Mapping[str, float], marked: list[float]) -> bool:
    """Whether the `bare` weights are percentages or fractions; an error if they may be either.

    `marked` are the other weights, which had a % sign, as fractions.
    """
    sizes = [abs(value) for value in bare.values()]
    net, gross = _exposure([*marked, *bare.values()])
    percent_net, percent_gross = _exposure([*marked, *(value / 100 for value in bare.values())])

    # A reading that invests exactly the capital is the one meant. Small numbers must not pass for its rounding.
    if abs(net - 1) <= ROUNDING and gross <= MAX_GROSS:
        return False
    rounding = min(0.5, sum(sizes) / 10) / 100
    if min(abs(percent_net - 1), abs(percent_gross - 1)) < rounding:
        return True

    nearly_invested = abs(percent_net - 1) <= NEARLY_INVESTED
    if marked:  # beside percentages, a number of 1 or more may have lost its % sign
        are_multiples = max(sizes) < 1 or (max(sizes) == 1 and not nearly_invested)
    else:
        are_multiples = max(sizes) < LARGEST_MULTIPLE
    if are_multiples and gross <= MAX_GROSS:
        return False
    usual = USUAL_GROSS[0] <= percent_gross <= USUAL_GROSS[1] and min(sizes) >= 1
    if sum(sizes) >= LARGEST_MULTIPLE and (nearly_invested or usual):
        return True

    name, value = max(bare.items(), key=lambda pair: abs(pair[1]))
    raise SynthError(
        f"weights: {name}={value:g} may be a percentage, a multiple of the capital or an amount of money, and they "
        f"come to {gross:,.6g} times the capital as written. Give each as a share of capital with a % sign: "
        f"{name}={value:g}% is {value / 100:g} of it, and {name}=200% is twice it"
    )


def _amounts(given: Amounts, symbols: Sequence[str], what: str) -> tuple[dict[str, float], set[str]]:
    """Fractions by symbol, and the symbols whose amounts had a % sign."""
    if isinstance(given, str):
        entries = _entries(given, what)
    elif hasattr(given, "items"):
        entries = [(name, value, False) for name, value in given.items()]
    else:
        raise SynthError(f"{what} must be text such as 'GE=20%', or map symbols to fractions, not {given!r:.60}")
    amounts, marked = {}, set()
    for written, value, percent in entries:
        name = symbol(str(written))
        if name not in symbols:
            raise SynthError(f"{what}: unknown symbol {name!r}; the model has {some(symbols, 30)}")
        if name in amounts:
            raise SynthError(f"{what}: {name} is named twice; give it one amount")
        amounts[name] = number(f"{what}: {name}", value, float, -(10**12), 10**12)
        if percent:
            marked.add(name)
    return amounts, marked


def _entries(text: str, what: str) -> list[tuple[str, float, bool]]:
    """Each name, its amount as a fraction, and whether that had a % sign."""
    if len(text) > MAX_TEXT:
        raise SynthError(f"{what}: the text is longer than {MAX_TEXT:,} characters")
    text, pairs, done = " ".join(re.sub("[\u2212\u2013]", "-", text).split()).strip(",; "), [], 0
    while done < len(text):
        if not (pair := _PAIR.match(text, done)):
            raise SynthError(f"{what}: cannot read {text[done : done + 40]!r}; write SYMBOL=0.2 or SYMBOL=20%")
        value = float(pair["value"].replace(",", ".").replace(" ", ""))
        pairs.append((pair["name"], value / 100 if pair["percent"] else value, bool(pair["percent"])))
        done = pair.end()
    return pairs
