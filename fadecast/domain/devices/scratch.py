"""Room for one wear filter, for compiled code that may not allocate."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fadecast.models.light.wear import STATE_SIZE

_FILTER = types.float64[::1]


@intrinsic
def filter_on_stack(typing_context: Any) -> Any:
    """An array that is good until the function that called this returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = context.get_data_type(_FILTER.dtype)
        size = context.get_abi_sizeof(number)
        array = context.make_array(_FILTER)(context, builder)
        context.populate_array(
            array,
            data=cgutils.alloca_once(builder, number, size=STATE_SIZE),
            shape=[context.get_constant(types.intp, STATE_SIZE)],
            strides=[context.get_constant(types.intp, size)],
            itemsize=size,
            meminfo=None,
        )
        return array._getvalue()

    return _FILTER(), generate
