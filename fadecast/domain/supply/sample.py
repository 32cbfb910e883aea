"""Simulated parts, supply and cases, for the demo."""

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
        {"part_number": "UV365-A", "stock": 400, "unit_cost": 9.5, "used_in": "Curing head", **leds},
        {"part_number": "UV275-B", "stock": 120, "unit_cost": 24, "used_in": "Water reactor", **leds},
        *(
            {"part_number": part, "stock": 300 * place, "yearly_use": 80, "unit_cost": 3, "used_in": "Driver"} | support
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


def _messages(rows: Iterable[Fields], key: str) -> list[tuple[bytes, bytes]]:
    return [(row[key].encode(), json.dumps(row, default=str).encode()) for row in rows]
