import math
import operator
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.rules.baselines import Baseline
from airflow_dq_provider.rules.conditions import SUBJECTS, Condition

SIGNS = {">": operator.gt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("value>-1.5", [Fraction(-3, 2)]),
        ("VALUE Between 1,000 AND 5_000", [1000, 5000]),
        ("value between 0 and 5 %", [0, Fraction(1, 20)]),
        ("value < 6h", [21_600]),
        ("value not between 30min and 1d", [1800, 86_400]),
        ("value <= 10GB", [10 * 1024**3]),
        ("change ＞ ０.１％", [Fraction(1, 1000)]),
        ("value ≥ 1e-9", [Fraction(1, 10**9)]),
        ("value == 9007199254740993", [9007199254740993]),
    ],
)
def test_numbers_are_exact_and_in_base_units(text, numbers):
    assert [list(term.numbers) for term in Condition.parse(text).terms] == [numbers]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends where value, rise, drop or change is expected"),
        ("valeu > 1", "did you mean 'value'"),
        ("> 1", "expected value, rise"),
        ("value => 1", "not '=>'"),
        ("value > 1 and", "ends where"),
        ("value > 1,5", "not ','"),
        ("value > 0,500", "not ','"),
        ("value > 10²", "not '²'"),
        ("value > 5k", "not 'k'"),
        ("value > nan", "expected a number"),
        ("value > 1e999999999", "not 'e'"),
        ("value between 5 and 1", "lower end"),
        ("value between 1 and 5%", "same kind of unit"),
        pytest.param("value > 1 or " * 100, "at most 1,000", id="long"),
    ],
)
def test_a_bad_condition_says_why(text, message):
    with pytest.raises(ValueError, match=message):
        Condition.parse(text)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("value > 0 or drop > 1", True),
        ("value > 9 or drop > 1", None),
        ("value > 9 and drop > 1", False),
        ("value > 0 and drop > 1", None),
        ("value between 5 and 6 and value not between 6 and 7", True),
        ("rise > 1000000%", True),
    ],
)
def test_an_unknown_term_matters_only_where_it_decides(text, verdict):
    measured = {"value": Fraction(5), "drop": None, "rise": math.inf}
    assert Condition.parse(text).holds(lambda term: measured[term.subject]) is verdict


terms = st.tuples(st.sampled_from(SUBJECTS), st.sampled_from(list(SIGNS)), st.decimals(-2, 2, places=1), st.booleans())


@given(st.lists(st.lists(terms, min_size=1, max_size=3), min_size=1, max_size=3), st.decimals(-2, 2, places=1))
def test_a_condition_agrees_with_python(alternatives, value):
    text = " or ".join(
        " and ".join(
            f"{subject} {sign} {f'{number * 100}%' if percent else number}" for subject, sign, number, percent in part
        )
        for part in alternatives
    )
    expected = any(all(SIGNS[sign](value, number) for _, sign, number, _ in part) for part in alternatives)
    assert Condition.parse(text).holds(lambda term: Fraction(value)) is expected


pieces = st.sampled_from(
    [*SUBJECTS, *SIGNS, "and", "or", "not", "between", "1", "0", "-", ".", ",", "e", "%", "h", " "]
)


@given(st.lists(pieces | st.text(max_size=2), max_size=8), st.sampled_from(["", "value > ", "drop between 0 and 1"]))
def test_any_text_is_refused_or_reads_back_the_same(words, start):
    try:
        condition = Condition.parse(start + "".join(words))
    except ValueError as error:
        assert "expected" in str(error) or "'between'" in str(error)
    else:
        assert Condition.parse(condition.text) == condition


@pytest.mark.parametrize("text", ["1d", "7d", "24h", "mean_30d", "month_start", "previous"])
def test_a_baseline_keeps_its_spelling(text):
    assert str(Baseline.parse(text.upper())) == text


@pytest.mark.parametrize("text", ["0d", "7", "-1d", "mean_9999d", "last_week"])
def test_a_bad_baseline_is_refused(text):
    with pytest.raises(ValueError, match=text):
        Baseline.parse(text)
