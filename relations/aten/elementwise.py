"""Functions of each element."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from relsolve import DType, Reporter, Tensor, TensorType, Type

from ..checks import FLOATING, INEXACT, INTEGER, INTEGER_OR_BOOL, NUMERIC, REAL, REAL_OR_BOOL, real_part
from ..values import scalars
from ..values.bounds.counts import has_no_zero
from .common import (
    Number,
    common_dtype,
    give_all,
    inexact_dtype,
    is_empty,
    one_dtype,
    operator,
    promoted,
    require_dtype,
)
from .functions import Elementwise, result_shape, with_in_place
from .storing import require_storable


def _bool(*_: object) -> DType:
    return DType.BOOL


def _double(r: Reporter, operands: Sequence[Tensor]) -> DType:
    return DType.COMPLEX128 if promoted(r, operands).kind == "complex" else DType.FLOAT64


def _counted(r: Reporter, operands: Sequence[Tensor]) -> DType:
    """Booleans are computed on as integers."""
    dtype = common_dtype(r, operands)
    return DType.INT64 if dtype is DType.BOOL else dtype


def _inexact_of_number(r: Reporter, operands: Sequence[Tensor]) -> DType:
    NUMERIC.check(r, common_dtype(r, operands))
    return inexact_dtype(r, operands)


def _unary(names: str, function: Elementwise) -> None:
    @with_in_place(names)
    def _(in_place: bool) -> Callable[..., None]:
        def rule(r: Reporter, x: Tensor, out: Tensor) -> None:
            r.assign(out, function(r, (x,), in_place))

        return rule


def _binary(names: str, function: Elementwise) -> None:
    @with_in_place(names)
    def _(in_place: bool) -> Callable[..., None]:
        def rule(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
            r.assign(out, function(r, (x, other), in_place))

        return rule


def _polynomials(names: str) -> None:
    @operator(names)
    def rule(r: Reporter, x: Tensor, n: Tensor, out: Tensor) -> None:
        r.assign(out, _REAL_TRANSCENDENTAL(r, (x, n)))


_TRANSCENDENTAL, _REAL_TRANSCENDENTAL = Elementwise(INEXACT, inexact_dtype), Elementwise(FLOATING, inexact_dtype)
_unary("acos acosh asin asinh atan atanh cos cosh sin sinc sinh tan tanh", _TRANSCENDENTAL)
_unary(
    "arccos arccosh arcsin arcsinh arctan arctanh special_sinc special_expit special_exp2 special_expm1 special_log1p",
    _TRANSCENDENTAL,
)
_unary("exp exp2 expm1 log10 log1p log2 reciprocal rsqrt sigmoid", _TRANSCENDENTAL)
_unary("log", _TRANSCENDENTAL._replace(on_numbers=scalars.logarithm))
_unary("sqrt", _TRANSCENDENTAL._replace(on_numbers=scalars.square_root))
_unary("deg2rad digamma erf erfc erfinv i0 lgamma logit polygamma rad2deg", _REAL_TRANSCENDENTAL)
_unary(
    "special_entr special_erf special_erfc special_erfcx special_erfinv special_i0 special_i0e special_i1 special_i1e "
    "special_log_ndtr special_logit special_ndtr special_ndtri special_airy_ai special_digamma special_gammaln "
    "special_polygamma special_psi special_bessel_j0 special_bessel_j1 special_bessel_y0 special_bessel_y1 "
    "special_modified_bessel_i0 special_modified_bessel_i1 special_modified_bessel_k0 special_modified_bessel_k1 "
    "special_scaled_modified_bessel_k0 special_scaled_modified_bessel_k1 special_spherical_bessel_j0",
    _REAL_TRANSCENDENTAL,
)
_unary("mvlgamma", Elementwise(FLOATING, _inexact_of_number))
_unary("celu elu hardshrink hardsigmoid hardswish leaky_relu log_sigmoid mish selu", Elementwise(FLOATING))
_unary("frac softplus", Elementwise(FLOATING))
_unary("silu", Elementwise(INEXACT))
_unary("relu6", Elementwise(REAL))
_unary("relu", Elementwise(REAL, on_numbers=scalars.positive_part))
_unary("fix trunc", Elementwise(REAL))
_unary("floor", Elementwise(REAL, on_numbers=lambda r, dtype, a: a if dtype.is_integer else scalars.floor(r, dtype, a)))
_unary("ceil", Elementwise(REAL, on_numbers=lambda r, dtype, a: a if dtype.is_integer else scalars.ceil(r, dtype, a)))
_unary("angle", Elementwise(INEXACT, inexact_dtype, real_part))
_unary("neg negative", Elementwise(NUMERIC, on_numbers=scalars.negative))
_unary("sign", Elementwise(REAL_OR_BOOL, on_numbers=scalars.sign))
_unary("square", Elementwise(computes_in=_counted, on_numbers=lambda r, dtype, a: scalars.multiply(r, dtype, a, a)))
_unary("conj _conj conj_physical _conj_physical nan_to_num sgn", Elementwise())
_unary("isfinite isinf isnan isreal", Elementwise(gives=_bool))
_unary("isneginf isposinf signbit", Elementwise(REAL_OR_BOOL, gives=_bool))
_unary("logical_not", Elementwise(computes_in=_bool, on_booleans=scalars.logical_not))
_unary("bitwise_not", Elementwise(INTEGER_OR_BOOL, on_booleans=scalars.logical_not))

MULTIPLY = Elementwise(on_numbers=scalars.multiply, on_booleans=scalars.logical_and)
LEAST = Elementwise(REAL_OR_BOOL, on_numbers=scalars.least)
GREATEST = Elementwise(REAL_OR_BOOL, on_numbers=scalars.greatest)
_DIVIDE = Elementwise(INEXACT, inexact_dtype, on_numbers=scalars.divide)
_binary("mul multiply", MULTIPLY)
_binary("minimum", LEAST)
_binary("maximum", GREATEST)
_binary("true_divide", _DIVIDE)
_binary("fmax fmin", Elementwise(REAL_OR_BOOL))
_binary("gcd lcm", Elementwise(INTEGER))
_binary("bitwise_left_shift bitwise_right_shift __lshift__ __rshift__", Elementwise(INTEGER))
_binary("arctan2 atan2 copysign special_xlog1py special_xlogy special_zeta xlogy", _REAL_TRANSCENDENTAL)
_binary("hypot igamma igammac logaddexp2 nextafter", Elementwise(FLOATING))
for _family in ("chebyshev", "shifted_chebyshev"):
    _polynomials(" ".join(f"special_{_family}_polynomial_{kind}" for kind in "tuvw"))
_polynomials("special_hermite_polynomial_h special_hermite_polynomial_he")
_polynomials("special_laguerre_polynomial_l special_legendre_polynomial_p")
_binary("logaddexp", Elementwise(INEXACT))
_binary("eq", Elementwise(gives=_bool, on_numbers=scalars.equal))
_binary("ne not_equal", Elementwise(gives=_bool, on_numbers=scalars.not_equal))
_binary("lt less", Elementwise(REAL_OR_BOOL, gives=_bool, on_numbers=scalars.less))
_binary("le less_equal", Elementwise(REAL_OR_BOOL, gives=_bool, on_numbers=scalars.less_equal))
_binary("gt greater", Elementwise(REAL_OR_BOOL, gives=_bool, on_numbers=scalars.greater))
_binary("ge greater_equal", Elementwise(REAL_OR_BOOL, gives=_bool, on_numbers=scalars.greater_equal))
for _name, _logic in (("and", scalars.logical_and), ("or", scalars.logical_or), ("xor", scalars.logical_xor)):
    _binary(f"logical_{_name}", Elementwise(computes_in=_bool, on_booleans=_logic))
    _binary(f"bitwise_{_name} __{_name}__", Elementwise(INTEGER_OR_BOOL, on_booleans=_logic))


def _sum(names: str, function: Elementwise, *, reverse: bool = False) -> None:
    @with_in_place(names)
    def _(in_place: bool) -> Callable[..., None]:
        def rule(r: Reporter, x: Tensor, other: Tensor, out: Tensor, *, alpha: Number = 1) -> None:
            for each in (x, other):
                function.accepts.check(r, r.known_dtype(each))
            is_plain = type(alpha) is int and alpha == 1
            if not is_plain and isinstance(alpha, int | float):
                dtype = common_dtype(r, (x, other))
                r.require(isinstance(alpha, int) or dtype.kind in INEXACT.kinds, "integers are scaled by an integer")
                require_storable(r, -alpha if function.on_numbers is scalars.subtract else alpha, dtype)
            scaled = function if is_plain else function._replace(on_numbers=None)
            r.assign(out, scaled(r, (other, x) if reverse else (x, other), in_place))

        return rule


_sum("add", Elementwise(on_numbers=scalars.add))
_sum("sub subtract", Elementwise(NUMERIC, on_numbers=scalars.subtract))
_sum("rsub", Elementwise(NUMERIC, on_numbers=scalars.subtract), reverse=True)


def _divided(r: Reporter, compute: scalars.Compute, x: Tensor, other: Tensor, in_place: bool) -> Tensor:
    """A division that rounds. Integers can't be divided by 0."""
    if not common_dtype(r, (x, other)).is_integer:
        return Elementwise(REAL)(r, (x, other), in_place)
    shape = result_shape(r, (x, other), in_place)
    if other.values and None not in other.values and other.dtype is not DType.BOOL:
        for divisor in dict.fromkeys(other.values):
            r.require((divisor != 0) | is_empty(shape), "the divisor is not 0")
    elif not has_no_zero(r, other):
        r.gap("its divisor may be 0", on=[other])
    is_safe = not other.values or all(each is None or r.proves(each != 0) for each in other.values if each is not True)
    return Elementwise(REAL, on_numbers=compute if is_safe else None)(r, (x, other), in_place)


def _division(names: str, compute: scalars.Compute) -> None:
    @with_in_place(names)
    def _(in_place: bool) -> Callable[..., None]:
        def rule(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
            r.assign(out, _divided(r, compute, x, other, in_place))

        return rule


_division("floor_divide", scalars.floor_divide)
_division("remainder", scalars.remainder)
_division("fmod", scalars.truncated_remainder)


@with_in_place("div divide")
def _div(in_place: bool) -> Callable[..., None]:
    def rule(
        r: Reporter, x: Tensor, other: Tensor, out: Tensor, *, rounding_mode: Literal["floor", "trunc"] | None = None
    ) -> None:
        if rounding_mode is None:
            r.assign(out, _DIVIDE(r, (x, other), in_place))
        else:
            compute = scalars.floor_divide if rounding_mode == "floor" else scalars.divide
            r.assign(out, _divided(r, compute, x, other, in_place))

    return rule


def _power(function: Elementwise, in_place: bool) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, exponent: Tensor, out: Tensor) -> None:
        if in_place and function.computes_in is _double:
            require_dtype(r, x, "the base is", _double(r, (x, exponent)))
        if exponent.weak and exponent.values and function.computes_in(r, (x, exponent)).is_integer:
            r.require(exponent.values[0] >= 0, "an integer is not raised to a negative power")
        is_root = function is _POWER and exponent.values == (0.5,)  # the only power of floats that is exact
        r.assign(out, (_ROOT if is_root else function)(r, (x, exponent), in_place))

    return rule


_POWER = Elementwise(on_numbers=lambda r, dtype, *row: scalars.power(r, dtype, *row) if dtype.is_integer else None)
_ROOT = Elementwise(on_numbers=scalars.power)
with_in_place("pow")(partial(_power, _POWER))
with_in_place("float_power")(partial(_power, Elementwise(computes_in=_double)))


@with_in_place("addcmul addcdiv")
def _addcmul(in_place: bool) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, tensor1: Tensor, tensor2: Tensor, out: Tensor) -> None:
        r.assign(out, Elementwise(NUMERIC)(r, (x, tensor1, tensor2), in_place))

    return rule


@with_in_place("lerp")
def _lerp(in_place: bool) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, end: Tensor, weight: Tensor, out: Tensor) -> None:
        r.same_dtype(x, end, *[weight] * bool(weight.rank))
        r.assign(out, Elementwise(INEXACT)(r, (x, end, weight), in_place))

    return rule


@with_in_place("heaviside")
def _heaviside(in_place: bool) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, values: Tensor, out: Tensor) -> None:
        r.same_dtype(x, values)
        r.assign(out, Elementwise(REAL_OR_BOOL)(r, (x, values), in_place))

    return rule


@with_in_place("abs absolute")
def _abs(in_place: bool) -> Callable[..., None]:
    function = Elementwise(REAL if in_place else NUMERIC, gives=real_part, on_numbers=scalars.absolute)

    def rule(r: Reporter, x: Tensor, out: Tensor) -> None:
        r.assign(out, function(r, (x,)))

    return rule


@operator("round round_")
def round_(r: Reporter, x: Tensor, out: Tensor, *, decimals: int = 0) -> None:
    is_followed = decimals == 0 and not r.known_dtype(x).is_integer
    r.assign(out, Elementwise(REAL, on_numbers=scalars.nearest if is_followed else None)(r, (x,)))


@operator("hardtanh hardtanh_")
def hardtanh(r: Reporter, x: Tensor, out: Tensor, *, min_val: Number = -1, max_val: Number = 1) -> None:
    dtype = r.known_dtype(x)
    for limit in (min_val, max_val):
        if dtype.is_integer and isinstance(limit, int | float) and math.isfinite(limit):
            limit = int(limit)
            r.require(limit >= 0 or dtype.kind != "uint", "the limits of unsigned integers are not negative")
        require_storable(r, limit, dtype)
    r.assign(out, Elementwise(REAL)(r, (x,)))


@operator("threshold threshold_")
def threshold_(r: Reporter, x: Tensor, out: Tensor, *, value: Number = 0) -> None:
    require_storable(r, value, r.known_dtype(x))
    r.assign(out, Elementwise(REAL)(r, (x,)))


@operator("gelu gelu_")
def gelu(r: Reporter, x: Tensor, out: Tensor, *, approximate: Literal["none", "tanh"] = "none") -> None:
    r.assign(out, x.like(one_dtype(r, FLOATING, x)))


@operator("softshrink")
def softshrink(r: Reporter, x: Tensor, out: Tensor, *, lambd: float = 0.5) -> None:
    r.require(not lambd < 0, "`lambd` is not negative")
    r.assign(out, x.like(one_dtype(r, FLOATING, x)))


@operator("isclose")
def isclose(r: Reporter, x: Tensor, other: Tensor, out: Tensor, *, rtol: float = 0.0, atol: float = 0.0) -> None:
    r.require(not (rtol < 0 or atol < 0), "the tolerances are not negative")
    r.same_dtype(x, other)
    r.assign(out, TensorType(DType.BOOL, r.broadcast(x.shape, other.shape)))


@operator("frexp")
def frexp(r: Reporter, x: Tensor, out: Type) -> None:
    give_all(r, out, x.like(FLOATING.check(r, r.known_dtype(x))), x.like(DType.INT32))
