"""The stored form of a contract. `docs/contract.schema.json` is made from these classes."""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from relsolve.types import DType

StoredDim: TypeAlias = int | str
StoredType: TypeAlias = Annotated[
    "StoredTensor | StoredSequence | StoredInteger | StoredLiteral | StoredCompound", Field(discriminator="kind")
]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class StoredTensor(_Model):
    """A dim is a number, or text in the notation. Null is unknown."""

    kind: Literal["tensor"]
    dtype: DType | None
    shape: list[StoredDim] | None
    elements: list[StoredDim | None] | None = Field(
        default=None, description="Of a small input, in row-major order: dims, or conditions if it is boolean."
    )


class StoredSequence(_Model):
    """A list of tensors. `shape` has the dims that they share."""

    kind: Literal["sequence"]
    dtype: DType | None
    shape: list[StoredDim | None] | None
    length: StoredDim
    items: list[StoredTensor] | None = None


class StoredInteger(_Model):
    """A Python integer."""

    kind: Literal["dim"]
    value: StoredDim


class StoredLiteral(_Model):
    """Another value that is known before a run. A float without `text` is any float."""

    kind: Literal["float", "complex", "string", "dtype", "none", "ellipsis"]
    text: str | None = None


class StoredCompound(_Model):
    """Any other type. The parts of a function are its parameters and then its result."""

    kind: Literal["tuple", "ref", "slice", "function", "named", "parameter", "unknown", "error"]
    name: str = ""
    parts: list[StoredType] = []


class StoredSymbol(_Model):
    """A name that may be negative, a size that data decide, one that is open, or a size whose name was taken."""

    kind: Literal["size", "signed", "opaque", "hole"]
    name: str


class StoredOperator(_Model):
    """One use of an operator: its node's name, its place in a text, and its operands' dtypes and shapes."""

    operator: str
    name: str = ""
    file: str = ""
    line: NonNegativeInt = 0
    column: NonNegativeInt = 0
    end_line: NonNegativeInt = 0
    end_column: NonNegativeInt = 0
    operands: list[StoredType | None] = []


class StoredRequirement(_Model):
    """A requirement as it arose."""

    condition: str = Field(description="What was left of it under the earlier requirements.")
    stated: str = Field(description="As its operator put it.")
    label: str
    operator: NonNegativeInt = Field(description="A position in `operators`.")
    sides: tuple[StoredDim, StoredDim] | None = None
    axes: tuple[int, int] | Literal["aligned"] | None = None


class StoredLine(_Model):
    """A condition that every run needs, in its simplest form."""

    condition: str
    sources: list[NonNegativeInt] = Field(min_length=1, description="Positions in `recorded`, the most telling first.")


class StoredGap(_Model):
    """A place where the program may fail at sizes that the contract admits."""

    reason: str
    kind: Literal["data", "random", "shortfall"] = "shortfall"
    code: str | None = Field(default=None, description="The name of its `relsolve.Reason`, if it has one.")
    operator: NonNegativeInt = Field(description="A position in `operators`.")


class StoredPart(_Model):
    """The contract of a model, or of one function."""

    ok: bool = Field(description="False if no input can run.")
    inputs: dict[str, StoredType]
    optional: list[str] = Field(default=[], description="The inputs that have defaults.")
    read_if: dict[str, str] = Field(default={}, description="When each input that only some branches read is read.")
    assumptions: list[str] = []
    requires: list[StoredLine]
    gaps: list[StoredGap] = []
    provisos: list[str] = Field(default=[], description="The limits up to which the requirements are exact.")
    recorded: list[StoredRequirement] = []
    operators: list[StoredOperator] = []
    symbols: dict[str, StoredSymbol] = Field(default={}, description="A name that is not listed here is a size.")


class StoredFunction(StoredPart):
    """The contract of one function of a program."""

    shadowed: list[str] | None = Field(
        default=None, description="The names that mean an entry point's dims, not its own. Null for an entry point."
    )


class StoredContract(StoredPart):
    """Which input sizes run. A program's requirements and gaps are in its `functions`."""

    model_config = ConfigDict(title="relsolve contract")

    version: Literal[1]
    functions: list[StoredFunction] | None = None
