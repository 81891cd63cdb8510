import pytest

from priorly.data.files import read_table, sources


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    return lambda content, **options: read_table(save(content), **options)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 400)
