"""Settings."""

from pydantic import BaseModel, ConfigDict


class PlanPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
