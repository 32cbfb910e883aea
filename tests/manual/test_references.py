"""Whatever the manual names exists, and whatever the product has is in the manual."""

import re
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

from fadecast.cli.main import app
from fadecast.messages import alerts
from fadecast.models.ltb.parts import stage_of
from fadecast.settings import Settings
from fadecast.streams.kafka.topic_table import TOPICS
from tests.conftest import ROOT
from tests.manual.pages import PAGES, blocks, commands, name_of, prose, read

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def options_by_command(group, path=()):
    found = {}
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            found |= options_by_command(command, (*path, name))
        else:
            options = [option for each in command.params for option in (*each.opts, *each.secondary_opts)]
            found[(*path, name)] = {"--help", *options}
    return found


OPTIONS = options_by_command(typer.main.get_command(app))
GROUPS = {command[0] for command in OPTIONS if len(command) > 1}


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(target: Path, anchor: str) -> bool:
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def spans(page):
    return re.findall(r"`([^`]+)`", " ".join(prose(page).split()))


@each_page
def test_its_links_lead_somewhere(page):
    assert [link for link in links(page) if not leads_somewhere(*link)] == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} == {readme}


def test_the_pages_that_code_and_deploy_files_name_exist():
    files = [path for folder in ("fadecast", "deploy") for path in (ROOT / folder).rglob("*")]
    texts = [path.read_text(encoding="utf-8") for path in files if path.suffix in (".py", ".js", ".yml", ".json")]
    named = {link for text in texts for link in re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", text)}
    assert named
    assert [(path, anchor) for path, anchor in named if not leads_somewhere(ROOT / path, anchor)] == []


@each_page
def test_its_commands_exist_and_have_the_options_that_it_gives_them(page):
    scripts = [block.text for block in blocks(page) if block.language == "sh"]
    inline = [span.removeprefix("fadecast ") for span in spans(page)]
    starts = {command[0] for command in OPTIONS}
    named = [span.split() for span in inline if " " in span and span.split()[0] in starts]
    for arguments in [*commands("".join(scripts)), *named]:
        command = tuple(arguments[: 2 if arguments[0] in GROUPS else 1])
        assert command in OPTIONS
        assert {word for word in arguments if word.startswith("--")} <= OPTIONS[command], arguments


@each_page
def test_the_options_and_make_targets_that_it_names_exist(page):
    scripts = [path for folder in ("benchmarks", "tools", "fuzz") for path in (ROOT / folder).rglob("*.py")]
    of_scripts = {
        option for path in scripts for option in re.findall(r'"(--[\w-]+)"', path.read_text(encoding="utf-8"))
    }
    of_docker = {"--scale", "--build-arg"}
    options = {span.split()[0] for span in spans(page) if span.startswith("--")}
    assert options - of_scripts.union(of_docker, *OPTIONS.values()) == set()
    targets = {span.split()[1] for span in spans(page) if span.startswith("make ")}
    assert targets <= set(re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE))


@each_page
def test_the_modules_that_it_names_exist(page):
    modules = re.findall(r"python -m ((?:benchmarks|tools|fadecast|fuzz)[\w.]*)", read(page))
    paths = [ROOT / module.replace(".", "/") for module in modules]
    assert [path for path in paths if not (path.is_dir() or path.with_suffix(".py").exists())] == []
    files = [span for span in spans(page) if re.fullmatch(r"[\w/]+\.py", span)]
    folders = [ROOT / folder for folder in ("fadecast", "benchmarks", "tools", "tests")]
    assert [
        file for file in files if not (ROOT / file).exists() and not any(any(each.rglob(file)) for each in folders)
    ] == []


def test_every_command_is_listed():
    assert {" ".join(command) for command in OPTIONS} <= set(spans("reference/commands.md"))


def test_every_setting_is_listed_under_its_section():
    text = read("reference/settings.md")
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, BaseModel):
            [section] = re.findall(rf"^## {name}\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL | re.IGNORECASE)
            first_cells = "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE))
            assert set(re.findall(r"`(\w+)`", first_cells)) == set(type(field.default).model_fields)
        else:
            assert f"`{name}`" in text + read("reference/kafka.md")


def test_every_alert_is_listed():
    kinds = {kind.name for kind in vars(alerts).values() if isinstance(kind, alerts.AlertKind)}
    assert set(re.findall(r"^\| `(\w+)`", read("reference/alerts.md"), re.MULTILINE)) == kinds


def test_every_topic_is_listed():
    table = read("reference/messages.md").partition("\n## Topics\n")[2]
    assert set(TOPICS) <= set(re.findall(r"`([\w-]+)`", table))


def test_the_listed_statuses_have_their_stage():
    row = r"^\| `(active|declining|last_buy|ended)` \| ([^|]*) \| [^|\n]+ \|$"
    rows = re.findall(row, read("reference/catalogs.md"), re.MULTILINE)
    assert len(rows) == 4
    assert [(stage, one) for stage, statuses in rows for one in statuses.split("; ") if stage_of(one) != stage] == []
