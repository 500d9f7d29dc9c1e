"""Matrix products."""

from relsolve import Reporter, Shape


def matmul(r: Reporter, a: Shape, b: Shape) -> Shape:
    """[..., m, k] @ [..., k, n] -> [..., m, n]; a vector has no m, or no n."""
    r.require(len(a) >= 1 and len(b) >= 1, "operands are not scalars")
    inner, columns = (b[-2], b[-1:]) if len(b) > 1 else (b[0], ())
    r.assert_eq(a[-1], inner, "inner dimensions agree", axes=(-1, -2 if len(b) > 1 else 0))
    batch = r.broadcast(a[:-2], b[:-2], label="batch dimensions broadcast") if len(b) > 2 else a[:-2]
    return batch + a[-2:-1] + columns
