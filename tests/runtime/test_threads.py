"""How many threads run."""

import math
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import trueno_cy as tc
from tests.support.programs import attempt, python
from trueno_cy._runtime import machine
from trueno_cy._runtime.threads import HAS_OPENMP

pytestmark = pytest.mark.skipif(not HAS_OPENMP, reason="built without OpenMP")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
# LLVM's runtime aborts on a variable that it cannot read, and waits in other ways.
gnu_openmp = pytest.mark.skipif(
    b"libgomp" not in Path(tc._runtime.threads.__file__).read_bytes(), reason="is about libgomp"
)
COUNT = "import trueno_cy as tc; print(tc.get_num_threads())"


@linux
@pytest.mark.parametrize("call", ["tc.sin(x)", "tc.std(x)", "tc.cumsum(x)"])
def test_a_large_call_starts_the_threads_asked_for(call):
    code = f"""
        import os, numpy as np, trueno_cy as tc
        x, before = np.ones(2_000_000), len(os.listdir("/proc/self/task"))
        tc.set_num_threads(5)
        {call}
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert python(code) == "4"


@pytest.mark.parametrize("count", [0, -1, 10**6, 10**30])
def test_a_count_out_of_range_raises(count):
    before = tc.get_num_threads()
    with pytest.raises(tc.InvalidInputError, match=f"n must be.*{count}"):
        tc.set_num_threads(count)
    assert tc.get_num_threads() == before


@pytest.mark.parametrize("count", [2.0, "2", None, True])
def test_a_count_that_is_no_integer_raises(count):
    with pytest.raises(TypeError, match="n must be an integer"):
        tc.set_num_threads(count)


def test_variables_in_order():
    assert python(COUNT, TRUENO_NUM_THREADS="5", OMP_NUM_THREADS="3") == "5"
    assert python(COUNT, OMP_NUM_THREADS="3,2") == "3"


@gnu_openmp
def test_a_wrong_openmp_variable_is_ignored():
    assert python(COUNT, OMP_NUM_THREADS="many") == python(COUNT)


@pytest.mark.parametrize("value", ["0", "many", "-2"])
def test_a_wrong_variable_raises(value):
    done = attempt(sys.executable, "-c", COUNT, TRUENO_NUM_THREADS=value)
    assert "InvalidInputError: TRUENO_NUM_THREADS" in done.stderr


@linux
def test_affinity_limits_the_default():
    core = min(os.sched_getaffinity(0))
    assert python(f"import os; os.sched_setaffinity(0, [{core}]); {COUNT}") == "1"


def test_threadpoolctl_limits_apply():
    code = """
        import threadpoolctl, trueno_cy as tc
        with threadpoolctl.threadpool_limits(1):
            print(tc.get_num_threads())
        print(tc.get_num_threads())
    """
    assert python(code, OMP_NUM_THREADS="3").split() == ["1", "3"]


@pytest.mark.parametrize("default", [1, 2])
@pytest.mark.parametrize("by_variable", [False, True])
def test_a_threadpoolctl_limit_that_equals_openmps_default_applies(default, by_variable):
    code = f"""
        import trueno_cy as tc
        {by_variable} or tc.set_num_threads(4)
        from threadpoolctl import threadpool_limits
        for api in (None, "openmp", "blas"):
            with threadpool_limits({default}, api):
                print(tc.get_num_threads())
        print(tc.get_num_threads())
        tc.set_num_threads(6)
        print(tc.get_num_threads())
    """
    output = python(code, OMP_NUM_THREADS=str(default), TRUENO_NUM_THREADS="4" * by_variable)
    assert list(map(int, output.split())) == [default, default, 4, 4, 6]


@linux
@gnu_openmp
@pytest.mark.parametrize("first", ["pass", "import sklearn"])
@pytest.mark.parametrize("variable", ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"])
def test_bound_threads_use_every_allowed_core(variable, first):
    cores = sorted(os.sched_getaffinity(0))
    values = {"OMP_PROC_BIND": "true", "OMP_PLACES": "cores"}
    code = f"""
        {first}
        import os, numpy as np, trueno_cy as tc
        before = set(os.listdir("/proc/self/task")) - {{str(os.getpid())}}
        print(tc.get_num_threads())
        tc.set_num_threads({len(cores)})
        tc.sin(np.ones(10**7))
        team = set(os.listdir("/proc/self/task")) - before
        print(sorted(set().union(*(os.sched_getaffinity(int(thread)) for thread in team))))
    """
    output = python(code, **{variable: values.get(variable, " ".join(map(str, cores)))})
    assert output.splitlines() == [python(COUNT), str(cores)]


@linux
@gnu_openmp
def test_binding_leaves_a_child_process_every_core():
    code = f"import subprocess, sys, trueno_cy; subprocess.run([sys.executable, '-c', {COUNT!r}])"
    assert python(code, OMP_PROC_BIND="true") == python(COUNT)


@linux
@gnu_openmp
def test_binding_to_one_core_gives_one_thread():
    assert python(COUNT, GOMP_CPU_AFFINITY=str(min(os.sched_getaffinity(0)))) == "1"
    assert python(COUNT, OMP_PROC_BIND="master", OMP_PLACES="threads") == "1"


def other_pools():
    return [pool for pool in threadpoolctl.threadpool_info() if pool["internal_api"] != "trueno_cy"]


def test_other_libraries_settings_are_left_alone(threads):
    before = other_pools()
    with threads(7):
        tc.exp(np.ones(10**6))
        assert other_pools() == before


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "250000 100000"}, 2.5),
        ("0::/not/mounted", {"cpu.max": "50000 100000"}, 0.5),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "5000", "cpu/cpu.cfs_period_us": "5000"}, 1),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "5000"}, math.inf),
        ("3:cpuset:/", {"cpu.max": "100000 100000"}, math.inf),
        ("0::/", {"cpu.max": "1 0"}, math.inf),
        ("", {}, math.inf),
    ],
)
def test_cgroup_quota(tmp_path, membership, files, quota):
    paths = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **paths}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.cgroup_cpu_quota(str(tmp_path)) == quota
    if quota <= 1:
        assert machine.usable_cores(str(tmp_path)) == 1


def test_the_default_follows_the_quota():
    code = """
        import builtins, io
        real = builtins.open
        fake = {"/proc/self/cgroup": "0::/", "/sys/fs/cgroup//cpu.max": "100000 100000"}
        builtins.open = lambda p, *a, **k: io.StringIO(fake[p]) if p in fake else real(p, *a, **k)
        import trueno_cy as tc
        print(tc.get_num_threads())
    """
    assert python(code) == "1"


@linux
@gnu_openmp
def test_short_calls_back_off_when_a_worker_gets_no_core():
    # Pinning both threads to one core is what another library's spinning pool amounts to.
    code = """
        import os, numpy as np, trueno_cy as tc
        from trueno_cy._runtime import threads
        x = np.ones(100_000)
        tc.set_num_threads(2)
        tc.sin(np.ones(10**7))
        core = min(os.sched_getaffinity(0))
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), [core])
        print(any((tc.sin(x), threads.is_backing_off())[1] for _ in range(200)))
    """
    assert python(code, OMP_WAIT_POLICY="active") == "True" or machine.usable_cores() < 2
