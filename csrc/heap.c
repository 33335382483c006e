/* The walk over every object. It decides nothing: it asks the judge once about each type.
 *
 * The collector lists the objects that it tracks. The others are found through what refers to them.
 * Most of the time goes to cache misses, so each referent waits in a queue while it is prefetched.
 */
#include "heap.h"

#ifdef _MSC_VER
#define __builtin_prefetch(address) ((void)0)
#endif

#define STOP 1
#define QUEUE_LENGTH 32
/* Checks are called amid a container only if it is larger than this, since they change small dicts. */
#define MANY_ITEMS 1024
/* Each region of memory gets a bitmap of the untracked objects that have been met in it. */
#define REGION_SIZE ((uintptr_t)1 << 20)
#define PLACES_IN_REGION (REGION_SIZE / sizeof(PyObject))

/* A hash table from an address to a pointer. */
typedef struct {
    uintptr_t key;
    void *value;
} Slot;

typedef struct {
    Slot *slots;
    size_t mask, used;
} Table;

static inline Slot *
slot_for(const Table *table, uintptr_t key)
{
    size_t index = (size_t)((uint64_t)key * 0x9E3779B97F4A7C15u >> 32);
    for (;; index++) {
        Slot *slot = &table->slots[index & table->mask];
        if (slot->key == key || slot->key == 0) {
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
        if (table->slots[i].key != 0) {
            *slot_for(&larger, table->slots[i].key) = table->slots[i];
        }
    }
    PyMem_Free(table->slots);
    *table = larger;
    return 0;
}

static int
put(Table *table, uintptr_t key, void *value)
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
    Table bitmaps;              /* by the last address in their region */
    PyObject *queue[QUEUE_LENGTH]; /* borrowed, so it is emptied before any Python code is called */
    unsigned head, tail;
    PyObject *waiting; /* a list of the untracked objects that are yet to be examined */
    int depth;         /* of containers that are being looked through */
    size_t items;      /* that the innermost has shown so far */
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

static inline PyObject *
known_verdict(const Walk *walk, PyTypeObject *type)
{
    return slot_for(&walk->verdicts, (uintptr_t)type)->value;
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
                 || put(&walk->verdicts, (uintptr_t)type, verdict);
    Py_XDECREF(verdict);
    return failed ? NULL : verdict;
}

static inline PyObject *
verdict_on(Walk *walk, PyTypeObject *type)
{
    PyObject *verdict = known_verdict(walk, type);
    return verdict != NULL ? verdict : first_verdict_on(walk, type);
}

/* Note that an object has been met. Return 1 if that is news, or -1 on an error. */
static inline int
meet(Walk *walk, PyObject *object)
{
    uintptr_t region = (uintptr_t)object | (REGION_SIZE - 1);
    unsigned char *bitmap = slot_for(&walk->bitmaps, region)->value;
    if (bitmap == NULL) {
        bitmap = PyMem_Calloc(PLACES_IN_REGION / 8, 1);
        if (bitmap == NULL || put(&walk->bitmaps, region, bitmap)) {
            PyMem_Free(bitmap);
            PyErr_NoMemory();
            return -1;
        }
    }
    size_t place = (uintptr_t)object % REGION_SIZE / sizeof(PyObject);
    int was_met = bitmap[place / 8] >> place % 8 & 1;
    bitmap[place / 8] |= 1 << place % 8;
    return !was_met;
}

/* Return what a descriptor shows of an object that owns it, or NULL on an error. */
static inline PyObject *
borrow_attribute(PyObject *descriptor, PyObject *object)
{
    PyObject *value = Py_TYPE(descriptor)->tp_descr_get(descriptor, object, NULL);
    Py_XDECREF(value);
    return value;
}

/* Say whether this is a short tuple of text and numbers, of which a heap can have millions. */
static inline int
is_plain_row(PyObject *object)
{
    int is_plain = PyTuple_CheckExact(object) && PyTuple_GET_SIZE(object) <= 8;
    for (Py_ssize_t i = 0; is_plain && i < PyTuple_GET_SIZE(object); i++) {
        PyObject *item = PyTuple_GET_ITEM(object, i);
        is_plain = item == Py_None || PyUnicode_CheckExact(item) || PyLong_CheckExact(item)
                   || PyFloat_CheckExact(item);
    }
    return is_plain;
}

/* Have a referent examined, unless the collector lists it or there is nothing to it. */
static inline int
sift(Walk *walk, PyObject *object)
{
    if (PyUnicode_CheckExact(object)) {
        return 0;
    }
    if (PyType_IS_GC(Py_TYPE(object))) {
        /* A static type claims to be a container, but is none, and is never destroyed. */
        if (PyObject_GC_IsTracked(object) || !PyObject_IS_GC(object) || is_plain_row(object)) {
            return 0;
        }
    }
    else if (!PyCode_Check(object)) {
        PyObject *verdict = known_verdict(walk, Py_TYPE(object));
        if (verdict == Py_None) {
            return 0;
        }
        if (verdict != NULL && Py_IS_TYPE(verdict, &PyGetSetDescr_Type)) {
            return (object = borrow_attribute(verdict, object)) == NULL || sift(walk, object);
        }
    }
    int is_news = meet(walk, object);
    return is_news < 0 || (is_news && PyList_Append(walk->waiting, object) < 0);
}

static inline int
sift_oldest(Walk *walk)
{
    return sift(walk, walk->queue[walk->head++ % QUEUE_LENGTH]);
}

static int
empty_queue(Walk *walk)
{
    int stop = 0;
    while (!stop && walk->head != walk->tail) {
        stop = sift_oldest(walk);
    }
    return stop;
}

static int examine_waiting(Walk *walk, Py_ssize_t until);

static int
visit(PyObject *object, void *argument)
{
    Walk *walk = argument;
    __builtin_prefetch((char *)object - 2 * sizeof(void *)); /* where the collector marks it */
    __builtin_prefetch(&object->ob_type);
    walk->queue[walk->tail++ % QUEUE_LENGTH] = object;
    if (walk->tail - walk->head < QUEUE_LENGTH) {
        return 0;
    }
    /* A huge container must not fill the list. The limit doubles, which bounds the recursion. */
    Py_ssize_t limit = (Py_ssize_t)64 << walk->depth;
    int is_full = ++walk->items > MANY_ITEMS && PyList_GET_SIZE(walk->waiting) >= limit;
    return sift_oldest(walk) || (is_full && examine_waiting(walk, limit / 2));
}

/* Visit what a check has named: a tuple of objects, or a memoryview of pointers to them. */
static int
visit_hidden(Walk *walk, PyObject *answer)
{
    Py_buffer *view = PyMemoryView_Check(answer) ? PyMemoryView_GET_BUFFER(answer) : NULL;
    PyObject **items = view != NULL ? view->buf : PySequence_Fast_ITEMS(answer);
    size_t count = view != NULL ? view->len / sizeof(PyObject *) : (size_t)PyTuple_GET_SIZE(answer);
    int stop = 0;
    for (size_t i = 0; !stop && i < count; i++) {
        stop = items[i] != NULL && (i == 0 || items[i] != items[i - 1]) && visit(items[i], walk);
    }
    return stop;
}

/* Call the check of an object's type, and visit what it names as held out of sight. */
static int
check(Walk *walk, PyObject *object)
{
    PyObject *verdict = empty_queue(walk) ? NULL : verdict_on(walk, Py_TYPE(object));
    if (verdict == NULL || verdict == Py_None) {
        return verdict == NULL;
    }
    if (Py_IS_TYPE(verdict, &PyGetSetDescr_Type)) {
        return (object = borrow_attribute(verdict, object)) == NULL || visit(object, walk);
    }
    PyObject *arguments[] = {object, (PyObject *)destroying_type(walk, Py_TYPE(object))};
    PyObject *answer = PyObject_Vectorcall(verdict, arguments, 2, NULL);
    if (answer == NULL || PyUnicode_CheckExact(answer)) {
        walk->reason = answer;
        return STOP;
    }
    int stop = answer != Py_None && visit_hidden(walk, answer);
    Py_DECREF(answer);
    return stop;
}

/* Judge an object, and visit what it holds. */
static int
examine(Walk *walk, PyObject *object)
{
    walk->items = 0;
    if (known_verdict(walk, Py_TYPE(object)) != Py_None && check(walk, object)) {
        return STOP;
    }
    if (PyCode_Check(object)) {
        return visit(((PyCodeObject *)object)->co_consts, walk);
    }
    return PyType_IS_GC(Py_TYPE(object)) && Py_TYPE(object)->tp_traverse(object, visit, walk);
}

static int
examine_waiting(Walk *walk, Py_ssize_t until)
{
    int stop = 0;
    size_t items = walk->items;
    walk->depth++;
    for (Py_ssize_t count; !stop && (count = PyList_GET_SIZE(walk->waiting)) > until;) {
        PyObject *object = PyList_GET_ITEM(walk->waiting, count - 1);
        Py_SET_SIZE(walk->waiting, count - 1);
        stop = examine(walk, object);
        Py_DECREF(object);
    }
    walk->depth--;
    walk->items = items;
    return stop;
}

static int
examine_listed(Walk *walk, PyObject *object)
{
    /* The list changes while it would be looked through. */
    return (object != walk->waiting && examine(walk, object))
           || (PyList_GET_SIZE(walk->waiting) >= QUEUE_LENGTH && examine_waiting(walk, 0));
}

#if PY_VERSION_HEX >= 0x030C0000
static int
examine_and_go_on(PyObject *object, void *walk)
{
    return !examine_listed(walk, object);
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
        stop = examine_listed(walk, PyList_GET_ITEM(objects, i));
    }
    stop = stop || empty_queue(walk);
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
               || resize(&walk.verdicts, 512) || resize(&walk.bitmaps, 256);
    for (size_t i = 0; !stop && i < Py_ARRAY_LENGTH(roots); i++) {
        stop = roots[i] != NULL && visit(roots[i], &walk);
    }
    stop = stop || examine_tracked(&walk, get_objects);
    while (!stop && !(stop = empty_queue(&walk)) && PyList_GET_SIZE(walk.waiting) > 0) {
        stop = examine_waiting(&walk, 0);
    }
    for (size_t i = 0; walk.bitmaps.slots != NULL && i <= walk.bitmaps.mask; i++) {
        PyMem_Free(walk.bitmaps.slots[i].value);
    }
    PyMem_Free(walk.bitmaps.slots);
    PyMem_Free(walk.verdicts.slots);
    Py_XDECREF(walk.kept);
    Py_XDECREF(walk.waiting);
    return stop ? walk.reason : Py_NewRef(Py_None);
}
