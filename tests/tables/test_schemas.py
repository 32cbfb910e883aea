import json
import os
import re
import subprocess
from datetime import UTC, datetime

import pytest
from jsonschema import Draft7Validator

from fadecast import limits
from fadecast.api.supply import supply_messages
from fadecast.messages.outputs import Message, Outputs
from fadecast.messages.supply import SupplyUpdate
from fadecast.models.light.model import builtin_model
from fadecast.settings import Settings
from fadecast.streams.equipment import EquipmentProcessor
from fadecast.streams.light.processor import LightProcessor
from fadecast.streams.schemas import CHANNELS, documents
from fadecast.streams.supply import SupplyProcessor
from fadecast.tables import read_table
from fadecast.tables.kinds.supply import SUPPLY
from tests.conftest import ROOT, need, need_program

DOCS = ROOT / "docs"
PAGE = (DOCS / "reference" / "messages.md").read_text(encoding="utf-8")
EXAMPLES = {kind: text.encode() for kind, text in re.findall(r"`fadecast\.(\w+)`:\s+```json\n(.*?)```", PAGE, re.S)}
FILES = {
    "readings": ["readings"],
    "parts": ["catalog"],
    "bom": ["bom"],
    "supply": ["supply"],
    "cases": ["decided", "cases"],
}
NOW = datetime(2027, 1, 6, tzinfo=UTC)
VALIDATE = """
const { Parser, fromFile } = require("@asyncapi/parser");
fromFile(new Parser(), process.argv[1]).parse().then(({ diagnostics }) => {
  console.log(JSON.stringify(diagnostics.filter((each) => each.severity < 2).map((each) => each.message)));
});
"""


def messages_of(path, kind):
    return read_table(path, kind).messages() if kind in ("readings", "parts") else supply_messages(kind, path)


@pytest.fixture(scope="module")
def traffic():
    """What goes over each topic when the example files and the page's examples are sent."""
    light, supply, outputs = LightProcessor(), SupplyProcessor(), Outputs()
    light.configure("policy", Settings().policies()["light"].encode())
    light.configure("model/", builtin_model().to_json())
    supply.configure("policy", Settings().policies()["supply"].encode())
    supply.tick(NOW)
    for kind, names in FILES.items():
        sent = [pair for name in names for pair in messages_of(ROOT / "examples" / f"{name}.csv", kind)]
        outputs.messages[kind] = [*sent, (None, EXAMPLES[kind])]
        processor = light if kind == "readings" else supply
        outputs.extend(processor.process(kind, [Message(*pair) for pair in outputs.messages[kind]]))
    outputs.extend(light.tick(NOW))
    outputs.extend(supply.process("demand", [Message(*pair) for pair in outputs.messages["demand"]]))
    equipment = EquipmentProcessor()
    outputs.extend(equipment.process("summaries", [Message(*pair) for pair in outputs.messages["summaries"]]))
    outputs.extend(equipment.tick(NOW))
    while job := supply.job():
        outputs.extend(supply.finish(job()))
    assert outputs.rejections == []
    return outputs.messages


def test_the_documents_are_those_that_the_types_give():
    stored = [DOCS / "asyncapi.json", *(DOCS / "schemas").iterdir()]
    stored = {path.relative_to(DOCS).as_posix(): path.read_text(encoding="utf-8") for path in stored}
    assert stored == documents(), "run: python -m fadecast.streams.schemas docs"


@pytest.mark.parametrize("kind", CHANNELS)
def test_real_messages_satisfy_their_schema_and_hold_no_field_that_it_lacks(traffic, kind):
    schema = json.loads(documents()[f"schemas/{kind}.json"])
    Draft7Validator.check_schema(schema)
    if not CHANNELS[kind].is_input:
        schema["additionalProperties"] = False
    validator = Draft7Validator(schema, format_checker=Draft7Validator.FORMAT_CHECKER)
    values = [json.loads(value) for _, value in traffic[kind] if value is not None]
    assert values
    assert [error.message for value in values for error in validator.iter_errors(value)] == []
    assert not validator.is_valid({**values[0], "part_number": 7, "product": 7})


def test_the_asyncapi_parser_accepts_the_document_and_not_a_broken_one(tmp_path):
    node, modules = need_program("node"), ROOT / ".cache" / "asyncapi" / "node_modules"
    need(modules.is_dir(), "@asyncapi/parser, installed as CONTRIBUTING.md says")

    def faults(path):
        environment = {**os.environ, "NODE_PATH": str(modules)}
        return json.loads(subprocess.check_output([node, "-e", VALIDATE, path], env=environment))

    assert faults(DOCS / "asyncapi.json") == []
    (tmp_path / "schemas").symlink_to(DOCS / "schemas")
    (tmp_path / "broken.json").write_text(documents()["asyncapi.json"].replace('"receive"', '"take"'))
    assert faults(tmp_path / "broken.json")


def test_a_supply_file_has_the_fields_of_the_supply_message():
    assert {field.name for field in SUPPLY.fields} == set(SupplyUpdate.model_fields)


def test_the_page_states_the_limits():
    for limit in (f"{limits.MESSAGE_BYTES // 1024} KiB", f"{limits.NESTING} levels", f"{limits.ID_LENGTH} characters"):
        assert limit in PAGE
