/* An extension of Python, for any version: relay.call(f) calls f from a function of its own. */
#define Py_LIMITED_API 0x03070000
#include <Python.h>

static PyObject *relay_call(PyObject *module, PyObject *function)
{
	PyObject *result = PyObject_CallObject(function, NULL);

	__asm__ volatile("" ::: "memory"); /* so that it is no tail call */
	return result;
}

PyMODINIT_FUNC PyInit_relay(void)
{
	static PyMethodDef methods[] = { { "call", relay_call, METH_O }, { 0 } };
	static PyModuleDef module = { PyModuleDef_HEAD_INIT, "relay", .m_methods = methods };

	return PyModule_Create(&module);
}
