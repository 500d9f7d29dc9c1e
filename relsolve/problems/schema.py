"""The JSON problem file, by which a front end in any language asks for types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag
from typing_extensions import TypeAliasType


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class DimValue(_Model):
    """A dim in the notation, such as `2*n`."""

    dim: str


class DTypeValue(_Model):
    """A dtype, such as `float32`."""

    dtype: str


class TypeValue(_Model):
    """A type in the notation. A region, such as a reducer, is given as its type: `Fn[[f32, f32], f32]`."""

    type: str


class SliceValue(_Model):
    """Start, stop and step: each an integer, a dim in the notation, or null."""

    slice: list[int | str | None] = Field(min_length=2, max_length=3)


class EllipsisValue(_Model):
    """The `...` of an index."""

    ellipsis: Literal[True]


class TensorValue(_Model):
    """A small integer tensor, with its elements in row-major order: each an integer, a dim, or null if unknown."""

    type: str
    values: list[int | str | None]


def _form(value: Any) -> str:
    """Which alternative a value is meant to be, so that an error speaks of that one alone."""
    if isinstance(value, BaseModel):
        return f"<{next(iter(type(value).model_fields))}>"
    if isinstance(value, dict):
        return "<type>" if "type" in value else f"<{next(iter(value), '')}>"
    return "<list>" if isinstance(value, list) else "<plain>"


def _one_of(expected: str) -> Discriminator:
    return Discriminator(_form, custom_error_type="form", custom_error_message=f"expected {expected}")


if TYPE_CHECKING:  # mypy can't follow this recursion
    Attribute = Any
else:
    Attribute = TypeAliasType(
        "Attribute",
        Annotated[
            Annotated[bool | int | float | str | None, Tag("<plain>")]
            | Annotated[list["Attribute"], Tag("<list>")]
            | Annotated[DimValue, Tag("<dim>")]
            | Annotated[DTypeValue, Tag("<dtype>")]
            | Annotated[TypeValue, Tag("<type>")]
            | Annotated[SliceValue, Tag("<slice>")]
            | Annotated[EllipsisValue, Tag("<ellipsis>")],
            _one_of("a plain value, a list, or an object with one of the keys dim, dtype, type, slice and ellipsis"),
        ],
    )
Operand = Annotated[
    Annotated[str | bool | int | float | None, Tag("<plain>")] | Annotated[DimValue, Tag("<dim>")],
    _one_of('the name of a value, a number, null or {"dim": ...}'),
]
Declaration = Annotated[
    Annotated[str, Tag("<plain>")] | Annotated[TensorValue, Tag("<type>")],
    _one_of('a type, or {"type": ..., "values": ...}'),
]


class Location(_Model):
    """A place in the front end's own source. Lines and columns count from 1."""

    file: str = ""
    line: int = Field(ge=1)
    column: int = Field(default=1, ge=1)


class Application(_Model):
    """One use of a relation."""

    relation: str = Field(description="The registered name, such as `tensor.matmul`.")
    inputs: list[Operand] = Field(
        default_factory=list, description="Names of values; a number or a dim is a weak scalar, null an input left out."
    )
    outputs: list[str] = Field(min_length=1, description="Names of values.")
    attributes: dict[str, Attribute] = Field(default_factory=dict)
    name: str = Field(default="", description="What messages call it; by default, `applications[i]`.")
    location: Location | None = None


class ProblemSettings(_Model):
    """Choices that hold for the whole problem."""

    promotion: Literal["taichi", "numpy", "torch", "jax"] | None = None
    default_float: str | None = None
    debug: bool = False


class Problem(_Model):
    """Values, the relations between their types, and what may be assumed of the named dims."""

    model_config = ConfigDict(title="relsolve problem")

    schema_url: str | None = Field(default=None, alias="$schema", description="For editors; ignored.")
    version: Literal[1]
    types: dict[str, Declaration] = Field(
        default_factory=dict, description="What is known of each value. One that no application gives is an input."
    )
    applications: list[Application] = Field(default_factory=list, description="In any order.")
    assumptions: list[str] = Field(default_factory=list, description="Conditions in the notation.")
    outputs: list[str] | None = Field(default=None, description="By default, the results that nothing reads.")
    settings: ProblemSettings = ProblemSettings()
