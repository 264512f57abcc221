"""How each library is loaded, and how a spelling becomes a call that can be timed.

A library is imported when its class is constructed, which only its own process does.
"""

import importlib
import linecache
import timeit
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from benchmarks import language_model
from benchmarks.cases import FUSED, OURS, Array
from benchmarks.machine import has_avx512
from benchmarks.timing import Repeat


class UnsupportedError(Exception):
    """The library cannot take part; the message says why."""


class Call(NamedTuple):
    once: Callable[[], Any]
    repeat: Repeat


def _compile(source: str, namespace: dict[str, Any]) -> Call:
    return Call(lambda: eval(source, namespace), timeit.Timer(source, globals=namespace).timeit)


class Library:
    """A library whose spellings are Python expressions on NumPy arrays."""

    title: ClassVar[str]
    imports: ClassVar[Mapping[str, str]]  # the name that spellings use -> the module

    def __init__(self, avx2: bool = False) -> None:
        """Load the library. `avx2` is for the switches that are not environment variables."""
        self.modules: dict[str, Any] = {
            alias: importlib.import_module(module) for alias, module in self.imports.items()
        }

    def describe(self) -> dict[str, str]:
        """Return the versions, and whatever else decides which kernels run."""
        packages = {name.partition(".")[0] for name in self.imports.values()}
        return {name: importlib.import_module(name).__version__ for name in sorted(packages)}

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        """Do everything that a user would do once, outside the timed call."""
        return _compile(spelling, {"model": language_model, **self.modules, **operands})


class Trueno(Library):
    title = "trueno_cy"
    imports: ClassVar = {"tc": "trueno_cy", "np": "numpy"}

    def describe(self) -> dict[str, str]:
        tc = self.modules["tc"]
        backend, threads = tc.get_backend(), tc.get_num_threads()
        return {**super().describe(), "backend": str(backend), "threads": str(threads)}

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        if not spelling.startswith(FUSED):
            return super().prepare(spelling, operands)
        function = _function_of(spelling.removeprefix(FUSED), operands, self.modules)
        namespace = {"fused": self.modules["tc"].fuse(function), **operands}
        return _compile(f"fused({', '.join(operands)})", namespace)


class NumPy(Library):
    title = "NumPy/SciPy"
    imports: ClassVar = {
        "np": "numpy",
        "special": "scipy.special",
        "signal": "scipy.signal",
        "ndimage": "scipy.ndimage",
        "distance": "scipy.spatial.distance",
    }

    def describe(self) -> dict[str, str]:
        from threadpoolctl import threadpool_info

        kernels = {
            f"{pool['internal_api']} {pool.get('architecture', '')} x{pool['num_threads']}"
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        }
        simd = self.modules["np"].show_config("dicts")["SIMD Extensions"].get("found", ())
        return {**super().describe(), "simd": " ".join(simd), "blas": ", ".join(sorted(kernels))}


class Torch(Library):
    title = "PyTorch"
    imports: ClassVar = {"torch": "torch", "F": "torch.nn.functional"}

    def __init__(self, avx2: bool = False) -> None:
        super().__init__(avx2)
        # Held for the life of the process, so that no call pays for entering it.
        self._inference_mode = self.modules["torch"].inference_mode()
        self._inference_mode.__enter__()

    def describe(self) -> dict[str, str]:
        torch = self.modules["torch"]
        simd, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
        return {**super().describe(), "simd": simd, "threads": str(threads)}

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        # The clone lies in PyTorch's own 64-byte aligned memory, like any tensor it made itself.
        from_numpy = self.modules["torch"].from_numpy
        return super().prepare(spelling, {k: from_numpy(v).clone() for k, v in operands.items()})


class OnnxRuntime(Library):
    """A spelling is the body of a graph in ONNX's text syntax that assigns to `result`."""

    title = "ONNX Runtime"
    imports: ClassVar = {"ort": "onnxruntime", "onnx": "onnx"}
    HEADER = '<ir_version: 10, opset_import: ["": 22, "com.microsoft": 1]>'
    TYPE_NAMES: ClassVar = {"float32": "float", "float64": "double"}

    def __init__(self, avx2: bool = False) -> None:
        if avx2 and has_avx512():
            raise UnsupportedError("it has no switch that turns AVX-512 off")
        super().__init__(avx2)
        self.modules["ort"].set_default_logger_severity(4)  # we report missing kernels ourselves

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        ort, onnx = self.modules["ort"], self.modules["onnx"]
        inputs = ", ".join(
            f"{self.TYPE_NAMES.get(array.dtype.name, array.dtype.name)}{list(array.shape)} {name}"
            for name, array in operands.items()
        )
        model = onnx.parser.parse_model(f"{self.HEADER} case ({inputs}) => () {{ {spelling} }}")
        model.graph.output.add().name = "result"  # the runtime infers its type
        try:
            session = ort.InferenceSession(
                model.SerializeToString(), providers=["CPUExecutionProvider"]
            )
        except ort.capi.onnxruntime_pybind11_state.NotImplemented as error:
            raise UnsupportedError("no kernel for this dtype") from error
        namespace = {"run": session.run, "outputs": ["result"], "feed": dict(operands)}
        return _compile("run(outputs, feed)[0]", namespace)


class NumExpr(Library):
    """A spelling is a numexpr expression, compiled beforehand to skip `evaluate`'s look-ups."""

    title = "numexpr"
    imports: ClassVar = {"ne": "numexpr"}

    def describe(self) -> dict[str, str]:
        ne = self.modules["ne"]
        return {**super().describe(), "vml": str(ne.use_vml), "threads": str(ne.get_num_threads())}

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        ne = self.modules["ne"]
        signature = [(name, ne.necompiler.getType(array)) for name, array in operands.items()]
        program = ne.NumExpr(spelling, signature)
        call = f"program({', '.join(operands)}, ex_uses_vml={ne.use_vml})"
        return _compile(call, {"program": program, **operands})


class NumKong(Library):
    title = "NumKong"
    imports: ClassVar = {"nk": "numkong", "np": "numpy"}
    UP_TO_AVX2 = ("serial", "haswell", "alder", "sierra")

    def __init__(self, avx2: bool = False) -> None:
        super().__init__(avx2)
        if avx2:
            for capability in self._capabilities():
                if capability not in self.UP_TO_AVX2:
                    self.modules["nk"].disable_capability(capability)

    def _capabilities(self) -> list[str]:
        return [name for name, on in self.modules["nk"].get_capabilities().items() if on]

    def describe(self) -> dict[str, str]:
        return {**super().describe(), "simd": " ".join(self._capabilities())}


class Bottleneck(Library):
    title = "Bottleneck"
    imports: ClassVar = {"bn": "bottleneck"}


class OpenCV(Library):
    title = "OpenCV"
    imports: ClassVar = {"cv2": "cv2", "np": "numpy"}

    def describe(self) -> dict[str, str]:
        return {**super().describe(), "threads": str(self.modules["cv2"].getNumThreads())}


def _function_of(spelling: str, operands: Mapping[str, Array], modules: dict[str, Any]) -> Any:
    source = f"lambda {', '.join(operands)}: {spelling}\n"
    name = f"<{source.strip()}>"
    linecache.cache[name] = len(source), None, [source], name  # `fuse` reads the source
    return eval(compile(source, name, "eval"), dict(modules))


class TorchCompile(Torch):
    title = "torch.compile"

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        function = _function_of(spelling, operands, self.modules)
        self.modules["compiled"] = self.modules["torch"].compile(function, dynamic=False)
        return super().prepare(f"compiled({', '.join(operands)})", operands)


class Jax(Library):
    title = "JAX"
    imports: ClassVar = {"jax": "jax", "jnp": "jax.numpy"}

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        jax = self.modules["jax"]
        jax.config.update("jax_enable_x64", True)
        namespace = {name: jax.device_put(array) for name, array in operands.items()}
        namespace["compiled"] = jax.jit(_function_of(spelling, operands, self.modules))
        return _compile(f"compiled({', '.join(operands)}).block_until_ready()", namespace)


class Numba(Library):
    """A spelling is a formula of elements, or the sum of one. It becomes a parallel loop."""

    title = "Numba"
    imports: ClassVar = {"numba": "numba", "np": "numpy"}
    LOOP = """def loop({arrays}):
        result = {start}
        for i in numba.prange({first}.size):
            {elements}, = {loads},
            {store} {formula}
        return result"""

    def prepare(self, spelling: str, operands: Mapping[str, Array]) -> Call:
        numba, np = self.modules["numba"], self.modules["np"]
        arrays, adds = [f"all_{name}" for name in operands], spelling.startswith("sum(")
        source = self.LOOP.format(
            arrays=", ".join(arrays),
            first=arrays[0],
            elements=", ".join(operands),
            loads=", ".join(f"{array}[i]" for array in arrays),
            start="0.0" if adds else f"np.empty_like({arrays[0]})",
            store="result +=" if adds else "result[i] =",
            formula=spelling.removeprefix("sum"),
        )
        where = numba.njit(inline="always")(lambda condition, x, y: x if condition else y)
        namespace = {**vars(np), **self.modules, "where": where}
        exec(source, namespace)
        loop = numba.njit(parallel=True, error_model="numpy")(namespace["loop"])
        return _compile(f"loop({', '.join(operands)})", {"loop": loop, **operands})


class LlamaCpp(Library):
    title = "llama.cpp"
    imports: ClassVar = {"llama_cpp": "llama_cpp"}

    def describe(self) -> dict[str, str]:
        """A build without this CPU's instructions is no fair peer, so they are shown."""
        features = self.modules["llama_cpp"].llama_print_system_info().decode()
        return {**super().describe(), "built with": features.replace(" = 1 |", "").strip()}


LIBRARIES: dict[str, type[Library]] = {
    OURS: Trueno,
    "numpy": NumPy,
    "torch": Torch,
    "onnxruntime": OnnxRuntime,
    "numexpr": NumExpr,
    "numkong": NumKong,
    "bottleneck": Bottleneck,
    "opencv": OpenCV,
    "torch.compile": TorchCompile,
    "numba": Numba,
    "jax": Jax,
    "llama.cpp": LlamaCpp,
}
