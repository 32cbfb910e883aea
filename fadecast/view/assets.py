"""The page's own files, and the chart library from the installed plotly package."""

from importlib.resources import files
from pathlib import Path
from string import Template

STATIC = Path(__file__).parent / "static"
SCRIPTS = [STATIC / f"{name}.js" for name in ("elements", "source", "charts", "details", "tabs", "app")]
STYLE = STATIC / "page.css"
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
SERVED = {path.name: path for path in [STYLE, PLOTLY, *SCRIPTS]}


def page(head: str, scripts: str, name: str = "page") -> str:
    return Template((STATIC / f"{name}.html").read_text(encoding="utf-8")).substitute(head=head, scripts=scripts)


def live_page() -> str:
    """The page that asks a server for its files and its data."""
    scripts = "".join(f'<script src="static/{script.name}"></script>' for script in SCRIPTS)
    return page(f'<link rel="stylesheet" href="static/{STYLE.name}">', scripts)
