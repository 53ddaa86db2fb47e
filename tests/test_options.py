from pathlib import Path

import pytest

from tagstream.errors import TagstreamError
from tagstream.options import Options


@pytest.mark.parametrize(
    "bad", [{"threshold": 1.5}, {"threshold": float("nan")}, {"max_tags": 0}, {"ask": -1}]
)
def test_a_value_out_of_range_is_refused_by_name(bad):
    with pytest.raises(TagstreamError, match=next(iter(bad))):
        Options(**bad)


def test_a_model_may_be_named_from_the_home_folder():
    assert Path(Options(model="~/encoder").model) == Path.home() / "encoder"
