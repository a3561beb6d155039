from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from harness.records.tables import SCHEMAS

names = st.sampled_from(["NA", "None", "01", 'a "b"', "<b>x</b>", "数据"])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(name=names, values=st.lists(st.floats(allow_infinity=False), min_size=1, max_size=50))
def test_a_table_reads_back_exactly(tmp_path_factory, name, values):
    schema, path = SCHEMAS["blocks"], tmp_path_factory.mktemp("table") / "blocks.csv"
    key = {"dataset": name, "backend": "xgboost", "method": name, "split": 0, "metric": "mae"}
    table = schema.frame(key | {"block": i, "value": value} for i, value in enumerate(values))
    path.write_bytes(schema.to_bytes(table))
    assert_frame_equal(schema.read(path), table, check_exact=True)
