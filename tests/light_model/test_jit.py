import shutil
import subprocess
import sys

from tests.conftest import ROOT

SCRIPT = "from fadecast.caller import call; print(call(), len(call.stats.cache_hits))"


def test_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "fadecast"
    package.mkdir()
    shutil.copy(ROOT / "fadecast" / "jit.py", package)
    (package / "__init__.py").touch()
    source = "from fadecast.jit import jit\n{}\n@jit\ndef {}():\n    return {}\n"
    (package / "caller.py").write_text(source.format("from fadecast import callee", "call", "callee.value()"))

    def run(value):
        (package / "callee.py").write_text(source.format("", "value", value))
        return subprocess.check_output([sys.executable, "-B", "-c", SCRIPT], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
