"""Phrases shared by the messages and notes about prices."""

from collections.abc import Iterable


def some(items: Iterable[object], most: int = 10) -> str:
    """A list short enough to read.

    >>> some("ABCDE", most=3)
    'A, B, C and 2 more'
    """
    texts = list(map(str, items))
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def first_line(error: Exception) -> str:
    """As much of a library's error as fits in one of ours."""
    return str(error).partition("\n")[0][:200]


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "day"), count(1200, "day")
    ('1 day', '1,200 days')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: float) -> str:
    """
    >>> byte_size(512), byte_size(2.448e12)
    ('512 bytes', '2.45 TB')
    """
    units = ("bytes", "kB", "MB", "GB", "TB", "PB", "EB")
    power = sum(size >= 999.5 * 1000**step for step in range(len(units) - 1))
    return f"{size / 1000**power:.3g} {units[power]}"
