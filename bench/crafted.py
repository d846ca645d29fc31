"""Large files for the benchmarks. They are written in pieces, so that this process stays small."""

import gzip
import json
import os
import random
import struct
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

MB = 1_000_000
# Bytes, or that many zeros, which take no disk.
Pieces = Iterable[bytes | int]


def repeat(unit: bytes, size: int) -> Iterator[bytes]:
    """About `size` bytes of whole copies of `unit`."""
    piece = unit * max(1, MB // len(unit))
    return (piece for _ in range(size // len(piece)))


def noisy_rows(columns: int, digits: int) -> bytes:
    """A megabyte of seeded decimals, which compress as badly as measurements do."""
    noise = random.Random(0)
    rows = MB // (columns * (digits + 3))
    lines = (",".join(f"{noise.random():.{digits}f}" for _ in range(columns)) + "\n" for _ in range(rows))
    return "".join(lines).encode()


def write(path: Path, pieces: Pieces) -> Path:
    """Under a name that ends in .gz or .npz, the pieces are compressed."""
    if path.suffix == ".npz":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with archive.open("x.npy", "w", force_zip64=True) as entry:
                entry.writelines(filled(pieces))
    elif path.suffix == ".gz":
        # Each distinct piece is compressed once; gzip members can follow one another.
        members: dict[bytes, bytes] = {}
        with path.open("wb") as file:
            for piece in filled(pieces):
                if piece not in members:
                    members[piece] = gzip.compress(piece, 6)
                file.write(members[piece])
    else:
        with path.open("wb") as file:
            for part in pieces:
                if isinstance(part, int):
                    file.seek(part, os.SEEK_CUR)
                else:
                    file.write(part)
            file.truncate()
    return path


def filled(pieces: Pieces) -> Iterator[bytes]:
    """With the zeros spelled out."""
    for piece in pieces:
        yield from [*repeat(b"\0", piece), bytes(piece % MB)] if isinstance(piece, int) else [piece]


def npy_header(*shape: int) -> bytes:
    """For an array of bytes."""
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}"
    return b"\x93NUMPY\x01\0\x76\0" + header.ljust(118).encode()


def state_dict(shapes: dict[str, tuple[int, ...]]) -> Pieces:
    """A safetensors file of zeros."""
    header, end = {}, 0
    for name, shape in shapes.items():
        size = 4 * shape[0] * (shape[1] if len(shape) > 1 else 1)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header).encode()
    return [struct.pack("<Q", len(text)), text, end]


def varint(number: int) -> bytes:
    """As protobuf writes a number."""
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def whole(number: int, value: int) -> bytes:
    """A protobuf field that is a number."""
    return varint(number << 3) + varint(value)


def field(number: int, *parts: bytes | int) -> list[bytes | int]:
    """A protobuf field that is text, bytes or a message."""
    size = sum(part if isinstance(part, int) else len(part) for part in parts)
    return [varint(number << 3 | 2) + varint(size), *parts]


def onnx_model(ids: int, width: int) -> Pieces:
    """Zeros: an embedding, and a recurrent layer of one unit."""
    def tensor(name: str, *shape: int) -> list[bytes | int]:
        size = 4
        for length in shape:
            size *= length
        return field(5, *(whole(1, length) for length in shape), whole(2, 1), *field(8, name.encode()),
                     *field(9, size))

    def node(operator: str, output: str, *inputs: str) -> list[bytes | int]:
        names = [part for name in inputs for part in field(1, name.encode())]
        return field(1, *names, *field(2, output.encode()), *field(4, operator.encode()))

    shape = field(2, *field(1, whole(1, 10)), *field(1, whole(1, 1)))
    graph = [*tensor("table", ids, width), *tensor("wide", 1, 1, width), *tensor("one", 1, 1, 1),
             *node("Gather", "x", "table", "ids")]
    graph += node("RNN", "y", "x", "wide", "one")
    graph += field(11, *field(1, b"ids"), *field(2, *field(1, whole(1, 7), *shape)))
    graph += field(12, *field(1, b"y"))
    return [whole(1, 8), *field(7, *graph), *field(8, whole(2, 13))]
