import exchange_calendars
import numpy as np
import pytest

from synth_models import SynthError
from synth_models.scenarios.calendars import _exchanges, _holidays, find_calendar

DAY = np.datetime64
EVERY_DAY = DAY("2020-01-01") + np.arange(600)
WEEKDAYS = np.busday_offset("2020-01-01", np.arange(600))


def sessions(code, start="2019-01-01", end="2022-12-28"):
    return exchange_calendars.get_calendar(code, start=start, end=end).sessions.to_numpy().astype("datetime64[D]")


@pytest.mark.parametrize("code", ["XNYS", "XLON", "XTKS", "XASX"])
def test_prices_get_their_own_exchange_and_its_days_for_decades(code):
    calendar = find_calendar(sessions(code))
    assert calendar.name == code
    days = calendar.after(DAY("2022-12-28"), 3000)
    np.testing.assert_array_equal(days, sessions(code, "2022-12-29", str(days[-1])))
    assert len(days) == 3000


def test_a_few_missing_days_are_forgiven_but_two_exchanges_at_once_are_not():
    new_york = sessions("XNYS")
    assert find_calendar(np.delete(new_york, [-10, -200])).reason.endswith("but for 2 days")
    assert find_calendar(np.intersect1d(new_york, sessions("XTKS"))).name == "weekdays"


@pytest.mark.parametrize("week", ["1111100", "1111111", "1111001"])
def test_without_holidays_the_prices_keep_their_own_week(week):
    days = np.busday_offset("2020-01-01", np.arange(700), weekmask=week)
    calendar = find_calendar(days[:600])
    assert calendar.name == "weekdays"
    np.testing.assert_array_equal(calendar.after(days[599], 100), days[600:])


@pytest.mark.parametrize(
    ("code", "start", "words"), [("XSHG", "2023-06-30", "known after 20"), ("XTKS", "1990-01-05", "known before 1997")]
)
def test_years_that_an_exchange_has_not_published_get_weekdays_and_say_so(code, start, words):
    calendar = find_calendar(WEEKDAYS, code)
    days = calendar.after(DAY(start), 5000)
    assert len(days) == 5000 and (np.diff(days) > np.timedelta64(0, "D")).all()
    assert np.busday_count(days[0], days[-1]) > 5020  # the holidays that are known are kept
    assert words in calendar.describe(days)


@pytest.mark.parametrize(("code", "start"), [("XNYS", "2022-12-24"), ("ASEX", "2015-06-26")])  # Athens shut for weeks
@pytest.mark.parametrize("horizon", [1, 3, 2520])
def test_seven_day_prices_get_a_named_exchanges_sessions_from_any_start(code, start, horizon):
    calendar = find_calendar(EVERY_DAY, code)
    days = calendar.after(DAY(start), horizon)
    np.testing.assert_array_equal(days, sessions(code, str(DAY(start) + 1), "2035-01-01")[:horizon])
    assert "whose week has 7 days to its 5" in calendar.describe(days)


@pytest.mark.parametrize("name", ["weekdays", "XSHG"])
def test_a_named_calendar_has_no_weekends_where_it_knows_no_holidays(name):
    days = find_calendar(EVERY_DAY, name).after(DAY("2060-01-03"), 300)
    np.testing.assert_array_equal(days, np.busday_offset("2060-01-05", np.arange(300)))


def test_the_rules_of_every_exchange_can_be_read_without_its_schedule():
    first, last = DAY("2022-01-04"), DAY("2022-12-30")
    holidays = {code: _holidays(code, first, last) for code in _exchanges()}
    for code in ("XNYS", "XSHG"):  # one has rules, and the other a list
        weekdays = np.busday_offset(first, np.arange(np.busday_count(first, last) + 1))
        np.testing.assert_array_equal(np.setdiff1d(weekdays, holidays[code]), sessions(code, str(first), str(last)))


def test_every_exchange_can_be_named_and_nothing_else():
    assert set(_exchanges()) == set(exchange_calendars.get_calendar_names(include_aliases=False))
    assert find_calendar(WEEKDAYS, " nasdaq").name == "XNYS"
    with pytest.raises(SynthError, match="did you mean 'XLON'"):
        find_calendar(WEEKDAYS, "xlond")
