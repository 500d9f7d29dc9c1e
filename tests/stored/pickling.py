"""Run this under release 0.1.0, from the top of the repository, to make `tests/data/stored/pickles.tar.xz` again.

Beside each pickle it stores what that release said of the object.
"""

import io
import json
import pickle
import tarfile

import relsolve
import relsolve.ir
import relsolve.onnx

ARCHIVE = "tests/data/stored/pickles.tar.xz"

GENERIC = """
def scale(x, factor):
    return tensor.sum(x * factor, axis=0)[..., None]

def choose(flag, a, b):
    return a if flag else b

def take(x: float32[n, 8], k: int):
    assert k <= n
    return x[:k].T

def main(x: float32[batch, 8], w: float32[d, 4], k: int):
    return scale(take(x, k).T @ w, 0.5)
"""
ILL_TYPED = """
def main(a: float32[n, 3], b: float32[4, m]):
    return a @ b
"""


def samples():
    with relsolve.counting():
        yield "counted", relsolve.onnx.infer("docs/examples/frozen_batch.onnxtxt")
    yield "unet", relsolve.onnx.infer("docs/examples/unet_dy18.onnx", ["batch <= 8"])
    yield "stale_mask", relsolve.onnx.infer("docs/examples/stale_mask.onnxtxt")
    for name in ("gnn_dy18", "script_greedy_ts13"):
        yield name, relsolve.onnx.infer(f"tests/data/models/{name}.onnx")
    for name in ("cast-float-ceil-floor", "unknown-op-in-the-middle", "initializer-overridden-by-input"):
        yield name, relsolve.onnx.infer(f"tests/data/cases/{name}.onnxtxt")
    yield "problem", relsolve.solve_problem("docs/examples/projection.json")
    yield "tour", relsolve.ir.infer("docs/examples/tour.rel")
    yield "generic", relsolve.ir.infer(relsolve.ir.parse(GENERIC, "generic.rel"))
    yield "ill_typed", relsolve.ir.infer(relsolve.ir.parse(ILL_TYPED, "ill_typed.rel"))


def said(stored):
    """What a user could see of a contract or a result, in this release as in that one."""
    if isinstance(stored, relsolve.Contract):
        return {
            "text": str(stored),
            "inputs": {name: str(known) for name, known in stored.inputs.items()},
            "requires": [[str(each), each.node, each.label] for each in stored.requires],
            "recorded": [[str(each.stated), str(each.cause.inputs)] for each in stored.recorded],
            "gaps": [str(each.cause.span) for each in stored.gaps],
            "assumptions": list(map(str, stored.assumptions)),
            "smallest": stored.smallest(),
        }
    return {
        "ok": stored.ok,
        "contract": said(stored.contract),
        "types": {name: str(known) for name, known in stored.types.items()},
        "stated": {name: str(known) for name, known in stored.stated_types.items()},
        "diagnostics": [[each.code, each.message, each.node] for each in stored.diagnostics],
        "provisos": list(map(str, stored.provisos)),
        "steps": list(map(str, stored.steps)),
        "conditions": list(map(str, stored.conditions)),
        "stats": stored.stats.to_json(),
        "signatures": list(map(str, getattr(stored, "signatures", {}).values())),
        "typed": str(getattr(stored, "typed", "")),
    }


def files():
    for name, result in samples():
        for kind, stored in (("contract", result.contract), ("result", result)):
            for protocol in range(2, 6) if name == "generic" else [pickle.DEFAULT_PROTOCOL]:  # 0 and 1 never worked
                yield f"{name}.{kind}.{protocol}.pickle", pickle.dumps(stored, protocol)
            yield f"{name}.{kind}.json", json.dumps(said(stored)).encode()
    proof = relsolve.prove("2*(n//2) == n", ["n >= 3"])
    answer = relsolve.ProblemResult(file="a.json", ok=True, requires=[{"condition": "n >= 1", "node": "a"}])
    yield "others.pickle", pickle.dumps({"proof": proof, "answers": [answer]})


if __name__ == "__main__":
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name, data in files():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
