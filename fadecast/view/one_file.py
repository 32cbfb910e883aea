"""A page with its styles, scripts, data and chart library all inside it."""

import base64
import gzip
from pathlib import Path

from fadecast.errors import InputError
from fadecast.view import assets

POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def write_page(path: str | Path, name: str, styles: list[Path], data: list[str], scripts: list[Path]) -> None:
    """Write the page of this name. `data` has elements from `packed`."""
    head = [f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">', *(_inline("style", s) for s in styles)]
    body = [*data, packed("plotly", assets.PLOTLY.read_bytes()), *(_inline("script", script) for script in scripts)]
    try:
        Path(path).write_text(assets.page("".join(head), "\n".join(body), name), encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write the report {path}: {error.strerror}") from None


def _inline(tag: str, path: Path) -> str:
    return f"<{tag}>{path.read_text(encoding='utf-8')}</{tag}>"


def packed(name: str, content: bytes) -> str:
    """Base64 holds no markup, so nothing in the user's data can end the element."""
    packed = base64.b64encode(gzip.compress(content, compresslevel=3, mtime=0)).decode()
    return f'<script type="text/plain" id="packed-{name}">{packed}</script>'
