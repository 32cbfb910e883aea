import pytest

from fadecast.tables import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file of this kind."""

    def read(content, kind="readings", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, kind, ReadOptions(**options))

    return read
