import pytest
from django.utils.html import strip_tags

from foundation.intervals import Rate
from foundation.money import decimal_string, format_dollars, to_nanos
from foundation.templatetags.display import compact, rate, with_code


@pytest.mark.parametrize(
    ("dollars", "shown"),
    [("0", "$0.00"), ("0.0003", "$0.0003"), ("0.6", "$0.60"), ("1234.567", "$1,234.57"), ("-0.0421", "-$0.042")],
)
def test_small_amounts_keep_their_digits(dollars, shown):
    assert format_dollars(to_nanos(dollars)) == shown


@pytest.mark.parametrize("dollars", ["0", "10", "2.71775925", "0.000000001", "-100.5"])
def test_an_exact_amount_survives_the_round_trip(dollars):
    assert decimal_string(to_nanos(dollars)) == dollars


def test_a_rate_shows_its_sample_size_and_interval():
    assert strip_tags(rate(Rate(84, 200))) == "42% 84 of 200, 95% interval 35–49%"
    assert Rate(0, 10).interval == pytest.approx((0, 0.2775), abs=1e-4)


def test_counts_are_shortened():
    assert [compact(n) for n in (950, 12_400, 999_990, None)] == ["950", "12.4k", "1M", "–"]


def test_only_backticks_are_markup():
    assert with_code("<b>Call</b> `f<x>` or ` not") == "&lt;b&gt;Call&lt;/b&gt; <code>f&lt;x&gt;</code> or ` not"
