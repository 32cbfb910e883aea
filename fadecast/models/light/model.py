"""A trained light model, and its file: a few kB of JSON, with no code in it."""

import hashlib
from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fadecast.errors import InputError, explain
from fadecast.limits import MESSAGE_BYTES
from fadecast.models.light import formats
from fadecast.models.light import layout as at
from fadecast.models.light.layout import Floats

Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Positive = Annotated[float, Field(ge=1e-12, le=1e9)]
Size = Annotated[float, Field(ge=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Power = Annotated[float, Field(ge=0.01, le=4)]
Multiple = Annotated[float, Field(ge=0, le=1e4)]
Root = Annotated[tuple[Number, ...], Field(min_length=at.WEIGHTS, max_length=at.WEIGHTS)]

_LEAST_ONSET = 1e-9
_LEAST_POWER = 1e-6


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Range(_Part):
    """The values that training saw. They also set the nets' scaling."""

    lowest: Number
    typical: Number
    highest: Number

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.lowest <= self.typical <= self.highest:
            raise ValueError("lowest, typical and highest must rise")
        return self

    @staticmethod
    def packed(span: "Range | None") -> tuple[float, float, float]:
        return (span.lowest, span.typical, span.highest) if span else (np.nan, np.nan, np.nan)


class Wear(_Part):
    """The numbers of the fleet's law, in the order of `layout`. `fleet_law` explains the terms."""

    bend: Share = Field(description="Loss of output is damage / (1 + bend × damage)")
    early_loss: Size = Field(description="The fleet's damage from the early term, when the clock reads 1")
    early_power: Annotated[float, Field(ge=-4, le=4)]
    late_loss: Size = Field(description="The same for the late term")
    late_power: Power
    activation_ev: Annotated[float, Field(ge=-3, le=3)] = Field(description="Arrhenius energy of the clock's speed")
    current_power: Annotated[float, Field(ge=-10, le=10)] = Field(description="The clock's speed goes as current^this")
    offset_sd: Size = Field(description="Spread of devices' starting level")
    early_sd: Size = Field(description="Spread of the early term, as a share of it")
    late_sd: Size = Field(description="Spread of the late term")
    correlation: Annotated[float, Field(ge=-1, le=1)] = Field(description="Between a device's two terms")
    shape_power: Share = Field(description="Shape and pattern grow as the clock's speed to this power")
    early_drift: Size = Field(description="Random walk of a device's early term, as a share of it")
    late_drift: Size = Field(description="Random walk of its late term")
    time_walk: Size = Field(description="Random walk of its damage, with hours")
    wear_walk: Size = Field(description="Random walk of its damage, with damage")
    wear_jitter: Size = Field(description="Error in each gain of damage, as a share of it")
    transient_sd: Size = Field(description="Size of passing departures")
    transient_hours: Positive = Field(description="How long they last")
    noise_sd: Annotated[float, Field(ge=1e-9, le=100)] = Field(description="Noise in a measurement")
    noise_fade: Share = Field(description="0 if that noise stays as output falls, and 1 if it falls in step")
    noise_share: Size = Field(description="Further noise, as a share of the damage")
    freedom: Annotated[float, Field(ge=2, le=1000)] = Field(description="Measurements that the noise level is worth")
    relearning: Size = Field(description="How far a run of misses to one side reopens the late term")
    width: Annotated[float, Field(ge=0.01, le=100)] = Field(description="Interval factor, from a backtest")
    soon_sigmas: Size = Field(description="How far above its median the damage is at P10 of life, from a backtest")
    late_sigmas: Size = Field(description="How far below at P90")
    asm_share: Share = Field(description="The ASM's share in the default forecast")
    clock_hours: Positive = Field(description="Hours at the typical stress until the clock reads 1")
    clock_reach: Positive = Field(description="How far the clock ran in training")
    early_onset: Size = Field(description="The early term is a power of the clock plus this")
    shape_by_clock: bool = Field(description="The shape's hours are those of the wear clock, at the typical stress")

    @model_validator(mode="after")
    def _early_term_rises(self) -> Self:
        if self.early_onset < _LEAST_ONSET and (self.early_onset > 0 or self.early_power <= 0):
            raise ValueError(f"early_onset must be at least {_LEAST_ONSET}, or 0 with an early_power above 0")
        return self


class Extrapolation(_Part):
    """How wrong the law may be beyond the ages seen. A distance is the logarithm of an age over the oldest seen."""

    faster_sd: Size = Field(description="Error in a gain of damage toward darker, as a share of it, at distance 1")
    slower_sd: Size = Field(description="The same toward brighter")
    onset_sd: Size = Field(description="Damage from wear that has not shown yet, at distance 1")
    unseen_scatter: Size = Field(description="Variance of what a whole fleet does at once, as a share of a device's")
    collapse_distance: Positive = Field(description="P10 of life lies no further than this")
    respite_distance: Positive = Field(description="Where P90 of life lies twice as far as P50")

    def packed(self) -> Floats:
        return np.array(list(self.model_dump().values()))


class Law(_Part):
    """The prior of one law in the bank. `laws` explains the terms."""

    weight: Annotated[float, Field(ge=1e-6, le=1)]
    noise_sd: Annotated[float, Field(ge=1e-6, le=10)]
    offset_sd: Multiple = Field(description="Spread of the starting level, over the noise")
    rate: Size
    rate_sd: Multiple = Field(description="Spread of the rate, over the noise")
    drift: Size = Field(description="Random walk of the rate, as a share of it")
    noise_drift: Size = Field(description="The same, over the noise")
    walk: Size = Field(description="Random walk of the level, with damage")
    noise_walk: Size = Field(description="The same with age, over the noise")


class Bank(_Part):
    """The bank of laws, and its share in the forecast."""

    share: Share = Field(description="Its share at the ages that training saw")
    share_beyond: Share = Field(description="Its share far beyond them")
    freedom: Annotated[float, Field(ge=0.01, le=1000)] = Field(description="Measurements that a prior noise is worth")
    memory: Annotated[float, Field(ge=1, le=1000)] = Field(description="Measurements that the noise remembers")
    switching: Share = Field(description="How far the weights go back to their priors at each measurement")
    rise_fade: Size = Field(description="How fast a rise in output levels off")
    jump: Annotated[float, Field(ge=1, le=100)] = Field(description="Sigmas at which a miss is a step or an outlier")
    width: Annotated[float, Field(ge=0.01, le=100)] = Field(description="Interval factor")
    tail: Size = Field(description="How much wider the interval is while the noise is unsure")
    disagreement: Size = Field(description="Factor on the variance between the laws")
    bias_rate: Share = Field(description="The share of each miss in the running mean of the misses")
    lag: Size = Field(description="How much faster wear is than the laws say, after a run of dark misses")
    quickening: Size = Field(description="How much faster still it will get")
    laws: Annotated[tuple[Law, ...], Field(min_length=at.LAWS, max_length=at.LAWS)]

    def packed(self) -> Floats:
        priors = np.array([list(law.model_dump().values()) for law in self.laws])
        priors[:, 0] /= priors[:, 0].sum()  # the weights
        return np.array([*self.model_dump(exclude={"laws"}).values(), *priors.T.ravel()])


class LightModel(_Part):
    format: Literal[2] = 2
    generic: bool = Field(False, description="Trained on simulated devices, not on the user's")
    devices: int = Field(ge=1)
    measurements: int = Field(ge=1)
    period_hours: Positive
    merge_hours: Positive = Field(description="Readings closer together than this are averaged, a period at a time")
    hours: Range
    temperature_c: Range | None
    current_ma: Range | None
    loss: Range
    roots: Annotated[tuple[Root, ...], Field(min_length=at.ROOTS, max_length=at.ROOTS)]
    root_errors: tuple[Size, ...] = Field(description="Each root's mean absolute error on its own units")
    pc_limit: Positive = Field(description="The l_c at which PC_p is steady on healthy devices")
    asm_spread: Size = Field(description="Half the width of the published method's 90% band")
    wear: Wear
    shape: tuple[tuple[Number, Number, Number], ...] = Field(
        min_length=1, max_length=at.MOST_KNOTS, description="Hours, with the shape and the pattern at those hours"
    )
    extrapolation: Extrapolation | None
    bank: Bank | None
    learned: bool = Field(description="Learned from a fleet's own readings, with no one asking for it")

    @model_validator(mode="after")
    def _knots_rise(self) -> Self:
        if self.shape[0] != (0, 0, 0) or any(a[0] >= b[0] for a, b in pairwise(self.shape)):
            raise ValueError("shape must start at [0, 0, 0], and its hours must rise")
        return self

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        if len(text) > MESSAGE_BYTES:
            raise InputError(f"not a light model: it is over {MESSAGE_BYTES:,} bytes, and a model is a few thousand")
        try:
            return cls.model_validate(formats.upgraded(text))
        except ValidationError as error:
            raise InputError(
                f"not a light model of this release ({explain(error)}); make one with `fadecast light train`"
            ) from None

    def changed(self, **fields: object) -> Self:
        """A copy with other values in these fields, and so with a version of its own."""
        return self.model_validate({name: getattr(self, name) for name in type(self).model_fields} | fields)

    def to_json(self) -> bytes:
        return self.model_dump_json().encode()

    @cached_property
    def version(self) -> str:
        """A name that follows from the content alone."""
        prefix = "generic-" if self.generic else "learned-" if self.learned else ""
        return prefix + hashlib.sha256(formats.in_oldest_format(self.model_dump(mode="json"))).hexdigest()[:8]

    @cached_property
    def packed(self) -> Floats:
        """The model as the flat array that `asm`, `wear` and `life` read. Do not write to it."""
        p = np.zeros(at.SIZE)
        p[: at.PERIOD] = list(self.wear.model_dump().values())
        p[[at.PERIOD, at.GENERIC, at.KNOT_COUNT]] = self.period_hours, self.generic, len(self.shape)
        scale_early_term(p)
        if self.extrapolation:
            p[at.EXTRAPOLATION : at.BANK] = self.extrapolation.packed()
        if self.bank:
            p[at.BANK : at.HOURS_RANGE] = self.bank.packed()
        spans = (self.hours, self.temperature_c, self.current_ma, self.loss)
        p[at.HOURS_RANGE : at.KNOTS] = np.ravel([Range.packed(span) for span in spans])
        p[at.KNOTS : at.ROOT_WEIGHTS].reshape(3, -1)[:, : len(self.shape)] = np.transpose(self.shape)
        p[at.ROOT_WEIGHTS :] = np.ravel(self.roots)
        return p

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LightModel) and self.version == other.version

    def __hash__(self) -> int:
        return hash(self.version)


def scale_early_term(p: Floats) -> None:
    """Fill in what makes the early term run from 0 to 1 as the clock does."""
    if abs(p[at.EARLY_POWER]) < _LEAST_POWER:
        p[at.EARLY_POWER] = _LEAST_POWER  # as good as a logarithm
    onset, power = p[at.EARLY_ONSET], p[at.EARLY_POWER]
    p[at.EARLY_AT_0] = onset**power
    p[at.EARLY_SCALE] = 1 / ((1 + onset) ** power - onset**power)


@cache
def builtin_model() -> LightModel:
    """The generic model, trained on the simulator. `python -m fadecast.models.light.generic` rebuilds it."""
    return LightModel.from_json(files(__package__).joinpath("generic.json").read_bytes())
