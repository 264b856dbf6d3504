import itertools
import os
import subprocess
import sys
import time

import psutil
import pytest
from parallel_tasks import misbehave

from hotspec.errors import HotspecError
from hotspec.parallel import run_tasks


def test_one_worker_is_this_process_and_errors_stay_with_their_tasks():
    tasks = [3, ("refuse", ""), ("raise", "x")]
    outcomes = list(run_tasks(misbehave, tasks, workers=1))
    assert [(o.task, o.value, o.error) for o in outcomes] == [
        (3, 9, None),
        (tasks[1], None, "Not this one; choose another."),
        (tasks[2], None, "KeyError: 'x'"),
    ]
    assert next(run_tasks(lambda _: os.getpid(), [0], workers=1)).value == os.getpid()


def test_lost_workers_cost_only_the_task_that_keeps_killing_them(tmp_path, capfd):
    once, always = ("die once", str(tmp_path / "a")), ("die", str(tmp_path / "b"))
    tasks = [once, always, ("refuse", ""), *range(20)]
    environment = dict(os.environ)
    outcomes = list(run_tasks(misbehave, tasks, workers=2))
    by_task = {outcome.task: outcome for outcome in outcomes}
    assert len(outcomes) == len(by_task) == len(tasks)
    assert [by_task[n].value for n in range(20)] == [n * n for n in range(20)]
    assert by_task[once].value == "survived"
    assert "killed each worker" in by_task[always].error
    assert capfd.readouterr() == ("", "")
    assert dict(os.environ) == environment


def test_tasks_are_drawn_as_needed_and_all_stays_on_loopback_and_ends():
    drawn, before = itertools.count(), set(psutil.Process().children())
    outcomes = run_tasks(misbehave, (next(drawn) for _ in itertools.count()), workers=2)
    assert len(list(itertools.islice(outcomes, 30))) == 30
    workers = set(psutil.Process().children()) - before
    sockets = [s for p in (psutil.Process(), *workers) for s in p.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    outcomes.close()
    assert next(drawn) <= 34
    assert len(workers) == 2
    assert not any(worker.is_running() for worker in workers)


SCRIPT = """
import os, sys, time
from hotspec.parallel import run_tasks

def work(seconds):
    time.sleep(seconds)
    return os.environ["OPENBLAS_NUM_THREADS"]

print("top level", flush=True)
for outcome in run_tasks(work, [0, 600, 600], workers=2):
    print(outcome.value, flush=True)
"""


def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py"]
    environment = os.environ | {"TMPDIR": str(tmp_path), "OPENBLAS_NUM_THREADS": "2"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as script:
        lines = [script.stdout.readline(), script.stdout.readline()]
        workers = psutil.Process(script.pid).children()
        script.kill()
    assert lines == ["top level\n", "1\n"]
    assert len(workers) == 2

    def alive(worker):
        try:
            return worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(600):
        time.sleep(0.1 * any(map(alive, workers)))
    assert not any(map(alive, workers))


def test_a_scheduler_by_address_and_its_loss():
    from distributed import LocalCluster

    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        address = cluster.scheduler_address
        values = [outcome.value for outcome in run_tasks(misbehave, range(9), scheduler=address)]
        assert sorted(values) == [n * n for n in range(9)]
        endless = run_tasks(misbehave, itertools.count(), scheduler=address)
        next(endless)
    with pytest.raises(HotspecError, match="scheduler went away"):
        list(endless)


def test_bad_requests_are_refused(monkeypatch):
    with pytest.raises(HotspecError, match="No Dask scheduler answers"):
        list(run_tasks(misbehave, [1], scheduler="not-a-protocol://"))
    with pytest.raises(HotspecError, match="1 or more"):
        list(run_tasks(misbehave, [1], workers=0))
    monkeypatch.setenv("PYTHONHASHSEED", "not a number")  # no new interpreter can start
    with pytest.raises(HotspecError, match="A worker could not start"):
        list(run_tasks(misbehave, [1, 2], workers=2))
