"""Loading the kernels before a worker joins its group. Compiling one later could outlast its session."""

from collections.abc import Mapping
from datetime import UTC, datetime

from fadecast.messages.outputs import Message, Outputs
from fadecast.streams.kafka.runner import LIGHT, SUPPLY, Role, Runner

TODAY = datetime(2027, 1, 1, tzinfo=UTC)
# Just enough for one forecast and one plan.
SAMPLES = {
    LIGHT: {"readings": b'{"device_id": "a", "part_number": "a", "unit_id": "a", "hours": 1, "relative_output": 1}'},
    SUPPLY: {
        "parts": b'{"part_number": "a", "status": "Last Time Buy", "ltb_date": "2027-09-30"}',
        "supply": b'{"part_number": "a", "yearly_use": 9, "unit_cost": 1, "holding_rate": 1, "substitution_cost": 9}',
        "bom": b'{"product": "p", "redesign_cost": 1, "lines": [{"part_number": "a", "quantity": 1}]}',
    },
}


def warm_up(policies: Mapping[str, str]) -> Outputs:
    """Run throwaway processors on the samples, and give what they would publish."""
    outputs = Outputs()
    for role in SAMPLES:
        outputs.extend(_run(role, policies[role.name]))
    return outputs


def _run(role: Role, policy: str) -> Outputs:
    processor = Runner(role, 0, 1).processor
    outputs = processor.configure("policy", policy.encode())
    for kind, sample in SAMPLES[role].items():
        outputs.extend(processor.process(kind, [Message(None, sample)]))
    outputs.extend(processor.tick(TODAY))
    while job := processor.job():
        outputs.extend(processor.finish(job()))
    processor.restored()
    processor.gauges()
    return outputs
