cdef extern from "heap.h":
    const bint CAN_WALK_HEAP
    object walk_heap(object judge, object python_class, object get_objects)
    bint is_called_by_python()
    bint is_only_thread()
    bint is_audited()
    bint is_traced()
    list writable_descriptors()
    object class_attribute(object kind, str name)
    object native_attribute(object instance, object kind, str name)
    object callback_of(object reference)
    tuple type_destructor(object kind)
    tuple capsule_destructor(object capsule)
    tuple state_destructor(object module)
