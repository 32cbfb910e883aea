import pytest

from fadecast.models.light.model import builtin_model


@pytest.fixture(scope="session")
def other_model():
    """A model that expects faster wear than the built-in one."""
    model = builtin_model()
    wear = model.wear.model_copy(update={"early_loss": 1.3 * model.wear.early_loss})
    return type(model).model_validate(model.model_dump() | {"generic": False, "wear": wear, "roots": model.roots[::-1]})
