/* Keep compiled functions out of tracebacks, like any other C function.
 *
 * CPython trims importlib's frames from a traceback only where they form an
 * unbroken run. An entry of ours in the middle would bring them all back.
 */
#include <Python.h>
#include <frameobject.h>

#define PyTraceBack_Here(frame) ((void)(frame))
