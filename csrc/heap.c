/* The walk over every object. It decides nothing: it asks the judge once about each type.
 *
 * The collector lists the objects that it tracks. The others are found through what refers to them.
 * Nothing is freed during the walk, so it borrows every reference.
 */
#include "heap.h"

/* Untracked containers nested deeper than this wait in a list, which spares the C stack. */
#define DEEPEST 24
/* A container with no more items than this is cheaper to look through again than to remember. */
#define FEW_ITEMS 16

#define STOP 1

/* A hash table from an address to a pointer. */
typedef struct {
    PyObject *key, *value;
} Slot;

typedef struct {
    Slot *slots;
    size_t mask, used;
} Table;

static inline Slot *
slot_for(const Table *table, const void *key)
{
    size_t index = (size_t)((uint64_t)(uintptr_t)key * 0x9E3779B97F4A7C15u >> 32);
    for (;; index++) {
        Slot *slot = &table->slots[index & table->mask];
        if (slot->key == key || slot->key == NULL) {
            return slot;
        }
    }
}

static int
resize(Table *table, size_t size)
{
    Table larger = {PyMem_Calloc(size, sizeof(Slot)), size - 1, table->used};
    if (larger.slots == NULL) {
        PyErr_NoMemory();
        return STOP;
    }
    for (size_t i = 0; table->slots != NULL && i <= table->mask; i++) {
        if (table->slots[i].key != NULL) {
            *slot_for(&larger, table->slots[i].key) = table->slots[i];
        }
    }
    PyMem_Free(table->slots);
    *table = larger;
    return 0;
}

static int
put(Table *table, void *key, PyObject *value)
{
    if (2 * ++table->used > table->mask && resize(table, 2 * (table->mask + 1))) {
        return STOP;
    }
    *slot_for(table, key) = (Slot){key, value};
    return 0;
}

typedef struct {
    PyObject *judge;
    PyTypeObject *python_class; /* has the slots that every class statement gives */
    Table verdicts;             /* by type */
    PyObject *kept;             /* a list that owns the verdicts */
    Table seen;                 /* untracked containers that are not to be entered again */
    PyObject *waiting;          /* a list of those that lay too deep */
    PyObject *unremembered;     /* the container being looked through, if it may be met again */
    int depth, items;
    PyObject *reason;
} Walk;

/* Return the type whose code destroys an instance of this one, finalizers aside. */
static PyTypeObject *
destroying_type(const Walk *walk, PyTypeObject *type)
{
    const PyTypeObject *usual = walk->python_class;
    for (PyTypeObject *base; (base = type->tp_base) != NULL; type = base) {
        int inherits =
            (type->tp_dealloc == usual->tp_dealloc || type->tp_dealloc == base->tp_dealloc)
            && (type->tp_clear == usual->tp_clear || type->tp_clear == base->tp_clear
                || type->tp_clear == NULL)
            && (type->tp_free == usual->tp_free || type->tp_free == base->tp_free
                || type->tp_free == PyObject_Free);
        if (!inherits) {
            break;
        }
    }
    return type;
}

static PyObject *verdict_on(Walk *walk, PyTypeObject *type);

static PyObject *
first_verdict_on(Walk *walk, PyTypeObject *type)
{
    PyTypeObject *native = destroying_type(walk, type);
    int has_finalizer = type->tp_finalize != NULL || type->tp_del != NULL;
    PyObject *verdict;
    if (native != type && !has_finalizer) {
        verdict = Py_XNewRef(verdict_on(walk, native));
    }
    else {
        verdict = PyObject_CallFunctionObjArgs(
            walk->judge, type, native, has_finalizer ? Py_True : Py_False, NULL);
    }
    int failed = verdict == NULL || PyList_Append(walk->kept, verdict) < 0
                 || put(&walk->verdicts, type, verdict);
    Py_XDECREF(verdict);
    return failed ? NULL : verdict;
}

static inline PyObject *
verdict_on(Walk *walk, PyTypeObject *type)
{
    PyObject *verdict = slot_for(&walk->verdicts, type)->value;
    return verdict != NULL ? verdict : first_verdict_on(walk, type);
}

static int visit(PyObject *object, void *walk);

/* Visit all that a check has named as held out of the collector's sight. */
static int
visit_each(Walk *walk, PyObject *iterable)
{
    PyObject *item, *iterator = PyObject_GetIter(iterable);
    int stop = iterator == NULL;
    while (!stop && (item = PyIter_Next(iterator)) != NULL) {
        stop = visit(item, walk);
        Py_DECREF(item);
    }
    Py_XDECREF(iterator);
    return stop || PyErr_Occurred();
}

/* Judge an object, and visit what it holds. */
static int
examine(Walk *walk, PyObject *object)
{
    PyObject *verdict = verdict_on(walk, Py_TYPE(object));
    if (verdict != Py_None) {
        PyObject *arguments[] = {object, (PyObject *)destroying_type(walk, Py_TYPE(object))};
        if (verdict == NULL || (verdict = PyObject_Vectorcall(verdict, arguments, 2, NULL)) == NULL) {
            return STOP;
        }
        if (PyUnicode_CheckExact(verdict)) {
            walk->reason = verdict;
            return STOP;
        }
        int stop = verdict != Py_None && visit_each(walk, verdict);
        Py_DECREF(verdict);
        if (stop) {
            return STOP;
        }
    }
    if (PyCode_Check(object)) {
        return visit(((PyCodeObject *)object)->co_consts, walk);
    }
    return PyType_IS_GC(Py_TYPE(object)) && Py_TYPE(object)->tp_traverse(object, visit, walk);
}

static int
remember_container(Walk *walk)
{
    PyObject *container = walk->unremembered;
    walk->unremembered = NULL;
    return container != NULL && put(&walk->seen, container, container);
}

/* Examine an untracked object, unless that has been done and would be costly to repeat. */
static int
enter(Walk *walk, PyObject *object)
{
    int is_shared = Py_REFCNT(object) > 1;
    if (remember_container(walk)) {
        return STOP;
    }
    if (is_shared && slot_for(&walk->seen, object)->key != NULL) {
        return 0;
    }
    if (walk->depth == DEEPEST) {
        return PyList_Append(walk->waiting, object) < 0 || put(&walk->seen, object, object);
    }
    walk->unremembered = is_shared ? object : NULL;
    walk->items = 0;
    walk->depth++;
    int stop = examine(walk, object);
    walk->depth--;
    walk->unremembered = NULL;
    return stop;
}

static int
visit(PyObject *object, void *argument)
{
    Walk *walk = argument;
    PyTypeObject *type = Py_TYPE(object);
    if (walk->unremembered != NULL && ++walk->items > FEW_ITEMS && remember_container(walk)) {
        return STOP;
    }
    if (type == &PyUnicode_Type) {
        return 0;
    }
    if (PyType_IS_GC(type)) {
        /* A static type claims to be a container, but is none, and is never destroyed. */
        int is_skipped = PyObject_GC_IsTracked(object) || !PyObject_IS_GC(object);
        return is_skipped ? 0 : enter(walk, object);
    }
    PyObject *verdict = verdict_on(walk, type);
    return verdict == NULL || ((verdict != Py_None || type == &PyCode_Type) && enter(walk, object));
}

#if PY_VERSION_HEX >= 0x030C0000
static int
examine_and_go_on(PyObject *object, void *argument)
{
    Walk *walk = argument;
    /* The walk's own lists grow as it goes. */
    return object == walk->kept || object == walk->waiting || !examine(walk, object);
}

static int
examine_tracked(Walk *walk, PyObject *get_objects)
{
    PyUnstable_GC_VisitObjects(examine_and_go_on, walk);
    return walk->reason != NULL || PyErr_Occurred();
}
#else
static int
examine_tracked(Walk *walk, PyObject *get_objects)
{
    PyObject *objects = PyObject_CallNoArgs(get_objects);
    int stop = objects == NULL;
    for (Py_ssize_t i = 0; !stop && i < PyList_GET_SIZE(objects); i++) {
        PyObject *object = PyList_GET_ITEM(objects, i);
        stop = object != walk->kept && object != walk->waiting && examine(walk, object);
    }
    Py_XDECREF(objects);
    return stop;
}
#endif

PyObject *
walk_heap(PyObject *judge, PyObject *python_class, PyObject *get_objects)
{
    Walk walk = {.judge = judge, .python_class = (PyTypeObject *)python_class};
    /* Extensions keep things in these two, to which no object refers. */
    PyObject *roots[] = {PyThreadState_GetDict(), PyInterpreterState_GetDict(PyInterpreterState_Get())};
    int stop = (walk.kept = PyList_New(0)) == NULL || (walk.waiting = PyList_New(0)) == NULL
               || resize(&walk.verdicts, 512) || resize(&walk.seen, 1024);
    for (size_t i = 0; !stop && i < Py_ARRAY_LENGTH(roots); i++) {
        stop = roots[i] != NULL && visit(roots[i], &walk);
    }
    stop = stop || examine_tracked(&walk, get_objects);
    for (Py_ssize_t i = 0; !stop && i < PyList_GET_SIZE(walk.waiting); i++) {
        stop = examine(&walk, PyList_GET_ITEM(walk.waiting, i));
    }
    PyMem_Free(walk.verdicts.slots);
    PyMem_Free(walk.seen.slots);
    Py_XDECREF(walk.kept);
    Py_XDECREF(walk.waiting);
    return stop ? walk.reason : Py_NewRef(Py_None);
}
