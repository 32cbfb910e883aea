"""Earlier releases of fadecast, taken from git, to run beside this one."""

import io
import subprocess
import sys
import tarfile

from tools.broker import ROOT

FIRST = "15027ca"  # 0.1.0, with state format v1


def available(commit: str) -> bool:
    try:
        return subprocess.run(["git", "-C", ROOT, "cat-file", "-e", commit], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def program_of(commit: str) -> list[str]:
    """The start of a command line that runs that release."""
    folder = ROOT / ".cache" / "releases" / commit
    if not folder.is_dir():
        archive = subprocess.run(["git", "-C", ROOT, "archive", commit, "fadecast"], capture_output=True, check=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    start = f"import sys; sys.path.insert(0, {str(folder)!r}); from fadecast.cli.main import main; main()"
    return [sys.executable, "-c", start]
