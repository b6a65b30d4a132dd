import pytest

from warehouse.mart import Mart


@pytest.fixture
def mart(request, transvase):
    kind = getattr(request, "param", "sqlite")
    return Mart(transvase, None if kind == "sqlite" else request.getfixturevalue(kind))
