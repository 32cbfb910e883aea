"""The page's own files, and the chart library from the installed plotly package."""

from importlib.resources import files
from pathlib import Path
from string import Template

STATIC = Path(__file__).parent / "static"

_SHARED = "formats elements source charts"
_FOR_VIEWS = "tables address columns"
# In the order of their tabs.
_VIEWS = "devices device-chart units visit visit-lines lots models products plans parts cases alerts"
_PAGE = "controls listing panel export status app"

SHARED_SCRIPTS = [STATIC / f"{name}.js" for name in _SHARED.split()]
SCRIPTS = [
    *SHARED_SCRIPTS,
    *(STATIC / f"{name}.js" for name in _FOR_VIEWS.split()),
    *(STATIC / "views" / f"{name}.js" for name in _VIEWS.split()),
    *(STATIC / f"{name}.js" for name in _PAGE.split()),
]
STYLES = [STATIC / f"{name}.css" for name in ("page", "phone", "paper")]
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
SERVED = {path.name: path for path in [*STYLES, PLOTLY, *SCRIPTS]}


def page(head: str, scripts: str, name: str = "page") -> str:
    return Template((STATIC / f"{name}.html").read_text(encoding="utf-8")).substitute(head=head, scripts=scripts)


def live_page() -> str:
    """The page that asks a server for its files and its data."""
    styles = "".join(f'<link rel="stylesheet" href="static/{style.name}">' for style in STYLES)
    return page(styles, "".join(f'<script src="static/{script.name}"></script>' for script in SCRIPTS))
