"""The one decorator that compiles a function with numba and keeps the result on disk.

numba drops a cached function only when its own file changes, though the machine code holds copies of its callees
and constants from other files. Here the cache is stamped with every fadecast module that the file imports.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba

F = TypeVar("F", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (fadecast[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@overload
def jit(function: F, /, **options: Any) -> F: ...
@overload
def jit(**options: Any) -> Callable[[F], F]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Compile on first call. The function releases the GIL, and division by zero gives inf or NaN."""
    if function is None:
        return partial(jit, **options)
    compiled = numba.njit(**(_OPTIONS | options))(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
            compiled.enable_caching()
            compiled._cache._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))
    return compiled


@cache
def _stamp(path: Path) -> str:
    """A digest of this file and of all that it reaches through `from fadecast... import`."""
    reached, waiting = set(), [path]
    while waiting:
        if (source := waiting.pop()) not in reached:
            reached.add(source)
            waiting.extend(_read(source)[1])
    return hashlib.sha256(b"".join(sorted(_read(source)[0] for source in reached))).hexdigest()


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A file's digest, and the fadecast modules that it imports."""
    text = path.read_bytes()
    imported = []
    for module, names in _IMPORT.findall(text.decode()):
        base = Path(__file__).parent.parent.joinpath(*module.split("."))
        imported += [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
    return hashlib.sha256(text).digest(), [source for source in imported if source.is_file()]
