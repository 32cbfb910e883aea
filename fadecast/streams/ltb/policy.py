"""Settings."""

from pydantic import BaseModel, ConfigDict


class LtbPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
