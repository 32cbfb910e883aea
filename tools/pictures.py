"""Make the manual's pictures, from the reports of its own commands: python -m tools.pictures

It needs Chromium. The pictures use the Inter font where that is installed.
"""

import io
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser

from tests.view.browser import chromium
from tools.deployment import FADECAST

ROOT = Path(__file__).parent.parent
WIDTH, COLOURS = 1320, 256  # a palette makes a picture a third of the size
MATCHES = "part_number,same_as\nMCU-32F-TR,MCU-32F\n"  # the file that the tutorial has its reader write

FLEET = "light forecast reactors.csv"
VISIT = "light visit reactors.csv --by 2027-06-30"
PLAN = (
    "plan bom.csv --catalog catalog.csv --catalog {matches} --products products.csv --supply supply.csv "
    "--as-of 2027-01-01"
)
# Each picture's command, what its address chooses, and its height.
PICTURES = {
    "fleet-page.png": (FLEET, "key=R2-2", 740),
    "pictures/tutorial-device.png": (FLEET, "key=R2-1", 800),
    "pictures/tutorial-visit.png": (VISIT, "", 570),
    "pictures/tutorial-plan.png": (PLAN, "key=UV275-B", 770),
    "pictures/tutorial-redesign.png": (PLAN, "tab=redesigns&key=Water+reactor", 740),
    "pictures/models.png": (FLEET, "tab=models", 780),
}


@cache
def report_of(command: str, folder: Path) -> Path:
    report, matches = folder / f"{len(list(folder.iterdir()))}.html", folder / "matches.csv"
    matches.write_text(MATCHES)
    arguments = [word.format(matches=matches) for word in command.split()]
    subprocess.run(
        [*FADECAST, *arguments, f"--report={report}"], cwd=ROOT / "examples", check=True, capture_output=True
    )
    return report


def picture_of(browser: Browser, address: str, height: int) -> Image.Image:
    with browser.new_page(viewport={"width": WIDTH, "height": height}) as page:
        page.goto(address)
        page.wait_for_selector("#rows tr")
        if page.locator("#detail").is_visible():
            page.wait_for_selector("#chart .legend")
        page.add_style_tag(content="#state { display: none }")  # the time of writing would change every picture
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def main() -> None:
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        for name, (command, choices, height) in PICTURES.items():
            picture = picture_of(browser, f"{report_of(command, Path(folder)).as_uri()}#{choices}", height)
            path = ROOT / "docs" / name
            path.parent.mkdir(exist_ok=True)
            picture.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
                path, optimize=True
            )
            print(f"{name}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
