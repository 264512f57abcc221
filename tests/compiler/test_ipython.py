"""``%load_ext trueno_cy`` in a real kernel."""

import re

import pytest

from tests.compiler.launching import FUSED, WATCH, WORK

manager = pytest.importorskip("jupyter_client.manager")


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """Run a cell, and return what it printed, displayed or raised."""
    folder = tmp_path_factory.mktemp("kernel")
    for name in ("before", "after"):
        (folder / f"{name}.py").write_text(WORK)
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
            patch.setenv(variable, str(folder))
        process = manager.KernelManager(transport="ipc", connection_file=str(folder / "k.json"))
        process.start_kernel(cwd=folder)
    client = process.client()

    def run(cell):
        shown = []

        def collect(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))
            shown.extend(content.get("traceback", ()))

        client.execute_interactive(cell, output_hook=collect, timeout=60)
        return re.sub(r"\x1b\[[\d;]*m", "", "".join(shown)).strip()

    try:
        client.start_channels()
        client.wait_for_ready(timeout=60)
        run(f"{WATCH}import numpy as np, trueno_cy as tc\na = np.arange(100_000.0)")
        yield run
    finally:
        client.stop_channels()
        process.shutdown_kernel(now=True)


@pytest.fixture
def cell(kernel):
    assert kernel("%load_ext trueno_cy") == ""
    yield kernel
    kernel("%unload_ext trueno_cy")


def test_cells_and_imports_are_accelerated_until_it_is_unloaded(cell):
    assert cell(f"{WORK}passes(work)") == cell("import before; passes(before.work)") == FUSED
    assert cell("%reload_ext trueno_cy") == cell("%unload_ext trueno_cy") == ""
    assert cell(f"{WORK}passes(work)") == cell("import after; passes(after.work)") == "[]"
    assert "not found" in cell("%%trueno_report\n1")


@pytest.mark.parametrize("statement", ["b = a * a + a", "(a * a + a)[3]", "%time b = a * a + a"])
def test_top_level_statements_run_fused(cell, statement):
    cell("block = tc.profile(); profiler = block.__enter__()")
    cell(statement)
    assert "fuse:" in cell("block.__exit__(None, None, None); print(profiler.summary())")


def test_values_are_displayed_as_before(cell):
    assert cell("(a * a + a)[3]") == cell("_") == "np.float64(12.0)"
    assert cell("a * a + a;") == ""
    assert cell("import asyncio\nawait asyncio.sleep(0, (a + a)[1]) * 2") == "np.float64(4.0)"
    cell("get_ipython().ast_node_interactivity = 'all'")
    shown = cell("for i in range(2):\n    int((a + a)[i] + 5)\n1 + 1")
    cell("get_ipython().ast_node_interactivity = 'last_expr'")
    assert shown == "572"


def test_an_error_points_at_the_cells_line(cell):
    shown = cell("def f(a):\n    b = a * 2\n    return b + a[1:]\nf(a)")
    assert re.search(r"-> 3 +return b \+ a\[1:\]", shown) and "could not be broadcast" in shown
    assert "trueno_cy" not in shown


def test_the_report_of_one_cell(cell):
    shown = cell(
        "%%trueno_report\nfor _ in range(3000):\n    c = np.sqrt(a * a + a)\nint(c[1] ** 8)+100"
    )
    assert "c = np.sqrt(a * a + a)" in shown and shown.endswith("116")
    assert "ZeroDivisionError" in cell("%%trueno_report\n1 / 0")
    assert "takes no arguments" in cell("%%trueno_report all\n1")
