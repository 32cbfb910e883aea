"""Made-up output messages, checked against the models that define them."""

import json

from pydantic import TypeAdapter

from fadecast.messages.alerts import Alert
from fadecast.messages.equipment import UnitOutlook
from fadecast.messages.forecasts import Forecast
from fadecast.messages.parts import LtbForecast
from fadecast.messages.plans import Plan, ProductPlan
from fadecast.messages.supply import Recommendation
from fadecast.models.light.model import builtin_model

FORECAST = TypeAdapter(Forecast)


def forecast(device, hours=1000.0, remaining=4000.0, output=0.9, **fields):
    levels = [output - 0.01 * step for step in range(1, 7)]
    message = {
        "id": f"{device}:1",
        "device_id": device,
        "hours": hours,
        "life": 1,
        "measured_output": output,
        "delivered_output": output,
        "fouling_share": 0,
        "health": "healthy",
        "pc_p_hours": 504,
        "trusted_hours": 336,
        "root_weights": [0.25] * 4,
        "weight_change_ratio": 0.01,
        "threshold": 0.7,
        "remaining_hours_p10": remaining and remaining * 0.75,
        "remaining_hours_p50": remaining,
        "remaining_hours_p90": remaining and remaining * 1.5,
        "model_version": "generic-1",
        "forecast": [
            {"hours": hours + 168 * step, "relative_output": y, "low": y - 0.02, "high": y + 0.02, "asm_output": y}
            for step, y in enumerate(levels, 1)
        ],
        **fields,
    }
    return "forecasts", device.encode(), FORECAST.dump_json(FORECAST.validate_python(message))


def record(kind, key, message):
    return kind, key.encode(), message.model_dump_json(exclude_none=True).encode()


def ltb(part, ltb_date="2031-01-01", **fields):
    fields = {"source": "forecast", "reason": "From 80 ended parts", "earliest": ltb_date, "latest": ltb_date, **fields}
    return record("ltb", part, LtbForecast(part_number=part, ltb_date=ltb_date, **fields))


def plan(part, **fields):
    quarters = [
        {"until": f"{2030 + year}-12-31", "expected": 50, "cumulative": 50 * year, "cumulative_high": 60 * year}
        for year in range(1, 4)
    ]
    fields = {"status": "short", "reason": "Buy 150", "last_buy_quantity": 150, "stock": 20, "on_order": 10, **fields}
    usual = {"ltb_source": "announced", "support_until": "2033-12-31", "service_level": 0.95, "quarters": quarters}
    return record("plans", part, Plan(part_number=part, **usual | fields))


def product(name, **fields):
    return record("redesigns", name, ProductPlan(product=name, **{"parts": 1, **fields}))


def unit(name, **fields):
    usual = {"devices": 2, "health": "healthy", "output": 0.8, "output_if_cleaned": 0.8, "limit": 0.7}
    lasting = {"until": "2027-11-28", "replace_count": len(fields.get("replace", ())), "replacing_suffices": True}
    return record("units", name, UnitOutlook(unit_id=name, **usual | lasting | fields))


def case(name, **fields):
    fields = {"state": "open", "source": "history", "resolution": "last_buy", **fields}
    return record("resolutions", name, Recommendation(case_id=name, **fields))


def alert(device, kind="threshold_near", state="raised", episode=1, **fields):
    fields = {"severity": "warning", "message": "Under 70% in 300 h", **fields}
    message = Alert(id=f"{kind}:{device}:{episode}", kind=kind, state=state, device_id=device, **fields)
    return record("alerts", device, message)


def alert_about(kind, **subject):
    """For what is not a device."""
    return record(
        "alerts", kind, Alert(id=kind, kind=kind, state="raised", severity="warning", message="Look", **subject)
    )


def learned_model():
    """As if 60 LEDs had taught it, at 35 to 55 °C and 300 to 400 mA."""
    generic = builtin_model()
    law = {"early_loss": 0.1, "late_loss": 0.2, "clock_hours": 6000, "activation_ev": 0.4, "current_power": 1.5}
    return generic.changed(
        generic=False,
        learned=True,
        devices=60,
        hours={"lowest": 0, "typical": 3000, "highest": 6000},
        temperature_c={"lowest": 35, "typical": 45, "highest": 55},
        current_ma={"lowest": 300, "typical": 350, "highest": 400},
        wear=generic.wear.model_dump() | law | {"shape_by_clock": True, "shape_power": 0},
        shape=((0, 0, 0), (500, -0.01, 0), (6000, 0.02, 0)),
        bank=None,
        extrapolation=None,
    )


def values(records, kind):
    return [json.loads(value) for other, _, value in records if other == kind]
