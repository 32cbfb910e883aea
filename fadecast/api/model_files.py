"""Reading a light model's file."""

from pathlib import Path

from fadecast.domain.devices.policy import is_generic
from fadecast.errors import InputError
from fadecast.limits import MESSAGE_BYTES
from fadecast.models.light.model import LightModel, builtin_model


def load_model(path: str | Path | None) -> LightModel:
    """The model in a file, or the built-in generic model for no path or the word `generic`."""
    if path is None or is_generic(path):
        return builtin_model()
    try:
        with Path(path).open("rb") as file:
            return LightModel.from_json(file.read(MESSAGE_BYTES + 1))
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path} is {error}") from None
