"""Simulated parts, supply, cases and products, for the demo."""

import json
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np

from fadecast.models.ltb.simulate import simulate_catalog
from fadecast.models.resolution import RESOLUTIONS

Fields = dict[str, Any]


def simulate_cases(count: int, seed: int = 0, slip: float = 0.05) -> list[Fields]:
    """Decided cases that follow one firm's rule, but for a share `slip` that are decided at random."""
    rng = np.random.default_rng(seed)
    cases = []
    for number in range(1, count + 1):
        substitute, safety, redesign_hard = rng.random(3) < (0.4, 0.35, 0.4)
        stock_years, years_left = round(rng.lognormal(1, 0.9), 1), int(rng.integers(2, 21))
        if stock_years >= 9:
            resolution = "stock"
        elif substitute and not safety:
            resolution = "substitution"
        elif years_left <= 9:
            resolution = "last_buy"
        else:
            resolution = "major_redesign" if redesign_hard else "minor_redesign"
        facts = {"substitute_exists": substitute, "safety_related": safety, "redesign_hard": redesign_hard}
        cases.append(
            {"case_id": f"case-{number:04}", "part_number": f"OLD-{number:04}"}
            | {name: "yes" if fact else "no" for name, fact in facts.items()}
            | {"stock_years": stock_years, "product_years_left": years_left}
            | {"resolution": RESOLUTIONS[rng.integers(len(RESOLUTIONS))] if rng.random() < slip else resolution}
        )
    return cases


def sample_messages(today: date) -> dict[str, list[tuple[bytes, bytes]]]:
    """Keys and values by kind of topic. UV275-B, which the simulated fleet wears out, has an LTB nine months ahead."""
    parts: list[Fields] = [*simulate_catalog(150, as_of=today).rows]
    active = [part["part_number"] for part in parts if part["status"] == "Active"][:4]
    introduced = today - timedelta(5 * 365)
    parts += [
        {"part_number": "UV365-A", "status": "Active", "introduced": introduced, "family": "Series 1"},
        {"part_number": "UV275-B", "introduced": introduced, "ltb_date": today + timedelta(270)},
    ]
    support = {"support_until": date(today.year + 7, 12, 31), "qualification_months": 12, "holding_rate": 0.05}
    leds = {"order_multiple": 50, "substitution_cost": 60_000, "minor_redesign_cost": 140_000, **support}
    supply: list[Fields] = [
        {"part_number": "UV365-A", "stock": 400, "unit_cost": 9.5, **leds},
        {"part_number": "UV275-B", "stock": 120, "unit_cost": 24, **leds},
        *(
            {"part_number": part, "stock": 300 * place, "yearly_use": 80, "unit_cost": 3} | support
            for place, part in enumerate(active)
        ),
    ]
    cases = simulate_cases(63)
    for case, part in zip(cases[-3:], active, strict=False):
        case.update(part_number=part, resolution=None)
    return {
        "parts": _messages(parts, "part_number"),
        "supply": _messages(supply, "part_number"),
        "cases": _messages(cases, "case_id"),
    }


def sample_products(today: date) -> dict[str, list[tuple[bytes, bytes]]]:
    """Three BOMs around the fleet's LEDs, with their other parts. Enough of the first's end for a redesign to pay."""
    introduced = {"introduced": today - timedelta(8 * 365)}
    parts: list[Fields] = [
        {"part_number": "DRV-700", "status": "Last Time Buy", "ltb_date": today + timedelta(150), **introduced},
        {"part_number": "MCU-32F", "status": "Last Time Buy", "ltb_date": today + timedelta(480), **introduced},
        {"part_number": "SNS-UVC", "status": "NRND", **introduced},
        {"part_number": "PSU-24V", "status": "Active", "introduced": today - timedelta(400)},
        {"part_number": "FAN-80", "status": "Obsolete", "ltb_date": today - timedelta(200), **introduced},
    ]
    prices_and_stock = {"DRV-700": (14, 150), "MCU-32F": (19, 600), "SNS-UVC": (38, 300), "PSU-24V": (41, 400)}
    prices_and_stock["FAN-80"] = (6, 900)
    supply = [
        {"part_number": part, "unit_cost": price, "stock": stock, "holding_rate": 0.2, "qualification_months": 9}
        for part, (price, stock) in prices_and_stock.items()
    ]

    def product(name: str, builds: int, years: int, redesign_cost: int, quantities: dict[str, int]) -> Fields:
        ends = {"production_until": date(today.year + years, 12, 31), "support_until": date(today.year + 7, 12, 31)}
        lines = [{"part_number": part, "quantity": quantity} for part, quantity in quantities.items()]
        figures = {"builds_per_year": builds, "failure_rate": 0.01, "redesign_cost": redesign_cost}
        return {"product": name, **figures, **ends, "lines": lines}

    products = [
        product(
            "Water reactor", 300, 6, 90_000, {"UV275-B": 8, "DRV-700": 2, "MCU-32F": 1, "SNS-UVC": 1, "PSU-24V": 1}
        ),
        product("Surface unit", 40, 2, 60_000, {"UV275-B": 6, "DRV-700": 1, "PSU-24V": 1}),
        product("Curing head", 60, 5, 120_000, {"UV365-A": 12, "FAN-80": 1, "PSU-24V": 1}),
    ]
    return {
        "parts": _messages(parts, "part_number"),
        "supply": _messages(supply, "part_number"),
        "bom": _messages(products, "product"),
    }


def _messages(rows: Iterable[Fields], key: str) -> list[tuple[bytes, bytes]]:
    return [(row[key].encode(), json.dumps(row, default=str).encode()) for row in rows]
