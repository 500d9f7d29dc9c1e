"""Building and typing a chain of operators from Python, beside Relax's BlockBuilder: CPU time for each operator.

python -m benchmarks.builder_peers [--operators 5000] [--repeats 7] [--only relsolve|relax]

A layer is add, concat, reshape and matmul on symbolic dims. In the `stack`, every layer has the same types, as in a
transformer. In the `growing` chain each layer is longer than the last, so that no type ever repeats. The time covers
the whole function, up to its finished module; the best of the repeats counts. Both must arrive at the same shape.
Relax (`pip install apache-tvm`) is left out if it is not installed.
"""

import argparse
import importlib.util
import time

from benchmarks.isolation import in_temporary_folder

WIDTH = 64


def with_relsolve(layers, grows):
    from relsolve import Builder, symbol

    n = symbol("n")
    builder = Builder()
    params = {"x": f"f32[n, {WIDTH}]", "bias": f"f32[{WIDTH}]", "w": f"f32[{WIDTH * (2 - grows)}, {WIDTH}]"}
    with builder.function("main", params) as (x, bias, w):
        y = x
        for layer in range(layers):
            y = builder.op("tensor.add", y, bias)
            y = builder.op("tensor.concat", (y, x), axis=0)
            y = builder.op("tensor.reshape", y, ((layer + 2) * n, WIDTH) if grows else (n, 2 * WIDTH))
            y = builder.op("tensor.matmul", y, w)
        shape = builder.type_of(y).shape
        builder.ret(y)
    result = builder.finish()
    assert result.ok and not result.diagnostics
    return shape


def with_relax(layers, grows):
    from tvm import relax, tirx

    n = tirx.Var("n", "int64")
    shapes = {"x": (n, WIDTH), "bias": (WIDTH,), "w": (WIDTH * (2 - grows), WIDTH)}
    x, bias, w = (relax.Var(name, relax.TensorType(shape, "float32")) for name, shape in shapes.items())
    builder = relax.BlockBuilder()
    with builder.function("main", [x, bias, w]):
        y = x
        for layer in range(layers):
            y = builder.emit(relax.op.add(y, bias))
            y = builder.emit(relax.op.concat((y, x), axis=0))
            y = builder.emit(relax.op.reshape(y, ((layer + 2) * n, WIDTH) if grows else (n, 2 * WIDTH)))
            y = builder.emit(relax.op.matmul(y, w))
        builder.emit_func_output(y)
    builder.get()
    return tuple(y.ty.shape)


@in_temporary_folder()
def best_time(build, layers, grows, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        shape = build(layers, grows)
        times.append(time.process_time() - start)
    return min(times), shape


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--operators", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--only", choices=("relsolve", "relax"))
    args = parser.parse_args()
    builders = {"relsolve": with_relsolve, "relax": with_relax}
    if not importlib.util.find_spec("tvm"):
        del builders["relax"]
    layers = args.operators // 4
    for chain, grows in (("stack", False), ("growing", True)):
        for name, build in builders.items():
            if args.only in (None, name):
                seconds, shape = best_time(build, layers, grows, args.repeats)
                print(f"{chain:8} {name:9} {seconds / (4 * layers) * 1e6:6.1f} us an operator   result {shape}")


if __name__ == "__main__":
    main()
