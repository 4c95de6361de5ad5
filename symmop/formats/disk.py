"""Local files as bytes: read within a size limit, and replaced in one step."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from symmop.core.errors import DataError, ModelError, SymmopError
from symmop.core.limits import limit, require

PathLike = str | os.PathLike[str]
_Unpacker = Callable[[io.BytesIO], io.BufferedIOBase]

_UNPACKERS: dict[bytes, _Unpacker] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_ZSTANDARD = b"\x28\xb5\x2f\xfd"


def local_path(path: PathLike) -> Path:
    """The path of a file on this computer, with ``~`` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"expected the path of a file, not a {type(path).__name__}")
    if "://" in str(path):
        raise DataError(f"{path} is a URL; symmop opens local files only, so download it first")
    return Path(os.path.expanduser(path))


def extension(path: Path) -> str:
    """The extension that names a file's format, in lower case and without a final ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def at(place: object, kind: type[SymmopError] = ModelError) -> Iterator[None]:
    """Put a place, such as a file or a line, in front of any error raised inside the block.

    An `OSError` becomes an error of the class `kind`.
    """
    try:
        yield
    except SymmopError as error:
        error.args = (f"{place}: {error}",) if place else error.args
        raise
    except OSError as error:
        raise kind(f"{place}: {error.strerror or error}") from error


def require_size(size: int) -> None:
    """Refuse a file whose content exceeds the limit."""
    require("file_bytes", size, "the file's content", "split the file")


def read_bytes(path: Path, packed: bool = False) -> bytes:
    """A file's content, unpacked if the name ends in ``.gz`` or the format is ``packed``."""
    with path.open("rb") as stream:
        data = _read_within_limit(stream)
    if packed or path.suffix.lower() == ".gz":
        if data.startswith(_ZSTANDARD):
            raise OSError(
                "the file is compressed with Zstandard (zstd), which symmop does not unpack; "
                'save it with gzip, in R by compress = "gzip"'
            )
        unpack = _unpacker(data)
        if unpack is not None:
            try:
                data = _read_within_limit(unpack(io.BytesIO(data)))
            except (EOFError, zlib.error, lzma.LZMAError) as error:
                raise OSError(f"the compressed data is damaged: {error}") from error
            if _unpacker(data) is not None:
                raise OSError("the file is compressed twice; unpack it once")
    if not data or data.isspace():
        raise OSError("the file is empty")
    return data


def decode(data: bytes, encoding: str) -> str:
    """A file's text, without a byte-order mark, and with every line ending in a line feed."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise OSError(
            f"the file is not {encoding} text ({error}); save it as UTF-8, "
            "or give its encoding, such as 'cp1252' or 'utf-16'"
        ) from error
    return text.removeprefix("\ufeff")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary file to write, which replaces `path` if the block ends without an error.

    An older file at `path` thus stays whole when writing fails or is interrupted.
    """
    target = Path(os.path.realpath(path))  # A symbolic link must keep pointing at the file.
    draft = target.with_name(f".symmop-{os.urandom(8).hex()}{path.suffix}")
    try:
        draft.touch(exist_ok=False)
        yield draft
        with draft.open("ab") as stream:
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _unpacker(data: bytes) -> _Unpacker | None:
    return next((unpack for magic, unpack in _UNPACKERS.items() if data.startswith(magic)), None)


def _read_within_limit(stream: io.BufferedIOBase) -> bytes:
    # In blocks, because read(n) reserves n bytes however short the file is.
    content = io.BytesIO()
    while content.tell() <= limit("file_bytes") and content.write(stream.read(1 << 20)):
        pass
    require_size(content.tell())
    return content.getvalue()
