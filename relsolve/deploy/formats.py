"""A profile as each tool takes it."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from relsolve.deploy.axes import names_of
from relsolve.dims import Expr, Point, same, substitution
from relsolve.errors import InputError
from relsolve.types import DType, TensorType
from relsolve.types.static import axes_of

if TYPE_CHECKING:
    from relsolve.deploy.profiles import Corner, Profile

_TRITON_DTYPES = {
    **{dtype: f"TYPE_{dtype.upper()}" for dtype in DType if dtype.is_integer and dtype.bits >= 8},
    DType.BOOL: "TYPE_BOOL",
    DType.BFLOAT16: "TYPE_BF16",
    DType.FLOAT16: "TYPE_FP16",
    DType.FLOAT32: "TYPE_FP32",
    DType.FLOAT64: "TYPE_FP64",
    DType.STRING: "TYPE_STRING",
}


def _spelt(name: str, tool: str, reserved: str) -> str:
    if not name.isprintable() or any(char in reserved for char in name):
        raise InputError(f"{tool} has no way to spell the name of input {name!r}; rename the input")
    return name


def _tensorrt_entries(profile: Profile, corner: Corner) -> dict[str, list[int]]:
    """TensorRT takes a profile only for the inputs that are dynamic, and of a shape tensor it takes the elements."""
    entries = {name: corner.shapes[name] for name, known in profile.inputs.items() if names_of(*axes_of(known))}
    for name in profile.shape_tensors:
        entries[name] = list(map(Point(corner.sizes).value, profile.inputs[name].values or ()))
    return entries


def _tensorrt_shapes(profile: Profile, corner: Corner, spell: Callable[[str], str]) -> str:
    entries = _tensorrt_entries(profile, corner)
    return ",".join([f"{spell(name)}:{'x'.join(map(str, sizes))}" for name, sizes in entries.items()])


def _trtexec(profile: Profile) -> str:
    """Flags, quoted for a POSIX shell."""

    def spell(name: str) -> str:
        return f"'{name}'" if ":" in _spelt(name, "trtexec", ",'*") else name

    shapes = {end: _tensorrt_shapes(profile, corner, spell) for end, corner in profile.corners.items()}
    return shlex.join([f"--{end}Shapes={text}" for end, text in shapes.items() if text])


def _onnxruntime(profile: Profile) -> str:
    """The options of the TensorRT provider, as JSON. Its parser has no quotes."""

    def spell(name: str) -> str:
        return _spelt(name, "onnxruntime's TensorRT provider", ",:")

    shapes = {end: _tensorrt_shapes(profile, corner, spell) for end, corner in profile.corners.items()}
    return json.dumps({f"trt_profile_{end}_shapes": text for end, text in shapes.items() if text}, indent=2)


def _polygraphy(profile: Profile) -> str:
    """Flags, quoted for a POSIX shell."""
    words = []
    for end, corner in profile.corners.items():
        entries = _tensorrt_entries(profile, corner).items()
        shapes = [f"{_spelt(name, 'Polygraphy', '')}:[{','.join(map(str, sizes))}]" for name, sizes in entries]
        words += [f"--trt-{end}-shapes", *shapes] if shapes else []
    return shlex.join(words)


def _openvino(profile: Profile) -> str:
    """The value of `--input` for `ovc`, and of `-shape` for `benchmark_app`."""

    def bounds(name: str) -> str:
        ends = zip(profile.min.shapes[name], profile.max.shapes[name], strict=True)
        return ",".join([str(low) if low == high else f"{low}..{high}" for low, high in ends])

    return ",".join([f"{_spelt(name, 'OpenVINO', ',[]{} ')}[{bounds(name)}]" for name in profile.inputs])


def _triton(profile: Profile) -> str:
    """The tensors of a `config.pbtxt`. Outputs of which too little is known are left for the server to fill in."""
    outputs = {
        name: known
        for name, known in profile.outputs.items()
        if isinstance(known, TensorType) and known.ranked and known.dtype in _TRITON_DTYPES
    }
    is_whole = bool(outputs) and len(outputs) == len(profile.outputs)
    batch = _batch([*profile.inputs.values(), *outputs.values()]) if is_whole else None
    fixed = {name: size for name, size in profile.min.sizes.items() if size == profile.max.sizes[name]}
    most = profile.max.sizes.get(batch, 0) if batch else 0
    lines = [f"max_batch_size: {most}"]
    for role, tensors in (("input", profile.inputs), ("output", outputs if is_whole else {})):
        if entries := list(_triton_entries(tensors, fixed, skipped=int(most > 0))):
            lines += [f"{role} [", ",\n".join(entries), "]"]
    return "\n".join(lines)


def _batch(tensors: list[TensorType]) -> str | None:
    """The dim that leads every tensor, and is nowhere else."""
    shapes = list(map(axes_of, tensors))
    first = shapes[0][0] if all(shapes) else None
    if not isinstance(first, Expr) or not all(same(shape[0], first) for shape in shapes):
        return None
    return None if first.name in names_of(*[dim for shape in shapes for dim in shape[1:]]) else first.name


def _triton_entries(tensors: Mapping[str, TensorType], fixed: Mapping[str, int], skipped: int) -> Iterator[str]:
    fill = substitution(fixed)
    for name, known in tensors.items():
        if not isinstance(known.dtype, DType) or known.dtype not in _TRITON_DTYPES:
            raise InputError(f"Triton has no data type for `{name}`, which is {known}")
        dims = [size if isinstance(size, int) else -1 for size in map(fill, axes_of(known)[skipped:])]
        shape = f"dims: {dims}" if dims else "dims: [1] reshape: { shape: [] }"  # `dims` may not be empty
        yield f'  {{ name: "{_escaped(name)}" data_type: {_TRITON_DTYPES[known.dtype]} {shape} }}'


def _escaped(name: str) -> str:
    from google.protobuf.text_encoding import CEscape

    return str(CEscape(name.encode(), as_utf8=False))


FORMATS: dict[str, Callable[[Profile], str]] = {
    "trtexec": _trtexec,
    "onnxruntime": _onnxruntime,
    "polygraphy": _polygraphy,
    "openvino": _openvino,
    "triton": _triton,
}
