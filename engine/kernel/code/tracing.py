"""Traces ordinary Python arithmetic as LLVM IR.

A `Value` stands for a number or a SIMD vector that is known only when the compiled code runs, and its operators append
instructions. Python's own `for` and `if` therefore unroll and specialise, whereas `loop` and `when` are compiled.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir

FLOAT = ir.FloatType()
INDEX = ir.IntType(64)
WORD = ir.IntType(32)
_ADDRESS = ir.PointerType()

_builder: ContextVar[ir.IRBuilder] = ContextVar("builder")


def _operator(on_floats: str, on_integers: str, is_reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(value: "Value", other: Any) -> "Value":
        left, right = _alike(*((other, value) if is_reflected else (value, other)))
        if value.is_float:  # `contract` lets a product and a sum become one FMA.
            return Value(getattr(_builder.get(), on_floats)(left.ir, right.ir, flags=["contract"]))
        return Value(getattr(_builder.get(), on_integers)(left.ir, right.ir))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A scalar or a vector. In an operation with a vector, a scalar is broadcast."""

    ir: Any

    @property
    def lanes(self) -> int:
        return getattr(self.ir.type, "count", 0)

    @property
    def is_float(self) -> bool:
        return getattr(self.ir.type, "element", self.ir.type) == FLOAT

    __add__, __radd__ = _operator("fadd", "add"), _operator("fadd", "add", True)
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", True)
    __mul__, __rmul__ = _operator("fmul", "mul"), _operator("fmul", "mul", True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", True)
    __floordiv__, __mod__ = _operator("", "sdiv"), _operator("", "srem")
    __and__, __xor__ = _operator("", "and_"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr")

    def __neg__(self) -> "Value":
        return Value(_builder.get().fneg(self.ir))

    def __abs__(self) -> "Value":
        return intrinsic("llvm.fabs", self)

    def __lt__(self, other: Any) -> "Value":
        return self._compare("<", other)

    def __gt__(self, other: Any) -> "Value":
        return self._compare(">", other)

    def __ge__(self, other: Any) -> "Value":
        return self._compare(">=", other)

    def __bool__(self) -> bool:
        raise TypeError("A traced value is not known yet. Use `when` or `where`.")

    def _compare(self, how: str, other: Any) -> "Value":
        left, right = _alike(self, other)
        compare = _builder.get().fcmp_ordered if self.is_float else _builder.get().icmp_signed
        return Value(compare(how, left.ir, right.ir))

    def view(self, kind: Any) -> "Value":
        """Return the same bits as another type."""
        return Value(_builder.get().bitcast(self.ir, kind))

    def to_float(self) -> "Value":
        return Value(_builder.get().sitofp(self.ir, vector(FLOAT, self.lanes)))

    def shuffled(self, places: list[int]) -> "Value":
        mask = ir.Constant(vector(WORD, len(places)), places)
        return Value(_builder.get().shuffle_vector(self.ir, self.ir, mask))

    def broadcast(self, lanes: int) -> "Value":
        first = _builder.get().insert_element(vector(self.ir.type, 1)(ir.Undefined), self.ir, WORD(0))
        return Value(first).shuffled([0] * lanes)

    def reduce(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Combine a vector's lanes into a scalar, by halves."""
        if self.lanes == 1:
            return Value(_builder.get().extract_element(self.ir, WORD(0)))
        places = list(range(self.lanes))
        low, high = self.shuffled(places[: self.lanes // 2]), self.shuffled(places[self.lanes // 2 :])
        return combine(low, high).reduce(combine)


def vector(element: Any, lanes: int) -> Any:
    return ir.VectorType(element, lanes)


def constant(number: float, kind: Any) -> Value:
    return Value(ir.Constant(kind, [number] * kind.count if isinstance(kind, ir.VectorType) else number))


def _alike(*operands: Any) -> list[Value]:
    """Return numbers and values as values of one type: that of the widest value, or else an index."""
    widest = max((x for x in operands if isinstance(x, Value)), key=lambda x: x.lanes, default=constant(0, INDEX))
    values = (x if isinstance(x, Value) else constant(x, widest.ir.type) for x in operands)
    return [x.broadcast(widest.lanes) if x.lanes < widest.lanes else x for x in values]


def where(condition: Value, chosen: Any, otherwise: Any) -> Any:
    if isinstance(chosen, Pointer):
        return Pointer(_builder.get().select(condition.ir, chosen.ir, otherwise.ir), chosen.kind)
    return Value(_builder.get().select(condition.ir, *(x.ir for x in _alike(chosen, otherwise))))


def maximum(first: Value, second: Any) -> Value:
    return where(first > second, first, second)


def minimum(first: Value, second: Any) -> Value:
    return where(first < second, first, second)


def intrinsic(name: str, *arguments: Value) -> Value:
    """Call one of LLVM's functions, whose result has the type of its first argument. LLVM adds the name's suffix."""
    kinds = [argument.ir.type for argument in arguments]
    return _call_external(f"{name}.{arguments[0].lanes}", kinds[0], [argument.ir for argument in arguments])


def _call_external(name: str, result: Any, arguments: list[Any]) -> Value:
    module = _builder.get().module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return Value(_builder.get().call(module.globals.get(name) or ir.Function(module, signature, name), arguments))


def assembly(text: str, constraints: str, result: Any, *arguments: Value) -> Value:
    """Append inline assembly, and return its first output. `result` lists the types of all its outputs.

    LLVM moves nothing across it, so the order of the source decides how many registers are in use.
    """
    builder = _builder.get()
    kind = ir.LiteralStructType(result) if len(result) > 1 else result[0]
    signature = ir.FunctionType(kind, [argument.ir.type for argument in arguments])
    outputs = builder.asm(signature, text, constraints, [argument.ir for argument in arguments], side_effect=True)
    return Value(builder.extract_value(outputs, 0) if len(result) > 1 else outputs)


@dataclass(frozen=True, eq=False)
class Pointer:
    """An address. An offset counts 32-bit words, and indexing reads or writes a `kind` that starts there."""

    ir: Any
    kind: Any

    def __add__(self, offset: Any) -> "Pointer":
        (words,) = _alike(offset)
        return Pointer(_builder.get().gep(self.ir, [words.ir], source_etype=WORD), self.kind)

    def __getitem__(self, offset: Any) -> Value:
        return Value(_builder.get().load((self + offset).ir, align=4, typ=self.kind))

    def __setitem__(self, offset: Any, value: Any) -> None:
        stored = value if isinstance(value, Value) else constant(value, self.kind)
        _builder.get().store(stored.ir, (self + offset).ir, align=4)

    def view(self, kind: Any) -> "Pointer":
        return Pointer(self.ir, kind)

    @classmethod
    def at(cls, address: Value, kind: Any) -> "Pointer":
        return cls(_builder.get().inttoptr(address.ir, _ADDRESS), kind)

    @property
    def is_given(self) -> Value:
        """Whether it is not null."""
        return Value(_builder.get().icmp_unsigned("!=", self.ir, _ADDRESS(None)))

    def prefetch(self, offset: Any) -> None:
        """Ask for a cache line to be brought to the second level. It need not exist."""
        _call_external("llvm.prefetch", ir.VoidType(), [(self + offset).ir, WORD(0), WORD(2), WORD(1)])

    def take_next(self, offset: int) -> Value:
        """Add 1 to a counter that threads share, and return what it was."""
        return Value(_builder.get().atomic_rmw("add", (self + offset).ir, INDEX(1), "monotonic"))


class Variable:
    """A value that changes inside a `loop` or a `when`. LLVM keeps it in a register."""

    def __init__(self, first: Value) -> None:
        builder = _builder.get()
        with builder.goto_entry_block():
            self._slot = builder.alloca(first.ir.type)
        self.value = first

    @property
    def value(self) -> Value:
        return Value(_builder.get().load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        _builder.get().store(new.ir, self._slot)


def while_true(condition: Callable[[], Value]) -> Iterator[None]:
    """Compile the body of a `for` over this as a while loop."""
    builder = _builder.get()
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(condition().ir, body, after)
    builder.position_at_end(body)
    yield
    builder.branch(test)
    builder.position_at_end(after)


def loop(start: Any, stop: Any, step: Any = 1) -> Iterator[Value]:
    """Compile the body of a `for` over this as a loop like `range`'s."""
    counter = Variable(*_alike(start))
    for _ in while_true(lambda: counter.value < stop):
        yield counter.value
        counter.value += step


def when(condition: Value) -> AbstractContextManager[Any]:
    return _builder.get().if_then(condition.ir)


@contextmanager
def function(module: ir.Module, name: str, kinds: list[Any]) -> Iterator[Any]:
    """Trace the block as the body of a new function that returns nothing."""
    made = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), name)
    made.attributes.add("nounwind")
    entry, body = made.append_basic_block(), made.append_basic_block()
    ir.IRBuilder(entry).branch(body)
    token = _builder.set(ir.IRBuilder(body))
    yield made
    _builder.get().ret_void()
    _builder.reset(token)


def subroutine(body: Callable[..., None]) -> Callable[..., None]:
    """Compile a function once for each set of its arguments that are not traced, and not at each call."""

    @functools.wraps(body)
    def call(*arguments: Any) -> None:
        builder = _builder.get()
        given = [_alike(x)[0] if type(x) is int else x for x in arguments]
        traced = [x.ir for x in given if isinstance(x, Value | Pointer)]
        name = "_".join([body.__name__, *(str(x) for x in given if not isinstance(x, Value | Pointer))])
        if name not in builder.module.globals:
            with function(builder.module, name, [x.type for x in traced]) as made:
                made.linkage = "internal"
                made.attributes.add("noinline")
                parameters = iter(made.args)
                body(*(replace(x, ir=next(parameters)) if isinstance(x, Value | Pointer) else x for x in given))
        builder.call(builder.module.globals[name], traced)

    return call
