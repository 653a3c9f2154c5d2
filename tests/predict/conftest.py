import pytest
from threadpoolctl import threadpool_limits

from permview._importance.compute import fused
from permview._predict.compose import new_values
from permview._predict.families import trees


@pytest.fixture(autouse=True, scope="module")
def compile_small_jobs():
    """Small tables keep the tests quick, and would otherwise be left to the model."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setattr(trees, "MIN_WALKS", 0)
        patch.setattr(fused, "MIN_VALUES", 0)
        patch.setattr(new_values, "FEWEST_ROWS", 0)
        yield
