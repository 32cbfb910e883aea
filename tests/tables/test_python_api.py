import ast
import re
from pathlib import Path

import pandas as pd
import pytest

import fadecast
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "tasks" / "use-python.md").read_text(encoding="utf-8")


def test_the_pages_examples_run_and_give_what_they_say(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, names)

    assert set(names["fleet"]["device_id"]) == set(names["readings"]["device_id"])
    assert set(names["fleet"]["threshold"]) == {0.8}
    usual, gentler = names["what_if"]["relative_output"]
    assert usual < gentler
    assert names["advice"]["resolution"].null_count() == 0
    assert names["plans"].filter(part_number="UV275-B")["last_buy_quantity"].item() > 0
    assert Path("report.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")
    assert [problem.reason for problem in names["bom"].problems] == ["no part number"]


def test_a_pandas_frame_gives_what_its_file_gives():
    path = ROOT / "examples" / "catalog.csv"
    frame = pd.read_csv(path, parse_dates=["introduced", "ltb_date"])
    assert fadecast.forecast_ltb(frame, as_of="2027-01-01").equals(fadecast.forecast_ltb(path, as_of="2027-01-01"))


def test_every_name_is_typed_and_on_the_page():
    tree = ast.parse(Path(fadecast.__file__).read_text(encoding="utf-8"))
    typed = {
        alias.name: node.module
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fadecast")
        for alias in node.names
    }
    assert typed == {name: getattr(fadecast, name).__module__ for name in fadecast.__all__}
    assert [name for name in typed if name not in PAGE] == []
    with pytest.raises(AttributeError):
        _ = fadecast.forecast
