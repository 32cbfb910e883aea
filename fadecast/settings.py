"""Settings, from flags, `FADECAST_*` variables and a TOML file, in that order of precedence."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field, HttpUrl, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.domain.devices.policy import LightPolicy, is_generic
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.errors import InputError, explain
from fadecast.spelling.text import fold
from fadecast.streams.kafka.options import KafkaOptions


class Settings(BaseSettings, KafkaOptions):
    model_config = SettingsConfigDict(env_prefix="FADECAST_", env_nested_delimiter="__", extra="forbid", frozen=True)

    model: Path | None = Field(None, description="A light model's file, or `generic`. With neither, models are learned")
    http_host: str = "127.0.0.1"
    http_port: int = Field(8066, ge=0, le=65535)
    alertmanager_url: HttpUrl | None = None
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    light: LightPolicy = LightPolicy()
    equipment: EquipmentPolicy = EquipmentPolicy()
    ltb: LtbPolicy = LtbPolicy()
    plan: PlanPolicy = PlanPolicy()

    @field_validator("model")
    @classmethod
    def _names_a_model(cls, model: Path | None) -> Path | None:
        if model and not (is_generic(model) or model.is_file()):
            raise ValueError("it is neither a file nor the word generic")
        return model

    def policies(self) -> dict[str, str]:
        """The JSON that configures each role's processor."""
        return {
            "light": self.light.model_dump_json(),
            "supply": self.model_dump_json(include={"ltb", "plan"}),
            "equipment": self.equipment.model_dump_json(),
        }

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *args: PydanticBaseSettingsSource, **sources: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (sources["init_settings"],)


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Read the settings. A flag that is None was not given; a dict, as in `light={"threshold": 0.8}`, is a section."""
    from pydantic_settings import EnvSettingsSource

    path = config or os.environ.get("FADECAST_CONFIG")
    written = _read_toml(Path(path)) if path else {}
    try:
        given = _overlay(_overlay(written, EnvSettingsSource(Settings)()), flags)
        return Settings(**_respelled(given, Settings))
    except ValidationError as error:
        raise InputError(f"wrong setting: {explain(error)}") from None
    except SettingsError as error:
        raise InputError(f"wrong FADECAST_* variable: {error}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    text = ""
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except (OSError, ValueError) as error:
        pasted = ". It holds no-break spaces or curly quotes: retype them" if set(text) & set("\u00a0“”") else ""
        raise InputError(f"cannot read the settings file {path} as UTF-8 TOML: {error}{pasted}") from None


def _respelled(given: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """A choice among fixed words may be typed in any case, as in "INFO" or "sasl_ssl"."""
    spelled = dict(given)
    for name in given.keys() & model.model_fields.keys():
        value, annotation = given[name], model.model_fields[name].annotation
        if isinstance(value, dict) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
            spelled[name] = _respelled(value, annotation)
        elif isinstance(value, str):
            literals = [each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal]
            spelled[name] = {fold(word): word for each in literals for word in get_args(each)}.get(fold(value), value)
    return spelled


def _overlay(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in top.items():
        if isinstance(value, dict) and isinstance(below := merged.get(name, {}), dict):
            merged[name] = _overlay(below, value)
        elif value is not None:
            merged[name] = value
    return merged
