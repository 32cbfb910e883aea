"""Settings of the LTB forecasts."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["survival", "plain", "kmeans", "ads"]
Learner = Literal["tree", "forest", "boosting", "naive", "dnn", "rnn"]


class LtbPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Method = Field("survival", description="The survival model, or a published way to select training data")
    learner: Learner = Field("forest", description="The learner of a published method")
    observed_since: date | None = Field(None, description="The catalog has dropped the parts that ended before this")
    min_ended_parts: int = Field(5, ge=3, description="With fewer dated LTBs to learn from, forecasts are withheld")
    ignore_columns: tuple[str, ...] = Field((), description="Columns never used as features")
    keep_columns: tuple[str, ...] = Field((), description="Columns used even if they seem to give the answer away")
    lead_time_months: float = Field(12, ge=0, le=600, description="For parts with no qualification time of their own")
    moved_earlier_months: float = Field(12, ge=1, le=600, description="A forecast that moves this much raises an alert")
