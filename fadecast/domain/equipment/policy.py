"""The `equipment` section of the settings."""

from datetime import date

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from fadecast.domain.devices.policy import Share


class EquipmentPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    limit: Share = Field(0.7, description="The share of its output when new that a unit must deliver")
    limits: dict[str, Share] = Field({}, description="The same, by unit")
    irradiance_limit: PositiveFloat | None = Field(None, description="In place of `limit`, in the sensors' own unit")
    irradiance_limits: dict[str, PositiveFloat] = Field({}, description="The same, by unit")
    near_hours: float = Field(720, gt=0, description="The median remaining life that raises `unit_near_limit`")
    service_days: int = Field(180, ge=1, le=36_500, description="How long replacements must make a unit last")
    until: date | None = Field(None, description="The same as a date, in place of `service_days`")
    fast_factor: float = Field(1.4, gt=1, description="The least factor that raises `wears_fast`")
    hot_c: float = Field(12, gt=0, description="The least excess of temperature that raises `runs_hot`")
    clean_share: Share = Field(0.05, description="The loss to fouling that puts a cleaning on a visit's list")
    service_level: float = Field(0.95, ge=0.5, le=0.999, description="The chance that a visit's spares suffice")

    def limits_for(self, unit_id: str) -> tuple[float | None, float | None]:
        """The share and the irradiance that a unit must deliver. Its own settings replace both defaults."""
        if unit_id in self.limits or unit_id in self.irradiance_limits:
            return self.limits.get(unit_id), self.irradiance_limits.get(unit_id)
        return None if self.irradiance_limit else self.limit, self.irradiance_limit
