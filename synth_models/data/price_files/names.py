"""The one table of known column names. Within a kind, the earlier name is preferred."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from synth_models.data.tables.numbers import CURRENCIES, MAX_LENGTH


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DATE = _names("""date tradedate tradingdate pricedate exchangedate datadate dlycaldt asofdate observationdate dates
    dtyyyymmdd datum handelstag data fecha dato tarih tanggal 日期 交易日期 日付 日付け 날짜 일자 дата
    timestamp datetime time opentime windowstart day dt""")
SYMBOL = _names("""symbol ticker tickers symbols tickersymbol stocksymbol symbolcode tic sym ric tscode stockcode
    securitiescode code permno isin wkn cusip sedol secid security securityid instrument asset stock kurzel simbolo
    symbole codigo 代码 股票代码 コード тикер name company""")
ADJUSTED = _names("""adjclose adjustedclose closeadj closeadjusted adjcloseprice adjustedcloseprice adjustedclosingprice
    closepriceadj closepriceadjusted adjustmentclose adjustedprice adjprice priceadj priceadjusted adjprc adjusted
    totalreturnindex totreturnindexgrossdvds totreturnindexnetdvds adjschluss bereinigterschlusskurs cierreajustado
    clotureajustee coursdeclotureajuste fechamentoajustado chiusuraaggiustata 調整後終値 수정종가""")
CLOSE = _names("""close closeprice closingprice priceclose closelast closing pxlast pxclose lastprice last prc prccd
    dlyprc schlusskurs schluss zuletzt letzter cloture coursdecloture dernier cierre ultimo fechamento fechar chiusura
    slotkoers laatste zamkniecie ostatnio senaste slutkurs kapan\u0131s simdi terakhir 收盘 收盘价 收盤價 收市 終値 종가
    закрытие цена price prices shareprice stockprice kurs koers cours precio preco prezzo settle""")
PRICE = ADJUSTED + CLOSE
# Neither a price nor a symbol: a table that has one of these does not have a column per symbol.
OTHER = _names("""open high low volume vol adjopen adjhigh adjlow adjvolume openprice highprice lowprice pxopen pxhigh
    pxlow pxvolume prev previous prevclose bid ask change return returns dividend dividends stocksplits turnover openint
    marketcap eroffnung hoch tief volumen apertura abertura ouverture vw""")
ALSO_TICKERS = _names("open low vol bid ask vw")  # those of them that some exchange lists
# Columns that count rows or restate the date.
COUNTERS = _names("index row unnamed0 indexlevel0 year quarter month week weekday")

_DECORATION = re.compile(
    r"^\d+[a-z]?\.\s"  # numbering
    rf"|[(\[](?!.*adj)[^)\]]*[)\]]\s*$|[ _](in )?({'|'.join(CURRENCIES)})$"  # a unit
    r"|(?<=close)\s*(adjusted )?close price adjusted for.*"  # a web page's tooltip
)
_TICKER = re.compile(
    r"(?!\d+$)\^?[A-Z0-9]{1,6}([.=-][A-Z]{1,3})?"  # BRK.B, ^GSPC, 7203.T; not a bare number
    r"|\S+( \S+)? (?i:equity|index|curncy|comdty)"  # Bloomberg's
)
_JOINT = re.compile(r"[\s_.,:|'/-]+")  # between a symbol and a field


class JoinedName(NamedTuple):
    """The parts of a column's name such as KO.Adjusted."""

    symbol: str
    price: str


@lru_cache(maxsize=1 << 14)
def key(name: str) -> str:
    """A name without its case, accents, punctuation, numbering or unit.

    >>> key("5. Adjusted Close (USD)"), key("<CLOSE>"), key("Último")
    ('adjustedclose', 'close', 'ultimo')
    """
    plain = unicodedata.normalize("NFKD", name).casefold().strip()
    letters = "".join(filter(str.isalnum, _DECORATION.sub("", plain) or plain))
    return unicodedata.normalize("NFC", letters)


def is_ticker(text: str) -> bool:
    """Whether a text is shaped like a ticker, and is not a currency or a column's name.

    >>> [is_ticker(text) for text in ("BRK.B", "^GSPC", "7203.T", "KO US Equity", "USD", "Prices", "2021")]
    [True, True, True, True, False, False, False]
    """
    return bool(_TICKER.fullmatch(text)) and key(text) not in (*CURRENCIES, *PRICE, "date")


def rank(name: str, known: tuple[str, ...], wanted: str | None = None) -> int | None:
    """A name's place among the `known` ones, if it has one. A name that the user has `wanted` replaces them."""
    if wanted is not None:
        return 0 if _as_typed(name) == _as_typed(wanted) else None
    return known.index(key(name)) if key(name) in known else None


def rank_or_last(name: str, known: tuple[str, ...]) -> int:
    """`rank`, to sort by: a name that is not known comes after all that are."""
    place = rank(name, known)
    return len(known) if place is None else place


def _as_typed(name: str) -> str:
    """A name without what a user would not type in a setting. It keeps more than `key`, such as a unit."""
    return re.sub(r"[\s_<>]", "", name).casefold()


def split(name: str, wanted: str | None = None) -> JoinedName | None:
    """The symbol and the price's name, from a name that joins them in either order.

    >>> [tuple(split(name)) for name in ("BRK.B.Adjusted", "Adj Close_KO", "('Close', 'KO')")], split("KO")
    ([('BRK.B', 'Adjusted'), ('KO', 'Adj Close'), ('KO', 'Close')], None)
    """
    name = name.strip("()' ")
    candidates = []
    for joint in _JOINT.finditer(name[:MAX_LENGTH]):
        left, right = name[: joint.start()], name[joint.end() :]
        candidates += [JoinedName(left, right), JoinedName(right, left)]
    priced = [joined for joined in candidates if rank(joined.price, PRICE, wanted) is not None]
    if not priced:
        return None
    best = min(priced, key=lambda joined: len(joined.symbol))
    is_field = key(best.symbol) in OTHER and key(best.symbol) not in ALSO_TICKERS  # as in "Open Price"
    return None if is_field else best
