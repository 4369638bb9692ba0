"""The tunnel's content encodings."""

import zlib
from collections.abc import Callable
from typing import Any

import lz4.frame
import zstandard

_LZ4 = (lambda data: lz4.frame.compress(data, block_linked=False, store_size=False), lz4.frame.LZ4FrameDecompressor)
# For each name, a compressor and a maker of decompressors.
CODECS: dict[str, tuple[Callable[[bytes], bytes], Callable[[], Any]]] = {
    "deflate": (lambda data: zlib.compress(data, 1), zlib.decompressobj),
    "zstd": (lambda data: zstandard.compress(data, 1), lambda: zstandard.ZstdDecompressor().decompressobj()),
    "x-lz4-frame": _LZ4,
    "x-odps-lz4-frame": _LZ4,
}


def compress(data: bytes, encoding: str) -> bytes:
    """One frame, or the data itself if `encoding` is empty."""
    return CODECS[encoding][0](data) if encoding else data


def decompress(data: bytes, encoding: str) -> bytes:
    """Undo `encoding`. Raises ValueError unless the data is exactly one whole frame."""
    if encoding in ("", "identity"):
        return data
    if encoding not in CODECS:
        raise ValueError(f"the encoding {encoding} is not supported")
    decompressor = CODECS[encoding][1]()
    try:
        plain: bytes = decompressor.decompress(data)
    except (zlib.error, zstandard.ZstdError, RuntimeError) as error:
        raise ValueError(f"{encoding}: {error}") from None
    if not decompressor.eof or decompressor.unused_data:
        raise ValueError(f"the body is not one whole {encoding} stream")
    return plain
