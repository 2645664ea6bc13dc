from tickwright.sim.table cimport Table


cdef class View:
    cdef public object options
    cdef readonly tuple tables
    cdef dict by_key
    cdef object __weakref__
    cdef dict __dict__

    cdef Table table_for(self, key)
