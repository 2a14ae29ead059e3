"""How this package compiles its kernels, and where it keeps them."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime a kernel cannot allocate, and pays for no reference counts.
# NumPy's error model leaves out the test before each division.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}

# With NUMBA_BOUNDSCHECK=1, a kernel that would leave an array raises `IndexError` instead.
CHECKS_BOUNDS = bool(numba.config.BOUNDSCHECK)

# No kernel lives in these folders or imports from them. Only colcon's copy has `msg`.
_ABOVE_KERNELS = ("cli", "msg", "nodes")


def cache_directory() -> Path:
    """The folder for compiled kernels; never inside the installation, which may be read-only."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "serlic_ros"
    return Path(os.path.expanduser(os.environ.get("SERLIC_CACHE_DIR") or default))  # noqa: PTH111


@functools.cache
def _source_digest() -> str:
    """Covers every module that a kernel can draw on. Numba watches only a kernel's own file."""
    package = Path(__file__).parent
    digest = hashlib.sha256(numba.__version__.encode())
    for file in sorted(package.rglob("[!.]*.py")):
        name = file.relative_to(package)
        if name.parts[0] not in _ABOVE_KERNELS:
            digest.update(b"%s\0%s\0" % (bytes(name), file.read_bytes()))
    return digest.hexdigest()[:16]


class _Locator:
    """Unlike Numba's own locators, this one accepts a cache that is filled but read-only."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> _Locator:
        return cls(function)

    def get_cache_path(self) -> str:
        # Numba's own key leaves this setting out, and would load the other build.
        build = "-checked" if CHECKS_BOUNDS else ""
        return str(cache_directory() / f"kernels-{_source_digest()}{build}")

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return _source_digest()

    def get_disambiguator(self) -> str:
        return self._module


class _CheckedFiles:
    """A function's compiled forms, each in a file of its own that starts with a checksum.

    Numba's files have none, and it would run whatever a power cut left of them. It also lists them
    in an index, where processes that compile at the same time overwrite each other's entries.
    """

    def __init__(self, folder: Path, name: str, options: dict[str, Any]) -> None:
        self._folder, self._name, self._options = folder, name, options

    def load(self, key: Any) -> Any:
        path = self._path(key)
        stored = path.read_bytes()
        payload = stored[hashlib.sha256().digest_size :]
        if stored != self._with_checksum(path, payload):
            return None
        # Two types can print alike, and so share a file.
        stored_key, result = pickle.loads(payload)
        return result if stored_key == key else None

    def save(self, key: Any, result: Any) -> None:
        path = self._path(key)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            draft.write_bytes(self._with_checksum(path, serialize.dumps((key, result))))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        form = hashlib.sha256(repr((key, self._options)).encode()).hexdigest()[:16]
        return self._folder / f"{self._name}.{form}.nbc"

    @staticmethod
    def _with_checksum(path: Path, payload: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + payload).digest() + payload


class _Cache(caching.FunctionCache):
    class _Results(caching.CompileResultCacheImpl):
        _locator_classes = (_Locator,)

    _impl_class = _Results

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function)
        self._impl._locator = _Locator(function)  # whatever NUMBA_CACHE_LOCATOR_CLASSES says
        folder = Path(self._impl.locator.get_cache_path())
        self._cache_file = _CheckedFiles(folder, self._impl.filename_base, options)

    # A cache that cannot be read or written only costs time at the next start.
    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls: GIL-free, cached, and with strict IEEE arithmetic."""
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    dispatcher._cache = _Cache(function, options)
    return dispatcher


def unchecked(function: Function) -> Function:
    """A kernel without the check of its arguments' types, which costs microseconds a call.

    Every call must pass the same types and array layouts as the first. Where bounds are checked,
    so is that.
    """
    first: list[tuple[Callable[..., Any], tuple[Any, ...]]] = []  # threads may each add one

    def call(*arguments: Any) -> Any:
        if not first:
            types = tuple(map(numba.typeof, arguments))
            first.append((cast(Any, function).compile(types), types))
        compiled, expected = first[0]
        if CHECKS_BOUNDS and (types := tuple(map(numba.typeof, arguments))) != expected:
            raise TypeError(f"the kernel was compiled for {expected}; got {types}")
        return compiled(*arguments)

    return cast(Function, call)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of them."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(
        function
    )
