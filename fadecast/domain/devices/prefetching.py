"""Prefetching, which compiled code needs and numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE_BYTES = 64


@intrinsic
def prefetch(typing_context: Any, record: Any) -> Any:
    """Have the processor begin to load a record into its cache. A fleet is far larger than that cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, flag = builder.bitcast(arguments[0], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [start.type, flag, flag, flag])
        load = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for offset in range(0, record.size, CACHE_LINE_BYTES):
            builder.call(load, [builder.gep(start, [flag(offset)]), flag(0), flag(3), flag(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.void(record), generate
