from .contract.contract import Contract as Contract
from .contract.pins import Pin as Pin
from .deploy.diffs import Diff as Diff, diff as diff
from .deploy.guards import guard as guard
from .deploy.profiles import Profile as Profile, profile as profile
from .dims import (
    Cond as Cond,
    Condition as Condition,
    Dim as Dim,
    Expr as Expr,
    all_of as all_of,
    any_of as any_of,
    broadcast as broadcast,
    broadcastable as broadcastable,
    ceildiv as ceildiv,
    evaluate as evaluate,
    if_else as if_else,
    implies as implies,
    maximum as maximum,
    minimum as minimum,
    negate as negate,
    parse_condition as parse_condition,
    parse_dim as parse_dim,
    product as product,
    same as same,
    substitution as substitution,
    symbol as symbol,
    total as total,
    upper_limit as upper_limit,
)
from .errors import ContractError as ContractError, InputError as InputError, RelationError as RelationError
from .frontend.checking import check as check
from .frontend.graph import Graph as Graph
from .frontend.ordering import in_order as in_order
from .ir import (
    Assert as Assert,
    Bind as Bind,
    Builder as Builder,
    Call as Call,
    Case as Case,
    Constant as Constant,
    Constructor as Constructor,
    ConstructorPattern as ConstructorPattern,
    DataType as DataType,
    Expression as Expression,
    For as For,
    Function as Function,
    If as If,
    IfElse as IfElse,
    Index as Index,
    Infix as Infix,
    Lambda as Lambda,
    Let as Let,
    Load as Load,
    Match as Match,
    MatchCast as MatchCast,
    Member as Member,
    Module as Module,
    NewRef as NewRef,
    Node as Node,
    Op as Op,
    Param as Param,
    Pattern as Pattern,
    ProgramResult as ProgramResult,
    Requires as Requires,
    Return as Return,
    Slice as Slice,
    Statement as Statement,
    Store as Store,
    Tuple as Tuple,
    TuplePattern as TuplePattern,
    Var as Var,
    While as While,
    canonicalize_shapes as canonicalize_shapes,
    insert_checks as insert_checks,
)
from .ir.casts import explicit_casts as explicit_casts
from .ir.generics.instances import GenericFuncType as GenericFuncType
from .ir.generics.lattice import is_subtype as is_subtype, join as join, meet as meet
from .ir.generics.named_types import declare_type as declare_type
from .lab.counting import counting as counting
from .lab.drawing import write_graph as write_graph
from .lab.events import EVENT as EVENT, Event as Event
from .lab.focus import constraint_graph as constraint_graph
from .lab.memory import Memory as Memory, nbytes as nbytes
from .lab.tracing import tracing as tracing
from .migration.pickles import migrate_pickle as migrate_pickle
from .problems.files import load_problem as load_problem
from .problems.output import ProblemResult as ProblemResult
from .problems.schema import Problem as Problem
from .problems.solving import solve_problem as solve_problem
from .prover.claims.assumptions import ContradictoryAssumptionsError as ContradictoryAssumptionsError
from .prover.claims.proof import Proof as Proof, Verdict as Verdict
from .prover.claims.prover import Prover as Prover, bounds as bounds, prove as prove, simplify as simplify
from .prover.ladder import Ladder as Ladder
from .prover.procedures.procedure import Procedure as Procedure, names_in as names_in
from .prover.procedures.smtlib import to_smtlib as to_smtlib
from .report.explanation import explain as explain
from .result.flows import Flow as Flow, declare_flow as declare_flow
from .result.result import Result as Result, Step as Step
from .result.stats import Stats as Stats
from .solver.control.branches import branch as branch, conditional as conditional, guarded as guarded
from .solver.control.joins import joined as joined
from .solver.control.loops import Iteration as Iteration, LoopOutcome as LoopOutcome, iterate as iterate
from .solver.relation import find_relation as find_relation, register as register, relation as relation
from .solver.reporter import Reporter as Reporter
from .solver.solver import Solver as Solver
from .solver.views import Suspend as Suspend, Tensor as Tensor
from .types import (
    FAILED as FAILED,
    Cause as Cause,
    Diagnostic as Diagnostic,
    DType as DType,
    FuncType as FuncType,
    Gap as Gap,
    GapKind as GapKind,
    Reason as Reason,
    RefType as RefType,
    Requirement as Requirement,
    Shape as Shape,
    Span as Span,
    TensorType as TensorType,
    TupleType as TupleType,
    Type as Type,
    TypeCall as TypeCall,
    TypeRelation as TypeRelation,
    Unknown as Unknown,
    parse_type as parse_type,
)
from .types.compound import TypeParam as TypeParam
from .types.promotion import POLICIES as POLICIES, Promotion as Promotion, Scalar as Scalar
from .types.region import Body as Body, Region as Region
from .types.sequence import SequenceType as SequenceType, shared_shape as shared_shape
from .types.settings import Settings as Settings
from .types.static import DimType as DimType, as_operand as as_operand
