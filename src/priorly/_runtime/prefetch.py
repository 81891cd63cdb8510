"""The compiled form of `prefetch`, which Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


@intrinsic
def _prefetch_cell(context: Any, array: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cells = context.make_array(array)(context, builder, arguments[0])
        address = cgutils.get_item_pointer(context, builder, array, cells, arguments[1:])
        number, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into every level of cache, as data.
        builder.call(call, [builder.bitcast(address, pointer), number(0), number(3), number(1)])

    return types.void(array, types.intp, types.intp), generate


def register(placeholder: Any) -> None:
    overload(placeholder, inline="always")(
        lambda array, row, column: lambda array, row, column: _prefetch_cell(array, row, column)
    )
