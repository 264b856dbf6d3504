from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of published spectra and models, which may not be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "spectra").is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture
def cli(capfd, monkeypatch):
    """Run a command in this process, and return (exit status, stdout, stderr)."""
    from hotspec.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["hotspec", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capfd.readouterr()

    return run
