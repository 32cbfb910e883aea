"""The message of the readings topic, and the settings that say how senders write it.

`Reading` is the one declaration of its fields. The decoder, the engine's record, the columns of a file, the `fields`
setting and the JSON Schema are all made from it.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from fadecast import limits

# Events are stored by their place, so add a new one at the end.
Event = Literal["replaced", "recalibrated", "cleaned", "off", "retired", "corrected"]
OutputUnit = Literal["ratio", "percent"]
TemperatureUnit = Literal["celsius", "kelvin"]

Name = Annotated[str, Field(min_length=1, max_length=limits.ID_LENGTH)]
# A dark sensor reads a little under zero.
Ratio = Annotated[float, Field(ge=-0.05, le=2)]
Milliwatts = Annotated[float, Field(ge=-0.5, le=1e9)]
Signal = Annotated[float, Field(ge=-0.5, le=1e12)]
Hours = Annotated[float, Field(ge=0, le=1e6)]
Celsius = Annotated[float, Field(ge=-80, le=200)]
Milliamperes = Annotated[float, Field(ge=0, le=1e6)]


@with_config(ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, strict=True))
class Reading(TypedDict):
    """One reading of one device. It needs `hours` or `time`, and an output or an `event`."""

    device_id: Annotated[Name, Field(description="The device. It is the best key for the record, but any will do")]
    hours: NotRequired[Annotated[Hours | None, Field(description="By the device's meter. Absent, they follow `time`")]]
    relative_output: NotRequired[Annotated[Ratio | None, Field(description="Output as a ratio: 1.0 when new")]]
    radiant_power_mw: NotRequired[Annotated[Milliwatts | None, Field(description="Output, where no ratio is known")]]
    temperature_c: NotRequired[Annotated[Celsius | None, Field(description="Absent means as before")]]
    current_ma: NotRequired[Annotated[Milliamperes | None, Field(description="Drive current. Absent means as before")]]
    sensor_output: NotRequired[Annotated[Signal | None, Field(description="Output in any unit: mW/cm², lux, volts")]]
    output_when_new: NotRequired[
        Annotated[Signal | None, Field(description="In the unit of the power or the sensor. Absent, the first reading")]
    ]
    time: NotRequired[
        Annotated[str | float | None, Field(description="ISO 8601, UTC by default; or s, ms, µs or ns since 1970")]
    ]
    part_number: NotRequired[Annotated[Name | None, Field(description="The LED's. It picks the model and threshold")]]
    site: NotRequired[Annotated[Name | None, Field(description="Where the device is")]]
    unit_id: NotRequired[Annotated[Name | None, Field(description="The reactor or lamp head that the device is in")]]
    lot: NotRequired[Annotated[Name | None, Field(description="The LED's production lot")]]
    event: NotRequired[Annotated[Event | None, Field(description="What happened just before this reading")]]
    output_unit: NotRequired[
        Annotated[OutputUnit | None, Field(description="Of this `relative_output`, whatever the setting says")]
    ]
    temperature_unit: NotRequired[
        Annotated[TemperatureUnit | None, Field(description="Of this `temperature_c`, whatever the setting says")]
    ]


LIMITS: dict[str, dict[str, Any]] = {
    name: field.get("anyOf", [field])[0] for name, field in TypeAdapter(Reading).json_schema()["properties"].items()
}
"""The JSON Schema of each field's value, for checks that are faster than validating readings one by one."""
NUMBERS = tuple(name for name, limit in LIMITS.items() if "maximum" in limit)
LABELS = tuple(name for name, limit in LIMITS.items() if "maxLength" in limit and name != "device_id")
"""Names that many devices share. They are stored by their place, so add a new one after the others."""
OUTPUTS = ("relative_output", "radiant_power_mw", "sensor_output")
"""A reading's output is the first of these that it has."""
SIDE_VALUES = ("temperature_c", "current_ma", "time", "output_when_new")
"""A wrong one costs only itself: the reading counts without it."""

FieldName: Any = Literal[tuple(LIMITS)]


class ReadingFormat(BaseModel):
    """How readings are written, on the topic and in files alike."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    output_unit: OutputUnit = Field("ratio", description="The unit of `relative_output` as it is sent")
    temperature_unit: TemperatureUnit = Field("celsius", description="The unit of `temperature_c` as it is sent")
    fields: dict[FieldName, str] = Field({}, description="Where a message has each field, such as `lamp.hours`")
