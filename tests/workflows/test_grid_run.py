import subprocess
import sys
import time

import fastwind_stand_in as stand_in
import numpy as np
import psutil
import pytest

from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid
from hotspec.workflows.grid_collect import collect_grid
from hotspec.workflows.grid_run import design_grid, run_grid

SAMPLED = "teff = [31000, 38000]\nvmicro = [0, 20]"


@pytest.fixture
def fastwind(tmp_path):
    return stand_in.install(tmp_path / "my nlte")


def design(tmp_path, labels, plan='method = "regular"', code="[fastwind]"):
    file = tmp_path / "grid.toml"
    file.write_text(f"[labels]\n{labels}\nlogg = 3.8\nlogq = -13\n[design]\n{plan}\n{code}\n")
    design_grid(file, tmp_path / "grid", overwrite=True)
    return tmp_path / "grid/train"


def is_running(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_run_is_extended_and_collected_with_its_exact_labels(tmp_path, fastwind):
    code = '[fastwind]\nlines = ["He I 4471"]'
    folder = design(tmp_path, SAMPLED, 'models = 3\ncuts = ["vmicro < teff / 2000"]', code)
    before = sorted(fastwind.parent.rglob("*"))
    assert run_grid(folder, fastwind=fastwind, workers=1).computed == 3
    design(tmp_path, SAMPLED, 'models = 5\ncuts = ["vmicro < teff / 2000"]', code)
    assert collect_grid(folder, tmp_path / "part.h5").findings.left_out == dict.fromkeys(
        ["m00003", "m00004"], "not computed yet"
    )
    report = run_grid(folder, fastwind=fastwind, workers=1)
    assert (report.finished, report.computed) == (5, 2)
    assert sorted(fastwind.parent.rglob("*")) == before
    collect_grid(folder, tmp_path / "grid.h5")
    with Grid(tmp_path / "grid.h5") as grid:
        assert grid.domain.bounds == {"teff": (31_000, 38_000), "vmicro": (0, 20)}
        assert len(grid.domain.constraints) == 1
        assert [grid.labels[name].role for name in ("radius", "logq")] == ["derived", "fixed"]
        (segment,) = grid.segments.values()
        for labels, flux in zip(grid.label_matrix(["teff", "vmicro"]), segment.flux(), strict=True):
            expected = [stand_in.flux("HEI4471", at, *labels) for at in segment.wavelength]
            assert np.allclose(flux, expected, atol=2e-3)


def test_changes_are_noticed(tmp_path, fastwind):
    folder = design(tmp_path, SAMPLED, "models = 1")
    run_grid(folder, fastwind=fastwind)
    design(tmp_path, SAMPLED, "models = 1\nseed = 5")
    with pytest.raises(HotspecError, match=r"another design \(teff was"):
        run_grid(folder, fastwind=fastwind)
    design(tmp_path, SAMPLED, "models = 1", '[fastwind]\nlines = ["HALPHA"]')
    with pytest.raises(HotspecError, match=r"fastwind.lines was"):
        run_grid(folder, fastwind=fastwind)
    assert run_grid(folder, fastwind=fastwind, overwrite=True).computed == 1


def test_failures_keep_their_logs_and_stay_out_of_the_grid(tmp_path, fastwind, monkeypatch):
    labels = "teff = {values = [30000, 30001, 30002, 30003, 30004, 30005]}"
    folder = design(tmp_path, labels, code="[fastwind]\nmicroturbulence = [0, 7.5]")
    report = run_grid(folder, fastwind=fastwind, workers=1, time_limit=0.05)
    reasons = ["ERROR IN TEMP", "not converged", "time limit", "half-written", "runtime error"]
    for (name, found), reason in zip(report.failed.items(), reasons, strict=True):
        assert reason in found
        assert (folder / "failed" / name / "pnlte.log").exists()
    assert not is_running(folder / "failed/m00003/pid")
    summary = collect_grid(folder, tmp_path / "grid.h5")
    assert summary.findings.left_out == report.failed
    assert summary.labels["vmicro"].values.tolist() == [0, 7.5]

    monkeypatch.setenv("RELEASED", str(tmp_path))
    assert run_grid(folder, fastwind=fastwind, workers=1).failed == report.failed
    assert run_grid(folder, fastwind=fastwind, workers=1, retry=True).computed == 1
    assert not (folder / "failed/m00003").exists()


def test_a_killed_run_loses_no_finished_model(tmp_path, fastwind, monkeypatch):
    folder = design(tmp_path, f"teff = {{values = [31000, {stand_in.HANGS}, 32000, 33000]}}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-c", "from hotspec.cli import main; main()", "grid", "run"]
    with subprocess.Popen([*command, folder, "--fastwind", fastwind, "--workers", "2"]) as run:
        try:
            for _ in range(1200):
                hanging = list(folder.glob("running/*/work/m00001/pid"))
                if hanging and len(list(folder.glob("models/*"))) == 3:
                    break
                time.sleep(0.1)
            with pytest.raises(HotspecError, match="Another run"):
                run_grid(folder, fastwind=fastwind)
        finally:
            run.kill()
    for _ in range(600):
        time.sleep(0.1 * is_running(hanging[0]))
    assert not is_running(hanging[0])
    monkeypatch.setenv("RELEASED", str(tmp_path))
    report = run_grid(folder, fastwind=fastwind)
    assert (report.finished, report.computed) == (4, 1)
    assert not (folder / "running").exists()


def test_a_model_stopped_from_outside_is_resumed_without_being_asked(tmp_path):
    code = '[code]\ncommand = ["sh", "-c", "echo >> {here}/tries; kill $$"]\noutput = "a"'
    folder = design(tmp_path, SAMPLED, "models = 1", code)
    for _ in range(2):
        assert run_grid(folder).failed == {"m00000": "sh was stopped from outside"}
    assert (tmp_path / "tries").read_text() == "\n\n"


def test_any_code_through_a_template(tmp_path):
    (tmp_path / "input.template").write_text("{teff:8.1f} {kind} {{kept}}\n")
    (tmp_path / "code.py").write_text(
        "teff, kind, kept = open('in.dat').read().split()\n"
        "assert kept == '{kept}'\n"
        "rows = [f'{4000 + i} {1 - float(teff) / 1e5 * (i == 20)}' for i in range(50)]\n"
        "if kind != 'lazy': open('out.txt', 'w').write('\\n'.join(rows))\n"
    )
    code = f"""[code]
    command = ['{sys.executable}', '-S', '{{here}}/code.py']
    inputs = {{"in.dat" = "input.template"}}
    output = "out.txt"
    """
    labels = 'teff = {values = [2e4, 3e4]}\nkind = {values = ["fast", "lazy"]}'
    folder = design(tmp_path, labels, code=code)
    failed = run_grid(folder, workers=1).failed
    assert [reason[:22] for reason in failed.values()] == ["out.txt does not exist"] * 2
    collect_grid(folder, tmp_path / "grid.h5")
    with Grid(tmp_path / "grid.h5") as grid:
        assert grid.segments["spectrum"].flux()[:, 20] == pytest.approx([0.8, 0.7])


@pytest.mark.parametrize(
    ("labels", "code", "message"),
    [
        ("bta = 1", "[fastwind]", "'bta'"),
        ("", '[fastwind]\natoms = "A10HHeSi"', "has A10HHe;"),
        ("", '[fastwind]\nlines = ["HBETA"]', "'HBETA'"),
        ("", "", "names no code"),
        ("", '[code]\ncommand = ["no-such-code"]\noutput = "a"', "no program"),
        ("", '[code]\ncommand = ["sh", "{tef}"]\noutput = "a"', "cannot be filled"),
        ("", '[code]\ncommand = ["sh"]\noutput = "../a"', "outside"),
    ],
)
def test_mistakes_cost_no_computing(tmp_path, fastwind, labels, code, message):
    folder = design(tmp_path, f"{SAMPLED}\n{labels}", "models = 2", code)
    with pytest.raises(HotspecError, match=message):
        run_grid(folder, fastwind=fastwind)
    assert sorted(file.name for file in folder.iterdir()) == ["design.json", "models.csv"]
