"""What leaves the page holds every listed row."""

import re

from tests.view.messages import forecast
from tests.view.using import chart, exported, exported_text, listed, printed

BAND_COLOUR = tuple(round(part / 255, 2) for part in (0xCF, 0xC3, 0xF5))


def fills_of(sheet, colour):
    """How many shapes on the sheet are filled in this colour."""
    count, current = 0, None
    for operands, operator in sheet.get_contents().operations:
        if operator == b"rg":
            current = tuple(round(float(part), 2) for part in operands)
        count += operator in (b"f", b"f*") and current == colour
    return count


def test_a_print_holds_every_listed_row_with_its_bar_and_the_chart_whole(page, live):
    names = [f"led-{number:03}" for number in range(157)]
    records = [forecast(name, remaining=1000, site="Lyon") for name in names[:-1]]
    records += [
        forecast(names[-1], remaining=1001, remaining_hours_p90=None, site="Lyon"),
        forecast("other", site="Oslo"),
    ]
    page.emulate_media(color_scheme="dark")
    with live(records, "#tab=forecasts&site=Lyon&key=led-120"):
        chart(page, "Readings")
        sheets = printed(page)
        texts = [sheet.extract_text() for sheet in sheets]
        table, _, panel = "\n".join(texts).partition("1–157 of 157 devices")
        assert re.findall(r"led-\d+|other", table) == names
        assert all(words in texts[0] for words in ("As of: 2027-06-01", "Site: Lyon"))
        assert all("Health" in text for text in texts[:-1])
        assert sum(fills_of(sheet, BAND_COLOUR) for sheet in sheets) >= len(names)
        assert "led-120" in panel
        assert all(words in texts[-1] for words in ("90% band", "Operating hours", "Relative output"))
        assert not any("/Pattern" in sheet["/Resources"] for sheet in sheets), (
            "gradients make a long print take minutes"
        )
        listed(page).to_have_count(57)


def test_an_export_has_every_page_and_users_text_stays_text(page, live):
    formulas = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "＝1"]
    plain = ["007", "1E5", 'a,"b";c', "two\nlines", "café"]
    names = [*formulas, *plain, *(f"led-{number}" for number in range(200))]
    with live([forecast(name, remaining=1000 + place, site="=A1") for place, name in enumerate(names)]):
        listed(page).to_have_count(100)
        rows = exported(page)
        assert [row["device_id"] for row in rows] == [f"'{name}" for name in formulas] + names[len(formulas) :]
        assert {row["site"] for row in rows} == {"'=A1"}
        text = exported_text(page)
        assert text.startswith('\ufeff"device_id","hours",')
        assert '\r\n"007",1000,' in text
        page.get_by_label("Search").fill("led-19")
        page.get_by_role("button", name="Remaining life").dblclick()
        assert [row["device_id"] for row in exported(page)] == [*(f"led-19{n}" for n in range(9, -1, -1)), "led-19"]
