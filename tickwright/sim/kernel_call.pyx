"""Calling a kernel: checking its arguments, and laying them out for its machine code.

Every kernel's entry point takes one argument, the address of a block with three words for each
parameter. `kernel_entry.py` generates the code that reads them.
"""

from contextvars import ContextVar
from types import GenericAlias

from tickwright.sim.errors import RulesError

cimport cython
cimport numpy as cnp
from cpython.contextvars cimport get_value
from libc.stdint cimport int64_t, intptr_t

from tickwright.sim.arguments cimport (
    Packed,
    as_array,
    as_integer,
    cells_in,
    read_plain_integer,
    without_fraction,
)
from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Batch, Table, batch_size

cnp.import_array()

in_exact_arithmetic = ContextVar("in_exact_arithmetic", default=False)
cdef object exact_flag = in_exact_arithmetic


# As in `parameters.Passing`.
cdef enum:
    INTEGER = 0
    ROWS = 1
    PACKED = 2
    VECTOR = 3
    MATRIX = 4
    MAX_PARAMETERS = 128


cdef struct Argument:
    # An integer, or the address of the first cell.
    int64_t value
    int64_t length
    int64_t row_width


@cython.final
@cython.internal
cdef class Parameter:
    cdef str label
    cdef int passing
    cdef object kind
    # The row class of the last table that was found to fit.
    cdef object fitting_kind

    def __cinit__(self, str label, int passing, kind):
        self.label = label
        self.passing = passing
        self.kind = self.fitting_kind = kind


cdef class KernelCall:
    """The half of a `Kernel` that runs on every call."""

    cdef tuple parameters
    # Takes the address of the arguments. It is None until the kernel is loaded, or with no JIT.
    cdef object entry
    cdef bint returns_arrays

    @classmethod
    def __class_getitem__(cls, parameters):
        return GenericAlias(cls, parameters)

    def __call__(self, *arguments, **keywords):
        cdef Argument[MAX_PARAMETERS] block
        if keywords:
            raise TypeError(f"kernel {self.__name__} takes its arguments by position")
        if self.entry is None or get_value(exact_flag):
            return self._call_slowly(arguments)
        lay_out(self, arguments, block)
        result = self.entry(<intptr_t>&block[0])
        if self.returns_arrays:
            keep_alive(result, tuple([memory_of(each) for each in arguments]))
        return result

    def _set_parameters(self, parameters):
        if len(parameters) > MAX_PARAMETERS:
            raise RulesError(f"kernel {self.__name__} has over {MAX_PARAMETERS} parameters")
        self.parameters = tuple([Parameter(*each) for each in parameters])

    def _set_entry(self, entry, bint returns_arrays):
        self.entry = entry
        self.returns_arrays = returns_arrays

    def _checked(self, tuple arguments not None):
        """The arguments for running the function as Python, checked as for its machine code."""
        cdef Argument[MAX_PARAMETERS] block
        cdef list checked = list(arguments)
        lay_out(self, arguments, block)
        for place in range(len(arguments)):
            if (<Parameter>self.parameters[place]).passing == INTEGER:
                checked[place] = block[place].value
        return tuple(checked)


cdef int lay_out(KernelCall kernel, tuple arguments, Argument* block) except -1:
    cdef Py_ssize_t count = len(kernel.parameters), place
    cdef Parameter parameter
    if len(arguments) != count:
        raise TypeError(f"kernel {kernel.__name__} takes {count} arguments, not {len(arguments)}")
    for place in range(count):
        parameter = <Parameter>kernel.parameters[place]
        given = arguments[place]
        if parameter.passing == INTEGER:
            if not read_plain_integer(given, &block[place].value):
                block[place].value = unusual_integer(parameter, given)
        elif parameter.passing == ROWS:
            lay_out_rows(parameter, given, block + place)
        elif parameter.passing == PACKED:
            if not isinstance(given, parameter.kind) or (<Packed?>given).cells is None:
                wanted = parameter.kind.__name__
                raise TypeError(f"{parameter.label} is for a {wanted}, not {repr(given)[:60]}")
            lay_out_array((<Packed>given).cells, block + place)
        else:
            dimensions = 1 if parameter.passing == VECTOR else 2
            lay_out_array(as_array(given, dimensions, parameter.label), block + place)
    return 0


cdef int64_t unusual_integer(Parameter parameter, given) except? -1:
    if given is True or given is False:
        return given is True
    return as_integer(without_fraction(given, int, parameter.label), parameter.label)


cdef inline void lay_out_array(cnp.ndarray array, Argument* argument) noexcept:
    argument.value = <intptr_t>cells_in(array)
    argument.length = cnp.PyArray_DIM(array, 0)
    argument.row_width = cnp.PyArray_DIM(array, 1) if cnp.PyArray_NDIM(array) == 2 else 1


cdef inline int lay_out_rows(Parameter parameter, given, Argument* argument) except -1:
    cdef Table table
    if isinstance(given, Table):
        table = <Table>given
        argument.length = settled_count(table)
    elif isinstance(given, Batch):
        table = (<Batch>given).table
        settled_count(table)
        argument.length = batch_size(<Batch>given)
    else:
        wanted = f"a table of {parameter.kind.__name__}"
        raise TypeError(f"{parameter.label} is for {wanted}, not {repr(given)[:60]}")
    if table.kind is not parameter.fitting_kind:
        check_columns(parameter, table)
        parameter.fitting_kind = table.kind
    argument.value = <intptr_t>table.cells
    argument.row_width = table.width
    return 0


cdef int check_columns(Parameter parameter, Table table) except -1:
    """A table fits if it extends the parameter's extensible table, or has the same columns."""
    wanted = parameter.kind.__table__
    if wanted.extensible:
        if not issubclass(table.kind, parameter.kind) or table.width < wanted.width:
            name = parameter.kind.__name__
            raise RulesError(f"{parameter.label}: table {table.spec.name} does not extend {name}")
    elif list(table.spec.index) != list(wanted.index):
        raise TypeError(f"{parameter.label} is for table {wanted.name}, not {table.spec.name}")
    return 0


cdef object memory_of(argument):
    if isinstance(argument, Batch):
        return (<Batch>argument).table.memory
    return (<Table>argument).memory if isinstance(argument, Table) else argument


cdef int keep_alive(result, tuple memory) except -1:
    """Make each array that points into an argument hold the arguments' memory."""
    if isinstance(result, (tuple, list)):
        for each in result:
            keep_alive(each, memory)
    elif cnp.PyArray_Check(result) and result.base is None and not result.flags.owndata:
        cnp.set_array_base(result, memory)
    return 0
