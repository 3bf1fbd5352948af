import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from jaxrl.storage.tables import escape, unescape, write_csv


@given(st.text("'=+-@a1\t", max_size=5))
def test_escaping_is_safe_and_reversible(text):
    assert not escape(text).startswith(("=", "+", "-", "@", "\t"))
    assert unescape(escape(text)) == text


def test_labels_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(pd.DataFrame({"agent": ["=1+1", "a,b"], "return": [-1.5, None]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == 'agent,return\n\'=1+1,-1.5\n"a,b",\n'
    assert [file.name for file in tmp_path.iterdir()] == ["t.csv"]
