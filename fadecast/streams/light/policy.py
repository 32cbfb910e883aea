"""Settings."""

from pydantic import BaseModel, ConfigDict


class LightPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
