"""The process's engine: its settings, its bundles, and compiling ahead of time."""

import json
import operator
import os
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, TypeAlias, cast

from kgen import _kgen

_Path: TypeAlias = str | os.PathLike[str]
_Bytes: TypeAlias = bytes | bytearray | memoryview
_Line: TypeAlias = str | Mapping[str, Any]


def _text_of(line: _Line) -> str:
    if isinstance(line, str):
        return line
    if not isinstance(line, Mapping):
        raise TypeError(f"a manifest line is a str or a dict, not {type(line).__name__}")
    return json.dumps(dict(line), default=operator.index)


def _manifest_lines(lines: _Line | Iterable[_Line]) -> list[str]:
    """Each item is a line as a dict, or the text of any number of them."""
    is_one = isinstance(lines, str | Mapping | bytes | os.PathLike)
    return [_text_of(line) for line in cast(Iterable[_Line], [lines] if is_one else lines)]


class Bundle:
    """Compiled kernels, in the format of `kgen warm --bundle`. `bytes(bundle)` gives its bytes."""

    def __init__(self, data: _Bytes) -> None:
        """Copies and checks the bytes of a bundle."""
        self._contents = _kgen.Bundle.open(data if type(data) is bytes else bytes(memoryview(data)))

    @classmethod
    def load(cls, path: _Path) -> "Bundle":
        """Reads and checks a bundle's file."""
        try:
            return cls(Path(path).read_bytes())
        except _kgen.InvalidArgument as error:
            raise _kgen.InvalidArgument(f"{os.fspath(path)!r}: {error}") from None

    @classmethod
    def build(cls, lines: _Line | Iterable[_Line], arch: str | Iterable[str]) -> "Bundle":
        """Compiles manifest lines for each architecture, such as "sm_90". It needs no GPU."""
        bundle = cls.__new__(cls)
        arches = [arch] if isinstance(arch, str) else list(arch)
        bundle._contents = _kgen.Bundle.build(_manifest_lines(lines), arches)
        return bundle

    def save(self, path: _Path) -> None:
        """Writes a file, which must be new, empty or a bundle."""
        self._contents.save(path)

    def manifest(self) -> str:
        """The lines that it was built from."""
        return self._contents.manifest()

    def __bytes__(self) -> bytes:
        return bytes(self._contents)

    def __reduce__(self) -> tuple[type["Bundle"], tuple[bytes]]:
        return type(self), (bytes(self),)


def _contents_of(bundle: Bundle | _Bytes | _Path) -> _kgen.Bundle:
    if isinstance(bundle, str | os.PathLike):
        bundle = Bundle.load(bundle)
    return (bundle if isinstance(bundle, Bundle) else Bundle(bundle))._contents


def configure(
    *,
    cache_dir: _Path | None = None,
    cache_max_size: int | None = None,
    cache_max_entries: int | None = None,
    lru_entries: int | None = None,
    bundles: Iterable[Bundle | _Bytes | _Path] | None = None,
    compile: Literal["allow", "warn", "deny"] | None = None,
    fallback: Literal["allow", "deny"] | None = None,
    record: _Path | None = None,
    remote: str | None = None,
    remote_secret: str | None = None,
    nvrtc: _Path | None = None,
    log_level: Literal["off", "warn", "info", "debug"] | None = None,
    ignore_environment: bool = False,
) -> None:
    """Gives later calls a new engine. A setting that is None comes from its KGEN_ variable."""
    if isinstance(bundles, Bundle | str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError("bundles must be a list of bundles, paths or bytes")
    _kgen.configure(
        None if bundles is None else [_contents_of(bundle) for bundle in bundles],
        cache_dir=cache_dir,
        cache_max_size=cache_max_size,
        cache_max_entries=cache_max_entries,
        lru_entries=lru_entries,
        compile=compile,
        fallback=fallback,
        record=record,
        remote=remote,
        remote_secret=remote_secret,
        nvrtc=nvrtc,
        log_level=log_level,
        ignore_environment=ignore_environment,
    )


def preload(path: _Path | Bundle | _Bytes, gpu: int | None = 0) -> None:
    """Loads the kernels of a manifest or bundle onto a GPU, or with None onto the host device."""
    _kgen.preload(path if isinstance(path, str | os.PathLike) else _contents_of(path), gpu)


class _Compiles(Future[None]):
    """A forked child lacks the threads that would finish it, and must not wait for them."""

    def __init__(self) -> None:
        super().__init__()
        self._process = os.getpid()
        self.set_running_or_notify_cancel()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        if os.getpid() != self._process and not self.done():
            return _kgen.Unavailable("this process was forked meanwhile; call compile_ahead again")
        return super().exception(timeout)

    def result(self, timeout: float | None = None) -> None:
        if (error := self.exception(timeout)) is not None:
            raise error


def compile_ahead(
    lines: _Line | Iterable[_Line], *, device: object = "cuda", arch: str | None = None
) -> Future[None]:
    """Compiles manifest lines on other threads, for a device or else for an `arch`.

    The future holds the first error, and may be dropped. A call that needs one of the kernels
    meanwhile shares its compile.
    """
    calls = _manifest_lines(lines)
    wait = _kgen.compile_ahead(calls, _kgen.arch_of(device) if arch is None else arch)
    future = _Compiles()

    def finish() -> None:
        try:
            wait()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(None)

    threading.Thread(target=finish, name="kgen.compile_ahead", daemon=True).start()
    return future
