"""Phrases that messages and notes share."""

from collections.abc import Iterable

MAX_QUOTED_ERROR = 200  # characters
BYTE_UNITS = ("bytes", "kB", "MB", "GB", "TB", "PB", "EB")


def some(items: Iterable[object], most: int = 10) -> str:
    """A list short enough to read.

    >>> some("ABCDE", most=3)
    'A, B, C and 2 more'
    """
    texts = list(map(str, items))
    shown = ", ".join(texts[:most])
    if len(texts) <= most:
        return shown
    return f"{shown} and {len(texts) - most:,} more"


def first_line(error: BaseException) -> str:
    """As much of a library's error as fits in one of ours."""
    return str(error).partition("\n")[0][:MAX_QUOTED_ERROR]


def count(number: int, noun: str) -> str:
    """A number with its noun, in the plural unless it is 1.

    >>> count(1, "day"), count(1200, "day")
    ('1 day', '1,200 days')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: float) -> str:
    """A number of bytes to three digits, in decimal units.

    >>> byte_size(512), byte_size(2.448e12)
    ('512 bytes', '2.45 TB')
    """
    power = 0
    while power < len(BYTE_UNITS) - 1 and size >= 999.5 * 1000**power:  # from 999.5 on, three digits round to 1,000
        power += 1
    return f"{size / 1000**power:.3g} {BYTE_UNITS[power]}"


def option(name: str, value: str | None = None) -> str:
    """A setting as a message names it: for synth.toml and for the command line.

    >>> print(option("date_order", "dmy"))
    date_order = "dmy" (--date-order dmy)
    """
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return f"{name} ({flag})"
    return f'{name} = "{value}" ({flag} {value})'
