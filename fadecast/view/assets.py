"""The page's own files, and the chart library from the installed plotly package."""

from importlib.resources import files
from pathlib import Path
from string import Template

STATIC = Path(__file__).parent / "static"
SCRIPTS = [STATIC / f"{name}.js" for name in ("elements", "source", "charts", "details", "tabs", "app")]
STYLE = STATIC / "page.css"
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def page(head: str, scripts: str, name: str = "page") -> str:
    return Template((STATIC / f"{name}.html").read_text(encoding="utf-8")).substitute(head=head, scripts=scripts)
