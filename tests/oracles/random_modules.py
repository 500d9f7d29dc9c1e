"""Random nested modules on a matrix, with branches, state, strides and exceptions, held against real runs."""

import itertools
import math
import random

import torch
from torch import nn
from torch.nn import functional as F

import relsolve.torch
from tests.oracles.torch_runs import disagreements, is_closed

_INPUTS = {"x": "float32[m, n]"}
_GRID = [{"m": m, "n": n} for m, n in itertools.product((0, 1, 2, 3, 4, 6, 9), repeat=2)]

_NUMBERS = [
    "x.shape[0]",
    "x.size(-1)",
    "len(x)",
    "min(x.shape)",
    "x.shape[-1] // {k}",
    "-x.shape[0] % {k}",
    "int(x.shape[0] * 0.75)",
    "math.ceil(x.shape[-1] / {k})",
    "round(x.shape[0] / 2)",
    "self.size",
    "len(notes)",
    "{k}",
]
_TESTS = [
    "{a} > {b}",
    "{a} == {b}",
    "{a} % {k}",
    "{a} <= {k}",
    "x.is_contiguous()",
    "x.sum() > 20",
    "self.flag",
    "x.numel() == 0",
]
_STATEMENTS = [
    "x = x.transpose(0, -1)",
    "x = x[..., : {a}]",
    "x = x[1::{k}]",
    "x = F.pad(x, (0, {a}))",
    "x = torch.cat([x, x * 2], -1)",
    "x = x.view(-1, {k})",
    "x = x.reshape({k}, -1)",
    "x = x.view(x.shape[0], -1)",
    "x = x.contiguous()",
    "x = x.relu() + x[:1]",
    "x = x.double()",
    "x = x.new_ones({a}, {b})",
    "x = x[{a}].unsqueeze(0)",
    "x = x.squeeze(0)",
    "x = x.expand(2, *x.shape).sum(0)",
    "x = x + torch.ones({a})",
    "x = x.clone(); x.unsqueeze_(0)",
    "self.size = {a}",
    "self.flag = not self.flag",
    "notes.append(x)",
    "x = notes[-1]",
    "assert {test}",
]


def _filled(rng, text):
    for _ in range(3):
        parts = {"a": rng.choice(_NUMBERS), "b": rng.choice(_NUMBERS), "test": rng.choice(_TESTS)}
        text = text.format(k=rng.randint(2, 4), **parts)
    return text


def _block(rng, layers, depth):
    for _ in range(rng.randint(1, 3)):
        kind = rng.random()
        if depth and kind < 0.4:
            opening, closing = (
                ("try:", "except (RuntimeError, IndexError):") if kind < 0.04 else ("if {test}:", "else:")
            )
            for heading in (opening, closing):
                yield _filled(rng, heading)
                yield from ("    " + line for line in _block(rng, layers, depth - 1))
        elif layers and kind < 0.7:
            yield f"x = self.layers[{rng.randrange(layers)}](x, notes)"
        else:
            yield _filled(rng, rng.choice(_STATEMENTS))


def _layer(rng, depth, texts):
    """A function that makes one, anew each time."""
    inner = [_layer(rng, depth - 1, texts) for _ in range(rng.randint(1, 2) if depth else 0)]
    body = ["notes = notes or [x]", *_block(rng, len(inner), 1), "return x"]
    texts.append("def forward(self, x, notes=None):\n" + "".join(f"    {line}\n" for line in body))
    namespace = {"torch": torch, "F": F, "math": math, "__name__": __name__}
    exec(texts[-1], namespace)
    kind = type(f"Layer{len(texts)}", (nn.Module,), {"forward": namespace["forward"]})

    def make():
        module = kind()
        module.layers, module.size, module.flag = nn.ModuleList(each() for each in inner), 2, False
        return module

    return make


def faults(seed, tally):
    texts = []
    make = _layer(random.Random(seed), 2, texts)
    result = relsolve.torch.infer(make(), _INPUTS)
    tally["ill typed" if not result.ok else "complete" if result.contract.complete else "with a gap"] += 1
    tally["not followed"] += any(each.code == "not-followed" for each in result.diagnostics)
    tally["closed"] += result.ok and all(is_closed(result.types[name], result.contract) for name in result.outputs)
    yield from (f"{fault} in {texts}" for fault in disagreements(result, make, _INPUTS, _GRID))
