"""What must hold on every platform, of a wheel as of a checkout."""

import mmap
import os
import platform
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import trueno_cy as tc
from tests.compiler.launching import FUSED, RUN, WORK, Folder
from tests.support.backends import CPU_BACKENDS, to_be_built
from tests.support.programs import attempt, python
from trueno_cy._runtime import tiles

JOB = f"""\
import multiprocessing, sys
had_numpy = "numpy" in sys.modules
import watch
{WORK}
def task():
    return watch.passes(work)

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(had_numpy, task(), pool.apply(task), *sys.argv[1:])
"""
WHEEL_COMMAND = Path(sysconfig.get_path("scripts"), "trueno.exe" if os.name == "nt" else "trueno")
LAUNCHER = "import sys, trueno_cy_launcher; sys.exit(trueno_cy_launcher.main())"


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.write("job.py", JOB)
    return folder


def trueno(folder, *words):
    """A checkout has no command installed, so a script like pip's stands for it there."""
    command = [sys.executable, folder.write("bin/trueno", LAUNCHER)]
    return attempt(
        *([WHEEL_COMMAND] if WHEEL_COMMAND.exists() else command), *words, cwd=folder.path
    )


def test_every_instruction_set_of_this_cpu_is_built():
    has = np._core._multiarray_umath.__cpu_features__
    needs = {
        "sse2": ["SSE2"],
        "avx2": ["AVX2", "FMA3"],
        "avx512": ["AVX512_SKX"],
        "neon": ["ASIMD"],
    }
    expected = to_be_built(name for name in needs if all(map(has.get, needs[name])))
    assert expected == CPU_BACKENDS


def test_several_threads_share_a_large_call(threads):
    def workers():
        tiles.collect()
        tc.sin(x)
        return tiles.collect()[0][0]  # each worker that got a task has one macro tile

    x = np.ones((1000, 1000), np.float32)
    tiles.want(True)
    try:
        with threads(2):
            assert any(workers() == 2 for _ in range(200))
    finally:
        tiles.want(False)


def test_threadpoolctl_reaches_our_threads():
    code = """
        import threadpoolctl, trueno_cy as tc
        with threadpoolctl.threadpool_limits(1):
            print(tc.get_num_threads())
        print(tc.get_num_threads())
    """
    assert python(code, OMP_NUM_THREADS="3").split() == ["1", "3"]


def test_ctrl_c_stops_a_long_call_with_no_posix_timer():
    code = """
        import _thread, signal, threading, numpy as np, trueno_cy as tc
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        endless = np.broadcast_to(np.float32(1), (2**20, 2**28))
        try:
            threading.Timer(0.05, _thread.interrupt_main).start()
            tc.sum(endless)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python(code) == "stopped"


def test_show_config_names_the_cpu_and_admits_a_lack_of_openmp(capsys, monkeypatch):
    tc.show_config()
    shown = capsys.readouterr().out
    assert "without OpenMP" not in shown and "CPU:      ," not in shown
    monkeypatch.setattr(tc._runtime.threads, "HAS_OPENMP", False)
    tc.show_config()
    assert "built without OpenMP" in capsys.readouterr().out


def test_run_accelerates_a_script_and_the_workers_of_the_default_start_method(folder):
    assert folder.output(f"-Wignore::DeprecationWarning {RUN} job.py") == f"False {FUSED} {FUSED}"


@pytest.mark.parametrize("program", [["job.py"], ["-m", "job"]], ids=" ".join)
def test_the_command_does_so_too(folder, program):
    done = trueno(folder, "run", *program, "--help")
    assert (done.returncode, done.stdout) == (0, f"False {FUSED} {FUSED} --help\n"), done.stderr


def test_the_command_names_itself(folder):
    done = trueno(folder, "diff", "absent", "too")
    assert done.returncode == 2 and done.stderr.startswith("trueno diff: error: ")


@pytest.mark.skipif(platform.machine() == "aarch64", reason="an emulator may take the name")
def test_a_missing_script_is_blamed_on_python_as_it_was_typed(tmp_path):
    typed = os.path.join(os.path.dirname(sys.executable), ".", os.path.basename(sys.executable))
    ours = attempt(typed, *RUN.split(), "absent.py", cwd=tmp_path)
    assert ours.stderr == attempt(typed, "absent.py", cwd=tmp_path).stderr != ""


def test_strides_beyond_32_bits():
    """A C long cannot hold them on Windows. Only the pages that are touched take memory."""
    memory = np.frombuffer(mmap.mmap(-1, 2**32 + 4096), np.float64)
    x = np.lib.stride_tricks.as_strided(memory, (2, 3), (2**32, 16))
    x[...] = [[1, 2, 3], [4, 5, 6]]
    for view in (x, x.T, x[::-1]):
        ours, numpys = tc.add(view, view), view + view
        assert (ours.tolist(), ours.strides) == (numpys.tolist(), numpys.strides)
        assert tc.matmul(view, view.T).tolist() == (view @ view.T).tolist()
        assert tc.sum(view, axis=0).tolist() == view.sum(axis=0).tolist()


@pytest.mark.parametrize("code", "ilqILQ")
def test_each_c_integer_keeps_its_type_in_the_drop_in(code):
    import trueno_cy.numpy as drop_in

    x = np.arange(5, dtype=code)
    assert drop_in.add(x, x).dtype.char == np.add(x, x).dtype.char
    assert drop_in.sum(x).dtype.char == np.sum(x).dtype.char


def test_longdouble_leaves_float64_its_kernels():
    """The two dtypes are equal on Windows and on Apple's CPUs."""
    code = """
        import numpy as np, trueno_cy as tc
        x = np.ones(9)
        tc.sum(tc.exp(x.astype(np.longdouble)))
        with tc.profile() as profiler:
            tc.sum(tc.exp(x))
        print("no kernel" in profiler.summary())
    """
    assert python(code) == "False"


def test_python_integers_beyond_32_bits():
    x = np.arange(4)
    assert tc.add(x, 2**40).tolist() == [2**40 + i for i in range(4)]
    with pytest.raises(np.exceptions.AxisError):
        tc.sum(x, axis=2**32)
